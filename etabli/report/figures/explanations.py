"""What a supervised model does with the columns: each one's effect, and the top of a tree."""

from collections.abc import Iterator
from functools import partial
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from etabli.core.palette import COLOURS
from etabli.core.phrases import figure, percent, short
from etabli.core.results import Results
from etabli.report.style import GREY, Chart, date_ticks

EFFECT, TREE = (5.4, 3.4), (10.0, 5.0)


def charts(results: Results) -> Iterator[Chart]:
    board, effects = results.board, results.tables.get("effects") or []
    answer = f"Predicted {short(board['target'])}"
    if board.get("classes"):
        answer = f"Probability of {short(board.get('positive') or 'each class')}"
    if "targets" in board:
        is_label = board["task"] == "classification"
        answer = "Probability" if is_label else "Prediction, in SDs from the mean"
    means = [mean for one in effects for line in one["means"].values() for mean in line]
    for number, one in enumerate(effects, 1):
        caption = f"The mean answer of {results.best} if every row had this {one['column']}."
        draw = partial(effect, one, answer, (min(means), max(means)))
        yield Chart(f"effect_{number}", caption, draw, EFFECT)
    for name, top in results.having("tree").items():
        caption = f"The first questions of {name}, with the training rows that reach each box."
        yield Chart(f"{name}/tree", caption, partial(tree, top, name), TREE, shows_rows=True)


def effect(found: dict[str, Any], answer: str, ends: tuple[float, float], axes: Axes) -> None:
    """All share one scale, so that a small effect looks small."""
    values, column = found["values"], short(found["column"], 40)
    margin = 0.06 * (ends[1] - ends[0]) or 0.05
    limits, lines = (ends[0] - margin, ends[1] + margin), found["means"].items()
    if found["type"] in ("category", "boolean"):
        for colour, (label, means) in zip(COLOURS, lines, strict=False):
            axes.scatter(means, range(len(values)), 30, colour, label=short(label), zorder=3)
        axes.set_yticks(range(len(values)), [short(one, 22) for one in values])
        axes.set(xlim=limits, ylim=(len(values) - 0.5, -0.5), xlabel=answer)
        axes.locator_params("x", nbins=5)
    else:
        if is_date := found["type"] == "date":
            values = np.array(values, "datetime64[us]")
        for colour, (label, means) in zip(COLOURS, lines, strict=False):
            axes.plot(values, means, color=colour, marker="o", markersize=3, label=short(label))
        unit = "seconds" if found["type"] == "duration" else found["unit"]
        axes.set(ylim=limits, xlabel=f"{column} ({unit})" if unit else column, ylabel=answer)
        if is_date:
            date_ticks(axes)
        else:
            axes.locator_params("x", nbins=6)
    axes.set_title(f"Effect of {column}")
    if len(lines) > 1:
        axes.figure.legend(loc="outside lower center", ncols=3)


def tree(top: dict[str, Any], model: str, axes: Axes) -> None:
    ends: list[int] = []

    def place(branch: dict[str, Any], depth: int) -> float:
        if "question" in branch:
            sides = {side: place(branch[side], depth + 1) for side in ("yes", "no")}
            x, text = sum(sides.values()) / 2, fill(short(branch["question"], 60) + "?", 24)
            for side, below in sides.items():
                axes.plot([x, below], [-depth, -depth - 1], color=GREY, linewidth=1)
                axes.text(
                    (x + below) / 2, -depth - 0.5, side, bbox={"color": "white", "pad": 1}, **look
                )
        else:
            x, text = len(ends), fill(short(figure(branch["answer"]), 26), 14)
            text += f"\n{percent(branch['share'])} of" if "share" in branch else ""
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
