"""The data profile and the listings as the report shows them: important columns first."""

import re
from collections.abc import Iterable
from typing import Any

from etabli.core.phrases import separate_thousands
from etabli.core.results import Results
from etabli.metrics.headings import HEADINGS

MOST_INPUT_COLUMNS = 8  # of the worst errors, whose CSV file has more
MANY_DECIMALS = re.compile(r"\d+\.\d{7,}(e-\d+)?")


def sort_by_importance(names: Iterable[str], results: Results) -> list[str]:
    """Sort column names by how much the best model relies on them, the most first.

    Columns that are not features, such as a target or an identifier, come before all others.
    Without permutation importances, the order stays as it is.
    """
    importance = results.tables.get("importance")
    ranks = {name: rank for rank, name in enumerate(importance["columns"])} if importance else {}
    # A listing adds "input_" to a column that has the name of one of its own headings.
    return sorted(names, key=lambda n: ranks.get(n, ranks.get(n.removeprefix("input_"), -1)))


def arrange_profile(results: Results) -> dict[str, Any] | None:
    """Return the data profile with its columns in order of importance, or None if there is none."""
    if not (profile := results.tables.get("profile")):
        return None
    columns = {}
    for name in sort_by_importance(profile["columns"], results):
        column = columns[name] = dict(profile["columns"][name])
        if column["type"] in ("number", "duration") or "sized_by" in column:
            labels = separate_thousands(band["values"] for band in column["bands"])
            column["bands"] = [
                band | {"values": label}
                for band, label in zip(column["bands"], labels, strict=True)
            ]
    return dict(profile, columns=columns)


def arrange_listings(results: Results) -> list[dict[str, Any]]:
    """Return the listings, with their numbers in the report's format.

    The worst errors and the doubtful labels keep only their most important input columns, and
    `hidden_columns` counts the others.
    """
    arranged = []
    for listing in results.tables["listings"]:
        names, facts = listing["columns"], listing.get("facts")
        shown = list(names)
        if listing["name"] in ("errors", "doubtful_labels") and results.tables.get("importance"):
            shown[facts:] = sort_by_importance(names[facts:], results)[:MOST_INPUT_COLUMNS]
        if listing["name"].startswith("clusters_"):  # Here each row is one column of the data.
            listing = listing | {"rows": [_format_medians(row, results) for row in listing["rows"]]}
        columns = []
        for name in shown:
            position = names.index(name)
            cells = [row[position] for row in listing["rows"]]
            is_input = facts is not None and position >= facts
            is_coefficient = listing["name"].startswith("coefficients_") and position > 0
            is_quantity = is_coefficient or (is_input and _is_quantity(name, results))
            columns.append(_format_quantities(cells) if is_quantity else cells)
        arranged.append(
            listing
            | {"columns": shown, "rows": list(zip(*columns, strict=True))}
            | {"keys": [key if (key := f"{listing['name']}.{n}") in HEADINGS else n for n in shown]}
            | {"hidden_columns": len(names) - len(shown)}
        )
    return arranged


def _is_quantity(name: str, results: Results) -> bool:
    """Tell whether a column of the data holds numbers that are neither codes nor identifiers."""
    column = results.audit["columns"].get(name, {})
    return column.get("type") == "number" and column.get("role") != "unused"


def _format_quantities(cells: list[Any]) -> list[Any]:
    """Return cells whose numbers are stored as text with fewer decimals, and commas for thousands.

    Cells that are not text are left for the template to format.
    """

    def round_off(match: re.Match[str]) -> str:
        """Return the matched number with at most six significant digits or no decimals."""
        number = float(match[0])
        return f"{number:.6g}" if number < 1e5 else f"{number:.0f}"

    texts = [MANY_DECIMALS.sub(round_off, cell) for cell in cells if isinstance(cell, str)]
    formatted = iter(separate_thousands(texts))
    return [next(formatted) if isinstance(cell, str) else cell for cell in cells]


def _format_medians(row: list[str], results: Results) -> list[str]:
    """Return a row of the clusters' listing, with commas between thousands if it holds numbers."""
    name, *cells = row
    column = results.audit["columns"].get(name, {"type": "number"})  # or the clusters' sizes
    return [name, *separate_thousands(cells)] if column["type"] == "number" else row
