"""Printing a study's history in the terminal."""

from typing import Any

import pandas as pd

from etabli.core.errors import counted
from etabli.core.phrases import format_difference, format_number, shorten
from etabli.core.terminal import printable, width, wrap_message

LONGEST_NAME = 24


def print_history(history: pd.DataFrame) -> None:
    """Print a line for each result with what changed below it, and the looks at the test."""
    if history.empty:
        print("The history is empty. `etabli run` adds each result to it.")
        return
    entries = history.astype(object).where(history.notna(), None).to_dict("records")
    metric = next((entry["metric"] for entry in reversed(entries) if entry["metric"]), "")
    lines = [["", "", "name", "best model", metric, "against the result before"]]
    lines += [_format_cells(entry, metric) for entry in entries]
    sizes = [max(map(len, column)) for column in zip(*lines, strict=True)]
    indent = " " * (sizes[0] + sizes[1] + 4)
    for cells, changed in zip(lines, ["", *history.changed], strict=True):
        print(printable("  ".join(map(str.ljust, cells, sizes)).rstrip()))
        for line in wrap_message(printable(changed), width() - len(indent)).splitlines():
            print(indent + line)
    looks = counted(int(history.test_looks.sum()), "time")
    print(f"\nThe scores are from validation. The test has been looked at {looks}.")
    print("* marks the current result. `etabli restore NUMBER` brings another back.")


def _format_cells(entry: dict[Any, Any], metric: str) -> list[str]:
    """Return the cells of one result's line. Its metric is named if it is not the usual one."""
    score, verdict = format_number(entry["validation"]), entry["verdict"] or ""
    score += f" ({entry['metric']})" * (entry["metric"] not in (None, metric))
    if entry["difference"] is not None:
        verdict += f", {format_difference(entry['difference'])}"
    if verdict and entry["against"] != entry["number"] - 1:
        verdict += f" (against {entry['against']})"
    names = (shorten(entry[key] or "–", LONGEST_NAME) for key in ("name", "best"))
    score += " unconfirmed" * entry["unconfirmed"]
    return ["*" * entry["current"], str(entry["number"]), *names, score, verdict]
