"""What `evaluate` hands on: the leaderboard, the figures' values, and tables for people to read."""

from dataclasses import dataclass, field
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
    facts: int | None = None  # how many of its first columns are ours, if the user's rows follow
    shows_rows: bool = True  # whether one of the user's rows could be read off it
    note: str = ""  # how to read it
    digits: int | None = None  # significant ones in the report, for numbers of any scale

    def excerpt(self) -> dict[str, Any]:
        shown = self.rows.head(MOST_SHOWN_ROWS).to_numpy(object)
        if self.digits:
            shown = [list(map(self._rounded, row)) for row in shown]
        about = {
            "name": self.name,
            "title": self.title,
            "note": self.note,
            "facts": self.facts,
            "size": len(self.rows),
        }
        return about | {"shows_rows": self.shows_rows, "columns": list(self.rows), "rows": shown}

    def _rounded(self, cell: Any) -> Any:
        is_small = isinstance(cell, float) and abs(cell) < 10 ** (self.digits or 0)
        return f"{cell:.{self.digits}g}" if is_small else cell


@dataclass
class Evaluation:
    leaderboard: dict[str, Any]
    tables: dict[str, Any]  # what the figures draw
    listings: list[Listing]
    plots: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # for `dvc plots`

    def __post_init__(self) -> None:
        check_keys(self.leaderboard, self.tables)


def with_their_cells(name: str, title: str, facts: pd.DataFrame, rows: pd.DataFrame) -> Listing:
    """Some facts about each row, between its line in the file and its values."""
    cells = rows.iloc[:, :MOST_LISTED_COLUMNS].astype(object).map(as_text)
    lines = pd.DataFrame({"line": rows.index.astype(str)})
    taken = {str(one).casefold() for one in (*lines, *facts)}
    for column in (one for one in list(cells) if one.casefold() in taken):
        renamed = f"input_{column}"  # as in the output of `predict`
        while renamed in cells:
            renamed = f"input_{renamed}"
        cells = cells.rename(columns={column: renamed})
    parts = [part.reset_index(drop=True) for part in (lines, facts, cells)]
    return Listing(name, title, pd.concat(parts, axis=1), facts=1 + facts.shape[1])


def roc_plots(tables: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """The ROC curves among the models' tables, as `dvc plots` takes them."""
    drawn = {name: own["roc"] for name, own in tables.items() if "roc" in own}
    return {f"roc/{name}": pd.DataFrame(roc).to_dict("records") for name, roc in drawn.items()}
