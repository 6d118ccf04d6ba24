"""Figures of reducers."""

from collections.abc import Iterator
from functools import partial

from etabli.core.phrases import shorten
from etabli.core.results import Results
from etabli.report.figures import maps
from etabli.report.sections import Family
from etabli.report.style import Chart


def make_charts(results: Results) -> Iterator[Chart]:
    """Yield each reducer's map of the rows on its first two components."""
    for name, sides in results.having("map").items():
        names = {shade: shade for shade in maps.list_shades(sides)}
        draw = partial(maps.draw_map, sides, names, "Component", f"Map of {shorten(name)}")
        caption = "The rows on the first two components. Any label only colours them."
        yield Chart(f"{name}/map", caption, draw, maps.SIZE, shows_rows=True)


FAMILY = Family(make_charts)
