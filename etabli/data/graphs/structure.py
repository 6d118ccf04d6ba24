"""What is asked of a column of graphs, of trees or of molecules.

A typed cell is text, in one spelling: two rows hold the same thing if their cells are equal.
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
MOST_REMEMBERED = 20_000_000  # characters of cells, so that a server does not fill up

Result = TypeVar("Result")


class BrokenError(EtabliError):
    """A cell that is no graph, tree or molecule. Its message says why."""


class Structure(ABC):
    noun: ClassVar[str]
    part: ClassVar[str] = "node"
    libraries: ClassVar[tuple[str, ...]] = ()  # to read one
    has_fragments: ClassVar[bool] = False  # which stand in for refined colours
    grouped_with: ClassVar[str] = "its copies"  # by split.group

    @abstractmethod
    def resembles(self, cells: pd.Index) -> bool:
        """Whether these distinct cells can hardly be anything else."""

    def settle(self, cells: pd.Index, column: Column) -> list[str]:
        """Record in the column what later files must be read by, and say what that is."""
        return []

    @abstractmethod
    def canonical(self, cell: str, column: Column, limits: Limits) -> str: ...

    @abstractmethod
    def graph(self, cell: str) -> Graph: ...

    @abstractmethod
    def measures(self, cell: str) -> dict[str, float]:
        """Of the whole, such as its size or its weight."""

    def traits(self, cell: str) -> set[str]:
        """What a later one should have too, if all those of training do."""
        return set()

    def is_wordy(self, cells: pd.Series) -> bool:
        """Whether its labels are so many that they are words."""
        return False

    def fragments(self, cell: str) -> dict[int, int]:
        """How often it holds each."""
        raise NotImplementedError

    def scaffold(self, cell: str) -> str:
        """What rows share that `split.group` keeps together."""
        return cell

    @abstractmethod
    def drawing(self, cell: str) -> dict[str, Any]:
        """As `drawn` gives it."""

    def sizes(self, cells: pd.Series) -> pd.Series:
        return cells.map(lambda cell: self.graph(cell).size, "ignore").astype(float)

    def require_libraries(self) -> None:
        require_extra("graphs", f"a column of {self.noun}s", *self.libraries)


@cache
def structure_of(type_: str) -> Structure:
    structure: Structure = resolve_name(STRUCTURES[type_])()
    return structure


def check_size(count: int, what: str, key: str, limits: Limits) -> None:
    if count > (most := getattr(limits, key)):
        raise EtabliError(
            f"{count:,} {what} are over the limit of {most:,}. Raise data.limits.{key}.",
            option="limits",
        )


def remembered(work: Callable[[Any, str], Result]) -> Callable[[Any, str], Result]:
    """Every fold and every member of an ensemble asks about the same cells."""
    known, held = dict[str, Result](), 0

    @wraps(work)
    def asked(self: Any, cell: str) -> Result:
        nonlocal held
        if (found := known.get(cell)) is None:
            if (held := held + len(cell)) > MOST_REMEMBERED:
                known.clear()
                held = len(cell)
            known[cell] = found = work(self, cell)
        return found

    return asked


def graphs_in(cells: pd.Series, type_: str) -> list[Graph]:
    """A gap is a graph with no node."""
    structure = structure_of(type_)
    return [structure.graph(cell) if isinstance(cell, str) else Graph() for cell in cells]


def drawn(points: Any, lines: Any, **more: Any) -> dict[str, Any]:
    """For each point there may be `shades`, `leaves` or `atoms`, and for each line `orders`."""
    return {"points": np.round(points, 3), "lines": np.asarray(lines)} | more
