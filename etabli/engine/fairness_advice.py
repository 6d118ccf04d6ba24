"""Advice on what to add to params.yaml when a criterion on disparity between groups fails."""

import json
from typing import Any

from etabli.models.catalogue import CATALOGUE

REWEIGHTED = [name for name, kind in CATALOGUE.items() if kind.suits_reweighting]
CONSTRAINTS = {
    "equalized_odds_gap": "equalized_odds",
    "demographic_parity_gap": "demographic_parity",
}


def suggest_fair_model(models: dict[str, Any], best: str) -> list[str]:
    """Return a message with the YAML for a fair model, if a fairness criterion fails.

    `models` holds the leaderboard's entries in rank order. The model that is judged is the best one
    if it is fair, and otherwise the top-ranked one. The list is empty if that model meets the
    criteria, or if both fairness methods have been tried.
    """
    entry = models[best if "fairness" in models[best] else next(iter(models))]
    failed = (
        verdict
        for verdict in entry.get("criteria", [])
        if verdict["metric"] in CONSTRAINTS
        and not (verdict["met_on_validation"] and verdict["met_on_test"])
    )
    if not (criterion := next(failed, None)) or not (groups := entry.get("groups")):
        return []
    metric = criterion["metric"]
    group = max(groups, key=lambda name: groups[name][metric] or 0)
    tried = {
        model["fairness"]["method"]
        for model in models.values()
        if model.get("fairness", {}).get("constraint") == CONSTRAINTS[metric]
        and group in model["fairness"]["group"]
    }
    if not (
        method := next(
            (candidate for candidate in ("reweight", "thresholds") if candidate not in tried), None
        )
    ):
        return []
    name = next(
        candidate
        for n in range(len(models) + 1)
        if (candidate := f"fair{n + 1 if n else ''}") not in models
    )
    kind = entry["kind"] if entry["kind"] in REWEIGHTED else REWEIGHTED[-1]
    return [
        f"To train for {criterion['criterion']}, add under models in params.yaml:\n"
        f"  {name}:\n"
        f"    kind: {kind}\n"
        "    fairness:\n"
        f"      group: {json.dumps(group, ensure_ascii=False)}\n"
        f"      constraint: {CONSTRAINTS[metric]}\n"
        f"      method: {method}"
    ]
