"""The entry point by which MLflow loads a logged model. Logged models name this module."""

from typing import Any

import pandas as pd

from etabli.prediction.predictor import Predictor


class LoggedModel:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    def get_raw_model(self) -> Predictor:
        """What MLflow's method of this name gives: the same as `etabli.load` would."""
        return self.predictor

    def predict(self, rows: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        if not self.predictor.is_generator:
            return self.predictor.predict_table(rows)
        request = rows.iloc[0]
        return self.predictor.sample(int(request["count"]), int(request.get("seed", 0)))


def _load_pyfunc(data_path: str) -> LoggedModel:
    return LoggedModel(Predictor(data_path))
