"""Fitted models: an encoder with its estimator, and weighted means of those. These are pickled."""

import pickle
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from pipeline.data.encoding import Encoder

ROWS_AT_ONCE = 20_000


class Model(Protocol):
    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        """One row of numbers for each typed row, such as the probability of each class."""

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]: ...


@dataclass
class Fitted:
    encoder: Encoder
    estimator: Any
    needs_dense: bool = False

    def encode(self, rows: pd.DataFrame) -> Any:
        matrix = self.encoder.transform(rows)
        return matrix.toarray() if self.needs_dense and hasattr(matrix, "toarray") else matrix

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        starts = range(0, len(rows), ROWS_AT_ONCE)
        parts = (self.encode(rows.iloc[start : start + ROWS_AT_ONCE]) for start in starts)
        return np.concatenate([self.outputs_of(part) for part in parts])

    def outputs_of(self, matrix: Any) -> np.ndarray:
        return np.asarray(self.estimator.predict(matrix), float).reshape(matrix.shape[0])

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        return self.encoder.unseen(rows)


@dataclass(kw_only=True)
class FittedClassifier(Fitted):
    learnt: np.ndarray  # which of the study's classes its rows held
    classes: int

    def outputs_of(self, matrix: Any) -> np.ndarray:
        chances = np.zeros((matrix.shape[0], self.classes))
        if hasattr(self.estimator, "predict_proba"):
            chances[:, self.learnt] = self.estimator.predict_proba(matrix)
        else:
            chances[np.arange(len(chances)), self.learnt[self.estimator.predict(matrix)]] = 1
        return chances


@dataclass
class Blend:
    members: list[Model]
    weights: list[float]

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        return weighted_mean([member.outputs(rows) for member in self.members], self.weights)

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """What no member has seen."""
        first, *others = (member.unseen(rows) for member in self.members)
        for other in others:
            first = {n: cells[cells.isin(other[n])] for n, cells in first.items() if n in other}
        return {name: cells for name, cells in first.items() if len(cells)}


def weighted_mean(outputs: list[np.ndarray], weights: list[float]) -> np.ndarray:
    return np.sum([one * weight for one, weight in zip(outputs, weights, strict=True)], axis=0)


def freeze(model: Any) -> bytes:
    """Pickle a model where it was fitted: one that is loaded and dumped again changes its bytes."""
    return pickle.dumps(model, protocol=5)


def thaw(frozen: list[bytes]) -> Model:
    """One model, or the plain mean of several."""
    members = [pickle.loads(one) for one in frozen]
    return members[0] if len(members) == 1 else Blend(members, [1 / len(members)] * len(members))
