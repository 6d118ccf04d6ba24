"""Gaussian processes that are approximated by random features, and that tune themselves.

The fit is ridge regression on sines and cosines of the inputs (Rahimi and Recht, 2007), so it holds
no training row. Its leave-one-out error has a closed form, which chooses the penalty and the length
scale. The inputs are then stretched along the directions in which the fit changes most, and it is
fitted again (Radhakrishnan and others, 2024). That untangles columns that are strongly correlated.
"""

from dataclasses import dataclass
from operator import attrgetter
from typing import Any, ClassVar, Self

import numpy as np
from scipy.linalg import eigh
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_random_state

from etabli.data.matrices import to_dense
from etabli.estimators import base
from etabli.estimators.scaling import standardisation
from etabli.metrics.weighted import tally

PENALTIES, LENGTHS = np.logspace(-5, 1.5, 14), (1.0, 3.0)
# The frequencies follow Student's t distribution, which gives a Matérn kernel of smoothness 3/2.
DEGREES_OF_FREEDOM = 3
FARTHEST = 6.0  # in standard deviations; values beyond it are clipped
LEAST_STRETCH, POWER, CLEAR_GAIN = 0.02, 0.5, 0.97
SHARPNESS = 10.0  # the C of the logistic regression that turns outputs into probabilities


@dataclass
class Surface:
    """A function of standardised rows: a weighted sum of cosines, plus a linear part."""

    frequencies: np.ndarray  # of shape (inputs, features)
    phases: np.ndarray
    amplitudes: np.ndarray  # of shape (features, outputs)
    slopes: np.ndarray
    intercepts: np.ndarray

    def of(self, rows: np.ndarray) -> np.ndarray:
        """Return the function's outputs for standardised rows."""
        waves = np.cos(rows @ self.frequencies + self.phases)
        return np.asarray(waves @ self.amplitudes + rows @ self.slopes + self.intercepts)

    def sensitivity(self, rows: np.ndarray) -> np.ndarray:
        """Return the mean outer product of the function's gradients at these rows."""
        sines = -np.sin(rows @ self.frequencies + self.phases)
        gradients = (
            sines @ (self.frequencies * amplitudes).T + slopes
            for amplitudes, slopes in zip(self.amplitudes.T, self.slopes.T, strict=True)
        )
        return np.asarray(sum(gradient.T @ gradient for gradient in gradients) / len(rows))

    def mixed(self, matrix: np.ndarray, offsets: np.ndarray) -> "Surface":
        """Return the surface whose outputs are this one's, times `matrix`, plus `offsets`."""
        parts = self.amplitudes @ matrix, self.slopes @ matrix, self.intercepts @ matrix + offsets
        return Surface(self.frequencies, self.phases, *parts)


@dataclass
class _Fit:
    """A surface, with its leave-one-out predictions for the training rows and their error."""

    surface: Surface
    left_out: np.ndarray
    error: float
    length: float


class _GaussianProcess(base.Estimator):
    """The hyperparameters and the fit that the classifier and the regressor share."""

    takes_sparse = False
    surface_: Surface
    _parameter_constraints: ClassVar = {
        "n_features": base.COUNT,
        "stretches": [base.Interval(base.Integral, 0, None, closed="left")],
    }

    def __init__(
        self, n_features: int = 500, stretches: int = 3, random_state: int | None = None
    ) -> None:
        self.n_features = n_features
        self.stretches = stretches
        self.random_state = random_state

    def _standardise(self, X: Any) -> np.ndarray:
        """Return the rows centred and scaled as in training, without extreme values."""
        return np.asarray(
            ((to_dense(X) - self.means_) / self.scales_).clip(-FARTHEST, FARTHEST), float
        )

    def _learn(self, X: Any, targets: np.ndarray, weights: np.ndarray, groups: Any) -> _Fit:
        """Return the fit with the lowest leave-one-out error among the scales and stretches."""
        rng = check_random_state(self.random_state)
        self.means_, self.scales_, _ = standardisation(X)
        rows, weights = self._standardise(X), weights / weights.mean()
        draws = rng.normal(size=(rows.shape[1], self.n_features))
        draws /= np.sqrt(rng.chisquare(DEGREES_OF_FREEDOM, self.n_features) / DEGREES_OF_FREEDOM)
        phases = rng.uniform(0, 2 * np.pi, self.n_features)
        # Alike rows of one group would predict each other, so each group is left out whole.
        units = None if groups is None else np.unique(groups, return_inverse=True)[1]

        def fit(stretch: np.ndarray, length: float) -> _Fit:
            """Fit with the inputs stretched by this matrix, and then scaled to this length."""
            stretch = stretch / (np.sqrt((rows @ stretch).var(axis=0).sum()) or 1)
            frequencies = stretch @ draws / length
            waves = np.cos(rows @ frequencies + phases) * (height := np.sqrt(2 / self.n_features))
            features = np.hstack([waves, rows @ stretch])
            solution, intercepts, left_out, error = _solve_ridge(features, targets, weights, units)
            amplitudes, slopes = np.split(solution, [self.n_features])
            surface = Surface(
                frequencies, phases, amplitudes * height, stretch @ slopes, intercepts
            )
            return _Fit(surface, left_out, error, length)

        best = min(
            (fit(np.eye(rows.shape[1]), length) for length in LENGTHS), key=attrgetter("error")
        )
        for _ in range(self.stretches):
            strengths, directions = eigh(best.surface.sensitivity(rows))
            strengths = strengths.clip(0) + LEAST_STRETCH * (strengths.mean() or 1)
            stretched = fit((directions * strengths**POWER) @ directions.T, best.length)
            # The stretch was learned from all rows, so a small gain may only be optimism.
            if stretched.error > CLEAR_GAIN * best.error:
                break
            best = stretched
        return best

    def _compute_outputs(self, X: Any) -> np.ndarray:
        """Validate `X`, and return the surface's outputs for it."""
        rows = self._standardise(self._rows_to_score(X))
        return self.surface_.of(rows)


def _solve_ridge(
    features: np.ndarray, targets: np.ndarray, weights: np.ndarray, units: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Return the best ridge's coefficients, intercepts, left-out predictions and their error."""
    centres, levels = (np.average(part, axis=0, weights=weights) for part in (features, targets))
    roots = np.sqrt(weights)[:, None]
    scaled, wanted = (features - centres) * roots, (targets - levels) * roots
    strengths, directions = eigh(scaled.T @ scaled, driver="evd")
    rotated = scaled @ directions
    loads = rotated.T @ wanted
    # A row's leverage is what it, and the rows that are left out with it, add to its prediction.
    together = rotated if units is None else (tally(units, units.max() + 1) @ rotated)[units]
    shrinkages = 1 / (strengths.clip(0)[:, None] + PENALTIES)
    leverages = ((rotated * together) @ shrinkages + weights[:, None] / len(weights)).clip(0, 0.999)
    residuals = [
        (wanted - rotated @ (loads * shrinkage[:, None])) / (1 - leverage[:, None])
        for shrinkage, leverage in zip(shrinkages.T, leverages.T, strict=True)
    ]
    errors = [float(np.square(part).mean()) for part in residuals]
    best = int(np.argmin(errors))
    solution = directions @ (loads * shrinkages[:, [best]])
    left_out = targets - residuals[best] / np.where(roots > 0, roots, 1)
    return solution, levels - centres @ solution, left_out, errors[best]


class GaussianProcessClassifier(base.Classifier, _GaussianProcess):
    """A self-tuning Gaussian process of each class's indicator, with calibrated probabilities.

    Parameters
    ----------
    n_features : int, default=500
        The number of random features. More approximate the kernel better, and take longer.
    stretches : int, default=3
        How many times, at most, the inputs are stretched towards the directions that matter.
    random_state : int, optional
        The random seed. Set it to get the same model from every fit.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> GaussianProcessClassifier(random_state=0).fit(X, y).predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        X, codes, weights = self._prepare_fit(X, y, sample_weight)
        fit = self._learn(X, np.eye(len(self.classes_))[codes], weights, groups)
        curve = LogisticRegression(C=SHARPNESS, max_iter=500).fit(
            fit.left_out, codes, weights / weights.mean()
        )
        matrix, offsets = curve.coef_.T, curve.intercept_
        if len(self.classes_) == 2:  # the first class has a raw score of 0
            matrix, offsets = matrix * [0, 1], offsets * [0, 1]
        self.surface_ = fit.surface.mixed(matrix, offsets)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.asarray(softmax(self._compute_outputs(X), axis=1))


class GaussianProcessRegressor(base.Regressor, _GaussianProcess):
    """A self-tuning Gaussian process, which gives a smooth function of the inputs.

    Parameters
    ----------
    n_features : int, default=500
        The number of random features. More approximate the kernel better, and take longer.
    stretches : int, default=3
        How many times, at most, the inputs are stretched towards the directions that matter.
    random_state : int, optional
        The random seed. Set it to get the same model from every fit.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 200)[:, None]
    >>> GaussianProcessRegressor(random_state=0).fit(X, 8 * X[:, 0] ** 2).predict([[0.5]]).round()
    array([2.])
    """

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        X, targets = self._prepare_fit(X, y)
        weights = base.row_weights(sample_weight, X)
        fit = self._learn(
            X, targets[:, None], np.ones(len(targets)) if weights is None else weights, groups
        )
        self.surface_ = fit.surface.mixed(np.array([[self.spread_]]), self.center_)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._compute_outputs(X)[:, 0]
