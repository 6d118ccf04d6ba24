"""`data.events` on streamed logs. The entities are divided into lots that each fit in memory."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from etabli.core.errors import NoRowsError
from etabli.core.terminal import progress
from etabli.data.events.building import complete_recipe, compute_table
from etabli.data.events.recipe import start_recipe
from etabli.data.events.sources import align_entities, drop_unplaced_events, read_sources
from etabli.data.stored_table import StoredTable, in_memory
from etabli.data.streaming.sampling import Sampled, draw_sample
from etabli.data.streaming.scratch import Spool, scratch_folder
from etabli.data.streaming.sources import Sources, hash_keys
from etabli.data.streaming.writing import write_in_order
from etabli.data.tables.readers.table import Table
from etabli.data.tables.sql.tables import Query
from etabli.settings.sections import Data

SAMPLES_IN_A_LOT = 3  # a lot has about this many times data.limits.sample_rows events


def stream_event_table(paths: list[Path], data: Data) -> tuple[Sampled, Query, list[Path]]:
    """Build the rows of every cut-off from every event. Return them, their recipe and the files.

    The cut-offs follow from all the events' times. The features are chosen on the first lot.
    """
    assert data.events
    sources, entity = Sources(data), data.events.entity
    query, _, files, notes = read_sources(paths, data, sources.read_sample)
    with scratch_folder() as folder:
        tables = sources.store(query, dict(zip(query.tables, files, strict=True)), notes, folder)
        count = -(-sum(map(len, tables.values())) // (SAMPLES_IN_A_LOT * data.limits.sample_rows))
        lots = {
            name: _divide(table, entity, count, folder / f"lots-{number}.parquet")
            for number, (name, table) in enumerate(tables.items())
        }

        def read_lot(number: int) -> dict[str, pd.DataFrame]:
            """Read one lot's rows of every table."""
            return {
                n: rows.read(*starts[number : number + 2]) for n, (rows, starts) in lots.items()
            }

        frames = read_lot(0)
        recipe = query.events = start_recipe(data, query, frames)
        timelines = {
            log: in_memory(tables[log][[entity, time]]) for log, time in recipe.logs.items()
        }
        notes += drop_unplaced_events(timelines, recipe)
        drop_unplaced_events(frames, recipe)
        notes += align_entities(frames, recipe)
        cutoffs, names = complete_recipe(data, query, frames, timelines, notes)
        del timelines

        def compute_lots() -> Iterator[Table]:
            """Yield each lot's rows, with line numbers that continue."""
            line, failure = 0, None
            for number in progress(range(count), count, "Entities"):
                drop_unplaced_events(frames := read_lot(number), recipe)
                align_entities(frames, recipe)
                try:
                    piece = compute_table(
                        query, frames, cutoffs, names, data.limits.for_streaming()
                    )
                except NoRowsError as error:
                    failure = error
                    continue
                piece.cells.index += line
                line += len(piece.cells)
                yield piece
            if failure and not line:
                raise failure

        pieces = Spool(compute_lots())
    sampled = draw_sample(pieces.__iter__, data.limits.sample_rows, data.targets, 0)
    sampled.sample.notes = notes
    return sampled, query, files


def _divide(
    table: StoredTable, entity: str, count: int, file: Path
) -> tuple[StoredTable, list[int]]:
    """Write a table sorted by lot. Return it with the position at which each lot starts.

    Rows with no entity are left out, since there may be more of them than fit in one lot.
    """
    table = table.iloc[table[entity].notna().to_numpy()]
    lots = (hash_keys(table, entity) * count).astype(np.int32).clip(max=count - 1)
    write_in_order(table, np.argsort(lots, kind="stable"), file)
    return StoredTable.open(file), np.cumsum([0, *np.bincount(lots, minlength=count)]).tolist()
