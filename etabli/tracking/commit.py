"""The git commit that results came from."""

import subprocess
from collections.abc import Iterable
from pathlib import Path

COMMIT, DIRTY = "mlflow.source.git.commit", "dirty"


def git_tags(but_for: Iterable[Path] = ()) -> dict[str, str]:
    """It is dirty if the study's folder, but for these paths, differs from it."""
    commit = _git("rev-parse", "--verify", "--quiet", "HEAD")
    left_out = (f":(exclude){path.as_posix()}" for path in but_for)
    is_dirty = not commit or bool(_git("status", "--porcelain", "--", ".", *left_out))
    return ({COMMIT: commit} if commit else {}) | {DIRTY: str(is_dirty).lower()}


def _git(*words: str) -> str:
    done = subprocess.run(["git", *words], capture_output=True, text=True, errors="replace")
    return "" if done.returncode else done.stdout.strip()
