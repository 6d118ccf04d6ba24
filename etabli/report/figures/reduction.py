"""Figures of reducers."""

from collections.abc import Iterator
from functools import partial

from etabli.core.phrases import short
from etabli.core.results import Results
from etabli.report.figures import maps
from etabli.report.style import Chart


def charts(results: Results) -> Iterator[Chart]:
    for name, sides in results.having("map").items():
        names = {shade: shade for shade in maps.shades_of(sides)}
        draw = partial(maps.plane, sides, names, "Component", f"Map of {short(name)}")
        caption = "The rows on the first two components. Any label only colours them."
        yield Chart(f"{name}/map", caption, draw, maps.SIZE, shows_rows=True)
