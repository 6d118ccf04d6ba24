"""Fitted models of several targets. Their outputs are joined as columns, in the plan's order."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from etabli.models.fitted import LARGEST_LOG, Ensemble, Fitted, Model, make_ensemble


@dataclass
class Link:
    """The step of a chain that turns one target's outputs into features for the later targets."""

    origin: float = 0
    span: float = 1

    def added_to(self, matrix: Any, outputs: np.ndarray) -> Any:
        """Return the matrix with the outputs appended: class probabilities, or a scaled number."""
        # The first class's probability is left out, since it follows from the others.
        new_features = (
            outputs[:, 1:] if outputs.ndim > 1 else (outputs[:, None] - self.origin) / self.span
        )
        if sparse.issparse(matrix):
            return sparse.hstack([matrix, new_features], "csr", matrix.dtype)
        return np.hstack([matrix, new_features], dtype=matrix.dtype)


@dataclass(kw_only=True)
class FittedToEach(Fitted):
    """One model for each target, with a shared encoder.

    Its `estimator` is the unfitted template of those models.
    """

    parts: list[Fitted]
    links: list[Link] = field(default_factory=list)  # empty unless the model is a chain

    def outputs_of(self, matrix: Any) -> np.ndarray:
        """Return the outputs of all targets. In a chain, each model also gets the earlier ones."""
        outputs = []
        for number, part in enumerate(self.parts):
            outputs.append(part.outputs_of(matrix))
            if number < len(self.links):
                matrix = self.links[number].added_to(matrix, outputs[-1])
        return np.column_stack(outputs)


@dataclass(kw_only=True)
class FittedToLabels(Fitted):
    """One classifier that learned all the targets together."""

    seen_classes: list[np.ndarray]  # for each target, the codes of the classes seen in training
    classes: list[int]

    def outputs_of(self, matrix: Any) -> np.ndarray:
        """Return the probability of every class of every target, with 0 for unseen classes."""
        parts = zip(self.estimator.predict_proba(matrix), self.seen_classes, strict=True)
        return np.hstack(
            [
                probabilities @ np.eye(class_count)[seen]
                for (probabilities, seen), class_count in zip(parts, self.classes, strict=True)
            ]
        )


@dataclass(kw_only=True)
class FittedToNumbers(Fitted):
    """One regressor that learned all the targets together.

    The targets were standardised, so that none dominates the loss.
    """

    origins: np.ndarray
    spans: np.ndarray
    is_log: bool

    def outputs_of(self, matrix: Any) -> np.ndarray:
        """Return one column of predictions for each target, on its original scale."""
        outputs = self.estimator.predict(matrix) * self.spans + self.origins
        return np.asarray(np.expm1(outputs.clip(0, LARGEST_LOG)) if self.is_log else outputs)


@dataclass(kw_only=True)
class FittedPart(Fitted):
    """A view of one target of a model that can't be split into separate models."""

    whole: Fitted
    index: int
    place: Any  # the index that selects this target from the outputs of `whole`

    def outputs_of(self, matrix: Any) -> np.ndarray:
        """Compute the outputs of the whole model, and return those of this target."""
        return np.asarray(self.whole.outputs_of(matrix)[self.place])


def extract_target_model(model: Model, index: int, place: Any) -> Model:
    """Return a model that predicts only the target number `index`.

    `place` selects that target from the outputs of the whole model.
    """
    if isinstance(model, Ensemble):
        weights = [
            weight[place].flat[0] if np.ndim(weight) else weight
            for weight in map(np.asarray, model.weights)
        ]
        members = [member for member, weight in zip(model.members, weights, strict=True) if weight]
        parts = [extract_target_model(member, index, place) for member in members]
        bounds = None if model.bounds is None else model.bounds[:, index]
        return make_ensemble(parts, [float(weight) for weight in weights if weight], bounds)
    assert isinstance(model, Fitted)
    if isinstance(model, FittedToEach) and not model.links:
        return replace(model.parts[index], encoder=model.encoder)
    return FittedPart(model.encoder, None, model.needs_dense, whole=model, index=index, place=place)
