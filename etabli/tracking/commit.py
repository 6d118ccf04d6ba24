"""The git commit that results came from."""

import subprocess
from collections.abc import Iterable
from pathlib import Path

from etabli.core import dvc_lock, layout

COMMIT, DIRTY = "mlflow.source.git.commit", "dirty"


def git_tags(study: Path, but_for: Iterable[Path] = ()) -> dict[str, str]:
    """It is dirty if the study's folder, but for these paths, differs from it."""
    commit = _git(study, "rev-parse", "--verify", "--quiet", "HEAD")
    left_out = (f":(exclude){path.as_posix()}" for path in but_for)
    is_dirty = not commit or bool(_git(study, "status", "--porcelain", "--", ".", *left_out))
    return ({COMMIT: commit} if commit else {}) | {DIRTY: str(is_dirty).lower()}


def _git(study: Path, *words: str) -> str:
    done = subprocess.run(
        ["git", *words], cwd=study, capture_output=True, text=True, errors="replace"
    )
    return "" if done.returncode else done.stdout.strip()


def commit_of_results(study: Path) -> str | None:
    """Return HEAD if it holds the present models with their settings, and otherwise None."""
    stages, locked = dvc_lock.locked_stages(study), _git(study, "show", f"HEAD:./{layout.LOCK}")
    made = (
        dvc_lock.files_of(dvc_lock.maker_of(path, stages), "outs").get(path, {}).get("md5", "")
        for path in (layout.SELECTION, layout.REFIT)
    )
    inputs = (layout.PARAMS, layout.CUSTOM, layout.PINS, layout.RAW.with_suffix(".dvc"))
    is_edited = _git(study, "status", "--porcelain", "--", *map(str, inputs))
    if not locked or is_edited or not all(md5 in locked for md5 in made):
        return None
    return _git(study, "rev-parse", "HEAD")
