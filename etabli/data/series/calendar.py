"""What the dates say of each step, beside its place in the season."""

import numpy as np

from etabli.data.series.frequency import Frequency

HARMONICS = (1, 2)


def calendar_columns(frequency: Frequency, steps: np.ndarray, with_year: bool) -> np.ndarray:
    """The day of the week for steps within a day; and for any under a month, the time of year."""
    columns: list[np.ndarray] = []
    if frequency.unit == "time":
        moments = frequency.dated(frequency.times(steps))
        if frequency.is_within_a_day:
            columns += [moments.day_of_week == day for day in (0, 4, 5, 6)]  # the rest are alike
        if with_year:
            turn = 2 * np.pi * np.asarray(moments.day_of_year) / 365.25
            columns += [wave(n * turn) for n in HARMONICS for wave in (np.sin, np.cos)]
    return np.column_stack([np.empty((len(steps), 0)), *columns])
