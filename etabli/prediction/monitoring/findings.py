"""The single pass over new rows that looks for drift and for falling scores."""

from pathlib import Path
from typing import Any

import numpy as np

from etabli.core.errors import EtabliError, counted, listing
from etabli.core.files import to_json_types
from etabli.data.events.description import EventTable
from etabli.data.modality import NewRows
from etabli.data.plan import Plan
from etabli.data.tables.readers.table import as_text
from etabli.engine.reference import OnTest, Reference
from etabli.prediction import labelled_rows
from etabli.prediction.monitoring.new_scores import NewScores
from etabli.prediction.monitoring.watches import Watch, make_target_watch, make_watch
from etabli.prediction.pieces import name_source, read_pieces
from etabli.prediction.predictor import Predictor
from etabli.prediction.references import load_reference, select_monitored_predictions
from etabli.settings.sections import ReadOptions, Settings

FALSE_ALARMS = 0.01  # the chance of any alarm on an unchanged population, shared by all the tests
FEW_ROWS, FEW_DRAWS = 100, 30


def monitor_rows(
    predictor: Predictor, data: NewRows, settings: Settings, options: ReadOptions
) -> dict[str, Any]:
    """Compare new rows with the model's reference, and return the findings as a plain dict.

    They cover drift in the columns, the predictions and the targets, and the scores if the rows are
    labelled. `alarm` is true if anything drifted, a score fell or a criterion failed.
    """
    stored, plan, notes = predictor.stored, predictor.plan, list[str]()
    plan.require("monitor")
    reference = load_reference(stored)
    on_test = reference.test or OnTest()
    reliance = _rank_by_importance(reference, on_test, plan)
    events = EventTable.of(plan.table)
    growing = [plan.time, *(events.growing if events else ())]
    watches = {name: make_watch(reference.columns[name], name in growing) for name in reliance}
    # New predictions are compared with the test predictions, so the same model must make both.
    tested = stored.as_scored()
    prediction_watches = {
        name: make_watch(counts) for name, counts in on_test.predictions.items() if tested
    }
    scores = NewScores(stored, settings) if plan.targets else None
    also = scores.columns if scores else labelled_rows.list_scoring_columns(plan, settings)
    count, skipped, warnings = 0, 0, list[str]()
    also = _choose_extra_columns(
        predictor, data, options, also, labelled_rows.list_filter_columns(plan, settings)
    )
    for _, rows, piece_notes, _ in read_pieces(predictor, data, options, also):
        warnings += piece_notes
        is_kept = labelled_rows.mask_rows_in_scope(rows, plan, settings)
        count, skipped = count + int(is_kept.sum()), skipped + int((~is_kept).sum())
        if (rows := rows[is_kept]).empty:
            continue
        outputs = stored.outputs(rows[plan.features])
        if scores:
            scores.add(rows, outputs)
        if events and plan.time in rows:  # the earlier cut-offs are there only to be scored
            is_now = (rows[plan.time] == rows[plan.time].max()).to_numpy()
            rows, outputs, count = rows[is_now], outputs[is_now], count - int((~is_now).sum())
        for name, watch in watches.items():
            watch.add(rows[name])
        if tested and prediction_watches:
            compared = outputs if tested is stored else tested.outputs(rows[plan.features])
            for name, column in select_monitored_predictions(tested, compared).items():
                prediction_watches[name].add(column)
    if not count:
        raise EtabliError(f"{name_source(data)}: no row meets data.where.")
    if skipped:
        notes.append(f"Left out {counted(skipped, 'row')} outside data.where.")
    if count < FEW_ROWS:
        notes.append(f"With just {counted(count, 'row')}, only a large drift can be detected.")
    underpowered = [
        n for n, watch in watches.items() if watch.independence * watch.rows.min() < FEW_DRAWS
    ]
    if plan.group and underpowered:
        group = "scaffold" if plan.table.columns[plan.group].type == "molecule" else plan.group
        notes.append(
            f"In {listing(underpowered, 8)}, the rows of one {group} say little more than "
            "one row would, so only a large drift can be detected."
        )
    targets = {}
    for name, column in scores.targets().items() if scores else ():
        if name in reference.targets and column.count():
            targets[str(name)] = make_target_watch(reference.targets[str(name)])
            targets[str(name)].add(column.dropna())
    summaries = iter(
        _judge_drift([*watches.values(), *prediction_watches.values(), *targets.values()])
    )
    columns, prediction_summaries, target_summaries = (
        dict(zip(names, summaries, strict=False))
        for names in (watches, prediction_watches, targets)
    )
    # With several targets, only the predictions that drifted most are reported.
    predictions = max(
        ({"column": name} | summary for name, summary in prediction_summaries.items()),
        key=lambda summary: (summary["drifted"], summary["distance"]),
        default={},
    )
    findings: dict[str, Any] = {
        "drifted": [name for name, summary in columns.items() if summary["drifted"]],
        "moved_targets": [name for name, summary in target_summaries.items() if summary["drifted"]],
        "scores": {},
        "intervals": {},
        "failed_criteria": [],
        "data": name_source(data),
        "rows": count,
        "training_rows": reference.rows,
        "model": stored.title,
        "metric": stored.selection.metric,
        "columns": {
            name: {"reliance": reliance[name]} | summary for name, summary in columns.items()
        },
        "target_columns": target_summaries,
        "predictions": predictions or None,
        **(scores.result(on_test, notes) if scores else {}),
        "notes": notes,
        "warnings": warnings,
    }
    findings["not_checked"] = _list_unchecked(findings, plan, reference)
    findings["falls"] = findings.get("falls") or {}
    # Test scores over all the targets can't be compared with scores over only some of them.
    has_all_targets = all(
        target_result["scores"] for target_result in findings.get("targets", {}).values()
    )
    findings["test_scores"] = on_test.scores if has_all_targets else {}
    headline = on_test.headline or [str(stored.selection.metric)]
    findings["headline"] = [metric for metric in headline if metric in findings["scores"]]
    causes = ("drifted", "moved_targets", "falls", "failed_criteria")
    findings["alarm"] = bool(predictions.get("drifted") or any(findings[cause] for cause in causes))
    return dict(to_json_types(findings))


def _list_unchecked(findings: dict[str, Any], plan: Plan, reference: Reference) -> list[str]:
    """List what could have changed without raising an alarm, each with the reason."""
    unchecked = []
    if plan.targets and not findings["scores"]:
        noun = "target" if plan.has_several_targets else plan.target.name
        reason = f"no row has a {noun}"
        if plan.gap:
            reason = (
                f"no {plan.time} after {plan.last_time} has a {noun} yet. It is known "
                f"{as_text(plan.gap)} later"
            )
        unchecked.append(f"the score and the target, since {reason}.")
    elif plan.targets:
        if findings["falls"] is None:
            unchecked.append("a fall in the score, since there are too few rows or no test score.")
        if not reference.targets:
            unchecked.append("drift of the target, since the model does not keep its distribution.")
    if not findings["predictions"]:
        unchecked.append("the predictions, since those for the test rows are not available.")
    if unwatched := [name for name in plan.inputs if name not in findings["columns"]]:
        unchecked.append(f"{listing(unwatched, 8)}, whose values the model does not keep.")
    return unchecked


def _choose_extra_columns(
    predictor: Predictor, data: NewRows, options: ReadOptions, also: list[str], needed: list[str]
) -> list[str]:
    """Return the extra columns to read: `also`, or only the `needed` non-targets if that fails.

    A query over a folder that lacks the file of labels would otherwise still compute labels, from
    missing values.
    """
    try:
        if isinstance(data, Path) and data.is_dir():
            predictor.read(data, options, also)
    except EtabliError:
        return [name for name in needed if name not in predictor.plan.table.targets]
    return also


def _rank_by_importance(
    reference: Reference, on_test: OnTest, plan: Plan
) -> dict[str, float | None]:
    """Return the importance of each monitored column, largest first. It is None if unknown."""
    used = plan.table.with_sources(plan.features)
    reliance: dict[str, Any] = dict.fromkeys(name for name in used if name in reference.columns)
    for feature, drop in on_test.importance.items():  # the most important comes first
        for name in plan.table.with_sources([feature]):  # a source gets its feature's value
            if name in reliance and reliance[name] is None:
                reliance[name] = drop
    return dict(sorted(reliance.items(), key=lambda pair: -(pair[1] or 0)))


def _judge_drift(watches: list[Watch]) -> list[dict[str, Any]]:
    """Run the drift tests of every watch, and return one summary for each watch.

    The significance level is divided among all the tests (Bonferroni). A column has drifted only if
    a change is both significant and large enough to matter.
    """
    tests = [watch.tests() for watch in watches]
    level = FALSE_ALARMS / sum(map(len, tests))
    summaries: list[dict[str, Any]] = []
    for watch, watch_tests in zip(watches, tests, strict=True):
        significant = [test for test in watch_tests if test.shift.p_value <= level]
        changes = [test.change for test in significant if test.shift.size >= test.notable]
        expected = [test.change for test in significant if test.notable == np.inf]
        summaries.append(
            {
                "drifted": bool(changes),
                "distance": max(test.shift.size for test in watch_tests if test.is_of_all),
                "p_value": watch_tests[0].shift.p_value,
                "beyond_chance": bool(significant),
                "changes": changes or [f"{change}, as time goes on" for change in expected[:1]],
                **watch.description(),
            }
        )
    return summaries
