"""Shapley values that split a model's predictions into contributions of the user's columns.

Shapley values are linear in the model, so each member of an ensemble is explained separately, by an
exact method if it has one.
"""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.terminal import progress
from etabli.core.threads import one_thread
from etabli.execution.local import Workers
from etabli.metrics.calibration import apply_calibration
from etabli.models.anatomy import list_weighted_fits
from etabli.models.fitted import Ensemble
from etabli.prediction.explaining.exact import Exact, make_exact_explainer
from etabli.prediction.explaining.sampled import Sampled
from etabli.prediction.references import load_reference
from etabli.prediction.stored_model import StoredModel
from etabli.tasks.supervised.class_target import ClassTarget

SEED = 0  # it is fixed, so that editing params.yaml does not change a stored model's explanations
BACKGROUND_ROWS = 50
ROWS_AT_ONCE, CELLS_AT_ONCE = 100, 1_500
ROUNDING = 1e-3  # the relative error allowed, since shap and some models use single precision


@dataclass
class Explained:
    """The explanation of some rows. A row's base and contributions add up to its score."""

    outputs: np.ndarray
    classes: np.ndarray  # for each row, the class whose probability is explained
    scores: np.ndarray
    bases: np.ndarray
    contributions: pd.DataFrame


class Explainer:
    """A SHAP explainer for a model of one target, which combines exact and sampled methods."""

    def __init__(self, stored: StoredModel) -> None:
        self.calibration, target = stored.choice.calibration, stored.plan.learned_target
        self.positive = ClassTarget(target).positive
        self.classes = np.arange(max(len(target.classes), 1))
        if self.positive is not None:
            self.classes = self.classes[[self.positive]]
        synthetic = load_reference(stored, with_test=False).background_rows(stored.plan)
        background = self._choose_background(stored, synthetic)
        model = stored.model
        is_bounded = isinstance(model, Ensemble) and model.bounds is not None
        self.unbounded = replace(cast(Ensemble, model), bounds=None) if is_bounded else None
        self.exact: list[tuple[Exact, float]] = []
        inexact_fits = []
        for fitted, weight in list_weighted_fits(stored.model):
            # Calibration is non-linear in the members' sum, so it rules out the exact methods.
            if not self.calibration and (
                exact := make_exact_explainer(fitted, self.classes, background, synthetic)
            ):
                self.exact.append((exact, weight))
            else:
                inexact_fits.append((fitted, weight))
        self.sampled = (
            Sampled(inexact_fits, self._select_scores, background, SEED) if inexact_fits else None
        )
        self.bases = np.zeros(len(self.classes)) + sum(
            weight * exact.bases for exact, weight in self.exact
        )
        if self.sampled:
            self.bases += self.sampled.outputs(background).mean(axis=0)

    def _select_scores(self, outputs: np.ndarray) -> np.ndarray:
        """Return the calibrated outputs to explain, with one column for each of `classes`."""
        outputs = apply_calibration(outputs, self.calibration, self.positive)
        return outputs.reshape(len(outputs), -1)[:, self.classes]

    def _choose_background(self, stored: StoredModel, rows: pd.DataFrame) -> pd.DataFrame:
        """Choose background rows that are evenly spaced over the model's sorted predictions.

        This keeps the base value near the mean prediction.
        """
        scores = self._select_scores(stored.outputs(rows))
        order = np.lexsort((scores.max(axis=1), scores.argmax(axis=1)))
        count = min(BACKGROUND_ROWS, len(rows))
        return rows.iloc[order[((np.arange(count) + 0.5) * len(rows) / count).astype(int)]]

    def explain(
        self, rows: pd.DataFrame, outputs: np.ndarray, jobs: int, classes: np.ndarray | None = None
    ) -> Explained:
        """Explain the model's `outputs` for these rows, using up to `jobs` workers.

        With more than two classes, each row's class in `classes` is explained, or by default its
        most probable one. With two, it is always the positive class.
        """
        scores = self._select_scores(outputs)
        chosen = scores.argmax(axis=1) if classes is None or len(self.classes) == 1 else classes
        chunk_size = int(np.clip(CELLS_AT_ONCE // rows.shape[1], 1, ROWS_AT_ONCE))
        chunks = [
            (rows[start : start + chunk_size], chosen[start : start + chunk_size])
            for start in range(0, len(rows), chunk_size)
        ]
        with Workers(self, min(jobs, len(chunks))) as workers:
            chunk_values = progress(workers.map(_explain_chunk, chunks), len(chunks), "Explaining")
            values = np.concatenate(list(chunk_values))
        scores, bases = scores[np.arange(len(rows)), chosen], self.bases[chosen]
        if self.unbounded:
            with one_thread():
                values = _subtract_excess(values, self.unbounded.outputs(rows) - scores)
        values, bases = _absorb_rounding_error(values, bases, scores)
        contributions = pd.DataFrame(values, columns=rows.columns)
        return Explained(outputs, self.classes[chosen], scores, bases, contributions)


def _explain_chunk(explainer: Explainer, chunk: tuple[pd.DataFrame, np.ndarray]) -> np.ndarray:
    """Return the contributions for one chunk of rows, summed over all the model's fits."""
    rows, chosen = chunk
    total = np.zeros(rows.shape)
    with one_thread():
        for exact, weight in explainer.exact:
            total += weight * exact.contributions(rows)[np.arange(len(rows)), :, chosen]
        if explainer.sampled:
            total += explainer.sampled.contributions(rows, chosen)
    return total


def _subtract_excess(values: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """Subtract from the contributions the `excess` that an ensemble's bounds clipped off.

    It is taken from the columns that pushed the prediction in that direction, in proportion.
    """
    pushes = (values * np.sign(excess)[:, None]).clip(0)
    pushes = np.where(pushes.any(axis=1, keepdims=True), pushes, 1)
    return np.asarray(values - excess[:, None] * pushes / pushes.sum(axis=1, keepdims=True))


def _absorb_rounding_error(
    values: np.ndarray, bases: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return contributions and bases that add up to the scores exactly.

    The rounding error is divided among the contributions by their size, so a 0 stays 0. A
    difference that is too large for rounding raises an error.
    """
    residuals, sizes = scores - bases - values.sum(axis=1), np.abs(values).sum(axis=1)
    if (np.abs(residuals) > ROUNDING * (sizes + np.abs(bases))).any():
        raise EtabliError(
            "this model gives different predictions for the same row at different times, so its "
            "predictions can't be split into contributions of the columns. Choose another model."
        )
    shares = np.abs(values) / np.where(sizes > 0, sizes, 1)[:, None]
    return values + residuals[:, None] * shares, np.where(sizes > 0, bases, scores)
