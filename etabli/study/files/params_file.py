"""The text of a new study's params.yaml."""

import json
import re
from typing import Any

import yaml

PARAMS_HEADING = "# After a change, `etabli run` repeats only what the change affects.\n"
OPENED = ("data.derive", "data.database", "evaluate.metrics")  # written with a line for each entry
COMMENTS = {
    "data.database": "`etabli refresh` takes a new snapshot",
    "data.tags": "what separates the labels in a cell of the target",
    "data.positive": "the class that precision, recall and F1 are about",
    "data.ignore": "columns that the models must not see",
    "data.types": "where the inferred type is wrong: {zip: category}",
    "data.missing": "codes for a missing value, by column",
    "data.last_year": "two-digit years are read as this year or earlier",
    "split.group": "rows that share this value are never split between training and test",
    "split.time": "the test is the latest rows",
    "split.gap": "how far a label looks ahead; training stops this long before the test",
    "data.events": "the table has one row for each entity and cut-off",
    "split.duplicates": "copies of a row are never split between training and test",
    "data.case": "keep: AA and aa are two categories; merge: they are one",
    "data.series": "the columns that name a series",
    "data.known": "columns whose future is known, such as prices and holidays",
    "data.season": "the steps in a season; 1 for none",
    "data.period": "the rows are first grouped by this",
    "data.repeats": "for several rows in one period: sum, mean or last",
    "data.gaps": "for a period with no row: zero or unknown",
    "data.totals": "sums to forecast too; [] is the grand total",
    "split.horizon": "the number of steps to forecast, and to hold out as the test",
    "preprocess.scale": "or standard, none",
    "split.test_size": "also: group: COLUMN, time: COLUMN, duplicates: together",
    "split.method": "hash: a row stays in training or test when rows are added; or random",
    "validation.folds": "also: holdout: SHARE, budget: SECONDS",
    "validation.budget": "approximate training time, in seconds of one core",
    "validation.metric": "ranks the models; hyperparameter searches optimise it",
    "models": "`etabli models` lists the kinds; `search: {trials: 30}` tunes one",
    "evaluate.threshold": 'or a metric to maximise, such as f1, or "recall >= 0.95"',
    "evaluate.contamination": "the share of rows to flag",
    "data.layout": "baskets (one a line), pairs (basket, item) or columns",
    "data.arguments": "the environment's own, such as {is_slippery: false}",
    "preprocess.bins": "the number of bins for each continuous value, for tabular agents",
    "split.training_seeds": "how many times each agent is trained",
    "split.test_episodes": "for each training seed",
    "evaluate.groups": "columns to compare the scores across",
    "evaluate.require": 'success criteria, such as "f1 >= 0.85"',
    "evaluate.accept": 'findings of the audit that you have checked, such as "leak:COLUMN"',
    "deploy": "{refit: true} fits the best model again, on all rows",
    "compute.jobs": "processes; the results are the same with any number",
    "tracking.uri": "SQLite in this folder, or MLFLOW_TRACKING_URI if it is set",
}
OF_A_TASK: dict[Any, str] = {
    ("forecasting", "validation.folds"): "backtests, each one horizon further back",
    ("recommendation", "split.test_size"): "also: time: COLUMN, test_from: DATE",
    ("recommendation", "validation.folds"): "also: holdout: SHARE",
    ("recommendation", "evaluate.require"): 'success criteria, such as "ndcg >= 0.1"',
}


def params_text(params: dict[str, Any]) -> str:
    """Return the text of a new params.yaml, with its heading."""
    return PARAMS_HEADING + params_lines(params)


def params_lines(params: dict[str, Any]) -> str:
    """Return settings as YAML text, with an explanatory comment beside the known keys."""
    lines = []

    def write(path: tuple[str, ...], value: Any) -> None:
        """Append the lines for the setting at `path`, and for any that are nested in it."""
        depth = 2 if path[0] == "models" or ".".join(map(str, path[:2])) in OPENED else 1
        indent = "  " * (len(path) - 1)
        if isinstance(value, str) and (block := _to_literal_block(value)):
            lines.append(f"{indent}{inline_yaml(path[-1])}: {block[0]}")
            lines.extend(indent + line if line else "" for line in block[1:])
            return
        is_open = isinstance(value, dict) and value and len(path) <= depth
        line = f"{indent}{inline_yaml(path[-1])}:" + ("" if is_open else f" {inline_yaml(value)}")
        key = ".".join(map(str, path))
        comment = OF_A_TASK.get((params.get("task"), key)) or COMMENTS.get(key)
        lines.append(f"{line:<26}  # {comment}" if comment else line)
        for name, inner in value.items() if is_open else ():
            write((*path, name), inner)

    for key, value in params.items():
        write((key,), value)
    return "\n".join(lines) + "\n"


def _to_literal_block(text: str) -> list[str] | None:
    """Return a multi-line text as the lines of a YAML literal block.

    Return None if the text is a single line, or if such a block can't hold it.
    """
    if "\n" not in text.strip():
        return None
    dumped = yaml.safe_dump(text, default_style="|", allow_unicode=True, width=2**30)
    lines = dumped.removesuffix("\n").split("\n")
    return lines if lines[0] in ("|", "|-") else None


def inline_yaml(value: Any) -> str:
    """Format a value as YAML on one line.

    Text is quoted unless every YAML version would read it unquoted as the same text.
    """
    if isinstance(value, dict):
        if any(isinstance(key, str) for key in value):  # DVC takes no keys of mixed types
            value = {
                name if isinstance(name, str) else json.dumps(name): item
                for name, item in value.items()
            }
        return (
            "{"
            + ", ".join(f"{inline_yaml(name)}: {inline_yaml(item)}" for name, item in value.items())
            + "}"
        )
    if isinstance(value, list):
        return "[" + ", ".join(map(inline_yaml, value)) + "]"
    if isinstance(value, float):
        return yaml.safe_dump(value).split()[0]
    is_word = isinstance(value, str) and re.fullmatch(r"[^\W\d][\w./-]*", value)
    if is_word and yaml.safe_load(value) == value:
        return str(value)
    if isinstance(value, str):
        return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=2**30).strip()
    return json.dumps(value)
