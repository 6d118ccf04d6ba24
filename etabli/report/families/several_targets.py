"""Figures of several targets: of the whole, and a few of a lone target's for each."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from matplotlib.axes import Axes

from etabli.core.errors import counted, listing
from etabli.core.phrases import figure, short
from etabli.core.result_types import Entry
from etabli.core.results import Results
from etabli.metrics.registry import of_one_target
from etabli.report.families import classification, regression
from etabli.report.figures import common
from etabli.report.opening import in_100, of_the_target, source_of, tested_on
from etabli.report.sections import (
    SUPERVISED,
    TARGETS,
    Family,
)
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


def opening(results: Results, best: Entry) -> list[str]:
    board, test, each = results.board, best["test"], best["targets"]
    noun = "number" if "r2" in test else f"tag of {board['target']}" if "tags" in board else "label"
    what = counted(len(each), noun, noun.replace("tag ", "tags ") if "tags" in board else None)
    first = f"This study predicts {what} ({listing(each, 6)}) from {source_of(results)}."
    if "r2" in test:
        errors = (f"{figure(one['test']['mae'])} in {name}" for name, one in each.items())
        share = f"{in_100(test['r2'])}%" if (test["r2"] or 0) > 0 else "none"
        return [
            first,
            f"{tested_on(results)}, the best model is off on average by {listing(errors, 4)}.",
            f"It accounts for {share} of how the rows differ, as a mean over the numbers.",
        ]
    return [
        first,
        f"{tested_on(results)}, {in_100(1 - test['hamming_loss'])} of the best model's answers in "
        f"100 are right, and {in_100(test['subset_accuracy'])} rows in 100 have no wrong one.",
    ]


def _subject(results: Results) -> str:
    is_long = len(str(results.board["target"])) > 40
    return f" for {len(results.board['targets'])} targets" if is_long else of_the_target(results)


FAMILY = Family(opening, charts, (TARGETS, *SUPERVISED), _subject)
