"""Figures of forecasts."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from etabli.core.errors import counted
from etabli.core.phrases import figure, short
from etabli.core.result_types import Entry
from etabli.core.results import Results
from etabli.report.opening import baseline_in, in_100, of_the_target
from etabli.report.sections import AUDIT, CURVES, GROUPS, LISTINGS, PROFILE, Family
from etabli.report.style import BLUE, GUIDE, Chart, date_ticks, line_styles, metric_title

CAPTIONS = {
    "typical": "The best model's forecast of the test, from the dotted line, with its 80% interval",
    "worst": "The series with the highest MASE, and their forecasts",
}


def charts(results: Results) -> Iterator[Chart]:
    shown, board = results.tables["forecasts"], results.board
    for sort, some in shown.items():
        of_which = ": the series in the middle by MASE" * (sort == "typical" and "worst" in shown)
        draw = partial(forecasts, some, board["target"], board["series"]["time"])
        size = (9.6, 3.8 if len(some) < 3 else 6)
        yield Chart(f"{sort}_series", f"{CAPTIONS[sort]}{of_which}.", draw, size, shows_rows=True)
    by_step, styles = results.having("by_step"), line_styles(results.models)
    error = "mase" if by_step[results.best]["mase"] else "mae"
    caption = "The test's error at each step ahead."
    yield Chart("error_by_step", caption, partial(steps, by_step, error, styles))
    caption = "The share of the true values in their 80% interval, at each step ahead."
    if board["series"]["count"] > 1:
        yield Chart("coverage_by_step", caption, partial(steps, by_step, "coverage", styles))


def _times(written: list[Any]) -> np.ndarray:
    """By the clock that they are written in."""
    if written and isinstance(written[0], str):
        return np.array([one[:19] for one in written], "datetime64[s]")
    return np.array(written)


def forecasts(some: list[dict[str, Any]], target: str, time: str, axes: Axes) -> None:
    page, columns = axes.figure, min(len(some), 2)
    axes.remove()
    for number, one in enumerate(some, 1):
        axes = page.add_subplot(-(-len(some) // columns), columns, number)
        before, ahead = _times(one["history"]["times"]), _times(one["times"])
        values = np.array([*one["history"]["values"], *one["actual"]], float)
        whole, marks = np.concatenate([before.astype(ahead.dtype), ahead]), len(ahead) < 15
        axes.plot(whole, values, color="#333333", linewidth=1.1, label="actual")
        axes.plot(ahead, one["prediction"], color=BLUE, marker="." * marks, label="forecast")
        band = ahead, one["lower"], one["upper"]
        look: dict[str, Any] = {"color": BLUE, "alpha": 0.2, "label": "80% interval"}
        axes.fill_between(*band, linewidth=0 if len(ahead) > 1 else 6, **look)
        if len(before):
            axes.axvline(before[-1], **GUIDE)
        if ahead.dtype.kind == "M":
            date_ticks(axes)
        title = f"{short(one['name'], 36)}: MASE {figure(one['mase'])}"
        axes.set(title=title, xlabel=short(time), ylabel=short(target))
    page.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)


def steps(by_step: dict[str, Any], metric: str, styles: dict[str, Any], axes: Axes) -> None:
    for name, curves in by_step.items():
        ahead, values = np.reshape(curves[metric], (-1, 2)).T
        axes.plot(ahead, values, marker="." * (len(ahead) < 15), label=short(name), **styles[name])
    if metric == "coverage":
        axes.axhline(0.8, **GUIDE)
    axes.set_ylim(0, 1.02 if metric == "coverage" else None)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    title = metric_title(metric)
    axes.set(xlabel="Steps ahead", ylabel=title, title=f"Test {title} by step ahead")
    axes.figure.legend(loc="outside lower center", ncols=4)


def opening(results: Results, best: Entry) -> list[str]:
    series, test = results.board["series"], best["test"]
    steps = counted(series["horizon"], "step")
    where = f" in each of {series['count']:,} series" if series["count"] > 1 else ""
    plain = baseline_in(results)
    against = ""
    if plain and plain is not best:
        last = "season" if series["season"] > 1 else "value"
        against = (
            f", where repeating the last {last} would be off by {figure(plain['test']['mae'])}"
        )
    return [
        f"This study forecasts {results.board['target']} {steps} ahead "
        f"({series['frequency']}){where}.",
        f"On the last {steps}, which it had never seen, the best model is off by "
        f"{figure(test['mae'])} on average{against}.",
        f"Its 80% intervals hold the truth {in_100(test['coverage'])} times in 100.",
    ]


SECTIONS = (AUDIT, PROFILE, CURVES._replace(title="Forecasts"), GROUPS, LISTINGS)
FAMILY = Family(opening, charts, SECTIONS, of_the_target)
