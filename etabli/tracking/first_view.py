"""The view that `etabli ui` links to: the current runs, with the few charts that compare them."""

import json
from collections.abc import Mapping
from typing import Any

from etabli.tracking.run_contents import ROC
from etabli.tracking.store import Store

# MLflow's Share button saves a view in a tag like this, in a format that its interface defines.
KEY, TAG = "etabli", "mlflow.sharedViewState."
PAGE = "/#/experiments/{}/runs?workflowType=machine_learning&compareRunsMode=CHART"
SECTION = "Overview"


def prepare_page(store: Store, board: Mapping[str, Any] | None) -> str:
    """Return the path of the experiment's page in MLflow's interface.

    Given a leaderboard, first save a view of the current runs in the store, and link to that view.
    """
    page = PAGE.format(store.experiment_id)
    if board is None:
        return page
    view = json.dumps(_build_view(board))
    if store.client.get_experiment(store.experiment_id).tags.get(TAG + KEY) != view:
        store.client.set_experiment_tag(store.experiment_id, TAG + KEY, view)
    return f"{page}&viewStateShareKey={KEY}"


def _build_view(board: Mapping[str, Any]) -> dict[str, Any]:
    """Return MLflow's view state for the current runs in rank order, with charts of main scores."""
    metric, scores = board["metric"], board["models"][board["best"]]["test"]
    sort_key = f"validation_{metric}" if metric else f"test_{board['headline'][0]}"
    f1 = ["micro_f1"] if "targets" in board else ["f1"]
    test_keys = [
        f"test_{name}" for name in (*f1, *board["headline"]) if scores.get(name) is not None
    ]
    bars = list(dict.fromkeys([sort_key, *test_keys]))
    has_curves = scores.get("roc_auc") is not None
    charts = [_build_chart("BAR", key) for key in bars[: 2 if has_curves else 3]]
    if has_curves:
        line_options = {
            "xAxisKey": "step",
            "scaleType": "linear",
            "lineSmoothness": 0,
            "displayPoints": False,
        }
        charts.append(_build_chart("LINE", ROC) | line_options)
    section = {"uuid": KEY, "name": SECTION, "display": True, "isReordered": True}
    return {
        "searchFilter": "tags.current = 'true'",
        "orderByKey": f"metrics.`{sort_key}`",
        "orderByAsc": bool(metric) and _is_ascending(board["models"], metric),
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


def _is_ascending(models: dict[str, Any], metric: str) -> bool:
    """Return whether the validation score rises down the leaderboard, so that lower is better.

    Reading this from the ranking works for any metric, including the user's own.
    """
    scores = [entry["validation"][metric] for entry in models.values()]
    first, *_, last = 2 * [score for score in scores if score is not None] or [0, 0]
    return bool(first < last)


def _build_chart(type_: str, metric: str) -> dict[str, Any]:
    """Return MLflow's description of a "BAR" or "LINE" chart of one metric."""
    identity = {"uuid": f"{KEY}-{metric}", "metricSectionId": KEY, "displayName": metric}
    return identity | {"type": type_, "metricKey": metric, "isGenerated": False, "deleted": False}
