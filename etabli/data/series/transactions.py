"""The meaning of several rows in one period, and of a period with none, if the data shows it."""

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.column_names import has_any_word
from etabli.data.dataset import Suggestion
from etabli.data.series.description import Series
from etabli.data.series.frequency_inference import are_nearly_all
from etabli.settings.sections import Data

# The names of quantities that add up, and words that turn them into something that does not.
AMOUNTS = {"amount", "quantity", "qty", "units", "sales", "sold", "revenue", "demand", "orders"}
NOT_AMOUNTS = {"price", "rate", "mean", "average", "avg", "per", "share", "stock", "cumulative"}
NOT_AMOUNTS |= {"hand", "balance", "inventory", "ytd", "mw", "kw", "gw"}
LEAST_ZEROS, LEAST_ONES = 0.02, 0.1  # as shares of the rows
FEW_GAPS = 2


def infer_repeats_and_gaps(
    rows: pd.DataFrame, series: Series, data: Data, are_readings: bool
) -> dict[str, Suggestion]:
    """Return data.repeats and data.gaps, where they are not set and the placed rows show them.

    `are_readings` says that each series has one row at each step of a calendar finer than
    data.period. Raise EtabliError if many periods have no row, and nothing shows what that means.
    """
    target, suggested = rows[series.target], {}
    sizes = rows.groupby([series.codes(rows), series.steps(rows)]).size()
    has_repeats = not are_nearly_all(sizes.to_numpy() == 1)
    is_amount = has_any_word(series.target, AMOUNTS) and not has_any_word(
        series.target, NOT_AMOUNTS
    )
    # The same number of rows at every time is the mark of series whose key is missing.
    are_events = has_repeats and not are_nearly_all(sizes.to_numpy() == sizes.median())
    if not data.repeats and is_amount and (are_events or (has_repeats and data.period)):
        reason = f"a period has several rows, and {series.target} is an amount that adds up"
        suggested["repeats"] = Suggestion("sum", reason)
    is_summed = data.repeats == "sum" or "repeats" in suggested
    if data.gaps or (has_repeats and not (data.repeats or is_summed)):
        return suggested  # in the second case, the question about the repeats comes first
    codes, steps = (sizes.index.get_level_values(level).to_numpy() for level in (0, 1))
    strides = np.diff(steps)[np.diff(codes) == 0]
    has_zeros = (target == 0).mean() >= LEAST_ZEROS
    is_count = (target.dropna() % 1 == 0).all() and (target == 1).mean() >= LEAST_ONES
    are_few = (strides > 1).sum() <= FEW_GAPS or are_nearly_all(strides == 1)
    if is_summed and are_events and not are_readings:
        suggested["gaps"] = Suggestion(
            "zero", "the rows are events, so a period with no row had none"
        )
    elif are_few or data.repeats in ("mean", "last"):
        pass  # the audit names them, and they are neither learned nor scored
    elif has_zeros:
        reason = f"other rows state a {series.target} of 0, so a missing row does not mean 0"
        suggested["gaps"] = Suggestion("unknown", reason)
    elif is_count:
        reason = f"{series.target} is often 1 and never 0, so periods with none have no row"
        suggested["gaps"] = Suggestion("zero", reason)
    else:
        raise _ask_about_gaps(rows, series, int((strides - 1).sum()), len(sizes))
    return suggested


def _ask_about_gaps(rows: pd.DataFrame, series: Series, missing: int, present: int) -> EtabliError:
    """Return the error that asks what a period with no row means."""
    is_before_gap = (np.diff(series.codes(rows)) == 0) & (np.diff(series.steps(rows)) > 1)
    first = rows.iloc[is_before_gap.argmax()]
    return EtabliError(
        f"data.gaps: {series.time} runs {series.frequency.name}, but {missing:,} of "
        f"{missing + present:,} periods have no row, first after line {first.name} "
        f"({series.place_of(first)!r}). Write zero if {series.target} was 0 then, as in a list of "
        "sales, or unknown if it was not recorded. To forecast longer periods, also set "
        "data.period and data.repeats."
    )


def find_event_columns(rows: pd.DataFrame, series: Series, kept: list[str]) -> list[str]:
    """List the columns that describe single rows, and so say nothing about a whole period.

    These are the categories that differ within a period. If empty periods count as zero, they are
    all the columns that differ within a series, because those periods have no value for them.
    """
    taken = {series.time, series.target, *series.keys, *kept}
    candidates = [
        name
        for name, column in rows.items()
        if name not in taken and (series.gaps == "zero" or column.dtype.kind != "f")
    ]
    if not series.repeats or not candidates:
        return []
    units = [series.codes(rows), *([] if series.gaps == "zero" else [series.steps(rows)])]
    differs = rows[candidates].groupby(units).nunique().max() > 1
    return [str(name) for name in differs.index[differs]]


def are_regular_readings(rows: pd.DataFrame, series: Series) -> bool:
    """Return whether the ungrouped rows are one for each series and step, such as daily totals."""
    if not (calendar := series.activity and series.activity.calendar):
        return False
    rows = rows.dropna(subset=series.time)
    codes, steps = series.codes(rows), calendar.steps(rows[series.time])
    order = np.lexsort((steps, codes))
    return are_nearly_all(np.diff(steps[order])[np.diff(codes[order]) == 0] == 1)
