"""The text of a new study's dvc.yaml, params.yaml and .gitignore."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from etabli.core import layout
from etabli.settings.loader import parse_yaml
from etabli.study.shipped_files import shipped

CODE = ("etabli/", "pipeline/", "requirements.txt")
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"
STAGES_HEADING = "# Written by `etabli init`. The settings are in params.yaml.\n"
PARAMS_HEADING = "# After a change, `etabli run` repeats only what the change affects.\n"
COMMENTS = {
    "data.positive": "the class that precision, recall and F1 are about",
    "data.ignore": "columns that the models must not see",
    "data.types": "where the inferred type is wrong: {zip: category}",
    "preprocess.scale": "or standard, none",
    "split.test_size": "also: group: COLUMN, time: COLUMN, duplicates: together",
    "validation.metric": "ranks the models and steers any search",
    "models": "`etabli models` lists the kinds; `search: {trials: 30}` tunes one",
    "evaluate.threshold": 'or a metric to maximise, such as f1, or "recall >= 0.95"',
    "evaluate.contamination": "the share of rows to flag",
    "data.layout": "baskets (one a line), pairs (basket, item) or columns",
    "data.arguments": "the environment's own, such as {is_slippery: false}",
    "preprocess.bins": "into which a table cuts each continuous number",
    "split.training_seeds": "each agent is trained so many times",
    "split.test_episodes": "for each training seed",
    "evaluate.groups": "columns to compare the scores across",
    "evaluate.require": 'success criteria, such as "f1 >= 0.85"',
    "compute.jobs": "processes; the results are the same with any number",
    "tracking.uri": "SQLite in this folder, or MLFLOW_TRACKING_URI if it is set",
}


def _bodies(stages: dict[str, Any]) -> list[dict[str, Any]]:
    return [stage.get("do", stage) for stage in stages["stages"].values()]


def study_stages() -> str:
    """The repository's own stages, with the pins and custom/ in the place of the code."""
    stages = parse_yaml(shipped(layout.STAGES).read_bytes())
    for stage in _bodies(stages):
        # -P keeps a pipeline.py of the user's from hiding this package.
        stage["cmd"] = stage["cmd"].replace("python -m", "python -P -m")
        stage["deps"] = [dep for dep in stage["deps"] if not dep.startswith(CODE)]
        stage["deps"].append(layout.PINS.as_posix())
    for stage in (stages["stages"]["ingest"], stages["stages"]["train"]["do"]):
        stage["deps"].append(layout.CUSTOM.as_posix())
    return STAGES_HEADING + yaml.safe_dump(stages, sort_keys=False)


def _outputs(stages: dict[str, Any]) -> dict[str, bool]:
    """Each output, and whether DVC's cache keeps it."""
    declared = [
        one for body in _bodies(stages) for one in body.get("outs", []) + body.get("metrics", [])
    ]
    return {
        (one if isinstance(one, str) else next(iter(one))).removesuffix("/${key}"): isinstance(
            one, str
        )
        for one in declared
    }


def outputs() -> list[Path]:
    return list(map(Path, _outputs(parse_yaml(shipped(layout.STAGES).read_bytes()))))


def stage_inputs(file: Path) -> list[Path]:
    """What the stages depend on and no stage makes."""
    stages = parse_yaml(file.read_bytes())
    made = [Path(output) for output in _outputs(stages)]
    needed = {Path(dep) for body in _bodies(stages) for dep in body.get("deps", [])}
    return sorted(
        dep
        for dep in needed
        if not any(dep.is_relative_to(m) or m.is_relative_to(dep) for m in made)
    )


def ignored_by_git() -> str:
    declared = _outputs(parse_yaml(shipped(layout.STAGES).read_bytes()))
    cached = [output for output, is_cached in declared.items() if is_cached]
    paths = [
        *cached,
        "dvc_plots/",
        f"{layout.DATABASE}*",
        f"{layout.ARTIFACTS}/",
    ]
    return "".join(f"/{path}\n" for path in paths) + "__pycache__/\n.venv/\n"


def params_text(params: dict[str, Any]) -> str:
    lines = []

    def write(path: tuple[str, ...], value: Any) -> None:
        depth = 2 if path[0] == "models" else 1
        is_open = isinstance(value, dict) and value and len(path) <= depth
        line = f"{'  ' * (len(path) - 1)}{_flow(path[-1])}:" + (
            "" if is_open else f" {_flow(value)}"
        )
        comment = COMMENTS.get(".".join(map(str, path)))
        lines.append(f"{line:<26}  # {comment}" if comment else line)
        for key, inner in value.items() if is_open else ():
            write((*path, key), inner)

    for key, value in params.items():
        write((key,), value)
    return PARAMS_HEADING + "\n".join(lines) + "\n"


def _flow(value: Any) -> str:
    """YAML on one line. Text is quoted unless every YAML version reads it bare as that text."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(k)}: {_flow(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, float):
        return yaml.safe_dump(value).split()[0]
    is_word = isinstance(value, str) and re.fullmatch(r"[^\W\d][\w./-]*", value)
    if is_word and yaml.safe_load(value) == value:
        return str(value)
    if isinstance(value, str):
        return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=2**30).strip()
    return json.dumps(value)
