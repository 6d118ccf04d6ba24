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
from etabli.prediction.requests import parse_csv_request


class Refusal(MlflowException, EtabliError):
    """An error about invalid input.

    MLflow's server responds with status 400 and the message. In Python it is a `ValueError`.
    """


class LoggedModel:
    """A loaded model with the interface that MLflow's pyfunc expects."""

    def __init__(self, model: LoadedModel) -> None:
        self.model = model

    def get_raw_model(self) -> LoadedModel:
        """Return what `etabli.load` would, for MLflow's method of this name."""
        return self.model

    def predict(self, request: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Return the model's response to a request, or raise a `Refusal` if it is invalid."""
        try:
            return self.model.respond(request, params or {})
        except EtabliError as error:
            raise Refusal(str(error), INVALID_PARAMETER_VALUE) from None


def _read_csv_as_text() -> None:
    """Patch MLflow's server so that it passes on the cells of a CSV request as text.

    MLflow lets pandas guess the types, which reads the country NA as a missing value and 01 as 1,
    and it has no setting to prevent that.
    """
    mlflow_parser: Any = getattr(scoring_server, "parse_csv_input", None)
    if not mlflow_parser or list(signature(mlflow_parser).parameters) != ["csv_input", "schema"]:
        raise EtabliError(
            "this version of MLflow would misread CSV requests. Install the version in the model's "
            "requirements.txt."
        )

    def parse_csv_input(csv_input: Any, schema: Any = None) -> pd.DataFrame:
        """Read CSV as text, or with MLflow's parser if the model has an input schema."""
        if schema is not None:  # a model that declares its inputs, such as a generator
            return mlflow_parser(csv_input, schema)
        try:
            return parse_csv_request(csv_input)
        except EtabliError as error:
            raise Refusal(str(error), INVALID_PARAMETER_VALUE) from None

    if mlflow_parser.__module__ != __name__:
        scoring_server.parse_csv_input = parse_csv_input


def _load_pyfunc(data_path: str) -> LoggedModel:
    """Load the model at `data_path`. MLflow calls this function by its name."""
    _read_csv_as_text()
    return LoggedModel(open_model(Path(data_path)))
