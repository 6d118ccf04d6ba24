"""`data.events`: the table for training, and the rows for a prediction, from raw files."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from etabli.core.errors import EtabliError, NoRowsError, counted, prefix_errors
from etabli.data.events.aggregation import Aggregator
from etabli.data.events.cutoffs import choose_cutoffs, find_extent, list_cutoffs
from etabli.data.events.description import EventTable
from etabli.data.events.recipe import add_attributes, add_features, start_recipe
from etabli.data.events.sources import align_entities, drop_unplaced_events, read_sources
from etabli.data.schema import Schema
from etabli.data.spans import DAY, to_duration, to_offset
from etabli.data.tables.readers.declared import declared_table
from etabli.data.tables.readers.table import Table, as_text
from etabli.data.tables.sql.refusals import refuse_misspelt_labels
from etabli.data.tables.sql.session import parse_select, session
from etabli.data.tables.sql.tables import Query, register_tables
from etabli.data.time_split import parse_time
from etabli.settings.sections import CUTOFF, Data, Limits

SILENT_INTERVALS, SILENT_DAYS, MANY_EVENTS = 8, 3, 100
MANY_ENTITIES = 30  # fewer may all be new, so that their log is rightly short
Frames = dict[str, pd.DataFrame]


def build_training_table(paths: list[Path], data: Data) -> tuple[Table, Query, list[Path]]:
    """Build the labelled rows of every cut-off. Return them, their recipe, and the files read."""
    assert data.events
    query, frames, files, notes = read_sources(paths, data)
    recipe = query.events = start_recipe(data, query, frames)
    notes += drop_unplaced_events(frames, recipe) + align_entities(frames, recipe)
    cutoffs, names = complete_recipe(data, query, frames, frames, notes)
    table = compute_table(query, frames, cutoffs, names, data.limits)
    table.notes = notes
    return table, query, files


def complete_recipe(
    data: Data, query: Query, frames: Frames, timelines: Frames, notes: list[str]
) -> tuple[dict[pd.Timestamp, bool], list[str]]:
    """Choose the cut-offs and the columns of the training table, and add to `notes`.

    `timelines` has the time of every event, whereas `frames` may have only some entities.
    """
    recipe = query.events
    assert recipe
    start, end = _find_main_extent(timelines, recipe, notes)
    notes += _describe_short_logs(timelines, recipe, recipe.logs, end)
    cutoffs, cutoff_notes = choose_cutoffs(
        recipe, start, _find_log_end(timelines, recipe, recipe.label.log, end)
    )
    recipe.start, recipe.first_cutoff = as_text(start), as_text(cutoffs[0])
    add_features(recipe, data, query, frames)
    notes += cutoff_notes + add_attributes(recipe, data, query, frames)
    attributes = (name for columns in recipe.attributes.values() for name in columns.values())
    return dict.fromkeys(cutoffs, True), [*recipe.computed, *attributes]


def build_later_table(
    query: Query,
    frames: Frames,
    result: Schema,
    needed: Collection[str],
    at: str | None,
    limits: Limits,
) -> Table:
    """Build the `needed` columns at the time `at`, which by default is just after the last event.

    If the label is needed, the table also has every cut-off whose label window has ended.
    """
    recipe = query.events
    assert recipe
    notes = drop_unplaced_events(frames, recipe) + align_entities(frames, recipe)
    start, end = _find_main_extent(frames, recipe, notes)
    now = parse_time(at, True, "--at") if at else end
    if now > end + max(DAY, to_duration(recipe.horizon) / 10):
        notes.append(
            f"The log ends just before {as_text(end)}, so every entity looks idle from then until "
            f"{as_text(now)}. If there are later events, add them."
        )
    notes += _check_history(frames[recipe.main], recipe, start, now)
    read = {feature.log for feature in recipe.features if feature.name in needed}
    if stale := _describe_short_logs(frames, recipe, read, min(now, end)):
        raise EtabliError(f"{stale[0]} Add its later events, or give an earlier date with --at.")
    cutoffs = {now: False}
    if set(result.targets) & set(needed):
        last = _find_log_end(frames, recipe, recipe.label.log, end)
        earlier = list_cutoffs(
            recipe.model_copy(update={"cutoffs": _find_step(recipe)}),
            pd.Timestamp(recipe.first_cutoff),
            last,
        )
        earlier = earlier.union(list_cutoffs(recipe, pd.Timestamp(recipe.first_cutoff), last))
        cutoffs = (
            dict.fromkeys(
                earlier[(earlier + to_offset(recipe.horizon) <= last) & (earlier > start)], True
            )
            | cutoffs
        )
    table = compute_table(query, frames, cutoffs, needed, limits)
    table.notes = notes
    return table


def _find_step(recipe: EventTable) -> str:
    """Return the step between later cut-offs. After a list of dates, it is the horizon."""
    return recipe.cutoffs if isinstance(recipe.cutoffs, str) else recipe.horizon


def _find_main_extent(
    frames: Frames, recipe: EventTable, notes: list[str]
) -> tuple[pd.Timestamp, pd.Timestamp]:
    """Return the start and the end of the main log, and add a note on any stray late events."""
    times = frames[recipe.main][recipe.logs[recipe.main]]
    if times.empty:
        raise EtabliError(
            f"{recipe.main} has no event with both a {recipe.entity} and a {times.name}."
        )
    start, end = find_extent(times, recipe.horizon)
    if len(strays := times[times >= end]):
        notes.append(
            f"The log is taken to end just before {as_text(end)}. Only "
            f"{counted(len(strays), 'event')} came much later, first on line {strays.index[0]} "
            f"({as_text(strays.iloc[0])!r})."
        )
    return start, end


def _find_log_end(frames: Frames, recipe: EventTable, log: str, end: pd.Timestamp) -> pd.Timestamp:
    """Return the time up to which a log is complete: `end`, unless it plainly stops earlier.

    A log of rare events, such as cancellations, is silent for a while without having stopped.
    """
    times = frames[log][recipe.logs[log]]
    if log == recipe.main or len(times) < 2:
        return end
    start, own_end = find_extent(times, recipe.horizon)
    silence = max(SILENT_DAYS * DAY, SILENT_INTERVALS * (own_end - start) / len(times))
    return own_end if end - own_end > silence else end


def _describe_short_logs(
    frames: Frames, recipe: EventTable, logs: Collection[str], end: pd.Timestamp
) -> list[str]:
    """Return a sentence for each of these logs that stops before `end`."""
    ends = {log: _find_log_end(frames, recipe, log, end) for log in recipe.logs if log in logs}
    return [
        f"{log} ends just before {as_text(own)}, long before {as_text(end)}, so every entity looks "
        "idle in it from then on."
        for log, own in ends.items()
        if own < end and (log == recipe.label.log or len(frames[log]) >= MANY_EVENTS)
    ]


def _check_history(
    log: pd.DataFrame, recipe: EventTable, start: pd.Timestamp, now: pd.Timestamp
) -> list[str]:
    """Refuse a log of only the latest events, and note one that starts later than before."""
    begun = pd.Timestamp(recipe.start)
    if log[recipe.entity].nunique() < MANY_ENTITIES or start <= begun + to_duration(recipe.horizon):
        return []
    lead = (
        f"begins on {as_text(start)}, but the model learned from a log that began on "
        f"{recipe.start}."
    )
    if now - start < pd.Timestamp(recipe.first_cutoff) - begun:
        raise EtabliError(
            f"the log {lead} Its features count each entity's whole history, so give the earlier "
            "events too."
        )
    return [
        f"The log {lead} If these entities have earlier events, add them, or their features are "
        "too low."
    ]


def compute_table(
    query: Query,
    frames: Frames,
    cutoffs: dict[pd.Timestamp, bool],
    names: Collection[str],
    limits: Limits,
) -> Table:
    """Compute the columns `names` at each cut-off. `cutoffs` says whether each has a label."""
    recipe = query.events
    assert recipe
    with prefix_errors("data.events"), session(limits) as database:
        register_tables(database, query, {log: frames[log] for log in recipe.logs})
        written = [recipe.where or "1", recipe.label.sql, *(f.sql for f in recipe.features)]
        columns = [pair for log in recipe.logs for pair in query.tables[log].columns.items()]
        refuse_misspelt_labels(parse_select(database, "SELECT " + "\n, ".join(written)), columns)
        aggregator, parts = Aggregator(database, recipe, names), list[pd.DataFrame]()
        for cutoff, is_labelled in cutoffs.items():
            parts.append(aggregator.compute(cutoff, is_labelled))
            if sum(map(len, parts)) > limits.joined_rows:
                raise EtabliError(
                    f"the table has over {limits.joined_rows:,} rows, the limit of "
                    "data.limits.joined_rows. Use fewer cut-offs, or set `active`."
                )
            if is_labelled:
                parts[-1][recipe.label.name] = _complete_labels(parts[-1][recipe.label.name])
    if not (parts := [part for part in parts if len(part)]):
        within = f"in the {recipe.active} " * bool(recipe.active)
        raise NoRowsError(
            f"no {recipe.entity} has an event {within}before {as_text(max(cutoffs))}."
        )
    rows = _join_attributes(pd.concat(parts, ignore_index=True), frames, recipe, names)
    order = [
        recipe.entity,
        CUTOFF,
        *(name for name in names if name in rows and name != recipe.label.name),
    ]
    labelled = [recipe.label.name] * (recipe.label.name in names)
    return declared_table(rows.reindex(columns=list(dict.fromkeys([*order, *labelled]))))


def _complete_labels(labels: pd.Series) -> pd.Series:
    """Return the labels in a type that allows missing values. A condition on no event is false."""
    return (
        labels.astype("boolean").fillna(False)
        if labels.dtype.kind == "b"
        else labels.convert_dtypes()
    )


def _join_attributes(
    rows: pd.DataFrame, frames: Frames, recipe: EventTable, names: Collection[str]
) -> pd.DataFrame:
    """Add each entity's attributes. A date becomes its age at the cut-off, if it has passed."""
    for table, renaming in recipe.attributes.items():
        wanted = {column: name for column, name in renaming.items() if name in names}
        attributes = (
            frames[table].dropna(subset=recipe.entity).drop_duplicates([recipe.entity, *wanted])
        )
        if (is_repeated := attributes[recipe.entity].duplicated()).any():
            raise EtabliError(
                f"{table} must have one row for each {recipe.entity}, but line "
                f"{attributes.index[is_repeated][0]} repeats one with other values."
            )
        attributes = attributes.set_index(recipe.entity)[list(wanted)].rename(columns=wanted)
        rows = rows.join(attributes, on=recipe.entity)
    for name in (name for name in recipe.ages if name in rows):
        ages = (rows[CUTOFF] - rows[name]) / DAY
        rows[name] = ages.where(ages > 0)
    return rows
