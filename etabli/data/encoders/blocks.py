"""The encoding of one column of each type: imputation, scaling, one-hot and TF-IDF.

A block learns from the column that it is made with and from nothing else. Whatever comes later, an
unseen category or a value out of range included, is encoded without an error.
"""

from collections import Counter
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from etabli.compatibility.names import RenamedAttributes
from etabli.data.encoders.words import TOKENISERS
from etabli.data.tables.columns.labels import TRUTH, label_key, sorted_labels, with_short_codes
from etabli.data.tables.columns.tags import JOINER
from etabli.data.wild_values import tame_range
from etabli.settings.sections import Case, Scale


class Block(Protocol):
    likelihood: list[str]  # tells naive Bayes what each output is

    @property
    def suffixes(self) -> list[str]:
        """What follows the column's name in the name of each output."""

    def transform(self, column: pd.Series) -> Any: ...


@runtime_checkable
class KnowsItsLabels(Protocol):
    def unseen(self, column: pd.Series) -> pd.Series: ...


class NumberBlock:
    """A few wild training values are clipped, so that they don't squeeze all the others."""

    bounds = (-np.inf, np.inf)  # in a model of format 1 or 2

    def __init__(self, column: pd.Series, scale: Scale) -> None:
        values = column.to_numpy(float)
        known = values[~np.isnan(values)]
        self.marks_gaps = len(known) < len(values)
        self.median, self.origin, self.span = 0.0, 0.0, 1.0
        if scale != "none":
            self.bounds = tame_range(known)
            known = known.clip(*self.bounds)
        if len(known):
            self.median = float(np.median(known))
            if scale == "minmax":
                self.origin, self.span = float(known.min()), float(np.ptp(known)) or 1.0
            elif scale == "standard":
                self.origin, self.span = float(known.mean()), float(known.std()) or 1.0
        self.likelihood = ["gaussian", "bernoulli"] if self.marks_gaps else ["gaussian"]

    @property
    def suffixes(self) -> list[str]:
        return ["", "_missing"] if self.marks_gaps else [""]

    def transform(self, column: pd.Series) -> np.ndarray:
        values = column.to_numpy(float)
        gaps = np.isnan(values)
        scaled = (np.where(gaps, self.median, values).clip(*self.bounds) - self.origin) / self.span
        scaled = scaled.clip(-1e30, 1e30)  # stays finite in single precision
        return np.column_stack([scaled, gaps] if self.marks_gaps else [scaled])


class DateBlock:
    """The moment itself, for trends, and the parts of the calendar that vary, for cycles."""

    def __init__(self, column: pd.Series, scale: Scale) -> None:
        self.parts = {
            name: NumberBlock(values, scale)
            for name, values in self._parts(column).items()
            if name == "days" or values.nunique() > 1
        }
        for name, part in self.parts.items():
            if name != "days":  # one mark of a missing date is enough
                part.marks_gaps, part.likelihood = False, ["gaussian"]
        self.likelihood = [one for part in self.parts.values() for one in part.likelihood]

    @property
    def suffixes(self) -> list[str]:
        return [mark or f"_{name}" for name, part in self.parts.items() for mark in part.suffixes]

    @staticmethod
    def _parts(column: pd.Series) -> dict[str, pd.Series]:
        return {
            "days": (column - pd.Timestamp(0).as_unit("us")) / pd.Timedelta(days=1),
            "month": column.dt.month,
            "day": column.dt.day,
            "weekday": column.dt.day_of_week,
            "weekend": column.dt.day_of_week // 5,
            "hour": column.dt.hour + column.dt.minute / 60,
        }

    def transform(self, column: pd.Series) -> np.ndarray:
        values = self._parts(column)
        return np.hstack([part.transform(values[name]) for name, part in self.parts.items()])


class CategoryBlock(RenamedAttributes):
    """One column for each value, a missing one included. The rarest share the last column."""

    case: Case = "merge"  # in a model of format 1

    def __init__(
        self, column: pd.Series, most: int, is_boolean: bool, case: Case = "merge"
    ) -> None:
        self.is_boolean, self.case = is_boolean, "merge" if is_boolean else case
        codes, keys = self._keys(column)
        counts: Counter[str] = Counter()
        for key, count in zip(keys, np.bincount(codes, minlength=len(keys)), strict=True):
            counts[key] += int(count)
        ranked = sorted(+counts, key=lambda key: (-counts[key], key))
        kept = sorted_labels(ranked if len(ranked) <= most else ranked[: most - 1])
        self.indices = {key: index for index, key in enumerate(kept)}
        self.indices |= dict.fromkeys(ranked[len(kept) :], len(kept))
        self.other = len(kept) if len(ranked) > most else -1
        self.likelihood = ["categorical"] * min(len(ranked), most)
        self.indices = with_short_codes(self.indices)

    @property
    def suffixes(self) -> list[str]:
        """Labels as they are compared, and so in lower case unless that is kept."""
        keys = {index: key or "missing" for key, index in self.indices.items()}
        keys[self.other] = "infrequent"
        return [f"_{keys[index]}" for index in range(len(self.likelihood))]

    def _keys(self, column: pd.Series) -> tuple[np.ndarray, list[str]]:
        codes, distinct = pd.factorize(column)
        keys = [label_key(value, self.case) for value in distinct]
        if self.is_boolean:
            keys = [TRUTH.get(key, key) for key in keys]
        return np.where(codes < 0, len(keys), codes), [*keys, ""]

    def unseen(self, column: pd.Series) -> pd.Series:
        codes, keys = self._keys(column)
        return column[np.array([bool(key) and key not in self.indices for key in keys])[codes]]

    def places(self, column: pd.Series) -> np.ndarray:
        """The output that each cell sets, or -1."""
        codes, keys = self._keys(column)
        return np.asarray(np.array([self.indices.get(key, self.other) for key in keys])[codes])

    def transform(self, column: pd.Series) -> np.ndarray:
        return np.asarray(self.places(column)[:, None] == np.arange(len(self.likelihood)))


class TagBlock:
    """One column for each choice, and for none at all. The rarest share the last column."""

    def __init__(self, column: pd.Series, most: int, case: Case) -> None:
        self.choices = CategoryBlock(self._each(column), most, False, case)
        self.likelihood = ["bernoulli"] * len(self.choices.likelihood)

    @property
    def suffixes(self) -> list[str]:
        return self.choices.suffixes

    @staticmethod
    def _each(column: pd.Series) -> pd.Series:
        """A row for each choice, indexed by the position of its cell."""
        cells = column.astype("str").reset_index(drop=True)
        return cells.str.split(JOINER, regex=False).explode().astype("str")

    def unseen(self, column: pd.Series) -> pd.Series:
        found = self.choices.unseen(self._each(column))
        return found[~found.index.duplicated()]  # one for each row

    def transform(self, column: pd.Series) -> np.ndarray:
        each, ticks = self._each(column), np.zeros((len(column), len(self.likelihood)), bool)
        rows, choices = np.nonzero(self.choices.transform(each))
        ticks[each.index[rows], choices] = True
        return ticks


class TextBlock:
    tokeniser = 1  # in a model of format 1

    def __init__(self, column: pd.Series, most: int) -> None:
        from sklearn.feature_extraction.text import TfidfTransformer

        self.tokeniser = max(TOKENISERS)
        self.words: list[str] = []
        counter = self._counter(min_df=2 if len(column) >= 50 else 1)
        try:
            counts = counter.fit_transform(column.fillna(""))
        except ValueError:  # no word at all in these rows
            self.likelihood = []
            return
        # A plain list and not the vectoriser, whose pickle differs from run to run.
        frequent = np.sort(np.argsort(-counts.getnnz(axis=0), kind="stable")[:most])
        self.words = counter.get_feature_names_out()[frequent].tolist()
        self.weights = TfidfTransformer(sublinear_tf=True).fit(counts[:, frequent])
        self.likelihood = ["multinomial"] * len(self.words)

    @property
    def suffixes(self) -> list[str]:
        return [f"_{word}" for word in self.words]

    def _counter(self, **options: Any) -> Any:
        from sklearn.feature_extraction.text import CountVectorizer

        return CountVectorizer(tokenizer=TOKENISERS[self.tokeniser], token_pattern=None, **options)

    def transform(self, column: pd.Series) -> Any:
        if not self.words:
            return np.empty((len(column), 0))
        counter = self._counter(vocabulary=self.words)
        return self.weights.transform(counter.transform(column.fillna("")))
