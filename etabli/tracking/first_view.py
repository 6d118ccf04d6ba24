"""The view that `etabli ui` links to: the current runs, with the few charts that compare them."""

import json
from collections.abc import Mapping
from typing import Any

from etabli.tracking.run_contents import ROC
from etabli.tracking.store import Store

# MLflow's Share button keeps a view in such a tag. Its layout is the interface's own.
KEY, TAG = "etabli", "mlflow.sharedViewState."
PAGE = "/#/experiments/{}/runs?workflowType=machine_learning&compareRunsMode=CHART"
SECTION = "Overview"


def page_of(store: Store, board: Mapping[str, Any] | None) -> str:
    page = PAGE.format(store.experiment_id)
    if board is None:
        return page
    view = json.dumps(_view(board))
    if store.client.get_experiment(store.experiment_id).tags.get(TAG + KEY) != view:
        store.client.set_experiment_tag(store.experiment_id, TAG + KEY, view)
    return f"{page}&viewStateShareKey={KEY}"


def _view(board: Mapping[str, Any]) -> dict[str, Any]:
    metric, scores = board["metric"], board["models"][board["best"]]["test"]
    first = f"validation_{metric}" if metric else f"test_{board['headline'][0]}"
    f1 = ["micro_f1"] if "targets" in board else ["f1"]
    further = [f"test_{one}" for one in (*f1, *board["headline"]) if scores.get(one) is not None]
    bars = list(dict.fromkeys([first, *further]))
    has_curves = scores.get("roc_auc") is not None
    charts = [_chart("BAR", key) for key in bars[: 2 if has_curves else 3]]
    if has_curves:
        look = {
            "xAxisKey": "step",
            "scaleType": "linear",
            "lineSmoothness": 0,
            "displayPoints": False,
        }
        charts.append(_chart("LINE", ROC) | look)
    section = {"uuid": KEY, "name": SECTION, "display": True, "isReordered": True}
    return {
        "searchFilter": "tags.current = 'true'",
        "orderByKey": f"metrics.`{first}`",
        "orderByAsc": bool(metric) and _rises(board["models"], metric),
        "selectedColumns": [
            *(f"metrics.`{key}`" for key in bars),
            *(f"tags.`{key}`" for key in ("best", "changed", "dirty")),
            *(f"attributes.`{key}`" for key in ("Dataset", "Models")),
        ],
        "runsHiddenMode": "SHOW_ALL",
        "compareRunCharts": charts,
        "compareRunSections": [section | {"columns": 3, "cardHeight": 360}],
        "isAccordionReordered": True,
    }


def _rises(models: dict[str, Any], metric: str) -> bool:
    """Down the leaderboard, which is so for a metric of any direction, the user's own too."""
    scores = [one["validation"][metric] for one in models.values()]
    first, *_, last = 2 * [one for one in scores if one is not None] or [0, 0]
    return bool(first < last)


def _chart(type_: str, metric: str) -> dict[str, Any]:
    about = {"uuid": f"{KEY}-{metric}", "metricSectionId": KEY, "displayName": metric}
    return about | {"type": type_, "metricKey": metric, "isGenerated": False, "deleted": False}
