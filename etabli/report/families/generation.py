"""Figures of generators."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from etabli.core.phrases import shorten
from etabli.core.results import Results
from etabli.report.figures.pictures import make_picture_chart
from etabli.report.sections import Family
from etabli.report.style import RED, Chart

ACROSS = 4
REAL = "#BFD7EA"


def make_charts(results: Results) -> Iterator[Chart]:
    """Yield each generator's column distributions, and its sample images if it makes any."""
    for name, columns in results.having("marginals").items():
        across = min(len(columns), ACROSS)
        size = max(2.5 * across, 5), 0.8 + 1.9 * math.ceil(len(columns) / across)
        caption = "Each column's distribution in the real test rows and in the synthetic ones."
        yield Chart(
            f"{name}/marginals",
            caption,
            partial(draw_marginals, columns, across, name),
            size,
            shows_rows=True,
        )
    for name, samples in results.having("samples").items():
        caption = "Images as they are drawn, with the label that came with each."
        yield make_picture_chart(f"{name}/samples", caption, f"Drawn from {shorten(name)}", samples)


def draw_marginals(columns: dict[str, Any], across: int, model: str, axes: Axes) -> None:
    """Draw one panel for each column, comparing its real and synthetic distributions."""
    figure = axes.figure
    axes.remove()
    for index, (name, shares) in enumerate(columns.items(), 1):
        cell = figure.add_subplot(math.ceil(len(columns) / across), across, index)
        if "edges" in shares:
            real: Any = cell.stairs(shares["real"], shares["edges"], fill=True, color=REAL)
            drawn: Any = cell.stairs(shares["synthetic"], shares["edges"], color=RED, linewidth=1.3)
            cell.locator_params(nbins=3)
        else:
            indices = np.arange(len(shares["labels"]))
            real = cell.barh(indices, shares["real"], color=REAL)
            drawn = cell.scatter(shares["synthetic"], indices, 16, RED, zorder=3)
            cell.set_yticks(indices, [shorten(label, 13) for label in shares["labels"]])
            cell.invert_yaxis()
        cell.set_title(shorten(name, 20), size=9)
        cell.tick_params(labelsize=7)
    figure.legend(
        [real, drawn],
        ["real, as a share of the rows", shorten(model)],
        loc="outside lower center",
        ncols=2,
    )


FAMILY = Family(make_charts)
