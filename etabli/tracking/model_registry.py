"""`etabli promote`: a model that meets its criteria goes into MLflow's registry."""

from contextlib import suppress
from functools import partial
from typing import Any

import mlflow
from mlflow.entities.model_registry import RegisteredModel
from mlflow.exceptions import MlflowException

from etabli.core.errors import EtabliError, choices, listing
from etabli.core.phrases import failed_criteria, only_baseline
from etabli.data.plan import Plan
from etabli.data.tables.readers.table import name_key
from etabli.engine.leaderboard import wins_by_default
from etabli.settings.sections import Settings
from etabli.tracking.runs import MODEL, logged_run, whole_results
from etabli.tracking.store import every_page, open_store

ALIAS = "champion"


def promote(settings: Settings, model: str | None, force: bool = False) -> str:
    """Register the model, or find it registered, and return the URI that now loads it."""
    results, selection = whole_results()
    name = model or results.best
    if name not in results.models:
        raise EtabliError(f"there is no model {name!r}. {choices(name, results.models)}")
    if failures := failed_criteria(name, results.models[name]):
        raise EtabliError(" ".join(["not promoted.", *failures]))
    if not model and wins_by_default(name, selection.models):
        raise EtabliError(" ".join(["not promoted.", *selection.warnings, only_baseline(name)]))
    # The registry refuses these two characters in a name.
    registered = settings.tracking.experiment.replace("/", "-").replace(":", "-")
    with open_store(settings.tracking) as store:
        client = store.client
        run, _ = logged_run(store, name, selection, results, settings)
        champion = _registered_model(client, registered).aliases.get(ALIAS)
        if champion and not force:
            theirs = client.get_model_version(registered, champion)
            if difference := _difference(client, theirs, run, selection.plan):
                raise EtabliError(
                    f"not promoted. {registered}@{ALIAS} {difference}. Give this study another "
                    "name in tracking.experiment, or replace that model with --force."
                )
        source = run.data.tags[MODEL]
        versions = every_page(
            partial(client.search_model_versions, f"run_id = '{run.info.run_id}'")
        )
        version = next((v for v in versions if (v.name, v.source) == (registered, source)), None)
        version = version or client.create_model_version(
            registered, source, run.info.run_id, {"model": name}, model_id=source.rpartition("/")[2]
        )
        client.set_registered_model_alias(registered, ALIAS, version.version)
    return f"{name} is version {version.version} of {registered}: models:/{registered}@{ALIAS}"


def _registered_model(client: mlflow.MlflowClient, name: str) -> RegisteredModel:
    try:
        return client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
        return client.get_registered_model(name)


def _difference(client: mlflow.MlflowClient, champion: Any, run: Any, plan: Plan) -> str | None:
    """How the champion is a model of something else, if it is."""
    theirs = {}
    with suppress(MlflowException):  # its run may be gone, or have never been
        theirs = client.get_run(champion.run_id).data.params if champion.run_id else {}
    if "task" not in theirs:
        return "is a model of which nothing is known"
    if _subject(theirs) != _subject(run.data.params):
        return f"is a model for {_subject(theirs)}, and this one for {_subject(run.data.params)}"
    with suppress(MlflowException, OSError):  # without its files, it serves nobody
        logged = mlflow.models.get_model_info(champion.source)
        columns = (logged.metadata or {}).get("types", {})
        shared = set(map(name_key, columns)) & set(map(name_key, plan.inputs))
        if len(shared) < min(len(columns), len(plan.inputs)) / 2:
            return f"takes other columns: {listing(columns, 8)}"
        outputs = [
            one.removeprefix("probability_")
            for one in logged.signature.outputs.input_names()
            if one.startswith("probability_")
        ]
        if outputs and not any(set(outputs) & set(classes) for classes in plan.classes.values()):
            return f"tells other classes: {listing(outputs, 8)}"
    return None


def _subject(params: dict[str, str]) -> str:
    about = params.get("data.target") or params.get("data.environment")
    return params["task"] + (f" of {about.casefold()}" if about else "")
