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

from etabli.core.phrases import figure, short
from etabli.core.result_types import Entry
from etabli.core.results import Results
from etabli.report.opening import baseline_in
from etabli.report.sections import Family
from etabli.report.style import GUIDE, Chart, line_styles

MOST_NUMBERED_CELLS = 100
CAPTIONS = {
    "validation": "The return of each checkpoint, without exploration.",
    "training": "The return while learning, exploration included.",
}


@dataclass
class Animation(Chart):
    suffix = ".gif"
    episode: dict[str, Any] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        frames = [Image.open(io.BytesIO(base64.b64decode(one))) for one in self.episode["frames"]]
        pauses = [max(round(1000 * self.episode["seconds"]), 20)] * (len(frames) - 1) + [1500]
        frames[0].save(path, save_all=True, append_images=frames[1:], duration=pauses, loop=0)


def charts(results: Results) -> Iterator[Chart]:
    for part, caption in CAPTIONS.items() if results.having("returns") else ():
        band = "Bands go from the worst training seed to the best."
        yield Chart(f"{part}_returns", f"{caption} {band}", partial(returns, results, part))
    for name, grid in results.having("grid").items():
        down, across = grid["shape"]
        size = np.clip(0.6 * across + 2, 5.2, 9), np.clip(0.6 * down + 1, 3.4, 8)
        caption = "The action and the expected discounted return in each cell, for the best seed."
        yield Chart(f"{name}/policy", caption, partial(policy, grid, name), size)
    if episode := results.tables["episode"]:
        outcome = f"a return of {figure(episode['return'])} in {episode['length']} steps"
        caption = f"The first test episode of {results.best}: {outcome}."
        yield Animation("episode", caption, Axes.clear, episode=episode)


def returns(results: Results, part: str, axes: Axes) -> None:
    styles, curves = line_styles(results.models), results.having("returns")
    for name, own in curves.items():
        curve, style = own[part], styles[name]
        axes.plot(curve["steps"], curve["mean"], label=short(name), **style)
        edges = curve["steps"], curve["low"], curve["high"]
        axes.fill_between(*edges, color=style["color"], alpha=0.15, linewidth=0)
    means = np.concatenate([own[part]["mean"] for own in curves.values()])
    if means.min() < -10 * np.median(np.abs(means)) < 0:  # early penalties would flatten the rest
        axes.set_yscale("symlog", linthresh=float(np.median(np.abs(means))))
        axes.yaxis.set_major_formatter("{x:,.0f}")
    for name in [name for name in results.models if name not in curves]:
        level = results.models[name]["validation"]["mean_return"]
        axes.axhline(level, label=f"{short(name)} ({figure(level)})", **GUIDE)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params("x", nbins=6)
    axes.set(xlabel="Training steps", ylabel="Mean return", title=f"Learning curves: {part}")
    axes.set_xlim(left=0)
    axes.figure.legend(loc="outside lower center", ncols=3)


def policy(grid: dict[str, Any], model: str, axes: Axes) -> None:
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
    axes.set(title=f"Policy and values: {short(model)}")
    axes.set_axis_off()


def opening(results: Results, best: Entry) -> list[str]:
    chance = baseline_in(results)
    against = ""
    if chance and chance is not best:
        against = f", where acting at random earns {figure(chance['test']['mean_return'])}"
    return [
        f"This study learns by trial and error how to act in {results.board['environment']}.",
        f"In new episodes, the best agent earns {figure(best['test']['mean_return'])} "
        f"on average{against}.",
    ]


def _size(results: Results) -> str:
    seeds, episodes = results.board["rows"].values()
    return f"{results.board['environment']} · {seeds} training seeds and {episodes:,} test episodes"


FAMILY = Family(opening, charts, size=_size)
