"""What was found in the training file, and how any later file is to be read."""

import math
from collections.abc import Collection
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from etabli.core.errors import EtabliError, choices
from etabli.data.tables.readers.cells import name_key
from etabli.settings.sections import ColumnType, DateOrder


class Column(BaseModel):
    type: ColumnType
    unit: str | None = None
    date_order: DateOrder | None = None


FILE, CONTENT, LABEL = "file", "content", "label"  # the columns of images, sounds and signals


class Pickled(BaseModel):
    """Kept inside models. Pydantic's own pickle holds a set, whose order differs between runs."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).model_validate, (self.model_dump(),)


class Media(Pickled):
    medium: Literal["image", "sound", "signal"]
    shape: list[int]  # channels first
    span: list[float] = [0, 255]  # the values that stood for black and for white
    rate: int = 0
    seconds: float = 0

    @property
    def dtype(self) -> str:
        return "float32" if self.medium == "signal" else "uint8"


PART, RUN, SEED = "part", "run", "seed"  # the columns of an environment's episodes


class Space(Pickled):
    """Observations or actions as a row of numbers. A bound is None where there is none."""

    text: str
    low: list[float | None]
    high: list[float | None]
    whole: list[bool]
    shape: list[int] | None

    def bounds(self, lowest: Any, highest: Any) -> tuple[np.ndarray, np.ndarray]:
        low, high = np.array([self.low, self.high], float)
        return np.where(np.isnan(low), lowest, low), np.where(np.isnan(high), highest, high)

    def holds(self, numbers: np.ndarray) -> bool:
        """Continuous numbers may stray past their bounds, as they do at an episode's end."""
        low, high = self.bounds(0, 0)
        is_level = (low <= numbers) & (numbers <= high) & (numbers == numbers.round())
        return bool(np.where(self.whole, is_level, np.isfinite(numbers)).all())

    @property
    def levels(self) -> list[int]:
        return [int((b or 0) - (a or 0)) + 1 for a, b in zip(self.low, self.high, strict=True)]

    @property
    def count(self) -> int:
        """How many values there are, or 0 if they can't be counted."""
        return math.prod(self.levels) if all(self.whole) else 0


class Environment(Pickled):
    name: str
    arguments: dict[str, Any]
    max_steps: int
    gymnasium: str
    custom_sha256: str  # of custom/, so that every stage sees the user's environment change
    observations: Space
    actions: Space

    @property
    def columns(self) -> list[str]:
        return [f"observation_{number + 1}" for number in range(len(self.observations.low))]


class Baskets(BaseModel):
    """For a file of (basket, item) rows, its columns; otherwise each line is a basket."""

    keys: list[str] = []
    item: str | None = None
    columns: list[str] = []


class Schema(BaseModel):
    columns: dict[str, Column]
    target: str | None = None
    has_header: bool = True
    separator: str | None = None
    decimal: str | None = None
    missing: list[str] = []  # the user's marks, for every column
    missing_labels: list[str] = []  # marks such as NA that this data also uses among labels
    labels_like_marks: list[str] = []  # marks such as NA that are labels in this data
    not_missing: list[str] = []
    baskets: Baskets | None = None
    media: Media | None = None
    environment: Environment | None = None

    def column(self, name: str, setting: str) -> str:
        return named_column(name, self.columns, setting)


def find_column(name: str, columns: Collection[str]) -> str | None:
    """The column of that name, or the only one that differs from it in case or spacing."""
    if name in columns:
        return name
    alike = [column for column in columns if name_key(column) == name_key(name)]
    return alike[0] if len(alike) == 1 else None


def named_column(name: str, columns: Collection[str], setting: str) -> str:
    found = find_column(name, columns)
    if found is None:
        raise EtabliError(f"{setting}: there is no column {name!r}. {choices(name, columns)}")
    return found
