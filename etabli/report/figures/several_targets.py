"""Figures of several targets: of the whole, and a few of a lone target's for each."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from matplotlib.axes import Axes

from etabli.core.phrases import short
from etabli.core.results import Results
from etabli.metrics.registry import of_one_target
from etabli.report.figures import classification, common, regression
from etabli.report.style import Chart, for_rows

MOST_BARS = 40


def charts(results: Results) -> Iterator[Chart]:
    yield from classification.ranking_charts(results)
    best, metric = results.best, of_one_target(results.board["metric"])
    each = dict(list(results.models[best]["targets"].items())[:MOST_BARS])
    draw = partial(common.scores, each, metric, f"Each target, by {short(best)}")
    yield Chart("targets", "The best model's score on each target.", draw, for_rows(len(each) + 1))
    for number, name in enumerate(results.tables["targets"], 1):
        for chart in _of_one(results.of_target(name)):
            draw = partial(_titled, chart.draw, name)
            yield replace(chart, name=f"target_{number}_{chart.name.split('/')[-1]}", draw=draw)


def _of_one(alone: Results) -> Iterator[Chart]:
    if not alone.board.get("classes"):
        yield from regression.charts(alone)
        return
    yield from (one for one in classification.ranking_charts(alone) if one.name == "roc")
    yield classification.confusion_chart(alone.best, alone.models[alone.best])


def _titled(draw: Callable[[Axes], None], target: str, axes: Axes) -> None:
    draw(axes)
    axes.set_title(f"{short(target, 40)}\n{axes.get_title('left')}")
