"""Multilayer perceptrons: neural networks of dense layers."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.utils import check_consistent_length, check_random_state

from etabli.core.pickles import weights_of
from etabli.data.disk_matrix import DiskMatrix
from etabli.data.matrices import to_dense
from etabli.estimators import base, losses
from etabli.estimators.inner_splits import hold_out
from etabli.estimators.networks.layers import build_dense_layers, forward
from etabli.estimators.networks.waves import Waves, add_periodic_embeddings, split_periodic_weights
from etabli.estimators.scaling import standardisation

MOST_HELD_OUT = 20_000  # the rows of a streamed table that early stopping keeps in memory


class _MLP(base.Estimator):
    """The hyperparameters and training that the MLP classifier and regressor share."""

    _parameter_constraints: ClassVar = base.SCHEDULE | {
        "hidden": [list, tuple],
        "dropout": base.SHARE_BELOW_ONE,
        "class_weight": base.CLASS_WEIGHT,
        "activation": base.one_of("relu", "silu"),
        "waves": [base.Interval(base.Integral, 0, None, closed="left")],
        "averaging": ["boolean"],
    }
    learns_from_disk = True
    # Models stored in format 1, and the private models, do not set these attributes.
    activation, waves, averaging = "relu", 0, False
    loss: str | None = None
    power, quantile = 1.5, 0.5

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
        power: float = 1.5,
        quantile: float = 0.5,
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
        self.power = power
        self.quantile = quantile

    def _validate_params(self) -> None:
        """Check the hyperparameters, including that `hidden` holds positive integers."""
        super()._validate_params()
        if not all(isinstance(width, int) and width > 0 for width in self.hidden):
            raise ValueError("hidden must list the layers' widths, such as [64, 32].")

    def _to_input_tensor(self, X: Any, template: Any) -> Any:
        """Return the standardised rows as a tensor with the template's dtype and device."""
        return template.new_tensor((to_dense(X) - self.means_) / self.scales_)

    def _learn(
        self,
        X: Any,
        targets: np.ndarray,
        weights: np.ndarray,
        strata: np.ndarray,
        groups: Any,
        times: Any,
    ) -> None:
        """Train the network with early stopping, and store its weights and loss curves."""
        import torch

        from etabli.estimators.networks import loop

        rng = check_random_state(self.random_state)
        self.widths_ = [X.shape[1], *self.hidden, targets.shape[1]]
        self.means_, self.scales_, self.numbers_ = standardisation(
            X.head if isinstance(X, DiskMatrix) else X
        )
        schedule, share = (
            loop.build_schedule(self, len(targets), self.averaging),
            self.validation_fraction,
        )
        if isinstance(X, DiskMatrix):
            schedule.block_rows, share = X.block_rows, min(share, MOST_HELD_OUT / len(X))
        with loop.seeded(rng.randint(2**31 - 1)):
            template = torch.from_numpy(self.means_.copy()).to(loop.find_device(self.device))
            network = self._build_network().to(template)
            truth, importance = (
                template.new_tensor(targets),
                template.new_tensor(weights / weights.mean()),
            )

            def compute_loss(rows: np.ndarray) -> torch.Tensor:
                """Return the weighted mean loss of these rows."""
                row_losses = self._row_losses(
                    network(self._to_input_tensor(X[rows], template)), truth[rows]
                )
                return (row_losses * importance[rows]).mean()

            split = hold_out(strata, share, rng, groups, times)
            if isinstance(X, DiskMatrix):
                X.pin(split[1])
            self.loss_curve_ = loop.train_and_stop_early(
                network, compute_loss, split, schedule, times
            )
        self.weights_ = weights_of(network, widths=self.widths_, activation=self.activation)

    @property
    def _numbers(self) -> np.ndarray:
        """The indices of the numeric columns, which are those that get periodic embeddings.

        For a model without `numbers_`, they are the columns that were rescaled.
        """
        return getattr(self, "numbers_", np.flatnonzero(self.scales_ != 1))

    def _build_network(self) -> Any:
        """Build the untrained torch network, with periodic embeddings if `waves` is above 0."""
        width, *others = self.widths_
        widths = [width + self.waves * len(self._numbers), *others]
        layers = build_dense_layers(widths, self.dropout, activation=self.activation)
        return (
            add_periodic_embeddings(layers, width, self._numbers, self.waves)
            if self.waves
            else layers
        )

    def _learn_several(
        self, X: Any, targets: np.ndarray, sample_weight: Any, groups: Any, times: Any
    ) -> None:
        """Train one network on several targets. The validation split is not stratified."""
        weights = base.row_weights(sample_weight, X)
        weights = np.ones(len(targets)) if weights is None else weights
        check_consistent_length(X, targets)
        self._learn(X, targets, weights, np.zeros(len(targets)), groups, times)

    def _row_losses(self, outputs: Any, targets: Any) -> Any:
        """Return the loss of each row."""
        raise NotImplementedError

    def layers(self) -> tuple[list[np.ndarray], Waves | None]:
        """Return each layer's matrix and bias in turn, and the periodic embeddings or None.

        The standardisation of the inputs is folded into both, so they take unstandardised rows.
        """
        weights, waves = [weight.astype(float) for weight in self.weights_.values()], None
        if self.waves:
            waves, weights = split_periodic_weights(
                weights, self._numbers, self.means_, self.scales_
            )
        first, bias, *rest = weights
        first = first / self.scales_
        return [first, bias - first @ self.means_, *rest], waves

    def _compute_outputs(self, X: Any) -> np.ndarray:
        """Return the fitted network's raw outputs for `X`, computed with NumPy."""
        X, (layers, waves) = self._rows_to_score(X), self.layers()
        return forward(X, layers, self.activation, waves.of(X) if waves else 0)


def _has_several_targets(y: Any) -> bool:
    """Return whether `y` has a column for each of several targets."""
    return hasattr(y, "shape") and len(y.shape) == 2 and y.shape[1] > 1


class MLPClassifier(base.Classifier, _MLP):
    """A multilayer perceptron classifier, with early stopping. Only fitting needs torch.

    For several targets, `y` has a column of classes for each, with NaN for a missing value. The
    targets then share the hidden layers, and `classes_` and the result of `predict_proba` are lists
    with an item for each target.

    Parameters
    ----------
    hidden : list of int, default=(128, 64)
        The width of each hidden layer.
    loss : {"cross_entropy", "mse"}, optional
        The training loss. The default is cross-entropy. "mse" is the squared error of the
        probabilities.
    dropout : float, default=0.1
        The dropout probability after each hidden layer.
    optimizer : {"adam", "sgd"}, default="adam"
        The optimiser: AdamW, or stochastic gradient descent with momentum.
    learning_rate : float, default=0.003
        The optimiser's step size.
    weight_decay : float, default=0.01
        The strength of the penalty on large weights.
    batch_size : int, optional
        The number of rows in a batch. By default it depends on the number of rows.
    epochs : int, default=200
        The maximum number of passes over the training rows.
    patience : int, optional
        Training stops after this many epochs without a better validation loss. By default it
        depends on the number of rows.
    validation_fraction : float, default=0.15
        The share of the rows that is held out for early stopping. 0 turns early stopping off.
    class_weight : "balanced" or dict, optional
        The weight of each class. With "balanced", every class has the same total weight.
    random_state : int, optional
        The random seed. Set it to get the same model from every fit.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where the network is trained. "auto" uses a CUDA GPU if there is one.
    activation : {"relu", "silu"}, default="relu"
        The activation function of the hidden layers.
    waves : int, default=0
        The size of the periodic embeddings. Each numeric feature is also given to the network as
        this many sines, whose frequencies are learned. 0 turns them off.
    averaging : bool, default=False
        If True, the final weights are a moving average of those during training. That allows a
        higher learning rate and larger batches.
    power, quantile : ignored
        They have no effect in classification.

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
        if _has_several_targets(y):
            if self.class_weight:
                raise ValueError("class_weight is for one target. With several targets, remove it.")
            X, columns = self._rows_to_fit(X), [column for _, column in pd.DataFrame(y).items()]
            self.classes_ = [np.unique(column.dropna()) for column in columns]
            one_hot = [
                column.to_numpy()[:, None] == np.unique(column.dropna()) for column in columns
            ]
            self._learn_several(X, np.hstack(one_hot, dtype=X.dtype), sample_weight, groups, times)
            return self
        X, codes, weights = self._prepare_fit(X, y, sample_weight)
        self._learn(
            X, np.eye(len(self.classes_), dtype=X.dtype)[codes], weights, codes, groups, times
        )
        return self

    @property
    def _widths(self) -> list[int]:
        """The number of classes of each target."""
        classes_by_target = self.classes_ if isinstance(self.classes_, list) else [self.classes_]
        return list(map(len, classes_by_target))

    def _row_losses(self, outputs: Any, targets: Any) -> Any:
        """Return each row's loss, averaged over the targets.

        A missing target has no class marked in its one-hot columns, so it adds no loss.
        """
        if len(widths := self._widths) == 1:
            return self._compute_losses(outputs, targets)
        if len(set(widths)) == 1:  # Targets with equally many classes are computed together.
            shape = len(outputs), len(widths), widths[0]
            return self._compute_losses(outputs.view(shape), targets.view(shape)).mean(dim=1)
        parts = map(
            self._compute_losses, outputs.split(widths, dim=1), targets.split(widths, dim=1)
        )
        return sum(parts) / len(widths)

    def _compute_losses(self, outputs: Any, targets: Any) -> Any:
        """Return the cross-entropy or the squared error of logits, over the last axis (the
        classes).
        """
        if self.loss == "mse":
            return (outputs.softmax(dim=-1) - targets).square().sum(dim=-1) * targets.sum(dim=-1)
        return -(outputs.log_softmax(dim=-1) * targets).sum(dim=-1)

    def predict_proba(self, X: Any) -> Any:
        outputs = np.split(self._compute_outputs(X), np.cumsum(self._widths)[:-1], axis=1)
        parts = [softmax(logits, axis=1) for logits in outputs]
        return parts if isinstance(self.classes_, list) else parts[0]

    def predict(self, X: Any) -> np.ndarray:
        if not isinstance(parts := self.predict_proba(X), list):
            return np.asarray(self.classes_[parts.argmax(axis=1)])
        pairs = zip(self.classes_, parts, strict=True)
        return np.column_stack(
            [classes[probabilities.argmax(axis=1)] for classes, probabilities in pairs]
        )


class MLPRegressor(base.Regressor, _MLP):
    """A multilayer perceptron regressor on a standardised target, with early stopping.

    For several targets, `y` has a column for each, with NaN for a missing value. The targets then
    share the hidden layers.

    Parameters
    ----------
    hidden : list of int, default=(128, 64)
        The width of each hidden layer.
    loss : {"mse", "mae", "huber", "quantile", "poisson", "gamma", "tweedie"}, optional
        The training loss. The default is "mse". The last four are for one target.
    dropout : float, default=0.1
        The dropout probability after each hidden layer.
    optimizer : {"adam", "sgd"}, default="adam"
        The optimiser: AdamW, or stochastic gradient descent with momentum.
    learning_rate : float, default=0.003
        The optimiser's step size.
    weight_decay : float, default=0.01
        The strength of the penalty on large weights.
    batch_size : int, optional
        The number of rows in a batch. By default it depends on the number of rows.
    epochs : int, default=200
        The maximum number of passes over the training rows.
    patience : int, optional
        Training stops after this many epochs without a better validation loss. By default it
        depends on the number of rows.
    validation_fraction : float, default=0.15
        The share of the rows that is held out for early stopping. 0 turns early stopping off.
    class_weight : ignored
        It has no effect in regression.
    random_state : int, optional
        The random seed. Set it to get the same model from every fit.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where the network is trained. "auto" uses a CUDA GPU if there is one.
    activation : {"relu", "silu"}, default="relu"
        The activation function of the hidden layers.
    waves : int, default=0
        The size of the periodic embeddings. Each numeric feature is also given to the network as
        this many sines, whose frequencies are learned. 0 turns them off.
    averaging : bool, default=False
        If True, the final weights are a moving average of those during training. That allows a
        higher learning rate and larger batches.
    power : float, default=1.5
        The power of the Tweedie loss, between 1 and 2.
    quantile : float, default=0.5
        The quantile that the quantile loss predicts.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 200)[:, None]
    >>> MLPRegressor(hidden=[16], random_state=0).fit(X, 10 * X[:, 0]).predict([[0.5]]).round()
    array([5.])
    """

    _parameter_constraints: ClassVar = _MLP._parameter_constraints | losses.LOSS_PARAMETERS

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Self:
        is_skewed = self.loss == "quantile" or losses.get_tweedie_power(self)
        if _has_several_targets(y):
            if is_skewed:
                raise ValueError(f"the network takes the {self.loss} loss for one target only.")
            X, y = self._rows_to_fit(X), np.asarray(y, float)
            self.center_, spread = np.nanmean(y, axis=0), np.nanstd(y, axis=0)
            self.spread_ = np.where(spread > 0, spread, 1)
            self._learn_several(X, (y - self.center_) / self.spread_, sample_weight, groups, times)
            return self
        X, targets = self._prepare_fit(X, y)
        if (weights := base.row_weights(sample_weight, X)) is None:
            weights = np.ones(len(targets))
        if is_skewed:
            targets = losses.scale_target(self, np.asarray(y, float).ravel(), weights)
        self._learn(X, targets[:, None], weights, np.zeros(len(targets)), groups, times)
        return self

    def _row_losses(self, outputs: Any, targets: Any) -> Any:
        """Return each row's loss, averaged over the targets. A missing target adds no loss."""
        from torch.nn import functional

        if power := losses.get_tweedie_power(self):
            logs, truth = (
                outputs[:, 0].clamp(-losses.LARGEST_LOG, losses.LARGEST_LOG),
                targets[:, 0],
            )
            # The negative log-likelihood, without the terms that the prediction does not affect.
            first, second = (
                (exponent * logs).exp() / exponent if exponent else logs
                for exponent in (1 - power, 2 - power)
            )
            return second - truth * first
        if self.loss == "quantile":
            excess = (targets - outputs)[:, 0]
            return excess * (self.quantile - (excess < 0).to(excess.dtype))
        functions = {"mae": functional.l1_loss, "huber": functional.huber_loss}
        loss: Any = functions.get(self.loss or "mse", functional.mse_loss)
        return (loss(outputs, targets.nan_to_num(), reduction="none") * ~targets.isnan()).mean(
            dim=1
        )

    def predict(self, X: Any) -> np.ndarray:
        outputs = self._compute_outputs(X)
        if losses.get_tweedie_power(self):
            outputs = np.exp(outputs.clip(-losses.LARGEST_LOG, losses.LARGEST_LOG))
        return self._restore_units(outputs if outputs.shape[1] > 1 else outputs[:, 0])
