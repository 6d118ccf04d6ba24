"""The command line of an exported folder's predict.py."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from etabli.core.errors import EtabliError
from etabli.core.terminal import plain_failures, plain_warnings
from etabli.data.tables.writers import check_format
from etabli.metrics.forecasts import LEVEL
from etabli.prediction.batch import forecast_file, predict_file
from etabli.prediction.pieces import read_options_for


def main(model: Any) -> None:
    is_forecaster = model.plan.supports("forecast")
    parser = argparse.ArgumentParser(description=f"Predict with {model.stored.title}.")
    if is_forecaster:
        parser.add_argument("--horizon", type=int, help="the steps to forecast")
        parser.add_argument("--future", type=Path, help="the columns that are known in advance")
        parser.add_argument("--history", type=Path, help="newer rows to start from")
    else:
        parser.add_argument("path", type=Path, help="the rows")
        parser.add_argument("--keep", action="append", default=[], help="copy this column")
        parser.add_argument("--edges", type=Path, help="those of a network's new nodes")
    parser.add_argument("-o", "--output", type=Path, help="instead of CSV on standard output")
    parser.add_argument("--interval", type=float, help="a level, such as 0.9")
    parser.add_argument("--set", action="append", default=[], help="such as data.decimal=,")
    given = parser.parse_args()
    with plain_failures(), plain_warnings():
        if given.output:
            check_format(given.output)
        options = read_options_for(given.set, model.stored.study)
        try:
            if is_forecaster:
                level = LEVEL if given.interval is None else given.interval
                asked = given.horizon, given.future, given.history, level
                forecast_file(model, *asked, options, given.output)
            else:
                model.plan.require("predict")
                model = model.with_edges(given.edges)
                ask = partial(model.answers, interval=given.interval)
                predict_file(model, given.path, given.output, given.keep, options, ask)
        except ModuleNotFoundError as error:  # pyreadstat, for SAS, SPSS and Stata
            raise EtabliError(
                f"this file needs a further library: pip install {error.name}"
            ) from None
