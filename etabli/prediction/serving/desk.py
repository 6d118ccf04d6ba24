"""The model that a server answers with, which can be replaced between two requests."""

import os
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import pandas as pd

from etabli.core.errors import EtabliError
from etabli.core.terminal import warn
from etabli.prediction.recommending.answers import ListAnswers
from etabli.prediction.serving import contract
from etabli.prediction.serving.forecast_answers import ForecastAnswers
from etabli.prediction.serving.options import TOKEN_VARIABLE, Options
from etabli.prediction.serving.query import parse_query
from etabli.prediction.serving.refusals import RequestError, locate_error
from etabli.prediction.serving.request_log import append_rows
from etabli.prediction.serving.row_answers import RowAnswers

ANSWERS = {"/predict": RowAnswers, "/forecast": ForecastAnswers, "/recommend": ListAnswers}
NO_REGISTRY = "not followed"


class Served:
    """One whole model, with its version and its contract."""

    def __init__(self, model: Any, options: Options, has_token: bool) -> None:
        model.plan.require("serve")
        stored = self.stored = model.stored
        stored.preload()
        self.identity = {"name": stored.name, "version": stored.version}
        self.route, self.parameters = contract.name_route(stored), contract.list_parameters(stored)
        self.answers = ANSWERS[self.route](model, options)
        self.api = contract.describe_api(stored, options, has_token)


class Desk:
    """The state of a server. All work with a model happens in turn, on one thread.

    A request therefore sees a single model, and two models never mix their custom code.
    """

    def __init__(self, options: Options) -> None:
        self.options, self.token = options, os.environ.get(TOKEN_VARIABLE) or None
        options.check(self.token)
        self.registry, self.is_degraded = NO_REGISTRY, False
        self._thread = ThreadPoolExecutor(1, "model")
        self.served: Served
        if options.request_log:
            append_rows(options.request_log, [], [], "")

    def load(self, open_model: Callable[[], Any]) -> None:
        """Open a model, and answer with it from then on. If that fails, the last one stays."""

        def replace() -> None:
            """Replace the model, once the new one is ready."""
            self.served = Served(open_model(), self.options, bool(self.token))

        self._thread.submit(replace).result()

    def health(self) -> dict[str, Any]:
        """Return the response of /health."""
        status = "degraded" if self.is_degraded else "ok"
        return {"status": status, "model": self.served.identity, "registry": self.registry}

    def submit(
        self, route: str, body: bytes, is_csv: bool, query: Mapping[str, str]
    ) -> "Future[dict[str, Any]]":
        """Queue a request, and return its future response."""
        return self._thread.submit(self._answer, route, body, is_csv, query)

    def _answer(
        self, route: str, body: bytes, is_csv: bool, query: Mapping[str, str]
    ) -> dict[str, Any]:
        """Return the response to a request, or raise RequestError."""
        served = self.served
        if route != served.route:
            raise RequestError(f"This model answers at {served.route}.", 404)
        try:
            with warnings.catch_warnings(action="ignore"):  # a library's warning may quote a cell
                answer = served.answers.answer(body, is_csv, parse_query(query, served.parameters))
        except EtabliError as error:
            raise RequestError([locate_error(error, pd.Index([]), [])]) from None
        except RecursionError:
            raise RequestError("A value is nested too deeply.") from None
        if log := self.options.request_log:
            try:
                append_rows(log, answer.rows, answer.predictions, served.identity["version"])
            except OSError as error:
                warn(f"The request log can't be written: {error.strerror}.")
        response = {"model": served.identity, "predictions": answer.predictions}
        return response | ({"notes": answer.notes} if answer.notes else {})
