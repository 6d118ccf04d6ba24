"""Batch prediction for `etabli predict`, `etabli explain` and `etabli forecast`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from etabli.core.errors import counted, listing
from etabli.core.terminal import say
from etabli.data.modality import NewRows
from etabli.data.plan import Plan
from etabli.data.schema import find_column, require_column
from etabli.data.tables.writers import export, write_csv
from etabli.prediction.pieces import naming_file_in_errors, read_pieces, refuse_overwriting_input
from etabli.prediction.predictor import Predictor, Question
from etabli.settings.sections import ReadOptions

if TYPE_CHECKING:
    from etabli.prediction.forecaster import Forecaster
    from etabli.tasks.forecasting.outlook import Request


def predict_file(
    predictor: Predictor,
    path: NewRows,
    output: Path | None,
    keep: list[str],
    options: ReadOptions,
    ask: Question | None = None,
    noun: str = "prediction",
) -> None:
    """Predict for the rows in `path`, and write the result to `output` or as CSV to stdout.

    `ask` computes other columns instead of the predictions, such as explanations. `noun` names one
    result in the final message.
    """
    refuse_overwriting_input(predictor, path, output)
    sizes: list[int] = []
    pieces = _predict_in_chunks(predictor, path, keep, options, ask or predictor.answers, sizes)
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
    predictor: Predictor, rows: NewRows, keep: list[str], options: ReadOptions, ask: Question
) -> pd.DataFrame:
    """Return as one DataFrame the kept input columns and the columns that `ask` computes."""
    return pd.concat(_predict_in_chunks(predictor, rows, keep, options, ask, []), ignore_index=True)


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
    gets the prefix `input_`.
    """
    if predictor.refit_rows:
        say(f"The model is {predictor.stored.title}.")
    for cells, rows, _ in read_pieces(predictor, path, options):
        with naming_file_in_errors(path):
            kept_columns = cells[_list_kept_columns(predictor.plan, list(cells), keep)].reset_index(
                drop=True
            )
        results = ask(rows[predictor.plan.features])
        kept_columns = kept_columns.rename(columns={name: f"input_{name}" for name in results})
        sizes.append(len(kept_columns))
        yield pd.concat([kept_columns, results], axis=1)


def _list_kept_columns(plan: Plan, names: list[str], keep: list[str]) -> list[str]:
    """List the input columns to copy to the output: the id, if present, and those of `--keep`."""
    keep = plan.modality.kept_columns(names, keep)
    keep = [*(name for name in plan.ids if find_column(name, names)), *keep]
    return list(dict.fromkeys(require_column(name, names, "--keep") for name in keep))
