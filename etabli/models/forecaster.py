"""A forecaster with the encoders of its columns. It is pickled."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.encoders.base import Encoder
from etabli.data.plan import Plan
from etabli.data.series.calendar import calendar_columns
from etabli.data.series.description import AHEAD, Series
from etabli.data.series.panel import Panel
from etabli.settings.sections import Preprocess

ROLES = ("known", "past", "static")


@dataclass
class FittedForecaster:
    """Its rows are those of `Series.with_history`, and it answers the ones that lie ahead."""

    series: Series
    estimator: Any
    encoders: dict[str, Encoder] = field(default_factory=dict)
    knows_the_year: bool = False

    def fit(
        self, history: pd.DataFrame, plan: Plan, preprocess: Preprocess, weights: pd.Series | None
    ) -> None:
        if self.estimator.reads_columns:
            for role in (role for role in ROLES if getattr(self.series, role)):
                types = {name: plan.feature_types[name] for name in getattr(self.series, role)}
                self.encoders[role] = plan.modality.encoder(types, preprocess).fit(history)
            times = history[self.series.time]
            is_dated = times.dtype.kind == "M"
            self.knows_the_year = is_dated and (times.max() - times.min()).days >= 730
        more = {}
        if weights is not None:  # one for each cell, laid out as the values are
            weighed = history.assign(**{self.series.target: weights})
            more["sample_weight"] = np.nan_to_num(self.series.panel(weighed).observed)
        self.estimator.fit(self._panel(history), **more)

    def _panel(self, rows: pd.DataFrame) -> Panel:
        panel = self.series.panel(rows, {k: one.transform for k, one in self.encoders.items()})
        if self.estimator.reads_columns:
            calendar = calendar_columns(self.series.frequency, panel.steps, self.knows_the_year)
            panel.known = np.hstack([panel.known, calendar])
        return panel

    def answered(self, rows: pd.DataFrame) -> tuple[np.ndarray, int]:
        """With the number of series that got their last season instead."""
        forecasts, has_failed = self.estimator.forecasts(self._panel(rows))
        ahead = rows[AHEAD].to_numpy()
        places = self.series.codes(rows)[ahead > 0], ahead[ahead > 0] - 1
        return forecasts[places], int(has_failed.sum())

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        return self.answered(rows)[0]

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        return self.encoders["known"].unseen(rows) if "known" in self.encoders else {}
