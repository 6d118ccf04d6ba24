"""New rows, typed piece by piece, so that a file of any length fits in memory."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from etabli.core.errors import EtabliError, located
from etabli.core.files import at_key
from etabli.core.terminal import warn
from etabli.data.modality import NewRows
from etabli.data.tables.format_clues import find_clues, with_clues
from etabli.prediction.loaded_model import LoadedModel
from etabli.prediction.predictor import Predictor
from etabli.settings.loader import assign, read_leniently, validated
from etabli.settings.sections import Limits, ReadOptions

MOST_WARNINGS = 20


class Piece(NamedTuple):
    cells: pd.DataFrame  # as they were read, with every column of the file
    rows: pd.DataFrame  # typed
    notes: list[str]  # on how they were read. They have been printed as warnings


def read_options_for(assignments: list[str], study: Path) -> ReadOptions:
    """The training file's dialect says nothing of a new file's, but the study's limits hold."""
    limits = validated(Limits, at_key(read_leniently(study), "data.limits") or {}, "data.limits.")
    given: dict[str, Any] = {"data": {"limits": limits.model_dump()}}
    for assignment in assignments:
        assign(given, assignment if assignment.startswith("data.") else f"data.{assignment}")
    return validated(ReadOptions, given["data"], "--set data.")


def name_of(rows: NewRows) -> str:
    return rows.name if isinstance(rows, Path) else "rows"


def refuse_replacing(predictor: LoadedModel, rows: NewRows, output: Path | None) -> None:
    inputs = predictor.plan.modality.files_read(rows) if isinstance(rows, Path) else []
    if output and output.exists() and any(map(output.samefile, inputs)):
        raise EtabliError(f"-o {output} would replace the input. Choose another name.")


@contextmanager
def about(rows: NewRows) -> Iterator[None]:
    """Name the file, and the option: in params.yaml, it would describe the training file."""
    with located(name_of(rows)):
        try:
            yield
        except EtabliError as error:
            if not error.option:
                raise
            raise EtabliError(f"{error} For this file, add --set data.{error.option}=…") from None


def pieces_of(
    predictor: Predictor, path: NewRows, options: ReadOptions, also: Sequence[str] = ()
) -> Iterator[Piece]:
    """A long file is read twice: for what settles its doubts, then for its rows."""
    with about(path):
        tables, warned = iter(predictor.read(path, options, also)), 0
        ahead = list(itertools.islice(tables, 2))
        names, clues = list(ahead[0].cells), pd.DataFrame()
        if is_long := len(ahead) > 1:
            schema = predictor.plan.table.as_read()
            clues, names = find_clues(itertools.chain(ahead, tables), schema)
        is_empty = True
        for table in predictor.read(path, options, also) if is_long else ahead:
            if table.cells.empty:
                continue
            table.cells, is_empty = table.cells.reindex(columns=names, fill_value=""), False
            rows, notes = predictor.typed(with_clues(table, clues), options, also)
            lines = f"Lines {table.cells.index[0]:,} to {table.cells.index[-1]:,}: "
            told = [lines * is_long + note for note in notes if warned < MOST_WARNINGS]
            for note in told:
                warn(note)
            warned += len(notes)
            yield Piece(table.cells, rows[: len(table.cells)], told)
        if is_empty:
            raise EtabliError("there are no rows to predict.")
    if is_long and warned >= MOST_WARNINGS:
        warn(f"There were {warned:,} warnings in all.")
