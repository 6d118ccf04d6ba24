"""The encoder that turns images, sounds and signals into a matrix."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.data.encoders.blocks import Block
from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.media.description import CONTENT, Media, stack_byte_cells
from etabli.settings.sections import ColumnType


class ArrayBlock:
    """The encoding of an array as one feature per value.

    Pixels are divided by 255. Signals get median imputation and min-max scaling, per channel.
    """

    def __init__(self, column: pd.Series, media: Media) -> None:
        self.dtype, self.channels = media.dtype, media.shape[0]
        self.likelihood = ["gaussian"] * int(np.prod(media.shape))
        self.origin, self.span, self.middle = np.array([[[0]], [[255]], [[0]]], np.float32)
        if media.medium == "signal":
            values = self._split_channels(column).swapaxes(0, 1).reshape(self.channels, -1)
            self.origin, self.middle, top = np.nan_to_num(np.nanquantile(values, [0, 0.5, 1], 1))[
                ..., None
            ]
            self.span = np.where(top > self.origin, top - self.origin, 1)

    @property
    def suffixes(self) -> list[str]:
        """Return the position of each value as its name suffix."""
        return [f"_{index}" for index in range(len(self.likelihood))]

    def _split_channels(self, column: pd.Series) -> np.ndarray:
        """Return the cells as an array of rows × channels × values."""
        return stack_byte_cells(column, self.dtype).reshape(len(column), self.channels, -1)

    def transform(self, column: pd.Series) -> np.ndarray:
        """Return the imputed and scaled values, with one flat row per cell."""
        values = self._split_channels(column)
        values = (
            np.where(np.isnan(values), self.middle, values) if self.dtype != "uint8" else values
        )
        return np.asarray((values - self.origin) / self.span).reshape(len(column), -1)


class MediaEncoder(ColumnEncoder):
    """A column encoder that also handles a column of images, sounds or signals."""

    def __init__(self, types: dict[str, ColumnType], media: Media) -> None:
        super().__init__(types)
        self.media = media

    def _block(self, column: pd.Series, type_: ColumnType) -> Block:
        """Fit an ArrayBlock for an array column, and the usual block for any other."""
        return ArrayBlock(column, self.media) if type_ == "array" else super()._block(column, type_)

    @property
    def input_shape(self) -> tuple[int, ...]:
        """Return the shape of one array, channels first."""
        return tuple(self.media.shape)

    def raw(self, X: pd.DataFrame) -> Any:
        """Return the stored values without scaling, with one flat row per cell."""
        return stack_byte_cells(X[CONTENT], self.media.dtype)
