"""Test scores with their intervals and comparisons, and tables of rows for people to read."""

import base64
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import counted
from etabli.data.bands import bands
from etabli.data.schema import Media
from etabli.data.tables.readers.cells import as_text
from etabli.engine.artifacts import Listing, TrainingSet
from etabli.engine.preparation import group_units
from etabli.metrics.bootstrap import compare, interval, resample
from etabli.metrics.weighted import Scorer, unweighted
from etabli.settings.sections import Settings

FEWEST_TRUSTED_ROWS, FEWEST_TRUSTED_GROUPS = 200, 30
MOST_LISTED_COLUMNS = 30

Groups = dict[str, pd.Series]  # for each column of evaluate.groups, each row's group


class Measurements:
    """Each scorer's metrics on the test rows, and on the same resamples of them."""

    def __init__(
        self, scorers: dict[str, Scorer], test: pd.DataFrame, group: str | None, settings: Settings
    ) -> None:
        self.units = group_units(test, group)
        self.scores = {name: unweighted(scorer, len(test)) for name, scorer in scorers.items()}
        self.resampled = resample(scorers, self.units, settings.evaluate.resamples, settings.seed)

    def of(self, name: str, metric: str | None, rivals: dict[str, str]) -> dict[str, Any]:
        """One model's entries in the leaderboard. `rivals` names a model for each role."""
        own = self.resampled[name]
        entries: dict[str, Any] = {
            "test": self.scores[name],
            "interval": {k: interval(v) for k, v in own.items()},
        }
        if metric:
            entries["comparison"] = {
                role: compare(
                    metric,
                    self.scores[name][metric] - self.scores[rival][metric],
                    interval(own[metric] - self.resampled[rival][metric]),
                    rival,
                )
                for role, rival in rivals.items()
                if rival != name
            }
        return entries

    def small_test_warning(self, reason: str | None = None) -> list[str]:
        if len(self.units) < FEWEST_TRUSTED_ROWS:
            reason = counted(len(self.units), "row")
        elif (groups := len(np.unique(self.units))) < FEWEST_TRUSTED_GROUPS:
            reason = counted(groups, "group")
        if reason is None:
            return []
        return [
            f"The test has only {reason}: the intervals are rough and may be too narrow. "
            "Trust validation more than small differences on the test."
        ]


def groups_of(rows: pd.DataFrame, training: TrainingSet, settings: Settings) -> Groups:
    names = [training.plan.table.column(one, "evaluate.groups") for one in settings.evaluate.groups]
    return {name: bands(training.rows[name])(rows[name]).fillna("(missing)") for name in names}


def with_their_cells(name: str, title: str, facts: pd.DataFrame, rows: pd.DataFrame) -> Listing:
    """Some facts about each row, between its line in the file and its values."""
    cells = rows.iloc[:, :MOST_LISTED_COLUMNS].astype(object).map(as_text)
    lines = pd.DataFrame({"line": rows.index.astype(str)})
    parts = [part.reset_index(drop=True) for part in (lines, facts, cells)]
    return Listing(name, title, pd.concat(parts, axis=1))


def roc_plots(tables: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """The ROC curves among the models' tables, as `dvc plots` takes them."""
    drawn = {name: own["roc"] for name, own in tables.items() if "roc" in own}
    return {f"roc/{name}": pd.DataFrame(roc).to_dict("records") for name, roc in drawn.items()}


def pictures(contents: pd.Series, captions: list[str], media: Media) -> dict[str, Any]:
    values = base64.b64encode(b"".join(contents)).decode()
    return {"values": values, "dtype": media.dtype, "shape": media.shape, "captions": captions}
