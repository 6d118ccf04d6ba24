"""Graphs, trees and molecules, in a grid with a caption over each."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from etabli.core.palette import COLOURS
from etabli.core.phrases import shorten
from etabli.report.style import BLUE, GREY, RED

ACROSS, MOST_DRAWN, MOST_IN_LEGEND = 4, 8, 8
ELEMENTS = {"N": BLUE, "O": RED}
BOND_GAP, NARROWEST_MOLECULE = 0.26, 8  # in RDKit's unit, where a bond is 1.5 long
PLAIN = "#B8B8B8"


def measure_grid(samples: dict[str, Any]) -> tuple[float, float]:
    """Return the width and height, in inches, that a grid of these drawings needs."""
    drawings = list(filter(None, samples["drawings"][:MOST_DRAWN]))
    leaves = max((sum(map(bool, drawing.get("leaves", ()))) for drawing in drawings), default=0)
    down = math.ceil(min(len(samples["captions"]), MOST_DRAWN) / ACROSS)
    return 8.4, 0.7 + down * max(2.1, 0.4 + 0.085 * leaves)


def draw_grid(samples: dict[str, Any], title: str, axes: Axes) -> None:
    """Draw the first few graphs, trees or molecules in a grid, with a caption over each."""
    figure, drawings = axes.figure, samples["drawings"][:MOST_DRAWN]
    axes.remove()
    figure.suptitle(title, x=0.01, ha="left", size=11)
    shades = [
        shade for drawing in filter(None, drawings) for shade in drawing.get("shades", ()) if shade
    ]
    commonest = sorted(set(shades), key=lambda drawing: (-shades.count(drawing), drawing))[
        :MOST_IN_LEGEND
    ]
    colours = dict(zip(commonest, COLOURS, strict=False))
    for index, (shade, caption) in enumerate(zip(drawings, samples["captions"], strict=False), 1):
        cell = figure.add_subplot(math.ceil(len(drawings) / ACROSS), ACROSS, index)
        cell.set_title(
            ", ".join(shorten(line, 17) for line in caption.splitlines()), size=8, loc="center"
        )
        cell.set_axis_off()
        if not shade:
            cell.text(0.5, 0.5, "(missing)", ha="center", color=GREY)
            continue
        points = np.array(shade["points"], float)
        lines = points[np.array(shade["lines"], int).reshape(-1, 2)]
        if "atoms" in shade:
            _draw_molecule(cell, points, lines, shade)
        elif "leaves" in shade:
            _draw_tree(cell, points, lines, shade["leaves"])
        else:
            cell.add_collection(LineCollection(list(lines), colors=PLAIN, linewidths=0.7, zorder=1))
            node_colours = [colours.get(shade, GREY) for shade in shade["shades"]]
            cell.scatter(
                points[:, 0],
                points[:, 1],
                s=np.clip(600 / len(points), 3, 28),
                c=node_colours,
                linewidths=0,
            )
            cell.margins(0.08)
    marks = [
        Line2D([], [], marker="o", ls="", color=c, label=shorten(n)) for n, c in colours.items()
    ]
    if marks:
        figure.legend(handles=marks, loc="outside lower center", ncols=len(marks))


def _draw_molecule(
    cell: Axes, points: np.ndarray, lines: np.ndarray, molecule: dict[str, Any]
) -> None:
    """Draw a molecule's bonds as lines, and its labelled atoms as letters."""
    strokes = []
    for line, order in zip(lines, molecule["orders"], strict=True):
        along = line[1] - line[0]
        aside = np.array([-along[1], along[0]]) / (np.hypot(*along) or 1) * BOND_GAP
        strokes += [line + aside * (step - (order - 1) / 2) for step in range(order)]
    cell.add_collection(LineCollection(strokes, colors="black", linewidths=0.8))
    width = max(np.ptp(points, axis=0).max() + 1.5, NARROWEST_MOLECULE)
    clear: Any = {"facecolor": "white", "edgecolor": "none", "pad": 0.4}
    for (x, y), atom in zip(points, molecule["atoms"], strict=True):
        if not atom:
            continue
        colour = ELEMENTS.get(atom.rstrip("H23456+−"), "black")
        size = min(8, 110 / width)
        cell.text(x, y, atom, size=size, color=colour, ha="center", va="center", bbox=clear)
    x, y = (points.min(axis=0) + points.max(axis=0)) / 2
    cell.set(xlim=(x - width / 2, x + width / 2), ylim=(y - width / 2, y + width / 2), aspect=1)


def _draw_tree(cell: Axes, points: np.ndarray, lines: np.ndarray, leaves: list[str]) -> None:
    """Draw a tree from left to right with right-angled branches, and name its leaves."""
    elbows = [[above, (above[0], below[1]), below] for above, below in lines]
    cell.add_collection(LineCollection(elbows, colors=BLUE, linewidths=0.7))
    for (x, y), leaf in zip(points, leaves, strict=True):
        if leaf:
            cell.text(x, y, f" {shorten(leaf, 14)}", size=6, va="center", clip_on=True)
    right = max(points[:, 0].max(), 1) * (1.6 if any(leaves) else 1.05)
    cell.set(xlim=(-0.03 * right, right), ylim=(points[:, 1].min() - 1, 1))
