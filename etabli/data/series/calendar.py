"""Calendar features of each time step, in addition to its position in the season."""

import numpy as np

from etabli.data.series.frequency import Frequency

HARMONICS = (1, 2)


def make_calendar_features(frequency: Frequency, steps: np.ndarray, with_year: bool) -> np.ndarray:
    """Return a matrix of calendar features, with one row per step.

    Steps shorter than a day get indicators of the weekday. With `with_year`, steps shorter than a
    month get sines and cosines of the time of year. Other steps get no columns.
    """
    columns: list[np.ndarray] = []
    if frequency.unit == "time":
        moments = frequency.dated(frequency.times(steps))
        if frequency.is_within_a_day:
            # Tuesday to Thursday are alike, so they need no columns.
            columns += [moments.day_of_week == day for day in (0, 4, 5, 6)]
        if with_year:
            angle = 2 * np.pi * np.asarray(moments.day_of_year) / 365.25
            columns += [wave(n * angle) for n in HARMONICS for wave in (np.sin, np.cos)]
    return np.column_stack([np.empty((len(steps), 0)), *columns])
