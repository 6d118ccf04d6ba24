"""A finished study's results, as the report, the terminal and MLflow read them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from etabli.core import layout
from etabli.core.files import read_json, write_json
from etabli.core.fingerprints import digest
from etabli.core.result_types import Audit, Entry, Leaderboard, ModelTable, Tables

OF_EACH_TARGET = ("roc_auc", "accuracy", "f1", "rmse", "mae", "r2")
WHOLE = {layout.AUDIT: layout.WHOLE_AUDIT, layout.LEADERBOARD: layout.WHOLE_LEADERBOARD}
SHARED = "shared_sha256"  # in a whole result: the digest of the version that git keeps


def flat_scores(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Those of one model in the leaderboard, as `validation_<metric>` and `test_<metric>`.

    Of several targets, each one's leading scores follow, with its name at their end.
    """
    parts = ("validation", "test")
    scores = {f"{part}_{k}": v for part in parts for k, v in entry[part].items()}
    for target, own in entry.get("targets", {}).items():
        leading = [(part, k) for part in parts for k in own[part] if k in OF_EACH_TARGET]
        scores |= {f"{part}_{k}_{target}": own[part][k] for part, k in leading}
    return scores


def write_shared(file: Path, shared: Any, whole_file: Path, whole: dict[str, Any]) -> None:
    """Write the version of a result that git keeps, and the whole result."""
    write_json(file, shared)
    write_json(whole_file, whole | {SHARED: digest([file])})


def read_whole(file: Path, study: Path) -> Any:
    """Read the audit or the leaderboard, with what git doesn't get if that is here too."""
    if (whole_file := study / WHOLE[file]).is_file():
        whole = dict(read_json(whole_file))
        if whole.pop(SHARED) == digest([study / file]):
            return whole
    return dict(read_json(study / file))


@dataclass
class Results:
    board: Leaderboard
    tables: Tables
    audit: Audit
    data_sha256: str

    @classmethod
    def load(cls, study: Path) -> Self:
        board, audit = (read_whole(file, study) for file in (layout.LEADERBOARD, layout.AUDIT))
        tables, source = (read_json(study / file) for file in (layout.TABLES, layout.SOURCE))
        return cls(board, tables, audit, source["sha256"])

    @property
    def models(self) -> dict[str, Entry]:
        """The leaderboard's entries, in rank order."""
        return dict(self.board["models"])

    @property
    def best(self) -> str:
        return str(self.board["best"])

    def having(self, table: ModelTable) -> dict[str, Any]:
        """That table of each model that has one, in rank order."""
        own = self.tables["models"]
        return {name: own[name][table] for name in self.models if own[name].get(table)}

    def of_target(self, name: str) -> Self:
        """One among several, laid out as the results of a study of it alone."""
        models = {model: entry["targets"][name] for model, entry in self.models.items()}
        board: Any = {
            "task": self.board["task"],
            "best": self.best,
            "target": name,
            "models": models,
        }
        tables: Tables = {
            "models": self.tables["targets"].get(name, {model: {} for model in models})
        }
        return replace(self, board=board | self.board["targets"][name], tables=tables)
