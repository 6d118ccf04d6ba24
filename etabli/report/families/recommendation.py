"""The figures and the sections of recommenders."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from etabli.core.phrases import shorten
from etabli.core.results import Results
from etabli.report.sections import AUDIT, CURVES, LISTINGS, Family, Section
from etabli.report.style import Chart, get_metric_title

MOST_MODELS = 6


def make_charts(results: Results) -> Iterator[Chart]:
    """Yield the figure of the best models' scores by the length of the user's history."""
    metric = results.board["metric"]
    scores = {name: entry["by_history"] for name, entry in results.models.items()}
    caption = "A model can only tell users apart by their history, so new users get popular items."
    draw = partial(draw_by_history, dict(list(scores.items())[:MOST_MODELS]), metric)
    yield Chart("by_history", caption, draw)


def draw_by_history(scores: dict[str, dict[str, Any]], metric: str, axes: Axes) -> None:
    """Draw a group of bars for each length of history, with a bar for each model."""
    groups, width = next(iter(scores.values())), 0.8 / len(scores)
    for number, (name, by_history) in enumerate(scores.items()):
        places = np.arange(len(groups)) + width * (number + 0.5) - 0.4
        axes.bar(
            places, [group[metric] for group in by_history.values()], width, label=shorten(name)
        )
    labels = [f"{name}\n{group['size']:,} users" for name, group in groups.items()]
    axes.set_xticks(range(len(groups)), labels)
    axes.xaxis.grid(False)
    title = get_metric_title(metric)
    axes.set(
        xlabel="Items before the test", ylabel=title, title=f"Test {title} by the user's history"
    )
    axes.figure.legend(loc="outside lower center", ncols=3)


def describe_size(results: Results) -> str:
    """Describe the numbers of interactions and of items."""
    return "{train:,} training and {test:,} test interactions, with {items:,} items".format(
        **results.board["rows"]
    )


SECTIONS = (Section("users"), LISTINGS, CURVES._replace(title="Figures"), AUDIT)
FAMILY = Family(make_charts, SECTIONS, describe_size, weighs_scores=False)
