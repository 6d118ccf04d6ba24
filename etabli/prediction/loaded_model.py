"""What every model that `etabli.load` returns has, whatever it is used for."""

import warnings
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from etabli.core.errors import EtabliError
from etabli.prediction.staleness import refit_note, staleness
from etabli.prediction.stored_model import StoredModel

# The operation that each method of the different types of model stands for.
OPERATIONS = {name: name for name in ("forecast", "sample", "act", "explain")}
OPERATIONS |= dict.fromkeys(["predict", "predict_proba", "predict_table"], "predict")


class WrongUseError(EtabliError, AttributeError):
    """The method belongs to another type of model."""


class LoadedModel:
    """A trained model, ready for use. A refusal is a `ValueError`, and a doubt is a warning.

    Attributes
    ----------
    name : str
    features : list of str
        The columns that it needs.
    targets : list of str
        The columns, or the tags, that it predicts.
    refit_rows : int or None
        If it is the refit, how many rows it learned from.
    """

    command: ClassVar[str | None] = None  # the arguments of an exported model's predict.py
    calls: ClassVar[str]  # how Python uses it

    def __init__(self, stored: StoredModel) -> None:
        self.stored, self._model = stored, stored.model
        self.name, self.plan, self.refit_rows = stored.name, stored.plan, stored.refit_rows
        self.features = self.plan.inputs
        self.targets = [target.name for target in self.plan.targets]

    def warn_if_stale(self, with_refit: bool) -> None:
        stored = self.stored
        if text := staleness(stored.study, stored.is_sealed) or (with_refit and refit_note(stored)):
            warnings.warn(text, stacklevel=5)  # the caller of `etabli.load`

    def respond(self, request: Any, params: dict[str, Any]) -> pd.DataFrame:
        """Answer what MLflow makes of a request."""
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
