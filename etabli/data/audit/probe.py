"""A small forest that the audit uses to compare scores under different splits."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from etabli.settings.sections import ColumnType

MOST_ROWS, MOST_COLUMNS, MOST_WORDS = 3_000, 100, 300
FOLDS, TREES = 3, 15  # These are few, so that the audit stays a small part of a run.
# A drop in the explained share of the target must be large enough to mislead, and beyond chance.
NOTABLE_FALL, LEAST_RISE_IN_ERROR, BEYOND_CHANCE = 0.1, 1.15, 3.0
LEAST_FALL_IN_SCORE = 0.02
CHANCE_AUC, CHANCE_R2 = 0.62, 0.05

Sides = tuple[
    np.ndarray, np.ndarray
]  # The positions of the rows to train on, and of those to predict.


def encode_features(rows: pd.DataFrame, types: dict[str, ColumnType], **options: Any) -> Any:
    """Fit a ColumnEncoder on the rows, and return their encoded matrix."""
    from etabli.data.encoders.columns import ColumnEncoder

    return ColumnEncoder(types, **options).fit_transform(rows)


def sample_columns(types: dict[str, ColumnType]) -> dict[str, ColumnType]:
    """Return a fixed random sample of at most MOST_COLUMNS columns, in their original order."""
    kept = set(np.random.default_rng(0).permutation(len(types))[:MOST_COLUMNS])
    return {name: types[name] for index, name in enumerate(types) if index in kept}


def encode_probe_target(target: pd.Series) -> np.ndarray:
    """Return the target as a matrix: one-hot classes, or one standardised numeric column.

    A number is clipped at its 1st and 99th percentiles, so that extremes do not dominate.
    """
    if target.dtype.kind != "f":
        return np.asarray(pd.get_dummies(target), float)
    clipped = target.clip(*target.quantile([0.01, 0.99])).to_numpy()
    return np.asarray((clipped - clipped.mean()) / (clipped.std() or 1))[:, None]


def assign_group_folds(groups: np.ndarray, count: int = FOLDS) -> np.ndarray:
    """Return a random fold for each row, keeping each group in one fold."""
    codes = pd.factorize(groups)[0]
    return np.asarray(np.random.default_rng(0).permutation(codes.max() + 1)[codes] % count)


def list_fold_splits(fold: np.ndarray) -> list[Sides]:
    """Return the positions of the training rows and the validation rows of each fold."""
    return [
        (np.flatnonzero(fold != number), np.flatnonzero(fold == number))
        for number in np.unique(fold)
    ]


def sample_whole_groups(groups: np.ndarray) -> np.ndarray:
    """Return the sorted positions of a sample of rows that is drawn group by group.

    A sample drawn row by row would separate the related rows that the audit looks for.
    """
    codes = pd.factorize(groups)[0]
    rank = np.random.default_rng(0).permutation(codes.max() + 1)[codes]
    # If the groups are few and large, take a part of each.
    most_per_group = max(MOST_ROWS // (codes.max() + 1), MOST_ROWS // 100)
    order = np.lexsort((np.random.default_rng(1).permutation(len(codes)), rank))
    order = order[pd.Series(rank[order]).groupby(rank[order]).cumcount() < most_per_group]
    return np.sort(order[:MOST_ROWS])


def guesses(matrix: Any, truth: np.ndarray, splits: Iterable[Sides]) -> np.ndarray:
    """Return a small forest's held-out predictions, with NaN for rows that no split predicts."""
    from sklearn.ensemble import ExtraTreesRegressor

    max_features = min(matrix.shape[1], round(2 * matrix.shape[1] ** 0.5))
    predictions = np.full(truth.shape, np.nan)
    for train, held_out in splits:
        forest = ExtraTreesRegressor(
            TREES, min_samples_leaf=2, max_features=max_features, random_state=0
        )
        forest.fit(matrix[train], truth[train, 0] if truth.shape[1] == 1 else truth[train])
        predictions[held_out] = forest.predict(matrix[held_out]).reshape(len(held_out), -1)
    return predictions


@dataclass
class Contrast:
    """Predictions for the same rows under the study's split, and under a stricter one."""

    answers: np.ndarray
    lenient: np.ndarray
    strict: np.ndarray
    units: np.ndarray  # Each row's group. Errors within a group are not independent.

    def _errors(self, predictions: np.ndarray) -> np.ndarray:
        """Return each row's squared error."""
        return np.asarray(np.square(predictions - self.answers).sum(axis=1))

    @property
    def is_worse(self) -> bool:
        """Return whether the stricter split clearly raises the error and lowers the score."""
        lenient, strict = self._errors(self.lenient), self._errors(self.strict)
        if (
            strict.sum() <= LEAST_RISE_IN_ERROR * lenient.sum()
            or not self.answers.std(axis=0).any()
        ):
            return False
        _, before, after = self._scores()
        # Predictions that are less confident but rank the rows as well are no cause for a finding.
        return before - after >= LEAST_FALL_IN_SCORE

    @property
    def _rises(self) -> np.ndarray:
        """Return how much each unit's squared error rises under the stricter split."""
        rises = self._errors(self.strict) - self._errors(self.lenient)
        return np.bincount(pd.factorize(self.units)[0], rises)

    @property
    def _is_beyond_chance(self) -> bool:
        """Return whether the mean rise in error is at least BEYOND_CHANCE standard errors."""
        rises = self._rises
        return bool(rises.mean() >= BEYOND_CHANCE * rises.std() / np.sqrt(len(rises)))

    @property
    def is_surely_worse(self) -> bool:
        """Return whether the strict predictions are worse beyond chance, if only by a little."""
        if not self.answers.std(axis=0).any() or not self._is_beyond_chance:
            return False
        _, before, after = self._scores()
        return before - after >= LEAST_FALL_IN_SCORE

    @property
    def fall(self) -> float:
        """Return the drop in the explained share of the target under the stricter split.

        It is 0 unless the drop is both notable and beyond chance.
        """
        spread, rise = self._errors(self.answers.mean(axis=0)).sum(), self._rises.sum()
        is_notable = rise >= NOTABLE_FALL * spread > 0 and self.is_worse and self._is_beyond_chance
        return float(rise / spread) if is_notable else 0.0

    @property
    def is_only_memory(self) -> bool:
        """Return whether the score under the stricter split is little better than chance."""
        return self._scores()[2] < (CHANCE_R2 if self.answers.shape[1] == 1 else CHANCE_AUC)

    def scores(self) -> tuple[str, str]:
        """Return the lenient and strict scores as text, such as "an R² of 0.91" and "0.40"."""
        name, lenient, strict = self._scores()
        return f"{name} of {lenient:.2f}", f"{strict:.2f}"

    def _scores(self) -> tuple[str, float, float]:
        """Return the name of the metric (R² or ROC AUC), the lenient score and the strict one."""
        from sklearn.metrics import r2_score, roc_auc_score

        both = self.lenient, self.strict
        if self.answers.shape[1] == 1:
            name, scores = "an R²", [r2_score(self.answers, predictions) for predictions in both]
        else:
            is_varying = self.answers.std(axis=0) > 0
            name = "a ROC AUC"
            scores = [
                roc_auc_score(self.answers[:, is_varying], predictions[:, is_varying])
                for predictions in both
            ]
        return name, float(scores[0]), float(scores[1])
