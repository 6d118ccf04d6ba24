"""The overview of forecasts, in the calendar's own units: days and weeks, not steps and seasons."""

import re
from collections.abc import Mapping
from typing import Any

from etabli.core.errors import counted
from etabli.core.results import Results
from etabli.report.overviews.wording import (
    Overview,
    describe_scale,
    find_baseline,
    format_per_100,
    format_rounded,
    judge_against_baseline,
)

PERIODS = {
    "hourly": "hour",
    "daily": "day",
    "weekly": "week",
    "monthly": "month",
    "quarterly": "quarter",
    "yearly": "year",
    "on business days": "business day",
    "twice a month": "half-month",
    "every minute": "minute",
    "every second": "second",
}
# What the baseline repeats, by the period and the number of periods in a season.
SAME_PERIOD_BEFORE = {
    ("hour", 24): "the same hour yesterday",
    ("hour", 168): "the same hour last week",
    ("day", 7): "the same day last week",
    ("day", 365): "the same day last year",
    ("business day", 5): "the same day last week",
    ("week", 52): "the same week last year",
    ("month", 12): "the same month last year",
    ("quarter", 4): "the same quarter last year",
    ("minute", 1440): "the same time yesterday",
    ("15-minute period", 96): "the same time yesterday",
    ("30-minute period", 48): "the same time yesterday",
}
NOTABLE_BIAS = 0.1
LOW_COVERAGE = 0.7  # The intervals are meant to hold 80% of the actual values.


def name_period(series: Mapping[str, Any]) -> str:
    """Name one step of the leaderboard's `series`, such as "day" or "15-minute period".

    A series that is numbered instead of dated has no better name than "step".
    """
    frequency, _, open_steps = series["frequency"].partition(", ")
    if match := re.fullmatch(r"every ([\d.]+) ([a-z]+)s", frequency):
        period = f"{match[1]}-{match[2]} period"
    else:
        period = PERIODS.get(frequency, "step")
    return f"open {period}" if open_steps else period


def describe_repeated_value(series: Mapping[str, Any]) -> str:
    """Say which earlier value the baseline repeats, such as "the same day last week"."""
    period, season = name_period(series), series["season"]
    if season <= 1:
        return "the last known value"
    if series["frequency"].endswith(f", {season:,} steps a week"):
        return f"the same {'day' if period == 'open day' else 'time'} last week"
    earlier = f"the value from {counted(season, period)} earlier"
    return SAME_PERIOD_BEFORE.get((period, season), earlier)


def describe_forecasting(results: Results) -> Overview:
    """Return the overview of a forecasting study: its error against repeating earlier values."""
    series, test = results.board["series"], results.models[results.best]["test"]
    target, horizon = results.board["target"], counted(series["horizon"], name_period(series))
    alternative = f"repeating {describe_repeated_value(series)}"
    # Series differ in size, so the mean error is compared with their mean and not their median.
    scale = describe_scale(test["mae"], results.tables.get("typical_value"))
    lead = (
        f"The best model's forecasts of {target} for the next {horizon} are off by "
        f"{format_rounded(test['mae'])} on average{scale}."
    )
    if baseline := find_baseline(results):
        lead += f" Simply {alternative} is off by {format_rounded(baseline['test']['mae'])}."
    where = f" in each of {series['count']:,} series" if series["count"] > 1 else ""
    coverage = (
        "Each forecast comes with a range that should hold the actual value 80 times in 100. On "
        f"the test it did so {format_per_100(test['coverage'])} times"
    )
    context = (
        f"This study forecasts {target} {horizon} ahead{where}. The model was tested on the last "
        f"{horizon}, which it had never seen."
    )
    verdict = judge_against_baseline(results, alternative)
    worries = []
    if "typical_value" in results.tables and abs(bias := test.get("bias") or 0) >= NOTABLE_BIAS:
        direction = "high" if bias > 0 else "low"
        worries.append(f"In total, its forecasts of the test were {abs(bias):.0%} too {direction}.")
    if test["coverage"] < LOW_COVERAGE:
        return Overview(
            verdict, lead, context, [*worries, f"{coverage}, so the ranges are too narrow."]
        )
    return Overview(verdict, lead, f"{context} {coverage}.", worries)
