"""What MLflow's page of runs shows first. It depends on names alone, and on no saved view."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

from etabli.tracking.run_contents import ROC, Point, safe_key

# MLflow puts the metrics of one prefix in a section, and sorts the sections by their names, with
# capital letters first.
SECTION = "Key scores"


def link_to_runs(experiment_id: str, has_current: bool) -> str:
    """Return the path of the experiment's charts, filtered to the current runs if there are any."""
    query = {"workflowType": "machine_learning", "compareRunsMode": "CHART"}
    query |= {"searchFilter": "tags.current = 'true'"} if has_current else {}
    return f"/#/experiments/{experiment_id}/runs?{urlencode(query, quote_via=quote)}"


def copy_to_overview(points: list[Point], board: Mapping[str, Any]) -> list[Point]:
    """Return the two metrics to chart first, under names that put them in the first section.

    They are F1 and the ROC curve for a classifier, and otherwise the main score.
    """
    metric, keys = board["metric"] or board["headline"][0], {key for key, *_ in points}
    titles = {
        "test_micro_f1" if "targets" in board else "test_f1": "F1 on the test",
        ROC: "ROC curve on the test",
        f"test_{metric}": f"{metric} on the test",
        f"validation_{metric}": f"{metric} on validation",
    }
    chosen = [key for key in titles if key in keys][:2]
    return [
        (f"{SECTION}/{safe_key(titles[key])}", value, step)
        for key, value, step in points
        if key in chosen
    ]
