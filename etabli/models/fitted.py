"""Fitted models: an encoder with its estimator, and weighted means of those. These are pickled."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, cast

import numpy as np
import pandas as pd

from etabli.data.matrices import dense
from etabli.data.rows import Rows
from etabli.models.capabilities import fit_params, gives_probabilities, takes_graphs, takes_raw

if TYPE_CHECKING:
    from etabli.data.baskets.encoder import ItemEncoder
    from etabli.data.encoders.base import Encoder
    from etabli.data.encoders.codec import Codec

ROWS_AT_ONCE, ARRAYS_AT_ONCE = 20_000, 4_096
MOST_SUGGESTIONS = 5
LARGEST_LOG = 100  # a line runs on without end, and the square of an error must stay finite


class Model(Protocol):
    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        """One row of numbers for each typed row, such as the probability of each class."""

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]: ...


class Acts(Protocol):
    def act(self, observation: Any) -> Any: ...


@dataclass
class Fitted:
    encoder: Encoder
    estimator: Any
    needs_dense: bool = False
    # A linear model's encoded features' means in training, which its explanations start from.
    means: np.ndarray | None = field(default=None, kw_only=True)
    reads_cells: ClassVar[bool] = False  # whether its answer depends on more than the matrix

    def encode(self, rows: pd.DataFrame) -> Any:
        if takes_graphs(self.estimator):
            return self.encoder.graph_rows(rows)
        if takes_raw(self.estimator):
            return self.encoder.raw(rows)
        matrix = self.encoder.transform(rows)
        return dense(matrix) if self.needs_dense else matrix

    def fit(self, rows: Rows, *y: np.ndarray, **more: Any) -> None:
        """The encoder is already fitted. `y` is the target as the estimator takes it, if any."""
        self.learn(self.encode(rows.features), *y, **fit_params(self.estimator, rows), **more)

    def learn(self, matrix: Any, *y: np.ndarray, **params: Any) -> None:
        self.estimator.fit(matrix, *y, **params)
        if type(self.estimator).__module__.startswith("sklearn.linear_model."):
            self.means = np.asarray(matrix.sum(axis=0, dtype=float)).ravel() / matrix.shape[0]

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        step = ARRAYS_AT_ONCE if self.encoder.input_shape else ROWS_AT_ONCE
        parts = (
            self.encode(rows.iloc[start : start + step]) for start in range(0, len(rows), step)
        )
        return np.concatenate([self.outputs_of(part) for part in parts])

    def outputs_of(self, matrix: Any) -> np.ndarray:
        return np.asarray(self.estimator.predict(matrix), float).reshape(matrix.shape[0])

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        return self.encoder.unseen(rows)


@dataclass(kw_only=True)
class FittedClassifier(Fitted):
    seen_classes: np.ndarray  # which of the study's classes its rows held
    classes: int

    def outputs_of(self, matrix: Any) -> np.ndarray:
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
        return super().outputs_of(matrix) * self.unit


class FittedOnLog(Fitted):
    """A regressor that learned log(1 + y), of a target that is never negative."""

    def outputs_of(self, matrix: Any) -> np.ndarray:
        return np.asarray(np.expm1(super().outputs_of(matrix).clip(0, LARGEST_LOG)))


class FittedClusters(Fitted):
    """Clusters are numbered from 0 by falling size, whatever the estimator calls them."""

    def learn(self, matrix: Any, *y: np.ndarray, **params: Any) -> None:
        super().learn(matrix, *y, **params)
        sizes = pd.Series(self.estimator.predict(matrix)).value_counts(sort=False)
        self.by_size = sizes.sort_values(ascending=False, kind="stable").index.tolist()

    def number_like(self, rows: pd.DataFrame, clusters: np.ndarray) -> None:
        """Renumber the clusters so that as many of these rows as possible keep their numbers."""
        from scipy.optimize import linear_sum_assignment

        count, own = len(self.by_size), self.outputs(rows).astype(int)
        shared, is_usual = np.zeros((count, count)), np.maximum(own, clusters) < count
        np.add.at(shared, (clusters[is_usual], own[is_usual]), 1)
        self.by_size = [self.by_size[n] for n in linear_sum_assignment(shared, maximize=True)[1]]

    def outputs_of(self, matrix: Any) -> np.ndarray:
        numbers = pd.Index(self.by_size).get_indexer(self.estimator.predict(matrix))
        return np.where(numbers < 0, len(self.by_size), numbers).astype(float)


class FittedDetector(Fitted):
    """Higher is stranger: the opposite of scikit-learn's sign."""

    def outputs_of(self, matrix: Any) -> np.ndarray:
        return -np.asarray(self.estimator.score_samples(matrix), float)


class FittedReducer(Fitted):
    def outputs_of(self, matrix: Any) -> np.ndarray:
        return np.asarray(self.estimator.transform(matrix), float)


class FittedRules(Fitted):
    """Its outputs are records: the best item to add to a basket, why, and the next best."""

    def outputs_of(self, matrix: Any) -> np.ndarray:
        miner, items = self.estimator, cast("ItemEncoder", self.encoder).items_
        measures, chosen = miner.counts_.measures(), miner.suggest(matrix, MOST_SUGGESTIONS)
        names = [[items[miner.rules_[rule][1]] for rule in rules] for rules in chosen]
        columns = {
            "prediction": [one[0] if one else "" for one in names],
            **{
                measure: [measures[measure][rules[0]] if rules else np.nan for rules in chosen]
                for measure in ("confidence", "lift")
            },
            "suggestions": ["; ".join(one) for one in names],
        }
        arrays: Any = list(map(np.array, columns.values()))
        return np.rec.fromarrays(
            arrays, [(n, a.dtype) for n, a in zip(columns, arrays, strict=True)]
        )


class FittedGenerator(Fitted):
    def sample(self, count: int, seed: int) -> pd.DataFrame:
        rng, codec = np.random.default_rng([seed, 6]), cast("Codec", self.encoder)
        if takes_raw(self.estimator):
            return self.estimator.sample(count, rng)
        sizes = [min(ROWS_AT_ONCE, count - start) for start in range(0, count, ROWS_AT_ONCE)]
        parts = [codec.decode(self.estimator.sample(size, rng), rng) for size in sizes]
        return pd.concat(parts, ignore_index=True)


@dataclass
class Ensemble:
    members: list[Model]
    weights: list[Any]  # each a number, or one for each output
    bounds: Any = None  # the lowest and the highest answer that a member may give, likewise

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        answers = [member.outputs(rows) for member in self.members]
        return weighted_mean(answers, self.weights, self.bounds)

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """What no member has seen."""
        first, *others = (member.unseen(rows) for member in self.members)
        for other in others:
            first = {n: cells[cells.isin(other[n])] for n, cells in first.items() if n in other}
        return {name: cells for name, cells in first.items() if len(cells)}


def weighted_mean(outputs: list[np.ndarray], weights: list[Any], bounds: Any = None) -> np.ndarray:
    if bounds is not None:
        outputs = [one.clip(*bounds) for one in outputs]
    return np.sum([one * weight for one, weight in zip(outputs, weights, strict=True)], axis=0)


def ensemble_of(members: list[Model], weights: list[Any], bounds: Any = None) -> Model:
    return members[0] if len(members) == 1 else Ensemble(members, weights, bounds)
