"""The command line of an exported folder's predict.py."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from etabli.core.errors import EtabliError
from etabli.core.terminal import exit_on_error, plain_warnings
from etabli.data.tables.writers import check_format
from etabli.metrics.forecasts import LEVEL
from etabli.metrics.inputs import LIST_LENGTH
from etabli.prediction.batch import forecast_file, predict_file
from etabli.prediction.pieces import make_read_options
from etabli.tasks.forecasting.outlook import Request


def main(model: Any) -> None:
    """Parse the command line, and write the model's predictions, forecasts or lists."""
    is_forecaster = model.plan.supports("forecast")
    parser = argparse.ArgumentParser(description=f"Predict with {model.stored.title}.")
    if is_forecaster:
        parser.add_argument("--horizon", type=int, help="the number of steps to forecast")
        parser.add_argument("--future", type=Path, help="future values of known covariates")
        parser.add_argument("--history", type=Path, help="newer rows to start from")
        parser.add_argument("--quantiles", help="the quantiles to add, such as 0.5,0.95")
        parser.add_argument("--cumulative", action="store_true", help="forecast running totals")
    elif model.plan.supports("recommend"):
        parser.add_argument("--users", type=Path, help="the users to make lists for")
        parser.add_argument("--history", type=Path, help="further interactions")
        parser.add_argument("-n", type=int, default=LIST_LENGTH, help="the length of each list")
    else:
        parser.add_argument("path", type=Path, help="the rows to predict for")
        parser.add_argument(
            "--keep", action="append", default=[], help="copy this column to the output"
        )
        parser.add_argument("--edges", type=Path, help="the edges of a graph's new nodes")
        parser.add_argument("--reasons", type=int, default=0, help="how many reasons to give")
        parser.add_argument("--towards", help="the class that the reasons speak for")
        parser.add_argument("--at", help="for an event log, the date to predict from")
    parser.add_argument(
        "-o", "--output", type=Path, help="the file to write; by default, CSV on standard output"
    )
    parser.add_argument(
        "--interval", type=float, help="the level of a prediction interval, such as 0.9"
    )
    parser.add_argument(
        "--set", action="append", default=[], help="a reading option, such as data.decimal=,"
    )
    arguments = parser.parse_args()
    with exit_on_error(), plain_warnings():
        if arguments.output:
            check_format(arguments.output)
        options = make_read_options(arguments.set, model.stored.study)
        try:
            if is_forecaster:
                level = LEVEL if arguments.interval is None else arguments.interval
                request = Request.of(level, arguments.quantiles, arguments.cumulative)
                forecast_file(
                    model,
                    arguments.horizon,
                    arguments.future,
                    arguments.history,
                    request,
                    options,
                    arguments.output,
                )
            elif model.plan.supports("recommend"):
                model.write_lists(
                    arguments.users, arguments.history, arguments.n, options, arguments.output
                )
            else:
                model.plan.require("predict")
                model = model.with_edges(arguments.edges).at(arguments.at)
                ask = partial(
                    model.answers,
                    interval=arguments.interval,
                    reasons=arguments.reasons,
                    towards=arguments.towards,
                )
                predict_file(model, arguments.path, arguments.output, arguments.keep, options, ask)
        except ModuleNotFoundError as error:  # SAS, SPSS and Stata files need pyreadstat
            raise EtabliError(
                f"this file needs a further library: pip install {error.name}"
            ) from None
