"""`etabli promote` and `etabli rollback`: changing the champion in MLflow's registry."""

import json
from contextlib import suppress
from functools import partial
from typing import Any

import mlflow
from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from etabli.core import layout
from etabli.core.champion_marker import mark_champion
from etabli.core.errors import EtabliError, listing
from etabli.core.fingerprints import digest
from etabli.core.headlines import list_headlines, make_guessing_headline
from etabli.core.phrases import describe_comparison, describe_failed_criteria
from etabli.core.results import Results, flat_scores
from etabli.core.terminal import say
from etabli.data.modality import NewRows
from etabli.data.plan import Plan
from etabli.data.tables.readers.table import name_key
from etabli.engine.fairness_advice import suggest_fair_model
from etabli.engine.leaderboard import beats_baseline
from etabli.metrics.bootstrap import BETTER, WORSE
from etabli.prediction.comparing.contest import Contender
from etabli.prediction.comparing.verdict import compare_models
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import ReadOptions, Settings
from etabli.tracking.champion import (
    ALIAS,
    champion_version,
    log_learned_rows,
    open_as_contender,
    registered_name,
    subject_of,
)
from etabli.tracking.commit import DIRTY, commit_of_results, git_tags
from etabli.tracking.logged_model import has_all_files, log_model
from etabli.tracking.promotions import REPLACED, champion_history, set_history
from etabli.tracking.run_contents import MODEL, describe_datasets, flatten_params
from etabli.tracking.runs import PARENT, find_or_log_run, load_matching_results, log_values
from etabli.tracking.standing import mark_champion_run
from etabli.tracking.store import Store, fetch_all_pages, model_id_of, open_store

VERSIONS = "mlflow.modelVersions"
REFIT = "etabli.refit"  # a tag with a hash of the refit, on the run that holds it


def promote(
    settings: Settings,
    model: str | None,
    force: bool = False,
    if_better: bool = False,
    data: NewRows | None = None,
    options: ReadOptions | None = None,
) -> str:
    """Register a model as the champion, and return a sentence with its version and URI.

    A model that is already registered keeps its version. Raise EtabliError if the scores are
    unconfirmed, or the model fails a criterion or a check against the baseline or the champion.
    """
    results, selection = load_matching_results(settings.folder)
    name = selection.name_of(model)
    if failures := describe_failed_criteria(name, results.models[name]):
        advice = suggest_fair_model(results.models, results.best)
        raise EtabliError("\n".join([" ".join(["not promoted.", *failures]), *advice]))
    if "unconfirmed" in results.board:
        raise EtabliError("\n".join(["not promoted.", *map(str, list_headlines(results.board))]))
    if model != name and not beats_baseline(name, selection):
        reasons = [str(make_guessing_headline(name)), *selection.warnings]
        raise EtabliError(" ".join(["not promoted.", *reasons]))
    stored, registered = StoredModel.open(settings.folder, name), registered_name(settings.tracking)
    if settings.deploy.refit and name == selection.best and not stored.refit_rows:
        raise EtabliError("deploy.refit is set, but the refit is not done. Run `etabli run` first.")
    with open_store(settings.tracking, settings.folder) as store:
        client, tags = store.client, _version_tags(stored, results)
        run, _ = find_or_log_run(store, name, selection, results, settings)
        history = []
        if champion := champion_version(store, settings.tracking):
            if not force and (
                difference := _describe_mismatch(client, champion, run, selection.plan)
            ):
                raise EtabliError(
                    f"not promoted. {registered}@{ALIAS} {difference}. Give this study another "
                    "name in tracking.experiment, or replace that model with --force."
                )
            options = options or ReadOptions()
            tags |= _challenge_champion(name, champion, settings, force, if_better, data, options)
            history = champion_history(champion, store)
        if not stored.refit_rows and not store.takes_rows:  # promotion allows its rows in the store
            run, _ = find_or_log_run(store, name, selection, results, settings, is_promoted=True)
        source = _log_refit(store, run, stored, results) or run.data.tags[MODEL]
        log_learned_rows(store, source, stored)
        version = _register_version(client, registered, source, run.info.run_id, tags)
        if champion and str(champion.version) != str(version.version):
            client.set_model_version_tag(registered, version.version, REPLACED, champion.version)
        history += [] if history[-1:] == [str(version.version)] else [str(version.version)]
        mark_champion(store.uri, store.study)
        set_history(store, registered, history)
        _link_model_to_version(store, version)
        mark_champion_run(store, version.run_id, source)
    if stored.refit_rows:
        say(f"The model is {stored.title}. Its scores were measured before the refit.")
    if note := stored.rows_note:
        say(note)
    if "commit" not in tags:
        say("No commit holds this model yet. Commit, then promote again to record which does.")
    return _describe_version(name, version)


def roll_back(settings: Settings) -> str:
    """Make the previous champion the champion again, and return a sentence with its version."""
    with open_store(settings.tracking, settings.folder) as store:
        if not (champion := champion_version(store, settings.tracking)):
            raise EtabliError("there is no champion to roll back. `etabli promote` makes one.")
        *earlier, _ = champion_history(champion, store)
        if not earlier:
            raise EtabliError(
                f"the registry has no champion from before version {champion.version}."
            )
        previous = store.client.get_model_version(champion.name, earlier[-1])
        mark_champion(store.uri, store.study)
        set_history(store, champion.name, earlier)
        mark_champion_run(store, previous.run_id, str(previous.source))
    say(f"Withdrew version {champion.version} ({champion.tags.get('model', 'the champion')}).")
    return _describe_version(previous.tags.get("model", "The champion"), previous)


def _link_model_to_version(store: Store, version: ModelVersion) -> None:
    """Set the tag from which a logged model's page shows its registered versions."""
    with suppress(MlflowException, ValueError):
        tags = store.client.get_logged_model(model_id_of(str(version.source))).tags
        linked = json.loads(tags.get(VERSIONS, "[]"))
        if (link := {"name": version.name, "version": int(version.version)}) not in linked:
            store.tag_model(str(version.source), {VERSIONS: json.dumps([*linked, link])})


def _describe_version(name: str, version: ModelVersion) -> str:
    """Return the sentence that gives a model's registered version and the URI that loads it."""
    return f"{name} is version {version.version} of {version.name}: models:/{version.name}@{ALIAS}"


def _challenge_champion(
    name: str,
    champion: ModelVersion,
    settings: Settings,
    force: bool,
    if_better: bool,
    data: NewRows | None,
    options: ReadOptions,
) -> dict[str, str]:
    """Compare the model with the champion, print the result, and return tags that record it.

    Raise EtabliError if the verdict, or the lack of one, forbids the promotion.
    """
    try:
        challenger = Contender.of_study(settings.folder, name, refit=data is not None)
        with open_as_contender(champion) as defender:
            comparison = compare_models(challenger, defender, settings, data, options)
    except EtabliError as error:
        if if_better or data is not None:
            raise EtabliError(f"not promoted. No comparison is possible: {error}") from None
        say(f"No comparison with the champion is possible: {error}")
        return {}
    for line in describe_comparison(comparison):
        say(line)
    if if_better and comparison["verdict"] != BETTER:
        raise EtabliError(
            "not promoted. --if-better asks for better, "
            f"and the verdict is {comparison['verdict']}. "
            f"Version {champion.version} stays the champion."
        )
    if comparison["verdict"] == WORSE and not force:
        raise EtabliError(
            f"not promoted. {name} is worse than the champion, so version {champion.version} "
            "stays. To replace it all the same, add --force."
        )
    return {"comparison": f"{comparison['verdict']}, against version {champion.version}"}


def _version_tags(stored: StoredModel, results: Results) -> dict[str, str]:
    """Return the tags of a registered version: the model, its data, its commit and its scores."""
    scores = flat_scores(results.models[stored.name])
    identity = {"model": stored.name, "kind": stored.choice.kind, "metric": stored.selection.metric}
    data = {"data_sha256": results.data_sha256, "refit_rows": stored.refit_rows}
    commit = commit_of_results(stored.study)
    git = {
        "commit": commit,
        "dirty": git_tags(stored.study, [layout.STATE])[DIRTY] if commit else "true",
    }
    return flatten_params(identity | data | git | scores)


def _log_refit(store: Store, run: Run, stored: StoredModel, results: Results) -> str | None:
    """Return the URI of the logged refit, logging it if needed, or None if there is no refit.

    It gets its own child run, since MLflow would otherwise give it the scores of the model's run.
    """
    if not stored.refit_rows:
        return None
    tags = {PARENT: run.info.run_id, REFIT: digest([stored.folder / layout.SELECTION])}
    condition = " and ".join(f"tags.`{key}` = '{value}'" for key, value in tags.items())
    for refit_run in store.runs(f"{condition} and status = 'FINISHED'"):
        if has_all_files(refit_run.data.tags[MODEL], stored):
            return str(refit_run.data.tags[MODEL])
    with mlflow.start_run(None, store.experiment_id, f"{stored.name} refit", tags=tags) as child:
        mlflow.set_tag(MODEL, source := log_model(stored))
        datasets, sizes = describe_datasets(results, store.study), results.board["rows"]
        store.client.log_inputs(child.info.run_id, datasets)
        learned = [(f"{side}_rows_learned", float(sizes[side]), 0) for side in ("train", "test")]
        log_values(store, child.info.run_id, {}, learned, source, datasets)
    return source


def _register_version(
    client: mlflow.MlflowClient, name: str, source: str, run_id: str, tags: dict[str, str]
) -> ModelVersion:
    """Return the registered version of a logged model, creating it if needed.

    An existing version gets the tags that it lacks.
    """
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    versions = fetch_all_pages(partial(client.search_model_versions, f"run_id = '{run_id}'"))
    if existing := next(
        (version for version in versions if (version.name, version.source) == (name, source)), None
    ):
        keys = tags.keys() - {*existing.tags, "comparison"}  # a format 1 version lacks some
        if (
            "commit" in tags and existing.tags.get("dirty") != "false"
        ):  # it has been committed since
            keys |= {"commit", "dirty"}
        for key in keys:
            client.set_model_version_tag(name, existing.version, key, tags[key])
        return existing
    return client.create_model_version(name, source, run_id, tags, model_id=model_id_of(source))


def _describe_mismatch(
    client: mlflow.MlflowClient, champion: Any, run: Any, plan: Plan
) -> str | None:
    """Describe how the champion's task, target, columns or classes differ, or return None."""
    champion_params = {}
    with suppress(MlflowException):  # its run may have been deleted, or never have existed
        champion_params = client.get_run(champion.run_id).data.params if champion.run_id else {}
    if "task" not in champion_params:
        return "is a model whose task and target are unknown"
    if subject_of(champion_params) != subject_of(run.data.params):
        return (
            f"is a model for {subject_of(champion_params)}, "
            f"and this one for {subject_of(run.data.params)}"
        )
    with suppress(MlflowException, OSError):  # a champion with no files is safe to replace
        logged = mlflow.models.get_model_info(champion.source)
        columns = (logged.metadata or {}).get("types", {})
        shared = set(map(name_key, columns)) & set(map(name_key, plan.inputs))
        if len(shared) < min(len(columns), len(plan.inputs)) / 2:
            return f"takes other columns: {listing(columns, 8)}"
        outputs = [
            name.removeprefix("probability_")
            for name in logged.signature.outputs.input_names()
            if name.startswith("probability_")
        ]
        classes = {label for target_classes in plan.classes.values() for label in target_classes}
        if outputs and not plan.has_several_targets and not classes & set(outputs):
            return f"predicts other classes: {listing(outputs, 8)}"
    return None
