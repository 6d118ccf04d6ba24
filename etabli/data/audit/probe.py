"""A small forest, by which the audit measures what a table gives under one split or another."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from etabli.settings.sections import ColumnType

MOST_ROWS, MOST_COLUMNS, MOST_WORDS = 3_000, 100, 300
FOLDS, TREES = 3, 15  # few, since the audit must stay a small part of a study
# A fall in the share of the target that is explained: large enough to mislead, and beyond chance.
NOTABLE_FALL, LEAST_RISE_IN_ERROR, BEYOND_CHANCE = 0.1, 1.15, 3.0
LEAST_FALL_IN_SCORE = 0.02
CHANCE_AUC, CHANCE_R2 = 0.62, 0.05

Sides = tuple[np.ndarray, np.ndarray]  # the rows to learn from, and the rows to guess


def encoded(rows: pd.DataFrame, types: dict[str, ColumnType], **options: Any) -> Any:
    from etabli.data.encoders.columns import ColumnEncoder

    return ColumnEncoder(types, **options).fit_transform(rows)


def some_columns(types: dict[str, ColumnType]) -> dict[str, ColumnType]:
    kept = set(np.random.default_rng(0).permutation(len(types))[:MOST_COLUMNS])
    return {name: types[name] for index, name in enumerate(types) if index in kept}


def answers_of(target: pd.Series) -> np.ndarray:
    """A column for each class; or the number, with its extremes cut so that they don't decide."""
    if target.dtype.kind != "f":
        return np.asarray(pd.get_dummies(target), float)
    cut = target.clip(*target.quantile([0.01, 0.99])).to_numpy()
    return np.asarray((cut - cut.mean()) / (cut.std() or 1))[:, None]


def folds_of(groups: np.ndarray, count: int = FOLDS) -> np.ndarray:
    """Each row's fold, drawn for whole groups."""
    codes = pd.factorize(groups)[0]
    return np.asarray(np.random.default_rng(0).permutation(codes.max() + 1)[codes] % count)


def sides_of(fold: np.ndarray) -> list[Sides]:
    return [(np.flatnonzero(fold != one), np.flatnonzero(fold == one)) for one in np.unique(fold)]


def whole_groups(groups: np.ndarray) -> np.ndarray:
    """A sample of the rows. One drawn row by row would part the rows that are looked for."""
    codes = pd.factorize(groups)[0]
    rank = np.random.default_rng(0).permutation(codes.max() + 1)[codes]
    # Of few and large groups, a part of each.
    most = max(MOST_ROWS // (codes.max() + 1), MOST_ROWS // 100)
    order = np.lexsort((np.random.default_rng(1).permutation(len(codes)), rank))
    order = order[pd.Series(rank[order]).groupby(rank[order]).cumcount() < most]
    return np.sort(order[:MOST_ROWS])


def guesses(matrix: Any, answers: np.ndarray, splits: Iterable[Sides]) -> np.ndarray:
    """NaN for a row that no split asks about."""
    from sklearn.ensemble import ExtraTreesRegressor

    tried = min(matrix.shape[1], round(2 * matrix.shape[1] ** 0.5))  # columns, at each cut
    found = np.full(answers.shape, np.nan)
    for train, asked in splits:
        forest = ExtraTreesRegressor(TREES, min_samples_leaf=2, max_features=tried, random_state=0)
        forest.fit(matrix[train], answers[train, 0] if answers.shape[1] == 1 else answers[train])
        found[asked] = forest.predict(matrix[asked]).reshape(len(asked), -1)
    return found


@dataclass
class Contrast:
    """Guesses for the same rows under the study's split, and under a stricter one."""

    answers: np.ndarray
    lenient: np.ndarray
    strict: np.ndarray
    units: np.ndarray  # rows of one unit err together

    def _errors(self, guessed: np.ndarray) -> np.ndarray:
        return np.asarray(np.square(guessed - self.answers).sum(axis=1))

    @property
    def is_worse(self) -> bool:
        lenient, strict = self._errors(self.lenient), self._errors(self.strict)
        if (
            strict.sum() <= LEAST_RISE_IN_ERROR * lenient.sum()
            or not self.answers.std(axis=0).any()
        ):
            return False
        _, before, after = self._scores()
        return before - after >= LEAST_FALL_IN_SCORE  # less sure, but as right, is no alarm

    @property
    def _rises(self) -> np.ndarray:
        """Of each unit's error."""
        rises = self._errors(self.strict) - self._errors(self.lenient)
        return np.bincount(pd.factorize(self.units)[0], rises)

    @property
    def _is_beyond_chance(self) -> bool:
        rises = self._rises
        return bool(rises.mean() >= BEYOND_CHANCE * rises.std() / np.sqrt(len(rises)))

    @property
    def is_surely_worse(self) -> bool:
        """If only by a little."""
        if not self.answers.std(axis=0).any() or not self._is_beyond_chance:
            return False
        _, before, after = self._scores()
        return before - after >= LEAST_FALL_IN_SCORE

    @property
    def fall(self) -> float:
        """By how much less of the target is explained; 0 unless that is notable and certain."""
        spread, rise = self._errors(self.answers.mean(axis=0)).sum(), self._rises.sum()
        is_notable = rise >= NOTABLE_FALL * spread > 0 and self.is_worse and self._is_beyond_chance
        return float(rise / spread) if is_notable else 0.0

    @property
    def is_only_memory(self) -> bool:
        """Whether the stricter split leaves little more than guessing."""
        return self._scores()[2] < (CHANCE_R2 if self.answers.shape[1] == 1 else CHANCE_AUC)

    def scores(self) -> tuple[str, str]:
        """Both, in the words that the leaderboard uses."""
        name, lenient, strict = self._scores()
        return f"{name} of {lenient:.2f}", f"{strict:.2f}"

    def _scores(self) -> tuple[str, float, float]:
        from sklearn.metrics import r2_score, roc_auc_score

        both = self.lenient, self.strict
        if self.answers.shape[1] == 1:
            name, scores = "an R²", [r2_score(self.answers, one) for one in both]
        else:
            seen = self.answers.std(axis=0) > 0
            name = "a ROC AUC"
            scores = [roc_auc_score(self.answers[:, seen], one[:, seen]) for one in both]
        return name, float(scores[0]), float(scores[1])
