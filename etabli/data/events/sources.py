"""The files of data.events: the logs, and the tables with one row for each entity."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from etabli.core.errors import EtabliError, choices, counted, listing, prefix_errors
from etabli.data.column_names import is_identifier, split_column_name
from etabli.data.events.description import EventTable
from etabli.data.row_notes import prefix_note
from etabli.data.schema import find_column
from etabli.data.tables.columns.labels import tidy_ids
from etabli.data.tables.readers.reader import read_table
from etabli.data.tables.readers.table import Table
from etabli.data.tables.sql.tables import Query, convert_file, table_name
from etabli.settings.sections import Data, StatedType

Frames = dict[str, pd.DataFrame]
CODES = {"no", "nr", "number", "code", "key", "sku", "zip", "postcode"}
FEW_MATCHES = 0.5  # of the main log's entities


def read_sources(
    paths: list[Path], data: Data, read: Callable[[Path, Data], Table] = read_table
) -> tuple[Query, Frames, list[Path], list[str]]:
    """Read and type every file. Return their schemas, their rows, their paths and notes."""
    assert data.events
    events, query, frames, notes = data.events, Query(sql="", tables={}), {}, []
    paths = [
        file
        for path in paths
        for file in (sorted(path.glob("[!.~]*")) if path.is_dir() else [path])
    ]
    time_names = [events.time] if isinstance(events.time, str) else list(events.time.values())
    for path in paths:
        if (name := table_name(path).lower()) in frames:
            raise EtabliError(f"two files would both be the table {name}. Rename one.")
        with prefix_errors(path.name):
            table = read(path, data)
            if not (entity := find_column(events.entity, present := list(table.cells))):
                raise EtabliError(
                    f"data.events.entity: there is no column {events.entity!r}, which every file "
                    f"needs. {choices(events.entity, present)}"
                )
            if entity != events.entity:  # so that it has one name in every table
                table = replace(
                    table,
                    cells=table.cells.rename(columns={entity: events.entity}),
                    declared={
                        events.entity if n == entity else n: t for n, t in table.declared.items()
                    },
                )
                entity, present = events.entity, list(table.cells)
            # Codes are names, however much they look like numbers.
            types: dict[str, StatedType] = {n: "category" for n in present if _is_code(n)}
            types |= {n: "date" for n in present if find_column(n, time_names)}
            stated = {
                n: type_ for key, type_ in data.types.items() if (n := find_column(key, present))
            }
            settings = data.model_copy(
                update={"types": types | stated | {entity: "text"}, "target": None}
            )
            frames[name], query.tables[name], file_notes = convert_file(table, settings, None)
        notes += [prefix_note(path.name, note) for note in file_notes]
    return query, frames, paths, notes


def _is_code(name: str) -> bool:
    """Return whether a column's name says that it holds codes, such as InvoiceNo or item_code."""
    words = split_column_name(name)
    return is_identifier(name) or (bool(words) and words[-1] in CODES)


def drop_unplaced_events(frames: Frames, recipe: EventTable) -> list[str]:
    """Drop the events with no entity or no time, in place, and return notes that count them."""
    notes = []
    for name, rows in frames.items():
        # An export through floats writes the id 17850 as 17850.0.
        rows[recipe.entity] = tidy_ids(rows[recipe.entity])
        for column in (recipe.entity, recipe.logs[name]) if name in recipe.logs else ():
            if count := int((is_absent := rows[column].isna()).sum()):
                notes.append(
                    f"{name}: left out {counted(count, 'event')} with no {column}, first on line "
                    f"{rows.index[is_absent][0]}."
                )
                rows = rows[~is_absent]
        frames[name] = rows
    return notes


def align_entities(frames: Frames, recipe: EventTable) -> list[str]:
    """Spell the other tables' entities as the main log does, in place, and return notes.

    Letter case and leading zeros may differ between files. Raise EtabliError if nothing matches.
    """
    known, notes = pd.Series(frames[recipe.main][recipe.entity].unique()), []

    def simplify(ids: pd.Series) -> pd.Series:
        """Return the ids in lower case, and without leading zeros."""
        return ids.str.casefold().str.lstrip("0")

    spellings = known.set_axis(simplify(known))
    spellings = spellings[~spellings.index.duplicated(keep=False)]
    for name, rows in frames.items():
        if name == recipe.main or rows.empty or known.empty:
            continue
        ids = rows[recipe.entity]
        ids = ids.where(ids.isin(known), simplify(ids).map(spellings).astype("str").fillna(ids))
        frames[name], share = rows.assign(**{recipe.entity: ids}), known.isin(ids).mean()
        if not share and len(rows) > 10 and len(known) > 10:
            raise EtabliError(
                f"no {recipe.entity} of {recipe.main} is in {name}: the first has "
                f"{listing(map(repr, known[:2]))}, and the second {listing(map(repr, ids[:2]))}. "
                "Write them in the same way in both files."
            )
        if share < FEW_MATCHES and name not in recipe.logs:
            notes.append(
                f"{name} has a row for only {share:.0%} of the log's {recipe.entity} values."
            )
    return notes
