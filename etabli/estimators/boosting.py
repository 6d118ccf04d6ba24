"""LightGBM, with the number of trees chosen on rows held out of the training rows."""

from typing import Any, ClassVar, Self, cast

import numpy as np
from sklearn.utils import check_random_state

from etabli.estimators import base
from etabli.estimators.bounded_line import BoundedLine
from etabli.estimators.inner_splits import hold_out

# On fewer rows, what early stopping sees is mostly noise, so several hold-outs are averaged.
STEADY_VALIDATION_ROWS = 1_000
MOST_HOLD_OUTS = 3
# From so many rows on, a small hold-out is steady, and too small to be worth a second fit.
PLENTY_OF_ROWS, PLENTY_OF_VALIDATION_ROWS = 200_000, 20_000
# Each leaf keeps, and searches, a histogram of all the columns' bins together.
MOST_BINS, FEWEST_BINS, MOST_BINS_IN_ALL = 1023, 15, 100_000
FEW_COLUMNS = 4  # a tree that saw half of so few would often lack the one that matters
MORE_TREES = 1.5  # as a refit has of a fold's rows, with the usual test and folds
TREES_WITHOUT_HOLD_OUT = 100  # where the rows are too few to hold any out; LightGBM's default


class _Boosting(base.Estimator):
    _parameter_constraints: ClassVar = {
        "n_estimators": base.COUNT,
        "learning_rate": base.POSITIVE,
        "num_leaves": [base.Interval(base.Integral, 2, 131_072, closed="both")],
        "max_depth": [*base.COUNT, None],
        "min_child_samples": [*base.COUNT, None],
        "colsample_bytree": base.SHARE,
        "subsample": base.SHARE,
        "reg_lambda": base.NOT_NEGATIVE,
        "max_bin": [base.Interval(base.Integral, 2, None, closed="left"), None],
        "validation_fraction": base.SHARE_BELOW_ONE,
        "patience": base.COUNT,
        "class_weight": base.CLASS_WEIGHT,
        "linear_start": ["boolean"],
        "extra_trees": ["boolean"],
    }
    linear_start = extra_trees = False  # in a model of format 1

    def __init__(
        self,
        n_estimators: int = 2000,
        learning_rate: float = 0.05,
        num_leaves: int = 16,
        max_depth: int | None = None,
        min_child_samples: int | None = None,
        colsample_bytree: float = 0.5,
        subsample: float = 1.0,
        reg_lambda: float = 1.0,
        max_bin: int | None = None,
        validation_fraction: float = 0.15,
        patience: int = 30,
        class_weight: Any = None,
        random_state: int | None = None,
        linear_start: bool = False,
        extra_trees: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.max_depth = max_depth
        self.min_child_samples = min_child_samples
        self.colsample_bytree = colsample_bytree
        self.subsample = subsample
        self.reg_lambda = reg_lambda
        self.max_bin = max_bin
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.class_weight = class_weight
        self.random_state = random_state
        self.linear_start = linear_start
        self.extra_trees = extra_trees

    def _boost(
        self,
        X: Any,
        y: np.ndarray,
        weights: np.ndarray | None,
        strata: np.ndarray,
        groups: Any,
        times: Any,
        **aim: Any,
    ) -> None:
        import lightgbm

        rng = check_random_state(self.random_state)
        params = aim | {
            "learning_rate": self.learning_rate,
            "num_leaves": self.num_leaves,
            "max_depth": self.max_depth or -1,
            "min_data_in_leaf": self.min_child_samples or int(np.clip(len(y) // 50, 1, 10)),
            "feature_fraction": self.colsample_bytree if X.shape[1] > FEW_COLUMNS else 1.0,
            "bagging_fraction": self.subsample,
            "bagging_freq": int(self.subsample < 1),
            "extra_trees": self.extra_trees,
            "lambda_l2": self.reg_lambda,
            "max_bin": self.max_bin or MOST_BINS,
            "min_data_in_bin": 1,
            "seed": int(rng.randint(2**31 - 1)),
            "deterministic": True,
            "force_row_wise": True,
            "num_threads": 1,
            "verbosity": -1,
        }
        rows = lightgbm.Dataset(X, y, weight=weights, params=params).construct()
        if not self.max_bin and (affordable := _affordable_bins(rows)) < MOST_BINS:
            params["max_bin"] = affordable
            rows = lightgbm.Dataset(X, y, weight=weights, params=params).construct()
        stop = lightgbm.early_stopping(self.patience, verbose=False)
        share, is_plenty = self.validation_fraction, len(y) >= PLENTY_OF_ROWS
        if is_plenty:
            share = min(share, PLENTY_OF_VALIDATION_ROWS / len(y))
        # There is only one stretch of latest rows, and they are too telling to leave unlearned.
        wanted = STEADY_VALIDATION_ROWS // max(share * len(y), 1) if times is None else 1
        splits = [
            hold_out(strata, share, rng, groups, times)
            for _ in range(int(np.clip(wanted, 1, MOST_HOLD_OUTS)))
        ]
        if is_plenty and times is None and len(splits[0][1]):
            train, validation = (rows.subset(cast(Any, side)) for side in splits[0])
            record: dict[str, Any] = {}
            callbacks: Any = [stop, lightgbm.record_evaluation(record)]
            self.booster_ = lightgbm.train(
                params, train, self.n_estimators, [validation], callbacks=callbacks
            )
            self.loss_curve_ = {
                "validation": list(map(float, next(iter(record["valid_0"].values()))))
            }
            return
        rounds = self.n_estimators
        if self.validation_fraction:
            rounds = min(rounds, TREES_WITHOUT_HOLD_OUT)
        if len(splits[0][1]):
            curve = lightgbm.cv(params, rows, self.n_estimators, folds=splits, callbacks=[stop])
            losses: Any = next(iter(curve.values()))
            rounds = len(losses)
            self.loss_curve_ = {"validation": [float(loss) for loss in losses]}
        self.booster_ = lightgbm.train(params, rows, rounds)

    def settled_params(self) -> dict[str, Any]:
        """Those that need no hold-out: the trees that this fit found, and some for more rows."""
        trees = max(round(MORE_TREES * self.booster_.current_iteration()), 1)
        return {"n_estimators": min(trees, self.n_estimators), "validation_fraction": 0}

    def _outputs(self, X: Any) -> np.ndarray:
        X = self._rows_to_score(X)
        return np.asarray(self.booster_.predict(X, num_threads=1))


def _affordable_bins(rows: Any) -> int:
    """The most bins for one column. One-hot columns and rare words leave their share to others."""
    wanted = np.array([rows.feature_num_bin(column) for column in range(rows.num_feature())])
    fitting = (
        most
        for most in range(MOST_BINS, FEWEST_BINS, -1)
        if np.minimum(wanted, most).sum() <= MOST_BINS_IN_ALL
    )
    return next(fitting, FEWEST_BINS)


class BoostingClassifier(base.Classifier, _Boosting):
    """Gradient-boosted trees, as many as held-out rows gain from.

    Parameters
    ----------
    n_estimators : int, default=2000
        The most trees; with `validation_fraction=0`, the exact number.
    learning_rate, num_leaves, max_depth, colsample_bytree, subsample, reg_lambda
        As in LightGBM.
    min_child_samples : int, optional
        By default from 1 to 10, by the number of rows.
    max_bin : int, optional
        By default 1,023, and fewer on a wide table.
    validation_fraction : float, default=0.15
        The share of rows on which the number of trees is found.
    patience : int, default=30
        The trees to try after the last gain.
    class_weight : "balanced" or dict, optional
    random_state : int, optional
    linear_start : False
        It is for numbers.
    extra_trees : bool, default=False
        Each split tries one cut of each column, drawn at random, which gives smoother answers.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> BoostingClassifier(random_state=0).fit(X, y).predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.linear_start:
            raise ValueError("linear_start is for regression.")

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Self:
        X, codes, weights = self._begin(X, y, sample_weight)
        aim: dict[str, Any] = {"objective": "binary"}
        if len(self.classes_) > 2:
            aim = {"objective": "multiclass", "num_class": codes.max() + 1}
        self._boost(X, codes, weights, codes, groups, times, **aim)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        probabilities = self._outputs(X)
        return (
            np.column_stack([1 - probabilities, probabilities])
            if probabilities.ndim == 1
            else probabilities
        )


class BoostingRegressor(base.Regressor, _Boosting):
    """Gradient-boosted trees on a standardised target, as many as held-out rows gain from.

    Parameters
    ----------
    n_estimators : int, default=2000
        The most trees; with `validation_fraction=0`, the exact number.
    learning_rate, num_leaves, max_depth, colsample_bytree, subsample, reg_lambda
        As in LightGBM.
    min_child_samples : int, optional
        By default from 1 to 10, by the number of rows.
    max_bin : int, optional
        By default 1,023, and fewer on a wide table.
    validation_fraction : float, default=0.15
        The share of rows on which the number of trees is found.
    patience : int, default=30
        The trees to try after the last gain.
    class_weight : ignored
    random_state : int, optional
    linear_start : bool, default=False
        The trees correct a line, which follows a slope better than their steps do.
    extra_trees : bool, default=False
        Each split tries one cut of each column, drawn at random, which gives smoother answers.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 200)[:, None]
    >>> BoostingRegressor(random_state=0).fit(X, 10 * X[:, 0]).predict([[0.5]]).round()
    array([5.])
    """

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Self:
        X, standard = self._begin(X, y)
        weights = base.row_weights(sample_weight, X)
        if self.linear_start:
            self.start_ = BoundedLine.through(X, standard, weights)
            standard = standard - self.start_.of(X)
        self._boost(
            X, standard, weights, np.zeros(len(standard)), groups, times, objective="regression"
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        start = self.start_.of(self._rows_to_score(X)) if self.linear_start else 0
        return self._in_units(self._outputs(X) + start)
