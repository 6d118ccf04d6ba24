"""The entry point by which MLflow loads a logged model. Logged models name this module."""

from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import INVALID_PARAMETER_VALUE
from mlflow.pyfunc import scoring_server

from etabli.core.errors import EtabliError
from etabli.data.series.description import Series
from etabli.prediction.predictor import Predictor
from etabli.prediction.requests import cells_of_csv, forecast_request, rows_of


class Refusal(MlflowException, EtabliError):
    """A server answers this with status 400 and its message, and Python with a ValueError."""


class LoggedModel:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    def get_raw_model(self) -> Predictor:
        """What MLflow's method of this name gives: the same as `etabli.load` would."""
        return self.predictor

    def predict(self, request: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            if self.predictor.is_forecaster:
                series = Series.of(self.predictor.plan.table)
                given = forecast_request(request, params or {}, [series.target, *series.wide])
                return self.predictor.forecast(**given)
            if not self.predictor.is_generator:
                rows = rows_of(request, self.predictor.features)
                return self.predictor.predict_table(rows, (params or {}).get("interval") or None)
            asked = request.iloc[0]
            return self.predictor.sample(int(asked["count"]), int(asked.get("seed", 0)))
        except EtabliError as error:
            raise Refusal(str(error), INVALID_PARAMETER_VALUE) from None


def _read_csv_as_text() -> None:
    """Make MLflow's server hand over a CSV request's cells as they are written.

    It would let pandas guess, which takes the country NA for a missing value and 01 for 1, and it
    has no setting for that.
    """
    by_mlflow = scoring_server.parse_csv_input

    def parse_csv_input(csv_input: Any, schema: Any = None) -> pd.DataFrame:
        if schema is not None:  # a model that declares its inputs, such as a generator
            return by_mlflow(csv_input, schema)
        try:
            return cells_of_csv(csv_input)
        except EtabliError as error:
            raise Refusal(str(error), INVALID_PARAMETER_VALUE) from None

    if by_mlflow.__module__ != __name__:
        scoring_server.parse_csv_input = parse_csv_input


def _load_pyfunc(data_path: str) -> LoggedModel:
    _read_csv_as_text()
    return LoggedModel(Predictor(data_path))
