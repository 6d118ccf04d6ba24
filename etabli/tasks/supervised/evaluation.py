"""Test scores, their confidence intervals, and comparisons. No choice is made from the test."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import listing
from etabli.core.phrases import format_number
from etabli.data.rows import Rows
from etabli.data.stored_table import choose_sample
from etabli.engine.evaluation_outputs import Evaluation, Listing, build_row_listing, roc_plots
from etabli.engine.leaderboard import build_leaderboard
from etabli.engine.measurements import (
    Measurements,
    assign_groups,
    sort_groups,
)
from etabli.engine.resampled_rows import choose_resampled_rows
from etabli.engine.selection import Selection
from etabli.engine.trained import TEST_SPREAD, Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics.attributes import make_attribute_scorer
from etabli.metrics.weighted import Scorer, score_unweighted, with_weights
from etabli.models.catalogue import is_baseline
from etabli.settings.sections import Settings
from etabli.tasks.supervised.coverage import coverage_table
from etabli.tasks.supervised.effects import compute_partial_dependence
from etabli.tasks.supervised.error_analysis import analyse_errors
from etabli.tasks.supervised.importance import has_importance, permutation_importance
from etabli.tasks.supervised.learning_curve import compute_learning_curve
from etabli.tasks.supervised.out_of_fold import OutOfFold
from etabli.tasks.supervised.readable_models import describe_readable_models
from etabli.tasks.supervised.target import Scored
from etabli.tasks.supervised.target_factory import create_target

CONSTANT = "the constant answer"  # the built-in baseline; no model can have this name
HIGH_ACCURACY = 0.7
WORST_ERRORS = 16


def evaluate_models(
    out_of_fold: OutOfFold, selection: Selection, test: Rows, headline: list[str]
) -> Evaluation:
    """Score every model on the test, and return the leaderboard, figure data and listings."""
    settings, target, best = out_of_fold.settings, out_of_fold.target, selection.best
    scored = pair_test_outputs(out_of_fold, selection, test)
    measured = _measure(out_of_fold, selection, test, scored)
    results = {
        name: build_model_entry(name, out_of_fold, selection, scored, measured)
        for name in selection.models
    }
    tables = {
        name: build_model_tables(name, out_of_fold, selection, scored)
        | out_of_fold.trained[name].curves
        for name in results
    }

    warnings = measured.small_test_warning(target.small_test_reason(scored[best].actual))
    warnings += _misleading_accuracy_warnings(
        [name for name in results if name != find_baseline_name(selection)], measured
    )
    rows = {"train": out_of_fold.training.size, "test": len(test)}
    # What follows needs the features, which a streamed study reads for a sample of its test.
    shown = choose_sample(test.features)
    test, best_scored = test[shown].read(), scored[best].of(shown)
    worst = target.mistakes(best_scored).head(WORST_ERRORS)
    features, modality = test.features.iloc[worst.index], selection.plan.modality
    captions = [
        f"is {format_number(actual)}\nsaid {format_number(predicted)}"
        for actual, predicted in worst.iloc[:, :2].to_numpy(object)
    ]
    best_tables = {"mistakes": modality.show(features, captions) if len(worst) else None}
    best_tables |= analyse_best_model(
        settings, out_of_fold.training, out_of_fold.trained, selection, test, shown
    )
    coefficients, trees = describe_readable_models(
        selection, out_of_fold.trained, out_of_fold.training, settings
    )
    for name, tree in trees.items():
        tables[name]["tree"] = tree
    return Evaluation(
        build_leaderboard(settings, selection, rows, headline, results, warnings),
        {"models": tables} | best_tables,
        [
            *coefficients,
            list_worst_errors(worst, selection, test, best_tables["importance"]),
            *analyse_errors([(out_of_fold, selection)]),
        ],
        roc_plots(tables) | target.plots(best_scored),
    )


def find_baseline_name(selection: Selection) -> str:
    """Return the name of the study's baseline model, or `CONSTANT` if it has none."""
    return next(
        (name for name, choice in selection.models.items() if is_baseline(choice.kind)), CONSTANT
    )


def _measure(
    out_of_fold: OutOfFold, selection: Selection, test: Rows, scored: dict[str, Scored]
) -> Measurements:
    """Score every model on every test row. A streamed study resamples only some of the rows."""
    # A user's own metric may take no weights, so its rows must all have had the same chance.
    is_even = out_of_fold.target.column.classes or out_of_fold.settings.evaluate.metrics
    errors = (one.outputs - one.actual for one in scored.values() if not is_even)
    chosen = (sample := choose_resampled_rows(test, errors)).positions
    scorers = {
        name: sample.stand_in(build_test_scorer(name, out_of_fold, selection, outputs.of(chosen)))
        for name, outputs in scored.items()
    }
    measured = Measurements(scorers, test[chosen], out_of_fold.settings)
    if len(measured.test) < len(test):
        del scorers
        # A scorer of every row takes much memory, so there is one at a time.
        scores = {
            name: score_unweighted(build_test_scorer(name, out_of_fold, selection, one), len(test))
            for name, one in scored.items()
        }
        measured.extend_to(test, scores, sample.counts is not None)
    return measured


def build_test_scorer(
    name: str, out_of_fold: OutOfFold, selection: Selection, scored: Scored
) -> Scorer:
    """Return the scorer of one model's test outputs, or of those of `CONSTANT`."""
    if name == CONSTANT:
        return out_of_fold.target.only(str(selection.metric)).scorer(scored)
    return out_of_fold.scorer(scored, selection.members(name), selection.models[name].calibration)


def pair_test_outputs(
    out_of_fold: OutOfFold, selection: Selection, test: Rows
) -> dict[str, Scored]:
    """Return each model's test outputs with the true values, by name.

    There is also an entry `CONSTANT`, for always predicting the training mean or class shares.
    """
    target, groups = (
        out_of_fold.target,
        assign_groups(test, out_of_fold.training, out_of_fold.settings),
    )
    scored, truth = {}, target.truth(test)
    for name, choice in selection.models.items():
        members = selection.members(name)
        outputs = selection.saved(name, out_of_fold.trained, "test")
        scored[name] = target.as_chosen(choice, test, outputs, groups)
        scored[name].spreads = out_of_fold.spreads(members, TEST_SPREAD)
        scored[name].actual = truth  # one copy serves all
    mean_output = np.average(
        target.ideal(out_of_fold.truth), axis=0, weights=out_of_fold.training.rows.weights
    )
    constant = np.broadcast_to(mean_output, scored[selection.best].outputs.shape)
    if exposure := selection.plan.exposure:
        training = out_of_fold.training.rows
        mean_exposure = np.average(training.column(exposure), weights=training.weights)
        constant = constant * test.column(exposure).to_numpy(float) / mean_exposure
    scored[CONSTANT] = Scored(truth, constant, None, {}, test.weights)
    return scored


def summarise_test_scores(
    name: str, selection: Selection, measured: Measurements
) -> dict[str, Any]:
    """Return a model's test scores, intervals, and comparisons with the best and the baseline."""
    rivals = {"best": selection.best, "baseline": find_baseline_name(selection)}
    return measured.of(name, selection.metric, rivals)


def build_model_entry(
    name: str,
    out_of_fold: OutOfFold,
    selection: Selection,
    scored: dict[str, Scored],
    measured: Measurements,
) -> dict[str, Any]:
    """Return a model's leaderboard entry: its test scores, details and scores by group."""
    model_scored, target = scored[name], out_of_fold.target
    entry = summarise_test_scores(name, selection, measured) | target.details(
        model_scored, selection.models[name]
    )
    for column, groups in model_scored.groups.items():
        attack = with_weights(
            make_attribute_scorer(model_scored.outputs, groups), model_scored.weights
        )
        table = score_unweighted(attack, len(groups)) | target.by_group(model_scored, groups)
        entry.setdefault("groups", {})[column] = sort_groups(table, out_of_fold.training, column)
    return entry


def build_model_tables(
    name: str, out_of_fold: OutOfFold, selection: Selection, scored: dict[str, Scored]
) -> dict[str, Any]:
    """Return the data for one model's figures, with the coverage of its intervals if it has any."""

    def validated() -> Scored:
        """Return the model's out-of-fold outputs with the true values."""
        return Scored(
            out_of_fold.actual,
            out_of_fold.validated(name).outputs,
            None,
            {},
            out_of_fold.row_weights,
        )

    tables = out_of_fold.target.tables(model_scored := scored[name], validated)
    if conformal := selection.models[name].conformal:
        tables["coverage"] = coverage_table(out_of_fold.target, model_scored, conformal)
    return tables


def list_worst_errors(
    worst: pd.DataFrame, selection: Selection, test: Rows, importance: dict[str, Any] | None
) -> Listing:
    """Return a listing of the best model's worst test errors, with each row's values.

    The identifier comes first, then the features by importance, since a wide listing is cut.
    """
    ranks = {name: rank for rank, name in enumerate(importance["columns"] if importance else [])}
    names = sorted(selection.plan.shown_columns, key=lambda name: ranks.get(name, -1))
    cells = test[worst.index.to_numpy()].columns(names)
    title = f"The worst errors of {selection.best} on the test"
    return build_row_listing("errors", title, worst, cells)


def analyse_best_model(
    settings: Settings,
    training: TrainingSet,
    trained: dict[str, Trained],
    selection: Selection,
    test: Rows,
    positions: np.ndarray | slice = slice(None),
) -> dict[str, Any]:
    """Return the best model's learning curve, permutation importance and partial dependence.

    If the data has no columns to shuffle, or too many, the importance is None and there is no
    partial dependence. `test` has the test's rows at `positions`.
    """
    plan = selection.plan_of(best := selection.best)
    tables = {"learning_curve": compute_learning_curve(settings, training, trained, selection)}
    if not has_importance(plan):
        return tables | {"importance": None}
    model, choice = selection.model(best, settings.folder), selection.models[best]
    target = create_target(plan, settings.evaluate)
    outputs = selection.saved(best, trained, "test")[positions]
    test = test.with_features(plan.features)
    importance = permutation_importance(model, selection, target, outputs, test, settings)
    effects: Any = compute_partial_dependence(
        lambda rows: target.answered(choice, model.outputs(rows)),
        plan,
        training.rows.with_features(plan.features),
        importance["columns"],
        settings.seed,
    )
    return tables | {"importance": importance, "effects": effects}


def _misleading_accuracy_warnings(names: list[str], measured: Measurements) -> list[str]:
    """Return a warning for models whose high accuracy is not clearly above the majority class's."""
    scores, resampled = measured.scores, measured.resampled
    if "accuracy" not in scores[CONSTANT]:
        return []
    misleading = [
        f"{name} ({scores[name]['accuracy']:.3f})"
        for name in names
        if scores[name]["accuracy"] >= HIGH_ACCURACY
        and np.percentile(resampled[name]["accuracy"] - resampled[CONSTANT]["accuracy"], 2.5) <= 0
    ]
    if not misleading:
        return []
    return [
        f"Accuracy looks high for {listing(misleading)}, but the test does not show it to be "
        f"better than always giving the majority answer ({scores[CONSTANT]['accuracy']:.3f}). "
        "Judge by balanced_accuracy or f1."
    ]
