"""Fitted models of several targets. Their outputs stand side by side, in the plan's order."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from etabli.models.fitted import LARGEST_LOG, Ensemble, Fitted, Model, ensemble_of


@dataclass
class Link:
    """How one target's outputs become features for the later targets of a chain."""

    origin: float = 0
    span: float = 1

    def added_to(self, matrix: Any, outputs: np.ndarray) -> Any:
        # The first class's probability follows from the others'.
        more = outputs[:, 1:] if outputs.ndim > 1 else (outputs[:, None] - self.origin) / self.span
        if sparse.issparse(matrix):
            return sparse.hstack([matrix, more], "csr", matrix.dtype)
        return np.hstack([matrix, more], dtype=matrix.dtype)


@dataclass(kw_only=True)
class FittedToEach(Fitted):
    """A model for each target, behind one encoder. Its own estimator is their unfitted pattern."""

    parts: list[Fitted]
    links: list[Link] = field(default_factory=list)  # of a chain

    def outputs_of(self, matrix: Any) -> np.ndarray:
        outputs = []
        for number, part in enumerate(self.parts):
            outputs.append(part.outputs_of(matrix))
            if number < len(self.links):
                matrix = self.links[number].added_to(matrix, outputs[-1])
        return np.column_stack(outputs)


@dataclass(kw_only=True)
class FittedToLabels(Fitted):
    """One estimator for all the labels."""

    seen_classes: list[np.ndarray]  # for each, which of the study's classes its rows held
    classes: list[int]

    def outputs_of(self, matrix: Any) -> np.ndarray:
        parts = zip(self.estimator.predict_proba(matrix), self.seen_classes, strict=True)
        return np.hstack(
            [own @ np.eye(n)[seen] for (own, seen), n in zip(parts, self.classes, strict=True)]
        )


@dataclass(kw_only=True)
class FittedToNumbers(Fitted):
    """One estimator for all the numbers. It learned them standardised, so that none outweighs."""

    origins: np.ndarray
    spans: np.ndarray
    is_log: bool

    def outputs_of(self, matrix: Any) -> np.ndarray:
        outputs = self.estimator.predict(matrix) * self.spans + self.origins
        return np.asarray(np.expm1(outputs.clip(0, LARGEST_LOG)) if self.is_log else outputs)


@dataclass(kw_only=True)
class FittedPart(Fitted):
    """One target of a model that can't be taken apart."""

    whole: Fitted
    index: int
    place: Any  # among the outputs

    def outputs_of(self, matrix: Any) -> np.ndarray:
        return np.asarray(self.whole.outputs_of(matrix)[self.place])


def part_of_model(model: Model, index: int, place: Any) -> Model:
    """What answers for one target, as a model of that target alone."""
    if isinstance(model, Ensemble):
        weights = [
            one[place].flat[0] if np.ndim(one) else one for one in map(np.asarray, model.weights)
        ]
        members = [one for one, weight in zip(model.members, weights, strict=True) if weight]
        parts = [part_of_model(one, index, place) for one in members]
        bounds = None if model.bounds is None else model.bounds[:, index]
        return ensemble_of(parts, [float(weight) for weight in weights if weight], bounds)
    assert isinstance(model, Fitted)
    if isinstance(model, FittedToEach) and not model.links:
        return replace(model.parts[index], encoder=model.encoder)
    return FittedPart(model.encoder, None, model.needs_dense, whole=model, index=index, place=place)
