"""Reading a streamed table: a dataset of a sample, which writes every row when it is saved."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, prefix_errors
from etabli.core.fingerprints import digest, files_in
from etabli.data.dataset import Dataset
from etabli.data.row_notes import RowNote
from etabli.data.streaming.conversion import Speller, TypedFile
from etabli.data.streaming.events import stream_event_table
from etabli.data.streaming.queries import stream_query
from etabli.data.streaming.sampling import Sampled, draw_sample, sample_file
from etabli.data.streaming.sizes import estimate_size, list_table_files
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.columns.stacked import StackConverter
from etabli.data.tables.ingestion import (
    apply_where,
    build_typed_dataset,
    hash_cells,
    read_test,
    require_rows_meeting,
)
from etabli.data.tables.later_files import read_later_pieces
from etabli.data.tables.origin import Origin
from etabli.data.tables.readers.table import Table
from etabli.data.tables.sql.query import find_query_files, rerun_query
from etabli.data.tables.sql.row_expressions import add_derived_columns, prepare_where
from etabli.data.tables.stacking import stack
from etabli.settings.sections import ColumnType, Data, Split


def stream_table(
    paths: list[Path],
    test_path: Path | None,
    data: Data,
    split: Split,
    target_type: ColumnType | None,
) -> Dataset:
    """Read the files once, and return the typed dataset of a sample of their rows.

    That is all that `etabli init` needs. Saving the dataset reads the files again, and checks and
    writes every row.
    """
    origin, sources = _sample_origin(paths, data, target_type, split)
    dataset = build_typed_dataset(origin, None, data, split, target_type, with_indicators=True)
    converter, schema = origin.converter, dataset.schema
    if graphs := [name for name, column in schema.columns.items() if column.type == "graph"]:
        raise EtabliError(f"data.streaming: {graphs[0]!r} holds graphs, which can't be streamed.")
    parts = converter.parts if isinstance(converter, StackConverter) else [(None, converter)]
    files = [
        TypedFile(source, part, schema, name or origin.name)
        for source, (name, part) in zip(sources, parts, strict=True)
    ]
    stream = _Stream(dataset, data, split, files, Speller(dataset.rows, schema))
    # The sample's warnings about cells are replaced by those of all the rows.
    stream.stale = {note for note in converter.warnings if isinstance(note, RowNote)}
    if test_path:
        stream.add_test(test_path, origin)
    dataset.read_rows = sum(file.source.rows for file in stream.files)
    if data.where:
        stream.add_condition()
    dataset.read_all, dataset.sample_rows = stream.read, data.limits.sample_rows
    return dataset


def _sample_origin(
    paths: list[Path], data: Data, target_type: ColumnType | None, split: Split
) -> tuple[Origin, list[Sampled]]:
    """Return the origin of a sample of the table, and each of the table's files."""
    if data.events or data.query:
        if data.events:
            result, query, files = stream_event_table(paths, data)
        else:
            tables = find_query_files(str(data.query), paths)
            result, query = stream_query(tables, data, target_type, split)
            files = list(tables.values())
        converter = Converter(result.copy_sample(), data, data.missing_codes)
        setting = "data.events" if data.events else "data.query"
        return Origin(converter, setting, files, query), [result]
    if not (files := list_table_files(paths)):
        raise EtabliError(f"data.path: {paths[0].name} has no file to read.")
    sources = []

    def read_sample(path: Path, data: Data, names: Collection[str]) -> Table:
        """Sample one file, and remember it in `sources`."""
        sources.append(sample_file(path, data, names, len(files)))
        return sources[-1].copy_sample()

    if len(files) > 1:
        return Origin(stack(files, data, target_type, read_sample), None, files), sources
    with prefix_errors(files[0].name):
        converter = Converter(read_sample(files[0], data, data.targets), data, data.missing_codes)
    return Origin(converter, files[0].name, files), sources


@dataclass
class _Stream:
    """The pass that types, derives, filters and hashes every row, as the sample was."""

    dataset: Dataset
    data: Data
    split: Split
    files: list[TypedFile]
    speller: Speller
    test: TypedFile | None = None
    condition: Callable[[pd.DataFrame], np.ndarray] | None = None
    stale: set[str] = field(default_factory=set)

    def add_test(self, path: Path, origin: Origin) -> None:
        """Add the test file as the last file, and a sample of it to the dataset."""
        dataset, schema, data = self.dataset, self.dataset.schema, self.data
        pieces: Any = partial(read_later_pieces, path, schema.as_read(), data, {}, is_streamed=True)
        with prefix_errors(path.name):
            if path.is_dir() and schema.details:
                pieces = [rerun_query(path, schema, schema.as_read().columns, data)].copy
            size, rows = data.limits.sample_rows, estimate_size([path]).rows
            source = draw_sample(pieces, size, data.targets, rows)
            origin = origin._replace(read_later=lambda _: source.copy_sample())
            test, notes = read_test(path, origin, schema, data, {})
        self.test = TypedFile.of_schema(source, schema, data, path.name)
        self.files.append(self.test)
        test = add_derived_columns(test, schema, schema.columns)
        dataset.rows, dataset.source.test_rows = pd.concat([dataset.rows, test]), len(test)
        dataset.source.sha256 = digest(files_in(*origin.files, path))
        dataset.source.notes += [f"{path.name}: {note}" for note in notes]
        self.stale |= {f"{path.name}: {note}" for note in notes if isinstance(note, RowNote)}

    def add_condition(self) -> None:
        """Prepare data.where for every row, and apply it to the sample."""
        dataset = self.dataset
        self.condition = prepare_where(dataset.rows, dataset.schema, self.data)
        rows, notes = len(dataset.rows), [*dataset.source.notes]
        with suppress(EtabliError):  # the rows that meet it may be too rare to be in the sample
            apply_where(dataset, self.data)
        dataset.source.notes = notes
        dataset.read_rows = round(int(dataset.read_rows or 0) * len(dataset.rows) / rows)

    def read(self) -> Iterator[tuple[pd.DataFrame, pd.DataFrame | None]]:
        """Yield each piece's typed rows and their hashes. At the end, complete the source."""
        dataset, schema, source = self.dataset, self.dataset.schema, self.dataset.source
        last_line = rows_read = rows_kept = test_rows = 0
        for file in self.files:
            if file is self.test:
                self.speller.accept_synonyms()
            # Line numbers continue across stacked files, but a test file has its own.
            offset = 0 if file is self.test else last_line
            for table, rows in file.read():
                rows = add_derived_columns(self.speller.respell(rows), schema, schema.columns)
                rows = rows[list(schema.columns)].set_axis(rows.index + offset)
                last_line, rows_read = rows.index[-1], rows_read + len(rows)
                hashes = None
                if self.split.is_by_hash:
                    hashes = hash_cells(table.cells, rows, schema, self.data, self.split)
                if self.condition:
                    rows = rows[is_chosen := self.condition(rows)]
                    hashes = None if hashes is None else hashes[is_chosen]
                rows_kept += len(rows)
                test_rows += len(rows) * (file is self.test)
                yield rows, hashes
        notes = [note for note in source.notes if note not in self.stale]
        for file in self.files:
            is_named = file is self.test or len(self.files) > 1 + bool(self.test)
            notes += [f"{file.name}: " * is_named + note for note in file.warnings.values()]
        notes += self.speller.list_notes(notes)
        if self.condition:
            require_rows_meeting(self.data, rows_kept - test_rows, test_rows if self.test else None)
            notes.append(f"data.where keeps {rows_kept:,} of {counted(rows_read, 'row')}.")
        source.notes, source.test_rows, dataset.read_rows = notes, test_rows, rows_kept
