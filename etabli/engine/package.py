"""A trained model as a self-contained package: its folder under models/trained/.

The folder has the fitted encoder and estimator, package.json, and a copy of custom/ if the model
may call it. Code that uses a model reads these, and never the study's current settings or code.
"""

import re
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from etabli.core import layout
from etabli.core.files import read_json, write_json
from etabli.core.sealed_code import code_digest, copy_code
from etabli.core.versions import installed_versions
from etabli.data.plan import Plan
from etabli.models import spread
from etabli.models.held_rows import data_travels_with_models, may_hold_rows
from etabli.models.libraries import list_model_parts, list_prediction_libraries, may_use_custom
from etabli.models.storage import SPREAD
from etabli.settings.sections import Settings

PACKAGE = "package.json"
IGNORED = "ignored"  # the key of models.NAME.ignore in a model's record
FITTED_FILE = re.compile(r"model(-\d+)?\.(pkl|safetensors|json)|spread\.pkl|attachment-\w+")


class Package(BaseModel):
    """The content of package.json. A field that is not listed here never leaves the study."""

    format: int = layout.FORMAT
    name: str
    kind: str
    plan: Plan  # the schema of the columns that it reads
    requirements: dict[str, str]  # the version of each library that it predicts with
    code: str | None = None  # the digest of its copy of custom/
    rows: int = 0  # how many rows of the data it may hold

    def save(self, folder: Path) -> None:
        """Write package.json in the model's folder."""
        write_json(folder / PACKAGE, self.model_dump())

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """Read package.json. Returns None if there is none, as for a model of format 1 or 2."""
        file = folder / PACKAGE
        return cls.model_validate(read_json(file)) if file.is_file() else None


def fitted_files(folder: Path) -> list[Path]:
    """List the files that hold the fitted model, without its predictions and its record."""
    return sorted(file for file in folder.glob("*") if FITTED_FILE.fullmatch(file.name))


def write_package(
    name: str,
    settings: Settings,
    plan: Plan,
    record: dict[str, Any],
    rows: int,
    root: Path,
) -> None:
    """Write package.json for a model that has just been trained on `rows` rows.

    The study's custom/ folder is copied into the model's folder if the model may call it.
    """
    folder, parts = root / layout.TRAINED / name, list_model_parts([name], settings)
    embedder = settings.preprocess.text or ""
    libraries = [
        *list_prediction_libraries(parts, settings.folder),
        *list_file_libraries(folder, plan),
    ]
    libraries += ["torch", "transformers"] if embedder else []
    libraries += ["regex"] if settings.preprocess.steps else []
    if fitted_files(folder) and (may_use_custom(parts) or embedder.startswith(f"{layout.CUSTOM}/")):
        copy_code(settings.folder, folder)
    holds_rows = data_travels_with_models(plan) or may_hold_rows(part.kind for part in parts)
    Package(
        name=name,
        kind=record["kind"],
        plan=build_model_plan(plan, record),
        requirements=installed_versions(sorted(set(libraries))),
        code=code_digest(folder),
        rows=rows if holds_rows else 0,
    ).save(folder)


def list_file_libraries(folder: Path, plan: Plan) -> list[str]:
    """List the libraries that are needed to load a model's files and to read its kind of data."""
    libraries = list(plan.modality.libraries)
    libraries += ["duckdb"] if plan.where and plan.carried_columns else []  # to filter a history
    libraries += ["regex"] if "text" in plan.feature_types.values() else []
    libraries += ["safetensors"] if any(folder.glob("*.safetensors")) else []
    return libraries + ([spread.LIBRARY] if (folder / SPREAD).exists() else [])


def build_model_plan(plan: Plan, record: dict[str, Any]) -> Plan:
    """Return the plan with all this model's inputs as features, and no value of unused columns.

    A private model keeps only the ranges and categories that the user stated, and none that come
    from the rows.
    """
    plan = plan.without_features(record.get(IGNORED, [])).with_features(record.get("inputs") or [])
    if not record.get("privacy"):
        return plan.sealed()
    public = [label for labels in record["categories"].values() for label in labels]
    return plan.sealed(public).model_copy(update={"ranges": record["ranges"]})
