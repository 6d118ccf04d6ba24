"""New files for a model of an event log, and the part of its recipe that the model keeps."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from etabli.core.errors import EtabliError, listing
from etabli.data.events.building import build_later_table
from etabli.data.events.description import EventTable
from etabli.data.modality import NewRows, Wanted
from etabli.data.schema import Schema, find_column
from etabli.data.tables.later_files import conform, read_later_pieces
from etabli.data.tables.readers.declared import move_index_to_columns
from etabli.data.tables.readers.table import Table, concat_tables, from_frame
from etabli.data.tables.sql.session import collect_column_names, parse_select, session
from etabli.data.tables.sql.tables import Query, add_absent_columns, read_later_tables, spell_alike
from etabli.data.unused_values import remove_unused_values
from etabli.settings.sections import ReadOptions


def read_new_events(
    rows: NewRows, schema: Schema, wanted: Wanted, options: ReadOptions
) -> Table | None:
    """Build the rows to predict from a folder of files, or from the main log alone.

    Return None if `rows` is not a log, but a table that has the features already.
    """
    query, needed = Query.model_validate(schema.details), schema.read_for(wanted.features)
    recipe = query.events
    assert recipe
    used, tables = _list_sources(recipe, needed)
    if isinstance(rows, Path) and rows.is_dir():
        frames, notes = read_later_tables(rows, query, used, set(query.tables) - tables, options)
    elif log := _read_main_log(rows, query, options):
        if others := sorted(tables - {recipe.main}):
            raise EtabliError(
                f"the model also reads {listing(others)}. Give a folder that has all the files."
            )
        main = query.tables[recipe.main]
        columns = [name for name in main.columns if name.lower() in used]
        events, notes = conform(log, main, columns, options)
        frames = {
            name: add_absent_columns(events if name == recipe.main else pd.DataFrame(), table)
            for name, table in query.tables.items()
        }
        spell_alike(query, frames)
    elif wanted.at:
        raise EtabliError(f"--at needs the log of events, with its {recipe.logs[recipe.main]!r}.")
    else:
        return None
    table = build_later_table(query, frames, schema, needed, wanted.at, options.limits)
    table.notes = notes + table.notes
    return table


def _read_main_log(rows: NewRows, query: Query, options: ReadOptions) -> Table | None:
    """Return the cells of a file or a DataFrame, or None if it lacks the main log's time."""
    assert query.events
    schema, time = query.tables[query.events.main], query.events.logs[query.events.main]
    if isinstance(rows, Path):
        pieces = iter(read_later_pieces(rows, schema, options, {}))
    else:
        pieces = iter([from_frame(move_index_to_columns(pd.DataFrame(rows)))])
    first = next(pieces)
    return concat_tables([first, *pieces]) if find_column(time, list(first.cells)) else None


def _list_sources(recipe: EventTable, needed: Collection[str]) -> tuple[set[str], set[str]]:
    """Return the columns, in lower case, and the tables that the `needed` ones come from."""
    aggregates = [
        aggregate for aggregate in (*recipe.features, recipe.label) if aggregate.name in needed
    ]
    expressions = [
        recipe.where or "1",
        *(sql for aggregate in aggregates for sql in (aggregate.sql, aggregate.per) if sql),
    ]
    with session() as database:
        names = collect_column_names(parse_select(database, "SELECT " + "\n, ".join(expressions)))
    tables = {recipe.main, *(aggregate.log for aggregate in aggregates)}
    for table, renaming in recipe.attributes.items():
        names += (columns := [column for column, name in renaming.items() if name in needed])
        tables |= {table} if columns else set()
    return {name.lower() for name in (*names, recipe.entity, *recipe.logs.values())}, tables


def seal_events(result: Schema, needed: Collection[str], public: Collection[str] | None) -> Query:
    """Return the recipe to store with a model, without the categories that it does not need."""
    query = Query.model_validate(result.details)
    recipe = query.events
    assert recipe
    recipe.features = [feature for feature in recipe.features if feature.name in needed]
    quoted = " ".join(
        [recipe.where or "", *(aggregate.sql for aggregate in (*recipe.features, recipe.label))]
    )
    for name, schema in query.tables.items():
        query.tables[name] = remove_unused_values(schema, [], [], public, quoted)
    return query
