"""`etabli promote` and `etabli ui`: a study's results, shown to others through MLflow."""

import json
from pathlib import Path
from typing import Any

from etabli.core.errors import EtabliError
from etabli.settings.loader import read_params, read_settings
from etabli.study.subprocesses import DVC, quietly


def require_up_to_date(stage: str) -> None:
    """Refuse to act on results that the settings, the data or the code have left behind."""
    if json.loads(quietly([*DVC, "status", "--json", "--with-deps", stage], Path())):
        raise EtabliError("the results are out of date. Run `etabli run` first.")


def promote_model(
    model: str | None, force: bool, if_better: bool, data: Any, assignments: list[str]
) -> str:
    from etabli.prediction.pieces import read_options_for
    from etabli.tracking.model_registry import promote

    settings = read_settings()
    require_up_to_date("refit" if settings.deploy.refit else "evaluate")
    return promote(settings, model, force, if_better, data, read_options_for(assignments))


def restore_champion() -> str:
    from etabli.tracking.model_registry import roll_back

    return roll_back(read_params())


def serve_runs(port: int) -> None:
    from etabli.tracking.ui import serve

    serve(read_settings().tracking, port)
