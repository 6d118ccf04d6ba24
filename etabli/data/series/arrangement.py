"""The arrangement of typed rows as time series: in long form, sorted, one row per step."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted
from etabli.data.audit.findings import Finding
from etabli.data.series.description import LEFT, SO_FAR, Series
from etabli.data.series.frequency_inference import (
    are_nearly_all,
    make_misfit_error,
    name_lines,
    refuse_lone_events,
)
from etabli.data.series.times import are_clock_changes
from etabli.data.series.timetable import Timetable
from etabli.data.tables.columns.labels import sorted_labels
from etabli.settings.sections import Limits

RECENT_STEPS, LARGE_SHARE = 13, 0.1
LEAST_FILL = 0.02  # the least share of the steps that must have a value


def melt_to_long_form(rows: pd.DataFrame, series: Series) -> pd.DataFrame:
    """Melt a wide table into one row per series and time. Return a long table unchanged."""
    if not (wide := [name for name in series.wide if name in rows]):
        return rows
    others = [name for name in rows if name not in wide]
    long = rows.melt(others, wide, series.keys[-1], series.target, ignore_index=False)
    return long.astype({series.keys[-1]: "str"})


def sort_rows(rows: pd.DataFrame, series: Series) -> pd.DataFrame:
    """Sort rows by series, in the natural order of the labels, and then by time."""
    ranks = [
        pd.Index(sorted_labels(rows[key].unique())).get_indexer(rows[key])
        for key in reversed(series.keys)
    ]
    return rows.iloc[np.lexsort((rows[series.time].to_numpy(), *ranks))]


def count_steps_left(rows: pd.DataFrame, series: Series) -> pd.DataFrame:
    """Sort rows that are on the calendar, and add LEFT: the steps to their series' last value.

    Rows before a series' first value are dropped. A series with no value keeps its rows after the
    last value of all the series, and counts from there.
    """
    rows = sort_rows(rows, series)
    steps, codes = series.steps(rows), series.codes(rows)
    observed = pd.Series(steps).where(rows[series.target].notna().to_numpy())
    if observed.isna().all():
        raise EtabliError(f"{series.target!r} is missing in every row.")
    first = observed.groupby(codes).transform("min").fillna(observed.max() + 1).to_numpy()
    last = observed.groupby(codes).transform("max").fillna(observed.max()).to_numpy()
    return rows.assign(**{LEFT: (last - steps).astype(int)})[steps >= first]


@dataclass
class Arrangement:
    """The steps from a file's rows to one row per series and step, and what they have to report."""

    series: Series
    limits: Limits
    earlier: pd.DataFrame | None = None  # the study's rows, if these rows continue them
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    partial: tuple[bool, bool] = (False, False)  # whether the first and last periods are not whole
    last_time: str | None = None  # of the rows before they were grouped

    def place(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Sort the rows, and give each the time of its step. Several may share a step."""
        series, frequency = self.series, self.series.frequency
        is_named = rows[[series.time, *series.keys]].notna().all(axis=1).to_numpy()
        required = " or no ".join([series.time, *series.keys])
        if not is_named.any():
            raise EtabliError(f"every row has no {required}.")
        if not is_named.all():
            message = f"Left out {counted((~is_named).sum(), 'row')} with no {required}, "
            message += f"first on line {rows.index[~is_named][0]}."
            self.findings.append(Finding("gap", series.time, message, int((~is_named).sum())))
        rows = sort_rows(rows[is_named], series)
        if series.activity and len(times := rows[series.time][rows[series.target].notna()]):
            self.partial = series.activity.find_partial_ends(times, frequency)
            self.last_time = times.max().isoformat()
        if frequency.unit != "number" and (series.activity or series.gaps == "zero"):
            refuse_lone_events(rows[series.time][rows[series.target].notna()], frequency)
        codes, timetable = self._find_timetable(rows)
        times = rows[series.time]
        fits = frequency.is_open(times) if series.activity else timetable.fits(times, codes)
        if not are_nearly_all(fits):
            raise make_misfit_error(frequency, times[~fits], len(rows))
        rows = rows.assign(**{series.time: timetable.times(series.steps(rows), codes)})
        return rows if fits.all() else self._handle_strays(rows, times, fits)

    def _find_timetable(self, rows: pd.DataFrame) -> tuple[np.ndarray, Timetable]:
        """Return the rows' series numbers, and each series' pattern, from earlier rows if any."""
        series = self.series
        both = pd.concat([rows, self.earlier])[[*series.keys, series.time]]
        codes, is_earlier = series.codes(both), np.arange(len(both)) >= len(rows)
        is_evidence = (is_earlier | ~np.isin(codes, codes[is_earlier])) & (not series.activity)
        timetable = Timetable.of(
            series.frequency, both[series.time][is_evidence], codes[is_evidence]
        )
        return codes[~is_earlier], timetable

    def _handle_strays(
        self, rows: pd.DataFrame, times: pd.Series, fits: np.ndarray
    ) -> pd.DataFrame:
        """Name the few rows that are off the calendar, and drop those that have no free step."""
        series, name = self.series, self.series.frequency.name
        is_open = series.frequency.is_open(times)
        is_shared = np.ones(len(rows), bool)
        is_shared[is_open] = rows[is_open].duplicated([*series.keys, series.time], keep=False)
        is_dropped = ~fits & (~is_open | (is_shared & (series.repeats != "sum")))
        for chosen, action in (
            (is_dropped, "is left out"),
            (~fits & ~is_dropped, "is counted in the nearest period"),
        ):
            if chosen.any():
                message = (
                    f"{series.time} runs {name}, except on {name_lines(times[chosen])}. Such a row "
                    f"{action}. To group the rows in another way, set data.period."
                )
                self.findings.append(
                    Finding("off_calendar", series.time, message, int(chosen.sum()))
                )
        return rows[~is_dropped]

    def complete(self, rows: pd.DataFrame, idle: pd.DataFrame | None = None) -> pd.DataFrame:
        """Turn placed rows into one row per series and step, as data.repeats and data.gaps say.

        `idle` has the keys of the series that were running before these rows begin.
        """
        series = self.series
        rows = self._merge_repeats(rows)
        if not len(steps := series.steps(rows)[rows[series.target].notna()]):
            raise EtabliError(f"{series.target!r} is missing in every row.")
        first, last = steps.min(), steps.max()
        if series.gaps == "zero":
            rows = self._fill_zeros(rows, idle, first, last - self.partial[1])
        if self.partial[1] and series.repeats == "sum":
            rows = rows.assign(**{SO_FAR: rows[series.target].where(series.steps(rows) == last)})
        for step, is_partial, where in (
            (first, self.partial[0] and series.repeats == "sum", "begin after the start"),
            (last, self.partial[1], "end before the end"),
        ):
            if is_partial:
                values = rows[series.target].mask(series.steps(rows) == step)
                rows = rows.assign(**{series.target: values})
                when = series.frequency.written(series.frequency.times([step]))[0]
                self.notes.append(
                    f"The rows {where} of the period of {when}. That period is incomplete, so it "
                    "is not used."
                )
        if rows[series.target].isna().all():
            raise EtabliError(f"the rows cover no whole period. {self.notes[-1]}")
        return rows

    def _merge_repeats(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Merge the rows of one series and step. Other numbers than the target are averaged."""
        series = self.series
        identity = [*series.keys, series.time]
        if not (is_repeat := rows.duplicated(identity).to_numpy()).any():
            return rows
        if not series.repeats:
            self._require_harmless_repeats(rows, is_repeat)
        groups = rows.groupby(np.cumsum(~is_repeat))
        numbers = [name for name in rows.select_dtypes("number") if name not in identity]
        merged = groups.last()
        if series.repeats != "last":
            merged = merged.assign(**groups[numbers].mean())
        if series.repeats == "sum" and series.target in rows:
            merged[series.target] = groups[series.target].sum(min_count=1)
        return merged.set_axis(rows.index[~is_repeat])

    def _require_harmless_repeats(self, rows: pd.DataFrame, is_repeat: np.ndarray) -> None:
        """Ask for data.repeats, unless the repeats are a few copies or a change of the clocks."""
        series, frequency = self.series, self.series.frequency
        if frequency.is_within_a_day and frequency.offset is None:
            is_clock = is_repeat & are_clock_changes(rows[series.time].to_numpy())
            if is_clock.sum() == is_repeat.sum():
                self.notes.append(
                    "An hour occurs twice when the clocks go back. Its values are averaged."
                )
                return
        is_copy = rows.duplicated([*series.keys, series.time, series.target]).to_numpy()
        are_copies = is_copy.sum() == is_repeat.sum() and are_nearly_all(~is_repeat)
        first = rows[is_repeat].iloc[0]
        lead = (
            f"{counted(is_repeat.sum(), 'row')} with a period that the series already has, first "
            f"on line {first.name} ({series.place_of(first)!r})."
        )
        if not are_copies:
            raise EtabliError(
                f"data.repeats: there are {lead} Write sum to add them up, as for sales, mean for "
                "readings, or last for corrections. With sum, also write data.gaps: zero if a "
                "period with no row had none. If the rows are of different series, name the "
                "columns that tell them apart in data.series."
            )
        message = f"{lead} They have the same value, which counts once."
        self.findings.append(Finding("repeated_time", series.time, message, int(is_repeat.sum())))

    def _fill_zeros(
        self, rows: pd.DataFrame, idle: pd.DataFrame | None, first: int, last: int
    ) -> pd.DataFrame:
        """Add a row with a target of 0 for each step up to `last` at which a series has none.

        A series starts with its first row, or at `first` if it is in `idle`. An added row has the
        other values of the row before it.
        """
        series, frequency = self.series, self.series.frequency
        if idle is not None:
            starts = idle.assign(**{series.time: frequency.times([first])[0], series.target: 0.0})
            rows = pd.concat([rows, starts.set_axis(np.zeros(len(idle), int))])
            cells = pd.DataFrame({"series": series.codes(rows), "step": series.steps(rows)})
            rows = sort_rows(rows[~cells.duplicated().to_numpy()], series)
        codes, steps = series.codes(rows), series.steps(rows)
        following = np.where(np.diff(codes, append=-1) == 0, np.roll(steps, -1), last + 1)
        counts = np.maximum(np.minimum(following, last + 1) - steps, 1)
        counts[rows[series.target].notna().groupby(codes).cumsum().to_numpy() == 0] = 1
        self._refuse_too_many(int(counts.sum()) - len(rows))
        sources = np.repeat(np.arange(len(rows)), counts)
        later = np.arange(len(sources)) - np.repeat(counts.cumsum() - counts, counts)
        times = self._find_timetable(rows)[1].times(steps[sources] + later, codes[sources])
        rows = rows.iloc[sources]
        values = rows[series.target].where(later == 0, 0.0)
        return rows.assign(**{series.time: times, series.target: values})

    def _refuse_too_many(self, empty_steps: int) -> None:
        """Raise EtabliError if more steps have no row than data.limits allows."""
        if empty_steps > self.limits.empty_cells:
            raise EtabliError(
                f"the series run {self.series.frequency.name}, and {empty_steps:,} of their "
                "periods have no row. That is past data.limits.empty_cells. Choose a longer "
                "data.period or fewer series, or raise that limit."
            )

    def name_silent_groups(self, rows: pd.DataFrame) -> None:
        """Name a large store, or the like, that always sold and has nothing in the last period."""
        series, steps = self.series, self.series.steps(rows)
        last = steps[rows[LEFT] == 0].max()
        is_recent = (steps > last - RECENT_STEPS) & (steps <= last)
        for key in series.keys if series.gaps == "zero" else ():
            sums = (
                rows[series.target][is_recent]
                .groupby([rows[key].to_numpy()[is_recent], steps[is_recent]])
                .sum()
                .unstack()
            )
            before = sums.iloc[:, :-1]
            is_large = before.sum(axis=1) > LARGE_SHARE * before.sum().sum()
            is_silent = is_large & (before > 0).all(axis=1) & (sums.iloc[:, -1] == 0)
            if is_silent.any() and before.shape[1] == RECENT_STEPS - 1:
                message = (
                    f"The {key} {is_silent.idxmax()!r} has nothing in the last period, unlike in "
                    "the other recent ones. That counts as 0. If its rows are only late, leave "
                    "out that period until they have arrived."
                )
                self.findings.append(Finding("gap", key, message))

    def require_filled(self, rows: pd.DataFrame) -> None:
        """Raise EtabliError if hardly any step has a row. The rows must have the column LEFT."""
        series, past = self.series, rows[rows[LEFT] >= 0]
        cells = int((past[LEFT].groupby(series.codes(past)).max() + 1).sum())
        if len(past) < LEAST_FILL * cells:
            before, after = (past.iloc[series.strides(past).argmax() + n] for n in (0, 1))
            raise EtabliError(
                f"{series.time!r} is not evenly spaced: if the series run {series.frequency.name}, "
                f"only {len(past):,} of {cells:,} periods have a row. The longest stretch without "
                f"one is from {series.place_of(before)} (line {before.name}) to "
                f"{series.place_of(after)} (line {after.name}). Correct a wrong time, or group the "
                "rows with data.period."
            )
        self._refuse_too_many(cells - len(past))
