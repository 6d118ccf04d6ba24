"""Choosing the best model on validation, and laying out the leaderboard."""

from typing import Any

from etabli.core import layout
from etabli.core.errors import listing
from etabli.data.plan import Plan
from etabli.engine.fairness_advice import fairness_advice
from etabli.engine.selection import Choice, Selection
from etabli.metrics.registry import merit
from etabli.models.catalogue import is_baseline, is_yardstick
from etabli.settings.criteria import Criterion
from etabli.settings.sections import Settings


def in_rank_order(models: dict[str, Choice], metric: str | None) -> list[str]:
    """Ties, and all models where no metric ranks, keep the order of params.yaml."""
    if metric is None:
        return list(models)
    return sorted(models, key=lambda name: -merit(metric, models[name].validation[metric]))


def choose_best(
    models: dict[str, Choice], metric: str | None, require: list[str]
) -> tuple[str, list[str]]:
    """The top model among those that meet every criterion, and a warning if that is no good one."""
    criteria = [Criterion.parse(text) for text in require]
    ranked = [name for name in in_rank_order(models, metric) if not is_yardstick(models[name].kind)]
    for name in ranked:
        if all(one.holds(models[name].validation[one.metric]) for one in criteria):
            return name, _baseline_warnings(name, models, ranked[0], require)
    warning = f"No model meets all criteria ({listing(require)}) on validation."
    return ranked[0], [f"{warning} {ranked[0]} is the best without them."]


def wins_by_default(name: str, models: dict[str, Choice]) -> bool:
    """Whether this one, as the best, has learned nothing, though others were tried."""

    def is_constant(one: str) -> bool:
        return all(is_baseline(models[member].kind) for member in models[one].weights or [one])

    return is_constant(name) and not all(map(is_constant, models))


def beats_baseline(name: str, selection: Selection) -> bool:
    return selection.beats_guessing and not wins_by_default(name, selection.models)


def _baseline_warnings(
    name: str, models: dict[str, Choice], top: str, require: list[str]
) -> list[str]:
    if not wins_by_default(name, models):
        return []
    cause = "No model does better than the baseline on validation"
    if top != name:
        cause = (
            f"The criteria ({listing(require)}) leave nothing better than the baseline: "
            f"{top} scores higher, and fails them"
        )
    return [f"{cause}. The best model, {name}, has learned nothing from the data."]


def leaderboard(
    settings: Settings,
    selection: Selection,
    rows: dict[str, int],
    headline: list[str],
    results: dict[str, dict[str, Any]],
    warnings: list[str],
) -> dict[str, Any]:
    """`results` holds, for each model, its `test` scores and whatever else the task reports."""
    models = {}
    for name in in_rank_order(selection.models, selection.metric):
        entry = selection.models[name].entry() | results[name]
        if settings.evaluate.require:
            entry["criteria"] = [_verdict(text, entry) for text in settings.evaluate.require]
        models[name] = entry
    warnings = [*warnings, *fairness_advice(models, selection.best)]
    plan, scored = selection.plan, results[selection.best]["test"]
    return {
        "format": layout.RESULTS_FORMAT,
        "task": settings.task,
        "metric": selection.metric,
        "best": selection.best,
        **({"best_is_baseline": True} if wins_by_default(selection.best, selection.models) else {}),
        **({} if beats_baseline(selection.best, selection) else {"beats_baseline": False}),
        "rows": rows,
        **_about_targets(plan),
        "headline": [one for one in dict.fromkeys([selection.metric, *headline]) if one in scored],
        "warnings": selection.warnings + warnings,
        "models": models,
    }


def _about_targets(plan: Plan) -> dict[str, Any]:
    if not plan.targets:
        return {"target": None}
    about = {
        one.name: one.model_dump(exclude_defaults=True, exclude={"name"}) for one in plan.targets
    }
    if plan.has_several_targets:
        tags = {"tags": plan.table.tags} if plan.table.tags else {}
        return {"target": ", ".join(plan.table.targets), "targets": about} | tags
    return {"target": plan.target.name} | about[plan.target.name]


def _verdict(text: str, entry: dict[str, Any]) -> dict[str, Any]:
    criterion = Criterion.parse(text)
    met = {
        f"met_on_{part}": bool(criterion.holds(entry[part].get(criterion.metric)))
        for part in ("validation", "test")
    }
    return {"criterion": text, "metric": criterion.metric} | met
