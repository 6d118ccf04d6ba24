"""Logging one MLflow run for each model. Logging the same results again adds nothing."""

import hashlib
import os
import socket
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import DatasetInput, Metric, Param, Run

from etabli.core import layout, logged_results
from etabli.core.errors import EtabliError
from etabli.core.files import read_json, to_json_types
from etabli.core.fingerprints import digest
from etabli.core.results import Results, flat_scores
from etabli.core.terminal import progress, say
from etabli.core.tracking_uri import database_file
from etabli.core.urls import without_secrets
from etabli.engine.selection import Selection
from etabli.engine.trained import MIXED
from etabli.engine.training_times import read_training_time
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import Settings, Tracking
from etabli.tracking import standing
from etabli.tracking.champion import adopt_champion
from etabli.tracking.commit import git_tags
from etabli.tracking.first_page import copy_to_overview
from etabli.tracking.internals import add_default_tags
from etabli.tracking.logged_model import has_all_files, log_model
from etabli.tracking.run_contents import (
    ANY_MODEL,
    FINGERPRINT,
    MODEL,
    Point,
    RunContents,
    build_run_contents,
    describe_datasets,
    flatten_params,
    safe_key,
    summarise_model,
)
from etabli.tracking.store import Store, model_id_of, open_store

FILES, LOGGER, PARENT = "etabli.files", "etabli.logger", "mlflow.parentRunId"


def log_results(settings: Settings) -> tuple[int, str]:
    """Log a run for each model that has none yet, and mark these runs as the current ones.

    Return the number of runs added, and the store's URI without its secrets.
    """
    results, selection = load_matching_results(study := settings.folder)
    added, current, notes = 0, {}, {}
    # `dvc exp run --temp` works in a copy, whose results are not the study's present ones.
    is_the_study = Path(os.environ.get("DVC_ROOT", study)).samefile(study)
    with open_store(settings.tracking, study) as store:
        _clear_interrupted(store)
        for name in progress(reversed(results.models), len(results.models), "Logging models"):
            run, is_new = find_or_log_run(store, name, selection, results, settings)
            added, current[name] = added + is_new, run
            notes[name] = summarise_model(name, results)[1]
        if is_the_study:
            standing.mark_current(store, current, results.best, notes)
            adopt_champion(store, settings)
    fingerprints = {name: run.data.tags[FINGERPRINT] for name, run in current.items()}
    logged_results.remember_runs(fingerprints, store.uri, study)
    return added, without_secrets(store.uri)


def mark_remembered(tracking: Tracking, study: Path) -> None:
    """Mark as current the runs that were logged earlier for these results, if there are any.

    This is for a git checkout whose models DVC has not restored.
    """
    if remembered := logged_results.remembered_runs(study):
        with open_store(tracking, study) as store:
            runs = {name: standing.find_run(store, one) for name, one in remembered.items()}
            current = {name: run for name, run in runs.items() if run}
            standing.mark_current(store, current, read_json(study / layout.LEADERBOARD)["best"], {})
        logged_results.forget_state(study)


def load_matching_results(study: Path) -> tuple[Results, Selection]:
    """Return the results and the selection. Raise EtabliError unless they are from one run."""
    results, selection = Results.load(study), Selection.load(study)
    selection.require_same_run(selection.models, study)
    for name, choice in selection.models.items():
        scored, chosen = dict(results.models.get(name, {})), to_json_types(choice.entry())
        if any(scored.get(key) != value for key, value in chosen.items()):
            raise EtabliError(MIXED.format(f"the leaderboard does not match the current {name}"))
    return results, selection


def find_or_log_run(
    store: Store,
    name: str,
    selection: Selection,
    results: Results,
    settings: Settings,
    is_promoted: bool = False,
) -> tuple[Run, bool]:
    """Return the model's run, logging it or its missing files first, and whether it is new.

    A model that contains training rows goes to a store outside the study only if it is promoted, or
    if `tracking.rows` allows it.
    """
    contents = build_run_contents(name, settings, selection, results)
    logged = standing.find_run(store, contents.fingerprint)
    stored = StoredModel(store.study, store.study, selection, name)
    with_model = is_promoted or store.takes_rows or not stored.carried_rows
    run = logged or _log_run(store, stored, contents, results, with_model)
    if not with_model and not logged:
        say(
            f"{name} contains training rows and the store is outside the study, so only its "
            "scores are logged. To log the model too, set tracking.rows: true."
        )
    if (
        with_model
        and logged
        and not (MODEL in run.data.tags and has_all_files(run.data.tags[MODEL], stored))
    ):
        if MODEL in run.data.tags:
            say(f"The files of {name} were gone from the store, and are logged again.")
        with mlflow.start_run(run.info.run_id):
            mlflow.set_tags({MODEL: log_model(stored), FILES: ""})
        store.client.set_terminated(run.info.run_id, end_time=run.info.end_time)
        run = store.client.get_run(run.info.run_id)
    _refresh_run(store, run, name, results)
    overview = copy_to_overview(contents.metrics, results.board)
    if missing := [point for point in overview if point[0] not in run.data.metrics]:
        log_values(store, run.info.run_id, {}, missing)
    return run, not logged


def _logger_id(study: Path) -> str:
    """Return an id for this folder on this host, where DVC allows only one run at a time."""
    return hashlib.sha256(
        f"{socket.gethostname()}:{study.resolve()}".encode(errors="replace")
    ).hexdigest()[:16]


def _clear_interrupted(store: Store) -> None:
    """Delete the runs that an interrupted logging left unfinished, with their child runs.

    On a shared server, only this folder's runs are deleted, since someone else's may still be in
    progress. A SQLite store is locked, so any unfinished model run there was interrupted.
    """
    condition = (
        ANY_MODEL if database_file(store.uri) else f"tags.`{LOGGER}` = '{_logger_id(store.study)}'"
    )
    for run in store.runs(f"{condition} and status != 'FINISHED'"):
        for broken in [*store.runs(f"tags.`{PARENT}` = '{run.info.run_id}'"), run]:
            store.client.set_terminated(broken.info.run_id, "KILLED")
            store.client.delete_run(broken.info.run_id)


def _log_run(
    store: Store, stored: StoredModel, contents: RunContents, results: Results, with_model: bool
) -> Run:
    """Create a model's run, with its tags, parameters, metrics and search trials.

    The model itself is logged only if `with_model` is set.
    """
    name, client = stored.name, store.client
    previous = standing.find_previous_run(store, name)
    tags = {
        FINGERPRINT: contents.fingerprint,
        LOGGER: _logger_id(store.study),
        "kind": stored.choice.kind,
        "data_sha256": results.data_sha256,
        "mlflow.source.name": "etabli",
        "current": "false",
        "best": "false",
        standing.COLOUR: standing.next_colour(previous),
        standing.NAME: name,
        **standing.changes_since(previous, contents.params, results.data_sha256),
        **git_tags(store.study, but_for=(layout.LOCK, layout.LEADERBOARD.parent, layout.STATE)),
    }
    timing = read_training_time(name, list(stored.members), store.study)
    start, seconds = timing or (time.time(), 0)
    run_id = client.create_run(
        store.experiment_id, int(1000 * start), add_default_tags(tags), name
    ).info.run_id
    with mlflow.start_run(run_id):
        log_values(store, run_id, contents.params, [])
        # Log the model before the metrics, or MLflow would log those at step 0 again for the model.
        if uri := with_model and log_model(stored):
            client.set_tag(run_id, MODEL, uri)
        score_keys = set(map(safe_key, flat_scores(results.models[name])))
        score_points = [point for point in contents.metrics if point[0] in score_keys]
        other_points = [point for point in contents.metrics if point[0] not in score_keys]
        log_values(
            store, run_id, {}, score_points, uri or None, describe_datasets(results, store.study)
        )
        log_values(
            store, run_id, {}, other_points + ([("training_seconds", seconds, 0)] if timing else [])
        )
        if contents.search:
            _log_trials(store, run_id, name, contents.search)
    client.set_terminated(run_id, end_time=int(1000 * (start + seconds)))
    return client.get_run(run_id)


def log_values(
    store: Store,
    run_id: str,
    params: dict[str, str],
    metrics: list[Point],
    model_uri: str | None = None,
    datasets: Sequence[DatasetInput] = (),
) -> None:
    """Log parameters and (name, value, step) metrics to a run in one batch.

    A logged model's page lists the datasets of its metrics, so those are named too: the second for
    a test score, and otherwise the first.
    """
    now, points = int(time.time() * 1000), []
    for key, value, step in metrics:
        about = {}
        if model_uri:
            dataset = datasets[key.startswith("test_")].dataset
            about = {"dataset_name": dataset.name, "dataset_digest": dataset.digest}
            about["model_id"] = model_id_of(model_uri)
        points.append(Metric(key, value, now, step, **about))
    store.client.log_batch(run_id, points, [Param(*pair) for pair in params.items()])


def _log_trials(store: Store, parent: str, name: str, search: dict[str, Any]) -> None:
    """Log each trial of a hyperparameter search as a child run of `parent`."""
    for number, trial in enumerate(search["trials"]):
        tags = {PARENT: parent, "trial": "winner" if number == search["best"] else trial["state"]}
        run = store.client.create_run(store.experiment_id, None, tags, f"{name} trial {number + 1}")
        scores = (
            [] if trial["score"] is None else [(f"search_{search['metric']}", trial["score"], 0)]
        )
        log_values(store, run.info.run_id, flatten_params(trial["params"], "params."), scores)
        store.client.set_terminated(run.info.run_id, "FAILED" if "error" in trial else "FINISHED")


def _refresh_run(store: Store, run: Run, name: str, results: Results) -> None:
    """Update a run's files, datasets and tags, which can change while its model does not.

    They depend on the other models, and on the code that draws the figures.
    """

    def list_files(folder: Path, pattern: str) -> list[Path]:
        """Return the matching files in a folder, as paths relative to the study."""
        return [folder / file.name for file in sorted((store.study / folder).glob(pattern))]

    files: dict[Path, str | None] = dict.fromkeys([layout.AUDIT, layout.LEADERBOARD, layout.REPORT])
    files |= dict.fromkeys(list_files(layout.FIGURES / name, "*.*"), "figures")
    files |= dict.fromkeys(list_files(layout.LISTINGS, "*.csv"), "listings")
    files |= dict.fromkeys(list_files(layout.FIGURES, "*.*"), "comparison")
    # A private model gets no files, since they quote or draw rows, or count groups of one row.
    if "privacy" in results.models[name]:
        files = {}
    elif not store.takes_rows:
        files = _keep_shareable_files(files, store.study)
    # A clone from git has no report.
    files = {
        store.study / path: folder
        for path, folder in files.items()
        if (store.study / path).is_file()
    }
    tags = summarise_model(name, results)[0] | {FILES: digest(list(files))}
    if run.data.tags.get(FILES) != tags[FILES]:
        for path, folder in files.items():
            store.client.log_artifact(run.info.run_id, str(path), folder)
    if not (run.inputs and run.inputs.dataset_inputs):
        store.client.log_inputs(run.info.run_id, describe_datasets(results, store.study))
    standing.set_tags(store, run, tags)


def _keep_shareable_files(files: dict[Path, str | None], study: Path) -> dict[Path, str | None]:
    """Return only the files known to show no row, plus the version of the report without rows."""
    listed = (
        read_json(study / layout.SHAREABLE_FILES)
        if (study / layout.SHAREABLE_FILES).is_file()
        else []
    )
    allowed = {layout.LISTINGS / "leaderboard.csv", *map(Path, listed)}
    if (study / layout.SHAREABLE_FILES).is_file():  # results of format 2 quote cells in these too
        allowed |= {layout.AUDIT, layout.LEADERBOARD}
    kept = {path: folder for path, folder in files.items() if path in allowed}
    return kept | {layout.SHAREABLE / layout.REPORT.name: None}
