"""Fitted models: an encoder with its estimator, and weighted means of such models.

These classes are pickled.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, cast

import numpy as np
import pandas as pd

from etabli.core.terminal import progress
from etabli.data.disk_matrix import DiskMatrix
from etabli.data.matrices import to_dense
from etabli.data.rows import Rows
from etabli.data.stored_table import AnyRows, StoredTable
from etabli.models.capabilities import (
    gives_probabilities,
    select_fit_params,
    takes_graphs,
    takes_raw,
)

if TYPE_CHECKING:
    from etabli.data.baskets.encoder import ItemEncoder
    from etabli.data.encoders.base import Encoder
    from etabli.data.encoders.codec import Codec

ROWS_AT_ONCE, ARRAYS_AT_ONCE = 20_000, 4_096
MOST_SUGGESTIONS = 5
LINEAR_MODULES = ("sklearn.linear_model.", "etabli.estimators.linear")
LARGEST_LOG = 100  # a linear model is unbounded, and a squared error must stay finite


class Model(Protocol):
    """Any fitted model that computes outputs for rows."""

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the outputs for each typed row, such as the probability of each class."""

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """Return, by column, the cells whose category was not seen in training."""
        ...


class Acts(Protocol):
    """An agent that chooses actions in an environment."""

    def act(self, observation: Any) -> Any:
        """Return the action to take for an observation."""
        ...


@dataclass
class Fitted:
    """An estimator with its fitted encoder. This base class predicts one number for each row."""

    encoder: Encoder
    estimator: Any
    needs_dense: bool = False
    # For a linear model, the training mean of each encoded feature. Explanations start from these.
    means: np.ndarray | None = field(default=None, kw_only=True)
    # The column by which its predictions are multiplied, if it has learned a rate.
    exposure: str | None = field(default=None, kw_only=True)
    reads_cells: ClassVar[bool] = False  # whether it also needs the rows before encoding

    def encode(self, rows: AnyRows) -> Any:
        """Return the rows in the form that the estimator takes: graphs, raw data or a matrix."""
        if isinstance(rows, StoredTable):
            return DiskMatrix(rows, self.encode, self.encoder.width)
        rows = self._without_exposure(rows)
        if takes_graphs(self.estimator):
            return self.encoder.graph_rows(rows)
        if takes_raw(self.estimator):
            return self.encoder.raw(rows)
        matrix = self.encoder.transform(rows)
        return to_dense(matrix) if self.needs_dense else matrix

    def fit(self, rows: Rows, *y: np.ndarray, **extra_params: Any) -> None:
        """Encode the rows and fit the estimator on them. The encoder must be fitted already.

        `y` is the target as the estimator takes it, if there is one.
        """
        self.learn(
            self.encode(rows.features),
            *y,
            **select_fit_params(self.estimator, rows),
            **extra_params,
        )

    def learn(self, matrix: Any, *y: np.ndarray, **params: Any) -> None:
        """Fit the estimator on encoded rows. For a linear model, also record the feature means."""
        self.estimator.fit(matrix, *y, **params)
        if type(self.estimator).__module__.startswith(LINEAR_MODULES):
            matrix = matrix.head if isinstance(matrix, DiskMatrix) else matrix
            self.means = np.asarray(matrix.sum(axis=0, dtype=float)).ravel() / matrix.shape[0]

    def outputs(self, rows: AnyRows) -> np.ndarray:
        """Return the outputs for typed rows, which are encoded in batches to limit memory."""
        batch_size = ARRAYS_AT_ONCE if self.encoder.input_shape else ROWS_AT_ONCE
        starts = range(0, len(rows), batch_size)
        parts: Iterable[pd.DataFrame] = (rows.iloc[n : n + batch_size] for n in starts)
        if isinstance(rows, StoredTable):
            parts = progress(parts, len(starts), "Predictions")
        elif len(starts) == 1:
            parts = [rows]
        batches = map(self.encode, parts)
        outputs = np.concatenate([self.outputs_of(batch) for batch in batches])
        if not self.exposure:
            return outputs
        exposures = rows[self.exposure].to_numpy(float)
        return np.where(exposures >= 0, outputs * exposures, np.nan)

    def _without_exposure(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the rows as the encoder saw them in training, which was without the exposure."""
        return rows.drop(columns=self.exposure, errors="ignore") if self.exposure else rows

    def outputs_of(self, matrix: Any) -> np.ndarray:
        """Return the estimator's prediction for each encoded row."""
        return np.asarray(self.estimator.predict(matrix), float).reshape(matrix.shape[0])

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """Return, by column, the cells whose category was not seen in training."""
        return self.encoder.unseen(self._without_exposure(rows))


@dataclass(kw_only=True)
class FittedClassifier(Fitted):
    """A classifier whose outputs have one column for each of the study's classes."""

    seen_classes: np.ndarray  # the codes of the study's classes that occur in its training rows
    classes: int

    def outputs_of(self, matrix: Any) -> np.ndarray:
        """Return the class probabilities, with 0 for classes that it did not see in training.

        If the estimator has no `predict_proba`, the predicted class gets the probability 1.
        """
        probabilities = np.zeros((matrix.shape[0], self.classes))
        if gives_probabilities(self.estimator):
            probabilities[:, self.seen_classes] = self.estimator.predict_proba(matrix)
        else:
            probabilities[
                np.arange(len(probabilities)), self.seen_classes[self.estimator.predict(matrix)]
            ] = 1
        return probabilities


@dataclass(kw_only=True)
class FittedInUnit(Fitted):
    """A regressor that learned its target divided by `unit`."""

    unit: float

    def outputs_of(self, matrix: Any) -> np.ndarray:
        """Return the predictions on the target's original scale."""
        return super().outputs_of(matrix) * self.unit


class FittedOnLog(Fitted):
    """A regressor that learned log(1 + y), for a target that is never negative."""

    def outputs_of(self, matrix: Any) -> np.ndarray:
        """Return the predictions on the target's original scale. They are never negative."""
        return np.asarray(np.expm1(super().outputs_of(matrix).clip(0, LARGEST_LOG)))


class FittedClusters(Fitted):
    """A clustering model whose clusters are numbered from 0, from the largest to the smallest."""

    def learn(self, matrix: Any, *y: np.ndarray, **params: Any) -> None:
        """Fit the estimator, and record its cluster labels from the largest to the smallest."""
        super().learn(matrix, *y, **params)
        sizes = pd.Series(self.estimator.predict(matrix)).value_counts(sort=False)
        self.by_size = sizes.sort_values(ascending=False, kind="stable").index.tolist()

    def number_like(self, rows: pd.DataFrame, clusters: np.ndarray) -> None:
        """Renumber the clusters so that as many rows as possible get their number in `clusters`."""
        from scipy.optimize import linear_sum_assignment

        count, predicted = len(self.by_size), self.outputs(rows).astype(int)
        overlap, is_known = np.zeros((count, count)), np.maximum(predicted, clusters) < count
        np.add.at(overlap, (clusters[is_known], predicted[is_known]), 1)
        self.by_size = [self.by_size[n] for n in linear_sum_assignment(overlap, maximize=True)[1]]

    def outputs_of(self, matrix: Any) -> np.ndarray:
        """Return each row's cluster number. Clusters that were empty in training share the last."""
        numbers = pd.Index(self.by_size).get_indexer(self.estimator.predict(matrix))
        return np.where(numbers < 0, len(self.by_size), numbers).astype(float)


class FittedDetector(Fitted):
    """An anomaly detector. A higher score is more anomalous, unlike in scikit-learn."""

    def outputs_of(self, matrix: Any) -> np.ndarray:
        """Return the anomaly score of each encoded row."""
        return -np.asarray(self.estimator.score_samples(matrix), float)


class FittedReducer(Fitted):
    """A dimensionality reduction, whose outputs are its components."""

    def outputs_of(self, matrix: Any) -> np.ndarray:
        """Return the components of each encoded row."""
        return np.asarray(self.estimator.transform(matrix), float)


class FittedRules(Fitted):
    """Association rules, which suggest items to add to a basket."""

    def outputs_of(self, matrix: Any) -> np.ndarray:
        """Return a record for each basket, with the best item to add and all the suggestions.

        The record also has the confidence and the lift of the best item's rule.
        """
        miner, items = self.estimator, cast("ItemEncoder", self.encoder).items_
        measures, chosen = miner.counts_.measures(), miner.suggest(matrix, MOST_SUGGESTIONS)
        names = [[items[miner.rules_[rule][1]] for rule in rules] for rules in chosen]
        columns = {
            "prediction": [suggested[0] if suggested else "" for suggested in names],
            **{
                measure: [measures[measure][rules[0]] if rules else np.nan for rules in chosen]
                for measure in ("confidence", "lift")
            },
            "suggestions": ["; ".join(suggested) for suggested in names],
        }
        arrays: Any = list(map(np.array, columns.values()))
        return np.rec.fromarrays(
            arrays, [(n, a.dtype) for n, a in zip(columns, arrays, strict=True)]
        )


class FittedGenerator(Fitted):
    """A generator of synthetic rows."""

    def sample(self, count: int, seed: int) -> pd.DataFrame:
        """Draw `count` synthetic rows. The same seed gives the same rows."""
        rng, codec = np.random.default_rng([seed, 6]), cast("Codec", self.encoder)
        if takes_raw(self.estimator):
            return self.estimator.sample(count, rng)
        sizes = [min(ROWS_AT_ONCE, count - start) for start in range(0, count, ROWS_AT_ONCE)]
        parts = [codec.decode(self.estimator.sample(size, rng), rng) for size in sizes]
        return pd.concat(parts, ignore_index=True)


@dataclass
class Ensemble:
    """A weighted mean of models. It also holds the fits of a bagged model."""

    members: list[Model]
    weights: list[Any]  # for each member: one number, or one number for each output
    bounds: Any = None  # (low, high) that clip each member's outputs; numbers, or one per output

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the weighted mean of the members' outputs, each clipped to any `bounds` first."""
        member_outputs = [member.outputs(rows) for member in self.members]
        return weighted_mean(member_outputs, self.weights, self.bounds)

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """Return, by column, the cells whose category no member saw in training."""
        first, *others = (member.unseen(rows) for member in self.members)
        for other in others:
            first = {n: cells[cells.isin(other[n])] for n, cells in first.items() if n in other}
        return {name: cells for name, cells in first.items() if len(cells)}


def weighted_mean(outputs: list[np.ndarray], weights: list[Any], bounds: Any = None) -> np.ndarray:
    """Return the weighted sum of the outputs, each clipped to `bounds` first if they are given.

    The weights are not normalised here.
    """
    if bounds is not None:
        outputs = [output.clip(*bounds) for output in outputs]
    return reduce(add, (output * weight for output, weight in zip(outputs, weights, strict=True)))


def make_ensemble(members: list[Model], weights: list[Any], bounds: Any = None) -> Model:
    """Return an `Ensemble` of the members, or the member itself if there is only one."""
    return members[0] if len(members) == 1 else Ensemble(members, weights, bounds)
