"""A network of dense layers."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax
from sklearn.utils import check_consistent_length, check_random_state

from etabli.core.pickles import weights_of
from etabli.data.matrices import dense
from etabli.estimators import base
from etabli.estimators.inner_splits import hold_out
from etabli.estimators.networks.layers import dense_layers, forward
from etabli.estimators.networks.waves import Waves, unfolded, with_waves


class _MLP(base.Estimator):
    _parameter_constraints: ClassVar = base.SCHEDULE | {
        "hidden": [list, tuple],
        "dropout": base.SHARE_BELOW_ONE,
        "class_weight": base.CLASS_WEIGHT,
        "activation": base.one_of("relu", "silu"),
        "waves": [base.Interval(base.Integral, 0, None, closed="left")],
        "averaging": ["boolean"],
    }
    activation, waves, averaging = "relu", 0, False  # in a model of format 1, or a private one

    def __init__(
        self,
        hidden: tuple[int, ...] | list[int] = (128, 64),
        loss: str | None = None,
        optimizer: str = "adam",
        learning_rate: float = 0.003,
        weight_decay: float = 0.01,
        dropout: float = 0.1,
        batch_size: int | None = None,
        epochs: int = 200,
        patience: int | None = None,
        validation_fraction: float = 0.15,
        class_weight: Any = None,
        random_state: int | None = None,
        device: str = "cpu",
        activation: str = "relu",
        waves: int = 0,
        averaging: bool = False,
    ) -> None:
        self.hidden = hidden
        self.loss = loss
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.dropout = dropout
        self.batch_size = batch_size
        self.epochs = epochs
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.class_weight = class_weight
        self.random_state = random_state
        self.device = device
        self.activation = activation
        self.waves = waves
        self.averaging = averaging

    def _validate_params(self) -> None:
        super()._validate_params()
        if not all(isinstance(width, int) and width > 0 for width in self.hidden):
            raise ValueError("hidden must list the layers' widths, such as [64, 32].")

    def _inputs(self, X: Any, like: Any) -> Any:
        return like.new_tensor((dense(X) - self.means_) / self.scales_)

    def _learn(
        self,
        X: Any,
        targets: np.ndarray,
        weights: np.ndarray,
        strata: np.ndarray,
        groups: Any,
        times: Any,
    ) -> None:
        import torch

        from etabli.estimators.networks import loop

        rng = check_random_state(self.random_state)
        self.widths_ = [X.shape[1], *self.hidden, targets.shape[1]]
        self.means_, self.scales_, self.numbers_ = standardisation(X)
        schedule = loop.schedule_of(self, len(targets), self.averaging)
        with loop.seeded(rng.randint(2**31 - 1)):
            like = torch.from_numpy(self.means_.copy()).to(loop.find_device(self.device))
            network = self._network().to(like)
            wanted, importance = like.new_tensor(targets), like.new_tensor(weights / weights.mean())

            def loss_of(rows: np.ndarray) -> torch.Tensor:
                losses = self._row_losses(network(self._inputs(X[rows], like)), wanted[rows])
                return (losses * importance[rows]).mean()

            sides = hold_out(strata, self.validation_fraction, rng, groups, times)
            self.loss_curve_ = loop.train_and_stop_early(network, loss_of, sides, schedule, times)
        self.weights_ = weights_of(network, widths=self.widths_, activation=self.activation)

    @property
    def _numbers(self) -> np.ndarray:
        """The columns that have waves. In a model that lists none, they are the rescaled ones."""
        return getattr(self, "numbers_", np.flatnonzero(self.scales_ != 1))

    def _network(self) -> Any:
        width, *others = self.widths_
        widths = [width + self.waves * len(self._numbers), *others]
        layers = dense_layers(widths, self.dropout, activation=self.activation)
        return with_waves(layers, width, self._numbers, self.waves) if self.waves else layers

    def _learn_several(
        self, X: Any, targets: np.ndarray, sample_weight: Any, groups: Any, times: Any
    ) -> None:
        weights = base.row_weights(sample_weight, X)
        weights = np.ones(len(targets)) if weights is None else weights
        check_consistent_length(X, targets)
        self._learn(X, targets, weights, np.zeros(len(targets)), groups, times)

    def _row_losses(self, outputs: Any, wanted: Any) -> Any:
        raise NotImplementedError

    def layers(self) -> tuple[list[np.ndarray], Waves | None]:
        """Each layer's matrix and bias in turn, with the inputs' scaling folded into the first."""
        weights, waves = [one.astype(float) for one in self.weights_.values()], None
        if self.waves:
            waves, weights = unfolded(weights, self._numbers, self.means_, self.scales_)
        first, bias, *rest = weights
        first = first / self.scales_
        return [first, bias - first @ self.means_, *rest], waves

    def _outputs(self, X: Any) -> np.ndarray:
        X, (layers, waves) = self._rows_to_score(X), self.layers()
        return forward(X, layers, self.activation, waves.of(X) if waves else 0)


def _has_several(y: Any) -> bool:
    return hasattr(y, "shape") and len(y.shape) == 2 and y.shape[1] > 1


def standardisation(X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centre and widen skewed inputs, which min-max squeezes. Indicators and words stay.

    Gives the means, the scales, and which columns are numbers that vary.
    """
    means, scales = np.zeros(X.shape[1], X.dtype), np.ones(X.shape[1], X.dtype)
    is_sparse = sparse.issparse(X)
    full = np.flatnonzero((X != 0).sum(axis=0) > X.shape[0] / 2) if is_sparse else slice(None)
    columns = dense(X[:, full])
    is_indicator, spread = ((columns == 0) | (columns == 1)).all(axis=0), columns.std(axis=0)
    is_number = ~is_indicator & (spread != 0)
    means[full], scales[full] = columns.mean(axis=0), np.where(is_number, spread, 1)
    return means, scales, np.arange(X.shape[1])[full][is_number]


class MLPClassifier(base.Classifier, _MLP):
    """A torch network of dense layers, with early stopping. Predicting needs no torch.

    Given a column of classes for each of several targets, with NaN for a gap, its layers are
    shared, and `classes_` and the probabilities are lists.

    Parameters
    ----------
    hidden : list of int, default=(128, 64)
        The width of each layer.
    loss : {"cross_entropy", "mse"}, optional
    dropout : float, default=0.1
    optimizer : {"adam", "sgd"}, default="adam"
    learning_rate, weight_decay : float
    batch_size, epochs, patience : int
        Where one is None, it follows from the number of rows.
    validation_fraction : float
        The share of rows on which the best epoch is found.
    class_weight : "balanced" or dict, optional
    random_state : int, optional
    device : {"cpu", "cuda", "auto"}, default="cpu"
    activation : {"relu", "silu"}, default="relu"
    waves : int, default=0
        Each number also comes as so many sines, whose frequencies are learned.
    averaging : bool, default=False
        Keep a running mean of the weights, which bears a higher rate and larger batches.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> MLPClassifier(hidden=[16], random_state=0).fit(X, y).predict(X[[0, 60, 100]])
    array([0, 1, 2])
    """

    _parameter_constraints: ClassVar = _MLP._parameter_constraints | {
        "loss": [*base.one_of("cross_entropy", "mse"), None]
    }

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Self:
        if _has_several(y):
            if self.class_weight:
                raise ValueError("class_weight is for one target")
            X, columns = self._rows_to_fit(X), [one for _, one in pd.DataFrame(y).items()]
            self.classes_ = [np.unique(one.dropna()) for one in columns]
            ticks = [one.to_numpy()[:, None] == np.unique(one.dropna()) for one in columns]
            self._learn_several(X, np.hstack(ticks, dtype=X.dtype), sample_weight, groups, times)
            return self
        X, codes, weights = self._begin(X, y, sample_weight)
        self._learn(
            X, np.eye(len(self.classes_), dtype=X.dtype)[codes], weights, codes, groups, times
        )
        return self

    @property
    def _widths(self) -> list[int]:
        several = self.classes_ if isinstance(self.classes_, list) else [self.classes_]
        return list(map(len, several))

    def _row_losses(self, outputs: Any, wanted: Any) -> Any:
        """A target that a row lacks has no class ticked, and costs nothing."""
        if len(widths := self._widths) == 1:
            return self._losses(outputs, wanted)
        if len(set(widths)) == 1:  # all at once
            shape = len(outputs), len(widths), widths[0]
            return self._losses(outputs.view(shape), wanted.view(shape)).mean(dim=1)
        parts = map(self._losses, outputs.split(widths, dim=1), wanted.split(widths, dim=1))
        return sum(parts) / len(widths)

    def _losses(self, outputs: Any, wanted: Any) -> Any:
        if self.loss == "mse":
            return (outputs.softmax(dim=-1) - wanted).square().sum(dim=-1) * wanted.sum(dim=-1)
        return -(outputs.log_softmax(dim=-1) * wanted).sum(dim=-1)

    def predict_proba(self, X: Any) -> Any:
        outputs = np.split(self._outputs(X), np.cumsum(self._widths)[:-1], axis=1)
        parts = [softmax(one, axis=1) for one in outputs]
        return parts if isinstance(self.classes_, list) else parts[0]

    def predict(self, X: Any) -> np.ndarray:
        if not isinstance(parts := self.predict_proba(X), list):
            return np.asarray(self.classes_[parts.argmax(axis=1)])
        pairs = zip(self.classes_, parts, strict=True)
        return np.column_stack([classes[own.argmax(axis=1)] for classes, own in pairs])


class MLPRegressor(base.Regressor, _MLP):
    """A torch network of dense layers, on a standardised target, with early stopping.

    Given a column for each of several targets, with NaN for a gap, its layers are shared.

    Parameters
    ----------
    hidden : list of int, default=(128, 64)
        The width of each layer.
    loss : {"mse", "mae", "huber"}, optional
    dropout : float, default=0.1
    optimizer : {"adam", "sgd"}, default="adam"
    learning_rate, weight_decay : float
    batch_size, epochs, patience : int
        Where one is None, it follows from the number of rows.
    validation_fraction : float
        The share of rows on which the best epoch is found.
    class_weight : ignored
    random_state : int, optional
    device : {"cpu", "cuda", "auto"}, default="cpu"
    activation : {"relu", "silu"}, default="relu"
    waves : int, default=0
        Each number also comes as so many sines, whose frequencies are learned.
    averaging : bool, default=False
        Keep a running mean of the weights, which bears a higher rate and larger batches.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 200)[:, None]
    >>> MLPRegressor(hidden=[16], random_state=0).fit(X, 10 * X[:, 0]).predict([[0.5]]).round()
    array([5.])
    """

    _parameter_constraints: ClassVar = _MLP._parameter_constraints | {
        "loss": [*base.one_of("mse", "mae", "huber"), None]
    }

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Self:
        if _has_several(y):
            X, y = self._rows_to_fit(X), np.asarray(y, float)
            self.center_, spread = np.nanmean(y, axis=0), np.nanstd(y, axis=0)
            self.spread_ = np.where(spread > 0, spread, 1)
            self._learn_several(X, (y - self.center_) / self.spread_, sample_weight, groups, times)
            return self
        X, standard = self._begin(X, y)
        if (weights := base.row_weights(sample_weight, X)) is None:
            weights = np.ones(len(standard))
        self._learn(X, standard[:, None], weights, np.zeros(len(standard)), groups, times)
        return self

    def _row_losses(self, outputs: Any, wanted: Any) -> Any:
        from torch.nn import functional

        costs = {"mae": functional.l1_loss, "huber": functional.huber_loss}
        cost: Any = costs.get(self.loss or "mse", functional.mse_loss)
        return (cost(outputs, wanted.nan_to_num(), reduction="none") * ~wanted.isnan()).mean(dim=1)

    def predict(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X)
        return self._in_units(outputs if outputs.shape[1] > 1 else outputs[:, 0])
