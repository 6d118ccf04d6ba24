"""Rows that are encoded once and then shared by the many fits that make up one model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from etabli.data.partition import SplitConstraints, make_stratified_folds
from etabli.data.rows import Rows
from etabli.models.capabilities import fit_takes
from etabli.models.fitted import Fitted

INNER_FOLDS = 3

Fit = Callable[
    [Fitted, Rows, pd.DataFrame], Fitted
]  # fits to one target; the frame is unlabelled rows


@dataclass
class EncodedRows:
    """An encoded matrix with its rows, which acts as the encoder during those fits.

    The only feature of a row is its position in the matrix, so encoding it is a look-up.
    """

    estimator: Any  # unfitted
    matrix: Any
    rows: Rows
    unlabelled: pd.DataFrame

    @classmethod
    def of(cls, unfitted: Fitted, rows: Rows, unlabelled: pd.DataFrame) -> Self:
        """Encode the rows, and also the unlabelled ones if the estimator's `fit` takes those."""
        features = rows.features
        if len(unlabelled) and fit_takes(unfitted.estimator, "unlabelled"):
            features = pd.concat([features, unlabelled])
        positions = pd.DataFrame({"place": np.arange(len(features))})
        indexed_rows = replace(
            rows, features=positions[: len(rows)], others=positions[: len(rows)][[]]
        )
        return cls(
            unfitted.estimator, unfitted.encode(features), indexed_rows, positions[len(rows) :]
        )

    def taken(self, places: np.ndarray) -> Any:
        """Return the encoded rows at these positions."""
        is_table = isinstance(self.matrix, pd.DataFrame)
        return self.matrix.iloc[places] if is_table else self.matrix[places]

    def transform(self, features: pd.DataFrame) -> Any:
        """Look up the encoded rows at the positions in the `place` column."""
        return self.taken(features["place"].to_numpy())

    raw = graph_rows = transform

    def fitted(self, fit: Fit, rows: Rows | np.ndarray) -> Fitted:
        """Fit a clone of the estimator on some rows, given as `Rows` or as an index array.

        The result has no encoder, so it predicts with `outputs_of` on an encoded matrix.
        """
        from sklearn.base import clone

        chosen = rows if isinstance(rows, Rows) else self.rows[rows]
        model = fit(Fitted(cast("Any", self), clone(self.estimator)), chosen, self.unlabelled)
        return replace(model, encoder=cast("Any", None))

    def unseen_outputs(self, fit: Fit, whole: Fitted, known: np.ndarray, seed: int) -> np.ndarray:
        """Return the outputs of `whole` for all rows, but out-of-fold ones for the `known` rows.

        `known` masks the rows that `whole` was trained on. If they are too few for an inner
        cross-validation, they keep the outputs of `whole`.
        """
        outputs, positions = whole.outputs_of(self.matrix), np.flatnonzero(known)
        groups = positions if self.rows.groups is None else self.rows.groups[known]
        if (count := min(INNER_FOLDS, len(np.unique(groups)))) < 2:
            return outputs
        rng = np.random.default_rng([seed, 10])
        folds = make_stratified_folds(
            SplitConstraints(np.zeros(len(groups), int), groups), count, rng
        )
        for train, held_out in map(folds.rows, range(count)):
            fold_model = self.fitted(fit, positions[train])
            outputs[positions[held_out]] = fold_model.outputs_of(self.taken(positions[held_out]))
        return outputs

    def widened(self, matrix: Any) -> Self:
        """Return a copy that uses `matrix`, which has extra numeric features at its end."""
        from sklearn.base import clone

        estimator = clone(self.estimator)
        if likelihoods := estimator.get_params().get("likelihoods"):
            extra_likelihood = ("gaussian", matrix.shape[1] - self.matrix.shape[1])
            estimator.set_params(likelihoods=[*likelihoods, extra_likelihood])
        return replace(self, estimator=estimator, matrix=matrix)
