"""The page of `etabli monitor`: one file that needs no network."""

from typing import Any

from etabli.core.phrases import column_remarks, monitor_verdict
from etabli.core.quoted_cells import without_quotes
from etabli.report.page import template

MOST_DRAWN = 24
WITHHELD = "The rows were read with warnings, which the page in the study shows."


def render_monitor_page(found: dict[str, Any]) -> str:
    columns = found["columns"]
    drawn = sorted(columns, key=lambda name: not columns[name]["drifted"])[:MOST_DRAWN]
    return template("monitor.html").render(
        found, verdict=monitor_verdict(found), remarks=column_remarks, drawn=drawn
    )


def without_cells(found: dict[str, Any]) -> dict[str, Any]:
    """Return the findings with their scores and distances, and no value of any row."""

    def cleaned(column: dict[str, Any]) -> dict[str, Any]:
        changes = ["its values changed"] if column["changes"] else []
        return column | {"bands": [], "new_category_rows": 0, "changes": changes}

    return found | {
        "columns": {name: cleaned(column) for name, column in found["columns"].items()},
        "predictions": found["predictions"] and cleaned(found["predictions"]),
        "target_columns": {name: cleaned(one) for name, one in found["target_columns"].items()},
        "notes": [without_quotes(note) for note in found["notes"]],
        "warnings": [WITHHELD] if found["warnings"] else [],  # they may spell out numbers too
    }
