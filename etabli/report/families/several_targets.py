"""Figures of a study with several targets: some for all together, and a few for each."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from matplotlib.axes import Axes

from etabli.core.phrases import shorten
from etabli.core.results import Results
from etabli.metrics.registry import get_single_target_metric
from etabli.report.families import classification, regression
from etabli.report.figures import common
from etabli.report.sections import (
    SUPERVISED,
    TARGETS,
    Family,
)
from etabli.report.style import Chart, measure_bar_chart

MOST_BARS = 40


def make_charts(results: Results) -> Iterator[Chart]:
    """Yield the averaged curves, each target's score, and a few charts for each target."""
    yield from classification.make_ranking_charts(results)
    best, metric = results.best, get_single_target_metric(results.board["metric"])
    targets = dict(list(results.models[best]["targets"].items())[:MOST_BARS])
    draw = partial(common.draw_scores, targets, metric, f"Each target, by {shorten(best)}")
    yield Chart(
        "targets",
        "The best model's score on each target.",
        draw,
        measure_bar_chart(len(targets) + 1),
    )
    for number, name in enumerate(results.tables["targets"], 1):
        for chart in _make_target_charts(results.of_target(name)):
            draw = partial(_draw_with_target_title, chart.draw, name)
            yield replace(chart, name=f"target_{number}_{chart.name.split('/')[-1]}", draw=draw)


def _make_target_charts(target_results: Results) -> Iterator[Chart]:
    """Yield one target's charts: those of a regression, or its ROC curve and confusion matrix."""
    if not target_results.board.get("classes"):
        yield from regression.make_charts(target_results)
        return
    yield from (
        chart for chart in classification.make_ranking_charts(target_results) if chart.name == "roc"
    )
    yield classification.make_confusion_chart(
        target_results.best, target_results.models[target_results.best]
    )


def _draw_with_target_title(draw: Callable[[Axes], None], target: str, axes: Axes) -> None:
    """Call `draw`, then put the target's name above the title that it set."""
    draw(axes)
    axes.set_title(f"{shorten(target, 40)}\n{axes.get_title('left')}")


FAMILY = Family(make_charts, (TARGETS, *SUPERVISED))
