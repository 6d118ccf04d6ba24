"""Rows to bytes that a generator can learn, and back to rows with the user's types and ranges."""

from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.data.encoders.base import Encoder, Feature
from etabli.data.media.description import stacked
from etabli.settings.sections import ColumnType

FULL = 255
BANDS = 16
COMMON_SHARE = 0.02
MOST_LEVELS = 300
POINTS_IN_A_BAND = 9


class CategoryLevels:
    """The commonest values are levels. The others share one, and are drawn in proportion."""

    def __init__(self, column: pd.Series) -> None:
        counts = column.value_counts(dropna=False)
        self.values, self.counts = counts.index.tolist(), counts.to_numpy()
        self.width = min(len(counts), MOST_LEVELS)

    def encode(self, column: pd.Series) -> np.ndarray:
        return np.asarray(
            pd.Index(self.values, dtype="str").get_indexer(column).clip(0, self.width - 1)
        )

    def decode(self, levels: np.ndarray, rng: np.random.Generator) -> Any:
        rare = self.counts[self.width - 1 :]
        drawn = self.width - 1 + rng.choice(len(rare), len(levels), p=rare / rare.sum())
        return pd.array(self.values, "str").take(np.where(levels == self.width - 1, drawn, levels))


class QuantileLevels:
    """Bands of about equal size, so that any shape can be learned, spikes such as 0 included."""

    def __init__(self, column: pd.Series) -> None:
        self.is_date = column.dtype.kind == "M"
        values = self._numbers(column)
        known = np.sort(values[~np.isnan(values)])
        distinct, counts = np.unique(known, return_counts=True)
        alone = (
            distinct
            if len(distinct) <= 2 * BANDS
            else distinct[counts >= COMMON_SHARE * len(known)]
        )
        rest = known[~np.isin(known, alone)]
        bands = int(np.clip(3 * BANDS * len(rest) / max(len(known), 1), 1, BANDS))
        cuts = rest[np.arange(bands) * len(rest) // bands] if len(rest) else rest
        following = distinct[(np.searchsorted(distinct, alone) + 1).clip(max=len(distinct) - 1)]
        self.starts = np.unique(np.concatenate([cuts, alone, following]))
        parts = np.split(known, np.searchsorted(known, self.starts[1:])) if len(known) else []
        shapes = [np.quantile(part, np.linspace(0, 1, POINTS_IN_A_BAND)) for part in parts]
        if len(known) < len(values):  # a gap is a level too
            shapes.append(np.full(POINTS_IN_A_BAND, np.nan))
        self.shapes = np.array(shapes)
        self.width = len(self.shapes)
        self.decimals = next((d for d in range(10) if (known.round(d) == known).all()), 15)

    def _numbers(self, column: pd.Series) -> np.ndarray:
        days = (
            (column - pd.Timestamp(0).as_unit("us")) / pd.Timedelta(days=1)
            if self.is_date
            else column
        )
        return np.asarray(days, float)

    def encode(self, column: pd.Series) -> np.ndarray:
        values = self._numbers(column)
        levels = (np.searchsorted(self.starts, values, "right") - 1).clip(0)
        return np.where(np.isnan(values), self.width - 1, levels)

    def decode(self, levels: np.ndarray, rng: np.random.Generator) -> Any:
        point, along = np.divmod(rng.random(len(levels)) * (POINTS_IN_A_BAND - 1), 1)
        low, high = (self.shapes[levels, point.astype(int) + step] for step in (0, 1))
        values = (low + along * (high - low)).round(self.decimals)
        return pd.to_datetime(values, unit="D").round("s").as_unit("us") if self.is_date else values


class Codec(Encoder):
    """Every column becomes one-hot levels, except an image, which stays its pixels."""

    def __init__(self, types: dict[str, ColumnType]) -> None:
        self.types = types

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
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
        widths = self.widths_.items()
        return [(f"{name}_{level}", name) for name, width in widths for level in range(width)]

    @property
    def likelihoods(self) -> list[tuple[str, int]]:
        return [
            ("categorical" if n in self.columns_ else "pixels", w) for n, w in self.widths_.items()
        ]

    def raw(self, X: pd.DataFrame) -> pd.DataFrame:
        return X[list(self.types)]

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        return np.hstack(
            [
                (FULL * np.eye(width, dtype=np.uint8))[self.columns_[name].encode(X[name])]
                if name in self.columns_
                else stacked(X[name], "uint8")
                for name, width in self.widths_.items()
            ]
        )

    def decode(self, matrix: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
        parts = np.split(matrix, np.cumsum(list(self.widths_.values()))[:-1], axis=1)
        return pd.DataFrame(
            {
                name: self.columns_[name].decode(part.argmax(axis=1), rng)
                if name in self.columns_
                else [row.tobytes() for row in part]
                for name, part in zip(self.types, parts, strict=True)
            }
        )
