"""Images, sounds and signals to a matrix."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.data.encoders.blocks import Block
from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.media.description import CONTENT, Media, stacked
from etabli.settings.sections import ColumnType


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

    @property
    def suffixes(self) -> list[str]:
        return [f"_{index}" for index in range(len(self.likelihood))]

    def _by_channel(self, column: pd.Series) -> np.ndarray:
        return stacked(column, self.dtype).reshape(len(column), self.channels, -1)

    def transform(self, column: pd.Series) -> np.ndarray:
        values = self._by_channel(column)
        values = (
            np.where(np.isnan(values), self.middle, values) if self.dtype != "uint8" else values
        )
        return np.asarray((values - self.origin) / self.span).reshape(len(column), -1)


class MediaEncoder(ColumnEncoder):
    def __init__(self, types: dict[str, ColumnType], media: Media) -> None:
        super().__init__(types)
        self.media = media

    def _block(self, column: pd.Series, type_: ColumnType) -> Block:
        return ArrayBlock(column, self.media) if type_ == "array" else super()._block(column, type_)

    @property
    def input_shape(self) -> tuple[int, ...]:
        return tuple(self.media.shape)

    def raw(self, X: pd.DataFrame) -> Any:
        """The arrays as they are stored."""
        return stacked(X[CONTENT], self.media.dtype)
