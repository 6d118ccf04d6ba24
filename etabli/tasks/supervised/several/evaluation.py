"""Each target's scores on the test, and those of the whole, from the same resamples."""

from typing import Any, NamedTuple

import pandas as pd

from etabli.core.results import flat_scores
from etabli.engine.evaluation_outputs import Evaluation, Listing, roc_plots
from etabli.engine.leaderboard import leaderboard
from etabli.engine.measurements import Measurements
from etabli.engine.selection import Selection
from etabli.engine.task import Finished
from etabli.metrics import curves
from etabli.metrics.weighted import Scorer
from etabli.tasks.supervised.class_target import ClassTarget
from etabli.tasks.supervised.evaluation import (
    WORST_ERRORS,
    about_the_best,
    entry_of,
    errors_listing,
    scores_of,
    tables_of,
    tested,
)
from etabli.tasks.supervised.out_of_fold import OutOfFold
from etabli.tasks.supervised.several.targets import Part, Targets
from etabli.tasks.supervised.several.views import fold_of_target, rows_with
from etabli.tasks.supervised.target import Scored

MOST_DRAWN_TARGETS = 20
DRAWN = ("points", "coverage")  # of the best model, for each of those
CURVES = {"roc": curves.roc, "precision_recall": curves.precision_recall}


class Alone(NamedTuple):
    """One target, on the test rows that have it."""

    known: Any
    fold: OutOfFold
    selection: Selection
    scored: dict[str, Scored]
    scorers: dict[str, Scorer]


def evaluate_targets(finished: Finished, headline: list[str]) -> Evaluation:
    settings, training, trained = finished.settings, finished.training, finished.trained
    selection, test = finished.selection, finished.test
    plan, best, each = selection.plan, selection.best, dict[str, Alone]()
    for index, target in enumerate(plan.targets):
        known, own = rows_with(target.name, test)
        fold = fold_of_target(index, settings, training, trained, known)
        alone = selection.of_target(index)
        each[target.name] = Alone(known, fold, alone, *tested(fold, alone, own))
    targets = Targets(plan, [one.fold.target for one in each.values()])

    def whole(name: str) -> Scorer:
        numbered = enumerate(each.values())
        return targets.whole(
            [Part(n, o.known, o.scored[name], o.scorers[name]) for n, o in numbered], test
        )

    measured = Measurements(
        {n: whole(n) for n in each[plan.targets[0].name].scorers}, test, settings
    )
    results = {name: scores_of(name, selection, measured) for name in selection.models}
    for index, (target_name, one) in enumerate(each.items()):
        part = measured.of_target(index)
        for name, choice in one.selection.models.items():
            entry = choice.entry() | entry_of(name, one.fold, one.selection, one.scored, part)
            results[name].setdefault("targets", {})[target_name] = entry
    tables = {name: _mean_curves(name, each) | trained[name].curves for name in results}
    drawn = {name: _tables(one) for name, one in list(each.items())[:MOST_DRAWN_TARGETS]}

    rows = {"train": len(training.rows), "test": len(test)}
    board = leaderboard(settings, selection, rows, headline, results, measured.small_test_warning())
    for name, one in each.items():
        board["targets"][name]["rows"] = {"train": len(one.fold.truth), "test": one.known.sum()}
    return Evaluation(
        board,
        {"models": tables, "targets": drawn}
        | about_the_best(settings, training, trained, selection, test),
        [errors_listing(_worst(each, best), selection, test), _scores_listing(results)],
        roc_plots(tables),
    )


def _curve(one: Alone, name: str, key: str) -> curves.Curve | None:
    target = one.fold.target
    return target.curve(one.scored[name], CURVES[key]) if isinstance(target, ClassTarget) else None


def _mean_curves(name: str, each: dict[str, Alone]) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for key in CURVES:
        if drawn := list(filter(None, (_curve(one, name, key) for one in each.values()))):
            tables[key] = curves.macro_average(drawn)
    if "roc" in tables:
        tables["roc_by_percent"] = curves.on_grid(tables["roc"], "fpr", "tpr")
    return tables


def _tables(one: Alone) -> dict[str, Any]:
    tables = {name: {"roc": _curve(one, name, "roc")} for name in one.selection.models}
    every = tables_of(best := one.selection.best, one.fold, one.selection, one.scored)
    return tables | {best: tables[best] | {key: every[key] for key in DRAWN if key in every}}


def _worst(each: dict[str, Alone], best: str) -> pd.DataFrame:
    """A few of each target's, indexed by position among all the test rows."""
    parts = []
    for name, one in each.items():
        own = one.fold.target.mistakes(one.scored[best]).head(-(-WORST_ERRORS // len(each)))
        own.insert(0, "target", name)
        parts.append(own.set_axis(one.known.nonzero()[0][own.index]))
    return pd.concat(parts)


def _scores_listing(results: dict[str, dict[str, Any]]) -> Listing:
    rows = [
        {"model": name, "target": target, "threshold": entry.get("threshold")} | flat_scores(entry)
        for name, whole in results.items()
        for target, entry in whole["targets"].items()
    ]
    table = pd.DataFrame(rows).dropna(axis=1, how="all")
    return Listing("targets", "Each target's scores", table, is_in_report=False)
