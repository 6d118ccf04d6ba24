"""What was found in the training file, and how any later file is to be read."""

from collections.abc import Collection

from pydantic import BaseModel

from pipeline.config.settings import ColumnType, DateOrder
from pipeline.core.errors import EtabliError, choices
from pipeline.data.readers.cells import name_key


class Column(BaseModel):
    type: ColumnType
    unit: str | None = None
    date_order: DateOrder | None = None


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
