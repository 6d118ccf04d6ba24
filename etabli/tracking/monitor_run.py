"""The MLflow run of `etabli monitor`, with a step for each file, so one chart shows them all."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from mlflow.entities import RunTag

from etabli.settings.sections import Settings
from etabli.tracking.run_contents import LONGEST_VALUE, safe_key
from etabli.tracking.runs import log_values
from etabli.tracking.store import open_store

MARK, STEP, SEEN = "etabli.monitor", "step_", "etabli.monitored."
MOST_CHARTED_COLUMNS = 50


def log_findings(
    findings: dict[str, Any], page_for: Callable[[bool], Path], identity: str, settings: Settings
) -> int:
    """Log the findings as a new step of the `monitor` run, and return the step's number.

    If the same rows and model were logged before, return that step and log nothing. `page_for`
    returns the page to log, given whether the store may receive cell values.
    """
    with open_store(settings.tracking, settings.folder) as store:
        runs = store.runs(f"tags.`{MARK}` = 'true'")
        tags = {MARK: "true", "mlflow.source.name": "etabli"}
        run = (
            runs[-1]
            if runs
            else store.client.create_run(store.experiment_id, None, tags, "monitor")
        )
        if logged_step := run.data.tags.get(SEEN + identity):
            return int(logged_step)
        run_id, step = run.info.run_id, 1 + sum(key.startswith(SEEN) for key in run.data.tags)
        values = {
            f"monitor/{safe_key(name)[:200]}": score for name, score in findings["scores"].items()
        }
        values |= {
            "monitor/rows": findings["rows"],
            "monitor/drifted_columns": len(findings["drifted"]),
        }
        if findings["predictions"]:
            values["monitor/prediction_drift"] = findings["predictions"]["distance"]
        for name, column in list(findings["columns"].items())[:MOST_CHARTED_COLUMNS]:
            values[f"drift/{safe_key(name)[:200]}"] = column["distance"]
        log_values(store, run_id, {}, [(key, value, step) for key, value in values.items()])
        store.client.log_artifact(run_id, str(page_for(store.takes_rows)), f"{STEP}{step:03}")
        title = f"{findings['data']}, by {findings['model']}"[:LONGEST_VALUE]
        step_tags = [RunTag(f"{STEP}{step:03}", title), RunTag(SEEN + identity, str(step))]
        store.client.log_batch(run_id, tags=step_tags)
        store.client.set_terminated(run_id)
    return step
