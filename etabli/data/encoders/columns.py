"""Typed rows to a matrix of numbers: imputation, scaling, one-hot and TF-IDF.

An encoder learns from the rows given to `fit` and from nothing else. Whatever comes later, an
unseen category or a value out of range included, is encoded without an error.
"""

from collections import Counter
from itertools import groupby
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from etabli.compatibility.names import RenamedAttributes
from etabli.data.schema import CONTENT, Media
from etabli.data.tables.columns.labels import TRUTH, in_order, label_key
from etabli.settings.sections import ColumnType, Preprocess, Scale

# Words, signs that carry meaning, and single characters of scripts that have no spaces.
TOKEN = r"[぀-鿿]|[^\W぀-鿿]+|[$€£!?%]"
# Past this many cells, single precision halves the memory and much of the time.
MOST_DOUBLE_PRECISION_CELLS = 1_000_000


class Block(Protocol):
    """The encoding of one column. `likelihood` tells naive Bayes what its outputs are."""

    likelihood: list[str]

    def transform(self, column: pd.Series) -> Any: ...


class NumberBlock:
    def __init__(self, column: pd.Series, scale: Scale) -> None:
        values = column.to_numpy(float)
        known = values[~np.isnan(values)]
        self.marks_gaps = len(known) < len(values)
        self.median, self.origin, self.span = 0.0, 0.0, 1.0
        if len(known):
            self.median = float(np.median(known))
            if scale == "minmax":
                self.origin, self.span = float(known.min()), float(np.ptp(known)) or 1.0
            elif scale == "standard":
                self.origin, self.span = float(known.mean()), float(known.std()) or 1.0
        self.likelihood = ["gaussian", "bernoulli"] if self.marks_gaps else ["gaussian"]

    def transform(self, column: pd.Series) -> np.ndarray:
        values = column.to_numpy(float)
        gaps = np.isnan(values)
        scaled = (np.where(gaps, self.median, values) - self.origin) / self.span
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

    def __init__(self, column: pd.Series, most: int, is_boolean: bool) -> None:
        self.is_boolean = is_boolean
        codes, keys = self._keys(column)
        counts: Counter[str] = Counter()
        for key, count in zip(keys, np.bincount(codes, minlength=len(keys)), strict=True):
            counts[key] += int(count)
        ranked = sorted(+counts, key=lambda key: (-counts[key], key))
        kept = in_order(ranked if len(ranked) <= most else ranked[: most - 1])
        self.indices = {key: index for index, key in enumerate(kept)}
        self.indices |= dict.fromkeys(ranked[len(kept) :], len(kept))
        self.other = len(kept) if len(ranked) > most else -1
        self.likelihood = ["categorical"] * min(len(ranked), most)
        # Spreadsheets and pandas drop leading zeros: 20 is still the code 020.
        self.indices = {
            k.lstrip("0") or "0": p for k, p in self.indices.items() if k.isdigit()
        } | self.indices

    def _keys(self, column: pd.Series) -> tuple[np.ndarray, list[str]]:
        codes, distinct = pd.factorize(column)
        keys = [label_key(value) for value in distinct]
        if self.is_boolean:
            keys = [TRUTH.get(key, key) for key in keys]
        return np.where(codes < 0, len(keys), codes), [*keys, ""]

    def unseen(self, column: pd.Series) -> pd.Series:
        codes, keys = self._keys(column)
        return column[np.array([bool(key) and key not in self.indices for key in keys])[codes]]

    def transform(self, column: pd.Series) -> np.ndarray:
        codes, keys = self._keys(column)
        indices = np.array([self.indices.get(key, self.other) for key in keys])[codes]
        return np.asarray(indices[:, None] == np.arange(len(self.likelihood)))


class TextBlock:
    def __init__(self, column: pd.Series, most: int) -> None:
        from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

        self.words: list[str] = []
        counter = CountVectorizer(token_pattern=TOKEN, min_df=2 if len(column) >= 50 else 1)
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

    def transform(self, column: pd.Series) -> Any:
        from sklearn.feature_extraction.text import CountVectorizer

        if not self.words:
            return np.empty((len(column), 0))
        counter = CountVectorizer(token_pattern=TOKEN, vocabulary=self.words)
        return self.weights.transform(counter.transform(column.fillna("")))


def stacked(column: pd.Series, dtype: str) -> np.ndarray:
    """Cells of bytes as the rows of a matrix."""
    return np.frombuffer(b"".join(column), dtype).reshape(len(column), -1)


class ArrayBlock:
    """Pixels, or a signal's values, side by side. Min-max goes by channel."""

    def __init__(self, column: pd.Series, media: Media) -> None:
        self.dtype, self.channels = media.dtype, media.shape[0]
        self.likelihood = ["gaussian"] * int(np.prod(media.shape))
        self.origin, self.span, self.middle = np.array([[[0]], [[255]], [[0]]], np.float32)
        if media.medium == "signal":
            values = self._by_channel(column).swapaxes(0, 1).reshape(self.channels, -1)
            self.origin, self.middle, top = np.nan_to_num(np.nanquantile(values, [0, 0.5, 1], 1))[
                ..., None
            ]
            self.span = np.where(top > self.origin, top - self.origin, 1)

    def _by_channel(self, column: pd.Series) -> np.ndarray:
        return stacked(column, self.dtype).reshape(len(column), self.channels, -1)

    def transform(self, column: pd.Series) -> np.ndarray:
        values = self._by_channel(column)
        values = (
            np.where(np.isnan(values), self.middle, values) if self.dtype != "uint8" else values
        )
        return np.asarray((values - self.origin) / self.span).reshape(len(column), -1)


class Encoder:
    """
    >>> people = pd.DataFrame({"height": [175.0, 185.0, 160.0]})
    >>> Encoder({"height": "number"}, Preprocess()).fit(people).transform(people).ravel()
    array([0.6, 1. , 0. ])
    """

    def __init__(
        self, types: dict[str, ColumnType], settings: Preprocess, media: Media | None = None
    ) -> None:
        self.types = types
        self.media = media
        self.scale = settings.scale
        self.max_categories = settings.max_categories
        self.max_words = settings.max_words

    def fit(self, rows: pd.DataFrame) -> Self:
        self.blocks_ = {name: self._block(rows[name], one) for name, one in self.types.items()}
        is_small = len(rows) * self.width <= MOST_DOUBLE_PRECISION_CELLS
        self.dtype_ = "float64" if is_small else "float32"
        return self

    def _block(self, column: pd.Series, type_: ColumnType) -> Block:
        if type_ == "number":
            return NumberBlock(column, self.scale)
        if type_ == "date":
            return DateBlock(column, self.scale)
        if type_ == "array" and self.media:
            return ArrayBlock(column, self.media)
        if type_ == "text":
            return TextBlock(column, self.max_words)
        return CategoryBlock(column, self.max_categories, type_ == "boolean")

    @property
    def likelihoods(self) -> list[tuple[str, int]]:
        """The output columns in runs that form one variable: its likelihood, and its width."""
        return [
            (kind, len(list(run)))
            for block in self.blocks_.values()
            for kind, run in groupby(block.likelihood)
        ]

    @property
    def is_sparse(self) -> bool:
        return "text" in self.types.values()

    @property
    def width(self) -> int:
        return sum(len(block.likelihood) for block in self.blocks_.values())

    def transform(self, rows: pd.DataFrame) -> Any:
        """A dense matrix, or a sparse one if any column is text."""
        parts = (block.transform(rows[name]) for name, block in self.blocks_.items())
        if "text" in self.types.values():
            from scipy import sparse

            blocks = [sparse.csr_matrix(part, dtype=self.dtype_) for part in parts]
            return sparse.hstack(blocks, format="csr")
        matrix, start = np.empty((len(rows), self.width), self.dtype_), 0
        for part in parts:
            matrix[:, start : start + part.shape[1]] = part
            start += part.shape[1]
        return matrix

    def raw(self, rows: pd.DataFrame) -> Any:
        """For networks: arrays as they are stored, or the table with its text left as text."""
        if self.media:
            return stacked(rows[CONTENT], self.media.dtype)
        texts = [name for name, type_ in self.types.items() if type_ == "text"]
        others = [block.transform(rows[n]) for n, block in self.blocks_.items() if n not in texts]
        encoded = pd.DataFrame(np.hstack([np.empty((len(rows), 0)), *others]))
        return pd.concat([encoded, rows[texts].reset_index(drop=True)], axis=1)

    def unseen(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """For each column that has any, the values that the training rows never showed."""
        found = {
            name: block.unseen(rows[name])
            for name, block in self.blocks_.items()
            if isinstance(block, CategoryBlock)
        }
        return {name: values for name, values in found.items() if len(values)}
