"""What the rest of the library asks of a kind of data. No caller looks at which kind it is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted
from etabli.data.schema import Schema
from etabli.data.unused_values import without_unused_values
from etabli.settings.declarations import MODALITIES
from etabli.settings.sections import ColumnType, Data, Preprocess, ReadOptions, Split

if TYPE_CHECKING:
    from etabli.data.audit.findings import Finding
    from etabli.data.dataset import Dataset
    from etabli.data.tables.readers.table import Table

NewRows: TypeAlias = Path | pd.DataFrame | np.ndarray


class Wanted(NamedTuple):
    """What a model needs of new rows."""

    features: list[str]
    classes: dict[str, list[str]]  # of each target, by which a file with no header shows it


class Modality(ABC):
    """Its class finds and reads data. An instance knows what was found in one study's."""

    usual_task: ClassVar[str | None] = None  # None: `etabli init` infers it from the target
    has_columns: ClassVar[bool] = False  # whether its features are columns that the user named

    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    @classmethod
    @abstractmethod
    def recognises(cls, path: Path, data: Data) -> bool: ...

    @classmethod
    @abstractmethod
    def read(
        cls,
        paths: list[Path],
        test_path: Path | None,
        data: Data,
        split: Split,
        target_type: ColumnType | None,
    ) -> Dataset:
        """Several `paths` are stacked, or are the tables of data.query.

        Its schema names this modality. A `target_type` of None leaves that to inference.
        """

    @abstractmethod
    def read_new(self, rows: NewRows, wanted: Wanted, options: ReadOptions) -> Iterable[Table]:
        """Read the cells of rows to predict for, in pieces."""

    def completed(
        self, rows: pd.DataFrame, wanted: Collection[str], table: Table, edges: Any
    ) -> tuple[pd.DataFrame, list[str]]:
        """New rows, typed from `table`, with the wanted columns that are made; and any warnings."""
        return rows, []

    def sealed_schema(self, features: list[str], public: Collection[str] | None) -> Schema:
        """Return the schema without the values that a model of these features has no use for."""
        sources = self.schema.with_sources(features)
        return without_unused_values(self.schema, features, sources, public)

    @abstractmethod
    def encoder(self, types: dict[str, ColumnType], preprocess: Preprocess) -> Any:
        """An unfitted `Encoder` of these columns, or what its one task takes in place of that."""

    def show(self, features: pd.DataFrame, captions: list[str]) -> dict[str, Any] | None:
        """Some rows as pictures for the report, where a table's cells would not show them."""
        return None

    @property
    def libraries(self) -> list[str]:
        """Those that a logged model needs to read new rows, besides a table's."""
        return []

    @property
    def libraries_for_files(self) -> list[str]:
        """Those that only an exported model needs, since no request holds a folder."""
        return []

    @property
    def bookkeeping(self) -> list[str]:
        """Columns of its own that are never features, such as each file's name."""
        return []

    @property
    def left_out(self) -> list[Finding]:
        """The columns that it found useless while it read, and that can no longer be features."""
        return []

    @property
    def id_columns(self) -> list[str]:
        """The features that name an entity, such as a series. No summary lists their values."""
        return []

    def shown_columns(self, features: list[str]) -> list[str]:
        """Those by which a person would know a row."""
        return features

    def files_read(self, path: Path) -> list[Path]:
        """Of the new rows at this path, the files that an output could replace."""
        return [path] if path.exists() else []

    def kept_columns(self, present: list[str], asked: list[str]) -> list[str]:
        """Those that `etabli predict` copies beside the answers."""
        return asked

    @classmethod  # noqa: B027
    def propose_before_reading(cls, params: dict[str, Any]) -> None:
        """Adjust the params.yaml that `etabli init` starts from."""

    def propose(self, params: dict[str, Any]) -> None:  # noqa: B027
        """Write into params.yaml what was found."""

    def headline(self, rows: int) -> str:
        """For `etabli init` to print."""
        return f"Data: {counted(rows, 'row')}"

    def split_notes(self, train: int, test: int) -> list[str]:
        """Say how many rows each side of the split has."""
        return [f"{train:,} rows for training, {test:,} for the test."]

    def unlabelled_fate(self) -> str | None:
        """Say what becomes of a row with no target, if it is not simply left out."""
        return None

    def carried_columns(self, features: list[str]) -> list[str]:
        """List the columns whose rows every model carries with it, such as a series' history."""
        return []

    def generated_rows(self, training_rows: int) -> int:
        """Return how many synthetic rows a generator is judged by, or refuse to generate."""
        return min(training_rows, 50_000)

    def write(self, rows: pd.DataFrame, output: Path | None) -> tuple[str, Path] | None:
        """Write generated rows. Unless they were printed, say what one is called, and where."""
        raise NotImplementedError


def only_path(paths: list[Path], data: Data) -> Path:
    """For data that is no table."""
    if data.query or len(paths) > 1:
        raise EtabliError(
            "data.path: only tables can be stacked. Put it all in one file or folder."
        )
    return paths[0]


def modality_named(name: str) -> type[Modality]:
    modality: type[Modality] = resolve_name(MODALITIES[name].path)
    return modality


def modality_of(schema: Schema) -> Modality:
    return modality_named(schema.modality)(schema)


def recognise(paths: list[Path], data: Data) -> str:
    """Name the modality that reads this data."""
    if data.query:
        return "network" if data.edges else "table"
    return next(name for name in MODALITIES if modality_named(name).recognises(paths[0], data))
