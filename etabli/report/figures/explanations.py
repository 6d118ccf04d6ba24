"""Figures that explain a supervised model: partial dependence, and the top of a tree."""

from collections.abc import Iterator
from functools import partial
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from etabli.core.palette import COLOURS
from etabli.core.phrases import format_number, format_percent, shorten
from etabli.core.results import Results
from etabli.report.style import GREY, Chart, set_date_ticks

EFFECT, TREE = (5.4, 3.4), (10.0, 5.0)


def make_charts(results: Results) -> Iterator[Chart]:
    """Yield the partial dependence chart of each leading column, and the top of each tree."""
    board, effects = results.board, results.tables.get("effects") or []
    axis_label = f"Predicted {shorten(board['target'])}"
    if board.get("classes"):
        axis_label = f"Probability of {shorten(board.get('positive') or 'each class')}"
    if "targets" in board:
        is_label = board["task"] == "classification"
        axis_label = "Probability" if is_label else "Prediction, standardised"
    means = [
        mean for dependence in effects for line in dependence["means"].values() for mean in line
    ]
    for number, dependence in enumerate(effects, 1):
        caption = (
            f"The mean prediction of {results.best} if every row had this {dependence['column']}."
        )
        draw = partial(draw_effect, dependence, axis_label, (min(means), max(means)))
        yield Chart(f"effect_{number}", caption, draw, EFFECT)
    for name, top in results.having("tree").items():
        caption = f"The first questions of {name}, with the training rows that reach each box."
        yield Chart(f"{name}/tree", caption, partial(draw_tree, top, name), TREE, shows_rows=True)


def draw_effect(
    dependence: dict[str, Any], axis_label: str, ends: tuple[float, float], axes: Axes
) -> None:
    """Draw one column's partial dependence, on a scale that covers `ends`.

    All columns share that scale, so that a small effect looks small.
    """
    values, column = dependence["values"], shorten(dependence["column"], 40)
    margin = 0.06 * (ends[1] - ends[0]) or 0.05
    limits, lines = (ends[0] - margin, ends[1] + margin), dependence["means"].items()
    if dependence["type"] in ("category", "boolean"):
        for colour, (label, means) in zip(COLOURS, lines, strict=False):
            axes.scatter(means, range(len(values)), 30, colour, label=shorten(label), zorder=3)
        axes.set_yticks(range(len(values)), [shorten(value, 22) for value in values])
        axes.set(xlim=limits, ylim=(len(values) - 0.5, -0.5), xlabel=axis_label)
        axes.locator_params("x", nbins=5)
    else:
        if is_date := dependence["type"] == "date":
            values = np.array(values, "datetime64[us]")
        for colour, (label, means) in zip(COLOURS, lines, strict=False):
            axes.plot(values, means, color=colour, marker="o", markersize=3, label=shorten(label))
        unit = "seconds" if dependence["type"] == "duration" else dependence["unit"]
        axes.set(ylim=limits, xlabel=f"{column} ({unit})" if unit else column, ylabel=axis_label)
        if is_date:
            set_date_ticks(axes)
        else:
            axes.locator_params("x", nbins=6)
    axes.set_title(f"Effect of {column}")
    if len(lines) > 1:
        axes.figure.legend(loc="outside lower center", ncols=3)


def draw_tree(top: dict[str, Any], model: str, axes: Axes) -> None:
    """Draw the first levels of a decision tree, as boxes joined by yes and no branches."""
    ends: list[int] = []

    def place(branch: dict[str, Any], depth: int) -> float:
        """Draw a node and everything under it, and return the node's horizontal position."""
        if "question" in branch:
            sides = {side: place(branch[side], depth + 1) for side in ("yes", "no")}
            x, text = sum(sides.values()) / 2, fill(shorten(branch["question"], 60) + "?", 24)
            for side, below in sides.items():
                axes.plot([x, below], [-depth, -depth - 1], color=GREY, linewidth=1)
                axes.text(
                    (x + below) / 2, -depth - 0.5, side, bbox={"color": "white", "pad": 1}, **look
                )
        else:
            x, text = len(ends), fill(shorten(format_number(branch["answer"]), 26), 14)
            text += f"\n{format_percent(branch['share'])} of" if "share" in branch else ""
            ends.append(depth)
        text += f"\n{branch['rows']:,} rows" + ("\nsplit further" if branch.get("goes_on") else "")
        colour = "white" if "question" in branch else "#EAF3FA"
        axes.text(
            x, -depth, text, bbox={"boxstyle": "round,pad=0.45", "fc": colour, "ec": GREY}, **look
        )
        return x

    look: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 9}
    place(top, 0)
    axes.set(xlim=(-0.6, len(ends) - 0.4), ylim=(-max(ends) - 0.45, 0.35), title=f"Tree: {model}")
    axes.axis("off")
