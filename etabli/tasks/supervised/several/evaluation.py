"""The test scores of each target and of all together, from the same bootstrap resamples."""

from typing import Any, NamedTuple

import pandas as pd

from etabli.core.results import flat_scores
from etabli.engine.evaluation_outputs import Evaluation, Listing, roc_plots
from etabli.engine.leaderboard import build_leaderboard
from etabli.engine.measurements import Measurements
from etabli.engine.selection import Selection
from etabli.engine.task import Finished
from etabli.metrics import curves
from etabli.metrics.weighted import Scorer
from etabli.tasks.supervised.class_target import ClassTarget
from etabli.tasks.supervised.error_analysis import analyse_errors
from etabli.tasks.supervised.evaluation import (
    WORST_ERRORS,
    analyse_best_model,
    build_model_entry,
    build_model_tables,
    build_test_scorer,
    list_worst_errors,
    pair_test_outputs,
    summarise_test_scores,
)
from etabli.tasks.supervised.out_of_fold import OutOfFold
from etabli.tasks.supervised.several.targets import Part, Targets
from etabli.tasks.supervised.several.views import build_target_out_of_fold, select_rows_with_target
from etabli.tasks.supervised.target import Scored

MOST_DRAWN_TARGETS = 20
DRAWN = ("points", "coverage")  # the best model's tables that are kept for each drawn target
CURVES = {"roc": curves.roc, "precision_recall": curves.precision_recall}


class Alone(NamedTuple):
    """One target's selection, outputs and scorers, on the test rows where it is `known`."""

    known: Any
    fold: OutOfFold
    selection: Selection
    scored: dict[str, Scored]
    scorers: dict[str, Scorer]


def evaluate_targets(finished: Finished, headline: list[str]) -> Evaluation:
    """Score every model on the test, for each target and overall, and return the evaluation."""
    settings, training, trained = finished.settings, finished.training, finished.trained
    selection, test = finished.selection, finished.test
    plan, best, views = selection.plan, selection.best, dict[str, Alone]()
    for index, target in enumerate(plan.targets):
        known, target_rows = select_rows_with_target(target.name, test)
        out_of_fold = build_target_out_of_fold(index, settings, training, trained, known)
        target_selection = selection.of_target(index)
        scored = pair_test_outputs(out_of_fold, target_selection, target_rows)
        scorers = {
            name: build_test_scorer(name, out_of_fold, target_selection, outputs)
            for name, outputs in scored.items()
        }
        views[target.name] = Alone(known, out_of_fold, target_selection, scored, scorers)
    targets = Targets(plan, [view.fold.target for view in views.values()])

    def whole(name: str) -> Scorer:
        """Return this model's scorer over all the targets."""
        numbered = enumerate(views.values())
        return targets.whole(
            [
                Part(index, view.known, view.scored[name], view.scorers[name])
                for index, view in numbered
            ],
            test,
        )

    measured = Measurements(
        {name: whole(name) for name in views[plan.targets[0].name].scorers}, test, settings
    )
    results = {name: summarise_test_scores(name, selection, measured) for name in selection.models}
    for index, (target_name, view) in enumerate(views.items()):
        target_measured = measured.of_target(index)
        for name, choice in view.selection.models.items():
            entry = choice.entry() | build_model_entry(
                name, view.fold, view.selection, view.scored, target_measured
            )
            results[name].setdefault("targets", {})[target_name] = entry
    tables = {name: _average_curves(name, views) | trained[name].curves for name in results}
    target_tables = {
        name: _build_target_tables(view) for name, view in list(views.items())[:MOST_DRAWN_TARGETS]
    }

    rows = {"train": len(training.rows), "test": len(test)}
    board = build_leaderboard(
        settings, selection, rows, headline, results, measured.small_test_warning()
    )
    for name, view in views.items():
        board["targets"][name]["rows"] = {"train": len(view.fold.truth), "test": view.known.sum()}
    best_tables = analyse_best_model(settings, training, trained, selection, test)
    errors = list_worst_errors(
        _find_worst_errors(views, best), selection, test, best_tables["importance"]
    )
    return Evaluation(
        board,
        {"models": tables, "targets": target_tables} | best_tables,
        [
            errors,
            _list_target_scores(results),
            *analyse_errors(
                [(view.fold, view.selection) for view in views.values()][:MOST_DRAWN_TARGETS]
            ),
        ],
        roc_plots(tables),
    )


def _compute_curve(view: Alone, name: str, key: str) -> curves.Curve | None:
    """Return a model's ROC or precision-recall curve for one target, or None if it has none."""
    target = view.fold.target
    return target.curve(view.scored[name], CURVES[key]) if isinstance(target, ClassTarget) else None


def _average_curves(name: str, views: dict[str, Alone]) -> dict[str, Any]:
    """Return a model's ROC and precision-recall curves, macro-averaged over the targets."""
    tables: dict[str, Any] = {}
    for key in CURVES:
        if target_curves := list(
            filter(None, (_compute_curve(view, name, key) for view in views.values()))
        ):
            tables[key] = curves.macro_average(target_curves)
    if "roc" in tables:
        tables["roc_by_percent"] = curves.interpolate_at_percents(tables["roc"], "fpr", "tpr")
    return tables


def _build_target_tables(view: Alone) -> dict[str, Any]:
    """Return one target's figure data: every model's ROC curve, and more for the best model."""
    tables = {name: {"roc": _compute_curve(view, name, "roc")} for name in view.selection.models}
    best_tables = build_model_tables(
        best := view.selection.best, view.fold, view.selection, view.scored
    )
    return tables | {
        best: tables[best] | {key: best_tables[key] for key in DRAWN if key in best_tables}
    }


def _find_worst_errors(views: dict[str, Alone], best: str) -> pd.DataFrame:
    """Return each target's few worst errors, indexed by position among all the test rows."""
    parts = []
    for name, view in views.items():
        errors = view.fold.target.mistakes(view.scored[best]).head(-(-WORST_ERRORS // len(views)))
        errors.insert(0, "target", name)
        parts.append(errors.set_axis(view.known.nonzero()[0][errors.index]))
    return pd.concat(parts)


def _list_target_scores(results: dict[str, dict[str, Any]]) -> Listing:
    """Return a listing with a row of scores for each model and target. It is not in the report."""
    rows = [
        {"model": name, "target": target, "threshold": entry.get("threshold")} | flat_scores(entry)
        for name, model_entry in results.items()
        for target, entry in model_entry["targets"].items()
    ]
    table = pd.DataFrame(rows).dropna(axis=1, how="all")
    return Listing("targets", "Each target's scores", table, is_in_report=False)
