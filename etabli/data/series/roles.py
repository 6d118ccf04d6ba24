"""Which columns are the time, the names of the series and the targets, where no setting says."""

import re
from itertools import combinations

import pandas as pd

from etabli.core.errors import EtabliError, listing
from etabli.data.schema import Schema, find_column
from etabli.data.series.description import codes_of
from etabli.data.series.times import periods_in
from etabli.settings.sections import Split

TIME_NAME = re.compile(
    r"(time|date)?[ _]?(step|time|t|period|index|idx)|year|week|day|ds|date", re.I
)
MOST_KEYS, MOST_CANDIDATES, MOST_REPEATS = 3, 12, 0.05


def time_column(schema: Schema, cells: pd.DataFrame, split: Split, keys: list[str]) -> str:
    if split.time:
        return schema.column(split.time, "split.time")
    free = {n: one for n, one in schema.columns.items() if n not in (*schema.targets, *keys)}
    dates = [
        name
        for name, one in free.items()
        if one.type == "date" or (name in cells and periods_in(cells[name]) is not None)
    ]
    numbers = [name for name, one in free.items() if one.type == "number"]
    if not dates and (year := find_column("year", numbers)):
        for part, month in (("month", "{}"), ("quarter", "3 * {} - 2")):
            if name := find_column(part, numbers):
                day = find_column("day", numbers) or 1
                raise EtabliError(
                    "split.time: the time stands in several columns. Join them, such as with "
                    f"--set 'data.derive.date=make_date({year}, {month.format(name)}, {day})'."
                )
    found = dates or list(filter(TIME_NAME.fullmatch, numbers))
    found = found or [name for name in numbers if _counts_up(cells.get(name))]
    if len(found) != 1:
        raise EtabliError(
            "split.time: name the column of dates or step numbers, such as with "
            f"--set split.time=NAME. The columns are: {listing(schema.columns, 30)}."
        )
    return found[0]


def _counts_up(cells: pd.Series | None) -> bool:
    return cells is not None and (pd.to_numeric(cells, errors="coerce").diff() == 1).mean() > 0.8


def refuse_two_roles(roles: dict[str, list[str]]) -> None:
    for (first, these), (second, those) in combinations(roles.items(), 2):
        for name in (name for name in these if name in those):
            raise EtabliError(f"{first}: {name!r} is in {second} too. Take it off one of them.")


def keys_for(rows: pd.DataFrame, time: str) -> list[str]:
    """The fewest columns that tell apart the rows of one time, and that stay the same over time."""
    if rows[time].duplicated().mean() <= MOST_REPEATS:
        return _keys_by_order(rows, time)
    counts = rows.drop(columns=time).select_dtypes(["str", "number"]).nunique(dropna=False)
    names = list(counts.index[(counts > 1) & (counts <= len(rows) / 3)])
    names.sort(key=lambda name: rows[name].dtype != "str")
    # What takes one value at a time, as a holiday does, tells nothing apart.
    names = [name for name in names if rows.groupby(time)[name].nunique(dropna=False).max() > 1]
    found = [
        (
            codes_of(rows, list(some)).max() + 1,
            sum(rows[n].dtype != "str" for n in some),
            size,
            some,
        )
        for size in range(1, MOST_KEYS + 1)
        for some in combinations(names[:MOST_CANDIDATES], size)
        if rows.duplicated([time, *some]).mean() <= MOST_REPEATS
    ]
    best = min(found, default=None, key=lambda one: one[:3])
    most_at_once = rows[time].value_counts().max()
    return list(best[3]) if best and best[0] <= min(3 * most_at_once, len(rows) / 3) else []


def _keys_by_order(rows: pd.DataFrame, time: str) -> list[str]:
    """Series that share no time still show: the file goes back in time where a label changes."""
    goes_back = (rows[time] < rows[time].shift()).to_numpy()
    for name, labels in rows.select_dtypes("str").items():
        changes = (labels != labels.shift()).to_numpy()
        if goes_back.any() and changes[goes_back].all() and changes.sum() <= len(rows) / 3:
            return [str(name)] * bool(changes.sum() == labels.nunique())
    return []


def targets_for(schema: Schema, taken: list[str], has_keys: bool) -> list[str]:
    """What to forecast, where no target is named."""
    found = [
        name
        for name, one in schema.columns.items()
        if one.held_as == "number" and not (one.is_index or one.is_made or name in taken)
    ]
    if not found or (has_keys and len(found) > 1):
        raise EtabliError(
            "data.target: name the column to forecast, such as with --target. "
            f"The columns are: {listing(schema.columns, 40)}."
        )
    return found
