"""The interface shared by columns of graphs, trees and molecules.

A typed cell is text in a canonical form, so two rows hold the same structure if their cells are
equal.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache, wraps
from pkgutil import resolve_name
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.extras import require_extra
from etabli.data.graphs.graph import Graph
from etabli.data.schema import Column
from etabli.settings.sections import Limits

STRUCTURES = {
    "graph": "etabli.data.graphs.plain_graphs.PlainGraphs",
    "tree": "etabli.data.graphs.trees.Trees",
    "molecule": "etabli.data.graphs.molecules.Molecules",
}
MOST_REMEMBERED = 20_000_000  # characters of cached cells; it bounds a server's memory

Result = TypeVar("Result")


class BrokenError(EtabliError):
    """The error for a cell that is not a valid graph, tree or molecule. Its message says why."""


class Structure(ABC):
    """A column type whose cells are graphs, trees or molecules."""

    noun: ClassVar[str]
    part: ClassVar[str] = "node"
    libraries: ClassVar[tuple[str, ...]] = ()  # the modules needed to read a cell
    has_fragments: ClassVar[bool] = False  # if so, they replace Weisfeiler-Lehman subtrees
    grouped_with: ClassVar[str] = "its copies"  # what split.group keeps a row with, for messages

    @abstractmethod
    def resembles(self, cells: pd.Index) -> bool:
        """Return whether these distinct cells are almost certainly of this type."""

    def settle(self, cells: pd.Index, column: Column) -> list[str]:
        """Record in `column` how later files must be read, and return notes that describe it."""
        return []

    @abstractmethod
    def canonical(self, cell: str, column: Column, limits: Limits) -> str:
        """Return a raw cell in canonical form, or raise BrokenError if it is invalid."""
        ...

    @abstractmethod
    def graph(self, cell: str) -> Graph:
        """Return the nodes and edges of a typed cell."""
        ...

    @abstractmethod
    def measures(self, cell: str) -> dict[str, float]:
        """Return named measures of the whole structure, such as its size or its weight."""

    def traits(self, cell: str) -> set[str]:
        """Return the cell's traits, as phrases. New cells should have those that training shared.

        The phrases are stored in the schema and compared later, so their wording must not change.
        """
        return set()

    def is_wordy(self, cells: pd.Series) -> bool:
        """Return whether the cells have so many distinct labels that these are encoded as words."""
        return False

    def fragments(self, cell: str) -> dict[int, int]:
        """Count each fragment in the cell. Only types with `has_fragments` implement this."""
        raise NotImplementedError

    def scaffold(self, cell: str) -> str:
        """Return the key by which `split.group` keeps rows together. By default it is the cell."""
        return cell

    @abstractmethod
    def drawing(self, cell: str) -> dict[str, Any]:
        """Return the points and lines with which the report draws the cell."""

    def sizes(self, cells: pd.Series) -> pd.Series:
        """Return each cell's number of nodes, with NaN for a missing cell."""
        return cells.map(lambda cell: self.graph(cell).size, "ignore").astype(float)

    def require_libraries(self) -> None:
        """Raise EtabliError if a library needed to read this type is not installed."""
        require_extra("graphs", f"a column of {self.noun}s", *self.libraries)


@cache
def get_structure(type_: str) -> Structure:
    """Return the shared `Structure` of a column type: graph, tree or molecule."""
    structure: Structure = resolve_name(STRUCTURES[type_])()
    return structure


def check_size(count: int, what: str, key: str, limits: Limits) -> None:
    """Raise EtabliError if `count` is over the limit `data.limits.<key>`."""
    if count > (limit := getattr(limits, key)):
        raise EtabliError(
            f"{count:,} {what} are over the limit of {limit:,}. Raise data.limits.{key}.",
            option="limits",
        )


def cache_by_cell(method: Callable[[Any, str], Result]) -> Callable[[Any, str], Result]:
    """Decorate a method so that its result for each cell is cached.

    Every fold and every member of an ensemble asks about the same cells. The cache is emptied when
    its cells exceed `MOST_REMEMBERED` characters.
    """
    results, cached_characters = dict[str, Result](), 0

    @wraps(method)
    def asked(self: Any, cell: str) -> Result:
        """Return the cached result for the cell, computing it first if needed."""
        nonlocal cached_characters
        if (result := results.get(cell)) is None:
            if (cached_characters := cached_characters + len(cell)) > MOST_REMEMBERED:
                results.clear()
                cached_characters = len(cell)
            results[cell] = result = method(self, cell)
        return result

    return asked


def parse_graphs(cells: pd.Series, type_: str) -> list[Graph]:
    """Return the graph of each typed cell. A missing value gives a graph with no nodes."""
    structure = get_structure(type_)
    return [structure.graph(cell) if isinstance(cell, str) else Graph() for cell in cells]


def make_drawing(points: Any, lines: Any, **more: Any) -> dict[str, Any]:
    """Pack points and lines into the dictionary that the report draws.

    `more` may give `shades`, `leaves` or `atoms` for each point, and `orders` for each line.
    """
    return {"points": np.round(points, 3), "lines": np.asarray(lines)} | more
