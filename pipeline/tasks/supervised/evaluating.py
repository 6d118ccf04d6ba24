"""Scores on the test rows, their intervals, and what they allow one to say. Nothing is chosen."""

from typing import Any

import numpy as np
import pandas as pd

from pipeline.core.errors import counted, listing
from pipeline.data.readers.cells import as_text
from pipeline.scoring.bootstrap import compare, interval, resample
from pipeline.scoring.weighted import Scores, unweighted
from pipeline.tasks.artifacts import Evaluation, Selection
from pipeline.tasks.preparing import group_units
from pipeline.tasks.ranking import leaderboard
from pipeline.tasks.supervised.importance import permutation_importance
from pipeline.tasks.supervised.selecting import OutOfFold
from pipeline.tasks.supervised.target import Scored

CONSTANT = "the constant answer"  # no model can have this name
FEWEST_TRUSTED_ROWS, FEWEST_TRUSTED_GROUPS = 200, 30
HIGH_ACCURACY = 0.7
WORST_ERRORS, MOST_ERROR_COLUMNS = 10, 30


def evaluate_models(
    fold: OutOfFold, selection: Selection, test: pd.DataFrame, headline: list[str]
) -> Evaluation:
    settings, target, best = fold.settings, fold.target, selection.best
    metric, beta = str(selection.metric), settings.evaluate.beta
    actual, groups = target.truth(test), fold.groups_of(test)
    scored = {
        name: Scored(actual, fold.saved(selection.members(name), "test"), one.threshold, groups)
        for name, one in selection.models.items()
    }
    scorers = {name: fold.scorer(scored[name], selection.members(name)) for name in scored}
    constant = np.broadcast_to(target.ideal(fold.truth).mean(axis=0), scored[best].outputs.shape)
    scorers[CONSTANT] = target.scorer(Scored(actual, constant, None, {}))
    baseline = next((n for n, one in selection.models.items() if one.kind == "baseline"), CONSTANT)

    units = group_units(test, selection.plan.group)
    scores = {name: unweighted(scorer, len(test)) for name, scorer in scorers.items()}
    resampled = resample(scorers, units, settings.evaluate.resamples, settings.seed)

    def against(name: str, other: str) -> dict[str, Any]:
        difference = scores[name][metric] - scores[other][metric]
        return compare(
            metric, difference, resampled[name][metric] - resampled[other][metric], other
        )

    results, tables = {}, {}
    for name, one in scored.items():
        rivals = {"best": best, "baseline": baseline}
        results[name] = {
            "test": scores[name],
            "interval": {key: interval(values) for key, values in resampled[name].items()},
            "comparison": {role: against(name, r) for role, r in rivals.items() if r != name},
            **target.details(one, beta),
        }
        if groups:
            results[name]["groups"] = {c: target.by_group(one, g) for c, g in groups.items()}
        record = fold.trained[name].record
        validated = Scored(fold.actual, fold.validated(name)[0], one.threshold, {})
        tables[name] = target.tables(one, validated) | {
            key: record[key] for key in ("loss_curve", "search") if record.get(key)
        }

    candidates = [name for name in scored if name != baseline]
    warnings = [
        *_small_test(len(test), len(np.unique(units)), target.small_test_reason(actual)),
        *_empty_accuracy(candidates, scores, resampled),
    ]
    rows = {"train": len(fold.truth), "test": len(test)}
    about_best = {
        "importance": permutation_importance(selection, target, scored[best], test, settings),
        "listings": [_worst_errors(target.mistakes(scored[best]), test[selection.plan.features])],
    }
    return Evaluation(
        leaderboard(settings, selection, rows, headline, results, warnings),
        {"models": tables} | about_best,
        target.plots(scored, best),
    )


def _small_test(rows: int, units: int, reason: str | None) -> list[str]:
    if rows < FEWEST_TRUSTED_ROWS:
        reason = counted(rows, "row")
    elif units < FEWEST_TRUSTED_GROUPS:
        reason = counted(units, "group")
    if reason is None:
        return []
    return [
        f"The test has only {reason}: the intervals are rough and may be too narrow. "
        "Trust validation more than small differences on the test."
    ]


def _empty_accuracy(
    names: list[str], scores: dict[str, dict[str, float]], resampled: dict[str, Scores]
) -> list[str]:
    """High accuracy that the majority answer reaches too."""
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
        f"Accuracy looks high for {listing(empty)}, but is no better than always giving the "
        f"majority answer ({scores[CONSTANT]['accuracy']:.3f}). Judge by balanced_accuracy or f1."
    ]


def _worst_errors(mistakes: pd.DataFrame, features: pd.DataFrame) -> dict[str, Any]:
    worst = mistakes.head(WORST_ERRORS)
    rows = features.iloc[worst.index, :MOST_ERROR_COLUMNS]
    cells = zip(rows.index, worst.to_numpy(object), rows.to_numpy(object), strict=True)
    return {
        "id": "errors",
        "title": "The best model's worst errors on the test",
        "columns": ["line", *worst.columns, *rows.columns],
        "rows": [[str(line), *answer, *map(as_text, values)] for line, answer, values in cells],
    }
