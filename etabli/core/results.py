"""A finished study's results, as the report, the terminal and MLflow read them."""

from dataclasses import dataclass
from typing import Any, Self

from etabli.core import layout
from etabli.core.files import read_json


def flat_scores(entry: dict[str, Any]) -> dict[str, Any]:
    """Those of one model in the leaderboard, as `validation_<metric>` and `test_<metric>`."""
    return {f"{part}_{k}": v for part in ("validation", "test") for k, v in entry[part].items()}


@dataclass
class Results:
    board: dict[str, Any]
    tables: dict[str, Any]
    audit: dict[str, Any]
    data_sha256: str

    @classmethod
    def load(cls) -> Self:
        board, tables, audit = map(read_json, (layout.LEADERBOARD, layout.TABLES, layout.AUDIT))
        return cls(board, tables, audit, read_json(layout.SOURCE)["sha256"])

    @property
    def models(self) -> dict[str, dict[str, Any]]:
        """The leaderboard's entries, in rank order."""
        return dict(self.board["models"])

    @property
    def best(self) -> str:
        return str(self.board["best"])

    def having(self, table: str) -> dict[str, Any]:
        """That table of each model that has one, in rank order."""
        own = self.tables["models"]
        return {name: own[name][table] for name in self.models if own[name].get(table)}
