"""The page of `etabli monitor`: one HTML file that can be read offline."""

from typing import Any

from etabli.core.phrases import describe_column_changes, summarise_monitoring
from etabli.core.quoted_cells import redact_quotes
from etabli.report.page import load_template

MOST_DRAWN = 24
WITHHELD = "The rows were read with warnings, which the page in the study shows."


def render_monitor_page(findings: dict[str, Any]) -> str:
    """Return the HTML page for the findings of `etabli monitor`."""
    columns = findings["columns"]
    drawn = sorted(columns, key=lambda name: not columns[name]["drifted"])[:MOST_DRAWN]
    return load_template("monitor.html").render(
        findings,
        verdict=summarise_monitoring(findings),
        remarks=describe_column_changes,
        drawn=drawn,
    )


def remove_cell_values(findings: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of the findings with their scores and distances, but no value of any row."""

    def cleaned(column: dict[str, Any]) -> dict[str, Any]:
        """Return a column's findings without its bands, its new categories or the details of a
        change.
        """
        changes = ["its values changed"] if column["changes"] else []
        return column | {"bands": [], "new_category_rows": 0, "changes": changes}

    return findings | {
        "columns": {name: cleaned(column) for name, column in findings["columns"].items()},
        "predictions": findings["predictions"] and cleaned(findings["predictions"]),
        "target_columns": {
            name: cleaned(column) for name, column in findings["target_columns"].items()
        },
        "worst_series": [],
        "notes": [redact_quotes(note) for note in findings["notes"]],
        "warnings": [WITHHELD] if findings["warnings"] else [],  # They can hold unquoted numbers.
    }
