"""Rows that are encoded once, for the many fits that one model is made of."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from etabli.data.partition import SplitConstraints, even_folds
from etabli.data.rows import Rows
from etabli.models.capabilities import fit_takes
from etabli.models.fitted import Fitted

INNER_FOLDS = 3

Fit = Callable[[Fitted, Rows, pd.DataFrame], Fitted]  # as a target's


@dataclass
class EncodedRows:
    """It stands in for the encoder, and a row's only feature is its place in the matrix."""

    estimator: Any  # unfitted
    matrix: Any
    rows: Rows
    unlabelled: pd.DataFrame

    @classmethod
    def of(cls, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Self:
        features = rows.features
        if len(unlabelled) and fit_takes(unfitted.estimator, "unlabelled"):
            features = pd.concat([features, unlabelled])
        places = pd.DataFrame({"place": np.arange(len(features))})
        own = replace(rows, features=places[: len(rows)], others=places[: len(rows)][[]])
        return cls(unfitted.estimator, unfitted.encode(features), own, places[len(rows) :])

    def taken(self, places: np.ndarray) -> Any:
        is_table = isinstance(self.matrix, pd.DataFrame)
        return self.matrix.iloc[places] if is_table else self.matrix[places]

    def transform(self, features: pd.DataFrame) -> Any:
        return self.taken(features["place"].to_numpy())

    raw = graph_rows = transform

    def fitted(self, fit: Fit, rows: Rows | np.ndarray) -> Fitted:
        """On some of its rows. The result has no encoder, and answers by `outputs_of`."""
        from sklearn.base import clone

        chosen = rows if isinstance(rows, Rows) else self.rows[rows]
        model = fit(Fitted(cast("Any", self), clone(self.estimator)), chosen, self.unlabelled)
        return replace(model, encoder=cast("Any", None))

    def unseen_outputs(self, fit: Fit, whole: Fitted, known: np.ndarray, seed: int) -> np.ndarray:
        """Those of `whole`. For the `known` rows, which it learned, those of fits that did not."""
        outputs, places = whole.outputs_of(self.matrix), np.flatnonzero(known)
        groups = places if self.rows.groups is None else self.rows.groups[known]
        if (count := min(INNER_FOLDS, len(np.unique(groups)))) < 2:
            return outputs
        rng = np.random.default_rng([seed, 10])
        folds = even_folds(SplitConstraints(np.zeros(len(groups), int), groups), count, rng)
        for learned, unseen in map(folds.rows, range(count)):
            part = self.fitted(fit, places[learned])
            outputs[places[unseen]] = part.outputs_of(self.taken(places[unseen]))
        return outputs

    def widened(self, matrix: Any) -> Self:
        """With further features, which are numbers."""
        from sklearn.base import clone

        estimator = clone(self.estimator)
        if likelihoods := estimator.get_params().get("likelihoods"):
            more = ("gaussian", matrix.shape[1] - self.matrix.shape[1])
            estimator.set_params(likelihoods=[*likelihoods, more])
        return replace(self, estimator=estimator, matrix=matrix)
