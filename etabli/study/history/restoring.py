"""`etabli history` and `etabli restore`: listing the results, and bringing one back."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from etabli.core import dvc_lock, layout
from etabli.core.errors import EtabliError
from etabli.core.files import write_bytes, write_json
from etabli.core.terminal import say, warn
from etabli.settings.loader import read_leniently, read_params
from etabli.study.history import snapshot
from etabli.study.history.git_log import Files
from etabli.study.history.results import Entry, History
from etabli.study.running.records import refuse_foreign_files
from etabli.study.running.recovery import lock_study
from etabli.study.subprocesses import DVC, ensure_git, run_quietly


def open_history(study: Path) -> History:
    """Read the history, after adding any result that plain `dvc repro` or a clone brought."""
    ensure_git(study)
    history = History(study)
    if (study / layout.SELECTION).is_file() and not history.in_folder():
        from etabli.prediction.staleness import describe_staleness

        if not describe_staleness(study):
            history.record()
    return history


def list_results(study: Path) -> list[Entry]:
    """Return every result of the study, the oldest first."""
    return open_history(study).listed()


def restore_result(study: Path, wanted: int | str) -> Entry:
    """Bring back a result's files, and return its entry. What they replace is recorded first."""
    with lock_study(study):
        history = open_history(study)
        entry = history.require(wanted)
        refuse_foreign_files(study)
        files, present = history.log.files(entry["commit"]), _save_present(history)
        try:
            _check_out(study, present, files)
        except EtabliError:
            with suppress(EtabliError):  # outputs that were missing before are still missing
                _check_out(study, files, present)
            raise EtabliError(
                f"result {entry['number']} can't be restored, since DVC's cache no longer has all "
                "its files. `dvc gc` deletes those of earlier results. The study is as it was."
            ) from None
        history.append(history.entries[entry["number"]] | {"step": None}, files)
        history.write_section()
    _mark_runs(study)
    return entry


def _list_data_records(files: Files) -> list[str]:
    """List the .dvc files of the data, and of any large file in custom/."""
    return [name for name in files if name.endswith(".dvc")]


def _save_present(history: History) -> Files:
    """Return the study's files, after making sure that the history and DVC's cache have them."""
    study, present = history.study, snapshot.take_snapshot(history.log)
    for record in _list_data_records(present):
        if (study / record).with_suffix("").exists():
            run_quietly([*DVC, "commit", "--force", "--", record], study)
    present, entry = snapshot.take_snapshot(history.log), history.in_folder()
    known = [history.log.files(one["commit"]) for one in (entry, history.last) if one]
    if _select_inputs(present) not in map(_select_inputs, known):
        number = history.record_edits(present)["number"]
        say(f"Your edits since the last run are kept. `etabli restore {number}` brings them back.")
    return present


def _select_inputs(files: Files) -> Files:
    """Return only the files that the user writes."""
    outputs: list[Path | str] = [
        *snapshot.UNCACHED_OUTPUTS,
        layout.SCORES,
        snapshot.DVC_CONFIG,
        snapshot.VALIDATION,
    ]
    return {name: files[name] for name in files if not any(map(Path(name).is_relative_to, outputs))}


def _check_out(study: Path, present: Files, wanted: Files) -> None:
    """Replace the `present` files by the `wanted` ones, and have DVC restore what they name."""
    for name in (present.keys() | wanted.keys()) - {snapshot.DVC_CONFIG, snapshot.VALIDATION}:
        if name not in wanted:
            (study / name).unlink(missing_ok=True)
        elif name not in present and (study / name).is_file():
            # Git ignores this file now, so the history has no copy of what it has become.
            if (study / name).read_bytes() != wanted[name]:
                shutil.copy(study / name, aside := study / f"{name}.before-restore")
                say(f"Kept {name}, which git ignores, as {aside.name}.")
                write_bytes(study / name, wanted[name])
        elif wanted[name] != present.get(name):
            write_bytes(study / name, wanted[name])
    # Only Établi's own outputs are named, since --force would discard edits to the user's.
    locked = dvc_lock.locked_stages(study)
    stages = [name for name, stage in locked.items() if "pipeline.stages." in str(stage.get("cmd"))]
    if targets := [*_list_data_records(wanted), *stages]:
        with _settings_as_locked(study, locked):
            run_quietly([*DVC, "checkout", "--force", "--", *targets], study)
    _remove_later_outputs(study, stages)


@contextmanager
def _settings_as_locked(study: Path, locked: dict[str, dvc_lock.Stage]) -> Iterator[None]:
    """Inside the block, have params.yaml declare exactly the stages of dvc.lock.

    DVC reads it to list the stages, and edits that were never run may be invalid or name others.
    """
    names = [name.partition("@")[::2] for name in locked]
    params: dict[str, Any] = {
        section: {key: {} for stage, key in names if stage == foreach}
        for section, foreach in (("models", "train"), ("deploy", "refit"))
    }
    given = read_leniently(study)
    if all(
        isinstance(part := given.get(key, {}), dict) and set(part) == set(params[key])
        for key in params
    ):
        yield
        return
    content = (study / layout.PARAMS).read_bytes()
    write_json(
        study / layout.PARAMS,
        dvc_lock.settings_of(dvc_lock.find_producer(layout.SOURCE.parent, locked)) | params,
    )
    try:
        yield
    finally:
        write_bytes(study / layout.PARAMS, content)


def _remove_later_outputs(study: Path, stages: list[str]) -> None:
    """Delete the models and the refit that the restored result does not have."""
    from etabli.engine.refit import remove_refit
    from etabli.engine.trained import remove_model

    for folder in (study / layout.TRAINED).glob("*/"):
        if f"train@{folder.name}" not in stages:
            remove_model(folder)
            (study / layout.RECORDS / "train" / folder.name).unlink(missing_ok=True)
    if "refit@refit" not in stages:
        remove_refit(study)


def _mark_runs(study: Path) -> None:
    """Mark the restored result's runs as current in MLflow. The next run does it if this fails."""
    from etabli.study.service.publishing import sync_current_runs

    try:
        sync_current_runs(read_params(study))
    except EtabliError as error:
        warn(f"the files are restored, but MLflow's runs are not marked yet: {error}")
