"""Writing rows to new files, as they are or in another order, whether or not they fit in memory."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow

from etabli.core.terminal import progress_by_share
from etabli.data.dataset import write_rows
from etabli.data.stored_table import AnyRows, StoredTable, iterate_batches, write_in_pieces
from etabli.data.streaming.scratch import sort_on_disk


def write_training_rows(path: Path, rows: AnyRows) -> np.ndarray | slice:
    """Write the training rows, and return their order in the file.

    Stored rows are shuffled, so that any block of the file is a random sample.
    """
    if not isinstance(rows, StoredTable):
        write_rows(path, rows)
        return slice(None)
    write_in_order(rows, order := np.random.default_rng(0).permutation(len(rows)), path)
    return order


def write_side_by_side(rows: AnyRows, columns: Mapping[Path, Iterable[str]]) -> None:
    """Write the rows to several files, each of which gets its own columns."""
    for path, names in columns.items():
        if not isinstance(rows, StoredTable):
            write_rows(path, rows[list(names)])
            continue
        with write_in_pieces(path, rows.sample_rows, len(rows.columns)) as append:
            for batch in iterate_batches(rows[list(names)]):
                append(batch)


def write_in_order(table: StoredTable, order: np.ndarray, path: Path) -> None:
    """Write the rows to a file, beginning with the one at `order[0]`."""
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    schema = pyarrow.Schema.from_pandas(table.read(0, 0), preserve_index=True)

    def rank_batches() -> Iterator[Any]:
        """Yield the rows as Arrow tables, with each row's rank as the first column."""
        start = 0
        for rows in iterate_batches(table):
            batch = pyarrow.Table.from_pandas(rows, schema, preserve_index=True, nthreads=1)
            yield batch.add_column(0, "rank", [ranks[start : start + len(rows)]])
            start += len(rows)

    def follow(batches: Iterator[Any], what: str) -> Iterator[Any]:
        """Yield the batches, and show the progress."""
        return progress_by_share(batches, lambda batch: len(batch) / max(len(table), 1), what)

    with write_in_pieces(path, table.sample_rows, len(table.columns)) as append:
        append(schema.empty_table())
        for batch in follow(sort_on_disk(follow(rank_batches(), "Sorting"), [0]), "Writing"):
            append(batch.remove_column(0))
