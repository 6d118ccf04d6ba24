"""The conversion of a column's raw cells to graphs, trees or molecules."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing, prefix_errors
from etabli.core.terminal import progress
from etabli.data.archives import decompress
from etabli.data.graphs.graph_text import START, SUFFIXES
from etabli.data.graphs.structure import STRUCTURES, BrokenError, get_structure
from etabli.data.schema import Column
from etabli.data.tables.columns.inference import Cells
from etabli.data.tables.readers.decoding import decode
from etabli.settings.sections import Limits

SAMPLE, MOST_NAMED = 200, 10


def recognise_structure_type(cells: Cells, folder: Path | None) -> str | None:
    """Return the type that `etabli init` would give these cells: graph, tree, molecule or None."""
    sample = _sample_values(cells)
    if sample.empty:
        return None
    if _is_file_name(sample).any():  # a .json file may hold anything, so look inside a few
        files = [_resolve_file(cell, folder) for cell in sample[:3]]
        texts = [file.read_bytes() for file in files if file and file.is_file()]
        is_json = sample.str.lower().str.endswith(".json").all()
        if is_json and not any(b'"nodes"' in text for text in texts):
            return None
    return next((type_ for type_ in STRUCTURES if get_structure(type_).resembles(sample)), None)


def _sample_values(cells: Cells) -> pd.Index:
    """Return at most `SAMPLE` of the distinct values, evenly spaced."""
    return cells.values[:: -(-len(cells.values) // SAMPLE) or 1]


def _is_file_name(cells: pd.Index) -> np.ndarray:
    """Return a mask of the cells that hold a graph file's name, not the graph's text."""
    return np.asarray(cells.str.lower().str.endswith(SUFFIXES) & ~cells.str.match(START))


def _resolve_file(cell: str, folder: Path | None) -> Path | None:
    """Return the file that a cell names, or None if there is no folder or the path leaves it."""
    path = Path(cell.replace("\\", "/"))
    return None if not folder or path.is_absolute() or ".." in path.parts else folder / path


def add_files(files: dict[str, Path], cells: Cells, folder: Path | None) -> None:
    """Add the graph files that these cells name to `files`, by their path from the table.

    Raise EtabliError if `files` already has a different file under the same path.
    """
    for cell in cells.values[_is_file_name(cells.values)] if folder else ():
        name, file = Path(cell.replace("\\", "/")).as_posix(), _resolve_file(cell, folder)
        if file and files.setdefault(name, file).resolve() != file.resolve():
            raise EtabliError(
                f"two tables use the name {name} for different files. Rename one of the files, "
                "and change its name in its table."
            )


class StructureCells:
    """The raw cells of one column of graphs, trees or molecules, and their conversion.

    `folder` is the folder of the table's file. Without one, a cell is never opened as a path.
    """

    def __init__(
        self, name: str, cells: Cells, column: Column, folder: Path | None, limits: Limits
    ) -> None:
        self.name, self.cells, self.column = name, cells, column
        self.folder, self.limits = folder, limits
        self.structure = get_structure(column.type)
        self.structure.require_libraries()
        self.files = set(
            cells.values[_is_file_name(cells.values)] if column.type == "graph" else ()
        )

    def _describe_location(self, cell: str) -> str:
        """Return the line and the column of a cell, for a message."""
        return f"line {self.cells.line_of(cell)}, column {self.name!r}"

    def _read_text(self, cell: str) -> str:
        """Return the cell itself or, if it names a graph file, the text of that file."""
        if cell not in self.files:
            return cell
        if not self.folder:
            raise EtabliError(
                f"{cell!r} names a file, but file names work only in a table that is itself read "
                "directly from a file. Put the graph itself in the cell."
            )
        if not (file := _resolve_file(cell, self.folder)):
            raise EtabliError(
                f"{cell!r} leads out of the table's folder. Move the file into that folder, and "
                "write its path relative to the table."
            )
        with prefix_errors(cell):
            return decode(decompress(file, self.limits), None)[0]

    def _locate_error(self, cell: str, error: EtabliError) -> EtabliError:
        """Return a copy of the error whose message starts with the cell's line and column."""
        return EtabliError(f"{self._describe_location(cell)}: {error}", option=error.option)

    def settle(self) -> list[str]:
        """Infer from a sample how to read the column, and which traits all its cells share.

        Modifies `self.column`, and returns notes for the audit.
        """
        texts = []
        for cell in _sample_values(self.cells):
            try:
                texts.append(self._read_text(cell))
            except EtabliError as error:
                raise self._locate_error(cell, error) from None
        notes, traits = self.structure.settle(pd.Index(texts, dtype="str"), self.column), []
        for text in texts:
            with suppress(EtabliError):  # `typed` reports an invalid cell later
                cell = self.structure.canonical(text, self.column, self.limits)
                traits.append(self.structure.traits(cell))
        self.column.traits = sorted(set.intersection(*traits)) if traits else []
        return notes

    def typed(self) -> tuple[pd.Index, list[str]]:
        """Return the canonical text of every cell, and any warnings.

        An invalid cell becomes a missing value. If most cells are invalid, raise EtabliError.
        """
        cells, typed, faults = self.cells, {}, {}
        for cell in progress(cells.values, len(cells.values), f"Reading {self.name}"):
            try:
                typed[cell] = self.structure.canonical(
                    self._read_text(cell), self.column, self.limits
                )
            except BrokenError as error:
                faults[cell] = str(error).rstrip(".")
            except EtabliError as error:
                raise self._locate_error(cell, error) from None
        values = pd.Index([typed.get(cell) for cell in cells.distinct], dtype="str")
        warnings = [self._report_invalid_cells(faults)] if faults else []
        return values.take(cells.codes), warnings + self._check_traits(typed)

    def _check_traits(self, typed: dict[str, str]) -> list[str]:
        """Return a warning about the first sampled cell that lacks a trait of the training data."""
        wanted = set(self.column.traits)
        for cell in list(typed)[:: len(typed) // SAMPLE + 1] if wanted else ():
            if lacking := sorted(wanted - self.structure.traits(typed[cell])):
                what = f"the {self.structure.noun} lacks {listing(lacking, 5)}"
                return [
                    f"On {self._describe_location(cell)}: {what}, "
                    f"unlike the {self.structure.noun}s of the "
                    "training data. Its prediction may be less accurate."
                ]
        return []

    def _report_invalid_cells(self, faults: dict[str, str]) -> str:
        """Return a warning about the invalid cells, or raise EtabliError if most are invalid."""
        cells, (cell, cause) = self.cells, next(iter(faults.items()))
        shown = cell if len(cell) <= 60 else f"{cell[:60]}…"
        problem = (
            f"{self._describe_location(cell)}: {shown!r} is not a "
            f"valid {self.structure.noun}: {cause!r}"
        )
        is_broken = np.asarray(cells.distinct.isin(list(faults)))
        if cells.share(is_broken) > 0.5:
            raise EtabliError(
                f"{problem}. Most cells of the column are invalid. "
                "Correct them, or give the column another type in data.types."
            )
        lines = cells.lines[is_broken[cells.codes]]
        more = f", on lines {listing(lines, MOST_NAMED)}" if len(lines) > 1 else ""
        return f"On {problem}. Counted as missing: {counted(len(lines), 'such cell')}{more}."
