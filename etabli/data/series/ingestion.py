"""The reading of a long or a wide table as time series, with frequency, season and horizon."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, listing, prefix_errors
from etabli.data.dataset import Dataset, Suggestion
from etabli.data.schema import Column, find_column
from etabli.data.series.arrangement import (
    Arrangement,
    count_steps_left,
    melt_to_long_form,
)
from etabli.data.series.description import LEFT, SO_FAR, Series, number_series
from etabli.data.series.frequency import Frequency
from etabli.data.series.frequency_inference import (
    find_open_slots,
    infer_frequency,
    refuse_far_times,
)
from etabli.data.series.roles import infer_keys, infer_targets, refuse_two_roles
from etabli.data.series.season import count_steps_to_show, detect_season
from etabli.data.series.time_column import TimeColumn, number_rows, read_with_times
from etabli.data.series.times import shift_times
from etabli.data.series.transactions import (
    are_regular_readings,
    find_event_columns,
    infer_repeats_and_gaps,
)
from etabli.data.series.whole_periods import Activity
from etabli.data.tables.ingestion import apply_where
from etabli.data.tables.origin import read_origin
from etabli.data.tables.readers.table import unique_names
from etabli.settings.sections import Data, Split

USUAL_HORIZON = 10  # the default for series without a season
WIDE_KEY, WIDE_TARGET, ROW_NUMBER = "series", "value", "step"


def ingest_series(paths: list[Path], data: Data, split: Split) -> Dataset:
    """Read the data as time series in long form, sorted by series and by time.

    Whatever the settings do not state is inferred. The description of the series, and the findings
    for the audit, are stored in the schema's details.
    """
    # A key is a category even if it looks numeric: store 7 is a name, not a quantity.
    category_types = {
        name: "category" for name in data.series if not find_column(name, data.derive)
    }
    data = data.model_copy(update={"types": data.types | category_types})
    dataset, time_column = read_with_times(read_origin(paths, data, "number"), data, split)
    # The offsets must be filtered by data.where too. They borrow LEFT, which is not in use yet.
    dataset.rows[LEFT] = time_column.offsets
    offsets = apply_where(dataset, data).rows.pop(LEFT).to_numpy()
    series = _assign_columns(dataset, time_column, data, split)
    rows, schema = dataset.rows, dataset.schema
    if "series" in dataset.suggested:  # the calendar can be judged only within each series
        suggestion = dataset.suggested["series"]
        dataset = ingest_series(
            paths, data.model_copy(update={"series": json.loads(suggestion.value)}), split
        )
        dataset.suggested = {"series": suggestion} | dataset.suggested
        dataset.source.notes.append(f"data.series is taken to be {suggestion.value}.")
        return dataset
    with prefix_errors("split.time"):
        refuse_far_times(rows[series.time].dropna())
    arrangement, placed = _place_rows(rows, offsets, series, data)
    are_readings = are_regular_readings(melt_to_long_form(rows, series), series)
    if inferred := infer_repeats_and_gaps(placed, series, data, are_readings):
        dataset.suggested |= inferred
        data = data.model_copy(update={key: answer.value for key, answer in inferred.items()})
        arrangement, placed = _place_rows(rows, offsets, series, data)
        arrangement.notes += [
            f"data.{key} is taken to be {answer.value}, since {answer.reason}."
            for key, answer in inferred.items()
        ]
    weight = [schema.column(data.weight, "data.weight")] if data.weight else []
    if of_events := find_event_columns(placed, series, [*series.known, *weight]):
        series.unused += of_events
        arrangement.notes.append(
            f"Left out, since they describe single rows, not periods: {listing(of_events, 12)}."
        )
    rows = count_steps_left(arrangement.complete(placed), series)
    if series.repeats or series.gaps == "zero":
        dataset.read_rows = len(dataset.rows)
        empty = ", and a period with no row counts as 0" * (series.gaps == "zero")
        arrangement.notes.append(f"The {len(placed):,} rows are grouped into periods{empty}.")
    arrangement.require_filled(rows)
    arrangement.name_silent_groups(rows)
    series.unfinished_at = arrangement.last_time if SO_FAR in rows else None
    # Rows after a series' last value matter only for covariates, a new series or a period's start.
    has_part = rows[SO_FAR].notna() if SO_FAR in rows else False
    is_new = rows[LEFT].groupby(series.codes(rows)).transform("max") < 0
    rows = rows if series.known else rows[(rows[LEFT] >= 0) | is_new | has_part]
    if series.origins == "shared":
        steps = series.steps(rows)
        rows = rows.assign(**{LEFT: steps[rows[LEFT] == 0].max() - steps})
    dataset.source.notes += arrangement.notes + _infer_season_and_horizon(rows, series, data, split)
    dataset.rows, schema.targets, schema.modality = rows, [series.target], "series"
    findings = list(map(asdict, arrangement.findings))
    schema.details = {"series": series.model_dump(), "findings": findings}
    return dataset


def _assign_columns(dataset: Dataset, time_column: TimeColumn, data: Data, split: Split) -> Series:
    """Return a description of the series with their time, keys and target, but no calendar yet.

    Modifies `dataset`: its keys become text, and its schema becomes that of the long form.
    """
    schema = dataset.schema
    keys = [schema.column(name, "data.series") for name in data.series]
    rows = dataset.rows = convert_keys_to_text(dataset.rows, keys)
    if not (time := time_column.name):
        time = unique_names([*schema.columns, ROW_NUMBER])[-1]
        rows[time], schema.columns[time] = (
            number_rows(number_series(rows, keys)),
            Column(type="number"),
        )
        dataset.source.notes.append(
            "No column holds a time, so the rows are taken in order as the steps, oldest first."
        )
    ignored = [schema.column(name, "data.ignore") for name in data.ignore]
    weight = [schema.column(data.weight, "data.weight")] if data.weight else []
    known = [schema.column(name, "data.known") for name in data.known]
    roles = {"split.time": [time], "data.series": keys, "data.known": known, "data.weight": weight}
    refuse_two_roles(roles | {"data.target": schema.targets, "data.ignore": ignored})
    parts = [n for n in schema.read_for([time]) if n not in (time, *keys, *known, *schema.targets)]
    others = rows.drop(columns=list({*schema.targets, *ignored, *weight, *parts}))
    if "series" not in data.model_fields_set and (inferred_keys := infer_keys(others, time)):
        reason = f"that tells apart the rows that have the same {time}"
        dataset.suggested["series"] = Suggestion(
            json.dumps(inferred_keys, ensure_ascii=False), reason
        )
    has_keys = bool(keys or "series" in dataset.suggested)
    taken = [time, *keys, *known, *ignored, *weight, *parts]
    targets = schema.targets or infer_targets(schema, taken, has_keys)
    series = Series(
        read=schema.model_copy(deep=True, update={"targets": []}),
        time=time,
        keys=keys,
        target=targets[0],
        frequency=Frequency(unit="number", size=1),
        known=known,
        origins=split.origins,
        period_form=time_column.period_form,
        is_in_row_order=not time_column.name,
        unused=parts,
    )
    if time_column.period_form:
        schema.columns[time] = schema.columns[time].model_copy(update={"type": "date"})
    if len(targets) > 1:
        key, series.target = unique_names([*schema.columns, WIDE_KEY, WIDE_TARGET])[-2:]
        series.keys, series.wide = [*keys, key], targets
        schema.columns = {n: column for n, column in schema.columns.items() if n not in targets}
        schema.columns |= {key: Column(type="category"), series.target: Column(type="number")}
        dataset.source.notes.append(
            f"Each of these columns is forecast as a series: {listing(map(repr, targets), 8)}."
        )
    series.totals = [[schema.column(n, "data.totals") for n in names] for names in data.totals]
    return series


def _place_rows(
    rows: pd.DataFrame, offsets: np.ndarray, series: Series, data: Data
) -> tuple[Arrangement, pd.DataFrame]:
    """Choose the calendar of `series`, and return the rows in long form, placed on it."""
    series.repeats, series.gaps = data.repeats, data.gaps or "unknown"
    codes = number_series(rows, [key for key in series.keys if key in rows])
    with prefix_errors("split.time"):
        times = _choose_calendar(rows[series.time], offsets, codes, series, data)
        arrangement = Arrangement(series, data.limits)
        return arrangement, arrangement.place(
            melt_to_long_form(rows.assign(**{series.time: times}), series)
        )


def convert_keys_to_text(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return the rows with their keys as text, because a derived key may be a number."""
    non_text_keys = [key for key in keys if key in rows and rows[key].dtype != "str"]
    texts = {key: rows[key].astype("str").str.removesuffix(".0") for key in non_text_keys}
    return rows.assign(**texts)


def _choose_calendar(
    times: pd.Series, offsets: np.ndarray, codes: np.ndarray, series: Series, data: Data
) -> pd.Series:
    """Set the frequency of `series`, and return the times on the clock that it counts steps by.

    That is the local clock, unless only UTC is evenly spaced, as for a reading every six hours.
    """
    has_time, has_offsets = times.notna().to_numpy(), not np.isnan(offsets).all()
    local, allow_strays = shift_times(times, offsets) if has_offsets else times, data.gaps != "zero"
    last_offset = int(np.nan_to_num(offsets[times.argmax()])) if has_offsets else None
    if data.period:
        if times.dtype.kind != "M":
            raise EtabliError(
                f"data.period groups dates, but {times.name!r} holds step numbers. If they stand "
                "for dates, give the column the type date in data.types."
            )
        series.activity = Activity.of(local[has_time])
        series.frequency = frequency = Frequency.of_period(data.period)
        finer = series.activity.calendar
        if (
            data.repeats in (None, "sum")
            and frequency.unit == "month"
            and finer
            and finer.name == "weekly"
        ):
            raise EtabliError(
                f"the rows are weekly, and weeks do not add up to a {data.period}: some would "
                "get one week more than others. Remove data.period, or write data.repeats: mean."
            )
        frequency.slots = find_open_slots(frequency, local[has_time], allow_strays=False)
    else:
        try:
            series.frequency = infer_frequency(local[has_time], codes[has_time], allow_strays)
        except EtabliError:
            if not has_offsets:
                raise
            series.frequency = infer_frequency(times[has_time], codes[has_time], allow_strays)
            series.frequency.offset = last_offset
            return times
    series.frequency.local_offset = last_offset if series.frequency.is_within_a_day else None
    return local


def _infer_season_and_horizon(
    rows: pd.DataFrame, series: Series, data: Data, split: Split
) -> list[str]:
    """Set the season and the horizon of `series`, and return notes that describe them.

    To prevent leakage, the season is never inferred from test values.
    """
    rows = rows[rows[LEFT] >= 0]
    length = int(rows[LEFT].groupby(series.codes(rows)).max().median()) + 1
    longest_horizon = split.horizon or max(length // 5, 1)
    season, source, notes = data.season or series.frequency.season, "the dates", []
    if season is None:
        before, source = rows[rows[LEFT] >= longest_horizon], "the values"
        season = detect_season(series.panel(before).histories()) if len(before) else 1
    series.horizon = split.horizon or min(season if season > 1 else USUAL_HORIZON, longest_horizon)
    # A season that only the test can show would make validation measure another model.
    if season > 1 and length - 2 * series.horizon < count_steps_to_show(season):
        notes.append(
            f"Most series are too short to show a season of {season} steps before the periods that "
            "validation scores, so none is used."
        )
        season = 1
    series.season = season
    season_phrase = f"a season of {season} steps" if season > 1 else "no season"
    source = "" if data.season or season == 1 else f", inferred from {source}"
    return [f"{series.time} runs {series.frequency.name}, with {season_phrase}{source}.", *notes]
