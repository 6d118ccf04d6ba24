"""Figures of clusters."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from etabli.core.errors import counted
from etabli.core.phrases import short
from etabli.core.result_types import Entry
from etabli.core.results import Results
from etabli.report.figures import maps
from etabli.report.opening import by_bands, source_of
from etabli.report.sections import Family
from etabli.report.style import BLUE, GUIDE, RED, Chart

MOST_COLUMNS, MOST_CLUSTERS = 14, 12


def charts(results: Results) -> Iterator[Chart]:
    for name, sides in results.having("map").items():
        names = {shade: f"cluster {shade:.0f}" for shade in maps.shades_of(sides)}
        draw = partial(
            maps.plane, sides, names, "Principal component", f"Clusters of {short(name)}"
        )
        yield Chart(
            f"{name}/map",
            "The rows on the data's two main directions.",
            draw,
            maps.SIZE,
            shows_rows=True,
        )
    for name, found in results.having("elbow").items():
        caption = "Each number of clusters on training rows. Look for a bend, or a peak."
        yield Chart(f"{name}/elbow", caption, partial(elbow, found, name))
    for name, found in results.having("profiles").items():
        columns = {column: one for column, one in found["columns"].items() if not one["is_text"]}
        if columns := dict(list(columns.items())[:MOST_COLUMNS]):
            width = max(5.6, 2.2 + 1.15 * min(len(found["clusters"]), MOST_CLUSTERS))
            size = width, 1.5 + 0.42 * max(len(columns), 3)
            caption = "Each cluster's medians and commonest categories, the most telling first."
            yield Chart(
                f"{name}/profiles",
                caption,
                partial(profiles, found, columns, name),
                size,
                shows_rows=True,
            )


def elbow(found: dict[str, Any], model: str, axes: Axes) -> None:
    counts = [point["n_clusters"] for point in found["points"]]
    measure, title = ("bic", "BIC") if found["chosen_by"] == "bic" else ("silhouette", "Silhouette")
    right = axes.twinx()
    for side, key, label, colour, marker in (
        (axes, "spread", "Mean squared distance to the centre", BLUE, "o-"),
        (right, measure, title, RED, "s--"),
    ):
        side.plot(counts, [point[key] for point in found["points"]], marker, color=colour)
        side.set_ylabel(label, color=colour)
    right.grid(False)
    right.spines.right.set_visible(True)
    axes.axvline(found["n_clusters"], **GUIDE)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    how = f"chosen by {measure}" if found["chosen_by"] else "as stated"
    axes.set(
        xlabel="Number of clusters", title=f"{short(model)}: {found['n_clusters']} clusters, {how}"
    )


def profiles(found: dict[str, Any], columns: dict[str, Any], model: str, axes: Axes) -> None:
    shifts = np.array([one["shifts"][:MOST_CLUSTERS] for one in columns.values()])
    image = axes.imshow(shifts, cmap="RdBu_r", vmin=-2, vmax=2, aspect="auto")
    for row, one in enumerate(columns.values()):
        for index, value in enumerate(one["values"][:MOST_CLUSTERS]):
            label, bracket, share = value.rpartition(" (")
            text = f"{short(label, 15)}\n({share}" if bracket else value
            colour = "white" if abs(shifts[row, index]) > 1.2 else "black"
            axes.text(index, row, text, ha="center", va="center", color=colour, size=8)
    heads = [
        f"cluster {c}\n{n:,} rows" for c, n in zip(found["clusters"], found["sizes"], strict=True)
    ]
    axes.set_xticks(range(shifts.shape[1]), heads[:MOST_CLUSTERS], size=9)
    axes.set_yticks(range(len(columns)), [short(column, 22) for column in columns])
    axes.tick_params(length=0)
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.set_title(f"Profiles: {short(model)}")
    axes.figure.colorbar(image, label="Standard deviations\nfrom the whole", fraction=0.05)


def opening(results: Results, best: Entry) -> list[str]:
    bands = {0.5: "They are well apart.", 0.25: "They overlap somewhat.", -1: "They overlap much."}
    return [
        f"This study sorts the rows into {counted(best['n_clusters'], 'group')} of similar ones, "
        f"by {source_of(results)}.",
        by_bands(best["test"].get("silhouette"), bands),
    ]


FAMILY = Family(opening, charts)
