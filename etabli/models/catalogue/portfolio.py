"""The models that `etabli init` proposes, with hyperparameters that suit the size of the data."""

from collections.abc import Callable, Collection
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.terminal import say
from etabli.data.dataset import Dataset
from etabli.data.free_form import FREE_FORM
from etabli.data.graphs.structure import STRUCTURES, get_structure
from etabli.data.plan import Plan
from etabli.models.catalogue import CATALOGUE, PREFERRED, kinds_for
from etabli.models.catalogue.work import Size

Models = dict[str, dict[str, Any]]  # as in params.yaml

MOST_EXTRA_TREES_ROWS, MOST_BOOSTED_COLUMNS, MOST_BOOSTED_TARGETS = 10_000, 300, 10
MOST_FOLDED_ARRAYS = 5_000
MOST_FOLDED_GRAPHS, MOST_GRAPHS_READ, FEWEST_GRAPH_EPOCHS = 20_000, 1_000_000, 5
UNLABELLED_SHARE, MOST_SPREAD_ROWS = 0.2, 50_000  # for the semi-supervised kinds
# Larger tables get a higher learning rate. This maps rows to a multiplier of boosting's default.
RATE_FACTORS = {10_000: 1, 25_000: 1.6, 800_000: 1.6, 12_800_000: 4}
# The limit on the number of single-series fits, which take about 0.05, 0.01, 0.4 and 0.002 seconds.
MOST_FITS = {"ets": 10_000, "theta": 50_000, "arima": 120, "intermittent": 200_000}
FEWEST_NOISY_ROWS = 5_000  # with fewer rows of intermittent demand, trees would learn only noise
FOR_NOISY_DEMAND = {
    "base": "level",
    "n_estimators": 100,
    "num_leaves": 15,
    "min_child_samples": 500,
}
CASES_OF_ALL_FITS = 1_200_000  # training examples, summed over a boosted forecaster's fits

# All of these were chosen on the CHOOSING tables of benchmarks/further_tables.py.
BOOSTING, FORESTS = "gradient_boosting", ("random_forest", "extra_trees")
DEEP = {"num_leaves": 64, "min_child_samples": 10, "max_bin": 255}
DEEP_RATE, FEWEST_ROWS_FOR_DEEP, LARGE = 0.08, 3_000, 10_000
TREES, FEWEST_TREES, CHEAP_SECONDS = 40, 20, 4  # the numbers of trees are per fold
MOST_ROWS_READ, FEWEST_EPOCHS = 250_000, 8
RANDOM = {"extra_trees": True, "num_leaves": 24, "colsample_bytree": 0.8, "max_bin": 255}
RANDOM_RATE, MOST_RANDOM_SECONDS = 0.1, 8
WAVY = {"learning_rate": 0.01, "activation": "silu", "waves": 8, "averaging": True}
MOST_WAVY_COLUMNS = 100
PROCESS, MOST_DENSE_WIDTH, MOST_ROWS_WITHOUT_NETWORK = "gaussian_process", 300, 2_500
PENALTIES = {"logistic_regression": "C", "linear_regression": "alpha"}
# A budget drops models in this order.
LEAST_WORTH = ("random_boosting", "extra_trees", "random_forest", PROCESS, "mlp")


def propose_supervised_kinds(dataset: Dataset, plan: Plan) -> list[str]:
    """List the kinds to propose for classification or regression.

    The kinds for tables were chosen by benchmarks/defaults.py.
    """
    types, is_classification = list(plan.feature_types.values()), plan.task == "classification"
    linear = "logistic_regression" if is_classification else "linear_regression"
    if dataset.read_all:  # a streamed table, on which the network would take hours
        return ["baseline", linear, BOOSTING, "ensemble"]
    has_label = dataset.rows[plan.table.targets].notna().any(axis=1)
    if "array" in types and is_classification:
        is_small = has_label.sum() <= MOST_FOLDED_ARRAYS
        kinds = ["baseline", linear, "cnn", "ensemble"] if is_small else ["baseline", "cnn"]
    else:
        kinds = ["baseline", linear, *_propose_nonlinear_kinds(dataset, plan), "ensemble"]
    is_scarce = (~has_label).mean() >= UNLABELLED_SHARE and "node" not in types
    if is_scarce and len(has_label) <= MOST_SPREAD_ROWS:
        kinds[2:2] = ["self_training", "label_spreading"]
    # Boosting needs a long fit for each target, whereas forests and the MLP need one fit for all.
    slow = (BOOSTING, "gnn") if len(plan.targets) > MOST_BOOSTED_TARGETS else ()
    return [kind for kind in kinds if kind in kinds_for(plan.task) and kind not in slow]


def _propose_nonlinear_kinds(dataset: Dataset, plan: Plan) -> list[str]:
    """List the non-linear kinds that suit the types of the features and the number of rows."""
    types = plan.feature_types
    if "node" in types.values():
        # On many small averages over neighbours, trees are slow and learn little.
        is_wide = len(types) > MOST_BOOSTED_COLUMNS or "text" in types.values()
        return ["gnn"] if is_wide else [BOOSTING, "gnn"]
    if structures := {
        name: get_structure(type_) for name, type_ in types.items() if type_ in STRUCTURES
    }:
        # With many sparse word features, trees are slow and naive Bayes does well.
        is_wordy = any(
            structure.is_wordy(dataset.rows[name]) for name, structure in structures.items()
        )
        return ["naive_bayes", "gnn"] if is_wordy else ["extra_trees", BOOSTING, "gnn"]
    is_small = len(dataset.rows) - dataset.source.test_rows <= MOST_EXTRA_TREES_ROWS
    return ["random_forest", BOOSTING, "mlp", *(["extra_trees"] if is_small else [])]


def propose_clustering_kinds(plan: Plan) -> list[str]:
    """List the clustering kinds that suit the features."""
    types = list(plan.feature_types.values())
    if FREE_FORM.keys() & types:  # the mixtures would need every word or pattern as a column
        return ["kmeans", "kmedoids"]
    return [kind for kind in kinds_for(plan.task) if kind != "moments" or types[1:]]


def propose_forecasting_kinds(
    fits: int, rows: int, is_intermittent: bool, has_plan: bool
) -> list[str]:
    """List the forecasting kinds to propose, given the number of single-series fits needed.

    The statistical models are left out if they would be too slow, or, with a printed note, if
    statsforecast is not installed. `has_plan` says that several series have known covariates.
    """
    kinds = [kind for kind, most_fits in MOST_FITS.items() if fits <= most_fits]
    kinds = [kind for kind in kinds if is_intermittent or kind != "intermittent"]
    if not find_spec("statsforecast"):
        say('The statistical models are left out. They need: pip install ".[forecasting]"')
        kinds = []
    kinds += ["linear_regression", *["level_regression"] * (is_intermittent or has_plan)]
    kinds += [BOOSTING] * (not is_intermittent or rows >= FEWEST_NOISY_ROWS)
    return ["baseline", *kinds, "ensemble"]


def suit_to_demand(models: Models, needs_means: bool, is_intermittent: bool) -> None:
    """Let the models that learn across series forecast expected values if needed, in place.

    With intermittent demand, boosting also starts from the level, and grows smaller trees.
    """
    for model in models.values():
        if needs_means and model["kind"] in ("linear_regression", "level_regression", BOOSTING):
            model["params"]["loss"] = "mse"
        if is_intermittent and model["kind"] == BOOSTING:
            model["params"] |= FOR_NOISY_DEMAND


def limit_cases(models: Models, cases: int, origins: int) -> None:
    """Limit the training examples (`max_cases`) of each boosted forecaster, in place.

    More backtest origins give a lower limit, so that the total time stays the same.
    """
    most_cases = CASES_OF_ALL_FITS // (origins + 1) // 1_000 * 1_000
    for model in models.values():
        if model["kind"] == BOOSTING and cases > most_cases:
            model["params"]["max_cases"] = min(most_cases, CASES_OF_ALL_FITS // 4)


def adjust_to_rows(params: dict[str, Any], plan: Plan, rows: int) -> None:
    """Adjust the models and the validation in `params` to the number of training rows, in place."""
    factor = np.exp(np.interp(np.log(rows), *np.log(list(RATE_FACTORS.items())).T))
    holdout = None
    if has_many_arrays := (
        "array" in plan.feature_types.values()
        and plan.task == "classification"
        and rows > MOST_FOLDED_ARRAYS
    ):
        holdout = 0.05
    for model in params["models"].values():
        model_params = model.get("params", {})
        if model["kind"] == BOOSTING:
            model_params["learning_rate"] = round(model_params["learning_rate"] * float(factor), 3)
        elif model["kind"] == "gnn" and rows > MOST_FOLDED_GRAPHS:
            model_params["epochs"], holdout = (
                max(MOST_GRAPHS_READ // rows, FEWEST_GRAPH_EPOCHS),
                0.1,
            )
        elif model["kind"] in ("cnn", "transfer") and has_many_arrays:
            model_params["threads"] = params["compute"][
                "jobs"
            ]  # the only fit can use all the cores
    if holdout:
        params["validation"] = {"holdout": holdout, "metric": params["validation"]["metric"]}


def add_encodings(models: Models, plan: Plan, train: pd.DataFrame, most_categories: int) -> None:
    """Set `encoding: target` on the models that prefer few features, in place.

    This is done only if the data has text or a column of many categories, where target encoding
    adds information, and only if the study supports the setting.
    """
    has_many_values = any(
        type_ == "text" or (type_ == "category" and train[name].nunique() > most_categories)
        for name, type_ in plan.feature_types.items()
    )
    for model in models.values() if has_many_values and plan.supports("models.*.encoding") else ():
        if model["kind"] in CATALOGUE and CATALOGUE[model["kind"]].prefers_few_features:
            model["encoding"] = "target"


def adjust_models_to_size(
    models: Models,
    task: str,
    size: Size,
    named: Collection[str],
    seconds_of: Callable[[dict[str, Any]], float],
    is_affordable: Callable[[Models, float], bool] | None,
) -> Models:
    """Return the models adjusted to the size of the table, except those `named` in a setting.

    A second boosted model and a Gaussian process may be added. With a budget, `is_affordable`
    tells whether it covers the given models at a work multiplier, and the least useful models are
    dropped until it does. `models` may be modified too.
    """
    if size.targets == 1:
        name, second = _make_second_boosting(models[BOOSTING], task)
        for model in (model for key, model in models.items() if key not in named):
            _adjust_model(model, task, size, seconds_of)
        is_wanted = seconds_of(second) <= MOST_RANDOM_SECONDS and task == "regression"
        is_wanted |= bool(is_affordable and is_affordable(models | {name: second}, 1))
        if is_wanted and BOOSTING not in named:
            models = add_member(models, name, second)
        if _suits_dense_models(size):
            process = {"kind": PROCESS, "params": CATALOGUE[PROCESS].defaults_for(task)}
            encoding = {key: value for key, value in second.items() if key == "encoding"}
            models = add_member(models, PROCESS, process | encoding)
            # Beside the Gaussian process, a network adds nothing to so few rows but its time.
            if size.rows <= MOST_ROWS_WITHOUT_NETWORK and "mlp" not in named:
                models.pop("mlp", None)
    for name in LEAST_WORTH:
        if is_affordable and name not in named and not is_affordable(models, 0.75):
            models.pop(name, None)
    return models


def add_member(models: Models, name: str, model: dict[str, Any]) -> Models:
    """Return the models with one more, just before the last, which is the ensemble."""
    *others, last = models.items()
    return dict([*others, (name, model), last])


def _suits_dense_models(size: Size) -> bool:
    """Return whether a table is small enough to tune a penalty on, and for a Gaussian process."""
    return size.rows <= LARGE and size.width <= MOST_DENSE_WIDTH and not size.letters


def _make_second_boosting(first_model: dict[str, Any], task: str) -> tuple[str, dict[str, Any]]:
    """Return the name and the settings of a second boosted model.

    It is chosen to differ from what the first one becomes after it is adjusted to the data.
    """
    if task == "regression":
        rate = {"learning_rate": max(first_model["params"]["learning_rate"], RANDOM_RATE)}
        return "random_boosting", first_model | {"params": first_model["params"] | RANDOM | rate}
    return "deep_boosting", first_model | {"params": _deepen_trees(first_model["params"])}


def _deepen_trees(params: dict[str, Any]) -> dict[str, Any]:
    """Return boosting hyperparameters with deeper trees and a rate of at least `DEEP_RATE`."""
    return params | DEEP | {"learning_rate": max(params["learning_rate"], DEEP_RATE)}


def _adjust_model(
    model: dict[str, Any], task: str, size: Size, seconds_of: Callable[[dict[str, Any]], float]
) -> None:
    """Adjust the settings of one model to the table's size, in place."""
    params, is_large = model.get("params", {}), size.rows > LARGE
    if model["kind"] == BOOSTING:
        if not is_large:
            params["max_bin"] = 255
        if task == "regression":
            params |= _deepen_trees(params) if size.rows >= FEWEST_ROWS_FOR_DEEP else {}
            params["linear_start"] = True
    elif model["kind"] in PENALTIES and _suits_dense_models(size):
        params[PENALTIES[model["kind"]]] = "cv"
    elif model["kind"] == "ensemble":
        params[PREFERRED] = True
    elif model["kind"] == "mlp":
        if size.columns <= MOST_WAVY_COLUMNS and not size.letters:
            params |= WAVY
        if is_large:
            params["epochs"] = max(int(MOST_ROWS_READ // size.rows), FEWEST_EPOCHS)
    elif model["kind"] in FORESTS and size.folds > 1 and not size.is_forward:
        model["bagging"], params["n_estimators"] = True, TREES
        if is_large and model["kind"] == FORESTS[0]:
            params["max_samples"] = max(round(LARGE / size.rows, 2), 0.05)
        if seconds_of(model) > CHEAP_SECONDS:
            params["n_estimators"] = FEWEST_TREES
