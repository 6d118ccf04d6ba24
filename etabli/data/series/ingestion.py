"""The reading of a long or a wide table as time series, with frequency, season and horizon."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, listing, prefix_errors
from etabli.data.dataset import Dataset, Suggestion
from etabli.data.schema import Column, find_column
from etabli.data.series.arrangement import arrange_rows, melt_to_long_form
from etabli.data.series.description import LEFT, Series, number_series
from etabli.data.series.frequency import Frequency, are_days, infer_frequency
from etabli.data.series.roles import find_time_column, infer_keys, infer_targets, refuse_two_roles
from etabli.data.series.season import detect_season
from etabli.data.series.times import parse_periods, parse_utc_offsets, shift_times
from etabli.data.tables.ingestion import apply_where, build_typed_dataset
from etabli.data.tables.origin import read_origin
from etabli.data.tables.readers.table import unique_names
from etabli.settings.sections import Data, Split

USUAL_HORIZON = 10  # the default for series without a season
WIDE_KEY, WIDE_TARGET = "series", "value"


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
    origin = read_origin(paths, data, "number")
    cells = origin.converter.table.cells
    # A period such as 202401 is not a quantity either, if it may be the time.
    may_be_time = [find_column(split.time, list(cells))] if split.time else cells.columns[:10]
    category_types = {
        n: "category" for n in may_be_time if n and parse_periods(cells[n]) is not None
    }
    data = data.model_copy(update={"types": data.types | category_types})
    dataset = build_typed_dataset(origin, None, data, split, "number")
    schema = dataset.schema
    keys = [schema.column(name, "data.series") for name in data.series]
    time = find_time_column(schema, cells, split, keys)
    offsets = np.full(len(cells), np.nan)
    if time in cells and (periods := parse_periods(cells[time])) is not None:
        dataset.rows[time], schema.columns[time] = periods, Column(type="date")
    elif time in cells and schema.columns[time].type == "date":
        offsets = parse_utc_offsets(cells[time])
    if (type_ := schema.columns[time].held_as) not in ("date", "number"):
        raise EtabliError(
            f"split.time: {time!r} is read as {type_}, which has no order. "
            "Name a column of dates or step numbers, or set its type in data.types."
        )
    # The offsets must be filtered by data.where too. They borrow LEFT, which is not in use yet.
    dataset.rows[LEFT] = offsets
    rows = apply_where(dataset, data).rows
    offsets, rows = rows.pop(LEFT).to_numpy(), convert_keys_to_text(rows, keys)

    ignored = [schema.column(name, "data.ignore") for name in data.ignore]
    weight = [schema.column(data.weight, "data.weight")] if data.weight else []
    known = [schema.column(name, "data.known") for name in data.known]
    roles = {"split.time": [time], "data.series": keys, "data.known": known, "data.weight": weight}
    refuse_two_roles(roles | {"data.target": schema.targets, "data.ignore": ignored})
    if not keys and (
        inferred_keys := infer_keys(rows.drop(columns=[*schema.targets, *ignored, *weight]), time)
    ):
        reason = f"that tells apart the rows that have the same {time}"
        dataset.suggested["series"] = Suggestion(
            json.dumps(inferred_keys, ensure_ascii=False), reason
        )
    has_keys = bool(keys or "series" in dataset.suggested)
    targets = schema.targets or infer_targets(
        schema, [time, *keys, *known, *ignored, *weight], has_keys
    )
    with prefix_errors("split.time"):
        rows[time], frequency = _infer_clock_and_frequency(
            rows[time], offsets, number_series(rows, keys)
        )
    read = schema.model_copy(deep=True, update={"targets": []})
    series = Series(read=read, time=time, keys=keys, target=targets[0], frequency=frequency)
    series.known = known
    if len(targets) > 1:
        key, series.target = unique_names([*schema.columns, WIDE_KEY, WIDE_TARGET])[-2:]
        series.keys, series.wide = [*keys, key], targets
        schema.columns = {n: column for n, column in schema.columns.items() if n not in targets}
        schema.columns |= {key: Column(type="category"), series.target: Column(type="number")}
        dataset.source.notes.append(
            f"Each of these columns is forecast as a series: {listing(map(repr, targets), 8)}."
        )
    rows, findings, notes = arrange_rows(melt_to_long_form(rows, series), series, data.limits)
    dataset.source.notes += notes + _infer_season_and_horizon(rows, series, data, split)
    # Rows after a series' last value are useful only if they hold covariates known in advance.
    dataset.rows = rows if known else rows[rows[LEFT] >= 0]
    schema.targets, schema.modality = [series.target], "series"
    schema.details = {"series": series.model_dump(), "findings": list(map(asdict, findings))}
    return dataset


def convert_keys_to_text(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return the rows with their keys as text, because a derived key may be a number."""
    non_text_keys = [key for key in keys if key in rows and rows[key].dtype != "str"]
    texts = {key: rows[key].astype("str").str.removesuffix(".0") for key in non_text_keys}
    return rows.assign(**texts)


def _infer_clock_and_frequency(
    times: pd.Series, offsets: np.ndarray, codes: np.ndarray
) -> tuple[pd.Series, Frequency]:
    """Return the times, on the clock that steps are counted by, and their frequency.

    Days and longer steps follow the local clock. Shorter steps are counted in UTC, which never
    skips or repeats an hour.
    """
    has_time, has_offsets = times.notna().to_numpy(), not np.isnan(offsets).all()
    if has_offsets and are_days(times[has_time], codes[has_time]):
        times, has_offsets = shift_times(times, offsets), False
    frequency = infer_frequency(times[has_time], codes[has_time])
    if has_offsets:
        frequency.offset = int(np.nan_to_num(offsets[has_time][times[has_time].argmax()]))
    return times, frequency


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
    if not data.season and 1 < season >= length - series.horizon:
        notes.append(
            f"Most series are too short to show a season of {season} steps, so none is used."
        )
        season = 1
    series.season = season
    season_phrase = f"a season of {season} steps" if season > 1 else "no season"
    source = "" if data.season or season == 1 else f", inferred from {source}"
    return [f"{series.time} runs {series.frequency.name}, with {season_phrase}{source}.", *notes]
