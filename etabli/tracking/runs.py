"""One run for each trained model. Logging the same work again adds nothing."""

import hashlib
import socket
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import Metric, Param, Run, RunTag

from etabli.core import layout
from etabli.core.errors import EtabliError, counted
from etabli.core.files import plain
from etabli.core.fingerprints import digest
from etabli.core.palette import COLOURS
from etabli.core.results import Results
from etabli.core.terminal import progress, say
from etabli.core.tracking_uri import database_file
from etabli.engine.selection import Selection
from etabli.engine.trained import MIXED
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import Settings
from etabli.tracking.logged_model import is_whole, log_model
from etabli.tracking.run_contents import FINGERPRINT, RunContents, as_params, contents_of, standing
from etabli.tracking.store import Store, every_page, open_store

FILES, MODEL, LOGGER = "etabli.files", "etabli.model", "etabli.logger"
PARENT = "mlflow.parentRunId"
COMMIT, DIRTY = "mlflow.source.git.commit", "mlflow.source.git.dirty"
COLOUR, ANY_MODEL = "mlflow.runColor", f"tags.`{FINGERPRINT}` LIKE '%'"


def mirror(settings: Settings) -> None:
    results, selection = whole_results()
    added, current = 0, set()
    with open_store(settings.tracking) as store:
        _clear_interrupted(store)
        # The UI lists the latest run first, so the best model goes last.
        for name in progress(reversed(results.models), len(results.models), "Logging to MLflow"):
            run, is_new = logged_run(store, name, selection, results, settings)
            added += is_new
            current.add(run.info.run_id)
        for run in search_runs(
            store, f"tags.best = 'true' and tags.data_sha256 = '{results.data_sha256}'"
        ):
            if run.info.run_id not in current:
                store.client.set_tag(run.info.run_id, "best", "false")
    say(f"Logged {counted(added, 'new run')} to {store.uri}.")


def whole_results() -> tuple[Results, Selection]:
    """Refuses scores that are not those of the models that are there."""
    results, selection = Results.load(), Selection.load()
    selection.require_same_run(selection.models)
    for name, choice in selection.models.items():
        scored, chosen = results.models.get(name, {}), plain(choice.entry())
        if any(scored.get(key) != value for key, value in chosen.items()):
            raise EtabliError(MIXED.format(f"the leaderboard is not of today's {name}"))
    return results, selection


def logged_run(
    store: Store, name: str, selection: Selection, results: Results, settings: Settings
) -> tuple[Run, bool]:
    """The run of this very work, with all its files, and whether it had to be added."""
    contents = contents_of(name, settings, selection, results)
    alike = search_runs(
        store, f"tags.`{FINGERPRINT}` = '{contents.fingerprint}' and status = 'FINISHED'"
    )
    stored = StoredModel(Path(), Path(), selection, name)
    run = alike[-1] if alike else _log_run(store, stored, contents, results, settings)
    if alike and not is_whole(run.data.tags[MODEL], stored):
        say(f"The files of {name} were gone from the store, and are logged again.")
        with mlflow.start_run(run.info.run_id):
            mlflow.set_tags({MODEL: log_model(stored, settings), FILES: ""})
        run = store.client.get_run(run.info.run_id)
    _refresh(store, run, name, results)
    return run, not alike


def search_runs(store: Store, condition: str) -> list[Run]:
    return every_page(partial(store.client.search_runs, [store.experiment_id], condition))


def _logger() -> str:
    """This folder on this machine, where DVC lets one run work at a time."""
    return hashlib.sha256(
        f"{socket.gethostname()}:{Path.cwd()}".encode(errors="replace")
    ).hexdigest()[:16]


def _clear_interrupted(store: Store) -> None:
    """On a shared server, someone else's unfinished run may be at work. A file is locked."""
    ours = ANY_MODEL if database_file(store.uri) else f"tags.`{LOGGER}` = '{_logger()}'"
    for run in search_runs(store, f"{ours} and status != 'FINISHED'"):
        for broken in [*search_runs(store, f"tags.`{PARENT}` = '{run.info.run_id}'"), run]:
            store.client.set_terminated(broken.info.run_id, "KILLED")
            store.client.delete_run(broken.info.run_id)


def _log_run(
    store: Store, stored: StoredModel, contents: RunContents, results: Results, settings: Settings
) -> Run:
    name = stored.name
    tags = {
        FINGERPRINT: contents.fingerprint,
        LOGGER: _logger(),
        "kind": stored.choice.kind,
        "data_sha256": results.data_sha256,
        "mlflow.source.name": "etabli",
        COLOUR: _next_colour(store),
        **git_tags(),
    }
    with mlflow.start_run(experiment_id=store.experiment_id, run_name=name, tags=tags) as active:
        run_id = active.info.run_id
        log_values(store, run_id, contents.params, [])
        # Before the metrics: MLflow would log again, for the model, all those at step 0.
        store.client.set_tag(run_id, MODEL, log_model(stored, settings))
        log_values(store, run_id, {}, contents.metrics)
        if contents.search:
            _log_trials(store, run_id, name, contents.search)
    return store.client.get_run(run_id)


def _next_colour(store: Store) -> str:
    """Left to itself, the UI draws colours at random, and runs side by side often share one."""
    latest = store.client.search_runs([store.experiment_id], ANY_MODEL, max_results=1)
    last = latest[0].data.tags.get(COLOUR) if latest else None
    return COLOURS[(COLOURS.index(last) + 1) % len(COLOURS) if last in COLOURS else 0]


def log_values(
    store: Store, run_id: str, params: dict[str, str], metrics: list[tuple[str, float, int]]
) -> None:
    now = int(time.time() * 1000)
    points = [Metric(key, value, now, step) for key, value, step in metrics]
    store.client.log_batch(run_id, points, [Param(*pair) for pair in params.items()])


def _log_trials(store: Store, parent: str, name: str, search: dict[str, Any]) -> None:
    for number, trial in enumerate(search["trials"]):
        tags = {PARENT: parent, "trial": "winner" if number == search["best"] else trial["state"]}
        run = store.client.create_run(store.experiment_id, None, tags, f"{name} trial {number + 1}")
        scores = (
            [] if trial["score"] is None else [(f"search_{search['metric']}", trial["score"], 0)]
        )
        log_values(store, run.info.run_id, as_params(trial["params"], "params."), scores)
        store.client.set_terminated(run.info.run_id, "FAILED" if "error" in trial else "FINISHED")


def _refresh(store: Store, run: Run, name: str, results: Results) -> None:
    """Bring up to date what depends on the other models, or on the code of the figures."""
    files: dict[Path, str | None] = dict.fromkeys([layout.AUDIT, layout.LEADERBOARD, layout.REPORT])
    files |= dict.fromkeys(sorted((layout.FIGURES / name).glob("*.*")), "figures")
    files |= dict.fromkeys(sorted(layout.LISTINGS.glob("*.csv")), "listings")
    files |= dict.fromkeys(sorted(layout.FIGURES.glob("*.*")), "comparison")
    files = {path: folder for path, folder in files.items() if path.exists()}  # git has no report
    tags = standing(name, results) | {FILES: digest(list(files))}
    if run.data.tags.get(FILES) != tags[FILES]:
        for path, folder in files.items():
            store.client.log_artifact(run.info.run_id, str(path), folder)
    changed = [RunTag(key, value) for key, value in tags.items() if run.data.tags.get(key) != value]
    store.client.log_batch(run.info.run_id, tags=changed)


def git_tags() -> dict[str, str]:
    def git(*words: str) -> str:
        done = subprocess.run(["git", *words], capture_output=True, text=True, errors="replace")
        return "" if done.returncode else done.stdout.strip()

    if not (commit := git("rev-parse", "HEAD")):
        return {}
    return {COMMIT: commit, DIRTY: str(bool(git("status", "--porcelain", "."))).lower()}
