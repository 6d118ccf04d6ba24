"""The interface that every kind of data implements, so that callers never test the kind."""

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
from etabli.data.unused_values import remove_unused_values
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
    classes: dict[str, list[str]]  # Each target's classes, to find it in a file with no header.
    at: str | None = None  # For a model of an event log, the time to predict from.


class Modality(ABC):
    """A kind of data, such as tables or images.

    The class methods recognise and read data. An instance holds the schema of one study.
    """

    usual_task: ClassVar[str | None] = None  # If None, `etabli init` infers it from the target.
    has_columns: ClassVar[bool] = False  # Whether the features are columns that the user named.

    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    @classmethod
    @abstractmethod
    def recognises(cls, path: Path, data: Data) -> bool:
        """Return whether this modality should read the data at `path` with these settings."""
        ...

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
        """Read the training data, and any test file, into a dataset.

        Several `paths` are stacked, or are the tables of data.query. The schema of the result names
        this modality. If `target_type` is None, the type of the target is inferred.
        """

    @abstractmethod
    def read_new(self, rows: NewRows, wanted: Wanted, options: ReadOptions) -> Iterable[Table]:
        """Read the cells of new rows to predict on, in one or more chunks."""

    def completed(
        self, rows: pd.DataFrame, wanted: Collection[str], table: Table, edges: Any
    ) -> tuple[pd.DataFrame, list[str]]:
        """Add the wanted derived columns to new rows, and return the rows with any warnings.

        `rows` is the typed version of `table`. By default, nothing is added.
        """
        return rows, []

    def sealed_schema(self, features: list[str], public: Collection[str] | None) -> Schema:
        """Return the schema without the data values that a model of `features` does not need."""
        sources = self.schema.with_sources(features)
        return remove_unused_values(self.schema, features, sources, public)

    @abstractmethod
    def encoder(self, types: dict[str, ColumnType], preprocess: Preprocess) -> Any:
        """Return an unfitted `Encoder` for these columns.

        A modality that serves only one task may return that task's own kind of encoder instead.
        """

    def show(self, features: pd.DataFrame, captions: list[str]) -> dict[str, Any] | None:
        """Return these rows as pictures for the report, or None if a table shows them well."""
        return None

    @property
    def libraries(self) -> list[str]:
        """List the extra libraries that a logged model needs to read new rows of this modality."""
        return []

    @property
    def libraries_for_files(self) -> list[str]:
        """List the libraries that only an exported model needs, to read files and folders.

        A logged model does not need them, since a request never contains a folder.
        """
        return []

    @property
    def bookkeeping(self) -> list[str]:
        """List the modality's own columns that are never features, such as each file's name."""
        return []

    @property
    def left_out(self) -> list[Finding]:
        """Return findings on the useless columns that were ruled out as features during reading."""
        return []

    @property
    def id_columns(self) -> list[str]:
        """List the features that name an entity, such as a series. Summaries omit their values."""
        return []

    def shown_columns(self, features: list[str]) -> list[str]:
        """List the columns to display so that a person can recognise a row."""
        return features

    def files_read(self, path: Path) -> list[Path]:
        """List the files that are read for new rows at `path`, which an output could overwrite."""
        return [path] if path.exists() else []

    def kept_columns(self, present: list[str], asked: list[str]) -> list[str]:
        """List the input columns that `etabli predict` copies next to the predictions."""
        return asked

    @classmethod  # noqa: B027
    def propose_before_reading(cls, params: dict[str, Any]) -> None:
        """Adjust the initial `params` of `etabli init` in place, before the data is read."""

    def propose(self, params: dict[str, Any]) -> None:  # noqa: B027
        """Add the settings that were inferred from the data to `params`, for params.yaml."""

    def headline(self, rows: int) -> str:
        """Return the one-line description of the data that `etabli init` prints."""
        return f"Data: {counted(rows, 'row')}"

    def split_notes(self, train: int, test: int) -> list[str]:
        """Return notes that say how many rows each side of the split has."""
        return [f"{train:,} rows for training, {test:,} for the test."]

    def unlabelled_fate(self) -> str | None:
        """Return a phrase for what happens to a row with no target, or None if it is left out."""
        return None

    def carried_columns(self, features: list[str]) -> list[str]:
        """List the columns whose rows are stored with every model, such as a series' history."""
        return []

    def generated_rows(self, training_rows: int) -> int:
        """Return how many synthetic rows to score a generator on.

        A modality raises an error here if its data can't be generated.
        """
        return min(training_rows, 50_000)

    def write(self, rows: pd.DataFrame, output: Path | None) -> tuple[str, Path] | None:
        """Write generated rows, and return the noun for one row and the output path.

        Return None if the rows were printed instead.
        """
        raise NotImplementedError


def require_single_path(paths: list[Path], data: Data) -> Path:
    """Return the single path of data that is not a table. Refuse several paths, or a query."""
    if data.query or len(paths) > 1:
        raise EtabliError(
            "data.path: only tables can be stacked or queried, and this data is not a table. "
            "Put all of it in one file or folder, and do not set data.query."
        )
    return paths[0]


def load_modality_class(name: str) -> type[Modality]:
    """Import and return the modality class that has this name."""
    modality: type[Modality] = resolve_name(MODALITIES[name].path)
    return modality


def make_modality(schema: Schema) -> Modality:
    """Return an instance of the modality that the schema names."""
    return load_modality_class(schema.modality)(schema)


def recognise_modality(paths: list[Path], data: Data) -> str:
    """Return the name of the modality that reads this data."""
    if data.query or data.events or data.streaming:
        return "network" if data.edges else "table"
    return next(name for name in MODALITIES if load_modality_class(name).recognises(paths[0], data))
