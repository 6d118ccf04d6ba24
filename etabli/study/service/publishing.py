"""`etabli promote`, `rollback` and `ui`: sharing a study's results through MLflow."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from etabli.core import dvc_lock, layout, logged_results
from etabli.core.errors import EtabliError
from etabli.core.quick_results import require_full_run
from etabli.core.tracking_uri import tracking_uri
from etabli.settings.loader import read_params, read_settings
from etabli.settings.sections import Settings
from etabli.settings.stages import read_stage
from etabli.study.running.records import find_missed_stages
from etabli.study.subprocesses import DVC, run_quietly


def require_up_to_date(stage: str, study: Path) -> None:
    """Raise EtabliError if the settings, data or code have changed since `stage` last ran."""
    stale_stages = find_missed_stages(study) - {"plot"}
    if stale_stages or json.loads(
        run_quietly([*DVC, "status", "--json", "--with-deps", stage], study)
    ):
        raise EtabliError("the results are out of date. Run `etabli run` first.")


def sync_current_runs(settings: Settings, is_after_run: bool = False) -> None:
    """Mark the MLflow runs of the results in the folder as current, logging them if needed.

    A git checkout or `dvc exp apply` can bring back results whose runs are not marked as current.
    """
    if not ((study := settings.folder) / layout.LEADERBOARD).exists():
        return
    if not is_after_run and dvc_lock.is_untested(study):  # a quick result is never logged
        return
    if is_after_run and logged_results.is_store_up_to_date(
        tracking_uri(settings.tracking.uri, study), study
    ):
        return
    from etabli.prediction.staleness import describe_staleness
    from etabli.tracking.runs import log_results, mark_remembered

    if is_after_run:
        if (track := read_stage("track", study)) and not track.get("frozen"):
            log_results(settings)
        return
    with suppress(EtabliError, OSError):  # files may be missing, or come from different runs
        if not describe_staleness(study):
            log_results(settings)
            return
    mark_remembered(settings.tracking, study)


def promote_model(
    study: Path, model: str | None, force: bool, if_better: bool, data: Any, assignments: list[str]
) -> str:
    """Check that the results are up to date, promote a model, and return the announcement."""
    from etabli.prediction.pieces import make_read_options
    from etabli.prediction.stored_model import StoredModel
    from etabli.study.service.card_facts import describe_model
    from etabli.tracking.card_facts import save_card_facts
    from etabli.tracking.model_registry import promote

    settings = read_settings(study)
    require_full_run(study, "`etabli promote`")
    sync_current_runs(settings)
    require_up_to_date("refit" if settings.deploy.refit else "evaluate", study)
    options = make_read_options(assignments, study)
    announcement = promote(settings, model, force, if_better, data, options)
    save_card_facts(settings, describe_model(StoredModel.open(study, model), settings))
    return announcement


def restore_champion(study: Path) -> str:
    """Make the previous champion the champion again, and return the announcement."""
    from etabli.tracking.model_registry import roll_back

    return roll_back(read_params(study))


def serve_runs(study: Path, port: int) -> None:
    """Update which runs are marked as current, then serve MLflow's interface on this port."""
    from etabli.tracking.ui import serve

    sync_current_runs(settings := read_settings(study))
    serve(settings.tracking, study, port)
