"""The lines to add to params.yaml when a criterion on a gap between groups fails."""

import json
from typing import Any

from etabli.models.catalogue import CATALOGUE

REWEIGHTED = [name for name, kind in CATALOGUE.items() if kind.suits_reweighting]
CONSTRAINTS = {
    "equalized_odds_gap": "equalized_odds",
    "demographic_parity_gap": "demographic_parity",
}


def fairness_advice(models: dict[str, Any], best: str) -> list[str]:
    """Unless the leading model, or a fair one that is the best, meets them. In rank order."""
    entry = models[best if "fairness" in models[best] else next(iter(models))]
    failed = (
        one
        for one in entry.get("criteria", [])
        if one["metric"] in CONSTRAINTS and not (one["met_on_validation"] and one["met_on_test"])
    )
    if not (criterion := next(failed, None)) or not (groups := entry.get("groups")):
        return []
    metric = criterion["metric"]
    group = max(groups, key=lambda name: groups[name][metric] or 0)
    tried = {
        one["fairness"]["method"]
        for one in models.values()
        if one.get("fairness", {}).get("constraint") == CONSTRAINTS[metric]
        and group in one["fairness"]["group"]
    }
    if not (method := next((one for one in ("reweight", "thresholds") if one not in tried), None)):
        return []
    name = next(
        one for n in range(len(models) + 1) if (one := f"fair{n + 1 if n else ''}") not in models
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
