"""Figures of anomaly detectors."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from etabli.core.palette import COLOURS
from etabli.core.phrases import short
from etabli.core.result_types import Entry
from etabli.core.results import Results
from etabli.report.families.classification import ranking_charts
from etabli.report.opening import in_100, source_of, tested_on
from etabli.report.sections import Family
from etabli.report.style import GUIDE, Chart


def charts(results: Results) -> Iterator[Chart]:
    yield from ranking_charts(results)
    for name, found in results.having("scores").items():
        caption = "How strange the test rows are. The last bar holds all that lies beyond it."
        draw = partial(scores, found, results.models[name]["threshold"], name)
        yield Chart(f"{name}/scores", caption, draw)


def scores(found: dict[str, Any], threshold: float, model: str, axes: Axes) -> None:
    for colour, (label, counts) in zip(COLOURS, found["counts"].items(), strict=False):
        axes.stairs(counts, found["edges"], fill=True, color=colour, alpha=0.65, label=label)
    axes.axvline(threshold, label="flagged from here", **GUIDE)
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.yaxis.set_minor_formatter("")
    axes.set_ylim(bottom=0.7)
    axes.set(
        xlabel="Score (higher is stranger)", ylabel="Test rows", title=f"Scores: {short(model)}"
    )
    axes.legend()


def opening(results: Results, best: Entry) -> list[str]:
    test = best["test"]
    sentences = [
        f"This study flags unusual rows, by {source_of(results)}.",
        f"{tested_on(results)}, it flags {in_100(test['flagged_share'])} in 100.",
    ]
    if test.get("recall") is not None:
        sentences.append(f"Of 100 known anomalies, it finds {in_100(test['recall'])}.")
    return sentences


FAMILY = Family(opening, charts)
