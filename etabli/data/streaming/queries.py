"""`data.query` on streamed tables. DuckDB reads them from Parquet, and spills to disk."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet

from etabli.core.errors import EtabliError, NoRowsError, counted, prefix_errors
from etabli.data.events.description import quote
from etabli.data.schema import find_column
from etabli.data.stored_table import StoredTable, count_group_rows, iterate_batches, read_sample
from etabli.data.streaming.sampling import Sampled, draw_sample
from etabli.data.streaming.scratch import Spool, scratch_folder
from etabli.data.streaming.sources import Sources, hash_keys
from etabli.data.tables.readers.table import Table
from etabli.data.tables.sql.joins import check_joins
from etabli.data.tables.sql.keys import find_key_pairs
from etabli.data.tables.sql.lookahead import blank_unfinished_labels
from etabli.data.tables.sql.query import (
    convert_query_files,
    convert_result,
    find_target_only_tables,
    order_result,
    run_query,
)
from etabli.data.tables.sql.session import Node, collect_column_names, parse_select, session
from etabli.data.tables.sql.tables import Query, convert_table_for_sql
from etabli.settings.sections import ColumnType, Data, Split

Frames = dict[str, pd.DataFrame]
FEWEST_KEYS = 50


def stream_query(
    files: dict[str, Path], data: Data, target_type: ColumnType | None, split: Split
) -> tuple[Sampled, Query]:
    """Run data.query on every row of the files. Return its result, kept on disk, and its record.

    Its joins are checked on every row. The checks that run it many times use a sample.
    """
    sources = Sources(data)
    query, frames, notes = convert_query_files(files, data, target_type, sources.read_sample)
    with scratch_folder() as folder:
        tables = sources.store(query, files, notes, folder)
        with session() as database:
            tree = parse_select(database, query.sql)
        frames = _sample_by_key(tree, tables, frames, data)
        try:
            result = run_query(query, frames, [], data.limits, data.targets, (data.ids, split.time))
            query.for_labels = find_target_only_tables(result, data.targets, query, frames)
            notes += query.lookahead.notes if query.lookahead else []
        except NoRowsError:
            notes.append(
                "data.query gives no rows for a sample of its tables, so it could not be checked "
                "for reading the future."
            )
        limits = data.limits.for_streaming()
        with prefix_errors("data.query"), session(limits, folder) as database:
            for number, (name, table) in enumerate(tables.items()):
                _register(database, name, table, query, folder / f"sql-{number}.parquet")
            most_rows = max(limits.joined_rows, *map(len, tables.values()))
            notes += (join_notes := check_joins(database, tree, frames, most_rows))
            pieces = Spool(_fetch(order_result(database.sql(query.sql), tree), query, frames, data))
            if not pieces.count:
                raise EtabliError(" ".join(["it gives no rows.", *join_notes]))
    sampled = draw_sample(pieces.__iter__, data.limits.sample_rows, data.targets, 0)
    sampled.sample.notes = notes + sampled.sample.notes
    return sampled, query


def _sample_by_key(
    tree: Node, tables: dict[str, StoredTable], samples: Frames, data: Data
) -> Frames:
    """Return samples of the tables that keep all the rows of a key together, so that joins match.

    The key is the largest table's most varied column that the query joins or groups on.
    """
    largest = max(tables, key=lambda name: len(tables[name]))
    pairs, sample = find_key_pairs(tree, samples), samples[largest]
    named = [*collect_column_names(tree.get("group_expressions", [])), *data.ids]
    named += [column for pair in pairs for table, column in pair if table == largest]
    candidates = list(filter(None, (find_column(name, list(sample)) for name in named)))
    keys: dict[str, str] = {}
    if (
        candidates
        and sample[best := max(candidates, key=lambda n: sample[n].nunique())].nunique()
        >= FEWEST_KEYS
    ):
        keys[largest] = best
    for pair in [*pairs, *pairs]:  # the second pass reaches tables that are joined indirectly
        if any(keys.get(table) == column for table, column in pair):
            keys = dict(pair) | keys
    share = data.limits.sample_rows / len(tables[largest])
    return {
        name: table.iloc[hash_keys(table, keys[name]) < share].read()
        if name in keys and len(table) > table.sample_rows
        else read_sample(table)
        for name, table in tables.items()
    }


def _register(database: Any, name: str, table: StoredTable, query: Query, file: Path) -> None:
    """Write a table with the types and spellings that SQL sees, and give it its name in SQL."""
    pieces = (convert_table_for_sql(rows, query.tables[name]) for rows in iterate_batches(table))
    with pyarrow.parquet.ParquetWriter(file, (first := next(pieces)).schema) as writer:
        writer.write_table(first)
        for piece in pieces:
            writer.write_table(piece)
    path = file.as_posix().replace("'", "''")
    database.execute(f"CREATE VIEW {quote(name)} AS FROM read_parquet('{path}')")


def _read_frames(result: Any, rows: int) -> Iterator[pd.DataFrame]:
    """Yield a query's result in pieces, which have the dtypes that the whole result would have."""
    with session() as database:
        for batch in result.to_arrow_reader(rows):
            yield database.from_arrow(pyarrow.table(batch)).df()


def _fetch(result: Any, query: Query, frames: Frames, data: Data) -> Iterator[Table]:
    """Yield the query's result in pieces, without the labels that are not known yet."""
    rows = count_group_rows(data.limits.sample_rows, len(result.columns))
    line, blanked = 0, 0
    for frame in _read_frames(result, rows):
        if query.lookahead and (targets := [n for n in frame if find_column(n, data.targets)]):
            known = frame[targets[0]].count()
            blank_unfinished_labels(frame, data.targets, query.lookahead, frames)
            blanked += known - frame[targets[0]].count()
        piece = convert_result(frame)
        piece.cells.index += line
        line += len(frame)
        yield piece
    if blanked and query.lookahead:
        note = (
            f"The label looks {query.lookahead.span} ahead. It is therefore not known yet for "
            f"{counted(blanked, 'row')}, which get none."
        )
        yield Table(piece.cells[:0], notes=[note])
