"""The command line of an exported folder's predict.py."""

import argparse
from functools import partial
from pathlib import Path

from etabli.core.errors import EtabliError
from etabli.core.terminal import plain_failures, plain_warnings
from etabli.data.tables.writers import check_format
from etabli.prediction.batch import predict_file
from etabli.prediction.pieces import read_options_for
from etabli.prediction.predictor import Predictor


def main(model: Predictor) -> None:
    parser = argparse.ArgumentParser(description=f"Predict with {model.stored.title}.")
    parser.add_argument("path", type=Path, help="the rows")
    parser.add_argument("-o", "--output", type=Path, help="instead of CSV on standard output")
    parser.add_argument("--interval", type=float, help="a level, such as 0.9")
    parser.add_argument("--keep", action="append", default=[], help="copy this column")
    parser.add_argument("--set", action="append", default=[], help="such as data.decimal=,")
    parser.add_argument("--edges", type=Path, help="those of a network's new nodes")
    given = parser.parse_args()
    with plain_failures(), plain_warnings():
        if given.output:
            check_format(given.output)
        options = read_options_for(given.set, model.stored.study)
        model = model.with_edges(given.edges)
        ask = partial(model.answers, interval=given.interval)
        try:
            predict_file(model, given.path, given.output, given.keep, options, ask)
        except ModuleNotFoundError as error:  # pyreadstat, for SAS, SPSS and Stata
            raise EtabliError(
                f"this file needs a further library: pip install {error.name}"
            ) from None
