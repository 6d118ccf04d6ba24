"""`etabli predict`: from a file of rows to a file of answers."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from pipeline.config.loading import assign, read_settings, validated
from pipeline.config.settings import Reading
from pipeline.core import layout
from pipeline.core.errors import EtabliError, counted, located
from pipeline.core.terminal import say, warn
from pipeline.data.exporting import as_csv, export
from pipeline.data.schema import FILE, named_column
from pipeline.prediction.predictor import Predictor


def reading_for(assignments: list[str]) -> Reading:
    """The training file's dialect says nothing of a new file's, but the study's limits hold."""
    given: dict[str, Any] = {"data": {}}
    if layout.PARAMS.exists():
        given["data"]["limits"] = read_settings().data.limits.model_dump()
    for assignment in assignments:
        assign(given, assignment if assignment.startswith("data.") else f"data.{assignment}")
    return validated(Reading, given["data"], "--set data.")


@contextmanager
def _naming_the_option() -> Iterator[None]:
    """In params.yaml, a reading setting would describe the training file."""
    try:
        yield
    except EtabliError as error:
        if key := next((key for key in Reading.model_fields if f"data.{key}" in str(error)), None):
            raise EtabliError(f"{error} For this file, add --set data.{key}=…") from None
        raise


def predict_file(
    predictor: Predictor, path: Path, output: Path | None, keep: list[str], reading: Reading
) -> None:
    if output and output.exists() and path.exists() and output.samefile(path):
        raise EtabliError(f"-o {output} would replace the input. Choose another name.")
    with located(path.name), _naming_the_option():
        table = predictor.read(path, reading)
        baskets = predictor.plan.table.baskets
        keep = [key for key in (baskets.keys if baskets else []) if key in table.cells] + keep
        keep = [FILE] if predictor.plan.table.media else keep
        kept = dict.fromkeys(named_column(name, list(table.cells), "--keep") for name in keep)
        answers, notes = predictor.answer(table, reading)
    for note in notes:
        warn(note)
    columns = table.cells[list(kept)].reset_index(drop=True)
    columns = columns.rename(columns={name: f"input_{name}" for name in answers})
    rows = pd.concat([columns, answers], axis=1)
    if output:
        export(rows, output)
        say(f"Wrote {counted(len(rows), 'prediction')} by {predictor.name} to {output}.")
    else:
        sys.stdout.buffer.write(as_csv(rows).encode())
