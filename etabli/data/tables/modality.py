"""The modality for tabular data: rows with named columns."""

import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from etabli.data.dataset import Dataset
from etabli.data.events.description import EventTable
from etabli.data.events.later import read_new_events, seal_events
from etabli.data.free_form import UNREADABLE
from etabli.data.graphs.structure import STRUCTURES, get_structure
from etabli.data.modality import Modality, NewRows, Wanted
from etabli.data.schema import Schema, find_column
from etabli.data.tables.ingestion import ingest_table
from etabli.data.tables.later_files import read_new_rows
from etabli.data.tables.readers.table import Table, as_text
from etabli.data.tables.sql.query import rerun_query, seal_query
from etabli.data.tables.sql.row_expressions import add_derived_columns
from etabli.data.tables.sql.tables import table_name
from etabli.data.tables.writers import export, write_csv
from etabli.settings.sections import ColumnType, Data, Preprocess, ReadOptions, Split


class TableModality(Modality):
    """Tabular data, from one file, several stacked files or a query."""

    has_columns = True

    @classmethod
    def recognises(cls, path: Path, data: Data) -> bool:
        """Return True, since any file that no other modality claims is read as a table."""
        return True

    @classmethod
    def read(
        cls,
        paths: list[Path],
        test_path: Path | None,
        data: Data,
        split: Split,
        target_type: ColumnType | None,
    ) -> Dataset:
        """Read the table and any test file as a dataset, with indicators of missing-value codes."""
        if data.streaming:
            from etabli.data.streaming.ingestion import stream_table

            return stream_table(paths, test_path, data, split, target_type)
        return ingest_table(paths, test_path, data, split, target_type, with_indicators=True)

    def read_new(self, rows: NewRows, wanted: Wanted, options: ReadOptions) -> Iterable[Table]:
        """Read rows for prediction. For a folder, run the study's query on the files in it."""
        if EventTable.of(self.schema) and (
            table := read_new_events(rows, self.schema, wanted, options)
        ):
            return [table]
        if isinstance(rows, Path) and rows.is_dir() and self.schema.details:
            return [rerun_query(rows, self.schema, self.schema.read_for(wanted.features), options)]
        return read_new_rows(rows, self.schema.as_read(), wanted, options)

    def completed(
        self, rows: pd.DataFrame, wanted: Collection[str], table: Table, edges: Any
    ) -> tuple[pd.DataFrame, list[str]]:
        """Return the new rows with the wanted columns of data.derive added, and no warnings."""
        return add_derived_columns(rows, self.schema, wanted), []

    def sealed_schema(self, features: list[str], public: Collection[str] | None) -> Schema:
        """Return the schema to store with a model, without values that its features do not need.

        The same is done for the schemas of a query's tables.
        """
        schema = super().sealed_schema(features, public)
        if schema.details:
            seal = seal_events if EventTable.of(schema) else seal_query
            schema.details = seal(schema, schema.read_for(features), public).model_dump()
        return schema

    def show(self, features: pd.DataFrame, captions: list[str]) -> dict[str, Any] | None:
        """Return drawings of the first column of graphs, trees or molecules, or None if none."""
        for name, cells in features.items():
            if (type_ := self.schema.columns[str(name)].type) in STRUCTURES:
                draw = get_structure(type_).drawing
                drawings = [draw(cell) if isinstance(cell, str) else None for cell in cells]
                return {"drawings": drawings, "captions": captions}
        return None

    def shown_columns(self, features: list[str]) -> list[str]:
        """Return the features whose values a person can read in a table."""
        return [name for name in features if self.schema.columns[name].type not in UNREADABLE]

    def files_read(self, path: Path) -> list[Path]:
        """Return the path, and the files in it that the study's query reads as tables."""
        tables = self.schema.details.get("tables", {})
        inside = [file for file in path.glob("*") if find_column(table_name(file), tables)]
        return super().files_read(path) + inside

    def encoder(self, types: dict[str, ColumnType], preprocess: Preprocess) -> Any:
        """Return an unfitted encoder for these columns."""
        from etabli.data.encoders.columns import ColumnEncoder

        return ColumnEncoder(
            types,
            preprocess.scale,
            preprocess.max_categories,
            preprocess.max_words,
            self.schema.case,
            preprocess.text,
        )

    @property
    def libraries(self) -> list[str]:
        """Return the extra libraries needed for graphs, trees, molecules and derived columns."""
        columns = self.schema.columns.values()
        structures = (get_structure(column.type) for column in columns if column.type in STRUCTURES)
        libraries = [name for structure in structures for name in (*structure.libraries, "regex")]
        has_sql = EventTable.of(self.schema) or any(column.expression for column in columns)
        return libraries + (["duckdb"] if has_sql else [])

    @property
    def libraries_for_files(self) -> list[str]:
        """Return DuckDB if the study has a query to run on a folder of new files."""
        return ["duckdb"] if self.schema.details else []

    def write(self, rows: pd.DataFrame, output: Path | None) -> tuple[str, Path] | None:
        """Write generated rows to `output`, and return ("row", output).

        If `output` is None, print them as CSV and return None. Date columns of `rows` are changed
        to text in place.
        """
        for name, column in rows.select_dtypes("datetime").items():
            rows[name] = column.map(as_text)
        if output is None:
            write_csv([rows], sys.stdout.buffer)
            return None
        export([rows], output)
        return "row", output
