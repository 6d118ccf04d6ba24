"""A fitted forecaster with the encoders of its covariates. It is pickled."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from etabli.data.encoders.base import Encoder
from etabli.data.plan import Plan
from etabli.data.series.calendar import make_calendar_features
from etabli.data.series.description import AHEAD, Series
from etabli.data.series.panel import Panel
from etabli.settings.sections import Preprocess

ROLES = ("known", "past", "static")


@dataclass
class FittedForecaster:
    """A forecasting estimator with one encoder for each role of covariate.

    It takes the rows that `Series.with_history` returns, and predicts those after the origin.
    """

    series: Series
    estimator: Any
    encoders: dict[str, Encoder] = field(default_factory=dict)
    knows_the_year: bool = False

    def fit(
        self, history: pd.DataFrame, plan: Plan, preprocess: Preprocess, weights: pd.Series | None
    ) -> None:
        """Fit the estimator on the history, after the encoders if it uses covariates."""
        if self.estimator.reads_columns:
            for role in (role for role in ROLES if getattr(self.series, role)):
                types = {name: plan.feature_types[name] for name in getattr(self.series, role)}
                self.encoders[role] = plan.modality.encoder(types, preprocess).fit(history)
            times = history[self.series.time]
            is_dated = times.dtype.kind == "M"
            self.knows_the_year = is_dated and (times.max() - times.min()).days >= 730
        fit_arguments = {}
        if weights is not None:  # the weights get the same layout as the target in the panel
            weights_as_target = history.assign(**{self.series.target: weights})
            fit_arguments["sample_weight"] = np.nan_to_num(
                self.series.panel(weights_as_target).observed
            )
        self.estimator.fit(self._build_panel(history), **fit_arguments)

    def _build_panel(self, rows: pd.DataFrame) -> Panel:
        """Return the rows as a panel, with encoded covariates and calendar features if it uses
        them.
        """
        panel = self.series.panel(
            rows, {role: encoder.transform for role, encoder in self.encoders.items()}
        )
        if self.estimator.reads_columns:
            calendar = make_calendar_features(
                self.series.frequency, panel.steps, self.knows_the_year
            )
            panel.known = np.hstack([panel.known, calendar])
        return panel

    def answered(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return the forecasts for the rows after the origin, and a mask of those that fell back.

        Where the estimator fails on a series, its forecast repeats the last season.
        """
        forecasts, has_failed = self.estimator.forecasts(self._build_panel(rows))
        ahead = rows[AHEAD].to_numpy()
        positions = self.series.codes(rows)[ahead > 0], ahead[ahead > 0] - 1
        return forecasts[positions], has_failed[positions[0]]

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the forecasts for the rows after the origin."""
        return self.answered(rows)[0]

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """Return, by known-in-advance covariate, the cells whose category is new."""
        return self.encoders["known"].unseen(rows) if "known" in self.encoders else {}
