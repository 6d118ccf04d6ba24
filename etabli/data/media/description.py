"""The columns of images, sounds and signals, and the shape that each is brought to."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from etabli.data.schema import Pickled

FILE, CONTENT, LABEL = "file", "content", "label"


class Media(Pickled):
    medium: Literal["image", "sound", "signal"]
    shape: list[int]  # channels first
    span: list[float] = Field(default=[0, 255])  # the values that stood for black and for white
    rate: int = 0
    seconds: float = 0
    # The span of files of more than eight bits. None: the high byte of sixteen bits is taken.
    deep_span: list[float] | None = None

    @property
    def dtype(self) -> str:
        return "float32" if self.medium == "signal" else "uint8"


def stacked(column: pd.Series, dtype: str) -> np.ndarray:
    """Cells of bytes as the rows of a matrix."""
    return np.frombuffer(b"".join(column), dtype).reshape(len(column), -1)
