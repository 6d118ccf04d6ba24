"""The order in which versions became the champion, which `etabli rollback` walks back through."""

from mlflow.entities.model_registry import ModelVersion

from etabli.tracking.champion import ALIAS
from etabli.tracking.store import Store, fetch_all_pages

HISTORY = "etabli.champions"  # on the registered model: version numbers, from the first champion
REPLACED = "replaced"  # on a version: the one that was the champion before it
LONGEST_HISTORY = 500


def champion_history(champion: ModelVersion, store: Store) -> list[str]:
    """Return the version numbers of the champions up to this one, except deleted versions."""
    all_versions = fetch_all_pages(store.client.search_model_versions)
    versions = {
        str(version.version): version for version in all_versions if version.name == champion.name
    }
    tags, history = store.client.get_registered_model(champion.name).tags, list[str]()
    recorded = tags[HISTORY].split(",") if HISTORY in tags else _infer_history(champion, versions)
    # The alias may have been moved by hand, in MLflow.
    for number in (*recorded, str(champion.version)):
        if number in versions and history[-1:] != [number]:
            history.append(number)
    return history


def _infer_history(champion: ModelVersion, versions: dict[str, ModelVersion]) -> list[str]:
    """Work out the history of a registry of format 1 or 2 from its versions' tags."""
    history = [str(champion.version)]
    while True:
        replaced = versions[history[0]].tags.get(REPLACED)
        if replaced not in versions or replaced in history:
            older = [
                number
                for number in versions
                if number not in history and int(number) < int(history[0])
            ]
            replaced = max(older, key=int, default=None)
        if replaced is None:
            return history
        history.insert(0, replaced)


def set_history(store: Store, name: str, history: list[str]) -> None:
    """Save the history of champions in the registry, and make its last version the champion."""
    # Set the alias first: a history that lags behind the alias is repaired when it is next read.
    store.client.set_registered_model_alias(name, ALIAS, history[-1])
    store.client.set_registered_model_tag(name, HISTORY, ",".join(history[-LONGEST_HISTORY:]))
