"""A model with all that it needs to answer raw rows elsewhere: its files, and the code."""

import shutil
from pathlib import Path
from typing import NamedTuple

from etabli.compatibility.carried_code import INSTALLED
from etabli.compatibility.names import PACKAGE
from etabli.core import layout
from etabli.core.files import read_json, write_json
from etabli.core.versions import DISTRIBUTION
from etabli.data.dataset import write_rows
from etabli.engine.selection import Selection
from etabli.engine.trained import INPUTS, PREDICTIONS, RECORD
from etabli.models import spread
from etabli.models.libraries import may_use_custom, parts_of, to_predict_with
from etabli.prediction.forecasts import stored_history
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import Settings

STUDY = "study"
# `study` stays: once MLflow has loaded this copy, `import etabli` gives it, for `Study` too.
NOT_FOR_PREDICTION = ("__pycache__", "cli", "report", "stages", "tracking")


class Bundle(NamedTuple):
    study: Path
    packages: list[str]
    libraries: list[str]


def copy_package(name: str, folder: Path) -> Path:
    skip = shutil.ignore_patterns(*NOT_FOR_PREDICTION)
    return shutil.copytree(INSTALLED / name, folder / name, ignore=skip, dirs_exist_ok=True)


def write_bundle(stored: StoredModel, settings: Settings, folder: Path) -> Bundle:
    """All but the code, which is for `copy_package`."""
    study, custom = folder / STUDY, stored.study / layout.CUSTOM
    stored.selection.require_same_run(stored.members, stored.folder)
    stored.selection.only(stored.name).save(study)
    skip = shutil.ignore_patterns(PREDICTIONS)
    for member in stored.members:
        own = layout.TRAINED / member
        shutil.copytree(stored.folder / own, study / own, ignore=skip)
    if stored.plan.modality.has_history and (history := stored_history(stored)) is not None:
        write_rows(study / layout.HISTORY, history)
    if stored.choice.privacy:
        _leave_only_the_private(stored, study)
    # The code travels with the model, because no package index has it.
    packages, parts = [DISTRIBUTION], parts_of(stored.members, settings)
    embedder = settings.preprocess.text or ""
    if custom.is_dir() and (may_use_custom(parts) or embedder.startswith(f"{layout.CUSTOM}/")):
        shutil.copytree(custom, study / layout.CUSTOM, ignore=shutil.ignore_patterns("__pycache__"))
        packages.append(PACKAGE)  # the user's code may import by the released names
    libraries = [*to_predict_with(parts, stored.study), *stored.plan.modality.libraries]
    libraries += ["safetensors"] if any(study.rglob("*.safetensors")) else []
    has_words = "text" in stored.plan.feature_types.values() or settings.preprocess.steps
    libraries += ["torch", "transformers"] if embedder else []
    libraries += ["regex"] if has_words else []
    libraries += [spread.LIBRARY] if stored.spread_files else []
    return Bundle(study, packages, libraries)


def _leave_only_the_private(stored: StoredModel, study: Path) -> None:
    """Take out of the copy all else that came from the rows: scores, extremes, labels, digests."""
    file, selection = study / layout.TRAINED / stored.name / RECORD, Selection.load(study)
    record = read_json(file)
    write_json(file, {key: value for key, value in record.items() if key != INPUTS})
    selection.models[stored.name].validation = {}
    selection.plan.ranges = record["ranges"]
    # SQL is handed labels in their usual spelling. Those that it names, or the model has, stay.
    columns = selection.plan.table.columns
    sql = " ".join(one.expression or "" for one in columns.values())
    for name, column in columns.items():
        known = record["categories"].get(name, [])
        column.labels = [one for one in column.labels if one in known or f"'{one}'" in sql]
    selection.seal(study).save(study)
