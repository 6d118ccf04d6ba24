"""Gradient boosting with LightGBM. Early stopping on held-out rows sets the number of trees."""

from typing import Any, ClassVar, Self, cast

import numpy as np
from sklearn.utils import check_random_state

from etabli.data.disk_matrix import DiskMatrix
from etabli.estimators import base, losses
from etabli.estimators.bounded_line import BoundedLine
from etabli.estimators.inner_splits import hold_out

# On fewer rows than this, the validation loss is mostly noise, so several hold-outs are averaged.
STEADY_VALIDATION_ROWS = 1_000
MOST_HOLD_OUTS = 3
# On tables this large, a small share of the rows gives a stable validation loss. The held-out rows
# are then too few to justify a second fit that includes them.
PLENTY_OF_ROWS, PLENTY_OF_VALIDATION_ROWS = 200_000, 20_000
# The total is limited because each leaf stores and searches a histogram of all the columns' bins.
MOST_BINS, FEWEST_BINS, MOST_BINS_IN_ALL = 1023, 15, 100_000
BINS_OF_ONE_BYTE = 255  # the default for a streamed table
# Up to this many columns, every tree sees them all. With half, it would often miss the useful one.
FEW_COLUMNS = 4
# With the default test share and folds, a refit has about this many times the rows of a fold.
MORE_TREES = 1.5
# LightGBM's default, which is used when there are too few rows to hold any out.
TREES_WITHOUT_HOLD_OUT = 100


class _Boosting(base.Estimator):
    """The hyperparameters and training that the boosting classifier and regressor share."""

    _parameter_constraints: ClassVar = losses.LOSS_PARAMETERS | {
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
    learns_from_disk = True
    monotone: Any = None
    # Models stored in earlier formats lack these attributes.
    linear_start = extra_trees = False
    loss: str | None = None
    power, quantile = 1.5, 0.5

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
        monotone: Any = None,
        loss: str | None = None,
        power: float = 1.5,
        quantile: float = 0.5,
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
        self.monotone = monotone
        self.loss = loss
        self.power = power
        self.quantile = quantile

    def _boost(
        self,
        X: Any,
        y: np.ndarray,
        weights: np.ndarray | None,
        strata: np.ndarray,
        groups: Any,
        times: Any,
        **objective_params: Any,
    ) -> None:
        """Train `booster_`, with the number of trees chosen by early stopping.

        The final model is fitted to all the rows, except on very large tables without times. The
        validation losses, if any, are stored in `loss_curve_`.
        """
        import lightgbm

        rng = check_random_state(self.random_state)
        params = objective_params | {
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
        if self.monotone is not None and np.any(self.monotone):
            params["monotone_constraints"] = list(map(int, self.monotone))
        if isinstance(X, DiskMatrix):
            self._boost_from_disk(X, y, weights, params, (strata, groups, times), rng)
            return
        dataset = lightgbm.Dataset(X, y, weight=weights, params=params).construct()
        if not self.max_bin and (affordable := _choose_max_bin(dataset)) < MOST_BINS:
            params["max_bin"] = affordable
            dataset = lightgbm.Dataset(X, y, weight=weights, params=params).construct()
        early_stopping = lightgbm.early_stopping(self.patience, verbose=False)
        share, is_large = self.validation_fraction, len(y) >= PLENTY_OF_ROWS
        if is_large:
            share = min(share, PLENTY_OF_VALIDATION_ROWS / len(y))
        # With times, there is only one possible hold-out: the latest rows. They are too informative
        # to leave out, so the model is always fitted again with them.
        hold_out_count = STEADY_VALIDATION_ROWS // max(share * len(y), 1) if times is None else 1
        splits = [
            hold_out(strata, share, rng, groups, times)
            for _ in range(int(np.clip(hold_out_count, 1, MOST_HOLD_OUTS)))
        ]
        if is_large and times is None and len(splits[0][1]):
            train, validation = (dataset.subset(cast(Any, side)) for side in splits[0])
            history: dict[str, Any] = {}
            callbacks: Any = [early_stopping, lightgbm.record_evaluation(history)]
            self.booster_ = lightgbm.train(
                params, train, self.n_estimators, [validation], callbacks=callbacks
            )
            self.loss_curve_ = {
                "validation": list(map(float, next(iter(history["valid_0"].values()))))
            }
            return
        rounds = self.n_estimators
        if self.validation_fraction:
            rounds = min(rounds, TREES_WITHOUT_HOLD_OUT)
        if len(splits[0][1]):
            curve = lightgbm.cv(
                params, dataset, self.n_estimators, folds=splits, callbacks=[early_stopping]
            )
            by_round: Any = next(iter(curve.values()))
            rounds = len(by_round)
            self.loss_curve_ = {"validation": [float(loss) for loss in by_round]}
        self.booster_ = lightgbm.train(params, dataset, rounds)

    def _boost_from_disk(
        self,
        X: DiskMatrix,
        y: np.ndarray,
        weights: np.ndarray | None,
        params: dict[str, Any],
        constraints: tuple[np.ndarray, Any, Any],
        rng: np.random.RandomState,
    ) -> None:
        """Train `booster_` on a streamed table, as `_boost` does on a very large one."""
        from etabli.estimators.boosting_from_disk import boost_from_disk

        strata, groups, times = constraints
        share = min(self.validation_fraction, PLENTY_OF_VALIDATION_ROWS / len(y))
        held_out = hold_out(strata, share, rng, groups, times)[1] if share else np.arange(0)
        params |= {"max_bin": self.max_bin or BINS_OF_ONE_BYTE}
        rounds = self.n_estimators
        if len(held_out):
            self.booster_, curve = boost_from_disk(
                X, y, weights, params, rounds, held_out, self.patience
            )
            self.loss_curve_ = {"validation": curve}
            if times is None and len(y) >= PLENTY_OF_ROWS:
                return
            rounds = self.booster_.current_iteration()
        elif share:
            rounds = min(rounds, TREES_WITHOUT_HOLD_OUT)
        self.booster_, _ = boost_from_disk(X, y, weights, params, rounds)

    def settled_params(self) -> dict[str, Any]:
        """Return hyperparameters for a refit on more rows that needs no early stopping.

        The number of trees is that of this fit, increased to allow for the extra rows.
        """
        trees = max(round(MORE_TREES * self.booster_.current_iteration()), 1)
        return {"n_estimators": min(trees, self.n_estimators), "validation_fraction": 0}

    def _compute_outputs(self, X: Any) -> np.ndarray:
        """Validate `X` and return LightGBM's predictions for it."""
        X = self._rows_to_score(X)
        return np.asarray(self.booster_.predict(X, num_threads=1))


def _choose_max_bin(dataset: Any) -> int:
    """Return the largest `max_bin` that keeps the bins of all the columns within the limit.

    One-hot columns and rare words need few bins, which leaves more for the other columns. The
    result is never below `FEWEST_BINS`.
    """
    bins_by_column = np.array(
        [dataset.feature_num_bin(column) for column in range(dataset.num_feature())]
    )
    allowed_limits = (
        limit
        for limit in range(MOST_BINS, FEWEST_BINS, -1)
        if np.minimum(bins_by_column, limit).sum() <= MOST_BINS_IN_ALL
    )
    return next(allowed_limits, FEWEST_BINS)


class BoostingClassifier(base.Classifier, _Boosting):
    """A LightGBM classifier whose number of trees is chosen by early stopping.

    Parameters
    ----------
    n_estimators : int, default=2000
        The maximum number of trees. With `validation_fraction=0`, it is the exact number.
    learning_rate : float, default=0.05
        The factor by which each tree's contribution is shrunk. A lower rate needs more trees.
    num_leaves : int, default=16
        The maximum number of leaves in a tree.
    max_depth : int, optional
        The maximum depth of a tree. By default there is no limit.
    min_child_samples : int, optional
        The minimum number of rows in a leaf. By default it is from 1 to 10, depending on the number
        of rows.
    colsample_bytree : float, default=0.5
        The share of the features that each tree may use. With up to four features, all are used.
    subsample : float, default=1.0
        The share of the rows that each tree is fitted to.
    reg_lambda : float, default=1.0
        The L2 penalty on the values of the leaves.
    max_bin : int, optional
        The maximum number of bins for one feature. By default it is 1,023, or fewer on a wide
        table.
    validation_fraction : float, default=0.15
        The share of the rows that is held out for early stopping. 0 turns early stopping off.
    patience : int, default=30
        Training stops after this many trees without a better validation loss.
    class_weight : "balanced" or dict, optional
        The weight of each class. With "balanced", every class has the same total weight.
    random_state : int, optional
        The random seed. Set it to get the same model from every fit.
    linear_start : bool, default=False
        It must be False, because a linear start is only for regression.
    extra_trees : bool, default=False
        If True, each split tries only one random threshold for each feature, which gives smoother
        predictions.
    monotone : array of shape (features,), optional
        1 where the second class's probability may only rise with a feature, −1 where it may only
        fall, and 0 elsewhere.
    loss, power, quantile : ignored
        They are for regression, and `loss` must be None.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> BoostingClassifier(random_state=0).fit(X, y).predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """

    def _validate_params(self) -> None:
        """Check the hyperparameters, and refuse those of regression."""
        super()._validate_params()
        if self.loss:
            raise ValueError("loss is for regression. A classifier minimises the log loss.")
        if self.linear_start:
            raise ValueError("linear_start is for regression. Remove it, or set it to false.")

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Self:
        X, codes, weights = self._prepare_fit(X, y, sample_weight)
        objective_params: dict[str, Any] = {"objective": "binary"}
        if len(self.classes_) > 2:
            objective_params = {"objective": "multiclass", "num_class": int(codes.max()) + 1}
        self._boost(X, codes, weights, codes, groups, times, **objective_params)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        probabilities = self._compute_outputs(X)
        return (
            np.column_stack([1 - probabilities, probabilities])
            if probabilities.ndim == 1
            else probabilities
        )


class BoostingRegressor(base.Regressor, _Boosting):
    """A LightGBM regressor on a standardised target, with early stopping.

    Parameters
    ----------
    n_estimators : int, default=2000
        The maximum number of trees. With `validation_fraction=0`, it is the exact number.
    learning_rate : float, default=0.05
        The factor by which each tree's contribution is shrunk. A lower rate needs more trees.
    num_leaves : int, default=16
        The maximum number of leaves in a tree.
    max_depth : int, optional
        The maximum depth of a tree. By default there is no limit.
    min_child_samples : int, optional
        The minimum number of rows in a leaf. By default it is from 1 to 10, depending on the number
        of rows.
    colsample_bytree : float, default=0.5
        The share of the features that each tree may use. With up to four features, all are used.
    subsample : float, default=1.0
        The share of the rows that each tree is fitted to.
    reg_lambda : float, default=1.0
        The L2 penalty on the values of the leaves.
    max_bin : int, optional
        The maximum number of bins for one feature. By default it is 1,023, or fewer on a wide
        table.
    validation_fraction : float, default=0.15
        The share of the rows that is held out for early stopping. 0 turns early stopping off.
    patience : int, default=30
        Training stops after this many trees without a better validation loss.
    class_weight : ignored
        It has no effect in regression.
    random_state : int, optional
        The random seed. Set it to get the same model from every fit.
    linear_start : bool, default=False
        If True, a linear model is fitted first and the trees learn its residuals. A linear model
        follows a steady slope better than the steps of trees do.
    extra_trees : bool, default=False
        If True, each split tries only one random threshold for each feature, which gives smoother
        predictions.
    monotone : array of shape (features,), optional
        1 where the prediction may only rise with a feature, −1 where it may only fall,
        and 0 elsewhere.
    loss : {"mse", "mae", "huber", "quantile", "poisson", "gamma", "tweedie"}, optional
        What the trees minimise. By default it is the squared error.
    power : float, default=1.5
        The power of the Tweedie loss, between 1 and 2.
    quantile : float, default=0.5
        The quantile that the quantile loss predicts.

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
        X, y = self._rows_to_fit(X, y, y_numeric=True)
        weights = base.row_weights(sample_weight, X)
        targets = losses.scale_target(self, y, weights)
        if self.linear_start:
            targets = self._subtract_line(X, targets, weights)
        objectives: dict[str, dict[str, Any]] = {
            "mae": {"objective": "regression_l1"},
            "huber": {"objective": "huber", "alpha": losses.HUBER_WIDTH},
            "quantile": {"objective": "quantile", "alpha": self.quantile},
            "poisson": {"objective": "poisson"},
            "gamma": {"objective": "gamma"},
            "tweedie": {"objective": "tweedie", "tweedie_variance_power": self.power},
        }
        objective_params = objectives.get(str(self.loss), {"objective": "regression"})
        self._boost(
            X, targets, weights, np.zeros(len(targets), np.int8), groups, times, **objective_params
        )
        return self

    def _subtract_line(self, X: Any, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Fit `start_`, and return what it leaves to the trees. A streamed table gives a sample."""
        if not isinstance(X, DiskMatrix):
            self.start_ = BoundedLine.through(X, targets, weights, self.monotone)
            return np.asarray(targets - self.start_.of(X))
        head = slice(len(X.head))
        head_weights = None if weights is None else weights[head]
        self.start_ = BoundedLine.through(X.head, targets[head], head_weights, self.monotone)
        for place, block in X.iterate_blocks("Linear start"):
            targets[place] -= self.start_.of(block)
        return targets

    def _validate_params(self) -> None:
        """Check the hyperparameters, and refuse those that do not go with the loss."""
        super()._validate_params()
        if self.linear_start and losses.get_tweedie_power(self):
            raise ValueError(f"linear_start does not go with the {self.loss} loss. Remove it.")
        if self.monotone is not None and self.loss in ("mae", "quantile"):
            raise ValueError(
                f"LightGBM can't keep a monotonic constraint with the {self.loss} loss."
            )

    def predict(self, X: Any) -> np.ndarray:
        start = self.start_.of(self._rows_to_score(X)) if self.linear_start else 0
        return self._restore_units(self._compute_outputs(X) + start)
