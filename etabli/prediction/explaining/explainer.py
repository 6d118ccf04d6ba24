"""A model's answers, shared out among the user's columns.

Shapley values add up as models do, so each member of an ensemble takes the best way that it has.
"""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.terminal import progress
from etabli.core.threads import one_thread
from etabli.execution.local import Workers
from etabli.metrics.calibration import calibrated
from etabli.models.anatomy import fitted_parts
from etabli.models.fitted import Ensemble
from etabli.prediction.explaining.exact import Exact, exact_for
from etabli.prediction.explaining.sampled import Sampled
from etabli.prediction.references import reference_of
from etabli.prediction.stored_model import StoredModel
from etabli.tasks.supervised.class_target import ClassTarget

SEED = 0  # of its own, so that an edit of params.yaml changes no stored model's reasons
BACKGROUND_ROWS = 50
ROWS_AT_ONCE, CELLS_AT_ONCE = 100, 1_500
ROUNDING = 1e-3  # of the terms. shap and some models work in single precision


@dataclass
class Explained:
    outputs: np.ndarray
    classes: np.ndarray  # of each row, the one whose probability is its score
    scores: np.ndarray
    bases: np.ndarray
    contributions: pd.DataFrame


class Explainer:
    def __init__(self, stored: StoredModel) -> None:
        self.calibration, target = stored.choice.calibration, stored.plan.learned_target
        self.positive = ClassTarget(target).positive
        self.classes = np.arange(max(len(target.classes), 1))
        if self.positive is not None:
            self.classes = self.classes[[self.positive]]
        synthetic = reference_of(stored, with_test=False).background_rows(stored.plan)
        background = self._background(stored, synthetic)
        model = stored.model
        is_bounded = isinstance(model, Ensemble) and model.bounds is not None
        self.unbounded = replace(cast(Ensemble, model), bounds=None) if is_bounded else None
        self.exact: list[tuple[Exact, float]] = []
        rest = []
        for fitted, weight in fitted_parts(stored.model):
            # A calibration bends the sum of the members, and leaves none of them a way of its own.
            if not self.calibration and (
                exact := exact_for(fitted, self.classes, background, synthetic)
            ):
                self.exact.append((exact, weight))
            else:
                rest.append((fitted, weight))
        self.sampled = Sampled(rest, self._scores, background, SEED) if rest else None
        self.bases = np.zeros(len(self.classes)) + sum(w * one.bases for one, w in self.exact)
        if self.sampled:
            self.bases += self.sampled.outputs(background).mean(axis=0)

    def _scores(self, outputs: np.ndarray) -> np.ndarray:
        """A column for each of `classes`."""
        outputs = calibrated(outputs, self.calibration, self.positive)
        return outputs.reshape(len(outputs), -1)[:, self.classes]

    def _background(self, stored: StoredModel, rows: pd.DataFrame) -> pd.DataFrame:
        """Spread evenly over the model's answers, so that the base is near their mean."""
        scores = self._scores(stored.outputs(rows))
        order = np.lexsort((scores.max(axis=1), scores.argmax(axis=1)))
        count = min(BACKGROUND_ROWS, len(rows))
        return rows.iloc[order[((np.arange(count) + 0.5) * len(rows) / count).astype(int)]]

    def explain(self, rows: pd.DataFrame, outputs: np.ndarray, jobs: int) -> Explained:
        scores = self._scores(outputs)
        chosen = scores.argmax(axis=1)
        step = int(np.clip(CELLS_AT_ONCE // rows.shape[1], 1, ROWS_AT_ONCE))
        chunks = [
            (rows[at : at + step], chosen[at : at + step]) for at in range(0, len(rows), step)
        ]
        with Workers(self, min(jobs, len(chunks))) as workers:
            done = progress(workers.map(_contributions, chunks), len(chunks), "Explaining")
            values = np.concatenate(list(done))
        scores, bases = scores[np.arange(len(rows)), chosen], self.bases[chosen]
        if self.unbounded:
            with one_thread():
                values = _held_back(values, self.unbounded.outputs(rows) - scores)
        values, bases = _without_rounding(values, bases, scores)
        contributions = pd.DataFrame(values, columns=rows.columns)
        return Explained(outputs, self.classes[chosen], scores, bases, contributions)


def _contributions(explainer: Explainer, chunk: tuple[pd.DataFrame, np.ndarray]) -> np.ndarray:
    rows, chosen = chunk
    total = np.zeros(rows.shape)
    with one_thread():
        for exact, weight in explainer.exact:
            total += weight * exact.contributions(rows)[np.arange(len(rows)), :, chosen]
        if explainer.sampled:
            total += explainer.sampled.contributions(rows, chosen)
    return total


def _held_back(values: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """What a blend's bounds took from a wild member is taken from the columns that drove it."""
    drove = (values * np.sign(excess)[:, None]).clip(0)
    drove = np.where(drove.any(axis=1, keepdims=True), drove, 1)
    return np.asarray(values - excess[:, None] * drove / drove.sum(axis=1, keepdims=True))


def _without_rounding(
    values: np.ndarray, bases: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The last digits go to the contributions by their size, so that a 0 stays one."""
    left, sizes = scores - bases - values.sum(axis=1), np.abs(values).sum(axis=1)
    if (np.abs(left) > ROUNDING * (sizes + np.abs(bases))).any():
        raise EtabliError(
            "this model gives one row different answers at different times, so its answers can't "
            "be shared out among the columns."
        )
    shares = np.abs(values) / np.where(sizes > 0, sizes, 1)[:, None]
    return values + left[:, None] * shares, np.where(sizes > 0, bases, scores)
