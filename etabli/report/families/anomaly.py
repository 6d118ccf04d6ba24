"""Figures of anomaly detectors."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from etabli.core.palette import COLOURS
from etabli.core.phrases import shorten
from etabli.core.results import Results
from etabli.report.families.classification import make_ranking_charts
from etabli.report.sections import Family
from etabli.report.style import GUIDE, Chart


def make_charts(results: Results) -> Iterator[Chart]:
    """Yield the ROC and precision-recall charts, if there are labels, and each detector's
    histogram.
    """
    yield from make_ranking_charts(results)
    for name, histogram in results.having("scores").items():
        caption = "How strange the test rows are. The last bar holds all that lies beyond it."
        draw = partial(draw_scores, histogram, results.models[name]["threshold"], name)
        yield Chart(f"{name}/scores", caption, draw)


def draw_scores(histogram: dict[str, Any], threshold: float, model: str, axes: Axes) -> None:
    """Draw a histogram of the test rows' anomaly scores, with the threshold as a dotted line."""
    for colour, (label, counts) in zip(COLOURS, histogram["counts"].items(), strict=False):
        axes.stairs(counts, histogram["edges"], fill=True, color=colour, alpha=0.65, label=label)
    axes.axvline(threshold, label="flagged from here", **GUIDE)
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.yaxis.set_minor_formatter("")
    axes.set_ylim(bottom=0.7)
    axes.set(
        xlabel="Score (higher is stranger)", ylabel="Test rows", title=f"Scores: {shorten(model)}"
    )
    axes.legend()


FAMILY = Family(make_charts)
