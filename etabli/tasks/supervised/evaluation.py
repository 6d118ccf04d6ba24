"""Scores on the test rows, their intervals, and what they allow one to say. Nothing is chosen."""

from typing import Any

import numpy as np

from etabli.core.errors import listing
from etabli.core.phrases import figure
from etabli.data.rows import Rows
from etabli.engine.evaluation_outputs import Evaluation, roc_plots, with_their_cells
from etabli.engine.leaderboard import leaderboard
from etabli.engine.measurements import Measurements, groups_of, in_their_order
from etabli.engine.selection import Selection
from etabli.engine.trained import TEST_SPREAD
from etabli.tasks.supervised.coverage import coverage_table
from etabli.tasks.supervised.effects import column_effects
from etabli.tasks.supervised.importance import MOST_COLUMNS, permutation_importance
from etabli.tasks.supervised.learning_curve import learning_curve
from etabli.tasks.supervised.out_of_fold import OutOfFold
from etabli.tasks.supervised.readable_models import readable_models
from etabli.tasks.supervised.target import Scored

CONSTANT = "the constant answer"  # no model can have this name
HIGH_ACCURACY = 0.7
WORST_ERRORS = 16


def evaluate_models(
    fold: OutOfFold, selection: Selection, test: Rows, headline: list[str]
) -> Evaluation:
    settings, target, best = fold.settings, fold.target, selection.best
    actual, groups = target.truth(test), groups_of(test, fold.training, settings)
    scored, scorers = {}, {}
    for name, choice in selection.models.items():
        members = selection.members(name)
        outputs = target.calibrated(fold.saved(members, "test"), choice.calibration)
        spreads = fold.spreads(members, TEST_SPREAD)
        scored[name] = Scored(actual, outputs, choice.threshold, groups, test.weights, spreads)
        scorers[name] = fold.scorer(scored[name], members, choice.calibration)
    usual = np.average(target.ideal(fold.truth), axis=0, weights=fold.training.rows.weights)
    constant = np.broadcast_to(usual, scored[best].outputs.shape)
    scorers[CONSTANT] = target.only(str(selection.metric)).scorer(
        Scored(actual, constant, None, {}, test.weights)
    )
    baseline = next((n for n, one in selection.models.items() if one.kind == "baseline"), CONSTANT)

    measured = Measurements(scorers, test, settings)

    results, tables = {}, {}
    for name, one in scored.items():
        results[name] = measured.of(name, selection.metric, {"best": best, "baseline": baseline})
        results[name] |= target.details(one, selection.models[name])
        if groups:
            results[name]["groups"] = {
                c: in_their_order(target.by_group(one, g), fold.training, c)
                for c, g in groups.items()
            }
        validated = Scored(
            fold.actual, fold.validated(name).outputs, one.threshold, {}, fold.row_weights
        )
        tables[name] = target.tables(one, validated) | fold.trained[name].curves
        if conformal := selection.models[name].conformal:
            tables[name]["coverage"] = coverage_table(target, one, conformal)

    warnings = measured.small_test_warning(target.small_test_reason(actual))
    warnings += _empty_accuracy([name for name in scored if name != baseline], measured)
    rows = {"train": len(fold.truth), "test": len(test)}
    worst = target.mistakes(scored[best]).head(WORST_ERRORS)
    features, modality = test.features.iloc[worst.index], selection.plan.modality
    cells = test[worst.index.to_numpy()].columns(selection.plan.shown_columns)
    captions = [f"is {figure(a)}\nsaid {figure(p)}" for a, p in worst.iloc[:, :2].to_numpy(object)]
    pictures = modality.show(features, captions) if len(worst) else None
    shown = {"mistakes": pictures, "learning_curve": learning_curve(fold, selection)}
    coefficients, trees = readable_models(selection, fold.trained, fold.training, settings.seed)
    for name, tree in trees.items():
        tables[name]["tree"] = tree
    errors = with_their_cells("errors", f"The worst errors of {best} on the test", worst, cells)
    return Evaluation(
        leaderboard(settings, selection, rows, headline, results, warnings),
        {"models": tables} | _reliance(fold, selection, scored[best], test) | shown,
        [*coefficients, errors],
        roc_plots(tables) | target.plots(scored[best]),
    )


def _reliance(fold: OutOfFold, selection: Selection, scored: Scored, test: Rows) -> dict[str, Any]:
    """Which columns the best model relies on, and what the leading ones do to its answer."""
    plan, settings, target = selection.plan, fold.settings, fold.target
    if len(plan.features) > MOST_COLUMNS or not plan.modality.has_columns:
        return {"importance": None}
    model, choice = selection.model(selection.best), selection.models[selection.best]
    importance = permutation_importance(model, selection, target, scored, test, settings)
    effects = column_effects(
        lambda rows: target.calibrated(model.outputs(rows), choice.calibration),
        plan,
        fold.training.rows,
        importance["columns"],
        settings.seed,
    )
    return {"importance": importance, "effects": effects}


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
