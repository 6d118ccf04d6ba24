"""Figures of agents."""

import base64
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from PIL import Image

from etabli.core.phrases import format_number, shorten
from etabli.core.results import Results
from etabli.report.sections import Family
from etabli.report.style import GUIDE, Chart, assign_line_styles

MOST_NUMBERED_CELLS = 100
CAPTIONS = {
    "validation": "The return of each checkpoint, without exploration.",
    "training": "The return while learning, exploration included.",
}


@dataclass
class Animation(Chart):
    """An animated GIF of one episode."""

    suffix = ".gif"
    episode: dict[str, Any] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        """Write the episode's frames to `path` as a looping GIF that pauses on the last frame."""
        frames = [Image.open(io.BytesIO(base64.b64decode(data))) for data in self.episode["frames"]]
        pauses = [max(round(1000 * self.episode["seconds"]), 20)] * (len(frames) - 1) + [1500]
        frames[0].save(path, save_all=True, append_images=frames[1:], duration=pauses, loop=0)


def make_charts(results: Results) -> Iterator[Chart]:
    """Yield the learning curves, each policy on a grid, and an animation of one test episode."""
    for part, caption in CAPTIONS.items() if results.having("returns") else ():
        band = "Bands go from the worst training seed to the best."
        yield Chart(f"{part}_returns", f"{caption} {band}", partial(draw_returns, results, part))
    for name, grid in results.having("grid").items():
        down, across = grid["shape"]
        size = np.clip(0.6 * across + 2, 5.2, 9), np.clip(0.6 * down + 1, 3.4, 8)
        caption = "The action and the expected discounted return in each cell, for the best seed."
        yield Chart(f"{name}/policy", caption, partial(draw_policy, grid, name), size)
    if episode := results.tables["episode"]:
        outcome = f"a return of {format_number(episode['return'])} in {episode['length']} steps"
        caption = f"The first test episode of {results.best}: {outcome}."
        yield Animation("episode", caption, Axes.clear, episode=episode)


def draw_returns(results: Results, part: str, axes: Axes) -> None:
    """Draw each agent's mean return against training steps, with a band from worst to best seed."""
    styles, curves = assign_line_styles(results.models), results.having("returns")
    for name, parts in curves.items():
        curve, style = parts[part], styles[name]
        axes.plot(curve["steps"], curve["mean"], label=shorten(name), **style)
        edges = curve["steps"], curve["low"], curve["high"]
        axes.fill_between(*edges, color=style["color"], alpha=0.15, linewidth=0)
    means = np.concatenate([parts[part]["mean"] for parts in curves.values()])
    if means.min() < -10 * np.median(np.abs(means)) < 0:  # Early penalties would flatten the rest.
        axes.set_yscale("symlog", linthresh=float(np.median(np.abs(means))))
        axes.yaxis.set_major_formatter("{x:,.0f}")
    for name in [name for name in results.models if name not in curves]:
        level = results.models[name]["validation"]["mean_return"]
        axes.axhline(level, label=f"{shorten(name)} ({format_number(level)})", **GUIDE)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params("x", nbins=6)
    axes.set(xlabel="Training steps", ylabel="Mean return", title=f"Learning curves: {part}")
    axes.set_xlim(left=0)
    axes.figure.legend(loc="outside lower center", ncols=3)


def draw_policy(grid: dict[str, Any], model: str, axes: Axes) -> None:
    """Draw a grid world, with an arrow for each cell's action and a shade for its value."""
    values = np.full(grid["shape"], np.nan)
    for cell in grid["cells"]:
        values[tuple(cell["position"])] = cell["value"]
    image = axes.imshow(values, colormaps["YlGnBu"].with_extremes(bad="#D8D8D8"))
    for cell in grid["cells"]:
        (y, x), (down, right) = cell["position"], np.multiply(cell["move"], 0.2)
        colour = "white" if np.greater(image.norm(cell["value"]), 0.55) else "black"
        look = {"arrowstyle": "-|>", "color": colour, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", (x + right, y + down), (x - right, y - down), arrowprops=look)
        if values.size <= MOST_NUMBERED_CELLS:
            axes.text(
                x, y + 0.36, f"{cell['value']:.3g}", color=colour, size=7, ha="center", va="center"
            )
    for mark in grid["marks"]:
        y, x = mark["position"]
        shade = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        is_free = np.isnan(values[y, x])
        axes.text(
            x, y - 0.34 * (not is_free), mark["text"], size=7, ha="center", va="center", bbox=shade
        )
    axes.figure.colorbar(image, ax=axes, label="Value", shrink=0.8)
    axes.set(title=f"Policy and values: {shorten(model)}")
    axes.set_axis_off()


def _describe_size(results: Results) -> str:
    """Describe the environment and the numbers of training seeds and test episodes."""
    seeds, episodes = results.board["rows"].values()
    return f"{results.board['environment']} · {seeds} training seeds and {episodes:,} test episodes"


FAMILY = Family(make_charts, size=_describe_size)
