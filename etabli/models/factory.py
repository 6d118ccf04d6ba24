"""Functions that turn a model's settings into an estimator, or raise an error about a setting."""

import inspect
import re
from dataclasses import replace
from typing import Any

from etabli.compatibility.names import current_path
from etabli.core.custom_code import import_object
from etabli.core.errors import EtabliError, choices
from etabli.models import capabilities
from etabli.models.catalogue import (
    CATALOGUE,
    CHAIN,
    MANY_NEIGHBOURS,
    PREFERRED,
    PRIVATE,
    Kind,
    SearchSpace,
    is_ensemble,
    kinds_for,
)
from etabli.settings.declarations import SUPERVISED
from etabli.settings.sections import ModelSettings, Range

# Estimators from other libraries declare no cost, so those that compare every pair of rows are
# recognised by name. Each pattern maps to the number of rows from which a fit is slow.
QUADRATIC = {
    re.compile("Neighbors|Spreading|Propagation|LocalOutlierFactor|MeanShift"): MANY_NEIGHBOURS,
    re.compile("^(Nu|OneClass)?SV[CRM]$|GaussianProcess|KernelRidge|KernelPCA"): 10_000,
}


def unwrap_chain(model: ModelSettings, task: str) -> ModelSettings:
    """Return the settings of a chain's base model, or any other model's settings unchanged."""
    if model.kind != CHAIN or CHAIN not in kinds_for(task):
        return model
    params = CATALOGUE[CHAIN].defaults_for(task) | model.params
    base = str(params.pop("base"))
    if base == CHAIN or is_ensemble(base) or (base in CATALOGUE and CATALOGUE[base].needs):
        raise EtabliError(f"{base} can't be the base of a chain. Try gradient_boosting.")
    return model.model_copy(update={"kind": base, "params": params})


def resolve_kind(model: ModelSettings, task: str) -> Kind:
    """Return the model's `Kind`, adjusted for privacy or fairness. Refuse an unknown kind.

    A chain gives the kind of its base model, and an import path gives a minimal `Kind`.
    """
    model = unwrap_chain(model, task)
    if model.kind in kinds_for(task):
        kind = CATALOGUE[model.kind]
        if model.privacy:
            return replace(kind, estimators=PRIVATE, bagged_in=())
        is_extended = (
            model.monotone or "loss" in model.params or "cv" in map(str, model.params.values())
        )
        if is_extended and task in kind.extended:
            kind = replace(kind, estimators=kind.extended)
        # An average of bagged fits would not meet the fairness constraint.
        return replace(kind, bagged_in=()) if model.fairness else kind
    if "." in model.kind:
        name = model.kind.rpartition(".")[2]
        quadratic_from = next(
            (slow_from for pattern, slow_from in QUADRATIC.items() if pattern.search(name)), None
        )
        return Kind(
            "an estimator named by its import path",
            {task: model.kind},
            quadratic_from=quadratic_from,
        )
    raise EtabliError(
        f"{model.kind!r} is not a kind of {task} model. {choices(model.kind, kinds_for(task))} "
        "An estimator's import path works too."
    )


def resolve_params(model: ModelSettings, task: str) -> dict[str, Any]:
    """Return the model's hyperparameters: the kind's defaults, overridden by the user's.

    A private model gets only its hidden layers and the training settings under `privacy`.
    """
    params = resolve_kind(model, task).defaults_for(task) | unwrap_chain(model, task).params
    if not model.privacy:
        return params
    schedule = model.privacy.model_dump(exclude={"bounds", "categories"}, exclude_none=True)
    return {"hidden": params.get("hidden", [])} | schedule


def resolve_search_space(model: ModelSettings, task: str) -> SearchSpace:
    """Return the user's search space if there is one, or else the kind's default space.

    The default space leaves out the hyperparameters that the user has changed from their defaults.
    """
    if model.search and model.search.space:
        return model.search.space
    model, kind = unwrap_chain(model, task), resolve_kind(model, task)
    changed = [
        k for k, v in model.params.items() if v not in (kind.defaults_for(task).get(k, ...), "cv")
    ]
    return {name: values for name, values in kind.space.items() if name not in changed}


def import_estimator_class(path: str) -> type:
    """Import the class at this path, and refuse it unless it has `fit` and `get_params`."""
    candidate = import_object(current_path(path))
    if not inspect.isclass(candidate) or not all(
        hasattr(candidate, method) for method in ("fit", "get_params")
    ):
        raise EtabliError(f"{path} is not a scikit-learn estimator: it needs fit and get_params.")
    return candidate


def import_model_class(model: ModelSettings, task: str) -> type:
    """Import and return the estimator class of a model for a task."""
    return import_estimator_class(resolve_kind(model, task).estimators[task])


def build_estimator(path: str, params: dict[str, Any], context: dict[str, Any]) -> Any:
    """Return an unfitted estimator of the class at `path`, with these hyperparameters.

    `context` holds values that the study supplies, such as the seed. Each is set only if the
    estimator accepts it and `params` does not set it.
    """
    estimator = import_estimator_class(path)(**params)
    accepted = estimator.get_params(deep=False)
    supplied = {k: v for k, v in context.items() if k in accepted and k not in params}
    if not type(estimator).__module__.startswith("etabli."):
        for name in ("device", "input_shape"):  # these mean something else in other libraries
            supplied.pop(name, None)
    return estimator.set_params(**supplied)


def check_params(model: ModelSettings, task: str, key: str) -> None:
    """Refuse an unknown hyperparameter or an invalid value, without fitting anything.

    The search space is checked too. `key` is the name of the model's setting, for messages.
    """
    if model.privacy and model.params.get("loss") not in (
        None,
        "mse",
        "cross_entropy",
        "mae",
        "huber",
    ):
        raise EtabliError(f"{key}.params.loss: a private model can't take this loss. Remove it.")
    if model.privacy:  # a private model uses only the hidden layers of its params
        model = model.model_copy(update={"privacy": None})
    model, kind = unwrap_chain(model, task), resolve_kind(model, task)
    path = kind.estimators[task]
    if not path:
        _check_names(
            model.params, [*kind.defaults, *[PREFERRED] * (task in SUPERVISED)], f"{key}.params"
        )
        if not isinstance(model.params.get(PREFERRED, True), bool):
            raise EtabliError(f"{key}.params.{PREFERRED}: write true or false.")
        if not isinstance(rounds := resolve_params(model, task)["rounds"], int) or rounds < 1:
            raise EtabliError(f"{key}.params.rounds: write a whole number above 0.")
        return
    try:
        factory = import_estimator_class(path)
    except EtabliError as error:
        raise EtabliError(f"{key}.kind: {error}") from None
    space = resolve_search_space(model, task) if model.search else {}
    if model.search and not space:
        raise EtabliError(
            f"{key}.search: nothing is left to search, because this kind has no default search "
            f"space or params fixes all of it. List hyperparameters in {key}.search.space."
        )
    signature = inspect.signature(factory).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.values()):
        _check_names(model.params, list(signature), f"{key}.params")
        _check_names(space, list(signature), f"{key}.search.space")
    params = resolve_params(model, task)
    if kind.monotone_param == "monotone" and "monotone" in params:
        raise EtabliError(f"{key}.params.monotone: write it beside params, as {key}.monotone.")
    if model.monotone and kind.monotone_param == "monotone":
        params |= {"monotone": [1]}  # so that the estimator can refuse a loss that can't keep it
    _check_values(factory, params, f"{key}.params")
    for name, values in space.items():
        for value in [values.low, values.high] if isinstance(values, Range) else values:
            _check_values(factory, params | {name: value}, f"{key}.search.space")


def _check_names(given: dict[str, Any], valid: list[str], key: str) -> None:
    """Refuse the first name in `given` that is not among the `valid` ones."""
    for name in given:
        if name not in valid:
            raise EtabliError(f"{key}.{name}: unknown parameter. {choices(name, valid)}")


def _check_values(factory: type, params: dict[str, Any], key: str) -> None:
    """Build the estimator with `params`, and refuse values or a source that it rejects."""
    from etabli.estimators.sklearn_internals import check_parameters

    try:
        estimator = factory(**params)
        check_parameters(estimator)
        if isinstance(estimator, capabilities.HasSource):
            estimator.check_source()
    except (TypeError, ValueError) as error:
        raise EtabliError(f"{key}: {error}") from None
