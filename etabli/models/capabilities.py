"""Protocols and checks that tell what an estimator can do.

An estimator may come from any library, so it does not have to inherit from any of these.
"""

import inspect
from typing import Any, Protocol, runtime_checkable

from etabli.data.rows import Rows


@runtime_checkable
class Predicts(Protocol):
    """An estimator that has `predict`."""

    def predict(self, X: Any) -> Any:
        """Return a prediction for each row."""
        ...


@runtime_checkable
class ScoresSamples(Protocol):
    """An estimator that has `score_samples`, such as an anomaly detector."""

    def score_samples(self, X: Any) -> Any:
        """Return a score for each row, which is higher for more typical rows."""
        ...


@runtime_checkable
class Invertible(Protocol):
    """A transformer whose output can be mapped back to its input."""

    def transform(self, X: Any) -> Any:
        """Return the transformed rows."""
        ...

    def inverse_transform(self, X: Any) -> Any:
        """Reconstruct the original rows from transformed ones."""
        ...


@runtime_checkable
class HasLikelihood(Protocol):
    """An estimator with a likelihood, which can be compared with others by BIC."""

    def bic(self, X: Any) -> float:
        """Return the Bayesian information criterion on these rows. Lower is better."""
        ...


@runtime_checkable
class StatesCost(Protocol):
    """An estimator that can warn the user before a slow fit."""

    def cost_notice(self, rows: int) -> str | None:
        """Return a notice to show before fitting on this number of rows, or None."""


@runtime_checkable
class Precomputes(Protocol):
    """An estimator that can compute its features once for all the folds."""

    def precompute(self, X: Any) -> None:
        """Fill the feature cache for these raw rows, so that no fold repeats the work."""


@runtime_checkable
class Settles(Protocol):
    """An estimator that infers some of its own hyperparameters during a fit."""

    def settled_params(self) -> dict[str, Any]:
        """Return the hyperparameters that this fit inferred, so that a later fit can reuse them."""


@runtime_checkable
class HasSource(Protocol):
    """An estimator that starts from a saved or a pretrained model."""

    def check_source(self) -> None:
        """Raise an error if the source model could change without DVC noticing."""


@runtime_checkable
class _Tagged(Protocol):
    """An estimator that has scikit-learn's tags."""

    def __sklearn_tags__(self) -> Any: ...


@runtime_checkable
class _SaysIfRaw(Protocol):
    """An estimator that declares whether it encodes its input itself."""

    takes_raw: bool


@runtime_checkable
class _SaysIfGraphs(Protocol):
    """An estimator that declares whether it takes graphs as input."""

    takes_graphs: bool


@runtime_checkable
class _SaysIfStreams(Protocol):
    """An estimator that declares whether it can learn from a `DiskMatrix`."""

    learns_from_disk: bool


@runtime_checkable
class _KeepsLosses(Protocol):
    """An estimator that records its loss during training."""

    loss_curve_: Any


def takes_raw(estimator: Any) -> bool:
    """Tell whether the estimator encodes arrays or text itself, and so takes them unencoded."""
    return isinstance(estimator, _SaysIfRaw) and estimator.takes_raw


def takes_graphs(estimator: Any) -> bool:
    """Tell whether the estimator takes graphs instead of a feature matrix."""
    return isinstance(estimator, _SaysIfGraphs) and estimator.takes_graphs


def learns_from_disk(estimator: Any) -> bool:
    """Tell whether the estimator can learn from a matrix that is read in batches."""
    return isinstance(estimator, _SaysIfStreams) and estimator.learns_from_disk


def takes_sparse(estimator: Any) -> bool:
    """Tell whether the estimator's scikit-learn tags say that it accepts a sparse matrix."""
    return isinstance(estimator, _Tagged) and estimator.__sklearn_tags__().input_tags.sparse


def get_loss_curves(estimator: Any) -> dict[str, list[float]] | None:
    """Return the estimator's loss curves by name, or None if it records none."""
    curve = estimator.loss_curve_ if isinstance(estimator, _KeepsLosses) else None
    return {"training": curve} if isinstance(curve, list) else curve


# scikit-learn hides these two methods when the hyperparameters rule them out. A Protocol would
# look at the class and still find them, so `hasattr` is used instead.
def gives_probabilities(estimator: Any) -> bool:
    """Tell whether the estimator has `predict_proba`."""
    return hasattr(estimator, "predict_proba")


def gives_margins(estimator: Any) -> bool:
    """Tell whether the estimator has `decision_function`."""
    return hasattr(estimator, "decision_function")


def fit_takes(estimator: Any, name: str) -> bool:
    """Tell whether the estimator's `fit` has a parameter of this name."""
    return name in inspect.signature(estimator.fit).parameters


def select_fit_params(estimator: Any, rows: Rows) -> dict[str, Any]:
    """Return the rows' weights, groups and times as keyword arguments for the estimator's `fit`.

    An argument is left out if the rows lack it or `fit` does not name it.
    """
    # An entity's rows at nearby times may share their outcome, so whole entities are held out.
    times = None if rows.are_snapshots else rows.times
    candidates = {"sample_weight": rows.weights, "groups": rows.groups, "times": times}
    return {
        name: values
        for name, values in candidates.items()
        if values is not None and fit_takes(estimator, name)
    }
