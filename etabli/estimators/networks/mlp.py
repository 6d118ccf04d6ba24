"""A network of dense ReLU layers."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.utils import check_random_state

from etabli.core.pickles import weights_of
from etabli.estimators import base
from etabli.estimators.inner_splits import hold_out
from etabli.estimators.networks.layers import dense_layers, forward


class _MLP(base.Estimator):
    _parameter_constraints: ClassVar = base.SCHEDULE | {
        "hidden": [list, tuple],
        "dropout": base.SHARE_BELOW_ONE,
        "class_weight": base.CLASS_WEIGHT,
    }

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

    def _validate_params(self) -> None:
        super()._validate_params()
        if not all(isinstance(width, int) and width > 0 for width in self.hidden):
            raise ValueError("hidden must list the layers' widths, such as [64, 32].")

    def _inputs(self, X: Any, like: Any) -> Any:
        rows = X.toarray() if sparse.issparse(X) else X
        return like.new_tensor((rows - self.means_) / self.scales_)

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
        self.means_, self.scales_ = _standardisation(X)
        schedule = loop.schedule_of(self, len(targets))
        with loop.seeded(rng.randint(2**31 - 1)):
            like = torch.from_numpy(self.means_.copy()).to(loop.find_device(self.device))
            network = dense_layers(self.widths_, self.dropout).to(like)
            wanted, importance = like.new_tensor(targets), like.new_tensor(weights / weights.mean())

            def loss_of(rows: np.ndarray) -> torch.Tensor:
                losses = self._row_losses(network(self._inputs(X[rows], like)), wanted[rows])
                return (losses * importance[rows]).mean()

            sides = hold_out(strata, self.validation_fraction, rng, groups, times)
            self.loss_curve_ = loop.train_and_stop_early(network, loss_of, sides, schedule, times)
        self.weights_ = weights_of(network, widths=self.widths_, activation="relu")

    def _row_losses(self, outputs: Any, wanted: Any) -> Any:
        raise NotImplementedError

    def layers(self) -> list[np.ndarray]:
        """Each layer's matrix and bias in turn, with the inputs' scaling folded into the first."""
        first, bias, *rest = (one.astype(float) for one in self.weights_.values())
        first = first / self.scales_
        return [first, bias - first @ self.means_, *rest]

    def _outputs(self, X: Any) -> np.ndarray:
        return forward(self._rows_to_score(X), self.layers())


def _standardisation(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Centre and widen skewed inputs, which min-max squeezes. Indicators and words stay."""
    means, scales = np.zeros(X.shape[1], X.dtype), np.ones(X.shape[1], X.dtype)
    is_sparse = sparse.issparse(X)
    full = np.flatnonzero((X != 0).sum(axis=0) > X.shape[0] / 2) if is_sparse else slice(None)
    columns = X[:, full].toarray() if is_sparse else X
    is_indicator, spread = ((columns == 0) | (columns == 1)).all(axis=0), columns.std(axis=0)
    means[full], scales[full] = (
        columns.mean(axis=0),
        np.where(is_indicator | (spread == 0), 1, spread),
    )
    return means, scales


class MLPClassifier(base.Classifier, _MLP):
    """A torch network of dense ReLU layers, with early stopping. Predicting needs no torch.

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
        X, codes, weights = self._begin(X, y, sample_weight)
        self._learn(
            X, np.eye(len(self.classes_), dtype=X.dtype)[codes], weights, codes, groups, times
        )
        return self

    def _row_losses(self, outputs: Any, wanted: Any) -> Any:
        if self.loss == "mse":
            return (outputs.softmax(dim=1) - wanted).square().sum(dim=1)
        return -(outputs.log_softmax(dim=1) * wanted).sum(dim=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.asarray(softmax(self._outputs(X), axis=1))


class MLPRegressor(base.Regressor, _MLP):
    """A torch network of dense ReLU layers, on a standardised target, with early stopping.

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
        X, standard = self._begin(X, y)
        if (weights := base.row_weights(sample_weight, X)) is None:
            weights = np.ones(len(standard))
        self._learn(X, standard[:, None], weights, np.zeros(len(standard)), groups, times)
        return self

    def _row_losses(self, outputs: Any, wanted: Any) -> Any:
        from torch.nn import functional

        costs = {"mae": functional.l1_loss, "huber": functional.huber_loss}
        cost: Any = costs.get(self.loss or "mse", functional.mse_loss)
        return cost(outputs, wanted, reduction="none")[:, 0]

    def predict(self, X: Any) -> np.ndarray:
        return self._in_units(self._outputs(X)[:, 0])
