"""Typed rows with all that is known of their source, as ingest hands them on."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd
from pydantic import BaseModel

from etabli.core import layout
from etabli.core.attachments import Attachment, file_name
from etabli.core.files import read_json, replacing, write_bytes, write_json
from etabli.data.graphs.structure import STRUCTURES
from etabli.data.row_hashes import row_hashes
from etabli.data.rows import group_keys
from etabli.data.schema import Schema
from etabli.settings.sections import Data, Split


class Source(BaseModel):
    format: int = layout.FORMAT
    table: Schema
    sha256: str
    files_sha256: str | None = None  # of the files as they were read, whatever they hold
    test_rows: int = 0  # how many of the last rows come from a separate test file
    notes: list[str] = []


class Suggestion(NamedTuple):
    value: str
    reason: str


@dataclass
class Dataset:
    """The index of `rows` is each row's line in its file."""

    rows: pd.DataFrame
    source: Source
    hashes: pd.DataFrame | None = None  # of each row as it was read, for a split by hash
    suggested: dict[str, Suggestion] = field(default_factory=dict)  # `data` keys, for `etabli init`
    beside: dict[str, Path] = field(default_factory=dict)  # files that its cells name, likewise
    attachments: list[Attachment] = field(default_factory=list)

    @property
    def schema(self) -> Schema:
        return self.source.table

    def save(self, study: Path) -> None:
        write_rows(study / layout.ROWS, self.rows)
        (study / layout.ROW_HASHES).unlink(missing_ok=True)
        if self.hashes is not None:
            write_rows(study / layout.ROW_HASHES, self.hashes)
        for one in self.attachments:
            write_bytes((study / layout.ROWS).with_name(file_name(one.digest)), one.content)
        write_json(study / layout.SOURCE, self.source.model_dump())

    def drop_indicators(self) -> None:
        for name in self.schema.indicators:
            del self.schema.columns[name], self.rows[name]

    def hash_rows(self, cells: pd.DataFrame, data: Data, split: Split) -> None:
        group = self.schema.column(split.group, "split.group") if split.group else None
        id_ = self.schema.column(data.id, "data.id") if data.id else None
        if group and self.schema.columns[group].type in STRUCTURES:
            cells = cells.assign(**{group: group_keys(self.rows, self.schema, group).array})
        self.hashes = row_hashes(cells, self.schema.targets, group, id_)

    @classmethod
    def load(cls, study: Path) -> Self:
        hashes = (
            read_rows(study / layout.ROW_HASHES) if (study / layout.ROW_HASHES).exists() else None
        )
        return cls(
            read_rows(study / layout.ROWS),
            Source.model_validate(read_json(study / layout.SOURCE)),
            hashes,
        )


def write_rows(path: Path, rows: pd.DataFrame) -> None:
    with replacing(path) as scratch:
        rows.to_parquet(scratch, index=True)


def read_rows(path: Path) -> pd.DataFrame:
    return pd.read_parquet(path)


def read_test_rows(study: Path) -> pd.DataFrame:
    parts = (layout.TEST_FEATURES, layout.TEST_LABELS)
    return pd.concat([read_rows(study / part) for part in parts], axis=1)
