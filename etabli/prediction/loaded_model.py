"""The base class of all the models that `etabli.load` returns."""

import warnings
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from etabli.core.errors import EtabliError
from etabli.prediction.staleness import describe_refit_mismatch, describe_staleness
from etabli.prediction.stored_model import StoredModel

# The operation that a task must support for each of these methods to exist on its model.
OPERATIONS = {name: name for name in ("forecast", "recommend", "sample", "act", "explain")}
OPERATIONS |= dict.fromkeys(["predict", "predict_proba", "predict_table"], "predict")


class WrongUseError(EtabliError, AttributeError):
    """The error for a method that belongs to another type of model."""


class LoadedModel:
    """A trained model, ready for use. Invalid input raises a `ValueError`; doubtful input warns.

    Attributes
    ----------
    name : str
    features : list of str
        The columns that it needs.
    targets : list of str
        The columns, or the tags, that it predicts.
    refit_rows : int or None
        The number of rows that it was refitted on, or None if it is not a refit.
    """

    command: ClassVar[str | None] = None  # the arguments of an exported model's predict.py
    calls: ClassVar[str]  # example calls, for the docstring of an exported predict.py

    def __init__(self, stored: StoredModel) -> None:
        self.stored, self._model = stored, stored.model
        self.name, self.plan, self.refit_rows = stored.name, stored.plan, stored.refit_rows
        self.features = self.plan.inputs
        self.targets = [target.name for target in self.plan.targets]

    def warn_if_stale(self, with_refit: bool) -> None:
        """Warn if the study changed after training, or, with `with_refit`, if deploy.refit did."""
        stored = self.stored
        if text := describe_staleness(stored.study, stored.is_sealed) or (
            with_refit and describe_refit_mismatch(stored)
        ):
            warnings.warn(text, stacklevel=5)  # this points at the caller of `etabli.load`

    def respond(self, request: Any, params: dict[str, Any]) -> pd.DataFrame:
        """Return the model's response to a request, as MLflow has parsed it."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.stored.title}>"

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            try:
                if name in OPERATIONS:
                    self.plan.require(OPERATIONS[name])
            except EtabliError as error:
                raise WrongUseError(str(error)) from None
            return self.__getattribute__(name)
