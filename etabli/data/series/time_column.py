"""The reading of the time of each row, wherever and however the file gives it."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.dataset import Dataset, Suggestion
from etabli.data.schema import Column, find_column
from etabli.data.series.roles import find_time_column, join_time_parts
from etabli.data.series.times import parse_periods, parse_utc_offsets, refuse_unknown_weeks
from etabli.data.tables.ingestion import build_typed_dataset
from etabli.data.tables.origin import Origin
from etabli.data.tables.readers.table import unique_names
from etabli.settings.sections import Data, Split


class TimeColumn(NamedTuple):
    """The column of times, and how the file wrote them."""

    name: str | None  # None if the rows in order are the steps
    offsets: np.ndarray  # each row's minutes east of UTC, or NaN
    period_form: str | None = None


def read_with_times(origin: Origin, data: Data, split: Split) -> tuple[Dataset, TimeColumn]:
    """Type the table's columns, and turn periods or the parts of a date into dates."""
    cells = origin.converter.table.cells
    # A period such as 202401 is not a quantity, if it may be the time.
    may_be_time = [find_column(split.time, list(cells))] if split.time else cells.columns[:10]
    category_types = {n: "category" for n in may_be_time if n and parse_periods(cells[n])}
    data = data.model_copy(update={"types": data.types | category_types})
    dataset = build_typed_dataset(origin, None, data, split, "number")
    keys = [dataset.schema.column(name, "data.series") for name in data.series]
    as_text = cells.assign(
        **dataset.rows.select_dtypes("str").drop(columns=list(cells), errors="ignore")
    )
    if not split.time and (sql := join_time_parts(dataset.schema, as_text, keys)):
        name = unique_names([*dataset.schema.columns, "date"])[-1]
        data = data.model_copy(update={"derive": data.derive | {name: sql}})
        dataset, time = read_with_times(origin, data, split.model_copy(update={"time": name}))
        reason = "the time is spread over several columns"
        dataset.suggested[f"derive.{name}"] = Suggestion(
            json.dumps(sql, ensure_ascii=False), reason
        )
        return dataset, time
    time = TimeColumn(
        find_time_column(dataset.schema, as_text, split, keys), np.full(len(cells), np.nan)
    )
    if time.name is None:
        return dataset, time
    column = dataset.schema.columns[time.name]
    if time.name in as_text and (periods := parse_periods(as_text[time.name])):
        dataset.rows[time.name] = periods.days
        if time.name in cells:
            dataset.schema.columns[time.name] = Column(type="date")
        return dataset, time._replace(period_form=periods.form)
    if column.type == "date":
        offsets = parse_utc_offsets(cells[time.name]) if time.name in cells else time.offsets
        return dataset, time._replace(offsets=offsets)
    if time.name in as_text:
        refuse_unknown_weeks(as_text[time.name])
    if column.held_as not in ("date", "number"):
        raise EtabliError(
            f"split.time: {time.name!r} is read as {column.held_as}, which has no order. "
            "Name a column of dates or step numbers, or set its type in data.types."
        )
    return dataset, time


def number_rows(codes: np.ndarray) -> np.ndarray:
    """Return each row's position within its series, from 1, as its step number."""
    return np.asarray(pd.Series(codes).groupby(codes).cumcount() + 1.0)
