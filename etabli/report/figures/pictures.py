"""Images, spectrograms and signals, in a grid with a caption over each."""

import base64
import math
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from etabli.core.phrases import shorten
from etabli.report.figures import drawings
from etabli.report.style import Chart

ACROSS = 8


def make_picture_chart(name: str, caption: str, title: str, samples: dict[str, Any]) -> Chart:
    """Return a chart of sample rows in a grid: images, sounds, signals, graphs or molecules."""
    if "drawings" in samples:
        draw = partial(drawings.draw_grid, samples, title)
        return Chart(name, caption, draw, drawings.measure_grid(samples), shows_rows=True)
    down = math.ceil(len(samples["captions"]) / ACROSS)
    return Chart(
        name,
        caption,
        partial(_draw_grid, samples, title, down),
        (8.4, 0.5 + 1.3 * down),
        shows_rows=True,
    )


def _draw_grid(samples: dict[str, Any], title: str, down: int, axes: Axes) -> None:
    """Decode the sample arrays and draw each as an image or a signal, in `down` rows of panels."""
    figure = axes.figure
    axes.remove()
    figure.suptitle(title, x=0.01, ha="left", size=11)
    values = np.frombuffer(base64.b64decode(samples["values"]), samples["dtype"]).reshape(
        -1, *samples["shape"]
    )
    for index, (array, caption) in enumerate(zip(values, samples["captions"], strict=True), 1):
        cell = figure.add_subplot(down, ACROSS, index)
        if array.ndim == 2:
            cell.plot(array.T, linewidth=0.7)
        else:
            pixels = array[0] if len(array) == 1 else array.transpose(1, 2, 0)
            cell.imshow(pixels, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
        cell.set_title(
            "\n".join(shorten(line, 17) for line in caption.splitlines()), size=7, loc="center"
        )
        cell.set_axis_off()
