"""From a model's settings to an estimator, or to an error that names the setting."""

import inspect
import re
from dataclasses import replace
from typing import Any

from etabli.compatibility.names import current_path
from etabli.core.custom_code import imported
from etabli.core.errors import EtabliError, choices
from etabli.models import capabilities
from etabli.models.catalogue import (
    CATALOGUE,
    CHAIN,
    MANY_NEIGHBOURS,
    PRIVATE,
    Kind,
    SearchSpace,
    is_ensemble,
    kinds_for,
)
from etabli.settings.sections import ModelSettings, Range

# Other libraries' estimators declare no cost, so those that compare every row with every other are
# known by their names.
QUADRATIC = {
    re.compile("Neighbors|Spreading|Propagation|LocalOutlierFactor|MeanShift"): MANY_NEIGHBOURS,
    re.compile("^(Nu|OneClass)?SV[CRM]$|GaussianProcess|KernelRidge|KernelPCA"): 10_000,
}


def unchained(model: ModelSettings, task: str) -> ModelSettings:
    """Of a chain, the settings of each of its links. Any other model stays as it is."""
    if model.kind != CHAIN or CHAIN not in kinds_for(task):
        return model
    params = CATALOGUE[CHAIN].defaults_for(task) | model.params
    base = str(params.pop("base"))
    if base == CHAIN or is_ensemble(base) or (base in CATALOGUE and CATALOGUE[base].needs):
        raise EtabliError(f"{base} can't be the base of a chain. Try gradient_boosting.")
    return model.model_copy(update={"kind": base, "params": params})


def kind_of(model: ModelSettings, task: str) -> Kind:
    model = unchained(model, task)
    if model.kind in kinds_for(task):
        kind = CATALOGUE[model.kind]
        if model.privacy:
            return replace(kind, estimators=PRIVATE, bagged_in=())
        return replace(kind, bagged_in=()) if model.fairness else kind  # a mean would lose it
    if "." in model.kind:
        name = model.kind.rpartition(".")[2]
        rows = next((many for form, many in QUADRATIC.items() if form.search(name)), None)
        return Kind(
            "an estimator named by its import path", {task: model.kind}, quadratic_from=rows
        )
    raise EtabliError(
        f"{model.kind!r} is not a kind of {task} model. {choices(model.kind, kinds_for(task))} "
        "An estimator's import path works too."
    )


def params_of(model: ModelSettings, task: str) -> dict[str, Any]:
    params = kind_of(model, task).defaults_for(task) | unchained(model, task).params
    if not model.privacy:
        return params
    schedule = model.privacy.model_dump(exclude={"bounds", "categories"}, exclude_none=True)
    return {"hidden": params.get("hidden", [])} | schedule


def space_of(model: ModelSettings, task: str) -> SearchSpace:
    """The user's own space, or the kind's without what the user has changed from its default."""
    if model.search and model.search.space:
        return model.search.space
    model, kind = unchained(model, task), kind_of(model, task)
    changed = [k for k, v in model.params.items() if v != kind.defaults_for(task).get(k, ...)]
    return {name: values for name, values in kind.space.items() if name not in changed}


def estimator_class(path: str) -> type:
    found = imported(current_path(path))
    if not inspect.isclass(found) or not all(hasattr(found, m) for m in ("fit", "get_params")):
        raise EtabliError(f"{path} is not a scikit-learn estimator: it needs fit and get_params.")
    return found


def class_of(model: ModelSettings, task: str) -> type:
    return estimator_class(kind_of(model, task).estimators[task])


def build(path: str, params: dict[str, Any], context: dict[str, Any]) -> Any:
    """`context` holds what the study supplies, such as the seed, to estimators that take it."""
    estimator = estimator_class(path)(**params)
    accepted = estimator.get_params(deep=False)
    supplied = {k: v for k, v in context.items() if k in accepted and k not in params}
    if not type(estimator).__module__.startswith("etabli."):
        for name in ("device", "input_shape"):  # other libraries mean other things by these
            supplied.pop(name, None)
    return estimator.set_params(**supplied)


def check_params(model: ModelSettings, task: str, key: str) -> None:
    """Refuse an unknown parameter or a wrong value without fitting anything."""
    if model.privacy:  # of its params, only the layers are used
        model = model.model_copy(update={"privacy": None})
    model, kind = unchained(model, task), kind_of(model, task)
    path = kind.estimators[task]
    if not path:
        _check_names(model.params, list(kind.defaults), f"{key}.params")
        if not isinstance(rounds := params_of(model, task)["rounds"], int) or rounds < 1:
            raise EtabliError(f"{key}.params.rounds: write a whole number above 0.")
        return
    try:
        factory = estimator_class(path)
    except EtabliError as error:
        raise EtabliError(f"{key}.kind: {error}") from None
    space = space_of(model, task) if model.search else {}
    if model.search and not space:
        raise EtabliError(f"{key}.search: nothing is left to search. Give it a space.")
    signature = inspect.signature(factory).parameters
    if not any(one.kind is one.VAR_KEYWORD for one in signature.values()):
        _check_names(model.params, list(signature), f"{key}.params")
        _check_names(space, list(signature), f"{key}.search.space")
    params = params_of(model, task)
    _check_values(factory, params, f"{key}.params")
    for name, values in space.items():
        for value in [values.low, values.high] if isinstance(values, Range) else values:
            _check_values(factory, params | {name: value}, f"{key}.search.space")


def _check_names(given: dict[str, Any], valid: list[str], key: str) -> None:
    for name in given:
        if name not in valid:
            raise EtabliError(f"{key}.{name}: unknown parameter. {choices(name, valid)}")


def _check_values(factory: type, params: dict[str, Any], key: str) -> None:
    from etabli.estimators.sklearn_internals import check_parameters

    try:
        estimator = factory(**params)
        check_parameters(estimator)
        if isinstance(estimator, capabilities.HasSource):
            estimator.check_source()
    except (TypeError, ValueError) as error:
        raise EtabliError(f"{key}: {error}") from None
