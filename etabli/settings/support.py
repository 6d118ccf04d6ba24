"""The one place that refuses a setting or an operation, by the lists in `declarations.py`."""

from collections.abc import Iterator
from operator import attrgetter

from etabli.core.errors import EtabliError, listing
from etabli.settings import declarations
from etabli.settings.declarations import MODALITIES, OPERATIONS, TASKS, UNIVERSAL
from etabli.settings.sections import ModelSettings, Section, Settings

COMMANDS = {
    "predict": "predict",
    "forecast": "forecast",
    "sample": "sample",
    "act": "predict",
    "recommend": "recommend",
}


def is_supported(feature: str, task: str, modality: str | None = None) -> bool:
    """Tell whether a task supports a setting or an operation, on this kind of data if given."""
    return feature in TASKS[task].supports and (
        modality is None or feature in MODALITIES[modality].supports
    )


def require_support(feature: str, task: str, modality: str | None, model: str = "*") -> None:
    """Refuse a feature that is not supported, and say what does support it."""
    if is_supported(feature, task, modality):
        return
    is_of_task = not is_supported(feature, task)
    owner, peers = (task, TASKS) if is_of_task else (str(modality), MODALITIES)
    others = [peer.title for peer in peers.values() if feature in peer.supports]
    where = f"is not supported for {peers[owner].title}, only for {listing(others)}."
    advice = declarations.EXPLANATIONS.get((owner, feature))
    if feature not in OPERATIONS:
        key, _, value = feature.replace("*", model).partition(": ")
        sentences = [f"{key}: {f'this value ({value})' if value else 'this'} {where}", advice]
        sentences.append("Change it." if value else "Remove it.")
    else:
        is_other_use = is_of_task and feature in COMMANDS
        use = f"Use `etabli {COMMANDS[TASKS[task].use]}`." if is_other_use else None
        sentences = [f"{OPERATIONS[feature]} {where}", advice or use]
    raise EtabliError(" ".join(filter(None, sentences)))


def check_support(settings: Settings, modality: str | None = None) -> None:
    """Refuse any setting that the task, or the kind of data once that is known, would not use."""
    for name, model in settings.models.items():
        features = list(
            dict.fromkeys([*_list_model_features(model), *_list_study_features(settings)])
        )
        for feature in features:
            require_support(feature, settings.task, modality, name)
        for pair, reason in declarations.CONFLICTS.items():
            if set(pair) <= set(features):
                first, second = (feature.replace("*", name) for feature in pair)
                raise EtabliError(f"{first} can't be used with {second}: {reason}. Remove one.")
    for key in TASKS[settings.task].requires:
        if not attrgetter(key)(settings):
            raise EtabliError(f"{key}: {TASKS[settings.task].title} needs this setting.")
    if modality:
        require_support(TASKS[settings.task].use, settings.task, modality)


def _list_changed_keys(section: Section, prefix: str) -> Iterator[str]:
    """List the keys whose value asks for something: it is neither the default nor `false`."""
    for name, field in type(section).model_fields.items():
        value, key = getattr(section, name), f"{prefix}.{name}"
        if key not in UNIVERSAL and value is not False and value != field.default:
            yield key


def _list_model_features(model: ModelSettings) -> Iterator[str]:
    """Yield the features that one model's settings ask for, as the declarations name them."""
    yield from _list_changed_keys(model, "models.*")
    if "." in model.kind:
        yield declarations.IMPORT_PATH


def _list_study_features(settings: Settings) -> Iterator[str]:
    """Yield the features that the settings outside `models` ask for."""
    for name, section in settings:
        if isinstance(section, Section) and name not in UNIVERSAL:
            yield from _list_changed_keys(section, name)
    if len(settings.data.targets) > 1:
        yield declarations.SEVERAL_TARGETS
    if not settings.split.test_size and not settings.split.test_path:
        yield declarations.NO_TEST
    if any(metric.needs == "probabilities" for metric in settings.evaluate.metrics.values()):
        yield declarations.PROBABILITY_METRIC
