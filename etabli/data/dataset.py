"""The output of the ingest stage: typed rows, and what is known about their source."""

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
from etabli.settings.sections import Data, Split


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

    rows: pd.DataFrame
    source: Source
    hashes: pd.DataFrame | None = None  # The hashes of the raw rows, for `split.method: hash`.
    # Settings of the `data` section that `etabli init` should write.
    suggested: dict[str, Suggestion] = field(default_factory=dict)
    # The files that cells refer to, which `etabli init` brings into the study too.
    beside: dict[str, Path] = field(default_factory=dict)
    attachments: list[Attachment] = field(default_factory=list)
    read_rows: int | None = None  # How many rows were read, if they have been grouped since.

    @property
    def schema(self) -> Schema:
        """Return the schema of the rows."""
        return self.source.table

    def save(self, study: Path) -> None:
        """Write the rows, their hashes, the attachments and the source into the study folder."""
        write_rows(study / layout.ROWS, self.rows)
        (study / layout.ROW_HASHES).unlink(missing_ok=True)
        if self.hashes is not None:
            write_rows(study / layout.ROW_HASHES, self.hashes)
        for attachment in self.attachments:
            write_bytes(
                (study / layout.ROWS).with_name(file_name(attachment.digest)), attachment.content
            )
        write_json(study / layout.SOURCE, self.source.model_dump())

    def drop_indicators(self) -> None:
        """Delete the indicator columns of missing-value codes from the rows and the schema."""
        for name in self.schema.indicators:
            del self.schema.columns[name], self.rows[name]

    def hash_rows(self, cells: pd.DataFrame, data: Data, split: Split) -> None:
        """Compute `self.hashes` from the raw cells, for a split by hash.

        If `split.group` names a column of graphs, trees or molecules, their scaffolds are hashed.
        """
        group = self.schema.column(split.group, "split.group") if split.group else None
        ids = [self.schema.column(name, "data.id") for name in data.ids]
        if group and self.schema.columns[group].type in STRUCTURES:
            cells = cells.assign(**{group: compute_group_keys(self.rows, self.schema, group).array})
        self.hashes = compute_row_hashes(cells, self.schema.targets, group, ids)

    @classmethod
    def load(cls, study: Path) -> Self:
        """Read the rows, the source and any row hashes that were saved in the study folder."""
        hashes = (
            read_rows(study / layout.ROW_HASHES) if (study / layout.ROW_HASHES).exists() else None
        )
        return cls(
            read_rows(study / layout.ROWS),
            Source.model_validate(read_json(study / layout.SOURCE)),
            hashes,
        )


def write_rows(path: Path, rows: pd.DataFrame) -> None:
    """Write the rows and their index to a Parquet file, atomically."""
    with write_atomically(path) as scratch:
        rows.to_parquet(scratch, index=True)


def read_rows(path: Path) -> pd.DataFrame:
    """Read rows from a Parquet file."""
    return pd.read_parquet(path)


def read_test_rows(study: Path) -> pd.DataFrame:
    """Return the study's test features and test labels as one table."""
    parts = (layout.TEST_FEATURES, layout.TEST_LABELS)
    return pd.concat([read_rows(study / part) for part in parts], axis=1)
