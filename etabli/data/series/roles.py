"""The inference of the time column, the series' keys and the targets, where no setting says."""

import re
from itertools import combinations

import pandas as pd

from etabli.core.errors import EtabliError, listing
from etabli.data.schema import Schema, find_column
from etabli.data.series.description import number_series
from etabli.data.series.times import parse_periods
from etabli.settings.sections import Split

TIME_NAME = re.compile(
    r"(time|date)?[ _]?(step|time|t|period|index|idx)|year|week|day|ds|date", re.I
)
TIME_WORD = re.compile(r"date|time|hour|day|week|month|quarter|year", re.I)
MOST_KEYS, MOST_CANDIDATES, MOST_REPEATS = 3, 12, 0.05


def find_time_column(
    schema: Schema, cells: pd.DataFrame, split: Split, keys: list[str]
) -> str | None:
    """Return the time column: split.time, or else the only column of dates or step numbers.

    Return None if no column can be the time, so that the rows in order are the steps. Raise
    EtabliError if it is not clear which column is.
    """
    if split.time:
        return schema.column(split.time, "split.time")
    free = {n: column for n, column in schema.columns.items() if n not in (*schema.targets, *keys)}
    numbers = [name for name, column in free.items() if column.type == "number"]
    candidates = _list_date_columns(schema, cells, keys) or list(
        filter(TIME_NAME.fullmatch, numbers)
    )
    candidates = candidates or [name for name in numbers if _is_counter(cells.get(name))]
    may_be_time = [
        name
        for name in free
        if name not in numbers or TIME_WORD.search(name) or _is_rising(cells.get(name))
    ]
    if not candidates and (not may_be_time or len(schema.columns) == 1):
        return None
    if len(candidates) != 1:
        raise EtabliError(
            "split.time: name the column of dates or step numbers, such as with "
            f"--set split.time=NAME. The columns are: {listing(schema.columns, 30)}."
        )
    return candidates[0]


def _list_date_columns(schema: Schema, cells: pd.DataFrame, keys: list[str]) -> list[str]:
    """List the columns that hold dates or periods, other than the targets and the keys."""
    return [
        name
        for name, column in schema.columns.items()
        if name not in (*schema.targets, *keys)
        and (column.type == "date" or (name in cells and parse_periods(cells[name])))
    ]


def join_time_parts(schema: Schema, cells: pd.DataFrame, keys: list[str]) -> str | None:
    """Return the SQL that joins a time which is spread over columns such as year and month.

    Return None if the table has a column of dates, or has no such parts.
    """
    numbers = [
        name
        for name, column in schema.columns.items()
        if column.type == "number" and name not in (*schema.targets, *keys)
    ]
    parts = {
        part: '"{}"::INT'.format(name.replace('"', '""'))
        for part in ("year", "quarter", "month", "week", "day", "hour", "minute")
        if (name := find_column(part, numbers))
    }
    if "year" not in parts or _list_date_columns(schema, cells, keys):
        return None
    if {"month", "day"} <= parts.keys():
        clock = [f"to_{part}s({parts[part]})" for part in ("hour", "minute") if part in parts]
        return " + ".join(["make_date({year}, {month}, {day})".format(**parts), *clock])
    forms = {
        "week": "{year} || '-W' || {week}",
        "month": "make_date({year}, {month}, 1)",
        "quarter": "make_date({year}, 3 * {quarter} - 2, 1)",
    }
    return next((sql.format(**parts) for part, sql in forms.items() if part in parts), None)


def _is_rising(cells: pd.Series | None) -> bool:
    """Return whether every cell is a number above the one before, as times are."""
    return cells is not None and bool((pd.to_numeric(cells, errors="coerce").diff()[1:] > 0).all())


def _is_counter(cells: pd.Series | None) -> bool:
    """Return whether most cells are exactly 1 more than the cell before."""
    return cells is not None and (pd.to_numeric(cells, errors="coerce").diff() == 1).mean() > 0.8


def refuse_two_roles(roles: dict[str, list[str]]) -> None:
    """Raise EtabliError if a column is named by two of these settings."""
    for (first, these), (second, those) in combinations(roles.items(), 2):
        if shared := [name for name in these if name in those]:
            raise EtabliError(
                f"{first}: {shared[0]!r} is in {second} too, and a column can have only one role. "
                "Remove it from one of the two settings."
            )


def infer_keys(rows: pd.DataFrame, time: str) -> list[str]:
    """Infer the columns that name each row's series, or return an empty list.

    Together they must tell apart the rows that have the same time. The combination that gives the
    fewest series wins; then the one with the fewest numeric columns, and the fewest columns.
    """
    if rows[time].duplicated().mean() <= MOST_REPEATS:
        return _infer_keys_from_order(rows, time)
    counts = rows.drop(columns=time).select_dtypes(["str", "number"]).nunique(dropna=False)
    names = list(counts.index[(counts > 1) & (counts <= len(rows) / 3)])
    names.sort(key=lambda name: rows[name].dtype != "str")
    # A column with only one value at each time, such as a holiday, can't tell series apart.
    names = [name for name in names if rows.groupby(time)[name].nunique(dropna=False).max() > 1]
    candidates = [
        (
            number_series(rows, list(keys)).max() + 1,
            sum(rows[n].dtype != "str" for n in keys),
            size,
            keys,
        )
        for size in range(1, MOST_KEYS + 1)
        for keys in combinations(names[:MOST_CANDIDATES], size)
        if rows.duplicated([time, *keys]).mean() <= MOST_REPEATS
    ]
    best = min(candidates, default=None, key=lambda candidate: candidate[:3])
    most_at_once = rows[time].value_counts().max()
    return list(best[3]) if best and best[0] <= min(3 * most_at_once, len(rows) / 3) else []


def _infer_keys_from_order(rows: pd.DataFrame, time: str) -> list[str]:
    """Infer the key of series that share no times, or return an empty list.

    It is a text column whose value changes wherever the file goes back in time.
    """
    goes_back = (rows[time] < rows[time].shift()).to_numpy()
    for name, labels in rows.select_dtypes("str").items():
        changes = (labels != labels.shift()).to_numpy()
        if goes_back.any() and changes[goes_back].all() and changes.sum() <= len(rows) / 3:
            return [str(name)] * bool(changes.sum() == labels.nunique())
    return []


def infer_targets(schema: Schema, taken: list[str], has_keys: bool) -> list[str]:
    """Return the numeric columns to forecast, when no target is named.

    Raise EtabliError if there is none, or if a table with keys has several.
    """
    targets = [
        name
        for name, column in schema.columns.items()
        if column.held_as == "number" and not (column.is_index or column.is_made or name in taken)
    ]
    if not targets or (has_keys and len(targets) > 1):
        raise EtabliError(
            "data.target: name the column to forecast, such as with --target. "
            f"The columns are: {listing(schema.columns, 40)}."
        )
    return targets
