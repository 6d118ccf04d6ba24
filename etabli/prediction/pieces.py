"""Reading of new rows in chunks, so that a file of any length fits in memory."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from etabli.core.errors import EtabliError, prefix_errors
from etabli.core.files import get_dotted
from etabli.core.terminal import warn
from etabli.data.modality import NewRows
from etabli.data.tables.format_clues import append_clues, find_clues
from etabli.prediction.loaded_model import LoadedModel
from etabli.prediction.predictor import Predictor
from etabli.settings.loader import assign, read_leniently, validate_section
from etabli.settings.sections import Limits, ReadOptions

MOST_WARNINGS = 20


class Piece(NamedTuple):
    """One chunk of new rows."""

    cells: pd.DataFrame  # as they were read, with every column of the file
    rows: pd.DataFrame  # converted to the model's column types
    notes: list[str]  # about how the rows were read; they are already printed as warnings
    row_notes: list[str]  # all the notes on these very rows, whether printed or not


def make_read_options(assignments: list[str], study: Path) -> ReadOptions:
    """Return the options for reading a new file, from `--set` assignments and `data.limits`.

    The study's other reading options are not used, since a new file may be written differently from
    the training file.
    """
    limits = validate_section(
        Limits, get_dotted(read_leniently(study), "data.limits") or {}, "data.limits."
    )
    params: dict[str, Any] = {"data": {"limits": limits.model_dump()}}
    for assignment in assignments:
        assign(params, assignment if assignment.startswith("data.") else f"data.{assignment}")
    return validate_section(ReadOptions, params["data"], "--set data.")


def name_source(rows: NewRows) -> str:
    """Return the file's name for use in a message, or "rows" if the rows are not a file."""
    return rows.name if isinstance(rows, Path) else "rows"


def refuse_overwriting_input(predictor: LoadedModel, rows: NewRows, output: Path | None) -> None:
    """Refuse an output path that would overwrite one of the input files."""
    inputs = predictor.plan.modality.files_read(rows) if isinstance(rows, Path) else []
    if output and output.exists() and any(map(output.samefile, inputs)):
        raise EtabliError(f"-o {output} would replace the input. Choose another name.")


@contextmanager
def naming_file_in_errors(rows: NewRows) -> Iterator[None]:
    """Add the file's name to an error in the block, and any `--set` option that would fix it.

    The option is suggested with `--set` because in params.yaml it would describe the training file.
    """
    with prefix_errors(name_source(rows)):
        try:
            yield
        except EtabliError as error:
            if not error.option:
                raise
            raise EtabliError(f"{error} For this file, add --set data.{error.option}=…") from None


def read_pieces(
    predictor: Predictor, path: NewRows, options: ReadOptions, also: Sequence[str] = ()
) -> Iterator[Piece]:
    """Yield the rows in typed chunks, and print the first warnings about them.

    `also` names columns to read besides the features. A long file is read twice: first for the
    values that resolve ambiguous formats, and then for its rows.
    """
    with naming_file_in_errors(path):
        tables, warning_count = iter(predictor.read(path, options, also)), 0
        first_tables = list(itertools.islice(tables, 2))
        names, clues = list(first_tables[0].cells), pd.DataFrame()
        if is_long := len(first_tables) > 1:
            schema = predictor.plan.table.as_read()
            clues, names = find_clues(itertools.chain(first_tables, tables), schema)
        is_empty = True
        for table in predictor.read(path, options, also) if is_long else first_tables:
            if table.cells.empty:
                continue
            table.cells, is_empty = table.cells.reindex(columns=names, fill_value=""), False
            rows, notes = predictor.typed(append_clues(table, clues), options, also)
            line_range = f"Lines {table.cells.index[0]:,} to {table.cells.index[-1]:,}: "
            shown_notes = [
                line_range * is_long + note for note in notes if warning_count < MOST_WARNINGS
            ]
            for note in shown_notes:
                warn(note)
            warning_count += len(notes)
            yield Piece(
                table.cells, rows[: len(table.cells)], shown_notes, notes[len(table.notes) :]
            )
        if is_empty:
            raise EtabliError("there are no rows to predict.")
    if is_long and warning_count >= MOST_WARNINGS:
        warn(f"There were {warning_count:,} warnings in all.")
