"""Figures of clusters."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from etabli.core.phrases import separate_thousands, shorten
from etabli.core.results import Results
from etabli.report.figures import maps
from etabli.report.sections import Family
from etabli.report.style import BLUE, GUIDE, RED, Chart

MOST_COLUMNS, MOST_CLUSTERS = 14, 12


def make_charts(results: Results) -> Iterator[Chart]:
    """Yield each clustering's map, elbow plot and cluster profiles."""
    for name, sides in results.having("map").items():
        names = {shade: f"cluster {shade:.0f}" for shade in maps.list_shades(sides)}
        draw = partial(
            maps.draw_map, sides, names, "Principal component", f"Clusters of {shorten(name)}"
        )
        yield Chart(
            f"{name}/map",
            "The rows on the data's two main directions.",
            draw,
            maps.SIZE,
            shows_rows=True,
        )
    for name, table in results.having("elbow").items():
        caption = "Each number of clusters on training rows. Look for a bend, or a peak."
        yield Chart(f"{name}/elbow", caption, partial(draw_elbow, table, name))
    for name, table in results.having("profiles").items():
        columns = {
            column: profile
            for column, profile in table["columns"].items()
            if not profile["is_text"]
        }
        if columns := dict(list(columns.items())[:MOST_COLUMNS]):
            width = max(5.6, 2.2 + 1.15 * min(len(table["clusters"]), MOST_CLUSTERS))
            size = width, 1.5 + 0.42 * max(len(columns), 3)
            caption = "Each cluster's medians and commonest categories, the most telling first."
            yield Chart(
                f"{name}/profiles",
                caption,
                partial(draw_profiles, table, columns, name),
                size,
                shows_rows=True,
            )


def draw_elbow(table: dict[str, Any], model: str, axes: Axes) -> None:
    """Draw the spread and the silhouette or BIC against the number of clusters."""
    counts = [point["n_clusters"] for point in table["points"]]
    measure, title = ("bic", "BIC") if table["chosen_by"] == "bic" else ("silhouette", "Silhouette")
    right = axes.twinx()
    for side, key, label, colour, marker in (
        (axes, "spread", "Mean squared distance to the centre", BLUE, "o-"),
        (right, measure, title, RED, "s--"),
    ):
        side.plot(counts, [point[key] for point in table["points"]], marker, color=colour)
        side.set_ylabel(label, color=colour)
    right.grid(False)
    right.spines.right.set_visible(True)
    axes.axvline(table["n_clusters"], **GUIDE)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    how = f"chosen by {measure}" if table["chosen_by"] else "as stated"
    axes.set(
        xlabel="Number of clusters",
        title=f"{shorten(model)}: {table['n_clusters']} clusters, {how}",
    )


def draw_profiles(table: dict[str, Any], columns: dict[str, Any], model: str, axes: Axes) -> None:
    """Draw each cluster's typical value of each column, shaded by how far it is from all rows'."""
    shifts = np.array([column["shifts"][:MOST_CLUSTERS] for column in columns.values()])
    image = axes.imshow(shifts, cmap="RdBu_r", vmin=-2, vmax=2, aspect="auto")
    for row, column in enumerate(columns.values()):
        values = column["values"][:MOST_CLUSTERS]
        for index, (value, median) in enumerate(
            zip(values, separate_thousands(values), strict=True)
        ):
            label, bracket, share = value.rpartition(" (")
            text = f"{shorten(label, 15)}\n({share}" if bracket else median
            colour = "white" if abs(shifts[row, index]) > 1.2 else "black"
            axes.text(index, row, text, ha="center", va="center", color=colour, size=8)
    heads = [
        f"cluster {c}\n{n:,} rows" for c, n in zip(table["clusters"], table["sizes"], strict=True)
    ]
    axes.set_xticks(range(shifts.shape[1]), heads[:MOST_CLUSTERS], size=9)
    axes.set_yticks(range(len(columns)), [shorten(column, 22) for column in columns])
    axes.tick_params(length=0)
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.set_title(f"Profiles: {shorten(model)}")
    axes.figure.colorbar(image, label="Standard deviations\nfrom the whole", fraction=0.05)


FAMILY = Family(make_charts)
