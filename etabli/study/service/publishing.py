"""`etabli promote` and `etabli ui`: a study's results, shown to others through MLflow."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from etabli.core import layout, logged_results
from etabli.core.errors import EtabliError
from etabli.core.files import read_json
from etabli.core.tracking_uri import tracking_uri
from etabli.settings.loader import read_params, read_settings
from etabli.settings.sections import Settings
from etabli.settings.stages import our_stage
from etabli.study.running.records import falsely_up_to_date
from etabli.study.subprocesses import DVC, quietly


def require_up_to_date(stage: str, study: Path) -> None:
    """Refuse to act on results that the settings, the data or the code have left behind."""
    is_false = falsely_up_to_date(study) - {"plot"}
    if is_false or json.loads(quietly([*DVC, "status", "--json", "--with-deps", stage], study)):
        raise EtabliError("the results are out of date. Run `etabli run` first.")


def follow_checkout(settings: Settings, is_after_run: bool = False) -> None:
    """A checkout or `dvc exp apply` brings back results whose runs are no longer marked current."""
    if not ((study := settings.folder) / layout.LEADERBOARD).exists():
        return
    if is_after_run and logged_results.is_in_step(
        tracking_uri(settings.tracking.uri, study), study
    ):
        return
    from etabli.prediction.staleness import staleness
    from etabli.tracking.runs import mark_remembered, mirror

    if is_after_run:
        if (track := our_stage("track", study)) and not track.get("frozen"):
            mirror(settings)
        return
    with suppress(EtabliError, OSError):  # the files are not all there, or not of one run
        if not staleness(study):
            mirror(settings)
            return
    mark_remembered(settings.tracking, study)


def promote_model(
    study: Path, model: str | None, force: bool, if_better: bool, data: Any, assignments: list[str]
) -> str:
    from etabli.prediction.pieces import read_options_for
    from etabli.tracking.model_registry import promote

    settings = read_settings(study)
    follow_checkout(settings)
    require_up_to_date("refit" if settings.deploy.refit else "evaluate", study)
    return promote(settings, model, force, if_better, data, read_options_for(assignments, study))


def restore_champion(study: Path) -> str:
    from etabli.tracking.model_registry import roll_back

    return roll_back(read_params(study))


def serve_runs(study: Path, port: int) -> None:
    from etabli.tracking.ui import serve

    follow_checkout(settings := read_settings(study))
    file = study / layout.LEADERBOARD
    serve(settings.tracking, study, read_json(file) if file.exists() else None, port)
