"""The git commit that results came from."""

import subprocess
from collections.abc import Iterable
from pathlib import Path

from etabli.core import dvc_lock, layout

COMMIT, DIRTY = "mlflow.source.git.commit", "dirty"


def git_tags(study: Path, but_for: Iterable[Path] = ()) -> dict[str, str]:
    """Return MLflow tags with the current git commit, and whether the study is `dirty`.

    It is dirty if there is no commit, or if a file outside the paths in `but_for` differs from it.
    """
    commit = _run_git(study, "rev-parse", "--verify", "--quiet", "HEAD")
    left_out = (f":(exclude){path.as_posix()}" for path in but_for)
    is_dirty = not commit or bool(_run_git(study, "status", "--porcelain", "--", ".", *left_out))
    return ({COMMIT: commit} if commit else {}) | {DIRTY: str(is_dirty).lower()}


def _run_git(study: Path, *arguments: str) -> str:
    """Run git in the study and return its output, or "" if it fails."""
    process = subprocess.run(
        ["git", *arguments], cwd=study, capture_output=True, text=True, errors="replace"
    )
    return "" if process.returncode else process.stdout.strip()


def commit_of_results(study: Path) -> str | None:
    """Return the hash of HEAD if it holds the current models and their inputs, or else None."""
    stages, committed_lock = (
        dvc_lock.locked_stages(study),
        _run_git(study, "show", f"HEAD:./{layout.LOCK}"),
    )
    model_hashes = (
        dvc_lock.files_of(dvc_lock.find_producer(path, stages), "outs").get(path, {}).get("md5", "")
        for path in (layout.SELECTION, layout.REFIT)
    )
    inputs = (layout.PARAMS, layout.CUSTOM, layout.PINS, layout.RAW.with_suffix(".dvc"))
    is_edited = _run_git(study, "status", "--porcelain", "--", *map(str, inputs))
    if not committed_lock or is_edited or not all(md5 in committed_lock for md5 in model_hashes):
        return None
    return _run_git(study, "rev-parse", "HEAD")
