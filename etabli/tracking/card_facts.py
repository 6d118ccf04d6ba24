"""Keeping the facts of a champion's card in the registry, since later runs replace the results."""

from typing import Any

import mlflow
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from etabli.core.files import to_json_types
from etabli.settings.sections import Settings
from etabli.tracking.champion import champion_version
from etabli.tracking.store import open_store


def _name_file(version: ModelVersion) -> str:
    """Return the name of the artifact of the version's run that holds its facts."""
    return f"card-of-version-{version.version}.json"


def save_card_facts(settings: Settings, facts: dict[str, Any]) -> None:
    """Store these facts as those of the present champion."""
    with open_store(settings.tracking, settings.folder) as store:
        if version := champion_version(store, settings.tracking):
            store.client.log_dict(str(version.run_id), to_json_types(facts), _name_file(version))


def load_card_facts(settings: Settings) -> dict[str, Any] | None:
    """Return the facts that were stored with the champion, or None if there are none."""
    with open_store(settings.tracking, settings.folder) as store:
        if not (version := champion_version(store, settings.tracking)):
            return None
        try:
            folder = store.client.get_run(str(version.run_id)).info.artifact_uri
            return dict(mlflow.artifacts.load_dict(f"{folder}/{_name_file(version)}"))
        except (MlflowException, OSError):
            return None
