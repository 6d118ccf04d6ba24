"""A reversible encoding for generators: rows to bytes, and back to the user's types and ranges."""

from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.data.encoders.base import Encoder, Feature
from etabli.data.media.description import stack_byte_cells
from etabli.settings.sections import ColumnType

FULL = 255
BANDS = 16
COMMON_SHARE = 0.02
MOST_LEVELS = 300
POINTS_IN_A_BAND = 9


class CategoryLevels:
    """Levels for a category column: one for each of the commonest values.

    The remaining values share the last level, and are drawn by their frequency when decoding.
    """

    def __init__(self, column: pd.Series) -> None:
        counts = column.value_counts(dropna=False)
        self.values, self.counts = counts.index.tolist(), counts.to_numpy()
        self.width = min(len(counts), MOST_LEVELS)

    def encode(self, column: pd.Series) -> np.ndarray:
        """Return each value's level. An unseen value gets the level of the commonest one."""
        return np.asarray(
            pd.Index(self.values, dtype="str").get_indexer(column).clip(0, self.width - 1)
        )

    def decode(self, levels: np.ndarray, rng: np.random.Generator) -> Any:
        """Return the value of each level, drawn at random for the level that rare values share."""
        rare = self.counts[self.width - 1 :]
        drawn = self.width - 1 + rng.choice(len(rare), len(levels), p=rare / rare.sum())
        return pd.array(self.values, "str").take(np.where(levels == self.width - 1, drawn, levels))


class QuantileLevels:
    """Levels for a number or date column: quantile bins with about equal numbers of rows.

    A frequent value gets a bin of its own, so any distribution can be learned, even one with a
    spike at 0.
    """

    def __init__(self, column: pd.Series) -> None:
        self.is_date = column.dtype.kind == "M"
        values = self._numbers(column)
        known = np.sort(values[~np.isnan(values)])
        distinct, counts = np.unique(known, return_counts=True)
        spikes = (
            distinct
            if len(distinct) <= 2 * BANDS
            else distinct[counts >= COMMON_SHARE * len(known)]
        )
        rest = known[~np.isin(known, spikes)]
        bands = int(np.clip(3 * BANDS * len(rest) / max(len(known), 1), 1, BANDS))
        cuts = rest[np.arange(bands) * len(rest) // bands] if len(rest) else rest
        following = distinct[(np.searchsorted(distinct, spikes) + 1).clip(max=len(distinct) - 1)]
        self.starts = np.unique(np.concatenate([cuts, spikes, following]))
        parts = np.split(known, np.searchsorted(known, self.starts[1:])) if len(known) else []
        shapes = [np.quantile(part, np.linspace(0, 1, POINTS_IN_A_BAND)) for part in parts]
        if len(known) < len(values):  # Missing values get a level of their own.
            shapes.append(np.full(POINTS_IN_A_BAND, np.nan))
        self.shapes = np.array(shapes)
        self.width = len(self.shapes)
        self.decimals = next(
            (decimals for decimals in range(10) if (known.round(decimals) == known).all()), 15
        )

    def _numbers(self, column: pd.Series) -> np.ndarray:
        """Return the column as floats. Dates become days since 1970."""
        days = (
            (column - pd.Timestamp(0).as_unit("us")) / pd.Timedelta(days=1)
            if self.is_date
            else column
        )
        return np.asarray(days, float)

    def encode(self, column: pd.Series) -> np.ndarray:
        """Return each value's bin. A missing value gets the last level."""
        values = self._numbers(column)
        levels = (np.searchsorted(self.starts, values, "right") - 1).clip(0)
        return np.where(np.isnan(values), self.width - 1, levels)

    def decode(self, levels: np.ndarray, rng: np.random.Generator) -> Any:
        """Draw a value for each level, following the training distribution within its bin."""
        point, fraction = np.divmod(rng.random(len(levels)) * (POINTS_IN_A_BAND - 1), 1)
        low, high = (self.shapes[levels, point.astype(int) + step] for step in (0, 1))
        values = (low + fraction * (high - low)).round(self.decimals)
        return pd.to_datetime(values, unit="D").round("s").as_unit("us") if self.is_date else values


class Codec(Encoder):
    """A reversible encoder that one-hot encodes each column's levels. An image keeps its pixels."""

    def __init__(self, types: dict[str, ColumnType]) -> None:
        self.types = types

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Learn the levels of each column."""
        self.columns_ = {
            name: (QuantileLevels if type_ in ("number", "date") else CategoryLevels)(X[name])
            for name, type_ in self.types.items()
            if type_ != "array"
        }
        self.widths_ = {
            name: self.columns_[name].width if name in self.columns_ else len(X[name].iloc[0])
            for name in self.types
        }
        return self

    def features(self) -> list[Feature]:
        """Return the name and the source column of each output column."""
        widths = self.widths_.items()
        return [(f"{name}_{level}", name) for name, width in widths for level in range(width)]

    @property
    def likelihoods(self) -> list[tuple[str, int]]:
        """Return the likelihood and the output width of each input column."""
        return [
            ("categorical" if name in self.columns_ else "pixels", width)
            for name, width in self.widths_.items()
        ]

    def raw(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return the codec's columns without encoding them."""
        return X[list(self.types)]

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        """Return a matrix of bytes: pixels as they are, and one-hot levels as 0 or 255."""
        return np.hstack(
            [
                (FULL * np.eye(width, dtype=np.uint8))[self.columns_[name].encode(X[name])]
                if name in self.columns_
                else stack_byte_cells(X[name], "uint8")
                for name, width in self.widths_.items()
            ]
        )

    def decode(self, matrix: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
        """Turn a matrix back into typed rows, taking the highest-scoring level of each column."""
        parts = np.split(matrix, np.cumsum(list(self.widths_.values()))[:-1], axis=1)
        return pd.DataFrame(
            {
                name: self.columns_[name].decode(part.argmax(axis=1), rng)
                if name in self.columns_
                else [row.tobytes() for row in part]
                for name, part in zip(self.types, parts, strict=True)
            }
        )
