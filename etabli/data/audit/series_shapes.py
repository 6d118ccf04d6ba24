"""The audit of time series: unusual series and their treatment, and covariates that leak."""

import numpy as np
import pandas as pd

from etabli.core.errors import counted, listing
from etabli.data.audit.findings import Finding, FindingKind
from etabli.data.series.description import LEFT, Series
from etabli.data.series.times import are_clock_changes

TOO_ALIKE, FEWEST_CHANGES = 0.99, 20


def audit_series(
    rows: pd.DataFrame, series: Series, metric: str
) -> tuple[list[Finding], list[str]]:
    """Return the findings and the notes on time series.

    The findings cover missing periods, leaking covariates, and series that are short, constant,
    mostly zero or ended. Of the test rows, only the times and which values are missing are read.
    """
    codes, is_train = series.codes(rows), (rows[LEFT] >= series.horizon).to_numpy()
    first_rows = rows.iloc[np.unique(codes, return_index=True)[1]]
    lengths = first_rows[LEFT].to_numpy() + 1 - series.horizon
    values = rows[series.target].where(is_train)
    ends = (
        pd.Series(series.steps(rows))
        .where(rows[series.target].notna().to_numpy())
        .groupby(codes)
        .max()
        .to_numpy()
    )
    findings, notes = _find_missing_periods(rows, series)

    def add_finding(kind: FindingKind, chosen: np.ndarray, problem: str, treatment: str) -> None:
        """Add a finding that names the first few `chosen` series, if there are any."""
        if chosen.any():
            names = listing(
                (repr(series.name_of(row)) for _, row in first_rows[chosen][:3].iterrows())
            )
            names += ", …" * bool(chosen.sum() > 3)
            prefix = f"In {counted(chosen.sum(), 'series', 'series')} ({names}), " * bool(
                series.keys
            )
            message = (prefix or "In this series, ") + problem
            findings.append(Finding(kind, series.target, f"{message}. {treatment}"))

    strides = (-rows[LEFT].groupby(codes).diff()).groupby(codes)
    add_finding(
        "gap",
        ((strides.min() > 1) & (strides.count() > 2)).to_numpy(),
        "no two rows are one step apart",
        f"All series are forecast {series.frequency.name}. A series with another frequency "
        "needs its own study.",
    )
    add_finding(
        "short_series",
        lengths <= 0,
        "no step comes before the test",
        "Such a series is left out of the main scores, but `etabli forecast` still forecasts it.",
    )
    add_finding(
        "short_series",
        (lengths > 0) & (lengths < max(2 * series.season, 7)),
        f"fewer than {max(2 * series.season, 7)} steps come before the test",
        "The models that learn across series use what history there is. Another may fall back on "
        "the last season or value, which the forecast's column `method` shows.",
    )
    is_constant = (values.groupby(codes).nunique() == 1).to_numpy() & (lengths > 1)
    add_finding(
        "constant_series",
        is_constant,
        f"{series.target} never changes before the test",
        "It is left out of MASE, which would divide by 0.",
    )
    zeros = (values == 0).groupby(codes).sum() / values.groupby(codes).count()
    add_finding(
        "mostly_zeros",
        (zeros > 0.5).to_numpy() & ~is_constant,
        "most values are 0",
        "MASE and WAPE favour a forecast of 0 there, "
        + (
            "which is why RMSE ranks the models."
            if metric == "rmse"
            else "so if totals matter, write validation.metric: rmse."
        ),
    )
    if series.origins == "shared":
        add_finding(
            "ended_series",
            ends < ends.max(),
            "the data ends earlier than in other series",
            "All series are tested on the same last periods, so such a series is scored only where "
            "it has values. To test each on its own last periods, set split.origins: each_series.",
        )
    elif series.frequency.unit != "number" or np.mean(ends == ends.max()) > 0.5:
        add_finding(
            "ended_series",
            ends < ends.max(),
            "the data ends earlier than in other series",
            "Each series is tested on its own last steps, and forecast from there. A model that "
            "is trained on all the series may then have seen those dates in the others.",
        )
    return findings + _find_leaking_covariates(rows[is_train], series), notes


def _find_missing_periods(rows: pd.DataFrame, series: Series) -> tuple[list[Finding], list[str]]:
    """Return a finding on the periods with no target value, and a note on clock changes.

    An hour that is skipped when the clocks go forward does not count as missing.
    """
    observed, frequency = rows[rows[series.target].notna()], series.frequency
    missing_steps = np.maximum(series.strides(observed) - 1, 0)
    starts, notes = frequency.times(series.steps(observed)[:-1] + 1), []
    if frequency.is_within_a_day and frequency.offset is None:
        is_hour = missing_steps * np.timedelta64(int(frequency.size), "us") == np.timedelta64(
            1, "h"
        )
        if (is_clock := is_hour & are_clock_changes(starts)).any():
            notes.append("An hour is missing where the clocks went forward, and is filled.")
            missing_steps = missing_steps * ~is_clock
    if not missing_steps.any():
        return [], notes
    first = observed.iloc[(missing_steps > 0).argmax()]
    message = (
        f"{series.target} has no value in {counted(missing_steps.sum(), 'step')}, first after "
        f"{series.place_of(first)!r}. These steps are imputed from their neighbours as input "
        "for the models, and are never scored. If a missing row means 0, set data.gaps: zero."
    )
    return [Finding("gap", series.target, message, int(missing_steps.sum()))], notes


def _find_leaking_covariates(train: pd.DataFrame, series: Series) -> list[Finding]:
    """Return a finding for each known covariate whose changes almost match the target's."""
    numbers = train[[series.target, *series.known]].select_dtypes("number")
    changes = numbers.groupby(codes := series.codes(train)).diff()
    changes = changes / changes.abs().groupby(codes).transform("mean")
    correlations = changes.corr(min_periods=FEWEST_CHANGES)[series.target].drop(series.target).abs()
    return [
        Finding(
            "leak",
            name,
            f"{name} changes almost exactly as {series.target} does, and is treated as known in "
            "advance. If it is not known in advance, the scores are too optimistic: remove it "
            "from data.known.",
        )
        for name in correlations.index[correlations > TOO_ALIKE]
    ]
