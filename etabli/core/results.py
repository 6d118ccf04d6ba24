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
# The key, in a complete result, of the hash of the redacted version that git keeps.
SHARED = "shared_sha256"


def flat_scores(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Return a model's scores in one dict, as `validation_<metric>` and `test_<metric>`.

    With several targets, the main scores of each target follow, as `test_<metric>_<target>` and so
    on.
    """
    parts = ("validation", "test")
    scores = {f"{part}_{metric}": score for part in parts for metric, score in entry[part].items()}
    for target, target_entry in entry.get("targets", {}).items():
        main_scores = [
            (part, metric)
            for part in parts
            for metric in target_entry[part]
            if metric in OF_EACH_TARGET
        ]
        scores |= {
            f"{part}_{metric}_{target}": target_entry[part][metric] for part, metric in main_scores
        }
    return scores


def write_shared(file: Path, shared: Any, whole_file: Path, whole: dict[str, Any]) -> None:
    """Write the redacted version of a result, which git keeps, and the complete version.

    The complete version records the hash of the redacted one, so that a mismatch is noticed.
    """
    write_json(file, shared)
    write_json(whole_file, whole | {SHARED: digest([file])})


def read_unredacted(file: Path, study: Path) -> Any:
    """Read the audit or the leaderboard in its complete version, with nothing redacted.

    Return the version that git keeps if the complete one is missing or belongs to other results.
    """
    if (whole_file := study / WHOLE[file]).is_file():
        whole = dict(read_json(whole_file))
        if whole.pop(SHARED) == digest([study / file]):
            return whole
    return dict(read_json(study / file))


@dataclass
class Results:
    """The leaderboard, the tables and the audit of a finished study, with its data's hash."""

    board: Leaderboard
    tables: Tables
    audit: Audit
    data_sha256: str

    @classmethod
    def load(cls, study: Path) -> Self:
        """Read the results from a study's folder."""
        board, audit = (read_unredacted(file, study) for file in (layout.LEADERBOARD, layout.AUDIT))
        tables, source = (read_json(study / file) for file in (layout.TABLES, layout.SOURCE))
        return cls(board, tables, audit, source["sha256"])

    @property
    def models(self) -> dict[str, Entry]:
        """The leaderboard's entries, in rank order."""
        return dict(self.board["models"])

    @property
    def best(self) -> str:
        """The name of the best model."""
        return str(self.board["best"])

    def having(self, table: ModelTable) -> dict[str, Any]:
        """Return this table for each model that has it, by model name, in rank order."""
        tables_by_model = self.tables["models"]
        return {
            name: tables_by_model[name][table]
            for name in self.models
            if tables_by_model[name].get(table)
        }

    def of_target(self, name: str) -> Self:
        """Return the results of one of several targets, laid out as if it were the only target."""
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
