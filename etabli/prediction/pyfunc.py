"""The entry point by which MLflow loads a logged model. Logged models name this module."""

from inspect import signature
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import INVALID_PARAMETER_VALUE
from mlflow.pyfunc import scoring_server

from etabli.core.errors import EtabliError
from etabli.prediction.loaded_model import LoadedModel
from etabli.prediction.opening import open_model
from etabli.prediction.requests import cells_of_csv


class Refusal(MlflowException, EtabliError):
    """A server answers this with status 400 and its message, and Python with a ValueError."""


class LoggedModel:
    def __init__(self, model: LoadedModel) -> None:
        self.model = model

    def get_raw_model(self) -> LoadedModel:
        """Return what `etabli.load` would, for MLflow's method of this name."""
        return self.model

    def predict(self, request: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            return self.model.respond(request, params or {})
        except EtabliError as error:
            raise Refusal(str(error), INVALID_PARAMETER_VALUE) from None


def _read_csv_as_text() -> None:
    """Make MLflow's server hand over a CSV request's cells as they are written.

    It would let pandas guess, which takes the country NA for a missing value and 01 for 1, and it
    has no setting for that.
    """
    by_mlflow: Any = getattr(scoring_server, "parse_csv_input", None)
    if not by_mlflow or list(signature(by_mlflow).parameters) != ["csv_input", "schema"]:
        raise EtabliError("this MLflow would misread CSV. Install the one in the requirements.")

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
    return LoggedModel(open_model(Path(data_path)))
