"""The test of whether rows cover the first and the last of the periods that they are grouped by."""

from contextlib import suppress
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from etabli.core.errors import EtabliError
from etabli.data.series.frequency import HOUR, MONDAY, WEEK, Frequency, to_microseconds
from etabli.data.series.frequency_inference import infer_frequency

# A period is not whole if this many events would be expected in the part that no row covers. That
# part must be at least the first share of a period's events, and the second share always counts.
SURPRISING_EVENTS, UNCOVERED_SHARES = 5, (0.03, 0.25)
FEWEST_PERIODS = 8
LONGEST_PAUSE = 0.15  # as a share of a week's events, which is about one day's


class Activity(BaseModel):
    """When the ungrouped rows occur: on a calendar of their own, or through the week's hours."""

    calendar: Frequency | None = None
    by_hour: list[float] = []  # the share of the rows before each hour of the week, from Monday

    @classmethod
    def of(cls, times: pd.Series) -> Self:
        """Describe the times of all the series together."""
        distinct = times.drop_duplicates()
        with suppress(EtabliError):
            calendar = infer_frequency(distinct, np.zeros(len(distinct), int))
            # Events whose times are rounded to the minute lie on a grid too, but fill little of it.
            is_filled = len(distinct) > np.ptp(calendar.steps(distinct)) / 2
            if calendar.clock != -1 and (is_filled or not calendar.is_within_a_day):
                return cls(calendar=calendar)
        hours = (to_microseconds(times) - MONDAY) % WEEK // HOUR
        counts = np.bincount(hours, minlength=WEEK // HOUR)
        return cls(by_hour=(np.append(0, counts.cumsum()) / len(times)).round(4).tolist())

    def find_partial_ends(self, times: pd.Series, periods: Frequency) -> tuple[bool, bool]:
        """Return whether the rows leave out part of their first period, and of their last."""
        ends = np.array([times.min(), times.max()], "datetime64[us]")
        steps, times = periods.steps(ends), times.drop_duplicates()
        starts = periods.times(periods.steps(times))
        are_rare = len(times) == len(np.unique(starts)) >= FEWEST_PERIODS
        if are_rare or (steps[0] < steps[1] and (starts == times).all()):
            return False, False  # these rows are one for each period already
        if self.calendar:
            neighbours = self.calendar.times(self.calendar.steps(ends) + np.array([-1, 1]))
            is_partial = periods.steps(neighbours) == steps
        else:
            starts, stops = (self._accumulate(periods.times(steps + n)) for n in (0, 1))
            reached = self._accumulate(ends)
            uncovered = np.array([reached[0] - starts[0], stops[1] - reached[1]])
            surprising = SURPRISING_EVENTS * np.ptp(reached) / len(times)
            is_partial = uncovered > np.clip(
                surprising, *np.outer(UNCOVERED_SHARES, stops - starts)
            )
        return bool(is_partial[0]), bool(is_partial[1])

    def are_adjacent(self, earlier: pd.Timestamp, later: pd.Timestamp) -> bool:
        """Return whether one file can end at `earlier`, and the next begin at `later`."""
        ends = np.array([earlier, later], "datetime64[us]")
        if self.calendar:
            return bool(earlier < later and np.ptp(self.calendar.steps(ends)) <= 1)
        return bool(earlier < later and np.ptp(self._accumulate(ends)) < LONGEST_PAUSE)

    def _accumulate(self, times: np.ndarray) -> np.ndarray:
        """Return the usual activity up to each time, where a whole week has 1."""
        weeks, within = np.divmod(to_microseconds(times) - MONDAY, WEEK)
        return np.asarray(weeks + np.interp(within / HOUR, range(len(self.by_hour)), self.by_hour))
