"""All that `etabli monitor` found, as one run with a step for each file, for one chart."""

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
    found: dict[str, Any], page_for: Callable[[bool], Path], identity: str, settings: Settings
) -> int:
    """Log the findings and return their step. The same rows and model again keep theirs.

    `page_for` gives the page to log, told whether the store may receive cells of the data.
    """
    with open_store(settings.tracking, settings.folder) as store:
        runs = store.runs(f"tags.`{MARK}` = 'true'")
        tags = {MARK: "true", "mlflow.source.name": "etabli"}
        run = (
            runs[-1]
            if runs
            else store.client.create_run(store.experiment_id, None, tags, "monitor")
        )
        if known := run.data.tags.get(SEEN + identity):
            return int(known)
        run_id, step = run.info.run_id, 1 + sum(key.startswith(SEEN) for key in run.data.tags)
        values = {f"monitor/{safe_key(name)[:200]}": one for name, one in found["scores"].items()}
        values |= {"monitor/rows": found["rows"], "monitor/drifted_columns": len(found["drifted"])}
        if found["predictions"]:
            values["monitor/prediction_drift"] = found["predictions"]["distance"]
        for name, column in list(found["columns"].items())[:MOST_CHARTED_COLUMNS]:
            values[f"drift/{safe_key(name)[:200]}"] = column["distance"]
        log_values(store, run_id, {}, [(key, value, step) for key, value in values.items()])
        store.client.log_artifact(run_id, str(page_for(store.takes_rows)), f"{STEP}{step:03}")
        title = f"{found['data']}, by {found['model']}"[:LONGEST_VALUE]
        marks = [RunTag(f"{STEP}{step:03}", title), RunTag(SEEN + identity, str(step))]
        store.client.log_batch(run_id, tags=marks)
        store.client.set_terminated(run_id)
    return step
