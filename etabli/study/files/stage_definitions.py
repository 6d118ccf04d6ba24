"""A study's dvc.yaml, which is derived from the repository's own, and what follows from it."""

from pathlib import Path
from typing import Any

import yaml

from etabli.core import layout
from etabli.settings.data_files import LINKED
from etabli.settings.loader import parse_yaml
from etabli.settings.stages import body_of, entry_name
from etabli.study.files.shipped_files import shipped

CODE = ("etabli/", "pipeline/", "requirements.txt")
# An environment; a step or a reducer; an estimator; a metric; the copy in a logged model.
RUN_CUSTOM_CODE = ("ingest", "preprocess", "train", "select", "evaluate", "refit", "track")
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"
STAGES_HEADING = "# Written by `etabli init`. The settings are in params.yaml.\n"


def is_clone(study: Path) -> bool:
    """Whether this study is the repository, whose stages depend on the code beside them."""
    return (study / "pipeline/stages").is_dir() and (study / "etabli").is_dir()


def _bodies(stages: dict[str, Any]) -> list[dict[str, Any]]:
    return [body_of(stage) for stage in stages["stages"].values()]


def study_stages() -> dict[str, Any]:
    """The repository's own stages, with the pins and custom/ in the place of the code."""
    stages: dict[str, Any] = parse_yaml(shipped(layout.STAGES).read_bytes())
    for stage in _bodies(stages):
        # -P keeps a pipeline.py of the user's from hiding ours.
        stage["cmd"] = stage["cmd"].replace("python -m", "python -P -m")
        stage["deps"] = [dep for dep in stage["deps"] if not dep.startswith(CODE)]
        stage["deps"].append(layout.PINS.as_posix())
    for name in RUN_CUSTOM_CODE:
        body_of(stages["stages"][name])["deps"].append(layout.CUSTOM.as_posix())
    return stages


def stages_text() -> str:
    return STAGES_HEADING + yaml.safe_dump(study_stages(), sort_keys=False)


def _outputs(stages: dict[str, Any]) -> dict[str, bool]:
    """Each output, and whether DVC's cache keeps it."""
    declared = [
        one for body in _bodies(stages) for one in body.get("outs", []) + body.get("metrics", [])
    ]
    return {entry_name(one).removesuffix("/${key}"): isinstance(one, str) for one in declared}


def outputs() -> list[Path]:
    return list(map(Path, _outputs(parse_yaml(shipped(layout.STAGES).read_bytes()))))


def stage_inputs(file: Path) -> list[Path]:
    """What the stages depend on and no stage makes."""
    stages = parse_yaml(file.read_bytes())
    made = [Path(output) for output in _outputs(stages)]
    deps = {dep for body in _bodies(stages) for dep in body.get("deps", [])}
    needed = set(map(Path, deps - set(LINKED.values())))  # those lie in data/raw/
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
