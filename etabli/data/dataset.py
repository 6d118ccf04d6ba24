"""The output of the ingest stage: typed rows, and what is known about their source."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd
from pydantic import BaseModel

from etabli.core import layout
from etabli.core.attachments import Attachment, file_name
from etabli.core.files import read_json, write_atomically, write_bytes, write_json
from etabli.data.graphs.structure import STRUCTURES
from etabli.data.row_hashes import compute_row_hashes
from etabli.data.rows import compute_group_keys
from etabli.data.schema import Schema
from etabli.data.stored_table import AnyRows, open_rows, read_sample, without_lines, write_in_pieces
from etabli.settings.sections import Data, Split

Pieces = Iterator[tuple[pd.DataFrame, pd.DataFrame | None]]  # typed rows, with their hashes


class Source(BaseModel):
    """A description of the ingested data: its schema, its digests and notes on reading it."""

    format: int = layout.FORMAT
    table: Schema
    sha256: str
    files_sha256: str | None = None  # A digest of the data files, whatever their format.
    test_rows: int = 0  # How many of the last rows come from a separate test file.
    notes: list[str] = []


class Suggestion(NamedTuple):
    """A suggested value for a setting, with the reason to show to the user."""

    value: str
    reason: str


@dataclass
class Dataset:
    """Typed rows and their source. The index of `rows` is each row's line number in its file."""

    rows: AnyRows
    source: Source
    hashes: AnyRows | None = None  # The hashes of the raw rows, for `split.method: hash`.
    # Settings of the `data` section that `etabli init` should write.
    suggested: dict[str, Suggestion] = field(default_factory=dict)
    # The files that cells refer to, which `etabli init` brings into the study too.
    beside: dict[str, Path] = field(default_factory=dict)
    attachments: list[Attachment] = field(default_factory=list)
    read_rows: int | None = None  # How many rows were read, if they were then grouped or sampled.
    # While a streamed table is ingested, `rows` is a sample of this size, and this reads all rows.
    sample_rows: int = 0
    read_all: Callable[[], Pieces] | None = None

    @property
    def schema(self) -> Schema:
        """Return the schema of the rows."""
        return self.source.table

    def save(self, study: Path) -> None:
        """Write the rows, their hashes, the attachments and the source into the study folder."""
        (study / layout.ROW_HASHES).unlink(missing_ok=True)
        if self.read_all:
            self._write_every_row(study, self.read_all())
        else:
            write_rows(study / layout.ROWS, self.rows)
            if self.hashes is not None:
                write_rows(study / layout.ROW_HASHES, self.hashes)
        for attachment in self.attachments:
            write_bytes(
                (study / layout.ROWS).with_name(file_name(attachment.digest)), attachment.content
            )
        write_json(study / layout.SOURCE, self.source.model_dump())

    def _write_every_row(self, study: Path, pieces: Pieces) -> None:
        """Write the rows and any hashes of a streamed table, one piece at a time."""
        size, columns = self.sample_rows, len(self.schema.columns)
        with ExitStack() as stack:
            add_rows = stack.enter_context(write_in_pieces(study / layout.ROWS, size, columns))
            if self.hashes is not None:
                add_hashes = stack.enter_context(
                    write_in_pieces(study / layout.ROW_HASHES, size, 1)
                )
            for rows, hashes in pieces:
                add_rows(rows)
                if hashes is not None:
                    add_hashes(hashes.set_axis(rows.index))

    def drop_indicators(self) -> None:
        """Delete the indicator columns of missing-value codes from the rows and the schema."""
        for name in self.schema.indicators:
            del self.schema.columns[name], self.rows[name]

    def hash_rows(self, cells: pd.DataFrame, data: Data, split: Split) -> None:
        """Compute `self.hashes` from the raw cells, for a split by hash."""
        self.hashes = hash_for_split(cells, self.rows, self.schema, data, split)

    @classmethod
    def load(cls, study: Path) -> Self:
        """Open the rows, the source and any row hashes that were saved in the study folder."""
        hashes = study / layout.ROW_HASHES
        return cls(
            open_rows(study / layout.ROWS),
            Source.model_validate(read_json(study / layout.SOURCE)),
            without_lines(open_rows(hashes)) if hashes.exists() else None,
        )


def hash_for_split(
    cells: pd.DataFrame, rows: pd.DataFrame, schema: Schema, data: Data, split: Split
) -> pd.DataFrame:
    """Return the hashes of raw cells. `rows` are the same rows, typed.

    If `split.group` names a column of graphs, trees or molecules, their scaffolds are hashed.
    """
    group = schema.column(split.group, "split.group") if split.group else None
    ids = [schema.column(name, "data.id") for name in data.ids]
    if group and schema.columns[group].type in STRUCTURES:
        cells = cells.assign(**{group: compute_group_keys(rows, schema, group).array})
    return compute_row_hashes(cells, schema.targets, group, ids)


def write_rows(path: Path, rows: pd.DataFrame) -> None:
    """Write the rows and their index to a Parquet file, atomically."""
    with write_atomically(path) as scratch:
        rows.to_parquet(scratch, index=True)


def read_rows(*paths: Path) -> pd.DataFrame:
    """Read the rows of Parquet files that lie side by side. Of a streamed table, read a sample."""
    return read_sample(open_rows(*paths))


def open_test_rows(study: Path) -> AnyRows:
    """Return every row of the study's test, with its features and its labels."""
    return open_rows(study / layout.TEST_FEATURES, study / layout.TEST_LABELS)


def read_test_rows(study: Path) -> pd.DataFrame:
    """Read the study's test features and labels. Of a streamed study, read a sample."""
    return read_sample(open_test_rows(study))
