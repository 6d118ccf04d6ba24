"""The leaderboard and the catalogue, for the terminal."""

import json
import sys
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from etabli.core import layout
from etabli.core.champion_marker import marked_store
from etabli.core.headlines import headlines
from etabli.core.phrases import (
    column_remarks,
    constraint_notes,
    failed_criteria,
    figure,
    finding_lines,
    monitor_verdict,
    savings,
    short,
    span,
)
from etabli.core.results import read_whole
from etabli.core.terminal import printable, width, wrapped
from etabli.models.catalogue import CATALOGUE

WIDTH_OF_A_LOG = 160  # for the catalogue
MOST_COLUMN_LINES = 30
LONGEST_NAME, GAP = 24, "  "
TEXT_COLUMNS = ("model", "verdict", "criteria")
USES = {"generation": "sample N", "forecasting": "forecast"}

Line = tuple[str, str]  # and its style


def _console() -> Console:
    columns = None if sys.stdout.isatty() else WIDTH_OF_A_LOG
    return Console(markup=False, highlight=False, emoji=False, width=columns)


def _print(lines: list[Line]) -> None:
    console = _console()
    for line, style in lines:
        console.print(wrapped(printable(line), width()), style=style, soft_wrap=True)


def print_leaderboard(study: Path) -> None:
    """The findings, the leaderboard, what it comes to, and the next step."""
    board, findings = (
        read_whole(layout.LEADERBOARD, study),
        read_whole(layout.AUDIT, study)["findings"],
    )
    best, metric = board["best"], board["metric"]
    entry, blank = board["models"][best], ("", "")
    found = finding_lines(findings, board.get("unconfirmed", []))
    lines = [(line, "red" if is_open else "") for line, is_open in found]
    lines = [blank, *lines] if lines else []
    for headline in headlines(board):
        lines += [blank, (f"!!! {headline}", "bold red")]
    lines += [blank, *_leaderboard(board), blank]
    chosen = (
        f"chosen on validation by {metric}"
        if metric
        else "the first listed, as no score ranks these models without labels"
    )
    lines.append((f"Best: {best}, {chosen}." + " Unconfirmed." * ("unconfirmed" in board), "bold"))
    if verdict := entry.get("comparison", {}).get("baseline", {}).get("verdict"):
        lines.append((f"On the test it is {verdict}.", ""))
    if saved := savings(best, entry):
        lines.append((saved, ""))
    lines += [(note, "") for note in constraint_notes(board["models"])]
    lines += [(f"Criterion: {failure}", "red") for failure in failed_criteria(best, entry)]
    lines += [(f"Warning: {warning}", "yellow") for warning in board["warnings"]]
    report = f"Report: {study / layout.REPORT}"
    report = report if len(report) <= width() else f"Report: {layout.REPORT}, in the study"
    _print([*lines, blank, (report, ""), (f"Next: {_next_step(study, board)}", "bold")])


def _next_step(study: Path, board: dict[str, Any]) -> str:
    if "unconfirmed" in board:
        return "answer the audit in params.yaml, then `etabli run`."
    if headlines(board) or failed_criteria("", board["models"][board["best"]]):
        return "see why in the report, edit params.yaml, then `etabli run`."
    use = USES.get(board["task"], "predict FILE")
    if marked_store(study):
        return f"try the best with `etabli {use} --model best`, then `etabli promote` it."
    return f"compare the runs with `etabli ui`, or use the best: `etabli {use}`."


def _leaderboard(board: dict[str, Any]) -> list[Line]:
    """As many of its columns as fit, the most telling first."""
    (first, *others), models = board["headline"], board["models"]
    entries = list(models.values())

    def scores(part: str, metric: str) -> list[str]:
        return [part, metric, *(figure(entry[part][metric]) for entry in entries)]

    columns = {"model": ["", "model", *(short(name, LONGEST_NAME) for name in models)]}
    if board["metric"]:
        columns["validation"] = scores("validation", first)
    columns["test"] = scores("test", first)
    if "interval" in entries[0]:
        columns["interval"] = [
            "95%",
            "interval",
            *(span(e["interval"].get(first)) for e in entries),
        ]
    columns |= {f"test {one}": scores("test", one) for one in others}
    if "comparison" in entries[0]:
        columns["verdict"] = ["against", "the best", *map(_against_the_best, entries)]
    if "criteria" in entries[0]:
        met = ("FAILED" if failed_criteria("", entry) else "met" for entry in entries)
        columns["criteria"] = ["", "criteria", *met]
    sizes = {key: max(map(len, cells)) for key, cells in columns.items()}
    further = [f"test {one}" for one in others]
    for key in [*further[:0:-1], "verdict", *further[:1], "interval", "validation"]:
        if sum(sizes.values()) + len(GAP) * (len(sizes) - 1) > width():
            sizes.pop(key, None)
    padded = [
        [cell.ljust(size) if key in TEXT_COLUMNS else cell.rjust(size) for cell in columns[key]]
        for key, size in sizes.items()
    ]
    styles = ["dim", "dim", *("bold" if name == board["best"] else "" for name in models)]
    return list(
        zip((GAP.join(row).rstrip() for row in zip(*padded, strict=True)), styles, strict=True)
    )


def _against_the_best(entry: dict[str, Any]) -> str:
    if not (found := entry["comparison"].get("best")):
        return ""
    word = str(found["verdict"]).partition(" ")[0]
    return "too close" if word == "not" and found["interval"] else "–" if word == "not" else word


def print_monitoring(found: dict[str, Any]) -> None:
    columns, before = dict(found["columns"]), found["test_scores"]
    if found["predictions"]:
        columns["(predictions)"] = found["predictions"]
    columns |= {f"{name} (target)": one for name, one in found["target_columns"].items()}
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
                f"{name}: {figure(found['scores'][name])} ({span(found['intervals'][name])})"
                + (f", against {figure(before[name])} on the test." if name in before else "."),
                "",
            )
            for name in found["headline"]
        ),
        *((note, "") for note in found["notes"]),
        *((f"Criterion: {failure}", "red") for failure in found["failed_criteria"]),
        *((fall, "red") for fall in found["falls"].values()),
        *((f"Not checked: {what}", "") for what in found["not_checked"]),
        (monitor_verdict(found), "bold red" if found["alarm"] else "bold"),
        (f"Page: {found['page']}", ""),
    ]
    _print(lines)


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
