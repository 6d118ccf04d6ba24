"""The outputs of `evaluate`: the leaderboard, the figures' values, and tables for people."""

from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from etabli.core.result_types import check_keys
from etabli.data.tables.readers.table import as_text

MOST_SHOWN_ROWS, MOST_LISTED_COLUMNS = 30, 30


@dataclass
class Listing:
    """A table for people to read: whole in a CSV file, and its first rows in the report."""

    name: str
    title: str
    rows: pd.DataFrame
    is_in_report: bool = True
    facts: int | None = None  # how many computed columns come before the user's data, if any
    shows_rows: bool = True  # whether it could reveal a row of the user's data
    note: str = ""  # a sentence on how to read the table
    digits: int | None = None  # significant digits in the report, for numbers of any scale
    harmless: pd.DataFrame | None = None  # the part of it that reveals no row, if it shows rows

    def excerpt(self) -> dict[str, Any]:
        """Return the table's description and its first rows, for the report."""
        shown = self.rows.head(MOST_SHOWN_ROWS).to_numpy(object)
        if self.digits:
            shown = [list(map(self._round_cell, row)) for row in shown]
        description: dict[str, Any] = {
            "name": self.name,
            "title": self.title,
            "note": self.note,
            "facts": self.facts,
            "size": len(self.rows),
        }
        if self.harmless is not None:
            part = replace(self, rows=self.harmless, harmless=None, shows_rows=False)
            description["harmless"] = part.excerpt()
        return description | {
            "shows_rows": self.shows_rows,
            "columns": list(self.rows),
            "rows": shown,
        }

    def _round_cell(self, cell: Any) -> Any:
        """Format a float to `digits` significant digits. Large floats and other cells are kept."""
        is_small = isinstance(cell, float) and abs(cell) < 10 ** (self.digits or 0)
        return f"{cell:.{self.digits}g}" if is_small else cell


@dataclass
class Evaluation:
    """Everything that `evaluate` produces. Creating one checks that its keys are known."""

    leaderboard: dict[str, Any]
    tables: dict[str, Any]  # the values that the figures draw
    listings: list[Listing]
    plots: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # for `dvc plots`

    def __post_init__(self) -> None:
        check_keys(self.leaderboard, self.tables)


def build_row_listing(name: str, title: str, facts: pd.DataFrame, rows: pd.DataFrame) -> Listing:
    """Build a listing with each row's line number, then its `facts`, then its own values.

    A data column whose name clashes with an earlier column gets the prefix `input_`.
    """
    cells = rows.iloc[:, :MOST_LISTED_COLUMNS].astype(object).map(as_text)
    lines = pd.DataFrame({"line": rows.index.astype(str)})
    taken = {str(heading).casefold() for heading in (*lines, *facts)}
    for column in (column_name for column_name in list(cells) if column_name.casefold() in taken):
        renamed = f"input_{column}"  # as in the output of `predict`
        while renamed in cells:
            renamed = f"input_{renamed}"
        cells = cells.rename(columns={column: renamed})
    parts = [part.reset_index(drop=True) for part in (lines, facts, cells)]
    return Listing(name, title, pd.concat(parts, axis=1), facts=1 + facts.shape[1])


def roc_plots(tables: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """Return the ROC curves in the models' tables, in the layout that `dvc plots` reads."""
    curves = {
        name: model_tables["roc"] for name, model_tables in tables.items() if "roc" in model_tables
    }
    return {f"roc/{name}": pd.DataFrame(roc).to_dict("records") for name, roc in curves.items()}
