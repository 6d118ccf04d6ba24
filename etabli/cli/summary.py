"""Printing the leaderboard, the monitoring findings and the catalogue in the terminal."""

import json
import sys
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from etabli.core import layout
from etabli.core.champion_marker import marked_store
from etabli.core.errors import EtabliError
from etabli.core.headlines import list_headlines
from etabli.core.phrases import (
    describe_column_changes,
    describe_constraints,
    describe_failed_criteria,
    describe_findings,
    describe_savings,
    format_interval,
    format_number,
    shorten,
    summarise_monitoring,
)
from etabli.core.quick_results import read_quick_board
from etabli.core.results import Results
from etabli.core.terminal import printable, width, wrap_message
from etabli.models.catalogue import CATALOGUE
from etabli.study.history.results import History
from etabli.study.history.wording import describe_last_step

WIDTH_OF_A_LOG = 160  # for the catalogue
MOST_COLUMN_LINES = 30
LONGEST_NAME, GAP = 24, "  "
TEXT_COLUMNS = ("model", "verdict", "criteria")
USES = {"generation": "sample N", "forecasting": "forecast", "recommendation": "recommend"}

Line = tuple[str, str]  # a text and its Rich style


def _make_console() -> Console:
    """Return a Rich console that prints text literally, at a fixed width outside a terminal."""
    columns = None if sys.stdout.isatty() else WIDTH_OF_A_LOG
    return Console(markup=False, highlight=False, emoji=False, width=columns)


def _print(lines: list[Line]) -> None:
    """Print each line in its style, wrapped to the terminal and without control characters."""
    console = _make_console()
    for line, style in lines:
        console.print(wrap_message(printable(line), width()), style=style, soft_wrap=True)


def print_leaderboard(study: Path) -> None:
    """Print a finished study's result in plain words, its findings, its leaderboard and the next
    step.

    Any doubt about the scores comes first. The plain words are those that open the report.
    """
    from etabli.report.overviews import describe_study

    results = Results.load(study)
    board: dict[str, Any] = dict(results.board)
    best, metric = board["best"], board["metric"]
    entry, blank = board["models"][best], ("", "")
    overview, lines = describe_study(results), [blank]
    for headline in (doubts := list_headlines(board)):
        lines += [(f"!!! {headline}", "bold red"), blank]
    lines += [] if doubts else [(f"{overview.verdict}.", "bold")]
    lines.append((overview.lead, ""))
    if findings := describe_findings(results.audit["findings"], board.get("unconfirmed", [])):
        lines += [blank, *((line, "red" if is_open else "") for line, is_open in findings)]
    lines += [blank, *_format_leaderboard(board), blank]
    chosen = (
        f"chosen on validation by {metric}"
        if metric
        else "the first listed, as no score ranks these models without labels"
    )
    if metric and (top := next(iter(board["models"]))) != best and entry.get("weights"):
        chosen += f". {top} ranks first, but is not clearly better or may not be chosen"
    lines.append((f"Best: {best}, {chosen}." + " Unconfirmed." * ("unconfirmed" in board), "bold"))
    if verdict := entry.get("comparison", {}).get("baseline", {}).get("verdict"):
        lines.append((f"On the test it is {verdict}.", ""))
    if saved := describe_savings(best, entry):
        lines.append((saved, ""))
    lines += [(note, "") for note in describe_constraints(board["models"])]
    lines += [(f"Criterion: {failure}", "red") for failure in describe_failed_criteria(best, entry)]
    lines += [(f"Warning: {warning}", "yellow") for warning in board["warnings"]]
    report = f"Report: {study / layout.REPORT}"
    report = report if len(report) <= width() else f"Report: {layout.REPORT}, in the study"
    lines += [blank, *_describe_step(study), blank, (report, "")]
    _print([*lines, (f"Next: {_suggest_next_step(study, board)}", "bold")])


def print_quick_leaderboard(study: Path) -> None:
    """Print the validation scores of a quick run, any doubt about them, and whether it helped."""
    board, blank = read_quick_board(study), ("", "")
    lines = [blank, *((f"!!! {headline}", "bold red") for headline in list_headlines(board))]
    if metric := board["metric"]:
        size = max(len(shorten(name, LONGEST_NAME)) for name in ["model", *board["models"]])
        lines.append((f"{'model':<{size}}  validation {metric}", "dim"))
        for name, entry in board["models"].items():
            score = format_number(entry["validation"][metric])
            line = f"{shorten(name, LONGEST_NAME):<{size}}  {score}"
            lines.append((line, "bold" if name == board["best"] else ""))
    lines += [
        blank,
        (f"Best: {board['best']}. A run without --quick scores it on the test.", "bold"),
    ]
    lines += [(f"Warning: {warning}", "yellow") for warning in board["warnings"]]
    _print([*lines, blank, *_describe_step(study)])


def _describe_step(study: Path) -> list[Line]:
    """Return the lines on what this run changed, of which the last says whether it helped."""
    try:
        lines = describe_last_step(History(study))
    except EtabliError:  # results that were copied out of their repository have no history
        return []
    return [(line, "bold" if place == 2 else "") for place, line in enumerate(lines)]


def _suggest_next_step(study: Path, board: dict[str, Any]) -> str:
    """Return the advice on what to do after this run, with the command to type."""
    if "unconfirmed" in board:
        return "fix or accept the audit's findings in params.yaml, then `etabli run`."
    if list_headlines(board) or describe_failed_criteria("", board["models"][board["best"]]):
        return "see why in the report, edit params.yaml, then `etabli run`."
    use = USES.get(board["task"], "predict FILE")
    if marked_store(study):
        return f"try the best with `etabli {use} --model best`, then `etabli promote` it."
    return f"compare the runs with `etabli ui`, or use the best: `etabli {use}`."


def _format_leaderboard(board: dict[str, Any]) -> list[Line]:
    """Lay out the leaderboard as styled lines, dropping the least useful columns until it fits."""
    (first, *others), models = board["headline"], board["models"]
    entries = list(models.values())

    def scores(part: str, metric: str) -> list[str]:
        """Return one column's cells: two heading lines, then each model's score."""
        return [part, metric, *(format_number(entry[part][metric]) for entry in entries)]

    columns = {"model": ["", "model", *(shorten(name, LONGEST_NAME) for name in models)]}
    if board["metric"]:
        columns["validation"] = scores("validation", first)
    columns["test"] = scores("test", first)
    if "interval" in entries[0]:
        columns["interval"] = [
            "95%",
            "interval",
            *(format_interval(entry["interval"].get(first)) for entry in entries),
        ]
    columns |= {f"test {metric}": scores("test", metric) for metric in others}
    if "comparison" in entries[0]:
        columns["verdict"] = ["against", "the best", *map(_compare_with_best, entries)]
    if "criteria" in entries[0]:
        met = ("FAILED" if describe_failed_criteria("", entry) else "met" for entry in entries)
        columns["criteria"] = ["", "criteria", *met]
    sizes = {key: max(map(len, cells)) for key, cells in columns.items()}
    further = [f"test {metric}" for metric in others]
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


def _compare_with_best(entry: dict[str, Any]) -> str:
    """Return a word or two on how a model compares with the best, or "" for the best itself."""
    if not (comparison := entry["comparison"].get("best")):
        return ""
    word = str(comparison["verdict"]).partition(" ")[0]
    return (
        "too close" if word == "not" and comparison["interval"] else "–" if word == "not" else word
    )


def print_monitoring(findings: dict[str, Any]) -> None:
    """Print the findings of `etabli monitor`: changed columns, scores, the verdict and the page's
    path.
    """
    columns, before = dict(findings["columns"]), findings["test_scores"]
    if findings["predictions"]:
        columns["(predictions)"] = findings["predictions"]
    columns |= {f"{name} (target)": column for name, column in findings["target_columns"].items()}
    remarked = {name: column for name, column in columns.items() if describe_column_changes(column)}
    more = len(remarked) - MOST_COLUMN_LINES
    subject = f"rows against {findings['training_rows']:,} training rows"
    if "periods" in findings:
        subject = "values from {} to {}, against their forecasts".format(*findings["periods"])
    lines = [
        (
            "{data}: {rows:,} {subject}. The model is {model}.".format(subject=subject, **findings),
            "",
        ),
        *(
            (
                f"{name}: {'; '.join(describe_column_changes(column))} "
                f"(distance {column['distance']:.3f}).",
                "",
            )
            for name, column in list(remarked.items())[:MOST_COLUMN_LINES]
        ),
        *([(f"{more:,} more columns changed. The page lists them all.", "")] if more > 0 else []),
        *(
            (
                f"{name}: {format_number(findings['scores'][name])} "
                f"({format_interval(findings['intervals'][name])})"
                + (
                    f", against {format_number(before[name])} on the test."
                    if name in before
                    else "."
                ),
                "",
            )
            for name in findings["headline"]
        ),
        *(
            (
                f"Largest error: {worst['series']} had {format_number(worst['actual'])}, against a "
                f"forecast of {format_number(worst['forecast'])}.",
                "",
            )
            for worst in findings.get("worst_series", [])[:1]
        ),
        *((note, "") for note in findings["notes"]),
        *((f"Criterion: {failure}", "red") for failure in findings["failed_criteria"]),
        *((fall, "red") for fall in findings["falls"].values()),
        *((f"Not checked: {what}", "") for what in findings["not_checked"]),
        (summarise_monitoring(findings), "bold red" if findings["alarm"] else "bold"),
        (f"Page: {findings['page']}", ""),
    ]
    _print(lines)


def print_catalogue() -> None:
    """Print a table of every built-in kind of model, with its tasks and default hyperparameters."""
    table = Table("kind", "tasks", "what it is, and its defaults", box=box.SIMPLE_HEAD)
    table.columns[0].no_wrap = table.columns[1].no_wrap = True
    for name, kind in CATALOGUE.items():
        defaults = [_format_params(kind.defaults)] if kind.defaults else []
        defaults += [
            f"for {task}: {_format_params(params)}" for task, params in kind.task_defaults.items()
        ]
        table.add_row(name, "\n".join(kind.estimators), "\n".join([kind.summary, *defaults, ""]))
    console = _make_console()
    console.print(table)
    console.print("A kind may also be an estimator's import path: sklearn.svm.LinearSVC.")


def _format_params(params: dict[str, Any]) -> str:
    """Format hyperparameters on one line, in YAML's flow style."""
    return json.dumps(params).replace('"', "")
