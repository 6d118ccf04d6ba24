"""The reading of data.events: which file is what, and which columns the table gets."""

import pandas as pd

from etabli.core.errors import EtabliError, choices, listing
from etabli.data.audit.useless_columns import find_useless_columns
from etabli.data.events.aggregation import check_aggregate, check_condition
from etabli.data.events.description import Aggregate, EventTable
from etabli.data.events.features import choose_windows, list_features
from etabli.data.schema import find_column
from etabli.data.spans import DAY
from etabli.data.tables.readers.table import unique_names
from etabli.data.tables.sql.tables import Query
from etabli.settings.sections import CUTOFF, Data, Events

Frames = dict[str, pd.DataFrame]
LATE_DATES = 0.02  # of the entities; a few dates after an entity's events may be mistakes


def start_recipe(data: Data, query: Query, frames: Frames) -> EventTable:
    """Return a recipe with the logs and the label, but no features yet."""
    events = data.events
    assert events
    logs = {name: _find_time(name, events, frames[name]) for name in _list_logs(events, frames)}
    entity = str(find_column(events.entity, list(frames[next(iter(logs))])))
    for name, schema in query.tables.items():
        if name in logs and find_column(CUTOFF, schema.columns):
            raise EtabliError(
                f"data.events: {name} has a column {CUTOFF}, a name that the table needs. Rename "
                "it."
            )
    if events.where:
        check_condition(events.where)
    return EventTable(
        entity=entity,
        logs=logs,
        label=_read_aggregate(data.targets[0], events.label, "data.events.label", logs, query),
        **events.model_dump(include={"cutoffs", "horizon", "active", "where"}),
    )


def _list_logs(events: Events, frames: Frames) -> list[str]:
    """List the logs: those that `table` names, and then any file in which entities recur."""
    named = []
    for name in events.table:
        if not (match := find_column(name.lower(), frames)):
            raise EtabliError(
                f"data.events.table: there is no table {name!r}. A table is named after its file, "
                f"without the extension. {choices(name, frames)}"
            )
        named.append(match)
    recurring = (
        [
            name
            for name, rows in frames.items()
            if rows.drop_duplicates()[find_column(events.entity, list(rows))]
            .dropna()
            .duplicated()
            .any()
        ]
        if len(frames) > max(len(named), 1)
        else list(frames)
    )
    if not named and len(recurring) != 1:
        raise EtabliError(
            f"data.events.table: name the main log. Choose from: {listing(recurring or frames)}."
        )
    return list(dict.fromkeys([*named, *recurring]))


def _find_time(log: str, events: Events, rows: pd.DataFrame) -> str:
    """Return a log's time column: the one that `time` names, or else its only column of dates."""
    stated = events.time
    if isinstance(stated, dict):
        stated = stated.get(find_column(log, stated) or "", "")
    dates = list(rows.select_dtypes("datetime"))
    is_main = not events.table or bool(find_column(log, events.table[:1]))
    if name := find_column(stated, dates) or (
        dates[0] if len(dates) == 1 and not is_main else None
    ):
        return name
    raise EtabliError(
        f"data.events.time: {log} is read as a log, since it has several rows for one "
        f"{events.entity}, but it has no column of times {stated!r}. Name each log's own, as in "
        f"time: {{{log}: COLUMN}}. {choices(stated, dates or list(rows))}"
    )


def _read_aggregate(
    name: str, sql: str, setting: str, logs: dict[str, str], query: Query
) -> Aggregate:
    """Check a user's aggregate, and assign it to the first log that has the most of its columns."""
    sql, read = check_aggregate(sql, setting)
    log = max(
        logs, key=lambda log: sum(bool(find_column(n, query.tables[log].columns)) for n in read)
    )
    columns = [*query.tables[log].columns, CUTOFF]
    if (
        "->" not in sql
        and "lambda" not in sql
        and (unknown := [n for n in read if not find_column(n, columns) and n != "main"])
    ):
        raise EtabliError(
            f"{setting}: {log} has no column {unknown[0]!r}. {choices(unknown[0], columns)}"
        )
    return Aggregate(name=name, log=log, sql=sql, grows=CUTOFF not in map(str.lower, read))


def add_features(recipe: EventTable, data: Data, query: Query, frames: Frames) -> None:
    """List the automatic features of every log, and the user's own, in the recipe."""
    assert data.events
    windows, first = (
        data.events.windows or choose_windows(recipe.horizon),
        pd.Timestamp(recipe.first_cutoff),
    )
    sources = [name for schema in query.tables.values() for name in schema.columns]
    features = [
        _read_aggregate(name, sql, f"data.events.features.{name}", recipe.logs, query)
        for name, sql in data.events.features.items()
    ]
    taken = [recipe.entity, CUTOFF, recipe.label.name]
    for feature in features:
        if find_column(feature.name, taken):
            raise EtabliError(
                f"data.events.features: the name {feature.name!r} is taken. Choose another."
            )
        taken.append(feature.name)
    for log, time in recipe.logs.items():
        schema, rows = query.tables[log], frames[log]
        columns = [
            name
            for name, column in schema.columns.items()
            if not find_column(name, [recipe.entity, time, *data.ignore]) and not column.is_index
        ]
        history = first - pd.Timestamp(recipe.start)
        for feature in list_features(
            log, time, columns, rows[rows[time] < first], schema, windows, history
        ):
            prefix = f"{log}_" * (log != recipe.main)
            taken.append(unique_names([*taken, prefix + feature.name])[-1])
            features.append(feature.model_copy(update={"name": taken[-1]}))
    recipe.features = features
    known = [*taken, *sources, *data.derive]
    if unknown := [
        name
        for name in data.ignore
        if not find_column(name.removeprefix("days_since_"), known) and name not in known
    ]:
        raise EtabliError(
            f"data.ignore: there is no column {unknown[0]!r}. {choices(unknown[0], known)}"
        )


def add_attributes(recipe: EventTable, data: Data, query: Query, frames: Frames) -> list[str]:
    """List the columns of the tables that are not logs in the recipe, and return notes.

    A date that often lies after its entity's first event was filled in later, and is left out.
    """
    log, notes = frames[recipe.main], []
    firsts = log.groupby(recipe.entity)[recipe.logs[recipe.main]].min().dt.ceil("D") + DAY
    taken = [recipe.entity, CUTOFF, *recipe.computed]
    for table in (name for name in frames if name not in recipe.logs):
        rows, recipe.attributes[table] = frames[table], {}
        # In the finished table each value recurs at every cut-off, and no longer looks like an id.
        types = {name: column.held_as for name, column in query.tables[table].columns.items()}
        useless, _ = find_useless_columns(rows, types, set(), [], set())
        identifying = {finding.column for finding in useless if finding.kind == "identifier"}
        for name, column in query.tables[table].columns.items():
            if find_column(name, [recipe.entity]) or column.is_index:
                continue
            reason = "it has the label's name" if find_column(name, data.targets) else None
            if name in identifying and not find_column(name, [*data.types, *data.ignore]):
                reason = f"it only identifies each {recipe.entity}"
            if column.type == "date":
                dated = rows.dropna(subset=name)
                if (dated[name] > dated[recipe.entity].map(firsts)).mean() > LATE_DATES:
                    reason = "it is often after the entity's first event, so it was filled in later"
            if reason:
                notes.append(f"{table}: {name} is left out, since {reason}.")
                continue
            taken.append(
                unique_names([*taken, f"days_since_{name}" if column.type == "date" else name])[-1]
            )
            if column.type == "date" and find_column(name, data.ignore):
                continue
            recipe.attributes[table][name] = taken[-1]
            recipe.ages += [taken[-1]] * (column.type == "date")
        if names := list(recipe.attributes[table]):
            notes.append(
                f"{table} is joined as it is today: {listing(names, 8)}. If one of these was "
                "changed after the events, it leaks the future. Add it to data.ignore."
            )
    return notes
