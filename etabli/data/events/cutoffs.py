"""The cut-offs of a table of events, and the end of a log."""

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted
from etabli.data.events.description import EventTable
from etabli.data.spans import DAY, MONTHS_IN, split_span, to_duration, to_offset, write_span
from etabli.data.tables.readers.table import as_text
from etabli.data.time_split import parse_time

MOST_CUTOFFS = 1_000
MONDAY = pd.Timestamp("1970-01-05")
# A few events that lie this many times further from the rest than the rest lie from each other are
# strays, such as mistyped years.
FEW, FAR, FEWEST_DAYS = 0.002, 10, 10


def find_extent(times: pd.Series, horizon: str) -> tuple[pd.Timestamp, pd.Timestamp]:
    """Return when a log begins, and the time just after it ends. A few stray times do not count.

    Unless the horizon is shorter than a day, a log covers whole days.
    """
    unit = "D" if to_duration(horizon) >= DAY else "min"
    counts = times.dt.floor(unit).value_counts().sort_index()
    jumps, before = counts.index[1:] - counts.index[:-1], counts.cumsum().to_numpy()[:-1]
    few, first, last = max(2, FEW * len(times)), 0, len(counts) - 1
    is_inner = (before > few) & (len(times) - before > few)
    if is_inner.sum() >= FEWEST_DAYS:
        is_far = ~is_inner & (jumps > FAR * jumps[is_inner].to_series().quantile(0.95))
        first = 1 + max(np.flatnonzero(is_far & (before <= few)).tolist(), default=-1)
        last = min(np.flatnonzero(is_far & (before > few)).tolist(), default=last)
    return counts.index[first], counts.index[last] + pd.Timedelta(1, unit)


def list_cutoffs(recipe: EventTable, start: pd.Timestamp, end: pd.Timestamp) -> pd.DatetimeIndex:
    """List the cut-offs from `start` to `end`. Steps follow the calendar, whatever the data."""
    if isinstance(recipe.cutoffs, list):
        dates = {parse_time(text, True, "data.events.cutoffs") for text in recipe.cutoffs}
        return pd.DatetimeIndex(sorted(date for date in dates if start <= date <= end))
    count, unit = split_span(recipe.cutoffs)
    if (end - start) / to_duration(recipe.cutoffs) > MOST_CUTOFFS:
        raise EtabliError(
            f"data.events.cutoffs: a step of {recipe.cutoffs} gives over {MOST_CUTOFFS:,} "
            "cut-offs. Write a longer step, or list the dates."
        )
    if unit in MONTHS_IN:
        months = pd.date_range(start.ceil("D"), end, freq="MS")
        return months[(12 * months.year + months.month - 1) % (count * MONTHS_IN[unit]) == 0]
    step = to_duration(recipe.cutoffs)
    return pd.date_range(start + (MONDAY - start) % step, end, freq=step)


def choose_cutoffs(
    recipe: EventTable, start: pd.Timestamp, end: pd.Timestamp
) -> tuple[pd.DatetimeIndex, list[str]]:
    """Return the cut-offs that have a history before them and a whole label window after them.

    Raise EtabliError if they are too few for training, validation and a test. The second result
    has notes.
    """
    horizon, is_listed = to_offset(recipe.horizon), isinstance(recipe.cutoffs, list)
    # The history is as long as `active` if the log allows it, so that all cut-offs are alike.
    histories = [recipe.active or recipe.horizon, recipe.horizon, recipe.cutoffs]
    for history in (
        ["1 minute"]
        if is_listed
        else sorted(set(map(str, histories)), key=lambda span: (-to_duration(span), span))
    ):
        if not is_listed and to_duration(history) > to_duration(recipe.active or recipe.horizon):
            continue
        candidates = list_cutoffs(recipe, start + to_offset(history), end)
        cutoffs = candidates[candidates + horizon <= end]
        if _count_apart(cutoffs, horizon) >= 3:
            break
    else:
        raise _explain_shortage(recipe, cutoffs, start, end)
    note = (
        f"The table has {counted(len(cutoffs), 'cut-off')}, from {as_text(cutoffs[0])} to "
        f"{as_text(cutoffs[-1])}."
    )
    if unused := len(recipe.cutoffs if is_listed else candidates) - len(cutoffs):
        note += (
            f" It leaves out {unused:,} more, since a label needs {recipe.horizon} after its "
            f"cut-off, and the log runs from {as_text(start)} to just before {as_text(end)}."
        )
    return cutoffs, [note]


def _count_apart(cutoffs: pd.DatetimeIndex, horizon: pd.DateOffset) -> int:
    """Count how many of the cut-offs can be chosen so that no two label windows overlap."""
    count, free_from = 0, pd.Timestamp.min
    for cutoff in cutoffs:
        if cutoff >= free_from:
            count, free_from = count + 1, cutoff + horizon
    return count


def _explain_shortage(
    recipe: EventTable, cutoffs: pd.DatetimeIndex, start: pd.Timestamp, end: pd.Timestamp
) -> EtabliError:
    """Return the error that says how much history a horizon needs."""
    horizon = to_duration(recipe.horizon)
    lead = (
        f"data.events: the log covers {write_span(end - start)}, from {as_text(start)} on. "
        f"Training, validation and the test each need a cut-off, at least {recipe.horizon} apart, "
        f"and the last one needs {recipe.horizon} after it."
    )
    if isinstance(recipe.cutoffs, list):
        return EtabliError(f"{lead} Of the listed cut-offs, {len(cutoffs)} have that. List others.")
    later = list_cutoffs(
        recipe,
        start + to_offset(min(recipe.horizon, recipe.cutoffs, key=to_duration)),
        start + 4 * horizon + 5 * to_duration(recipe.cutoffs),
    )
    needed = later[0]
    for _ in range(2):
        needed = later[later >= needed + to_offset(recipe.horizon)][0]
    needed += to_offset(recipe.horizon)
    return EtabliError(
        f"{lead} That takes {write_span(needed - start)} of history. Give a longer log, or shorten "
        "the horizon or the step between cut-offs."
    )
