"""Neural networks and linear models with differential privacy, trained by DP-SGD."""

import hashlib
import hmac
import secrets
import warnings
from functools import cache
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state

from etabli.core.extras import require_extra
from etabli.core.pickles import weights_of
from etabli.estimators import base
from etabli.estimators.networks.layers import build_dense_layers
from etabli.estimators.networks.mlp import MLPClassifier, MLPRegressor
from etabli.estimators.sklearn_internals import Interval

ACCOUNTANT = "rdp"
# The Rényi orders. Opacus' default orders end at 63, which cannot certify an ε below about 0.1.
ORDERS = (
    [1 + n / 10 for n in range(1, 100)]
    + [*range(12, 64)]
    + [round(2 ** (n / 3)) for n in range(18, 37)]
)
# With fewer rows, the learning rate is lowered. At the full rate, a neural network would memorise
# each row as far as ε allows.
FEW_ROWS = 2_500


@cache
def find_noise_multiplier(epsilon: float, delta: float, batch_share: float, steps: int) -> float:
    """Return the smallest noise, as a multiple of `clip`, that keeps this training within ε.

    Raise ValueError if the privacy accountant cannot certify so small an ε.
    """
    from opacus.accountants.utils import get_noise_multiplier

    # During its search, Opacus warns that an intermediate bound could be tighter.
    with warnings.catch_warnings(action="ignore"):
        try:
            return float(
                get_noise_multiplier(
                    target_epsilon=epsilon,
                    target_delta=delta,
                    sample_rate=batch_share,
                    steps=steps,
                    accountant=ACCOUNTANT,
                    epsilon_tolerance=epsilon / 200,
                    alphas=ORDERS,
                )
            )
        except ValueError:
            raise ValueError(
                f"the accountant can't certify an epsilon as small as {epsilon:g} at delta "
                f"{delta:g}. Raise epsilon or delta."
            ) from None


class _Private(base.Estimator):
    """The hyperparameters and the DP-SGD training that the private models share."""

    takes_sparse = False
    loss: Any = None
    learning_rate: Any
    _parameter_constraints: ClassVar = {
        "hidden": [list, tuple],
        "epsilon": base.POSITIVE,
        "delta": [Interval(Real, 0, 1, closed="neither")],
        "steps": base.COUNT,
        "batch_share": base.SHARE,
        "learning_rate": [*base.POSITIVE, None],
        "clip": base.POSITIVE,
    }

    def __init__(
        self,
        hidden: tuple[int, ...] | list[int] = (),
        epsilon: float = 1.0,
        delta: float = 1e-5,
        steps: int = 300,
        batch_share: float = 0.1,
        learning_rate: float | None = None,
        clip: float = 1.0,
        bounds: tuple[float, float] | None = None,
        secret: str | None = None,
        random_state: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.epsilon = epsilon
        self.delta = delta
        self.steps = steps
        self.batch_share = batch_share
        self.learning_rate = learning_rate
        self.clip = clip
        self.bounds = bounds
        self.secret = secret
        self.random_state = random_state

    def __getstate__(self) -> dict[str, Any]:
        return dict(super().__getstate__()) | {"secret": None}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = self.secret is None
        (tags.classifier_tags or tags.regressor_tags).poor_score = True  # Noise hurts on few rows.
        return tags

    def _derive_rng(self, X: np.ndarray, targets: np.ndarray) -> np.random.Generator:
        """Return a random generator seeded from the secret, the hyperparameters and the data.

        Different rows or hyperparameters must get different noise. Otherwise, subtracting one model
        from another would cancel the noise. Without a secret, a random one is used.
        """
        key = (self.secret or secrets.token_hex(32)).encode()
        mac = hmac.new(key, repr(self.get_params() | {"secret": None}).encode(), hashlib.sha256)
        for array in (X, targets):
            mac.update(np.ascontiguousarray(array).data)
        return np.random.default_rng(int.from_bytes(mac.digest()))

    def _learn_privately(self, X: np.ndarray, targets: np.ndarray, compute_losses: Any) -> None:
        """Train by DP-SGD (Abadi and others, 2016), and store the weights and the ε spent.

        Each step samples rows independently, clips each row's gradient, and adds Gaussian noise.
        """
        require_extra("privacy", "training with privacy", "opacus")
        import torch
        from opacus.accountants import create_accountant
        from opacus.grad_sample import GradSampleModuleFastGradientClipping as Clipped
        from opacus.optimizers import DPOptimizerFastGradientClipping as Noisy
        from opacus.utils.fast_gradient_clipping_utils import DPTensorFastGradientClipping as Loss

        from etabli.estimators.networks.loop import seeded

        rng, noise = self._derive_rng(X, targets), torch.Generator()
        multiplier = find_noise_multiplier(self.epsilon, self.delta, self.batch_share, self.steps)
        rate = self.learning_rate or (0.02 * min(len(X) / FEW_ROWS, 1) if self.hidden else 0.3)
        # Every batch includes an extra row of zeros, which adds no loss, so that none is empty.
        inputs, truth = (
            torch.tensor(np.pad(array, [(0, 1), (0, 0)])).float() for array in (X, targets)
        )
        self.widths_ = [X.shape[1], *self.hidden, targets.shape[1]]
        self.means_, self.scales_ = np.zeros(X.shape[1]), np.ones(X.shape[1])
        accountant = create_accountant(ACCOUNTANT)
        with seeded(check_random_state(self.random_state).randint(2**31 - 1)):
            network = build_dense_layers(self.widths_)
        # The ignored warnings are about the backward hooks on the first layer.
        with seeded(0), warnings.catch_warnings(action="ignore"):
            clipped = Clipped(network, max_grad_norm=self.clip, loss_reduction="sum")
            optimizer = Noisy(
                torch.optim.Adam(network.parameters()),
                noise_multiplier=multiplier,
                max_grad_norm=self.clip,
                expected_batch_size=None,
                loss_reduction="sum",
                generator=noise,
            )
            optimizer.attach_step_hook(accountant.get_optimizer_hook_fn(self.batch_share))
            for step in range(self.steps):
                batch = np.append(np.flatnonzero(rng.random(len(X)) < self.batch_share), len(X))
                losses = compute_losses(clipped(inputs[batch]), truth[batch])
                optimizer.zero_grad()
                Loss(clipped, optimizer, losses * torch.tensor(batch < len(X)), "sum").backward()
                # Each step gets a new seed, because a single torch seed could be guessed.
                noise.manual_seed(int(rng.integers(2**63)))
                optimizer.param_groups[0]["lr"] = rate * (1 - step / self.steps)
                optimizer.step()
            self.epsilon_ = float(accountant.get_epsilon(self.delta, alphas=ORDERS))
        self.noise_multiplier_ = multiplier
        self.weights_ = weights_of(network, widths=self.widths_, activation="relu")


class PrivateClassifier(_Private, MLPClassifier):
    """A neural network or a logistic regression with differential privacy, trained by DP-SGD.

    Scale the features first, so that their magnitude is near 1.

    Parameters
    ----------
    hidden : list of int, default=()
        The width of each hidden layer. Without hidden layers, the model is linear.
    epsilon : float, default=1.0
        The privacy budget ε, for adding or removing one row. Smaller is more private and less
        accurate. After fitting, `epsilon_` is the amount that was spent.
    delta : float, default=1e-5
        The δ of the (ε, δ) guarantee. It should be well below 1 divided by the number of rows.
    steps : int, default=300
        The number of training steps.
    batch_share : float, default=0.1
        The probability that a row is included in a step's batch.
    learning_rate : float, optional
        Adam's initial learning rate, which falls linearly to 0. By default it is 0.3 for a linear
        model. For a neural network it is 0.02, or less if there are few rows.
    clip : float, default=1.0
        The maximum norm of one row's gradient.
    bounds : ignored
        It has no effect in classification.
    secret : str, optional
        The key from which the batches and the noise are derived. With it and `random_state`, the
        same rows give the same model. It is never pickled.
    random_state : int, optional
        The random seed for the initial weights. The noise cannot be derived from it.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((2000, 2))
    >>> model = PrivateClassifier(epsilon=2, steps=60, secret="a secret").fit(X, X[:, 0] > 0.5)
    >>> model.predict([[0.1, 0.5], [0.9, 0.5]]), model.epsilon_ <= 2
    (array([False,  True]), True)
    """

    def fit(self, X: Any, y: Any) -> Self:  # type: ignore[override]
        X, codes, _ = self._prepare_fit(X, y)
        self._learn_privately(X, np.eye(len(self.classes_))[codes], self._row_losses)
        return self


class PrivateRegressor(_Private, MLPRegressor):
    """A neural network or a linear regression with differential privacy, trained by DP-SGD.

    Scale the features first, so that their magnitude is near 1.

    Parameters
    ----------
    hidden, epsilon, delta, steps, batch_share, learning_rate, clip, secret, random_state
        See `PrivateClassifier`.
    bounds : (float, float), optional
        The lowest and the highest value of the target. By default they are read from the training
        rows, which the privacy guarantee does not cover.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((2000, 1))
    >>> model = PrivateRegressor(steps=60, bounds=(0, 10), secret="a secret").fit(X, 10 * X[:, 0])
    >>> model.predict([[0.5]]).round()
    array([5.])
    """

    def fit(self, X: Any, y: Any) -> Self:  # type: ignore[override]
        X, y = self._rows_to_fit(X, y, y_numeric=True)
        low, high = self.bounds or (float(y.min()), float(y.max()))
        self.center_, self.spread_ = (low + high) / 2, (high - low) / 4 or 1.0
        self._learn_privately(X, ((y - self.center_) / self.spread_)[:, None], self._row_losses)
        return self
