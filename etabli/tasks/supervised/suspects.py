"""What the best model scores without the columns that may give the target away."""

from dataclasses import replace
from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.core.terminal import progress
from etabli.engine.fit_guard import guarded_fit
from etabli.engine.task import Finished
from etabli.metrics.weighted import unweighted
from etabli.models.fitted import weighted_mean
from etabli.tasks.supervised.target_factory import target_of
from etabli.tasks.supervised.trainer_factory import trainer_of

USUAL_THRESHOLD = 0.5  # one that was tuned with the leak says nothing of the model without it


def score_without(suspects: list[str], finished: Finished) -> dict[str, Any]:
    """Fit the best model once more without these columns, and score it on the test.

    Nothing is chosen by it. The score is None if the model can't do without the columns.
    """
    plan, selection = finished.training.plan, finished.selection
    kept = [
        name for name in plan.features if not set(plan.table.with_sources([name])) & set(suspects)
    ]
    try:
        score = _score(kept, finished) if kept else None
    except EtabliError:  # such as a step of the user's that reads one of them
        score = None
    return {"columns": suspects, "metric": selection.metric, "test": score}


def _score(features: list[str], finished: Finished) -> float:
    settings, selection, test = finished.settings, finished.selection, finished.test
    plan = finished.training.plan.model_copy(update={"features": features})
    rows = finished.training.rows
    fewer = replace(rows, features=rows.features[features])
    training, outputs = replace(finished.training, plan=plan, rows=fewer), []
    members = selection.members(selection.best)
    for name in progress(members, len(members), "Fits without the possible leak"):
        with guarded_fit(settings.seed):
            model = trainer_of(name, settings, training).fit(
                finished.trained[name].record["params"], None
            )
            inputs = selection.models[name].inputs or []
            outputs.append(model.outputs(test.columns(list(dict.fromkeys([*features, *inputs])))))
    blended = weighted_mean(outputs, selection.shares(selection.best))
    asked = settings.evaluate
    if isinstance(asked.threshold, str):
        asked = asked.model_copy(update={"threshold": USUAL_THRESHOLD})
    target = target_of(plan, asked).only(metric := str(selection.metric))
    scorer = target.tuned_scorer(test, blended, np.zeros(len(test)))
    return unweighted(scorer, len(test))[metric]
