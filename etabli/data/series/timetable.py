"""The time at which each series reports within a step, such as its own weekday."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.data.series.frequency import DAY_CODES, Frequency, pick_days, to_months

# A fractional step number, such as 2020.083 for February, is written rounded. This is the share of
# a step by which the rounding may have moved it.
ROUNDING = 0.1


@dataclass
class Timetable:
    """Each series' place on a shared calendar. Series are identified by their numbers."""

    frequency: Frequency
    shifts: pd.Series  # from the calendar's usual time, in the unit of its steps
    days: pd.Series  # for steps of months, the day of the month or a number of DAY_CODES

    @classmethod
    def of(cls, frequency: Frequency, times: Any, codes: np.ndarray) -> Self:
        """Find the commonest pattern of each series. `codes` numbers each time's series."""
        nothing = pd.Series([], dtype=int)
        if frequency.unit == "number" or frequency.second_day or not len(codes):
            return cls(frequency, nothing, nothing)
        moments = frequency.moments(times)
        usual = frequency.moments(frequency.times(frequency.steps(times)))
        if frequency.unit == "time":
            is_open = frequency.is_open(times)
            return cls(frequency, _find_modes((moments - usual)[is_open], codes[is_open]), nothing)
        months = to_months(moments)
        own_days = _find_modes(pd.DatetimeIndex(moments.astype("datetime64[us]")).day, codes)
        # The usual rule comes first, so that it wins a tie.
        rules = pd.DataFrame({"own": own_days})
        for place, rule in enumerate(dict.fromkeys([frequency.day, *DAY_CODES])):
            rules.insert(place, f"rule {rule}", DAY_CODES.get(str(rule), rule))
        matches = [
            pick_days(months, days.to_numpy()) == moments for _, days in rules.loc[codes].items()
        ]
        best = pd.DataFrame(np.transpose(matches)).groupby(codes).sum().to_numpy().argmax(axis=1)
        days = pd.Series(rules.to_numpy()[np.arange(len(rules)), best], rules.index)
        return cls(frequency, _find_modes(months - to_months(usual), codes), days)

    def times(self, steps: Any, codes: np.ndarray) -> np.ndarray:
        """Return each series' own time at these steps. An unknown series gets the usual time."""
        usual_day = DAY_CODES.get(str(self.frequency.day), self.frequency.day)
        shifts = self.shifts.reindex(codes, fill_value=0).to_numpy()
        days = self.days.reindex(codes, fill_value=usual_day).to_numpy()
        return self.frequency.times(steps, shifts, days)

    def fits(self, times: Any, codes: np.ndarray) -> np.ndarray:
        """Return a mask of the times that are exactly where their series' pattern puts them."""
        frequency = self.frequency
        expected = self.times(frequency.steps(times), codes)
        if frequency.unit == "number":
            leeway = ROUNDING * frequency.size if frequency.size % 1 else 1e-9
            return np.asarray(np.abs(np.asarray(times, float) - expected) <= leeway)
        is_exact = frequency.moments(times) == frequency.moments(expected)
        return np.asarray(is_exact & frequency.is_open(times))


def _find_modes(values: Any, codes: np.ndarray) -> pd.Series:
    """Return each series' most frequent value, or the one nearest to 0 if there is a tie."""
    pairs = pd.DataFrame({"series": codes, "value": np.asarray(values, np.int64)})
    counts = pairs.value_counts(sort=False).reset_index()
    order = np.lexsort((counts["value"].abs(), -counts["count"], counts["series"]))
    return counts.iloc[order].drop_duplicates("series").set_index("series")["value"]
