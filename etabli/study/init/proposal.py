"""The settings that `etabli init` proposes for the data, tested before anything is written."""

import copy
import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.core.errors import EtabliError, IncompleteError, listing
from etabli.data.audit.findings import format_audit_lines
from etabli.data.audit.looking_ahead import refuse_future_features
from etabli.data.dataset import Dataset
from etabli.data.events.hint import suggest_events
from etabli.data.modality import Modality, load_modality_class, recognise_modality
from etabli.data.plan import Plan
from etabli.data.rows import encode_group_column
from etabli.data.streaming.sizes import estimate_size, needs_streaming, require_fit_in_memory
from etabli.data.tables.ingestion import ingest_table
from etabli.data.tag_targets import extract_targets
from etabli.engine.budget import describe_expected_time, scale_work
from etabli.engine.checks import check_models, check_settings
from etabli.engine.costs import (
    estimate_model_seconds,
    estimate_study_seconds,
    is_counted,
    measure_size,
)
from etabli.engine.preparation import Prepared
from etabli.engine.training_set import TrainingSet
from etabli.models.catalogue import CATALOGUE
from etabli.models.catalogue.portfolio import Models, add_encodings, adjust_models_to_size
from etabli.settings.declarations import SUPERVISED, UNIVERSAL
from etabli.settings.loader import assign, validate_section
from etabli.settings.sections import (
    Compute,
    Data,
    ModelSettings,
    Reduce,
    Settings,
    Split,
    Step,
    Validation,
)
from etabli.settings.support import check_support, is_supported
from etabli.study.init.custom_sources import is_custom
from etabli.study.init.large_data import (
    SAMPLED,
    STREAMING,
    choose_holdout,
    describe_needs,
    should_stream,
)
from etabli.study.init.remedies import fix_findings
from etabli.study.init.request import Request
from etabli.tasks import create_task
from etabli.tasks.supervised.loss_choice import is_count

MOST_NUMBERED_CLASSES = 10
# A split by hash needs this many test rows of each class, on average. About once in fifty times,
# it then gives only half as many.
FEWEST_TO_HASH = 15
# A share of the rows. The test's size would depend too much on where a larger group falls.
LARGEST_HASHED_GROUP = 0.05


def propose(request: Request, experiment: str) -> tuple[dict[str, Any], list[str]]:
    """Read and audit the data, and return the content of params.yaml and lines that explain it.

    Files that the data's cells refer to are added to `request.beside`.
    """
    try:
        return _propose_settings(request, experiment)
    except EtabliError as error:
        if re.search(r"--target|data\.target", str(error)) and (hint := _find_log(request)):
            raise EtabliError(f"{error}\n{hint}") from None
        raise


def _find_log(request: Request) -> str | None:
    """Return the settings to start from, if one of the request's files looks like an event log."""
    if any(assignment.startswith("data.events") for assignment in request.assignments):
        return None
    for path in request.data:
        with suppress(EtabliError, OSError):
            data = Data(path=f"{layout.RAW}/{path.name}")
            if (
                path.is_file()
                and not needs_streaming(estimate_size([path]))
                and (hint := suggest_events(ingest_table([path], None, data, Split(), None), path))
            ):
                return hint
    return None


def _propose_settings(request: Request, experiment: str) -> tuple[dict[str, Any], list[str]]:
    """Do the work of `propose`."""
    params = _initial_params(request, experiment)
    if _apply_assignments(params, request)["data"].get("query"):  # every file is then a table
        del params["data"]["path"]
    if is_large := should_stream(request, _apply_assignments(params, request)):
        params["data"]["streaming"] = True
    given = _apply_assignments(params, request)
    task_name, data = given["task"], validate_section(Data, given["data"], "data.")
    paths = request.data or [layout.RAW]
    modality = load_modality_class(modality_name := recognise_modality(paths, data))
    modality.propose_before_reading(params)
    if isinstance(given["split"], dict) and given["split"].get("horizon"):
        task_name = task_name or "forecasting"
    if data.user:
        task_name = task_name or "recommendation"
    params["task"] = (
        task_name
        or modality.usual_task
        or _infer_task(modality, paths, _use_original_edges(data, request))
    )
    # Until the data is read, any model will do: only the other settings are needed.
    draft = validate_section(
        Settings, _apply_assignments(params, request) | {"models": {"any": {"kind": ""}}}
    )
    task = create_task(draft)
    check_support(draft)
    may_hash = not request.is_example and "method" not in draft.split.model_fields_set
    hashed = draft.model_copy(update={"split": draft.split.model_copy(update={"method": "hash"})})
    # Compute the row hashes while reading, so that the data is read only once. Whether there are
    # enough rows to split by hash is decided afterwards.
    may_hash &= hashed.split.is_by_hash and modality.has_columns
    may_hash &= is_supported("split.method", draft.task, modality_name)
    reading = (hashed if may_hash else draft).model_copy(
        update={"data": _use_original_edges(draft.data, request)}
    )
    dataset = task.ingest(reading, paths, request.test)
    request.beside.update(dataset.beside)
    advice = {
        key: suggestion
        for key, suggestion in dataset.suggested.items()
        if key not in data.model_fields_set
    }
    if advice := {key: suggestion for key, suggestion in advice.items() if "=" not in key}:
        assignments = [f"data.{key}={suggestion.value}" for key, suggestion in advice.items()]
        params, lines = propose(
            replace(request, assignments=request.assignments + assignments), experiment
        )
        messages = [
            f"Wrote data.{key}: {suggestion.value}, since {suggestion.reason}."
            for key, suggestion in advice.items()
        ]
        return params, _insert_messages(lines, messages)
    if may_hash and _has_enough_rows_to_hash(dataset, draft, task.target_type == "category"):
        draft, params["split"]["method"] = hashed, "hash"
    task.propose_validation(params, dataset)
    if data.streaming:
        params["validation"] = {"holdout": choose_holdout(dataset, draft)}
    if "folds" in _apply_assignments(params | {"validation": {}}, request)["validation"]:
        params["validation"].pop("holdout", None)
    folds = validate_section(
        Validation, _apply_assignments(params, request)["validation"], "validation."
    )
    draft = draft.model_copy(update={"validation": folds})
    prepared = task.prepare(dataset, _drop_custom_code(draft))
    if not request.is_example:
        is_private = any("privacy" in (model or {}) for model in given["models"].values())
        propose_again = partial(propose, experiment=experiment)
        if fixed := fix_findings(prepared.findings, draft, is_private, request, propose_again):
            (params, lines), messages = fixed
            return params, _insert_messages(lines, messages)

    plan = prepared.plan
    refuse_future_features(plan, draft.evaluate.accept)
    names = plan.table.targets
    params["data"]["target"] = names if len(names) > 1 else next(iter(names), None)
    params["data"]["positive"] = plan.target.positive if len(plan.targets) == 1 else None
    params["validation"]["metric"] = task.ranking_metric(draft, plan)
    params["models"] = _build_models(request.kinds or task.default_kinds(dataset, plan), draft.task)
    rows = dataset.rows.iloc[prepared.partition.train]
    training = TrainingSet.of(plan, rows, prepared.partition.validation)
    if data.streaming:
        training.stands_for = round(len(rows) * int(dataset.read_rows or 0) / len(dataset.rows))
    add_encodings(params["models"], plan, training.rows.features, draft.preprocess.max_categories)
    plan.modality.propose(params)
    task.propose(params, plan, training.size)
    if not request.kinds and is_counted(plan):
        params["models"] = _adapt_models_to_size(params["models"], training, draft, given["models"])
    target_lines = task.propose_for_target(params, training, given)
    for section in ("preprocess", "validation", "evaluate"):
        keys = [
            key
            for key in params[section]
            if plan.supports(f"{section}.{key}") or f"{section}.{key}" in UNIVERSAL
        ]
        params[section] = {key: params[section][key] for key in keys}
    for section, key in (("data", "target"), ("data", "positive"), ("validation", "metric")):
        if params[section].get(key) is None:
            params[section].pop(key, None)
    params = _apply_assignments(params, request)
    if "test_from" in params["split"] and "split.test_size" not in " ".join(request.assignments):
        params["split"].pop("test_size", None)
    first = [
        key
        for key in (
            "path",
            "streaming",
            "database",
            "query",
            "events",
            "user",
            "item",
            "target",
            "tags",
            "positive",
        )
        if key in params["data"]
    ]
    params["data"] = dict.fromkeys(first) | params["data"]

    settings = validate_section(Settings, params)
    check_settings(task, settings)
    # The user's own estimators and source models can't be checked: they are not in custom/ yet.
    checkable = {
        name: model
        for name, model in settings.models.items()
        if model.kind in CATALOGUE and not model.params.get("source")
    }
    to_do, checked = [], _drop_custom_code(settings).model_copy(update={"models": checkable})
    try:
        check_models(task, checked, training)
    except IncompleteError as error:
        to_do = [f"Before the first run, edit params.yaml. In {error}"]
    lines = _explain_proposal(dataset, prepared, settings, inferred=not given["task"])
    is_plain = plan.task in SUPERVISED and plan.table.modality == "table" and not plan.table.details
    if (
        is_plain
        and not (plan.gap or data.streaming)
        and len(paths) == 1
        and (hint := suggest_events(dataset, paths[0]))
    ):
        lines.append(f"Note: {hint}")
    lines += target_lines + [STREAMING] * is_large
    lines += [SAMPLED] * (data.streaming and len(dataset.rows) < int(dataset.read_rows or 0))
    models = [f"Models: {listing(settings.models)}", *describe_expected_time(settings, training)]
    if data.streaming:
        models.append(describe_needs(request, training, int(dataset.read_rows or 0), settings))
    return params, [*lines, "\n".join(models), *to_do]


def _insert_messages(lines: list[str], messages: list[str]) -> list[str]:
    """Insert the messages about automatic fixes before any others, or before the model list."""
    position = next(
        number for number, line in enumerate(lines) if line.startswith(("Wrote", "Models"))
    )
    return [*lines[:position], *messages, *lines[position:]]


def _adapt_models_to_size(
    models: Models, training: TrainingSet, settings: Settings, named: Collection[str]
) -> Models:
    """Return the default models, adapted to the size of the data and to any time budget."""
    size, task, budget = measure_size(training, settings), settings.task, settings.validation.budget

    def is_affordable(candidates: Models, pace: float) -> bool:
        """Return whether these models fit in the budget at this work multiplier."""
        typed = {name: ModelSettings(**model) for name, model in candidates.items()}
        scaled = scale_work(settings.model_copy(update={"models": typed}), pace)
        return estimate_study_seconds(scaled, size) <= (budget or 0)

    def seconds_of(model: dict[str, Any]) -> float:
        """Return the estimated training time of one model, in seconds."""
        return estimate_model_seconds(ModelSettings(**model), task, size)

    return adjust_models_to_size(
        models, task, size, named, seconds_of, is_affordable if budget else None
    )


def _use_original_edges(data: Data, request: Request) -> Data:
    """Return the data settings with the edges file at its original path.

    Nothing is copied into the study until the data has been read.
    """
    return data.model_copy(update={"edges": str(request.edges)}) if request.edges else data


def _has_enough_rows_to_hash(dataset: Dataset, settings: Settings, has_classes: bool) -> bool:
    """Return whether a split by hash would leave enough test rows of every class.

    Such a split keeps the class proportions only on average. Return False too if one group is so
    large that it would decide the size of the test.
    """
    rows, schema, split = dataset.rows, dataset.schema, settings.split
    group = schema.column(split.group, "split.group") if split.group else None
    units = pd.Series(encode_group_column(rows, schema, group) if group else np.arange(len(rows)))
    if units.value_counts().max() > max(LARGEST_HASHED_GROUP * len(units), 1):
        return False
    sizes = [units.nunique()]
    for _, column in extract_targets(rows, schema, settings.data.limits.classes).items():
        labels = column.to_numpy()
        sizes += list(units.groupby(labels).nunique()) if has_classes else [pd.notna(labels).sum()]
    return bool(min(sizes) * split.test_size >= FEWEST_TO_HASH)


def _drop_custom_code(settings: Settings) -> Settings:
    """Return the settings without the user's own steps, reducer, metrics and text encoder.

    These may not be in custom/ yet, so `init` can't try them.
    """
    preprocess, evaluate = settings.preprocess, settings.evaluate
    parts: list[Step | Reduce] = [*preprocess.steps, *filter(None, [preprocess.reduce])]
    if any(is_custom(part.kind) for part in parts):
        preprocess = preprocess.model_copy(update={"steps": [], "reduce": None})
    metrics = {
        name: metric for name, metric in evaluate.metrics.items() if not is_custom(metric.function)
    }
    evaluate = evaluate.model_copy(update={"metrics": metrics})
    if preprocess.text and (
        preprocess.text.startswith(f"{layout.CUSTOM}/") or Path(preprocess.text).is_dir()
    ):
        preprocess = preprocess.model_copy(update={"text": None})
    return settings.model_copy(update={"preprocess": preprocess, "evaluate": evaluate})


def _initial_params(request: Request, experiment: str) -> dict[str, Any]:
    """Return the starting content of params.yaml, before the data is read."""
    path, test_path = request.data_path, request.test_place
    edges = {"edges": request.edges_place} if request.edges else {}
    return {
        "seed": 0,
        "task": request.task,
        "data": {"path": path, "target": request.target, "ignore": [], "types": {}} | edges,
        "preprocess": {"scale": "minmax", "max_categories": 50},
        "split": {"test_path": test_path} if test_path else {"test_size": 0.2},
        "validation": {"folds": 5},
        "models": {},
        "evaluate": {"groups": [], "require": [], "accept": []},
        "deploy": {},
        "compute": {"jobs": Compute().jobs},
        "tracking": {"uri": None, "experiment": experiment},
    }


def _apply_assignments(params: dict[str, Any], request: Request) -> dict[str, Any]:
    """Return a copy of `params` with the request's `--set` assignments applied."""
    params = copy.deepcopy(params)
    for assignment in request.assignments:
        assign(params, assignment)
    return params


def _infer_task(modality: type[Modality], paths: list[Path], data: Data) -> str:
    """Read the data, and return "classification" or "regression" to suit its targets.

    Raise EtabliError if there is no target, or if the targets need different tasks.
    """
    if data.tags or data.exposure:
        return "classification" if data.tags else "regression"
    if not data.streaming and modality.has_columns:
        require_fit_in_memory(estimate_size(paths))
    dataset = modality.read(paths, None, data, Split(), None)
    if not dataset.schema.targets:
        raise EtabliError(
            "name the column to predict with --target, or another task with --task. "
            f"The columns are: {listing(dataset.schema.columns, 40)}."
        )
    tasks = {target: _task_of_column(dataset, target) for target in dataset.schema.targets}
    numbers = [target for target, task in tasks.items() if task == "regression"]
    if numbers and (labels := [target for target in tasks if target not in numbers]):
        are_numbers = all(dataset.schema.columns[target].held_as == "number" for target in labels)
        raise EtabliError(
            f"--target: numbers ({listing(numbers)}) are mixed with labels ({listing(labels)}), "
            "and a study predicts one or the other. Make a study of each."
            + (" If all are quantities, add --task regression." if are_numbers else "")
        )
    return next(iter(tasks.values()))


def _task_of_column(dataset: Dataset, target: str) -> str:
    """Return "classification" for text, two values or a few whole numbers, else "regression".

    Whole numbers that are clearly a count are a regression too.
    Raise EtabliError for a column of dates.
    """
    type_, values = dataset.schema.columns[target].held_as, dataset.rows[target].dropna()
    if type_ == "date":
        raise EtabliError(f"--target: {target!r} holds dates. Name a column of classes or numbers.")
    if type_ != "number" or values.nunique() <= 2:
        return "classification"
    if is_count(values):
        return "regression"
    are_codes = (values % 1 == 0).all() and values.nunique() <= min(
        MOST_NUMBERED_CLASSES, len(values) / 2
    )
    return "classification" if are_codes else "regression"


def _build_models(kinds: list[str], task: str) -> dict[str, Any]:
    """Return the `models` section for these kinds, with their main hyperparameters written out.

    `dvc exp run -S` can change only keys that params.yaml already has.
    """
    models: dict[str, Any] = {}
    for kind in kinds:
        defaults = CATALOGUE[kind].defaults_for(task) if kind in CATALOGUE else {}
        models[kind.rpartition(".")[2]] = {"kind": kind} | (
            {"params": defaults} if defaults else {}
        )
    return models


def _explain_proposal(
    dataset: Dataset, prepared: Prepared, settings: Settings, inferred: bool
) -> list[str]:
    """Return the lines that describe the task, the targets, the columns and the audit."""
    plan, by_type = prepared.plan, defaultdict(list)
    for name in (name for name in plan.features if name not in plan.table.indicators):
        by_type[plan.table.columns[name].type].append(name)
    lines = [f"Task: {plan.task}" + (" (inferred; --task overrules it)" if inferred else "")]
    lines += _describe_targets(plan)
    lines.append(plan.modality.headline(dataset.read_rows or len(dataset.rows)))
    if plan.modality.has_columns:
        lines += [f"  {type_}: {listing(names, 12)}" for type_, names in by_type.items()]
    if settings.split.is_by_hash:
        lines.append("Split: by hash, so a row stays in training or test when rows are added")
    return [*lines, *format_audit_lines(prepared.audit, settings.evaluate.accept)]


def _describe_targets(plan: Plan) -> list[str]:
    """Return the lines that name each target, with its classes and its positive class."""
    if plan.table.tags:
        tags = listing(tag.name for tag in plan.targets)
        return [f"Target: {plan.table.targets[0]}, with the tags {tags}"]
    lines = []
    for target in plan.targets:
        classes = f", with the classes {listing(target.classes)}" if target.classes else ""
        lines.append(f"Target: {target.name}{classes}")
        if target.positive and plan.has_several_targets:
            lines[-1] += f" ({target.positive} is positive)"
        elif target.positive:
            lines.append(f"Positive class: {target.positive}")
    return lines
