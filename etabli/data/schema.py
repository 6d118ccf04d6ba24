"""The schema: what was inferred from the training file, and how to read any later file."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Self

from pydantic import BaseModel, model_validator

from etabli.compatibility.old_records import upgrade_schema
from etabli.core.errors import EtabliError, choices
from etabli.data.tables.readers.table import name_key
from etabli.settings.sections import EVERY_COLUMN, Case, ColumnType, DateOrder


class Column(BaseModel):
    """The type of one column, and the details that are needed to read it the same way again."""

    type: ColumnType
    unit: str | None = None  # The unit of a number, or of the first part of a duration like 1:30.
    date_order: DateOrder | None = None
    separator: str | None = None  # The separator between tags.
    is_index: bool = False  # Whether it holds the row numbers that pandas or R wrote.
    last_year: int | None = None  # The latest year that a two-digit year can mean.
    missing: list[str] = []  # The user's missing-value codes for this column only.
    indicates: str | None = None  # For an indicator column, the missing-value code that it flags.
    expression: str | None = None  # The SQL of a derived column.
    sources: dict[str, str] = {}  # The columns that it is derived from, keyed by the names it uses.
    # These are recorded for a column that SQL reads, so that the SQL receives new rows in the
    # same form as the training rows.
    is_whole: bool = False
    labels: list[str] = []
    has_other_labels: bool = False  # Whether categories that the model does not need were removed.
    digits: int | None = None  # The length of codes that are padded with zeros.
    node_names: list[str] = []  # For graphs, the attributes that only name the nodes.
    traits: list[str] = []  # The properties that all its graphs or trees share, in words.

    @property
    def is_made(self) -> bool:
        """Return whether the column is derived from other columns, and so is in no file."""
        return bool(self.expression or self.sources)

    @property
    def held_as(self) -> ColumnType:
        """Return the type of the values once they are read. Durations become numbers of seconds."""
        return "number" if self.type == "duration" else self.type


class Pickled(BaseModel):
    """A base class for records stored inside models, whose pickle is the same on every run.

    Pydantic's default pickle holds a set, whose order differs between runs.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).model_validate, (self.model_dump(),)


class Schema(BaseModel):
    """The columns of a dataset, its targets, and the options with which its file was read."""

    columns: dict[str, Column]
    targets: list[str] = []
    tags: str | None = None  # The separator between the labels of a multi-label target.
    has_header: bool = True
    separator: str | None = None
    decimal: str | None = None
    has_short_rows: bool = False
    case: Case = "merge"
    missing: list[str] = []  # The user's missing-value codes for all columns.
    missing_labels: list[str] = []  # Codes such as NA that also mean missing in category columns.
    labels_like_marks: list[str] = []  # Codes such as NA that are real categories in this data.
    not_missing: list[str] = []
    reads_limits: bool = False  # Whether "<5" is a number. False in models of formats 1 and 2.
    modality: str = "table"
    details: dict[str, Any] = {}  # What the modality inferred, such as the size of the images.
    network: dict[str, Any] = {}  # If the rows are nodes, the digest and the size of their graph.

    _from_earlier_formats = model_validator(mode="before")(upgrade_schema)

    def column(self, name: str, setting: str) -> str:
        """Return the exact name of the column that a setting names, or raise an error."""
        return require_column(name, self.columns, setting)

    @property
    def missing_codes(self) -> dict[str, list[str]]:
        """Return the user's missing-value codes by column, and those for all columns under `*`."""
        by_column = {
            name: column.missing for name, column in self.columns.items() if column.missing
        }
        return by_column | {EVERY_COLUMN: self.missing}

    @property
    def indicators(self) -> dict[str, str]:
        """Map each indicator of a missing-value code to the column that it is about."""
        indicators = (
            (name, column) for name, column in self.columns.items() if column.indicates is not None
        )
        return {name: next(iter(column.sources.values())) for name, column in indicators}

    def as_read(self) -> Self:
        """Return a copy of the schema without the derived columns, which no file has."""
        file_columns = {name: column for name, column in self.columns.items() if not column.is_made}
        return self.model_copy(update={"columns": file_columns})

    def with_sources(self, names: Iterable[str]) -> list[str]:
        """List these columns and all the columns that they are derived from, in table order."""
        needed = set(names)
        for name, column in reversed(self.columns.items()):
            if name in needed:
                needed.update(column.sources.values())
        return [name for name in self.columns if name in needed]

    def read_for(self, names: Iterable[str]) -> list[str]:
        """List the columns that a file must have to provide or derive the named columns."""
        return [name for name in self.with_sources(names) if not self.columns[name].is_made]

    def given_by(self, present: Collection[str], names: Iterable[str]) -> list[str]:
        """List the `names` that can be read or derived from a file with the `present` columns."""
        return [
            name
            for name in names
            if all(find_column(source, present) for source in self.read_for([name]))
        ]


def find_column(name: str, columns: Collection[str]) -> str | None:
    """Return the column of that name, or the only one that differs in case or spacing, or None."""
    if name in columns:
        return name
    alike = [column for column in columns if name_key(column) == name_key(name)]
    return alike[0] if len(alike) == 1 else None


def require_column(name: str, columns: Collection[str], setting: str) -> str:
    """Return the column that a setting names, ignoring case and spacing, or raise an error."""
    column = find_column(name, columns)
    if column is None:
        raise EtabliError(f"{setting}: there is no column {name!r}. {choices(name, columns)}")
    return column


def list_missing_codes(name: str, codes: Mapping[str, Sequence[str]]) -> list[str]:
    """List a column's missing-value codes: those for all columns, and then its own."""
    column = find_column(name, codes.keys() - {EVERY_COLUMN})
    return [*codes.get(EVERY_COLUMN, ()), *(codes[column] if column else ())]
