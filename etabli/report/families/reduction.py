"""Figures of reducers."""

from collections.abc import Iterator
from functools import partial

from etabli.core.phrases import short
from etabli.core.result_types import Entry
from etabli.core.results import Results
from etabli.report.figures import maps
from etabli.report.opening import by_bands, source_of
from etabli.report.sections import Family
from etabli.report.style import Chart


def charts(results: Results) -> Iterator[Chart]:
    for name, sides in results.having("map").items():
        names = {shade: shade for shade in maps.shades_of(sides)}
        draw = partial(maps.plane, sides, names, "Component", f"Map of {short(name)}")
        caption = "The rows on the first two components. Any label only colours them."
        yield Chart(f"{name}/map", caption, draw, maps.SIZE, shows_rows=True)


def opening(results: Results, best: Entry) -> list[str]:
    bands = {0.95: "nearly always", 0.85: "mostly", 0.7: "often", 0: "too seldom"}
    often = by_bands(best["test"].get("trustworthiness"), bands)
    return [
        f"This study sums up {source_of(results)} in a few numbers, to draw a map.",
        often and f"Rows that lie together on it are {often} alike in the data too.",
    ]


FAMILY = Family(opening, charts)
