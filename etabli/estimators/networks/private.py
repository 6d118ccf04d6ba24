"""Dense networks, and with no hidden layer linear models, that are trained by DP-SGD."""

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
from etabli.estimators.networks.layers import dense_layers
from etabli.estimators.networks.mlp import MLPClassifier, MLPRegressor
from etabli.estimators.sklearn_internals import Interval

ACCOUNTANT = "rdp"
# The Rényi orders. Opacus' own end at 63, which can't show an ε below about 0.1.
ORDERS = (
    [1 + n / 10 for n in range(1, 100)]
    + [*range(12, 64)]
    + [round(2 ** (n / 3)) for n in range(18, 37)]
)
FEW_ROWS = 2_500  # below which a network at the full rate fits each row as far as ε allows


@cache
def noise_for(epsilon: float, delta: float, batch_share: float, steps: int) -> float:
    """The least noise, as a multiple of the clip, at which so many steps stay within ε."""
    from opacus.accountants.utils import get_noise_multiplier

    with warnings.catch_warnings(action="ignore"):  # on the way, of a bound that could be tighter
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
                f"{delta:g}. Raise either."
            ) from None


class _Private(base.Estimator):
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
        (tags.classifier_tags or tags.regressor_tags).poor_score = True  # on a few rows
        return tags

    def _randomness(self, X: np.ndarray, targets: np.ndarray) -> np.random.Generator:
        """Other rows or settings get other noise, or two models' difference would have none."""
        key = (self.secret or secrets.token_hex(32)).encode()
        mac = hmac.new(key, repr(self.get_params() | {"secret": None}).encode(), hashlib.sha256)
        for array in (X, targets):
            mac.update(np.ascontiguousarray(array).data)
        return np.random.default_rng(int.from_bytes(mac.digest()))

    def _learn_privately(self, X: np.ndarray, targets: np.ndarray, losses_of: Any) -> None:
        """Abadi and colleagues (2016): draw rows by lot, clip each one's gradient, add noise."""
        require_extra("privacy", "training with privacy", "opacus")
        import torch
        from opacus.accountants import create_accountant
        from opacus.grad_sample import GradSampleModuleFastGradientClipping as Clipped
        from opacus.optimizers import DPOptimizerFastGradientClipping as Noisy
        from opacus.utils.fast_gradient_clipping_utils import DPTensorFastGradientClipping as Loss

        from etabli.estimators.networks.loop import seeded

        rng, noise = self._randomness(X, targets), torch.Generator()
        multiplier = noise_for(self.epsilon, self.delta, self.batch_share, self.steps)
        rate = self.learning_rate or (0.02 * min(len(X) / FEW_ROWS, 1) if self.hidden else 0.3)
        # A last row of zeros, which costs nothing, keeps a batch from being empty.
        inputs, wanted = (torch.tensor(np.pad(a, [(0, 1), (0, 0)])).float() for a in (X, targets))
        self.widths_ = [X.shape[1], *self.hidden, targets.shape[1]]
        self.means_, self.scales_ = np.zeros(X.shape[1]), np.ones(X.shape[1])
        accountant = create_accountant(ACCOUNTANT)
        with seeded(check_random_state(self.random_state).randint(2**31 - 1)):
            network = dense_layers(self.widths_)
        with seeded(0), warnings.catch_warnings(action="ignore"):  # of hooks on the first layer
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
                losses = losses_of(clipped(inputs[batch]), wanted[batch])
                optimizer.zero_grad()
                Loss(clipped, optimizer, losses * torch.tensor(batch < len(X)), "sum").backward()
                noise.manual_seed(int(rng.integers(2**63)))  # one seed of torch's could be guessed
                optimizer.param_groups[0]["lr"] = rate * (1 - step / self.steps)
                optimizer.step()
            self.epsilon_ = float(accountant.get_epsilon(self.delta, alphas=ORDERS))
        self.noise_multiplier_ = multiplier
        self.weights_ = weights_of(network, widths=self.widths_, activation="relu")


class PrivateClassifier(_Private, MLPClassifier):
    """A network or a logistic regression, by DP-SGD. Its inputs should be near 1 in size.

    Parameters
    ----------
    hidden : list of int, default=()
        The width of each layer. With none, it is linear.
    epsilon, delta : float
        The guarantee, for adding or removing one row. `epsilon_` is what was spent.
    steps : int, default=300
    batch_share : float, default=0.1
        The probability with which a step takes each row.
    learning_rate : float, optional
        Adam's, which falls to 0. By default 0.3 if it is linear; else 0.02, or less on few rows.
    clip : float, default=1.0
        The longest that one row's gradient may be.
    bounds : ignored
    secret : str, optional
        With it, the same rows give the same model. It is never pickled.
    random_state : int, optional
        For the first weights, and not for the noise.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((2000, 2))
    >>> model = PrivateClassifier(epsilon=2, steps=60, secret="a secret").fit(X, X[:, 0] > 0.5)
    >>> model.predict([[0.1, 0.5], [0.9, 0.5]]), model.epsilon_ <= 2
    (array([False,  True]), True)
    """

    def fit(self, X: Any, y: Any) -> Self:  # type: ignore[override]
        X, codes, _ = self._begin(X, y)
        self._learn_privately(X, np.eye(len(self.classes_))[codes], self._row_losses)
        return self


class PrivateRegressor(_Private, MLPRegressor):
    """A network or a line, trained by DP-SGD. Its inputs should be near 1 in size.

    Parameters
    ----------
    hidden, epsilon, delta, steps, batch_share, learning_rate, clip, secret, random_state
        As for `PrivateClassifier`.
    bounds : (float, float), optional
        Of the target. By default they are read from the rows, which is outside `epsilon`.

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
