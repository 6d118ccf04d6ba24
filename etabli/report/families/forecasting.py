"""Figures of forecasts."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from etabli.core.phrases import format_number, shorten
from etabli.core.results import Results
from etabli.report.overviews.forecasting import name_period
from etabli.report.sections import AUDIT, CURVES, GROUPS, LISTINGS, PROFILE, Family, Section
from etabli.report.style import (
    BLUE,
    GUIDE,
    Chart,
    assign_line_styles,
    get_metric_title,
    set_date_ticks,
)

STACK_WIDTH = 5.6  # in inches
CAPTIONS = {
    "typical": "The best model's forecast of the test, from the dotted line, with its 80% interval",
    "worst": "The series with the largest errors, and their forecasts",
}


def make_charts(results: Results) -> Iterator[Chart]:
    """Yield the forecasts of typical and worst series, and the error and coverage by time ahead."""
    shown, board = results.tables["forecasts"], results.board
    for selection, series_list in shown.items():
        of_which = ": the series with a middling error" * (
            selection == "typical" and "worst" in shown
        )
        draw = partial(draw_forecasts, series_list, board["target"], board["series"]["time"])
        # The series are stacked in one column, so that their text stays legible on a phone.
        size = (STACK_WIDTH, max(3.6, 0.4 + 1.9 * len(series_list)))
        yield Chart(
            f"{selection}_series", f"{CAPTIONS[selection]}{of_which}.", draw, size, shows_rows=True
        )
    by_step, styles = results.having("by_step"), assign_line_styles(results.models)
    error = "mase" if by_step[results.best]["mase"] else "mae"
    period = name_period(board["series"])
    caption = f"The error on the test, by the number of {period}s ahead."
    yield Chart(
        "error_by_step", caption, partial(draw_metric_by_step, by_step, error, period, styles)
    )
    caption = f"The share of the actual values inside their 80% interval, by {period}s ahead."
    if board["series"]["count"] > 1:
        yield Chart(
            "coverage_by_step",
            caption,
            partial(draw_metric_by_step, by_step, "coverage", period, styles),
        )


def _parse_times(written: list[Any]) -> np.ndarray:
    """Return times as an array, reading text as local clock time without its UTC offset."""
    if written and isinstance(written[0], str):
        return np.array([time[:19] for time in written], "datetime64[s]")
    return np.array(written)


def draw_forecasts(series_list: list[dict[str, Any]], target: str, time: str, axes: Axes) -> None:
    """Draw one panel for each series: its history, the actual values, the forecast and its
    interval.
    """
    page = axes.figure
    axes.remove()
    for number, series in enumerate(series_list, 1):
        axes = page.add_subplot(len(series_list), 1, number)
        before, ahead = _parse_times(series["history"]["times"]), _parse_times(series["times"])
        values = np.array([*series["history"]["values"], *series["actual"]], float)
        whole, marks = np.concatenate([before.astype(ahead.dtype), ahead]), len(ahead) < 15
        axes.plot(whole, values, color="#333333", linewidth=1.1, label="actual")
        axes.plot(ahead, series["prediction"], color=BLUE, marker="." * marks, label="forecast")
        band = ahead, series["lower"], series["upper"]
        look: dict[str, Any] = {"color": BLUE, "alpha": 0.2, "label": "80% interval"}
        axes.fill_between(*band, linewidth=0 if len(ahead) > 1 else 6, **look)
        if len(before):
            axes.axvline(before[-1], **GUIDE)
        if ahead.dtype.kind == "M":
            set_date_ticks(axes)
        title = f"{shorten(series['name'], 36)}: MASE {format_number(series['mase'])}"
        axes.set(title=title, xlabel=shorten(time), ylabel=shorten(target))
    page.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)


def draw_metric_by_step(
    by_step: dict[str, Any], metric: str, period: str, styles: dict[str, Any], axes: Axes
) -> None:
    """Draw each model's test metric against the number of periods ahead."""
    for name, curves in by_step.items():
        ahead, values = np.reshape(curves[metric], (-1, 2)).T
        axes.plot(
            ahead, values, marker="." * (len(ahead) < 15), label=shorten(name), **styles[name]
        )
    if metric == "coverage":
        axes.axhline(0.8, **GUIDE)
    axes.set_ylim(0, 1.02 if metric == "coverage" else None)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    title = get_metric_title(metric)
    axes.set(
        xlabel=f"{period.capitalize()}s ahead",
        ylabel=title,
        title=f"Test {title} by {period}s ahead",
    )
    axes.figure.legend(loc="outside lower center", ncols=4)


COMING = Section("coming", lambda results, _: results.tables.get("coming"))
SECTIONS = (
    COMING,
    AUDIT,
    PROFILE,
    CURVES._replace(title="Forecasts of the test"),
    GROUPS,
    LISTINGS,
)
FAMILY = Family(make_charts, SECTIONS)
