"""A model of the size of a regressor's error for each row, which sets an interval's width."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from etabli.data.free_form import FREE_FORM
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.models.encoder_factory import make_encoder
from etabli.models.fitted import ROWS_AT_ONCE, Model
from etabli.settings.sections import Settings

if TYPE_CHECKING:
    from etabli.data.encoders.base import Encoder

LIBRARY = "lightgbm"
TOO_WIDE = {*FREE_FORM, "array"}  # these types affect the spread only through the prediction
PARTS, FEWEST_UNITS = 3, 45  # with fewer rows or groups than this, all intervals have one width
MOST_TREES, PATIENCE = 150, 15
POWERS, USUAL_LEVEL = np.linspace(2, 3.2, 13), 0.9
# The floor of a root error, as a share of the mean. One exact prediction does not promise others.
SMALLEST_SIZE = 0.1
PARAMS = {
    "objective": "gamma",
    "learning_rate": 0.2,
    "num_leaves": 3,
    "extra_trees": True,  # random splits give smooth curves, which overfit few rows less
    "min_data_in_leaf": 15,
    "max_bin": 31,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}


@dataclass
class Spread:
    """Small boosted trees that predict the square root of the absolute error.

    The square root limits the influence of an outlier. Spreads are returned as logarithms, so an
    ensemble's spread is the geometric mean of its members' spreads, in which the large errors of a
    poor member count less.
    """

    unit: float
    encoder: Encoder | None
    boosters: list[str]  # in LightGBM's text format
    # A power of 2 undoes the square root. A higher one also corrects for early stopping, which
    # shrinks every prediction towards the mean.
    power: float = 2
    # With this column, the trees see a rate, and the spread grows with the exposure's square root.
    exposure: str | None = None

    def exposures(self, rows: pd.DataFrame) -> np.ndarray:
        """Return each row's exposure, which is 1 if the model has none."""
        exposures = rows[self.exposure].to_numpy(float) if self.exposure else np.ones(len(rows))
        return np.asarray(exposures.clip(np.finfo(float).tiny))

    def matrix(self, rows: pd.DataFrame, outputs: np.ndarray) -> np.ndarray:
        """Return the input of the trees: the encoded features and the scaled prediction."""
        encoded = [self.encoder.transform(rows)] if self.encoder else []
        return np.column_stack([*encoded, outputs / self.exposures(rows) / self.unit**2])

    def of(self, rows: pd.DataFrame, outputs: np.ndarray) -> np.ndarray:
        """Return the logarithm of each row's spread. With no trees, it is the same for all rows."""
        roots = np.ones(len(rows))
        for start in range(0, len(rows) if self.boosters else 0, ROWS_AT_ONCE):
            batch = slice(start, start + ROWS_AT_ONCE)
            matrix = self.matrix(rows.iloc[batch], outputs[batch])
            roots[batch] = np.mean(
                [_predict_root_errors(booster, matrix) for booster in self.boosters], axis=0
            )
        return self.from_roots(roots, rows)

    def from_roots(self, roots: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
        """Convert the trees' predictions to the logarithm of the spread."""
        per_unit = 2 * np.log(self.unit) + self.power * np.log(roots)
        return np.asarray(per_unit + np.log(self.exposures(rows)) / 2)


@dataclass
class Spreads:
    """One `Spread` for each of several targets."""

    parts: list[Spread]

    def of(self, rows: pd.DataFrame, outputs: np.ndarray) -> np.ndarray:
        """Return the logarithm of each row's spread, with one column for each target."""
        return np.column_stack(
            [spread.of(rows, outputs[:, n]) for n, spread in enumerate(self.parts)]
        )


@dataclass
class SpreadOf:
    """A `Model` whose outputs are the logarithm of another model's spread."""

    model: Model
    spread: Spread | Spreads

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        """Predict with the model, and return the logarithm of each prediction's spread."""
        return self.spread.of(rows, self.model.outputs(rows))

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """Return nothing, since the model itself reports unseen categories."""
        return {}


def fit_spread(
    plan: Plan, settings: Settings, rows: Rows, outputs: np.ndarray, errors: np.ndarray
) -> tuple[Spread, np.ndarray]:
    """Fit a `Spread` to a regressor's out-of-fold errors.

    Return it with the logarithm of each row's spread, from trees that did not see that row's error.
    """
    import lightgbm

    spread = Spread(1.0, None, [], exposure=plan.exposure)
    errors = errors / np.sqrt(spread.exposures(rows.features))
    roots = np.sqrt(np.abs(errors))
    spread.unit = float(roots.mean()) or 1.0
    units, distinct = pd.factorize(np.arange(len(rows)) if rows.groups is None else rows.groups)
    if len(distinct) < FEWEST_UNITS:
        return spread, spread.of(rows.features, outputs)
    if types := {n: t for n, t in plan.feature_types.items() if t not in TOO_WIDE}:
        spread.encoder = make_encoder(plan, settings, None, types).fit(rows.features)
    fold_of_row = (
        np.random.default_rng([settings.seed, 7]).permutation(len(distinct))[units] % PARTS
    )
    splits = [
        (np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in range(PARTS)
    ]
    matrix = spread.matrix(rows.features, outputs)
    cv_result: Any = lightgbm.cv(
        PARAMS,
        lightgbm.Dataset(matrix, np.maximum(roots / spread.unit, SMALLEST_SIZE), params=PARAMS),
        MOST_TREES,
        folds=splits,
        callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
        return_cvbooster=True,
    )
    spread.boosters = [booster.model_to_string() for booster in cv_result["cvbooster"].boosters]
    held_out_roots = np.empty(len(rows))
    for booster, (_, held_out) in zip(spread.boosters, splits, strict=True):
        held_out_roots[held_out] = _predict_root_errors(booster, matrix[held_out])
    spread.power = float(
        min(POWERS, key=lambda power: _pinball_loss(np.abs(errors), held_out_roots, power))
    )
    return spread, spread.from_roots(held_out_roots, rows.features)


def _pinball_loss(errors: np.ndarray, roots: np.ndarray, power: float) -> float:
    """Return the pinball loss of intervals whose width is proportional to `roots**power`.

    It is lowest when rows with small and with large errors have the same coverage.
    """
    excess = errors - roots**power * np.quantile(errors / roots**power, USUAL_LEVEL)
    return float(np.mean(np.maximum(USUAL_LEVEL * excess, (USUAL_LEVEL - 1) * excess) / roots**2))


def _predict_root_errors(booster: str, matrix: np.ndarray) -> np.ndarray:
    """Load a booster from its text, and return its predictions of the scaled root error."""
    import lightgbm

    return np.asarray(lightgbm.Booster(model_str=booster).predict(matrix, num_threads=1))
