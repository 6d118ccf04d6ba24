"""`etabli init --ci`: a workflow that pulls the data, checks the study and compares metrics."""

import hashlib
import re
import shlex
import sys
from pathlib import Path
from typing import Any

import yaml

from etabli.core.errors import EtabliError

SERVICES = ("github", "gitlab")
HEADING = """\
# Written by `etabli init`. Set the CI variable ETABLI_SOURCE to what pip installs Établi from:
# a git URL or a wheel. The data must be in a DVC remote. For one in the cloud, install its
# extra too, such as "dvc[s3]", and give the job its secrets.
"""
# Établi is on no package index, so installing it by name could fetch someone else's package.
INSTALL = (
    'pip install --requirement <(grep -v "^etabli==" pins.txt) '
    '"${ETABLI_SOURCE:?set it to a git URL or a wheel of Établi}"'
)
# A new branch has no earlier commit to compare with, so fall back to HEAD.
DIFFERENCE = 'dvc metrics diff --md "$(git rev-parse -q --verify "$BASE^{commit}" || echo HEAD)"'
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def ci_file(service: str, root: Path, study: Path, has_data: bool) -> tuple[Path, str]:
    """Return the path and the text of the workflow file, without writing it.

    The path is never that of an existing file.
    """
    study_path = study.relative_to(root).as_posix()
    if re.search(r"[$*?\[\]!+\\\n]", study_path):
        raise EtabliError(
            f"--ci: a workflow would misread the folder {study_path}. "
            "Remove the special characters from its name."
        )
    name = (
        "etabli"
        if study_path == "."
        else f"etabli-{re.sub(r'[^A-Za-z0-9]+', '-', study_path).strip('-')}"
    )
    pull = ["dvc pull data/raw.dvc"] if has_data else []
    if service == "github":
        path = root / ".github/workflows" / f"{name}.yml"
        if path.exists():  # another study's name may differ only in its accents
            path = path.with_stem(f"{name}-{hashlib.sha256(study_path.encode()).hexdigest()[:6]}")
        content = _github_workflow(name, study_path, pull, path.relative_to(root).as_posix())
    else:
        path = root / ".gitlab-ci.yml"
        path, content = (
            study / "gitlab-ci.yml" if path.exists() else path,
            _gitlab_workflow(name, study_path, pull),
        )
    if path.exists():
        raise EtabliError(f"--ci: there is a {path} already. Move it away, or leave out --ci.")
    return path, HEADING + yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=2**16)


def _github_workflow(
    name: str, study_path: str, pull: list[str], workflow_path: str
) -> dict[str, Any]:
    """Return the content of a GitHub Actions workflow for the study at `study_path`."""

    def path_filter() -> dict[str, list[str]] | None:
        """Return the filter for the paths that trigger the workflow, or None for all paths."""
        return None if study_path == "." else {"paths": [f"{study_path}/**", workflow_path]}

    difference = {
        "name": "The metrics' difference",
        "if": "${{ !cancelled() }}",
        "env": {"BASE": "${{ github.event.pull_request.base.sha || github.event.before }}"},
        "run": f'{DIFFERENCE} | tee -a "$GITHUB_STEP_SUMMARY"',
    }
    steps = [
        {"uses": "actions/checkout@v4", "with": {"fetch-depth": 0}},
        {"uses": "actions/setup-python@v5", "with": {"python-version": PYTHON}},
        {"name": "Install", "env": {"ETABLI_SOURCE": "${{ vars.ETABLI_SOURCE }}"}, "run": INSTALL},
        *({"run": command} for command in (*pull, "etabli check")),
        difference,
    ]
    defaults = {"run": {"shell": "bash", "working-directory": study_path}}
    return {
        "name": name,
        "on": {"push": path_filter(), "pull_request": path_filter()},
        "permissions": {"contents": "read"},
        "jobs": {"check": {"runs-on": "ubuntu-latest", "defaults": defaults, "steps": steps}},
    }


def _gitlab_workflow(name: str, study_path: str, pull: list[str]) -> dict[str, Any]:
    """Return the content of a GitLab CI file, with one job for the study at `study_path`."""
    base = 'BASE="${CI_MERGE_REQUEST_DIFF_BASE_SHA:-$CI_COMMIT_BEFORE_SHA}"'
    enter = f"cd {shlex.quote(f'./{study_path}')}"
    job = {
        "image": f"python:{PYTHON}",
        "variables": {"GIT_DEPTH": "0"},
        "script": [enter, INSTALL, *pull, base, DIFFERENCE, "etabli check"],
    }
    return {name: job}
