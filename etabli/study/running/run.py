"""`etabli run`: `dvc repro`, plus the upgrades, repairs and checks that DVC lacks."""

import hashlib
from contextlib import suppress
from pathlib import Path

from etabli.core import dvc_lock, layout
from etabli.core.errors import EtabliError
from etabli.core.files import write_text
from etabli.core.headlines import list_headlines
from etabli.core.phrases import describe_failed_criteria, describe_findings
from etabli.core.quick_results import read_quick_board
from etabli.core.results import read_unredacted
from etabli.core.terminal import say
from etabli.core.tracking_uri import database_file, tracking_uri
from etabli.core.urls import without_secrets
from etabli.settings.data_files import changed_since_read
from etabli.settings.loader import read_leniently, read_params
from etabli.settings.sections import BEST, RESERVED_NAME, Settings
from etabli.settings.stages import find_stage, read_stage_key
from etabli.study.child_process import owns_process
from etabli.study.dvc.display import fit_to_terminal
from etabli.study.dvc.repairs import repair_lock
from etabli.study.dvc.reproduce import reproduce
from etabli.study.files.pins import update_pins
from etabli.study.files.upgrade import upgrade
from etabli.study.history.results import History
from etabli.study.history.wording import describe_last_step
from etabli.study.running.labelling import pin_test_if_labelled
from etabli.study.running.records import find_missed_stages, refuse_foreign_files
from etabli.study.running.recovery import lock_study, start_clean
from etabli.study.service.publishing import sync_current_runs
from etabli.study.subprocesses import ensure_git

LAST_STORE = layout.ARTIFACTS / ".store"


def run_study(
    study: Path, is_verbose: bool = False, name: str | None = None, is_quick: bool = False
) -> None:
    """Upgrade and repair the study's files if needed, run the stages, and record the result.

    With `is_quick`, the run stops after `select`.
    """
    settings = read_params(study)
    ensure_git(study)
    with fit_to_terminal(is_verbose), lock_study(study), start_clean(study):
        refuse_foreign_files(study)
        _refuse_new_model_named_best(settings)
        upgrade(study)
        if pin_test_if_labelled(settings):
            settings = read_params(study)
        update_pins(study, settings)
        _retrack_if_store_changed(settings)
        has_refit = "refit" in (read_leniently(study).get("deploy") or {})
        repair_lock(study, settings.models, has_refit)
        if not has_refit:
            _remove_refit(study)
        if _is_misrecorded(settings):
            say("The data changed just after it was read, so it is read again.")
            ingest = find_stage(dvc_lock.locked_stages(study), "ingest") or "ingest"
            reproduce(study, "--force", "--single-item", until=ingest)
        _reproduce_all(study, is_quick, name)
        if not is_quick:
            sync_current_runs(settings, is_after_run=True)
        if not is_verbose and not owns_process():  # the command prints them with the leaderboard
            _print_warnings(study, is_quick)


def _reproduce_all(study: Path, is_quick: bool, name: str | None) -> None:
    """Run the stages, also those whose change DVC misses, and add the result to the history."""
    select = read_stage_key("select", study) if is_quick else None

    def find_missed() -> set[str]:
        """Return the stages of this run whose inputs changed unseen by DVC."""
        skipped = ("evaluate", "refit", "plot", "track") if is_quick else ()
        return {one for one in find_missed_stages(study) if one.partition("@")[0] not in skipped}

    reproduce(study, until=select, again=find_missed())
    if stages := find_missed():  # DVC's run cache may have restored a stale one
        reproduce(study, until=select, again=stages)
    history = History(study)
    history.record(name)
    if history.entries:
        history.write_section()


def _print_warnings(study: Path, is_quick: bool) -> None:
    """Print the audit's findings, any doubt about the scores, and whether the change helped."""
    board = read_quick_board(study) if is_quick else read_unredacted(layout.LEADERBOARD, study)
    findings = read_unredacted(layout.AUDIT, study)["findings"]
    lines = [line for line, _ in describe_findings(findings, board.get("unconfirmed", []))]
    lines += map(str, list_headlines(board))
    lines += describe_failed_criteria(board["best"], board["models"][board["best"]])
    if (history := History(study)).last and history.last["step"]:
        lines += describe_last_step(history)
    for line in lines:
        say(line)


def _refuse_new_model_named_best(settings: Settings) -> None:
    """Raise EtabliError if a model is named `best`, unless it was already trained by that name."""
    is_locked = f"train@{BEST}" in dvc_lock.locked_stages(settings.folder)
    if BEST in settings.models and not (
        is_locked or (settings.folder / layout.TRAINED / BEST).exists()
    ):
        raise EtabliError(f"{layout.PARAMS}: {RESERVED_NAME}")


def _remove_refit(study: Path) -> None:
    """Delete the outputs of a refit stage that is gone, which DVC leaves behind."""
    if (study / layout.REFIT / layout.SELECTION).is_file():
        from etabli.engine.refit import remove_refit

        remove_refit(study)
    with suppress(OSError):  # it is empty after `refit: false`
        (study / layout.REFIT).rmdir()
    (study / layout.RECORDS / "refit").unlink(missing_ok=True)


def _is_misrecorded(settings: Settings) -> bool:
    """Return whether the data changed after `ingest` read it, though DVC sees no change."""
    if not changed_since_read(settings):
        return False
    stage = dvc_lock.find_producer(layout.SOURCE.parent, dvc_lock.locked_stages(settings.folder))
    entries = dvc_lock.files_of(stage, "deps") | dvc_lock.files_of(stage, "outs")
    return bool(stage) and all(
        dvc_lock.matches_lock(entry, settings.folder) for entry in entries.values()
    )


def _retrack_if_store_changed(settings: Settings) -> None:
    """Delete the receipt of `track` if the store has changed or is gone, so that it runs again.

    DVC watches neither the database nor MLFLOW_TRACKING_URI.
    """
    uri = tracking_uri(settings.tracking.uri, settings.folder)
    store, database = hashlib.sha256(without_secrets(uri).encode()).hexdigest(), database_file(uri)
    last = settings.folder / LAST_STORE
    is_same = last.exists() and last.read_text("utf-8") == store
    if not is_same or (database and not database.exists()):
        (settings.folder / layout.RECEIPT).unlink(missing_ok=True)
        write_text(last, store)
