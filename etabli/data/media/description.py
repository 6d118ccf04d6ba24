"""The columns of a table of images, sounds or signals, and the shape that they all get."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from etabli.data.schema import Pickled

FILE, CONTENT, LABEL = "file", "content", "label"


class Media(Pickled):
    """The medium of a study, and the shape and scale to which each item is converted."""

    medium: Literal["image", "sound", "signal"]
    shape: list[int]  # The channels come first.
    span: list[float] = Field(default=[0, 255])  # The source values for black and for white.
    rate: int = 0
    seconds: float = 0
    # The black and white values of files over 8 bits. If None, the high byte of 16 bits is used.
    deep_span: list[float] | None = None

    @property
    def dtype(self) -> str:
        """Return the dtype of the stored values."""
        return "float32" if self.medium == "signal" else "uint8"


def stack_byte_cells(column: pd.Series, dtype: str) -> np.ndarray:
    """Return a column of byte strings as a matrix, with one row per cell."""
    return np.frombuffer(b"".join(column), dtype).reshape(len(column), -1)
