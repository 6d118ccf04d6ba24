"""Conversions for the Python API: results to DataFrames, and DataFrames to files."""

import html
from collections.abc import Mapping
from itertools import chain
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from etabli.core.errors import EtabliError, WrongCallError, choices
from etabli.core.headlines import list_headlines
from etabli.core.phrases import (
    describe_constraints,
    describe_failed_criteria,
    describe_findings,
    describe_savings,
    format_number,
)
from etabli.core.results import flat_scores
from etabli.data.dataset import open_test_rows
from etabli.data.streaming.snapshots import write_frames
from etabli.data.tables.arrow_tables import is_arrow_table, iterate_frames
from etabli.data.tables.readers.declared import move_index_to_columns, write_declared
from etabli.engine.selection import Selection
from etabli.engine.task import Finished
from etabli.engine.trained import load_trained
from etabli.engine.training_set import TrainingSet
from etabli.settings.loader import read_params
from etabli.settings.sections import Evaluate
from etabli.tasks import create_task

PARTS = ("test", "validation")


def write_as_files(data: Any, name: str, scratch: Path) -> list[str]:
    """Return the paths of the data, after writing each DataFrame to Parquet in `scratch`.

    A DataFrame's file is named after `name`, with a number if it is in a list, or after its key if
    it is in a dict.
    """
    if isinstance(data, str | PathLike):
        return [str(fspath(data))]
    if isinstance(data, Mapping):
        return [
            file
            for key, table in data.items()
            for file in _write_named_frame(table, str(key), scratch)
        ]
    if isinstance(data, list | tuple):
        parts = (
            write_as_files(table, f"{name}_{number}", scratch)
            for number, table in enumerate(data, 1)
        )
        return [file for files in parts for file in files]
    if is_arrow_table(data):
        if (first := next(frames := iterate_frames(data), None)) is None:
            raise EtabliError(f"{name}: the table is empty.")
        write_frames(chain([first], frames), scratch / f"{name}.parquet")
        return [str(scratch / f"{name}.parquet")]
    if not isinstance(data, pd.DataFrame):
        raise WrongCallError(
            f"{name}: give a pandas DataFrame, a table of Polars, Arrow or DuckDB, a path, or "
            f"several, not a {type(data).__name__}."
        )
    if data.empty:
        raise EtabliError(f"{name}: the DataFrame is empty.")
    write_declared(move_index_to_columns(data), scratch / f"{name}.parquet")
    return [str(scratch / f"{name}.parquet")]


def _write_named_frame(data: Any, name: str, scratch: Path) -> list[str]:
    """Write one DataFrame of a dict to a file named after its key, and return `[path]`."""
    is_table = isinstance(data, pd.DataFrame) or is_arrow_table(data)
    if not is_table or not name.replace("-", "_").isidentifier():
        raise WrongCallError(
            f"data: the entry {name!r} is not valid. Each value must be a DataFrame, and each key "
            "a name of letters, digits, _ and - that does not start with a digit."
        )
    return write_as_files(data, name, scratch)


def leaderboard_frame(board: dict[str, Any]) -> pd.DataFrame:
    """Return the leaderboard as a DataFrame, with a row for each model."""
    models = board["models"]
    scores = list(map(flat_scores, models.values()))
    frame = pd.DataFrame(scores, pd.Index(list(models), name="model"), dtype=float)
    frame.insert(0, "kind", [entry["kind"] for entry in models.values()])
    if "criteria" in models[board["best"]]:
        frame["meets_criteria"] = [not describe_failed_criteria(*item) for item in models.items()]
    return frame.assign(unconfirmed=True) if "unconfirmed" in board else frame


def leaderboard_html(title: str, board: dict[str, Any], audit: dict[str, Any]) -> str:
    """Return the main scores as HTML, with all the warnings that the terminal would show."""
    best, frame = board["best"], leaderboard_frame(board)
    shown_columns = [
        f"validation_{board['metric']}",
        *(f"test_{metric}" for metric in board["headline"]),
    ]
    table = frame[["kind", *(name for name in shown_columns if name in frame)]]
    entry = board["models"][best]
    lines = [
        *filter(None, [describe_savings(best, entry)]),
        *describe_constraints(board["models"]),
        *describe_failed_criteria(best, entry),
        *board["warnings"],
    ]
    lines += [
        line for line, _ in describe_findings(audit["findings"], board.get("unconfirmed", []))
    ]
    return (
        "".join(
            f"<p><strong>{html.escape(str(headline))}</strong></p>"
            for headline in list_headlines(board)
        )
        + f"<p>{title}: the best model is {html.escape(best)}.</p>"
        + str(table.to_html(float_format=format_number, na_rep="–"))
        + "".join(f"<p>{html.escape(line)}</p>" for line in lines)
    )


def findings_frame(audit: dict[str, Any]) -> pd.DataFrame:
    """Return the audit's findings as a DataFrame of `kind`, `column` and `message`."""
    return pd.DataFrame(audit["findings"], columns=["kind", "column", "message"])


def predictions_frame(study: Path, part: str, name: str | None) -> pd.DataFrame:
    """Return a model's saved "test" or "validation" predictions. With no name, use the best."""
    if part not in PARTS:
        raise WrongCallError(f"there is no part {part!r}. {choices(part, PARTS)}")
    selection = Selection.load(study)
    name, plan = selection.name_of(name), selection.plan
    plan.require("predictions")
    selection.require_same_run(selection.models, study)
    training, trained = TrainingSet.load(study), load_trained(selection.models, study)
    # Ignore `evaluate`: it may have been edited since the run, and the selection has every choice.
    settings = read_params(study).model_copy(update={"evaluate": Evaluate()})
    finished = Finished(settings, training, trained, selection, plan.rows(open_test_rows(study)))
    return create_task(plan).predictions(finished, name, part)
