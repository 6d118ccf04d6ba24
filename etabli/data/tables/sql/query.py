"""`data.query`: SQL that builds one table from several files, in training and on new files."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from etabli.core.errors import EtabliError, NoRowsError, choices, prefix_errors
from etabli.data.events.description import quote
from etabli.data.row_notes import prefix_note
from etabli.data.schema import Schema, find_column
from etabli.data.tables.readers.declared import declared_table
from etabli.data.tables.readers.reader import read_table
from etabli.data.tables.readers.table import Table
from etabli.data.tables.sql.joins import check_joins
from etabli.data.tables.sql.keys import find_text_keys, refuse_respelt_keys
from etabli.data.tables.sql.lookahead import Experiment, blank_unfinished_labels
from etabli.data.tables.sql.refusals import refuse_misspelt_labels, refuse_unrepeatable
from etabli.data.tables.sql.session import (
    Node,
    collect_column_names,
    parse_select,
    session,
    walk_nodes,
)
from etabli.data.tables.sql.tables import (
    Query,
    convert_file,
    find_table_file,
    read_later_tables,
    register_tables,
    table_name,
)
from etabli.data.unused_values import remove_unused_values
from etabli.settings.sections import (
    EVERY_COLUMN,
    ColumnType,
    Data,
    Limits,
    ReadOptions,
    Split,
    StatedType,
)


def find_query_files(sql: str, paths: list[Path]) -> dict[str, Path]:
    """Map each table that the query names to its file.

    Raises an error if the query is invalid, is not reproducible, or names a table that has no file.
    """
    with prefix_errors("data.query"), session() as database:
        refuse_unrepeatable(database, tree := parse_select(database, sql))
        nodes, files = list(walk_nodes(tree)), {}
        cte_names = {
            cte["key"].lower() for node in nodes for cte in node.get("cte_map", {}).get("map", [])
        }
        for name in (node["table_name"] for node in nodes if node.get("type") == "BASE_TABLE"):
            if path := find_table_file(name, paths):
                files[name.lower()] = path
            elif name.lower() not in cte_names:
                raise EtabliError(
                    f"there is no table {name!r}. Each file in data/raw/ is a table, named after "
                    "the file without its extension. Give a database as sqlite:///PATH. "
                    f"{choices(name, map(table_name, paths))}"
                )
    return files


def query_files(
    files: dict[str, Path], data: Data, target_type: ColumnType | None, split: Split | None
) -> tuple[Table, Query]:
    """Read and type each file, run data.query on them, and return its result and its record."""
    query, frames, notes = convert_query_files(files, data, target_type, read_table)
    identity = (data.ids, split.time) if split else None
    result = run_query(query, frames, notes, data.limits, data.targets, identity)
    query.for_labels = find_target_only_tables(result, data.targets, query, frames)
    return result, query


def convert_query_files(
    files: dict[str, Path],
    data: Data,
    target_type: ColumnType | None,
    read: Callable[[Path, Data], Table],
) -> tuple[Query, dict[str, pd.DataFrame], list[str]]:
    """Read each file with `read`. Return the query's record, the typed rows by table, and notes."""
    query, frames, notes, tables = Query(sql=str(data.query), tables={}), {}, [], {}
    for name, path in files.items():
        with prefix_errors(path.name):
            tables[name] = read(path, data)
    with session() as database:
        tree = parse_select(database, query.sql)
    text_key_places = find_text_keys(tree, {name: table.cells for name, table in tables.items()})
    for name, path in files.items():
        keys: dict[str, StatedType] = {
            column: "category" for key_table, column in text_key_places if key_table == name
        }
        file_settings = data.model_copy(
            update={"types": keys | data.types, "missing": _select_codes_before_query(data, tree)}
        )
        with prefix_errors(path.name):
            frames[name], query.tables[name], file_notes = convert_file(
                tables[name], file_settings, target_type
            )
        notes += [prefix_note(path.name, note) for note in file_notes]
    return query, frames, notes


def _select_codes_before_query(data: Data, tree: Node) -> dict[str, list[str]]:
    """Return the missing-value codes to apply before the query runs.

    A column that the query only passes on keeps its own codes, so that their indicators can be made
    from the result.
    """
    computed = [
        item
        for item in tree.get("select_list", [])
        if item["class"] != "COLUMN_REF" or item["alias"]
    ]
    read = [EVERY_COLUMN, *collect_column_names(tree | {"select_list": computed})]
    return {
        name: codes for name, codes in data.missing_codes.items() if find_column(name, set(read))
    }


def find_target_only_tables(
    table: Table, targets: list[str], query: Query, frames: dict[str, pd.DataFrame]
) -> list[str]:
    """Return the tables that affect only the targets, and no feature.

    Each table is emptied in turn and the query is run again, since SQL can build a target from a
    table in any number of ways.
    """

    if len(frames) < 2 or not any(find_column(name, targets) for name in table.cells):
        return []

    def features(given: dict[str, pd.DataFrame]) -> Any:
        """Return the row count and a hash of the result's features, or None if the query fails."""
        with suppress(EtabliError), session() as database:
            register_tables(database, query, given)
            result = database.sql(query.sql)
            others = [name for name in result.columns if not find_column(name, targets)]
            cells = ", ".join(map(quote, others))
            return result.aggregate(f"count(*), sum(hash({cells}))").fetchall()

    baseline = features(frames)  # This is None if the query fails.
    return [
        name
        for name, rows in frames.items()
        if baseline and features(frames | {name: rows[:0]}) == baseline
    ]


def run_query(
    query: Query,
    frames: dict[str, pd.DataFrame],
    notes: list[str],
    limits: Limits,
    targets: list[str],
    identity: tuple[list[str], str | None] | None = None,
) -> Table:
    """Check and run the query, and return its result with `notes` and any notes on its joins.

    Columns keep the types that the query gives them, and intervals become seconds. Raises an error
    if there are no rows. In training, `identity` holds data.id and split.time, and `query` gets a
    record of how it looks ahead. Labels whose window has not ended are made missing.
    """
    with prefix_errors("data.query"), session(limits) as database:
        tables = register_tables(database, query, frames)
        tree, result = parse_select(database, query.sql), database.sql(query.sql)
        refuse_misspelt_labels(
            tree, [pair for schema in query.tables.values() for pair in schema.columns.items()]
        )
        refuse_respelt_keys(tree, {name: table.to_pandas() for name, table in tables.items()})
        join_notes = check_joins(database, tree, frames, limits.joined_rows)
        frame = order_result(result, tree).df()
        if frame.empty:
            raise NoRowsError(" ".join(["it gives no rows.", *join_notes]))
        if identity:
            query.lookahead = Experiment(
                database, query.sql, tables, frame, targets, *identity
            ).run()
            notes = notes + (query.lookahead.notes if query.lookahead else [])
    if query.lookahead and targets:
        notes = notes + blank_unfinished_labels(frame, targets, query.lookahead, frames)
    table = convert_result(frame)
    table.notes = notes + join_notes
    return table


def order_result(result: Any, tree: Node) -> Any:
    """Sort a query's result unless it has ORDER BY, so that the split is the same on every run."""
    is_ordered = any(modifier["type"] == "ORDER_MODIFIER" for modifier in tree["modifiers"])
    return result if is_ordered else result.order("ALL")


def convert_result(frame: pd.DataFrame) -> Table:
    """Return rows of a query's result as a table with their types. Intervals become seconds."""
    for name, column in frame.select_dtypes("timedelta").items():
        frame[name] = column.dt.total_seconds()
    return declared_table(frame)


def rerun_query(
    folder: Path, result: Schema, needed: Collection[str], options: ReadOptions
) -> Table:
    """Run the training query on a folder of new files, and return its result.

    The files may lack the tables and columns that no `needed` column is computed from. `result` is
    the schema of the query's result in training.
    """
    query = Query.model_validate(result.details)
    with session() as database:
        used = _used_names(tree := parse_select(database, query.sql), result, needed)
    needs_labels = bool(set(result.targets) & set(needed))
    optional = [] if needs_labels else query.for_labels
    frames, notes = read_later_tables(
        folder, query, used, optional, options, partial(find_text_keys, tree)
    )
    return run_query(query, frames, notes, options.limits, result.targets if needs_labels else [])


def seal_query(result: Schema, needed: Collection[str], public: Collection[str] | None) -> Query:
    """Return the query to store with a model, without the categories that it does not need.

    Categories are kept only for the columns from which the query computes a `needed` column.
    """
    query = Query.model_validate(result.details)
    with session() as database:
        items = parse_select(database, query.sql).get("select_list", [])
    computed = [
        item
        for item in items
        if item["class"] != "COLUMN_REF" and find_column(item["alias"], needed)
    ]
    read = {name.lower() for name in collect_column_names(computed)}
    for name, schema in query.tables.items():
        sources = [column for column in schema.columns if column.lower() in read]
        query.tables[name] = remove_unused_values(schema, [], sources, public, query.sql)
    return query


def _used_names(tree: Node, result: Schema, needed: Collection[str]) -> set[str]:
    """Return the lower-case names that the query reads, except only for unneeded columns."""

    def is_spare(item: Node) -> bool:
        """Return whether an item of the SELECT list makes a column that is not needed."""
        name = item["alias"] or (item.get("column_names") or [""])[-1]
        return bool(column := find_column(name, result.columns)) and column not in needed

    kept = [item for item in tree.get("select_list", []) if not is_spare(item)]
    names = {
        name.lower() for name in (*collect_column_names(tree | {"select_list": kept}), *needed)
    }
    return names - {name.lower() for name in result.targets if name not in needed}
