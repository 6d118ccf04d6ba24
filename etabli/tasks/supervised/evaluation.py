"""Scores on the test rows, their intervals, and what they allow one to say. Nothing is chosen."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import listing
from etabli.core.phrases import figure
from etabli.data.rows import Rows
from etabli.engine.evaluation_outputs import Evaluation, Listing, roc_plots, with_their_cells
from etabli.engine.leaderboard import leaderboard
from etabli.engine.measurements import Measurements, groups_of, in_their_order
from etabli.engine.selection import Selection
from etabli.engine.trained import TEST_SPREAD, Trained
from etabli.engine.training_set import TrainingSet
from etabli.metrics.attributes import attribute_scorer
from etabli.metrics.weighted import Scorer, unweighted, with_weights
from etabli.models.catalogue import is_baseline
from etabli.settings.sections import Settings
from etabli.tasks.supervised.coverage import coverage_table
from etabli.tasks.supervised.effects import column_effects
from etabli.tasks.supervised.importance import has_importance, permutation_importance
from etabli.tasks.supervised.learning_curve import learning_curve
from etabli.tasks.supervised.out_of_fold import OutOfFold
from etabli.tasks.supervised.readable_models import readable_models
from etabli.tasks.supervised.target import Scored
from etabli.tasks.supervised.target_factory import target_of

CONSTANT = "the constant answer"  # no model can have this name
HIGH_ACCURACY = 0.7
WORST_ERRORS = 16


def evaluate_models(
    fold: OutOfFold, selection: Selection, test: Rows, headline: list[str]
) -> Evaluation:
    settings, target, best = fold.settings, fold.target, selection.best
    scored, scorers = tested(fold, selection, test)
    measured = Measurements(scorers, test, settings)
    results = {name: entry_of(name, fold, selection, scored, measured) for name in selection.models}
    tables = {n: tables_of(n, fold, selection, scored) | fold.trained[n].curves for n in results}

    warnings = measured.small_test_warning(target.small_test_reason(scored[best].actual))
    warnings += _empty_accuracy([n for n in results if n != baseline_of(selection)], measured)
    rows = {"train": len(fold.truth), "test": len(test)}
    worst = target.mistakes(scored[best]).head(WORST_ERRORS)
    features, modality = test.features.iloc[worst.index], selection.plan.modality
    captions = [f"is {figure(a)}\nsaid {figure(p)}" for a, p in worst.iloc[:, :2].to_numpy(object)]
    shown = {"mistakes": modality.show(features, captions) if len(worst) else None}
    shown |= about_the_best(settings, fold.training, fold.trained, selection, test)
    coefficients, trees = readable_models(selection, fold.trained, fold.training, settings)
    for name, tree in trees.items():
        tables[name]["tree"] = tree
    return Evaluation(
        leaderboard(settings, selection, rows, headline, results, warnings),
        {"models": tables} | shown,
        [*coefficients, errors_listing(worst, selection, test)],
        roc_plots(tables) | target.plots(scored[best]),
    )


def baseline_of(selection: Selection) -> str:
    return next((n for n, one in selection.models.items() if is_baseline(one.kind)), CONSTANT)


def tested(
    fold: OutOfFold, selection: Selection, test: Rows
) -> tuple[dict[str, Scored], dict[str, Scorer]]:
    """Every model's answers with their scorer, and those of the constant answer."""
    target, groups = fold.target, groups_of(test, fold.training, fold.settings)
    scored, scorers = {}, {}
    for name, choice in selection.models.items():
        members = selection.members(name)
        outputs = selection.saved(name, fold.trained, "test")
        scored[name] = target.as_chosen(choice, test, outputs, groups)
        scored[name].spreads = fold.spreads(members, TEST_SPREAD)
        scorers[name] = fold.scorer(scored[name], members, choice.calibration)
    usual = np.average(target.ideal(fold.truth), axis=0, weights=fold.training.rows.weights)
    constant = np.broadcast_to(usual, scored[selection.best].outputs.shape)
    scored[CONSTANT] = Scored(target.truth(test), constant, None, {}, test.weights)
    scorers[CONSTANT] = target.only(str(selection.metric)).scorer(scored[CONSTANT])
    return scored, scorers


def scores_of(name: str, selection: Selection, measured: Measurements) -> dict[str, Any]:
    rivals = {"best": selection.best, "baseline": baseline_of(selection)}
    return measured.of(name, selection.metric, rivals)


def entry_of(
    name: str,
    fold: OutOfFold,
    selection: Selection,
    scored: dict[str, Scored],
    measured: Measurements,
) -> dict[str, Any]:
    own, target = scored[name], fold.target
    entry = scores_of(name, selection, measured) | target.details(own, selection.models[name])
    for column, groups in own.groups.items():
        attack = with_weights(attribute_scorer(own.outputs, groups), own.weights)
        table = unweighted(attack, len(groups)) | target.by_group(own, groups)
        entry.setdefault("groups", {})[column] = in_their_order(table, fold.training, column)
    return entry


def tables_of(
    name: str, fold: OutOfFold, selection: Selection, scored: dict[str, Scored]
) -> dict[str, Any]:
    def validated() -> Scored:
        return Scored(fold.actual, fold.validated(name).outputs, None, {}, fold.row_weights)

    tables = fold.target.tables(own := scored[name], validated)
    if conformal := selection.models[name].conformal:
        tables["coverage"] = coverage_table(fold.target, own, conformal)
    return tables


def errors_listing(worst: pd.DataFrame, selection: Selection, test: Rows) -> Listing:
    cells = test[worst.index.to_numpy()].columns(selection.plan.shown_columns)
    title = f"The worst errors of {selection.best} on the test"
    return with_their_cells("errors", title, worst, cells)


def about_the_best(
    settings: Settings,
    training: TrainingSet,
    trained: dict[str, Trained],
    selection: Selection,
    test: Rows,
) -> dict[str, Any]:
    """Whether more rows would help it, which columns it relies on, and what those do."""
    plan = selection.plan_of(best := selection.best)
    found = {"learning_curve": learning_curve(settings, training, trained, selection)}
    if not has_importance(plan):
        return found | {"importance": None}
    model, choice = selection.model(best, settings.folder), selection.models[best]
    target = target_of(plan, settings.evaluate)
    outputs = selection.saved(best, trained, "test")
    test = test.with_features(plan.features)
    importance = permutation_importance(model, selection, target, outputs, test, settings)
    effects: Any = column_effects(
        lambda rows: target.answered(choice, model.outputs(rows)),
        plan,
        training.rows.with_features(plan.features),
        importance["columns"],
        settings.seed,
    )
    return found | {"importance": importance, "effects": effects}


def _empty_accuracy(names: list[str], measured: Measurements) -> list[str]:
    """High accuracy that the majority answer may well reach too."""
    scores, resampled = measured.scores, measured.resampled
    if "accuracy" not in scores[CONSTANT]:
        return []
    empty = [
        f"{name} ({scores[name]['accuracy']:.3f})"
        for name in names
        if scores[name]["accuracy"] >= HIGH_ACCURACY
        and np.percentile(resampled[name]["accuracy"] - resampled[CONSTANT]["accuracy"], 2.5) <= 0
    ]
    if not empty:
        return []
    return [
        f"Accuracy looks high for {listing(empty)}, but the test does not show it to be better "
        f"than always giving the majority answer ({scores[CONSTANT]['accuracy']:.3f}). "
        "Judge by balanced_accuracy or f1."
    ]
