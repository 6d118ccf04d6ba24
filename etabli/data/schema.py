"""What was found in the training file, and how any later file is to be read."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Self

from pydantic import BaseModel, model_validator

from etabli.compatibility.old_records import current_schema
from etabli.core.errors import EtabliError, choices
from etabli.data.tables.readers.table import name_key
from etabli.settings.sections import EVERY_COLUMN, Case, ColumnType, DateOrder


class Column(BaseModel):
    type: ColumnType
    unit: str | None = None  # of numbers; or of the first part of a duration such as 1:30
    date_order: DateOrder | None = None
    separator: str | None = None  # between tags
    is_index: bool = False  # the row numbers that pandas or R wrote beside the data
    last_year: int | None = None  # the latest that a two-digit year stands for
    missing: list[str] = []  # the user's missing-value codes for this column alone
    indicates: str | None = None  # of an indicator: the code that it marks in its one source
    expression: str | None = None  # the SQL of a derived column
    sources: dict[str, str] = {}  # the columns that it reads, by the names that it gives them
    # Of a column that SQL reads, so that later rows reach it as those of training did.
    is_whole: bool = False
    labels: list[str] = []
    has_other_labels: bool = False  # which a model has no use for, and does not keep
    digits: int | None = None  # of codes that are padded with zeros
    node_names: list[str] = []  # of graphs: the attributes that only name their nodes
    traits: list[str] = []  # that all its graphs or trees have, in words

    @property
    def is_made(self) -> bool:
        """Whether it follows from its sources, and stands in no file."""
        return bool(self.expression or self.sources)

    @property
    def held_as(self) -> ColumnType:
        """The type of its values once they are read. Durations are seconds."""
        return "number" if self.type == "duration" else self.type


class Pickled(BaseModel):
    """Kept inside models. Pydantic's own pickle holds a set, whose order differs between runs."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).model_validate, (self.model_dump(),)


class Schema(BaseModel):
    columns: dict[str, Column]
    targets: list[str] = []
    tags: str | None = None  # between the labels that the target's cells list
    has_header: bool = True
    separator: str | None = None
    decimal: str | None = None
    has_short_rows: bool = False
    case: Case = "merge"
    missing: list[str] = []  # the user's marks, for every column
    missing_labels: list[str] = []  # marks such as NA that this data also uses among labels
    labels_like_marks: list[str] = []  # marks such as NA that are labels in this data
    not_missing: list[str] = []
    reads_limits: bool = False  # whether <5 is a number. Models of formats 1 and 2 lack it
    modality: str = "table"
    details: dict[str, Any] = {}  # what that modality found, such as the size of the images
    network: dict[str, Any] = {}  # the digest and the size of the one whose nodes these are

    _from_earlier_formats = model_validator(mode="before")(current_schema)

    def column(self, name: str, setting: str) -> str:
        return named_column(name, self.columns, setting)

    @property
    def missing_codes(self) -> dict[str, list[str]]:
        own = {name: column.missing for name, column in self.columns.items() if column.missing}
        return own | {EVERY_COLUMN: self.missing}

    @property
    def indicators(self) -> dict[str, str]:
        """Map each indicator of a missing-value code to the column that it is about."""
        made = ((n, one) for n, one in self.columns.items() if one.indicates is not None)
        return {name: next(iter(column.sources.values())) for name, column in made}

    def as_read(self) -> Self:
        """Without the columns that are made, which no file has."""
        read = {name: one for name, one in self.columns.items() if not one.is_made}
        return self.model_copy(update={"columns": read})

    def with_sources(self, names: Iterable[str]) -> list[str]:
        """These columns and all that they are derived from, in the order of the table."""
        needed = set(names)
        for name, column in reversed(self.columns.items()):
            if name in needed:
                needed.update(column.sources.values())
        return [name for name in self.columns if name in needed]

    def read_for(self, names: Iterable[str]) -> list[str]:
        """The columns that a file must have to give these."""
        return [name for name in self.with_sources(names) if not self.columns[name].is_made]

    def given_by(self, present: Collection[str], names: Iterable[str]) -> list[str]:
        """Those of these that a file with the `present` columns gives."""
        return [n for n in names if all(find_column(one, present) for one in self.read_for([n]))]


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


def codes_for(name: str, codes: Mapping[str, Sequence[str]]) -> list[str]:
    """List the missing-value codes of a column: those of all columns, and then its own."""
    own = find_column(name, codes.keys() - {EVERY_COLUMN})
    return [*codes.get(EVERY_COLUMN, ()), *(codes[own] if own else ())]
