"""`etabli run`: `dvc repro`, with what DVC can't see by itself."""

import hashlib
import shutil
from pathlib import Path

from etabli.core import dvc_lock, layout
from etabli.core.files import load_yaml, read_json, write_text
from etabli.core.phrases import finding_lines
from etabli.core.terminal import say
from etabli.core.tracking_uri import database_file, tracking_uri
from etabli.core.urls import without_secrets
from etabli.settings.data_files import changed_since_read
from etabli.settings.loader import read_params
from etabli.settings.sections import Settings
from etabli.settings.stages import find_stage
from etabli.study.child_process import owns_process
from etabli.study.display import fitted_to_the_terminal
from etabli.study.dvc_runner import reproduce
from etabli.study.lock_file import mend_lock
from etabli.study.pins import update_pins
from etabli.study.publishing import follow_checkout
from etabli.study.recovery import alone, clear_partial_files
from etabli.study.subprocesses import ensure_git
from etabli.study.upgrade import upgrade

LAST_STORE = layout.ARTIFACTS / ".store"


def run_study(is_verbose: bool = False) -> None:
    settings, study = read_params(), Path()
    ensure_git(study)
    with fitted_to_the_terminal(is_verbose), alone():
        clear_partial_files()
        upgrade()
        update_pins(study, settings)
        _notice_another_store(settings)
        has_refit = "refit" in (load_yaml(layout.PARAMS.read_bytes()).get("deploy") or {})
        mend_lock(settings.models, has_refit)
        if not has_refit:  # DVC leaves behind the outputs of a stage that is gone
            shutil.rmtree(layout.REFIT, ignore_errors=True)
        if _is_misrecorded(settings):
            say("The data changed just as it had been read, so it is read again.")
            reproduce(
                study,
                "--force",
                "--single-item",
                find_stage(dvc_lock.locked_stages(Path()), "ingest") or "ingest",
            )
        reproduce(study)
        follow_checkout(settings, is_after_run=True)
        if not is_verbose and not owns_process():  # the command prints them with the leaderboard
            for line, _ in finding_lines(read_json(layout.AUDIT)["findings"]):
                say(line)


def _is_misrecorded(settings: Settings) -> bool:
    """Whether DVC takes for read the data that stands there now, though other data was."""
    if not changed_since_read(settings):
        return False
    stage = dvc_lock.maker_of(layout.SOURCE.parent, dvc_lock.locked_stages(Path()))
    entries = dvc_lock.files_of(stage, "deps") | dvc_lock.files_of(stage, "outs")
    return bool(stage) and all(dvc_lock.is_as_locked(one, Path()) for one in entries.values())


def _notice_another_store(settings: Settings) -> None:
    """DVC sees neither the database nor MLFLOW_TRACKING_URI: tell it by taking the receipt."""
    uri = tracking_uri(settings.tracking.uri, Path())
    store, database = hashlib.sha256(without_secrets(uri).encode()).hexdigest(), database_file(uri)
    is_same = LAST_STORE.exists() and LAST_STORE.read_text("utf-8") == store
    if not is_same or (database and not database.exists()):
        layout.RECEIPT.unlink(missing_ok=True)
        write_text(LAST_STORE, store)
