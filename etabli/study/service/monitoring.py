"""`etabli monitor`: check new rows for drift, write the page, and log to MLflow."""

import hashlib
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.files import keep_from_git, write_json, write_text
from etabli.core.fingerprints import digest
from etabli.core.terminal import plain_warnings, warn
from etabli.data.modality import NewRows
from etabli.prediction.monitoring.findings import monitor_rows
from etabli.prediction.monitoring.forecasts import monitor_forecasts
from etabli.prediction.pieces import make_read_options, name_source, refuse_overwriting_input
from etabli.report.monitor_page import remove_cell_values, render_monitor_page
from etabli.settings.loader import read_params
from etabli.study.service.model_in_use import ModelInUse
from etabli.tasks import create_checked_task


def monitor_study(
    study: Path, model: ModelInUse, data: NewRows, output: Path | None, assignments: list[str]
) -> dict[str, Any]:
    """Compare new rows with the model's training rows, and return the findings.

    Also write them as an HTML page, as JSON if `output` asks for it, and to MLflow.
    """
    from etabli.tracking.monitor_run import log_findings

    settings = read_params(study)
    create_checked_task(settings)
    with plain_warnings():
        predictor = model.open()
        refuse_overwriting_input(predictor, data, output)
        monitor: Any = monitor_forecasts if predictor.plan.supports("forecast") else monitor_rows
        findings = monitor(predictor, data, settings, make_read_options(assignments, study))
    selection_digest = digest([predictor.stored.study / layout.SELECTION])
    identity = hashlib.sha256((selection_digest + json.dumps(findings)).encode()).hexdigest()
    page = output
    if page is None or page.suffix.lower() != ".html":
        page = (study / layout.MONITORED / f"{name_source(data)}.html").resolve()
        keep_from_git(study / layout.MONITORED)
    write_text(page, render_monitor_page(findings))
    findings["page"] = str(page)
    if output and output != page:
        write_json(output, findings)
    try:
        with TemporaryDirectory() as scratch:

            def page_for(may_have_cells: bool) -> Path:
                """Return the page to log: without cell values, unless the store and model allow
                them.
                """
                if may_have_cells and not predictor.stored.choice.privacy:
                    return page
                write_text(
                    Path(scratch, page.name), render_monitor_page(remove_cell_values(findings))
                )
                return Path(scratch, page.name)

            log_findings(findings, page_for, identity[:16], settings)
    except EtabliError as error:  # only warn, since an exit status of 1 would look like an alarm
        warn(f"nothing was logged to MLflow. {str(error).splitlines()[0]}")
    return findings
