"""Blocks that each encode one column: imputation, scaling, one-hot encoding and TF-IDF.

A block is fitted only on the column that is passed to its constructor. It encodes any later value
without an error, even an unseen category or a number out of range.
"""

import math
from collections import Counter
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from etabli.compatibility.names import RenamedAttributes
from etabli.data.encoders.words import TOKENISERS
from etabli.data.tables.columns.labels import TRUTH, add_unpadded_codes, label_key, sorted_labels
from etabli.data.tables.columns.tags import JOINER
from etabli.data.wild_values import find_inlier_range
from etabli.settings.sections import Case, Scale


class Block(Protocol):
    """The fitted encoding of one column."""

    likelihood: list[str]  # The distribution that naive Bayes should assume for each output.

    @property
    def suffixes(self) -> list[str]:
        """Return the text that follows the column's name in the name of each output."""

    def transform(self, column: pd.Series) -> Any:
        """Encode the column as a matrix with one row per cell."""
        ...


@runtime_checkable
class KnowsItsLabels(Protocol):
    """A block that can tell which categories it did not see in training."""

    def unseen(self, column: pd.Series) -> pd.Series:
        """Return the cells whose category was not seen in training."""
        ...


class NumberBlock:
    """The encoding of a number: median imputation, scaling and a missing-value indicator.

    Before scaling, extreme outliers in the training values are clipped, so that they do not
    compress all the other values. The indicator exists only if a training value was missing.
    """

    bounds = (-np.inf, np.inf)  # The default for models of formats 1 and 2, which do not clip.

    def __init__(self, column: pd.Series, scale: Scale) -> None:
        values = column.to_numpy(float)
        known = values[~np.isnan(values)]
        self.marks_gaps = len(known) < len(values)
        self.median, self.origin, self.span = 0.0, 0.0, 1.0
        if scale != "none":
            self.bounds = find_inlier_range(known)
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
        """Return the name suffixes of the number, and of its indicator if it has one."""
        return ["", "_missing"] if self.marks_gaps else [""]

    def transform(self, column: pd.Series) -> np.ndarray:
        """Impute, clip and scale the numbers, and add the indicator if there is one."""
        if len(values := column.to_numpy(float)) == 1:  # a server's usual request
            return self._transform_one(values.item())
        is_missing = np.isnan(values)
        scaled = (
            np.where(is_missing, self.median, values).clip(*self.bounds) - self.origin
        ) / self.span
        scaled = scaled.clip(-1e30, 1e30)  # This keeps it finite in single precision.
        return np.column_stack([scaled, is_missing] if self.marks_gaps else [scaled])

    def _transform_one(self, value: float) -> np.ndarray:
        """Do what `transform` does for one number, which is several times quicker without NumPy."""
        (low, high), is_missing = self.bounds, math.isnan(value)
        scaled = (
            min(max(self.median if is_missing else value, low), high) - self.origin
        ) / self.span
        return np.array([[min(max(scaled, -1e30), 1e30), is_missing][: 1 + self.marks_gaps]])


class DateBlock:
    """The encoding of a date: days since 1970 for trends, and calendar parts for cycles.

    Calendar parts that are constant in the training rows are dropped.
    """

    def __init__(self, column: pd.Series, scale: Scale) -> None:
        self.parts = {
            name: NumberBlock(values, scale)
            for name, values in self._split_dates(column).items()
            if name == "days" or values.nunique() > 1
        }
        for name, part in self.parts.items():
            if name != "days":  # One missing-value indicator per date is enough.
                part.marks_gaps, part.likelihood = False, ["gaussian"]
        self.likelihood = [
            likelihood for part in self.parts.values() for likelihood in part.likelihood
        ]

    @property
    def suffixes(self) -> list[str]:
        """Return the name suffixes of the date's parts, and of its missing-value indicator."""
        return [
            suffix or f"_{name}" for name, part in self.parts.items() for suffix in part.suffixes
        ]

    @staticmethod
    def _split_dates(column: pd.Series) -> dict[str, pd.Series]:
        """Split dates into days since 1970, month, day, weekday, weekend flag and hour."""
        return {
            "days": (column - pd.Timestamp(0).as_unit("us")) / pd.Timedelta(days=1),
            "month": column.dt.month,
            "day": column.dt.day,
            "weekday": column.dt.day_of_week,
            "weekend": column.dt.day_of_week // 5,
            "hour": column.dt.hour + column.dt.minute / 60,
        }

    def transform(self, column: pd.Series) -> np.ndarray:
        """Return the imputed and scaled parts of each date."""
        values = self._split_dates(column)
        return np.hstack([part.transform(values[name]) for name, part in self.parts.items()])


class CategoryBlock(RenamedAttributes):
    """One-hot encoding, in which a missing value counts as a category.

    If there are more than `most` categories, the rarest share the last column.
    """

    case: Case = "merge"  # The default for models of format 1, which did not store it.

    def __init__(
        self, column: pd.Series, most: int, is_boolean: bool, case: Case = "merge"
    ) -> None:
        self.is_boolean, self.case = is_boolean, "merge" if is_boolean else case
        codes, keys = self._factorise(column)
        counts: Counter[str] = Counter()
        for key, count in zip(keys, np.bincount(codes, minlength=len(keys)), strict=True):
            counts[key] += int(count)
        ranked = sorted(+counts, key=lambda key: (-counts[key], key))
        kept = sorted_labels(ranked if len(ranked) <= most else ranked[: most - 1])
        self.indices = {key: index for index, key in enumerate(kept)}
        self.indices |= dict.fromkeys(ranked[len(kept) :], len(kept))
        self.other = len(kept) if len(ranked) > most else -1
        self.likelihood = ["categorical"] * min(len(ranked), most)
        self.indices = add_unpadded_codes(self.indices)

    @property
    def suffixes(self) -> list[str]:
        """Return each output's normalised category, in lower case unless `case` is "keep"."""
        keys = {index: key or "missing" for key, index in self.indices.items()}
        keys[self.other] = "infrequent"
        return [f"_{keys[index]}" for index in range(len(self.likelihood))]

    def _factorise(self, column: pd.Series) -> tuple[np.ndarray, list[str]]:
        """Return a code for each cell, and the normalised category of each code ("" if missing)."""
        codes, distinct = pd.factorize(column)
        return np.where(codes < 0, len(distinct), codes), [*map(self._normalise, distinct), ""]

    def _normalise(self, cell: Any) -> str:
        """Return the category of a cell that is not missing."""
        key = label_key(cell, self.case)
        return TRUTH.get(key, key) if self.is_boolean else key

    def unseen(self, column: pd.Series) -> pd.Series:
        """Return the cells whose category was not seen in training."""
        codes, keys = self._factorise(column)
        return column[np.array([bool(key) and key not in self.indices for key in keys])[codes]]

    def places(self, column: pd.Series) -> np.ndarray:
        """Return the position of the output column that each cell sets to 1, or -1 if none."""
        if len(column) == 1:  # a server's usual request, for which factorising is the main cost
            key = "" if pd.isna(cell := column.array[0]) else self._normalise(cell)
            return np.array([self.indices.get(key, self.other)])
        codes, keys = self._factorise(column)
        return np.asarray(np.array([self.indices.get(key, self.other) for key in keys])[codes])

    def transform(self, column: pd.Series) -> np.ndarray:
        """Return the one-hot matrix of the cells, as booleans."""
        return np.asarray(self.places(column)[:, None] == np.arange(len(self.likelihood)))


class TagBlock:
    """Multi-hot encoding: one column per tag, and one for cells with no tag.

    If there are more than `most` tags, the rarest share the last column.
    """

    def __init__(self, column: pd.Series, most: int, case: Case) -> None:
        self.choices = CategoryBlock(self._explode_tags(column), most, False, case)
        self.likelihood = ["bernoulli"] * len(self.choices.likelihood)

    @property
    def suffixes(self) -> list[str]:
        """Return the name suffix of each tag."""
        return self.choices.suffixes

    @staticmethod
    def _explode_tags(column: pd.Series) -> pd.Series:
        """Return one entry per tag, indexed by the position of its cell."""
        cells = column.astype("str").reset_index(drop=True)
        return cells.str.split(JOINER, regex=False).explode().astype("str")

    def unseen(self, column: pd.Series) -> pd.Series:
        """Return the first tag that was not seen in training, for each row that has one."""
        unseen_tags = self.choices.unseen(self._explode_tags(column))
        return unseen_tags[~unseen_tags.index.duplicated()]  # Keep one tag per row.

    def transform(self, column: pd.Series) -> np.ndarray:
        """Return a boolean matrix that marks the tags of each cell."""
        tags, has_tag = (
            self._explode_tags(column),
            np.zeros((len(column), len(self.likelihood)), bool),
        )
        rows, positions = np.nonzero(self.choices.transform(tags))
        has_tag[tags.index[rows], positions] = True
        return has_tag


class TextBlock:
    """TF-IDF of the words that occur in the most training texts, up to `most` words."""

    tokeniser = 1  # The default for models of format 1, which did not store it.

    def __init__(self, column: pd.Series, most: int) -> None:
        from sklearn.feature_extraction.text import TfidfTransformer

        self.tokeniser = max(TOKENISERS)
        self.words: list[str] = []
        counter = self._make_vectoriser(min_df=2 if len(column) >= 50 else 1)
        try:
            counts = counter.fit_transform(column.fillna(""))
        except ValueError:  # These rows have no word to keep.
            self.likelihood = []
            return
        # Store a plain list of words, since the vectoriser's pickle differs from run to run.
        frequent = np.sort(np.argsort(-counts.getnnz(axis=0), kind="stable")[:most])
        self.words = counter.get_feature_names_out()[frequent].tolist()
        self.weights = TfidfTransformer(sublinear_tf=True).fit(counts[:, frequent])
        self.likelihood = ["multinomial"] * len(self.words)

    @property
    def suffixes(self) -> list[str]:
        """Return the name suffix of each word."""
        return [f"_{word}" for word in self.words]

    def _make_vectoriser(self, **options: Any) -> Any:
        """Return a CountVectorizer that uses this block's tokeniser."""
        from sklearn.feature_extraction.text import CountVectorizer

        return CountVectorizer(tokenizer=TOKENISERS[self.tokeniser], token_pattern=None, **options)

    def transform(self, column: pd.Series) -> Any:
        """Return the TF-IDF matrix of the texts. It has no columns if no word was kept."""
        if not self.words:
            return np.empty((len(column), 0))
        counter = self._make_vectoriser(vocabulary=self.words)
        return self.weights.transform(counter.transform(column.fillna("")))
