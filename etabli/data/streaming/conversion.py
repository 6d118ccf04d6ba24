"""The second pass over a table: every piece gets the types that were inferred from the sample."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute as compute

from etabli.core.errors import prefix_errors
from etabli.data.row_hashes import LONGEST_EXACT
from etabli.data.row_notes import RowNote
from etabli.data.schema import Schema, find_column
from etabli.data.streaming.sampling import Sampled
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.columns.inference import is_text
from etabli.data.tables.columns.labels import add_synonyms, respell, usual_spellings
from etabli.data.tables.columns.missing import ALL_MARKS
from etabli.data.tables.columns.numbers import PLAIN
from etabli.data.tables.format_clues import append_clues, find_clues
from etabli.data.tables.readers.table import Table
from etabli.data.tables.spellings import describe_merged_spellings
from etabli.settings.sections import Case, ReadOptions

TOP_ROWS = 2_000
MOST_RESPELT = 10_000  # a column with more categories keeps its spellings, which encoders merge


class PieceConverter(Converter):
    """A converter of one piece, whose warnings count the cells of the earlier pieces too.

    The piece comes after a few earlier cells, which show how the file writes numbers and
    dates. So it is read as it would be in the whole file, and contradictions are noticed.
    """

    def __init__(self, table: Table, rows: int, file: "TypedFile") -> None:
        super().__init__(table, file.sample.options, file.sample.missing)
        self.rows, self.totals = rows, file.totals

    def _add_up(self, key: tuple[str, str], rows: np.ndarray, example: str) -> tuple[int, str]:
        """Return the number of such rows in all pieces so far, and the first piece's example."""
        count, first = self.totals.get(key, (0, example))
        if count := count + int(rows[-self.rows :].sum()):
            self.totals[key] = count, first
        return count, first

    def _is_mostly(self, share: float) -> bool:
        """Return False: one piece says little about the file, and the sample has been checked."""
        return False


@dataclass
class TypedFile:
    """One file, whose pieces are read with the columns and the types of the whole table."""

    source: Sampled
    sample: Converter  # of this file's sample, with the names and spellings of the whole table
    schema: Schema
    name: str | None  # for messages
    totals: dict[tuple[str, str], tuple[int, str]] = field(default_factory=dict)
    warnings: dict[tuple[str | None, str], str] = field(default_factory=dict)

    @classmethod
    def of_schema(cls, source: Sampled, schema: Schema, options: ReadOptions, name: str) -> Self:
        """Return a file that is read by itself, and whose columns are matched by their names."""
        table, names = source.copy_sample(), list(schema.as_read().columns)
        renames = _match_names(list(table.cells), names)
        table = table.as_typed({old: schema.columns[new].type for old, new in renames.items()})
        table.cells = table.cells.rename(columns=renames).reindex(columns=names, fill_value="")
        return cls(source, Converter(table, options, schema.missing_codes), schema, name)

    def read(self) -> Iterator[tuple[Table, pd.DataFrame]]:
        """Yield each piece's cells and its typed rows, and collect the `warnings`."""
        schema, names = self.schema, list(self.schema.as_read().columns)
        plain, clues = self._list_plain_columns(), None
        renames, respellings = self._match_columns()
        with prefix_errors(self.name) if self.name else nullcontext():
            for piece in self.source.read("Reading"):
                piece = piece.as_typed(
                    {old: schema.columns[new].type for old, new in renames.items()}
                )
                cells = piece.cells.rename(columns=renames).reindex(columns=names, fill_value="")
                if not (rows := len(cells)):
                    continue
                for name, spellings in respellings.items():
                    cells[name] = cells[name].astype("str").replace(spellings)
                table = replace(piece, cells=cells, coded={})
                if clues is None:  # the earliest ones, so that messages name the same lines
                    top = table.take(np.arange(min(rows, TOP_ROWS)))
                    clues, _ = find_clues([top, self.sample.table], schema.as_read())
                table = append_clues(table, clues).take(np.arange(-len(clues), rows))
                table.cells = table.cells.assign(**{n: _parse_plain(table.cells[n]) for n in plain})
                converter = PieceConverter(table, rows, self)
                typed = {n: converter.convert(n, schema, n in schema.targets) for n in names}
                frame = pd.DataFrame(typed | converter.indicators(names, schema), table.cells.index)
                for note in converter.warnings:
                    if isinstance(note, RowNote) and np.isin(note.lines, cells.index).any():
                        self.warnings[note.column, note.reason] = str(note)
                yield replace(table, cells=table.cells[-rows:]), frame[-rows:]

    def _match_columns(self) -> tuple[dict[str, str], dict[str, dict[str, str]]]:
        """Return the table's name for each of the file's columns, and the spellings that change.

        Both come from comparing the file's sample with what stacking made of it.
        """
        own, stacked = self.source.sample.cells, self.sample.table.cells
        renames = _match_names(list(own), list(self.schema.as_read().columns))
        respellings = {}
        for old, new in renames.items():
            if is_text(stacked[new]) and old not in self.source.sample.coded:
                before, after = own[old].astype("str").array, stacked[new].array
                if (is_changed := np.asarray(before != after, bool)).any():
                    respellings[new] = dict(zip(before[is_changed], after[is_changed], strict=True))
        return renames, respellings

    def _list_plain_columns(self) -> list[str]:
        """List the columns of numbers in which a cell such as 1.234 can only mean what it says."""
        return [
            name
            for name, column in self.schema.as_read().columns.items()
            if column.type == "number"
            and not (column.unit or column.missing)
            and is_text(self.sample.table.cells[name])
            and self.sample.has_decimal_point(name, self.schema)
        ]


def _match_names(own: list[str], names: list[str]) -> dict[str, str]:
    """Map each of a file's columns to the one among `names` that it stands for, if any."""
    others = [name for name in names if name not in own]
    matches = {name: name if name in names else find_column(name, others) for name in own}
    return {name: match for name, match in matches.items() if match}


def _parse_plain(cells: pd.Series) -> pd.Series:
    """Return a column as floats if it has only plain numbers and missing values, else as it is.

    This is several times quicker than parsing each cell in every way that it could be meant.
    """
    if not is_text(cells):
        return cells
    texts = pyarrow.array(cells)
    is_plain = compute.match_substring_regex(texts, f"^(?:{PLAIN})$")
    others = texts.filter(compute.invert(is_plain)).unique().to_pylist()
    if any(cell.lower() not in ALL_MARKS for cell in others if cell):
        return cells
    numbers = compute.if_else(is_plain, texts, None).cast("float64").to_numpy(zero_copy_only=False)
    is_exact = not (np.abs(numbers) >= 10**LONGEST_EXACT).any()
    return pd.Series(numbers, cells.index) if is_exact else cells


class Speller:
    """What gives every piece the spelling of each category that is commonest in the sample."""

    def __init__(self, sample: pd.DataFrame, schema: Schema) -> None:
        self.cases: dict[str, Case] = {
            name: "merge" if column.type == "boolean" else schema.case
            for name, column in schema.as_read().columns.items()
            if column.type in ("category", "boolean") and sample[name].nunique() <= MOST_RESPELT
        }
        self.usual = {name: usual_spellings(sample[name], c) for name, c in self.cases.items()}
        self.changed: dict[str, dict[str, str]] = {name: {} for name in self.cases}

    def accept_synonyms(self) -> None:
        """From now on, read any words for yes and no as the table's own, for a test file."""
        self.usual = {name: add_synonyms(usual) for name, usual in self.usual.items()}

    def respell(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the rows in the usual spellings. A new category keeps the one it first has."""
        for name, case in self.cases.items():
            if len(self.usual[name]) <= MOST_RESPELT:
                self.usual[name] = usual_spellings(rows[name], case) | self.usual[name]
            rows[name], changed = respell(rows[name], self.usual[name], case)
            self.changed[name] |= changed if len(self.changed[name]) <= MOST_RESPELT else {}
        return rows

    def list_notes(self, known: list[str]) -> list[str]:
        """Return a note for each column with merged spellings that the `known` notes lack."""
        return [
            describe_merged_spellings(name, late, self.usual[name])
            for name, changed in self.changed.items()
            if (late := {a: b for a, b in changed.items() if f"{a!r} as {b!r}" not in str(known)})
        ]
