"""The leaderboard and the catalogue, for the terminal."""

import json
import sys
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from etabli.core import layout
from etabli.core.files import read_json
from etabli.core.phrases import (
    column_remarks,
    failed_criteria,
    figure,
    finding_lines,
    monitor_verdict,
    only_baseline,
    savings,
    span,
)
from etabli.core.terminal import printable
from etabli.models.catalogue import CATALOGUE

WIDTH_OF_A_LOG = 160
MOST_COLUMN_LINES = 30


def _console() -> Console:
    width = None if sys.stdout.isatty() else WIDTH_OF_A_LOG
    return Console(markup=False, highlight=False, emoji=False, width=width)


def print_leaderboard() -> None:
    board, console = read_json(layout.LEADERBOARD), _console()
    best, metric = board["best"], board["metric"]
    console.print(_leaderboard(board, console.width))
    entry = board["models"][best]
    chosen = (
        f"chosen on validation by {metric}"
        if metric
        else "the first listed, as no score ranks these models without labels"
    )
    verdict = entry.get("comparison", {}).get("baseline", {}).get("verdict")
    lines = [
        (f"Best: {best}, {chosen}." + (f" On the test it is {verdict}." if verdict else ""), "bold")
    ]
    if saved := savings(best, entry):
        lines.append((saved, ""))
    if board.get("best_is_baseline"):
        lines.append((f"!!! BASELINE: {only_baseline(best)}", "bold red"))
    lines += [(f"Criterion: {failure}", "red") for failure in failed_criteria(best, entry)]
    lines += [(f"Warning: {warning}", "yellow") for warning in board["warnings"]]
    lines += [
        (line, "bold red" if is_leak else "")
        for line, is_leak in finding_lines(read_json(layout.AUDIT)["findings"])
    ]
    lines += [
        (f"Report: {layout.REPORT.resolve()}", ""),
        ("Compare the runs with `etabli ui`.", ""),
    ]
    for line, style in lines:
        console.print(printable(line), style=style, soft_wrap=True)


def _leaderboard(board: dict[str, Any], width: int) -> Table:
    first, *others = board["headline"]
    rows = []
    for name, entry in board["models"].items():
        row = {"model": name}
        if board["metric"]:
            row[f"validation\n{first}"] = figure(entry["validation"][first])
        row[f"test\n{first}"] = figure(entry["test"][first])
        if "interval" in entry:
            row["95% interval"] = span(entry["interval"].get(first))
        row |= {
            f"test\n{one}": figure(entry["test"][one])
            for one in others[: 1 if width < 110 else None]
        }
        if "comparison" in entry and width >= 100:
            row["against the best"] = entry["comparison"].get("best", {}).get("verdict", "")
        if "criteria" in entry:
            row["criteria"] = "FAILED" if failed_criteria(name, entry) else "met"
        rows.append(row)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for title in rows[0]:
        is_text = title in ("model", "against the best", "criteria")
        table.add_column(title, justify="left" if is_text else "right", overflow="fold")
    for row in rows:
        table.add_row(*row.values(), style="bold" if row["model"] == board["best"] else None)
    return table


def print_monitoring(found: dict[str, Any]) -> None:
    console, columns = _console(), dict(found["columns"])
    if found["predictions"]:
        columns["(predictions)"] = found["predictions"]
    remarked = {name: one for name, one in columns.items() if column_remarks(one)}
    lines = [
        (
            f"{found['data']}: {found['rows']:,} rows against {found['training_rows']:,} training "
            f"rows. The model is {found['model']}.",
            "",
        ),
        *(
            (f"{name}: {'; '.join(column_remarks(one))} (distance {one['distance']:.2f}).", "")
            for name, one in list(remarked.items())[:MOST_COLUMN_LINES]
        ),
        *(
            (
                f"{name}: {figure(found['scores'][name])} ({span(found['intervals'][name])}), "
                f"against {figure(found['test_scores'].get(name))} on the test.",
                "",
            )
            for name in found["headline"]
        ),
        *((note, "") for note in found["notes"]),
        *((f"Criterion: {failure}", "red") for failure in found["failed_criteria"]),
        (monitor_verdict(found), "bold red" if found["alarm"] else "bold"),
        (f"Page: {found['page']}", ""),
    ]
    for line, style in lines:
        console.print(printable(line), style=style, soft_wrap=True)


def print_catalogue() -> None:
    table = Table("kind", "tasks", "what it is, and its defaults", box=box.SIMPLE_HEAD)
    table.columns[0].no_wrap = table.columns[1].no_wrap = True
    for name, kind in CATALOGUE.items():
        defaults = [_inline(kind.defaults)] if kind.defaults else []
        defaults += [f"for {task}: {_inline(own)}" for task, own in kind.task_defaults.items()]
        table.add_row(name, "\n".join(kind.estimators), "\n".join([kind.summary, *defaults, ""]))
    console = _console()
    console.print(table)
    console.print("A kind may also be an estimator's import path: sklearn.svm.LinearSVC.")


def _inline(params: dict[str, Any]) -> str:
    return json.dumps(params).replace('"', "")
