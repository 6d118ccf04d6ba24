"""`etabli run`: `dvc repro`, with what DVC can't see by itself."""

import hashlib
from contextlib import suppress
from pathlib import Path

from etabli.core import dvc_lock, layout
from etabli.core.errors import EtabliError
from etabli.core.files import load_yaml, write_text
from etabli.core.phrases import finding_lines
from etabli.core.results import read_whole
from etabli.core.terminal import say
from etabli.core.tracking_uri import database_file, tracking_uri
from etabli.core.urls import without_secrets
from etabli.settings.data_files import changed_since_read
from etabli.settings.loader import read_params
from etabli.settings.sections import BEST, RESERVED_NAME, Settings
from etabli.settings.stages import find_stage
from etabli.study.child_process import owns_process
from etabli.study.display import fitted_to_the_terminal
from etabli.study.dvc_runner import reproduce
from etabli.study.lock_file import forget_stages, mend_lock
from etabli.study.pins import update_pins
from etabli.study.publishing import follow_checkout
from etabli.study.records import falsely_up_to_date, refuse_foreign_files
from etabli.study.recovery import alone, clear_partial_files
from etabli.study.subprocesses import ensure_git
from etabli.study.upgrade import upgrade

LAST_STORE = layout.ARTIFACTS / ".store"


def run_study(is_verbose: bool = False) -> None:
    settings, study = read_params(), Path()
    ensure_git(study)
    with fitted_to_the_terminal(is_verbose), alone():
        clear_partial_files()
        refuse_foreign_files()
        _refuse_new_model_named_best(settings)
        upgrade()
        update_pins(study, settings)
        _notice_another_store(settings)
        has_refit = "refit" in (load_yaml(layout.PARAMS.read_bytes()).get("deploy") or {})
        mend_lock(settings.models, has_refit)
        if not has_refit:
            _remove_refit()
        if _is_misrecorded(settings):
            say("The data changed just as it had been read, so it is read again.")
            reproduce(
                study,
                "--force",
                "--single-item",
                find_stage(dvc_lock.locked_stages(Path()), "ingest") or "ingest",
            )
        reproduce(study, run_cache=not _forget_false_results())
        if _forget_false_results():  # DVC's run cache may have brought one back
            reproduce(study, run_cache=False)
        follow_checkout(settings, is_after_run=True)
        if not is_verbose and not owns_process():  # the command prints them with the leaderboard
            for line, _ in finding_lines(read_whole(layout.AUDIT)["findings"]):
                say(line)


def _refuse_new_model_named_best(settings: Settings) -> None:
    is_known = f"train@{BEST}" in dvc_lock.locked_stages(Path()) or (layout.TRAINED / BEST).exists()
    if BEST in settings.models and not is_known:
        raise EtabliError(f"{layout.PARAMS}: {RESERVED_NAME}")


def _remove_refit() -> None:
    """Delete the outputs of a refit stage that is gone, which DVC leaves behind."""
    if (layout.REFIT / layout.SELECTION).is_file():
        from etabli.engine.refit import remove_refit

        remove_refit()
    with suppress(OSError):  # it is empty after `refit: false`
        layout.REFIT.rmdir()
    (layout.RECORDS / "refit").unlink(missing_ok=True)


def _forget_false_results() -> bool:
    """Make DVC rerun the stages that it wrongly takes for up to date. Tell if there are any."""
    stages = falsely_up_to_date()
    forget_stages(stages)
    return bool(stages)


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
