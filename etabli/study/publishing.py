"""`etabli promote` and `etabli ui`: a study's results, shown to others through MLflow."""

import json
from pathlib import Path

from etabli.core.errors import EtabliError
from etabli.settings.loader import read_settings
from etabli.study.subprocesses import DVC, quietly


def require_up_to_date() -> None:
    """Refuse to act on results that the settings, the data or the code have left behind."""
    if json.loads(quietly([*DVC, "status", "--json", "--with-deps", "evaluate"], Path())):
        raise EtabliError("the results are out of date. Run `etabli run` first.")


def promote_model(model: str | None, force: bool) -> str:
    from etabli.tracking.model_registry import promote

    settings = read_settings()
    require_up_to_date()
    return promote(settings, model, force)


def serve_runs(port: int) -> None:
    from etabli.tracking.ui import serve

    serve(read_settings().tracking, port)
