"""The files that a streamed query or event table reads, typed and kept on disk."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from etabli.data.row_notes import RowNote
from etabli.data.stored_table import StoredTable, map_batches, write_in_pieces
from etabli.data.streaming.conversion import TypedFile
from etabli.data.streaming.sampling import Sampled, sample_file
from etabli.data.tables.readers.table import Table
from etabli.data.tables.sql.tables import Query
from etabli.data.tables.sql.values import are_whole
from etabli.settings.sections import Data


@dataclass
class Sources:
    """The files of one query. Their types come from samples, and are then applied to every row."""

    data: Data
    sampled: dict[Path, Sampled] = field(default_factory=dict)

    def read_sample(self, path: Path, data: Data) -> Table:
        """Return a sample of one file, in place of reading it whole."""
        self.sampled[path] = sample_file(path, data)
        return self.sampled[path].copy_sample()

    def store(
        self, query: Query, files: dict[str, Path], notes: list[str], folder: Path
    ) -> dict[str, StoredTable]:
        """Write every row of each file into the folder, and return the tables by name.

        In `notes`, the samples' warnings about cells are replaced by those of all the rows.
        """
        tables = {}
        notes[:] = [note for note in notes if not isinstance(note, RowNote)]
        for number, (name, path) in enumerate(files.items()):
            schema, stored = query.tables[name], folder / f"{number}.parquet"
            file = TypedFile.of_schema(self.sampled[path], schema, self.data, path.name)
            size = self.data.limits.sample_rows
            with write_in_pieces(stored, size, len(schema.columns)) as append:
                for _, rows in file.read():
                    append(rows)
                    for key, column in schema.columns.items():
                        column.is_whole = column.is_whole and bool(are_whole(rows[key]).all())
            notes += [f"{path.name}: {warning}" for warning in file.warnings.values()]
            tables[name] = StoredTable.open(stored)
        return tables


def hash_keys(table: StoredTable, key: str) -> np.ndarray:
    """Return a number from 0 to 1 for each row, which all spellings of one key share."""

    def hash_batch(rows: pd.DataFrame) -> np.ndarray:
        """Hash the keys of one batch, without case, leading zeros or a final .0."""
        keys = rows[key]
        if keys.dtype == "str":
            keys = keys.str.casefold().str.replace(r"^0+|[.,]0+$", "", regex=True)
        return np.asarray(pd.util.hash_pandas_object(keys, index=False) / 2**64, np.float32)

    return map_batches(hash_batch, table[[key]])
