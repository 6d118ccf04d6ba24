"""The page of `etabli monitor`: one file that needs no network."""

from typing import Any

from etabli.core.phrases import column_remarks, monitor_verdict
from etabli.report.page import template

MOST_DRAWN = 24


def render_monitor_page(found: dict[str, Any]) -> str:
    columns = found["columns"]
    drawn = sorted(columns, key=lambda name: not columns[name]["drifted"])[:MOST_DRAWN]
    return template("monitor.html").render(
        found, verdict=monitor_verdict(found), remarks=column_remarks, drawn=drawn
    )
