"""What the rest of the library asks of a kind of data. No caller looks at which kind it is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted
from etabli.data.schema import Schema
from etabli.data.unused_values import without_unused_values
from etabli.settings.sections import ColumnType, Data, Preprocess, ReadOptions, Split

if TYPE_CHECKING:
    from etabli.data.audit.findings import Finding
    from etabli.data.dataset import Dataset
    from etabli.data.plan import Plan
    from etabli.data.tables.readers.table import Table

# The first that recognises the data reads it, and any file may be a table.
MODALITIES = {
    "environment": "etabli.data.environments.modality.EnvironmentModality",
    "network": "etabli.data.nodes.modality.NetworkModality",
    "graphs": "etabli.data.graphs.modality.GraphSetModality",
    "media": "etabli.data.media.modality.MediaModality",
    "baskets": "etabli.data.baskets.modality.BasketModality",
    "series": "etabli.data.series.modality.SeriesModality",
    "table": "etabli.data.tables.modality.TableModality",
}

NewRows: TypeAlias = Path | pd.DataFrame | np.ndarray


class Modality(ABC):
    """Its class finds and reads data. An instance knows what was found in one study's."""

    usual_task: ClassVar[str | None] = None  # None: `etabli init` infers it from the target
    network: ClassVar[str | None] = None  # the kind of model that is made for it
    has_columns: ClassVar[bool] = False  # whether its features are columns that the user named
    has_edges: ClassVar[bool] = False  # whether new rows may come with some
    has_history: ClassVar[bool] = False  # whether a model continues its rows, and answers no others
    unlabelled_rows: ClassVar[str] = "left out"  # what becomes of them
    is_simulated: ClassVar[bool] = False  # whether its rows are made, and come from no file
    most_generated_rows: ClassVar[int] = 50_000  # to judge a generator by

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
    def read_new(self, rows: NewRows, plan: Plan, options: ReadOptions) -> Iterable[Table]:
        """The cells of rows to predict for, in pieces."""

    def completed(
        self, rows: pd.DataFrame, wanted: Collection[str], table: Table, edges: Any
    ) -> tuple[pd.DataFrame, list[str]]:
        """New rows, typed from `table`, with the wanted columns that are made; and any warnings."""
        return rows, []

    def sealed_schema(self, features: list[str], public: Collection[str] | None) -> Schema:
        """Return the schema without the values that a model of these features has no use for."""
        sources = self.schema.with_sources(features)
        return without_unused_values(self.schema, features, sources, public)

    def suited_kinds(self, usual: list[str], features: pd.DataFrame) -> list[str]:
        """For a target. `usual` are a table's: the baseline, a line, others, and the ensemble."""
        return usual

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

    def check_generation(self) -> None:
        raise EtabliError(f"task: data of the kind {self.schema.modality} can't be generated.")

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
    modality: type[Modality] = resolve_name(MODALITIES[name])
    return modality


def modality_of(schema: Schema) -> Modality:
    return modality_named(schema.modality)(schema)


def recognise(paths: list[Path], data: Data) -> type[Modality]:
    if data.query:
        return modality_named("network" if data.edges else "table")
    return next(one for one in map(modality_named, MODALITIES) if one.recognises(paths[0], data))
