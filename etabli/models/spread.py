"""How large a regressor's error tends to be for a row. It makes an interval wide or narrow."""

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
TOO_WIDE = {*FREE_FORM, "array"}  # of these, it sees only what the prediction says
PARTS, FEWEST_UNITS = 3, 45  # of fewer rows or groups, all intervals are equally wide
MOST_TREES, PATIENCE = 150, 15
POWERS, USUAL_LEVEL = np.linspace(2, 3.2, 13), 0.9
SMALLEST_SIZE = 0.1  # of the mean root of the errors: an exact answer promises no more of them
PARAMS = {
    "objective": "gamma",
    "learning_rate": 0.2,
    "num_leaves": 3,
    "extra_trees": True,  # random cuts give smooth curves, of which few rows can bear more
    "min_data_in_leaf": 15,
    "max_bin": 31,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}


@dataclass
class Spread:
    """Small trees that learned the root of the error, which one wild row sways little.

    Spreads are kept as logarithms. An ensemble's is then its members' geometric mean, in which a
    poor member's large errors count less.
    """

    unit: float
    encoder: Encoder | None
    boosters: list[str]  # as LightGBM writes them
    power: float = 2  # undoes the root, and more: early stopping shrinks all toward the mean

    def matrix(self, rows: pd.DataFrame, outputs: np.ndarray) -> np.ndarray:
        encoded = [self.encoder.transform(rows)] if self.encoder else []
        return np.column_stack([*encoded, outputs / self.unit**2])

    def of(self, rows: pd.DataFrame, outputs: np.ndarray) -> np.ndarray:
        roots = np.ones(len(rows))
        for start in range(0, len(rows) if self.boosters else 0, ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            matrix = self.matrix(rows.iloc[part], outputs[part])
            roots[part] = np.mean([_roots(one, matrix) for one in self.boosters], axis=0)
        return self.from_roots(roots)

    def from_roots(self, roots: np.ndarray) -> np.ndarray:
        return np.asarray(2 * np.log(self.unit) + self.power * np.log(roots))


@dataclass
class Spreads:
    """One for each of several targets."""

    parts: list[Spread]

    def of(self, rows: pd.DataFrame, outputs: np.ndarray) -> np.ndarray:
        return np.column_stack([one.of(rows, outputs[:, n]) for n, one in enumerate(self.parts)])


@dataclass
class SpreadOf:
    """A model whose outputs are another's spread."""

    model: Model
    spread: Spread | Spreads

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        return self.spread.of(rows, self.model.outputs(rows))

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        return {}


def fit_spread(
    plan: Plan, settings: Settings, rows: Rows, outputs: np.ndarray, errors: np.ndarray
) -> tuple[Spread, np.ndarray]:
    """From out-of-fold errors. Each row also gets the spread of trees that never saw its error."""
    import lightgbm

    roots = np.sqrt(np.abs(errors))
    spread = Spread(float(roots.mean()) or 1.0, None, [])
    units, distinct = pd.factorize(np.arange(len(rows)) if rows.groups is None else rows.groups)
    if len(distinct) < FEWEST_UNITS:
        return spread, spread.of(rows.features, outputs)
    if types := {n: t for n, t in plan.feature_types.items() if t not in TOO_WIDE}:
        spread.encoder = make_encoder(plan, settings, None, types).fit(rows.features)
    part = np.random.default_rng([settings.seed, 7]).permutation(len(distinct))[units] % PARTS
    sides = [(np.flatnonzero(part != one), np.flatnonzero(part == one)) for one in range(PARTS)]
    matrix = spread.matrix(rows.features, outputs)
    validated: Any = lightgbm.cv(
        PARAMS,
        lightgbm.Dataset(matrix, np.maximum(roots / spread.unit, SMALLEST_SIZE), params=PARAMS),
        MOST_TREES,
        folds=sides,
        callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
        return_cvbooster=True,
    )
    spread.boosters = [one.model_to_string() for one in validated["cvbooster"].boosters]
    unseen = np.empty(len(rows))
    for booster, (_, held_out) in zip(spread.boosters, sides, strict=True):
        unseen[held_out] = _roots(booster, matrix[held_out])
    spread.power = float(min(POWERS, key=lambda one: _pinball(np.abs(errors), unseen, one)))
    return spread, spread.from_roots(unseen)


def _pinball(errors: np.ndarray, roots: np.ndarray, power: float) -> float:
    """Least where calm and noisy rows are covered alike."""
    over = errors - roots**power * np.quantile(errors / roots**power, USUAL_LEVEL)
    return float(np.mean(np.maximum(USUAL_LEVEL * over, (USUAL_LEVEL - 1) * over) / roots**2))


def _roots(booster: str, matrix: np.ndarray) -> np.ndarray:
    import lightgbm

    return np.asarray(lightgbm.Booster(model_str=booster).predict(matrix, num_threads=1))
