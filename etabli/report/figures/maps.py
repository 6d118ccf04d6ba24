"""Rows as points on a plane, coloured by cluster or by label."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from etabli.core.palette import COLOURS
from etabli.core.phrases import shorten

MARKERS = "os^D"
MOST_IN_LEGEND = 18
SIZE = (6.6, 4.8)


def draw_map(
    sides: dict[str, Any], names: dict[Any, str], axis: str, title: str, axes: Axes
) -> None:
    """Draw the rows as coloured points, with the training rows paler than the test rows.

    `names` gives the legend's label for each shade, which is a cluster or a class.
    """
    for index, (shade, label) in enumerate(names.items()):
        cycle, colour = divmod(index, len(COLOURS))
        for part, side in sides.items():
            points = np.array(side["points"])[np.array(side["shades"]) == shade]
            is_test = part == "test"
            axes.scatter(
                points[:, 0],
                points[:, 1],
                20 if len(side["points"]) < 500 else 9,
                COLOURS[colour],
                marker=MARKERS[cycle % len(MARKERS)],
                alpha=0.9 if is_test else 0.3,
                linewidths=0,
                zorder=2 + is_test,
                label=shorten(label, 22) if is_test and label and index < MOST_IN_LEGEND else None,
            )
    axes.set(xlabel=f"{axis} 1", ylabel=f"{axis} 2", title=f"{title} (training rows are pale)")
    if any(names.values()):
        axes.figure.legend(loc="outside right center", markerscale=1.5)


def list_shades(sides: dict[str, Any]) -> list[Any]:
    """Return the sorted clusters or classes that colour the points of a map."""
    return sorted({shade for side in sides.values() for shade in side["shades"]})
