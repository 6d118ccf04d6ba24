"""The style that all figures share, and the Chart class that draws and saves one."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import ScalarFormatter

from etabli.core.palette import COLOURS
from etabli.core.phrases import separate_thousands
from etabli.core.result_types import Entry
from etabli.metrics.headings import get_heading
from etabli.models.catalogue import is_baseline

BLUE, RED, GREEN = COLOURS[:3]
GREY = "#777777"
DASHES = ["-", "--", "-.", ":"]
GUIDE: dict[str, Any] = {"color": "black", "linestyle": ":", "linewidth": 1.1, "zorder": 4}
SQUARE, WIDE = (5.4, 5.0), (6.4, 4.2)
DRAWABLE_DAYS = np.array(["1001-01-01", "8999-01-01"], "datetime64[D]")
UNIT_SQUARE = "unit square"
LEFT, BOTTOM, RIGHT, TOP = 0.57, 0.47, 0.08, 0.26  # a unit square's margins, in inches
TITLE_LINE = 0.19  # the inches added for each line of a title after the first

RC: Any = {
    "figure.dpi": 150,
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.formatter.limits": (-5, 8),
    "axes.formatter.useoffset": False,
    "grid.color": "#E8E8E8",
    "legend.fontsize": 8.5,
    "legend.edgecolor": "none",
    "legend.framealpha": 0.85,
    "lines.linewidth": 1.6,
    "text.parse_math": False,  # A $ in a label is a dollar, and does not start a formula.
}


@dataclass
class Chart:
    """A figure yet to be drawn. A model's own figures are named `<model>/<figure>`."""

    name: str
    caption: str
    draw: Callable[[Axes], None]
    size: tuple[float, float] = WIDE
    shows_rows: bool = False  # whether one of the user's rows can be read off it
    suffix: ClassVar[str] = ".png"

    def save(self, path: Path) -> None:
        """Draw the figure in the shared style and write it to `path` as a PNG file."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with matplotlib.rc_context(RC), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = Figure(self.size, layout=(engine := ConstrainedLayoutEngine()))
            FigureCanvasAgg(figure)
            self.draw(axes := figure.add_subplot())
            for panel in figure.axes:
                _separate_thousands_on_ticks(panel)
            figure.set_layout_engine(None)  # Otherwise, saving would draw everything twice.
            if axes.get_gid() == UNIT_SQUARE:
                _set_known_margins(figure, axes)
            else:
                engine.execute(figure)
            figure.savefig(path, metadata={"Software": None}, pil_kwargs={"compress_level": 3})


class _ThousandsFormatter(ScalarFormatter):
    """Matplotlib's usual tick labels, with commas between thousands as in the report's text."""

    def format_ticks(self, values: list[float]) -> list[str]:
        """Return the labels of the ticks at `values`."""
        return separate_thousands(super().format_ticks(values))


def _separate_thousands_on_ticks(axes: Axes) -> None:
    """Write 200,000 instead of 200000 on each axis that has no format of its own."""
    for axis in (axes.xaxis, axes.yaxis):
        if type(axis.get_major_formatter()) is ScalarFormatter:
            axis.set_major_formatter(_ThousandsFormatter())


def _set_known_margins(figure: Figure, axes: Axes) -> None:
    """Position the axes of a unit-square plot with fixed margins, instead of measuring its labels.

    Measuring takes nearly half of a figure's time, and these ticks are always the same.
    """
    width, height = figure.get_size_inches()
    legends = sum(
        legend.get_window_extent().height / figure.dpi + 0.08 for legend in figure.legends
    )
    left, bottom = LEFT / width, (BOTTOM + legends) / height
    top = TOP + TITLE_LINE * (title := axes.get_title("left")).count("\n")
    axes.set_position((left, bottom, 1 - RIGHT / width - left, 1 - top / height - bottom))
    axes.set_title(title, y=1)


def assign_line_styles(models: Mapping[str, Entry]) -> dict[str, dict[str, Any]]:
    """Return each model's line colour and dash pattern, with grey for a baseline.

    Colours go by alphabetical order, so that a model keeps its colour when its rank changes.
    """
    learners = sorted(name for name, entry in models.items() if not is_baseline(entry["kind"]))
    styles: dict[str, dict[str, Any]] = {name: {"color": "#C4C4C4"} for name in models}
    for index, name in enumerate(learners):
        cycle, colour = divmod(index, len(COLOURS))
        styles[name] = {"color": COLOURS[colour], "linestyle": DASHES[cycle % len(DASHES)]}
    return styles


def get_metric_title(name: str) -> str:
    """Return the title to display for a metric, or for any other column of a table of scores."""
    return known.title if (known := get_heading(name)) else name.replace("_", " ")


def measure_bar_chart(count: int) -> tuple[float, float]:
    """Return the width and height, in inches, of a figure with `count` horizontal bars or rows."""
    return WIDE[0], max(2.4, 1.3 + 0.32 * count)


def set_date_ticks(axes: Axes) -> None:
    """Label the x axis with a few concise dates.

    The limits on the number of ticks are far apart, since otherwise some spans would have too many
    days or months, and too few of the next larger unit.
    """
    # A margin or a tick beyond the year 9999, a usual code for "no end", is an error to Matplotlib.
    axes.set_xlim(np.clip(axes.get_xlim(), *date2num(DRAWABLE_DAYS)))
    axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=8))
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def set_unit_square(axes: Axes, x: str, y: str, title: str) -> None:
    """Set both axes to run from 0 to 1, with these labels and title, and mark them for fixed
    margins.
    """
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=x, ylabel=y, title=title)
    axes.set_gid(UNIT_SQUARE)
