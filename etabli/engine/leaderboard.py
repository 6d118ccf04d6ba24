"""Choosing the best model on validation, and laying out the leaderboard."""

from typing import Any

from etabli.core import layout
from etabli.core.errors import listing
from etabli.data.plan import Plan
from etabli.engine.fairness_advice import suggest_fair_model
from etabli.engine.selection import Choice, Selection
from etabli.metrics.registry import compute_merit
from etabli.models.catalogue import is_baseline, is_yardstick
from etabli.settings.criteria import Criterion
from etabli.settings.sections import Settings


def rank_models(models: dict[str, Choice], metric: str | None) -> list[str]:
    """List the models' names from the best validation score to the worst.

    Tied models keep the order of params.yaml, as all models do if `metric` is None.
    """
    if metric is None:
        return list(models)
    return sorted(models, key=lambda name: -compute_merit(metric, models[name].validation[metric]))


def choose_best(
    models: dict[str, Choice], metric: str | None, require: list[str]
) -> tuple[str, list[str]]:
    """Return the name of the top-ranked model that meets every criterion, and any warnings.

    If no model meets them, the top-ranked one is returned with a warning. There is also a warning
    if the winner is no more than the baseline. Kinds that exist only for comparison never win,
    and neither does a model without a monotonic constraint if another has one.
    """
    criteria = [Criterion.parse(text) for text in require]
    ranked = [name for name in rank_models(models, metric) if not is_yardstick(models[name].kind)]
    # The user who constrains a model relies on the constraint in the model that is used.
    if any(choice.monotone for choice in models.values()):
        eligible = [one for one in ranked if models[one].monotone or is_baseline(models[one].kind)]
        if eligible != ranked:
            best, warnings = choose_best({name: models[name] for name in eligible}, metric, require)
            note = f"{ranked[0]} ranks first, but is not chosen: it has no monotonic constraint."
            return best, warnings + [note] * (ranked[0] not in eligible)
    for name in ranked:
        if all(
            criterion.holds(models[name].validation[criterion.metric]) for criterion in criteria
        ):
            return name, _baseline_warnings(name, models, ranked[0], require)
    warning = f"No model meets all criteria ({listing(require)}) on validation."
    return ranked[0], [f"{warning} {ranked[0]} is the best if the criteria are ignored."]


def wins_by_default(name: str, models: dict[str, Choice]) -> bool:
    """Return whether this model is only a baseline, although the study has models that are not."""

    def is_constant(model_name: str) -> bool:
        """Return whether the model is a baseline, or an ensemble of baselines only."""
        return all(
            is_baseline(models[member].kind)
            for member in models[model_name].weights or [model_name]
        )

    return is_constant(name) and not all(map(is_constant, models))


def beats_baseline(name: str, selection: Selection) -> bool:
    """Return whether some model beats guessing, and this one is not merely the baseline."""
    return selection.beats_guessing and not wins_by_default(name, selection.models)


def _baseline_warnings(
    name: str, models: dict[str, Choice], top: str, require: list[str]
) -> list[str]:
    """Return a warning with the cause if the chosen model is only a baseline, else nothing."""
    if not wins_by_default(name, models):
        return []
    cause = "No model does better than the baseline on validation"
    if top != name:
        cause = (
            f"The criteria ({listing(require)}) leave nothing better than the baseline: "
            f"{top} scores higher, and fails them"
        )
    return [f"{cause}. The best model, {name}, has learned nothing from the data."]


def build_leaderboard(
    settings: Settings,
    selection: Selection,
    rows: dict[str, int],
    headline: list[str],
    results: dict[str, dict[str, Any]],
    warnings: list[str],
) -> dict[str, Any]:
    """Build the leaderboard, with the models in rank order and the verdict on each criterion.

    `results` holds, for each model, its `test` scores and whatever else the task reports.
    """
    models = {}
    for name in rank_models(selection.models, selection.metric):
        entry = selection.models[name].entry() | results[name]
        if settings.evaluate.require:
            entry["criteria"] = [
                _judge_criterion(text, entry) for text in settings.evaluate.require
            ]
        models[name] = entry
    warnings = [*warnings, *suggest_fair_model(models, selection.best)]
    plan, test_scores = selection.plan, results[selection.best]["test"]
    return {
        "format": layout.RESULTS_FORMAT,
        "task": settings.task,
        "metric": selection.metric,
        "best": selection.best,
        **({"best_is_baseline": True} if wins_by_default(selection.best, selection.models) else {}),
        **({} if beats_baseline(selection.best, selection) else {"beats_baseline": False}),
        "rows": rows,
        **_describe_targets(plan),
        "headline": [
            metric
            for metric in dict.fromkeys([selection.metric, *headline])
            if metric in test_scores
        ],
        "warnings": selection.warnings + warnings,
        "models": models,
    }


def _describe_targets(plan: Plan) -> dict[str, Any]:
    """Return the leaderboard's entries that describe the target or targets."""
    if not plan.targets:
        return {"target": None}
    descriptions = {
        target.name: target.model_dump(exclude_defaults=True, exclude={"name"})
        for target in plan.targets
    }
    if plan.has_several_targets:
        tags = {"tags": plan.table.tags} if plan.table.tags else {}
        return {"target": ", ".join(plan.table.targets), "targets": descriptions} | tags
    return {"target": plan.target.name} | descriptions[plan.target.name]


def _judge_criterion(text: str, entry: dict[str, Any]) -> dict[str, Any]:
    """Return whether a model's entry meets a criterion, on validation and on the test."""
    criterion = Criterion.parse(text)
    met = {
        f"met_on_{part}": bool(criterion.holds(entry[part].get(criterion.metric)))
        for part in ("validation", "test")
    }
    return {"criterion": text, "metric": criterion.metric} | met
