"""What an estimator declares that it can do. It may be anyone's, so none of this is inherited."""

import inspect
from typing import Any, Protocol, runtime_checkable

from etabli.data.rows import Rows


@runtime_checkable
class Predicts(Protocol):
    def predict(self, X: Any) -> Any: ...


@runtime_checkable
class ScoresSamples(Protocol):
    def score_samples(self, X: Any) -> Any: ...


@runtime_checkable
class Invertible(Protocol):
    def transform(self, X: Any) -> Any: ...

    def inverse_transform(self, X: Any) -> Any: ...


@runtime_checkable
class HasLikelihood(Protocol):
    def bic(self, X: Any) -> float: ...


@runtime_checkable
class StatesCost(Protocol):
    def cost_notice(self, rows: int) -> str | None:
        """What to say before it is fitted on so many rows."""


@runtime_checkable
class Precomputes(Protocol):
    def precompute(self, X: Any) -> None:
        """Do once, into the feature cache, what every fold would do for these raw rows."""


@runtime_checkable
class Settles(Protocol):
    def settled_params(self) -> dict[str, Any]:
        """With which a later fit is spared what this one had to find out."""


@runtime_checkable
class HasSource(Protocol):
    def check_source(self) -> None:
        """Refuse a starting point that could change without DVC seeing it."""


@runtime_checkable
class _Tagged(Protocol):
    def __sklearn_tags__(self) -> Any: ...


@runtime_checkable
class _SaysIfRaw(Protocol):
    takes_raw: bool


@runtime_checkable
class _SaysIfGraphs(Protocol):
    takes_graphs: bool


@runtime_checkable
class _KeepsLosses(Protocol):
    loss_curve_: Any


def takes_raw(estimator: Any) -> bool:
    """Whether it does its own encoding, of arrays or of text."""
    return isinstance(estimator, _SaysIfRaw) and estimator.takes_raw


def takes_graphs(estimator: Any) -> bool:
    return isinstance(estimator, _SaysIfGraphs) and estimator.takes_graphs


def takes_sparse(estimator: Any) -> bool:
    return isinstance(estimator, _Tagged) and estimator.__sklearn_tags__().input_tags.sparse


def loss_curves(estimator: Any) -> dict[str, list[float]] | None:
    curve = estimator.loss_curve_ if isinstance(estimator, _KeepsLosses) else None
    return {"training": curve} if isinstance(curve, list) else curve


# scikit-learn hides these two methods where the parameters rule them out. A Protocol would look
# at the class, and find them all the same.
def gives_probabilities(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba")


def gives_margins(estimator: Any) -> bool:
    return hasattr(estimator, "decision_function")


def fit_takes(estimator: Any, name: str) -> bool:
    return name in inspect.signature(estimator.fit).parameters


def fit_params(estimator: Any, rows: Rows) -> dict[str, Any]:
    """What is known of the rows beside X and y, as far as its `fit` names it."""
    known = {"sample_weight": rows.weights, "groups": rows.groups, "times": rows.times}
    return {k: one for k, one in known.items() if one is not None and fit_takes(estimator, k)}
