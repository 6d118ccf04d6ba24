"""Batch prediction for `etabli predict`, `etabli explain` and `etabli forecast`."""

import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing
from etabli.core.terminal import say
from etabli.data.audit.train_test import hash_row_values
from etabli.data.modality import NewRows
from etabli.data.plan import Plan
from etabli.data.row_notes import list_row_warnings
from etabli.data.schema import find_column, require_column
from etabli.data.tables.writers import export, write_csv
from etabli.prediction.pieces import naming_file_in_errors, read_pieces, refuse_overwriting_input
from etabli.prediction.predictor import Predictor, Question
from etabli.settings.sections import ReadOptions

if TYPE_CHECKING:
    from etabli.prediction.forecaster import Forecaster
    from etabli.tasks.forecasting.outlook import Request

WARNINGS = "warnings"


def predict_file(
    predictor: Predictor,
    path: NewRows,
    output: Path | None,
    keep: list[str],
    options: ReadOptions,
    ask: Question | None = None,
    noun: str = "prediction",
    uncertain: int | None = None,
) -> None:
    """Predict for the rows in `path`, and write the result to `output` or as CSV to stdout.

    `ask` computes other columns instead of the predictions, such as explanations. `noun` names one
    result in the final message. With `uncertain`, only that many rows to label are written.
    """
    refuse_overwriting_input(predictor, path, output)
    sizes: list[int] = []
    pieces = _predict_in_chunks(predictor, path, keep, options, ask or predictor.answers, sizes)
    if uncertain is not None:
        picked = _pick_rows_to_label(predictor, path, options, ask or predictor.answers, uncertain)
        pieces, sizes = iter([picked]), [len(picked)]
    if output:
        export(pieces, output)
        say(f"Wrote {counted(sum(sizes), noun)} by {predictor.name} to {output}.")
    else:
        write_csv(pieces, sys.stdout.buffer)


def forecast_file(
    predictor: "Forecaster",
    horizon: int | None,
    future: NewRows | None,
    history: NewRows | None,
    request: "Request",
    options: ReadOptions,
    output: Path | None,
) -> None:
    """Make a forecast, and write it to `output` or as CSV to stdout."""
    for rows in (source for source in (future, history) if source is not None):
        refuse_overwriting_input(predictor, rows, output)
    table = predictor.forecast_table(horizon, future, history, request, options, for_file=True)
    if output:
        export([table], output)
        say(f"Wrote {counted(len(table), 'forecast')} by {predictor.stored.title} to {output}.")
        others = table.method[~table.method.isin([predictor.name, "sum"])].value_counts()
        if len(others):
            counts = listing(f"{count:,} by {method}" for method, count in others.items())
            say(f"Of these, a fallback made {counts}. The column `method` marks them.")
    else:
        write_csv([table], sys.stdout.buffer)


def predict_frame(
    predictor: Predictor,
    rows: NewRows,
    keep: list[str],
    options: ReadOptions,
    ask: Question,
    uncertain: int | None = None,
) -> pd.DataFrame:
    """Return as one DataFrame the kept input columns and the columns that `ask` computes."""
    if uncertain is not None:
        return _pick_rows_to_label(predictor, rows, options, ask, uncertain)
    return pd.concat(_predict_in_chunks(predictor, rows, keep, options, ask, []), ignore_index=True)


def _pick_rows_to_label(
    predictor: Predictor, path: NewRows, options: ReadOptions, ask: Question, count: int
) -> pd.DataFrame:
    """Return the unlabelled rows most worth labelling, with their lines and all their columns."""
    from etabli.prediction.uncertain import Candidates, list_known_rows, pick_uncertain

    plan = predictor.plan

    known = list_known_rows(predictor.stored)

    def list_candidates(skips_labelled: bool) -> Iterator[Candidates]:
        """Yield each chunk's rows that the study does not have, or only those with no label."""
        for cells, rows, *_ in read_pieces(predictor, path, options, plan.table.targets):
            is_open = ~np.isin(hash_row_values(rows[plan.features]), known)
            if skips_labelled:
                is_open &= rows.reindex(columns=plan.table.targets).isna().any(axis=1).to_numpy()
            if not is_open.any():
                continue
            results = ask(features := rows[plan.features][is_open])
            if not plan.modality.has_columns:
                cells = cells[plan.modality.kept_columns(list(cells), [])]
            taken = {name: f"input_{name}" for name in ("line", "uncertainty", *results)}
            shown = cells[is_open].rename(columns=taken).rename_axis("line").reset_index()
            yield Candidates(pd.concat([shown, results], axis=1), features)

    # A pool in which every row has a label is a rehearsal, so its labels are ignored.
    for skips_labelled in (True, False):
        if len(picked := pick_uncertain(predictor.stored, list_candidates(skips_labelled), count)):
            return picked
    raise EtabliError("the study has a label for each of these rows, so none is left to label.")


def _predict_in_chunks(
    predictor: Predictor,
    path: NewRows,
    keep: list[str],
    options: ReadOptions,
    ask: Question,
    sizes: list[int],
) -> Iterator[pd.DataFrame]:
    """Yield, for each chunk of rows, the kept input columns and the columns that `ask` computes.

    The length of each chunk is appended to `sizes`. An input column that has the name of a result
    gets the prefix `input_`. A column of warnings is added if any row has one.
    """
    if predictor.refit_rows:
        say(f"The model is {predictor.stored.title}.")
    chunks = _answer_chunks(predictor, path, keep, options, ask)
    for chunk in _without_unused_warnings(chunks):
        sizes.append(len(chunk))
        yield chunk


def _without_unused_warnings(chunks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Yield the chunks, without their column of warnings if no row of any chunk has one.

    Until that is known, they wait in a temporary file, so that memory does not grow.
    """
    with TemporaryFile() as waiting:
        count, has_warnings = 0, False
        for chunk in chunks:
            pickle.dump(chunk, waiting)
            count += 1
            if has_warnings := bool(chunk[WARNINGS].ne("").any()):
                break
        waiting.seek(0)
        for _ in range(count):
            chunk = pickle.load(waiting)
            yield chunk if has_warnings else chunk.drop(columns=WARNINGS)
    yield from chunks


def _answer_chunks(
    predictor: Predictor, path: NewRows, keep: list[str], options: ReadOptions, ask: Question
) -> Iterator[pd.DataFrame]:
    """Yield each chunk's kept columns, the columns that `ask` computes, and its rows' warnings."""
    for cells, rows, _, notes in read_pieces(predictor, path, options):
        with naming_file_in_errors(path):
            kept_columns = cells[list_kept_columns(predictor.plan, list(cells), keep)].reset_index(
                drop=True
            )
        results = ask(rows[predictor.plan.features])
        results[WARNINGS] = list(map(" ".join, list_row_warnings(notes, cells.index)))
        kept_columns = kept_columns.rename(columns={name: f"input_{name}" for name in results})
        yield pd.concat([kept_columns, results], axis=1)


def list_kept_columns(plan: Plan, names: list[str], keep: list[str]) -> list[str]:
    """List the input columns to copy to the output: the id, if present, and those of `--keep`."""
    keep = plan.modality.kept_columns(names, keep)
    keep = [*(name for name in plan.ids if find_column(name, names)), *keep]
    return list(dict.fromkeys(require_column(name, names, "--keep") for name in keep))
