"""`etabli monitor`: the findings, their page, and their step in MLflow."""

import hashlib
import json
from pathlib import Path
from typing import Any

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.files import read_json, write_json, write_text
from etabli.core.fingerprints import digest
from etabli.core.terminal import plain_warnings, warn
from etabli.data.modality import NewRows
from etabli.prediction.monitoring.findings import monitor_rows
from etabli.prediction.pieces import name_of, read_options_for, refuse_replacing
from etabli.prediction.predictor import Predictor
from etabli.report.monitor_page import render_monitor_page
from etabli.settings.loader import read_params
from etabli.tasks import checked_task


def monitor_study(data: NewRows, output: Path | None, assignments: list[str]) -> dict[str, Any]:
    from etabli.tracking.monitor_run import log_findings

    settings = read_params()
    checked_task(settings)
    with plain_warnings():
        predictor = Predictor(Path())
        refuse_replacing(predictor, data, output)
        found = monitor_rows(predictor, data, settings, read_options_for(assignments))
    board = read_json(layout.LEADERBOARD) if layout.LEADERBOARD.is_file() else {"models": {}}
    found["test_scores"] = board["models"].get(predictor.name, {}).get("test", {})
    if not all(one["scores"] for one in found.get("targets", {}).values()):
        found["test_scores"] = {}  # which are of more targets than these rows have
    found["headline"] = [one for one in board.get("headline", []) if one in found["scores"]]
    identity = hashlib.sha256((digest([layout.SELECTION]) + json.dumps(found)).encode()).hexdigest()
    page = output
    if page is None or page.suffix.lower() != ".html":
        page = (layout.MONITORED / f"{name_of(data)}.html").resolve()
        write_text(layout.MONITORED / ".gitignore", "*\n")
    write_text(page, render_monitor_page(found))
    found["page"] = str(page)
    if output and output != page:
        write_json(output, found)
    try:
        log_findings(found, page, identity[:16], settings.tracking)
    except EtabliError as error:  # an exit status of 1 would pass for an alarm
        warn(f"nothing was logged. {str(error).splitlines()[0]}")
    return found
