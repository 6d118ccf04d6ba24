"""The best model's score without the columns that are suspected of target leakage."""

from dataclasses import replace
from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.core.terminal import progress
from etabli.data.stored_table import choose_sample
from etabli.engine.fit_guard import guarded_fit
from etabli.engine.task import Finished
from etabli.metrics.weighted import score_unweighted
from etabli.models.fitted import weighted_mean
from etabli.tasks.supervised.target_factory import create_target
from etabli.tasks.supervised.trainer_factory import create_trainer

# A threshold that was tuned with the leaking column would not suit the model without it.
USUAL_THRESHOLD = 0.5


def score_without(suspects: list[str], finished: Finished) -> dict[str, Any]:
    """Fit the best model again without these columns, and return its test score with their names.

    No choice depends on the result. The score is None if the model can't be fitted without the
    columns.
    """
    plan, selection = finished.training.plan, finished.selection
    kept = [
        name for name in plan.features if not set(plan.table.with_sources([name])) & set(suspects)
    ]
    try:
        score = _refit_and_score(kept, finished) if kept else None
    except EtabliError:  # For example, one of the user's steps may read a removed column.
        score = None
    return {"columns": suspects, "metric": selection.metric, "test": score}


def _refit_and_score(features: list[str], finished: Finished) -> float:
    """Fit the best model's members on these features only, and return the blend's test score."""
    settings, selection = finished.settings, finished.selection
    test = finished.test[choose_sample(finished.test.features)].read()
    plan = finished.training.plan.model_copy(update={"features": features})
    rows = finished.training.rows
    reduced_rows = replace(rows, features=rows.features[features])
    training, outputs = replace(finished.training, plan=plan, rows=reduced_rows), []
    members = selection.members(selection.best)
    for name in progress(members, len(members), "Fits without the possible leak"):
        with guarded_fit(settings.seed):
            model = create_trainer(name, settings, training).fit(
                finished.trained[name].record["params"], None
            )
            inputs = selection.models[name].inputs or []
            outputs.append(model.outputs(test.columns(list(dict.fromkeys([*features, *inputs])))))
    blended = weighted_mean(outputs, selection.shares(selection.best))
    evaluate = settings.evaluate
    if isinstance(evaluate.threshold, str):
        evaluate = evaluate.model_copy(update={"threshold": USUAL_THRESHOLD})
    target = create_target(plan, evaluate).only(metric := str(selection.metric))
    scorer = target.tuned_scorer(test, blended, np.zeros(len(test)))
    return score_unweighted(scorer, len(test))[metric]
