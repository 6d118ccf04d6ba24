"""Images, spectrograms and signals, in a grid with a caption over each."""

import base64
import math
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from etabli.core.phrases import short
from etabli.report.figures import drawings
from etabli.report.style import Chart

ACROSS = 8


def picture_chart(name: str, caption: str, title: str, found: dict[str, Any]) -> Chart:
    if "drawings" in found:
        draw = partial(drawings.grid, found, title)
        return Chart(name, caption, draw, drawings.size_of(found), shows_rows=True)
    down = math.ceil(len(found["captions"]) / ACROSS)
    return Chart(
        name, caption, partial(_grid, found, title, down), (8.4, 0.5 + 1.3 * down), shows_rows=True
    )


def _grid(found: dict[str, Any], title: str, down: int, axes: Axes) -> None:
    figure = axes.figure
    axes.remove()
    figure.suptitle(title, x=0.01, ha="left", size=11)
    values = np.frombuffer(base64.b64decode(found["values"]), found["dtype"]).reshape(
        -1, *found["shape"]
    )
    for index, (one, caption) in enumerate(zip(values, found["captions"], strict=True), 1):
        cell = figure.add_subplot(down, ACROSS, index)
        if one.ndim == 2:
            cell.plot(one.T, linewidth=0.7)
        else:
            pixels = one[0] if len(one) == 1 else one.transpose(1, 2, 0)
            cell.imshow(pixels, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
        cell.set_title(
            "\n".join(short(line, 17) for line in caption.splitlines()), size=7, loc="center"
        )
        cell.set_axis_off()
