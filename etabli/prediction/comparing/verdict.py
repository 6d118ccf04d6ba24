"""`etabli compare`: both models' scores on the study's metric, with a paired bootstrap interval."""

from typing import Any

import numpy as np

from etabli.core import layout
from etabli.core.custom_code import allow_custom_code
from etabli.core.errors import EtabliError, counted, listing
from etabli.core.files import read_json
from etabli.data.modality import NewRows
from etabli.data.plan import Plan
from etabli.data.tables.readers.table import name_key
from etabli.engine.measurements import Measurements
from etabli.engine.scoring import keep_only_metric
from etabli.metrics.bootstrap import interval, judge_difference
from etabli.prediction.comparing.contest import Contender
from etabli.prediction.comparing.series import prepare_series_contest
from etabli.prediction.comparing.tables import prepare_row_contest
from etabli.prediction.pieces import name_source
from etabli.prediction.recommending.contest import prepare_list_contest
from etabli.prediction.stored_model import StoredModel
from etabli.settings.declarations import TASKS
from etabli.settings.sections import ReadOptions, Settings
from etabli.tasks import create_checked_task, create_task

CONTESTS = {
    "predict": prepare_row_contest,
    "forecast": prepare_series_contest,
    "recommend": prepare_list_contest,
}  # by what the task does


def compare_models(
    a: Contender, b: Contender, settings: Settings, data: NewRows | None, options: ReadOptions
) -> dict[str, Any]:
    """Score both models, and return their scores, an interval of the difference and a verdict.

    The rows are `data`, or else the test rows of the first model whose study's rows are available.
    """
    create_checked_task(settings)
    here = StoredModel.open(settings.folder, refit=False)
    for side in (a, b):
        if (model_subject := _describe_task(side.plan)) != (
            study_subject := _describe_task(here.plan)
        ):
            raise EtabliError(
                f"{side.title} is for {model_subject}, and the study for {study_subject}."
            )
    contest = CONTESTS[TASKS[here.plan.task].use](a, b, here, settings, data, options)
    plan, rows, metric = contest.plan, contest.rows, str(here.selection.metric)
    allow_custom_code(settings.folder)  # the metric may be defined in custom/
    scorers = {
        key: create_task(plan).scorer(
            plan, choice, rows, outputs, keep_only_metric(metric, settings.evaluate)
        )
        for key, (choice, outputs) in zip("ab", contest.entries, strict=True)
    }
    measured = Measurements(scorers, rows, settings)
    scores = {key: measured.scores[key].get(metric, np.nan) for key in "ab"}
    if np.isnan(scores["a"] - scores["b"]):
        raise EtabliError(
            f"{metric} is not defined on the {counted(len(rows), 'row')} that remain."
        )
    bounds = interval(measured.resampled["a"][metric] - measured.resampled["b"][metric])
    caveats = (
        [] if measured.is_conclusive else ["There are too few rows to call either model better."]
    )
    board = settings.folder / layout.LEADERBOARD
    if board.is_file() and (unconfirmed := read_json(board).get("unconfirmed")):
        caveats.append(
            f"The study's scores are unconfirmed: the audit found {listing(unconfirmed)}."
        )
    return {
        "rows": len(rows),
        "learned_rows": contest.learned_rows,
        "unusable_rows": contest.unusable_rows,
        "metric": metric,
        **scores,
        "interval": bounds,
        "verdict": judge_difference(metric, bounds, measured.is_conclusive),
        "a_model": a.title,
        "b_model": b.title,
        "data": "the test" if data is None else name_source(data),
        "notes": list(dict.fromkeys([*contest.notes, *caveats])),
    }


def _describe_task(plan: Plan) -> str:
    """Describe the task and its targets in a phrase, such as "regression of price"."""
    targets = ", ".join(sorted(map(name_key, plan.table.targets)))
    return plan.task + (
        f" of {'the tags of ' if plan.table.tags else ''}{targets}" if targets else ""
    )
