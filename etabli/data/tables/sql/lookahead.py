"""Checks of a query that need no understanding of it: run it on changed tables, and compare.

Without the events after a time, the features of earlier rows must stay the same. How long their
labels go on changing is how far the labels look ahead.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute
from pydantic import BaseModel

from etabli.core.errors import counted
from etabli.data.schema import find_column
from etabli.data.spans import DAY, add_span, to_duration, to_offset, write_span
from etabli.data.tables.columns.dates import read_dates
from etabli.data.tables.readers.table import as_text
from etabli.data.tables.sql.session import parse_select, walk_nodes

INTERVAL = re.compile(r"INTERVAL\s*\(?'?(\d{1,5})'?\)?\s*(hour|day|week|month|year)", re.IGNORECASE)
CUTOFF_NAME = re.compile(r"cut_?off|as_?of|snapshot", re.IGNORECASE)
WRITTEN_DATE = r"\d{4}-\d\d(?:-\d\d.*)?"
MONTHS_VARY = 31 / 30
MOST_CUTOFFS = 400  # a made date column with more values is not taken for the cut-off
PROBES = (0.25, 0.6)  # the quantiles of the rows' times at which the tables are cut
INSTANT = pd.Timedelta(microseconds=1)
SILENT_INTERVALS = 5  # a log may have ended this many mean intervals after its last event
Tables = dict[str, pyarrow.Table]


class Lookahead(BaseModel):
    """What a query reads that is not known at the time of its rows."""

    time: str | None = None  # the result's column of times, if it has one
    features: dict[str, str] = {}  # the columns that read too much, each with what it reads
    span: str | None = None  # how far the labels look ahead
    is_endless: bool = False  # whether they look ahead to the end of the data
    label_tables: list[str] = []  # the tables whose later rows they read
    key: list[str] = []  # columns that identify a row of the result
    notes: list[str] = []  # on what could not be checked


@dataclass
class Experiment:
    """Runs of one query on changed copies of its tables. `result` is from the real ones."""

    database: Any
    sql: str
    tables: Tables
    result: pd.DataFrame
    target_names: list[str]
    ids: list[str]
    stated_time: str | None

    def __post_init__(self) -> None:
        self.result = _read_written_dates(self.result, self.stated_time)

    @cached_property
    def targets(self) -> list[str]:
        """The result's target columns."""
        return [name for name in self.result if find_column(name, self.target_names)]

    @cached_property
    def event_times(self) -> dict[str, pd.Series]:
        """For each table with dates, the time from which each row exists: its earliest date."""
        dated = {
            name: [field.name for field in table.schema if pyarrow.types.is_timestamp(field.type)]
            for name, table in self.tables.items()
        }
        return {
            name: self.tables[name].select(columns).to_pandas().min(axis=1)
            for name, columns in dated.items()
            if columns
        }

    @cached_property
    def time(self) -> str | None:
        """The result's time: split.time, or else its only column that is plainly a cut-off."""
        dates = list(self.result.select_dtypes("datetime"))
        if self.stated_time:
            return find_column(self.stated_time, dates)
        read = {name.lower() for table in self.tables.values() for name in table.column_names}
        made = [name for name in dates if name.lower() not in read and self._is_grid(name)]
        named = [name for name in dates if CUTOFF_NAME.search(name)]
        return next(iter(named or made)) if len(named or made) == 1 else None

    def _is_grid(self, name: str) -> bool:
        """Return whether a column's few values each recur for the same entities, as cut-offs do."""
        count = self.result[name].nunique()
        entities = [key for key in self.result if key != name and key not in self.targets][:1]
        return (
            1 < count <= MOST_CUTOFFS
            and bool(entities)
            and (
                self.result[entities].duplicated().mean() > 0.3
                and not self.result[[*entities, name]].duplicated().any()
            )
        )

    @cached_property
    def key(self) -> list[str]:
        """Columns that identify a row of the result, or an empty list if none are found."""
        time = [self.time] if self.time else []
        ids = [name for name in self.result if find_column(name, self.ids)]
        passed = {name.lower() for table in self.tables.values() for name in table.column_names}
        others = [n for n in self.result if n.lower() in passed and n not in (*self.targets, *time)]
        for columns in (ids, *([name] for name in others[:5]), others[:2]):
            if (
                columns
                and not self.result.duplicated(key := list(dict.fromkeys([*columns, *time]))).any()
            ):
                return key
        return []

    def run(self) -> Lookahead | None:
        """Run the checks, and return what they show, or None if the query has no target."""
        if not self.targets:
            return None
        found = Lookahead(time=self.time, key=self.key)
        if self.stated_time and self.event_times and not self.time:
            found.notes.append(
                f"data.query could not be checked for reading the future, since it does not give "
                f"{self.stated_time} as a date."
            )
        times = self.result[self.time].dropna() if self.time else pd.Series()
        probes = (
            sorted({times.quantile(q, interpolation="lower") for q in PROBES}) if len(times) else []
        )
        try:
            for probe in probes if self.event_times else ():
                self._check_cut(probe, found)
            if self._is_table_of_periods(found):
                found.features = {}
            for name in self._find_readers_of_targets(probes[0] if probes else None):
                found.features.setdefault(name, "the target of its own row or of other rows")
            for name in sorted(
                self._find_order_dependent() & found.features.keys() if found.features else ()
            ):
                # It may read the future as well, so only the user can clear it.
                found.features[name] += (
                    ", or it depends on the order of tied rows (then add a tie-breaker to its "
                    "ORDER BY)"
                )
        finally:
            for name, table in self.tables.items():
                self.database.register(name, table)
        return found

    def _is_table_of_periods(self, found: Lookahead) -> bool:
        """Return whether the rows sum up periods that follow each other, and have no cut-off.

        Their features may be of the same period as their target, unless the user splits by time.
        """
        if self.stated_time or not self.time or CUTOFF_NAME.search(self.time) or not found.span:
            return False
        return not have_overlap(self.result[self.time], found.span)

    def _check_cut(self, probe: pd.Timestamp, found: Lookahead) -> None:
        """Cut the tables after `probe`, and record what that changes for the rows up to then."""
        after = self._rerun(self._cut(probe + INSTANT))
        changed = self._compare(self.result, after, probe)
        for name in sorted(changed - set(self.targets)):
            found.features.setdefault(name, f"events after the row's {self.time}")
        if not changed & set(self.targets):
            return
        # With dates that have no time of day, `<=` and `>=` both take in the day of the cut-off.
        at_once = self._compare(after, self._rerun(self._cut(probe)), probe)
        for name in sorted(at_once - set(self.targets)) if at_once & set(self.targets) else ():
            found.features.setdefault(name, f"events at the row's {self.time}, as the target does")
        if not found.span and not found.is_endless:
            found.label_tables = [
                name
                for name in self.event_times
                if len(self.event_times) == 1 or self._moves_labels(probe + INSTANT, probe, name)
            ] or list(self.event_times)
            found.span = self._measure_span(probe, found.label_tables)
            found.is_endless = found.span is None

    def _measure_span(self, probe: pd.Timestamp, names: list[str]) -> str | None:
        """Return how long after `probe` the labels stop changing, or None if they never do."""
        # An interval that the query names is exact, where the events only give a lower bound.
        written = {
            counted(int(n), unit.lower()).replace(",", "")
            for n, unit in INTERVAL.findall(self.sql)
            if int(n)
        }
        for span in sorted(written, key=lambda span: (to_duration(span), span)):
            if not self._moves_labels(probe + to_offset(span), probe):
                if self._moves_labels(probe + to_duration(span) / 2, probe):
                    return span
                break
        ends = np.unique(pd.concat(self.event_times[name] for name in names).dropna())
        ends = pd.DatetimeIndex(ends[ends > probe]) + INSTANT
        if len(ends) > 1 and ends[-1] - probe > 10 * DAY:
            ends = ends.ceil("D").unique()
        low, high = 0, len(ends) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (
                (middle + 1, high) if self._moves_labels(ends[middle], probe) else (low, middle)
            )
        # A label such as "never orders again" settles only close to the end of the data.
        return (
            None if ends[low] - probe > 0.9 * (ends[-1] - probe) else write_span(ends[low] - probe)
        )

    def _moves_labels(
        self, end: pd.Timestamp, probe: pd.Timestamp, only: str | None = None
    ) -> bool:
        """Return whether a label up to `probe` needs an event from `end` on."""
        changed = self._compare(self.result, self._rerun(self._cut(end, only)), probe)
        return bool(changed & set(self.targets))

    def _cut(self, end: pd.Timestamp, only: str | None = None) -> Tables:
        """Return the dated tables, or only one, without their rows from `end` on."""
        return {
            name: self.tables[name].filter(pyarrow.array(~(times >= end)))
            for name, times in self.event_times.items()
            if only in (None, name)
        }

    def _find_readers_of_targets(self, probe: pd.Timestamp | None) -> set[str]:
        """Shuffle the files' targets, and return the features that change.

        With a time, earlier rows keep theirs, since a feature may use outcomes that are known.
        """
        sources, changed = self._list_target_sources(), Tables()
        for name, table in self.tables.items():
            for place, column in enumerate(table.column_names):
                if not find_column(column, sources) or pyarrow.types.is_timestamp(
                    table[column].type
                ):
                    continue
                is_moved = table[column].is_valid().to_numpy(zero_copy_only=False)
                if probe is not None and name in self.event_times:
                    is_moved = is_moved & (self.event_times[name] >= probe).to_numpy()
                order, moved = np.arange(len(table)), np.flatnonzero(is_moved)
                order[moved] = np.random.default_rng(0).permutation(moved)
                changed[name] = changed.get(name, table).set_column(
                    place, column, table[column].take(order)
                )
        # Without a key, other rows may have passed a filter on the target, and would look changed.
        if not changed or (
            not self.key and re.search(r"\b(where|having|qualify)\b", self.sql, re.I)
        ):
            return set()
        return self._compare(self.result, self._rerun(changed), probe) - set(self.targets)

    def _find_order_dependent(self) -> set[str]:
        """Return the columns that change if the tables' rows are only put in another order."""
        rng = np.random.default_rng(0)
        shuffled = {
            name: table.take(rng.permutation(len(table))) for name, table in self.tables.items()
        }
        return self._compare(self.result, self._rerun(shuffled), None)

    def _list_target_sources(self) -> list[str]:
        """List the files' columns that are the targets, or that one alone is computed from."""
        sources = list(self.targets)
        for item in parse_select(self.database, self.sql).get("select_list", []):
            nodes = list(walk_nodes(item))
            columns = {
                node["column_names"][-1] for node in nodes if node.get("class") == "COLUMN_REF"
            }
            is_of_one_row = not any(
                node.get("class") in ("SUBQUERY", "WINDOW")
                or (node.get("class") == "FUNCTION" and not node.get("is_operator"))
                for node in nodes
            )
            if find_column(item["alias"], self.targets) and len(columns) == 1 and is_of_one_row:
                sources += columns
        return sources

    def _rerun(self, changed: Tables) -> pd.DataFrame | None:
        """Return the query's result with these tables replaced, or None if it then fails."""
        import duckdb

        for name, table in (self.tables | changed).items():
            self.database.register(name, table)
        with suppress(duckdb.DataError, duckdb.InvalidInputException):
            return _read_written_dates(self.database.sql(self.sql).df(), self.stated_time)
        return None

    def _compare(
        self, first: pd.DataFrame | None, second: pd.DataFrame | None, until: pd.Timestamp | None
    ) -> set[str]:
        """Return the columns that differ between two results, in the rows up to `until`."""
        if first is None or second is None:
            return set()
        if until is not None:
            first, second = (rows[rows[self.time] <= until] for rows in (first, second))
        names = [name for name in first if name not in self.key]
        if self.key:
            first, second = (
                rows.drop_duplicates(self.key).set_index(self.key) for rows in (first, second)
            )
            shared = first.index.intersection(second.index)
            return {
                n for n in names if _differ(first[n].reindex(shared), second[n].reindex(shared))
            }
        if len(first) != len(second):
            return set()
        return {n for n in names if _differ(*(_sort_values(rows[n]) for rows in (first, second)))}


def have_overlap(times: pd.Series, span: str) -> bool:
    """Return whether windows of this length, from each of the times on, reach past the next time.

    Months differ in length, so 31 days do not overlap the month that follows.
    """
    if times.dtype.kind != "M":
        return True
    steps = pd.Series(np.unique(times.dropna())).diff()
    return bool(len(steps) > 1 and to_duration(span) > MONTHS_VARY * steps.median())


def _read_written_dates(result: pd.DataFrame, time: str | None) -> pd.DataFrame:
    """Return the result with dates for text such as 2024-03, and for a time like 20240301."""
    dates = {}
    for name, column in result.items():
        is_time = bool(time and find_column(time, [str(name)]))
        if column.dtype == "str" or (is_time and column.dtype.kind in "iu"):
            codes, distinct = pd.factorize(column)
            texts = distinct.astype("str")
            if len(texts) and texts.str.fullmatch(WRITTEN_DATE if not is_time else r".{6,}").all():
                months = texts.str.replace(r"^(\d{6})$", r"\g<1>01", regex=True)
                moments = read_dates(months, from_numbers=is_time).day_first
                if not np.isnat(moments).any():
                    dates[str(name)] = np.append(moments, np.datetime64("NaT"))[codes]
    return result.assign(**dates)


def _sort_values(column: pd.Series) -> pd.Series:
    """Return a column's values in order, so that two results can be compared without a key."""
    return (column if column.dtype.kind in "iufbM" else column.map(as_text)).sort_values()


def _differ(first: pd.Series, second: pd.Series) -> bool:
    """Return whether two columns differ anywhere, by more than the rounding of a sum."""
    if first.dtype.kind in "iufb" and second.dtype.kind in "iufb":
        ours, theirs = (column.to_numpy(float, na_value=np.nan) for column in (first, second))
        return not np.allclose(ours, theirs, rtol=1e-9, atol=1e-12, equal_nan=True)
    if first.reset_index(drop=True).equals(second.reset_index(drop=True)):
        return False
    # The items of a list may come in another order, so only their letters are compared.
    texts = (
        [
            sorted(as_text(cell)) if isinstance(cell, np.ndarray) else as_text(cell)
            for cell in column
        ]
        for column in (first, second)
    )
    return next(texts) != next(texts)


def blank_unfinished_labels(
    result: pd.DataFrame, targets: list[str], lookahead: Lookahead, frames: dict[str, pd.DataFrame]
) -> list[str]:
    """Make the labels missing whose window ends after the data does, in place. Return a note."""
    dated = [frames[name].select_dtypes("datetime") for name in lookahead.label_tables]
    if (
        not lookahead.span
        or (times := pd.concat(rows.min(axis=1) for rows in dated).dropna()).empty
    ):
        return []
    silence = SILENT_INTERVALS * (times.max() - times.min()) / len(times)
    end = max(times.max() + silence, (times.max() + INSTANT).ceil("D"))
    rows_times = _read_written_dates(result, lookahead.time)[lookahead.time]
    is_unfinished = add_span(rows_times, lookahead.span) > end
    if not is_unfinished.any():
        return []
    for name in (name for name in result if find_column(name, targets)):
        result[name] = result[name].convert_dtypes().mask(is_unfinished)
    return [
        f"The label looks {lookahead.span} ahead, and the data ends on "
        f"{as_text(times.max().floor('D'))}. It is therefore not known yet for "
        f"{counted(is_unfinished.sum(), 'row')}, which get none."
    ]
