"""`etabli predict`: from a file of rows to a file of answers."""

import itertools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from etabli.core import layout
from etabli.core.errors import EtabliError, counted, located
from etabli.core.terminal import say, warn
from etabli.data.modality import NewRows
from etabli.data.schema import find_column, named_column
from etabli.data.tables.format_clues import find_clues, with_clues
from etabli.data.tables.writers import export, write_csv
from etabli.prediction.predictor import Predictor
from etabli.settings.loader import assign, read_params, validated
from etabli.settings.sections import ReadOptions

MOST_WARNINGS = 20


def read_options_for(assignments: list[str], study: Path = Path()) -> ReadOptions:
    """The training file's dialect says nothing of a new file's, but the study's limits hold."""
    given: dict[str, Any] = {"data": {}}
    if (study / layout.PARAMS).exists():
        given["data"]["limits"] = read_params(study).data.limits.model_dump()
    for assignment in assignments:
        assign(given, assignment if assignment.startswith("data.") else f"data.{assignment}")
    return validated(ReadOptions, given["data"], "--set data.")


@contextmanager
def _naming_the_option() -> Iterator[None]:
    """In params.yaml, a reading setting would describe the training file."""
    try:
        yield
    except EtabliError as error:
        if error.option:
            raise EtabliError(f"{error} For this file, add --set data.{error.option}=…") from None
        raise


def predict_file(
    predictor: Predictor, path: NewRows, output: Path | None, keep: list[str], options: ReadOptions
) -> None:
    inputs = predictor.plan.modality.files_read(path) if isinstance(path, Path) else []
    if output and output.exists() and any(map(output.samefile, inputs)):
        raise EtabliError(f"-o {output} would replace the input. Choose another name.")
    sizes: list[int] = []
    pieces = _answered(predictor, path, keep, options, sizes)
    if output:
        export(pieces, output)
        say(f"Wrote {counted(sum(sizes), 'prediction')} by {predictor.name} to {output}.")
    else:
        write_csv(pieces, sys.stdout.buffer)


def predict_frame(
    predictor: Predictor, rows: NewRows, keep: list[str], options: ReadOptions
) -> pd.DataFrame:
    return pd.concat(_answered(predictor, rows, keep, options, []), ignore_index=True)


def _answered(
    predictor: Predictor, path: NewRows, keep: list[str], options: ReadOptions, sizes: list[int]
) -> Iterator[pd.DataFrame]:
    """A long file is read twice: for what settles its doubts, then piece by piece to answer."""
    schema, warned = predictor.plan.table.as_read(), 0
    with located(path.name if isinstance(path, Path) else "rows"), _naming_the_option():
        pieces = iter(predictor.read(path, options))
        ahead = list(itertools.islice(pieces, 2))
        names, clues = list(ahead[0].cells), pd.DataFrame()
        if is_long := len(ahead) > 1:
            clues, names = find_clues(itertools.chain(ahead, pieces), schema)
        keep = predictor.plan.modality.kept_columns(names, keep)
        if predictor.plan.id and find_column(predictor.plan.id, names):
            keep = [predictor.plan.id, *keep]
        kept = list(dict.fromkeys(named_column(name, names, "--keep") for name in keep))
        for piece in predictor.read(path, options) if is_long else ahead:
            if piece.cells.empty:
                continue
            piece.cells = piece.cells.reindex(columns=names, fill_value="")
            answers, notes = predictor.answer(with_clues(piece, clues), options)
            lines = f"Lines {piece.cells.index[0]:,} to {piece.cells.index[-1]:,}: "
            for note in notes if warned < MOST_WARNINGS else ():
                warn(lines + note if is_long else note)
            warned += len(notes)
            columns = piece.cells[kept].reset_index(drop=True)
            columns = columns.rename(columns={name: f"input_{name}" for name in answers})
            sizes.append(len(columns))
            yield pd.concat([columns, answers[: len(columns)]], axis=1)
    if is_long and warned >= MOST_WARNINGS:
        warn(f"There were {warned:,} warnings in all.")
