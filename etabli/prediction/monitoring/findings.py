"""One pass over the new rows, and what it finds."""

from pathlib import Path
from typing import Any

import numpy as np

from etabli.core.errors import EtabliError, counted, listing
from etabli.core.files import plain
from etabli.data.modality import NewRows
from etabli.data.plan import Plan
from etabli.engine.reference import OnTest, Reference
from etabli.prediction import labelled_rows
from etabli.prediction.monitoring.new_scores import NewScores
from etabli.prediction.monitoring.watches import Watch, target_watch, watch_for
from etabli.prediction.pieces import name_of, pieces_of
from etabli.prediction.predictor import Predictor
from etabli.prediction.references import reference_of, telling_predictions
from etabli.settings.sections import ReadOptions, Settings

FALSE_ALARMS = 0.01  # the chance of any alarm on an unchanged population, shared by all the tests
FEW_ROWS, FEW_DRAWS = 100, 30


def monitor_rows(
    predictor: Predictor, data: NewRows, settings: Settings, options: ReadOptions
) -> dict[str, Any]:
    stored, plan, notes = predictor.stored, predictor.plan, list[str]()
    plan.require("monitor")
    reference = reference_of(stored)
    on_test = reference.test or OnTest()
    reliance = _reliance(reference, on_test, plan)
    watches = {name: watch_for(reference.columns[name], name == plan.time) for name in reliance}
    # The test's predictions are the yardstick, so new rows are put to the model that made those.
    tested = stored.as_scored()
    answers = {name: watch_for(counts) for name, counts in on_test.predictions.items() if tested}
    scores = NewScores(stored, settings) if plan.targets else None
    also = scores.columns if scores else labelled_rows.columns_for_scores(plan, settings)
    count, skipped, warnings = 0, 0, list[str]()
    also = _available(predictor, data, options, also, labelled_rows.filter_columns(plan, settings))
    for _, rows, told in pieces_of(predictor, data, options, also):
        warnings += told
        is_kept = labelled_rows.in_scope(rows, plan, settings)
        count, skipped = count + int(is_kept.sum()), skipped + int((~is_kept).sum())
        if (rows := rows[is_kept]).empty:
            continue
        for name, watch in watches.items():
            watch.add(rows[name])
        outputs = stored.outputs(rows[plan.features])
        if tested and answers:
            compared = outputs if tested is stored else tested.outputs(rows[plan.features])
            for name, column in telling_predictions(tested, compared).items():
                answers[name].add(column)
        if scores:
            scores.add(rows, outputs)
    if not count:
        raise EtabliError(f"{name_of(data)}: no row meets data.where.")
    if skipped:
        notes.append(f"Left out {counted(skipped, 'row')} outside data.where.")
    if count < FEW_ROWS:
        notes.append(f"In only {counted(count, 'row')}, nothing but a large drift can show.")
    dim = [n for n, one in watches.items() if one.independence * one.rows.min() < FEW_DRAWS]
    if plan.group and dim:
        group = "scaffold" if plan.table.columns[plan.group].type == "molecule" else plan.group
        notes.append(
            f"In {listing(dim, 8)}, the rows of one {group} say little more than "
            "one row would, so nothing but a large drift can show."
        )
    targets = {}
    for name, column in scores.targets().items() if scores else ():
        if name in reference.targets and column.count():
            targets[str(name)] = target_watch(reference.targets[str(name)])
            targets[str(name)].add(column.dropna())
    judged = iter(_judged([*watches.values(), *answers.values(), *targets.values()]))
    columns, each, moved = (
        dict(zip(names, judged, strict=False)) for names in (watches, answers, targets)
    )
    # Of several targets, the one that has moved most stands for all.
    predictions = max(
        ({"column": name} | one for name, one in each.items()),
        key=lambda one: (one["drifted"], one["distance"]),
        default={},
    )
    found: dict[str, Any] = {
        "drifted": [name for name, one in columns.items() if one["drifted"]],
        "moved_targets": [name for name, one in moved.items() if one["drifted"]],
        "scores": {},
        "intervals": {},
        "failed_criteria": [],
        "data": name_of(data),
        "rows": count,
        "training_rows": reference.rows,
        "model": stored.title,
        "metric": stored.selection.metric,
        "columns": {name: {"reliance": reliance[name]} | one for name, one in columns.items()},
        "target_columns": moved,
        "predictions": predictions or None,
        **(scores.result(on_test, notes) if scores else {}),
        "notes": notes,
        "warnings": warnings,
    }
    found["not_checked"] = _not_checked(found, plan, reference)
    found["falls"] = found.get("falls") or {}
    # Scores of all targets say nothing beside those of rows that have only some.
    has_all_targets = all(one["scores"] for one in found.get("targets", {}).values())
    found["test_scores"] = on_test.scores if has_all_targets else {}
    headline = on_test.headline or [str(stored.selection.metric)]
    found["headline"] = [metric for metric in headline if metric in found["scores"]]
    causes = ("drifted", "moved_targets", "falls", "failed_criteria")
    found["alarm"] = bool(predictions.get("drifted") or any(found[cause] for cause in causes))
    return dict(plain(found))


def _not_checked(found: dict[str, Any], plan: Plan, reference: Reference) -> list[str]:
    """Say what could have changed without raising an alarm, and why."""
    gaps = []
    if plan.targets and not found["scores"]:
        noun = "target" if plan.has_several_targets else plan.target.name
        gaps.append(f"the score and the target, since no row has a {noun}.")
    elif plan.targets:
        if found["falls"] is None:
            gaps.append("a fall in the score, since the rows are too few or no test score is here.")
        if not reference.targets:
            gaps.append("a move of the target, since the model keeps no distribution of it.")
    if not found["predictions"]:
        gaps.append("the predictions, since those for the test rows are not here.")
    if unwatched := [name for name in plan.inputs if name not in found["columns"]]:
        gaps.append(f"{listing(unwatched, 8)}, whose values the model does not keep.")
    return gaps


def _available(
    predictor: Predictor, data: NewRows, options: ReadOptions, also: list[str], needed: list[str]
) -> list[str]:
    """A query that lacks the file of its labels would still make some up, out of its gaps."""
    try:
        if isinstance(data, Path) and data.is_dir():
            predictor.read(data, options, also)
    except EtabliError:
        return [name for name in needed if name not in predictor.plan.table.targets]
    return also


def _reliance(reference: Reference, on_test: OnTest, plan: Plan) -> dict[str, float | None]:
    """List each column that is watched, with those that the model relies on most first."""
    used = plan.table.with_sources(plan.features)
    reliance: dict[str, Any] = dict.fromkeys(name for name in used if name in reference.columns)
    for feature, drop in on_test.importance.items():  # from the largest down
        for name in plan.table.with_sources([feature]):  # a source matters as its feature does
            if name in reliance and reliance[name] is None:
                reliance[name] = drop
    return dict(sorted(reliance.items(), key=lambda pair: -(pair[1] or 0)))


def _judged(watches: list[Watch]) -> list[dict[str, Any]]:
    tests = [watch.tests() for watch in watches]
    level = FALSE_ALARMS / sum(map(len, tests))
    judged: list[dict[str, Any]] = []
    for watch, own in zip(watches, tests, strict=True):
        sure = [one for one in own if one.shift.p_value <= level]
        changes = [one.change for one in sure if one.shift.size >= one.notable]
        expected = [one.change for one in sure if one.notable == np.inf]
        judged.append(
            {
                "drifted": bool(changes),
                "distance": max(one.shift.size for one in own if one.is_of_all),
                "p_value": own[0].shift.p_value,
                "beyond_chance": bool(sure),
                "changes": changes or [f"{one}, as time goes on" for one in expected[:1]],
                **watch.description(),
            }
        )
    return judged
