"""What one model's run holds: its parameters, metrics and tags, and what identifies it."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag

from etabli.core import layout
from etabli.core.files import read_json
from etabli.core.fingerprints import digest, files_in
from etabli.core.headlines import list_headlines
from etabli.core.phrases import describe_constraints, describe_failed_criteria
from etabli.core.result_types import ModelTable
from etabli.core.results import Results, flat_scores
from etabli.engine.package import PACKAGE
from etabli.engine.selection import Selection
from etabli.engine.trained import RECORD
from etabli.models.catalogue import CHAIN
from etabli.models.factory import unwrap_chain
from etabli.models.libraries import list_model_parts, may_use_custom
from etabli.settings.sections import Settings

FINGERPRINT, MODEL, ROC = "etabli.fingerprint", "etabli.model", "test_roc_curve"
ANY_MODEL = f"tags.`{FINGERPRINT}` LIKE '%'"
CURVES = {
    "training": "training_loss_curve",
    "validation": "validation_loss_curve",
    "log-likelihood": "log_likelihood_curve",
    "generator": "generator_loss_curve",
    "discriminator": "discriminator_loss_curve",
}
COLUMN_TYPES = {"number": "double", "duration": "double", "date": "datetime", "array": "binary"}
MOST_LISTED_COLUMNS = 200
LONGEST_KEY, LONGEST_VALUE = 250, 6_000
Point = tuple[str, float, int]  # a metric's name, value and step


@dataclass
class RunContents:
    """The parameters, metrics and search trials of a model's run, and its identifying hash."""

    params: dict[str, str]
    metrics: list[Point]
    fingerprint: str
    search: dict[str, Any] | None


def safe_key(key: str) -> str:
    """Return a key that MLflow accepts, ending in a short hash if it had to be changed.

    Keys can hold the user's text, and one invalid key makes MLflow refuse the whole batch.
    """
    safe = re.sub(r"\.{2,}", "_", re.sub(r"[^\w .-]", "_", key)).rstrip(". ")
    if safe == key and len(key) <= LONGEST_KEY:
        return key
    return f"{safe[: LONGEST_KEY - 7]}_{hashlib.sha256(key.encode()).hexdigest()[:6]}"


def flatten_params(values: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """Flatten nested values to MLflow parameters with dotted keys, skipping None and `[]`."""
    flat: dict[str, str] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            flat |= flatten_params(value, f"{prefix}{key}.")
        elif value is not None and value != []:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            flat[safe_key(f"{prefix}{key}")] = text[:LONGEST_VALUE]
    return flat


def build_run_contents(
    name: str, settings: Settings, selection: Selection, results: Results
) -> RunContents:
    """Return the parameters, metrics and fingerprint to log for one model.

    They depend on this model alone, so that changing another model adds no run for this one.
    """
    entry, record = (
        results.models[name],
        read_json(settings.folder / layout.TRAINED / name / RECORD),
    )
    study_params = settings.model_dump(
        exclude={
            **dict.fromkeys(["models", "deploy", "compute", "tracking"], True),
            "data": {"limits"},
            "evaluate": {"require", "accept", "contamination", "threshold"}
            | {"learning_curve", "show_rows"},
        }
    )
    # Leave out the keys that runs of earlier formats lack, so that their fingerprints still match.
    if not settings.split.is_by_hash:
        del study_params["split"]["method"]
    if settings.split.origins == "shared":
        del study_params["split"]["origins"]
    study_params["data"] = {
        key: value
        for key, value in study_params["data"].items()
        if value or key not in ("streaming", "reorders")
    }
    if selection.format == 1:
        del study_params["data"]["case"]
    model_params = (model := settings.models[name]).model_dump(exclude={"params"}) | {
        "params": record["params"],
        "bagging": record.get("bagging"),
        "threshold": entry.get("threshold"),
        "weights": entry.get("weights"),
        "base": unwrap_chain(model, settings.task).kind if model.kind == CHAIN else None,
    }
    # Log the threshold settings only if the user set them: a default may not apply to this task.
    study_params["evaluate"] |= settings.evaluate.model_dump(
        include={"contamination", "threshold"}, exclude_unset=True
    )
    # Read the leaderboard that git keeps, since it names no rare class.
    shared_entry = read_json(settings.folder / layout.LEADERBOARD)["models"][name]
    params, metrics = (
        flatten_params(model_params | study_params),
        _collect_metrics(shared_entry, results.tables["models"][name]),
    )
    folders = [settings.folder / layout.TRAINED / member for member in selection.members(name)]
    model_files = [file for folder in folders for file in sorted(folder.glob("model*"))]
    # Hash what identifies the user's code too: a pickle only names that code, and an edit to it may
    # change no score.
    model_files += [file for folder in folders for file in folder.glob(PACKAGE)]
    if selection.format == 2 and may_use_custom(
        list_model_parts(selection.members(name), settings)
    ):
        model_files += files_in(settings.folder / layout.CUSTOM)
    files_digest = digest(model_files)
    identity = json.dumps(
        [name, params, metrics, files_digest, results.data_sha256], sort_keys=True
    )
    fingerprint = hashlib.sha256(identity.encode()).hexdigest()
    return RunContents(params, metrics, fingerprint, record.get("search"))


def _collect_metrics(entry: Mapping[str, Any], tables: Mapping[ModelTable, Any]) -> list[Point]:
    """Return a model's scores and curves as (name, value, step), without undefined values."""
    scores = {safe_key(key): score for key, score in flat_scores(entry).items()}
    if privacy := entry.get("privacy"):
        scores["epsilon"] = privacy["epsilon"]
    for label, class_scores in entry.get("classes", {}).items():
        scores[f"class_f1/{safe_key(label)[:200]}"] = class_scores["f1"]
    for metric, bounds in entry.get("interval", {}).items():
        low, high = bounds or (None, None)
        scores |= {f"interval/{metric}_low": low, f"interval/{metric}_high": high}
    # MLflow can overlay metrics but not images, so the ROC curve is logged as a metric whose step
    # is the false positive rate in percent.
    series = {ROC: tables.get("roc_by_percent", [])}
    series |= {
        CURVES.get(part, part): curve for part, curve in tables.get("loss_curve", {}).items()
    }
    points = [(key, value, 0) for key, value in scores.items()]
    points += [
        (key, value, step) for key, curve in series.items() for step, value in enumerate(curve)
    ]
    points += [
        (key, value, step)
        for key, curve in tables.get("series", {}).items()
        for step, value in curve
    ]
    return [point for point in points if point[1] is not None]


def summarise_model(name: str, results: Results) -> tuple[dict[str, str], str]:
    """Return the tags and the description that say how a model did on its criteria and audit.

    These can change while the model stays the same.
    """
    entry = results.models[name]
    failures, findings = describe_failed_criteria(name, entry), results.audit["findings"]
    comparisons = [comparison["verdict"] for comparison in entry.get("comparison", {}).values()]
    description = [
        *(f"**{headline}**" for headline in list_headlines(results.board)),
        f"It is of kind {entry['kind']}.",
        *(f"On the test it is {verdict}." for verdict in dict.fromkeys(comparisons)),
        *describe_constraints({name: entry}),
        *failures,
    ]
    tags = {
        "criteria": "failed" if failures else "met" if entry.get("criteria") else "none",
        "scores": "unconfirmed" if "unconfirmed" in results.board else "confirmed",
        "audit": ", ".join(dict.fromkeys(finding["kind"] for finding in findings)) or "clean",
    }
    return tags, " ".join(description)


def describe_datasets(results: Results, study: Path) -> list[DatasetInput]:
    """Describe the training and test sets for MLflow by hash, size and column types, not rows."""
    parts = {
        ("train", "training"): [layout.TRAIN],
        ("test", "test"): [layout.TEST_FEATURES, layout.TEST_LABELS],
    }
    columns = [
        {
            "name": name,
            "type": COLUMN_TYPES.get(column["type"], "string"),
            "required": not column["missing"],
        }
        for name, column in list(results.audit.get("columns", {}).items())[:MOST_LISTED_COLUMNS]
    ]
    return [
        DatasetInput(
            Dataset(
                f"{context} rows",
                digest(study / file for file in files)[:16],
                "local",
                json.dumps({"uri": files[0].as_posix()}),
                json.dumps({"mlflow_colspec": columns}),
                json.dumps({"num_rows": results.board["rows"][side]}),
            ),
            [InputTag("mlflow.data.context", context)],
        )
        for (side, context), files in parts.items()
    ]
