"""A study's dvc.yaml, derived from the repository's own, and its inputs and outputs."""

from pathlib import Path
from typing import Any

import yaml

from etabli.core import layout
from etabli.settings.data_files import LINKED
from etabli.settings.loader import parse_yaml
from etabli.settings.stages import entry_name, get_stage_body
from etabli.study.files.shipped_files import shipped_path

CODE = ("etabli/", "pipeline/", "requirements.txt")
# These stages may use custom/: for an environment, a step, a reducer, an estimator or a metric, or
# to copy it into a logged model.
RUN_CUSTOM_CODE = ("ingest", "preprocess", "train", "select", "evaluate", "refit", "track")
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"
STAGES_HEADING = "# Written by `etabli init`. The settings are in params.yaml.\n"
# Shown beside a stage's name, so each must fit on the progress line of an 80-column terminal.
STAGE_DESCRIPTIONS = {
    "ingest": "read the data and infer column types",
    "preprocess": "choose the test rows, audit, fit the encoder",
    "split": "write the training and test files",
    "aim": "set each model's tuning goal and budget",
    "train": "validate and fit this model",
    "select": "choose the best model on validation",
    "evaluate": "score the models",
    "refit": "fit on all rows, if deploy.refit is set",
    "plot": "draw the figures and write the report",
    "track": "log the results to MLflow",
}


def is_clone(study: Path) -> bool:
    """Return whether the study is a clone of Établi, whose stages depend on its own code."""
    return (study / "pipeline/stages").is_dir() and (study / "etabli").is_dir()


def describe_stage(stage: str) -> str:
    """Return what a stage such as "train@knn" does, or "" if it is not one of Établi's."""
    return STAGE_DESCRIPTIONS.get(stage.partition("@")[0], "")


def _stage_bodies(stages: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the definition of each stage in the content of a dvc.yaml."""
    return [get_stage_body(stage) for stage in stages["stages"].values()]


def study_stages() -> dict[str, Any]:
    """Return the content of a new study's dvc.yaml.

    It is the repository's own, but the stages depend on pins.txt and custom/ instead of the code.
    """
    stages: dict[str, Any] = parse_yaml(shipped_path(layout.STAGES).read_bytes())
    for stage in _stage_bodies(stages):
        # -P keeps a pipeline.py of the user's from hiding ours.
        stage["cmd"] = stage["cmd"].replace("python -m", "python -P -m")
        stage["deps"] = [dep for dep in stage["deps"] if not dep.startswith(CODE)]
        stage["deps"].append(layout.PINS.as_posix())
    for name in RUN_CUSTOM_CODE:
        get_stage_body(stages["stages"][name])["deps"].append(layout.CUSTOM.as_posix())
    return stages


def stages_text() -> str:
    """Return the text of a new study's dvc.yaml."""
    return STAGES_HEADING + yaml.safe_dump(study_stages(), sort_keys=False)


def _declared_outputs(stages: dict[str, Any]) -> dict[str, bool]:
    """Return each output of the stages, mapped to whether DVC's cache keeps it."""
    declared = [
        entry
        for body in _stage_bodies(stages)
        for entry in body.get("outs", []) + body.get("metrics", [])
    ]
    return {entry_name(entry).removesuffix("/${key}"): isinstance(entry, str) for entry in declared}


def outputs() -> list[Path]:
    """Return the paths that Établi's stages write, relative to the study."""
    return list(map(Path, _declared_outputs(parse_yaml(shipped_path(layout.STAGES).read_bytes()))))


def stage_inputs(file: Path) -> list[Path]:
    """Return the paths that the stages of a dvc.yaml depend on and that no stage writes."""
    stages = parse_yaml(file.read_bytes())
    output_paths = [Path(output) for output in _declared_outputs(stages)]
    deps = {dep for body in _stage_bodies(stages) for dep in body.get("deps", [])}
    needed = set(map(Path, deps - set(LINKED.values())))  # linked folders are inside data/raw/
    return sorted(
        dep
        for dep in needed
        if not any(
            dep.is_relative_to(output) or output.is_relative_to(dep) for output in output_paths
        )
    )


def gitignore_text() -> str:
    """Return the .gitignore rules for a study's cached outputs, MLflow store and Python files."""
    declared = _declared_outputs(parse_yaml(shipped_path(layout.STAGES).read_bytes()))
    cached = [output for output, is_cached in declared.items() if is_cached]
    paths = [
        *cached,
        "dvc_plots/",
        f"{layout.DATABASE}*",
        f"{layout.ARTIFACTS}/",
    ]
    return "".join(f"/{path}\n" for path in paths) + "__pycache__/\n.venv/\n"
