"""Running DVC and git."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from etabli.core.errors import EtabliError

DVC = [sys.executable, "-P", "-m", "dvc"]


@contextmanager
def stage_environment() -> Iterator[dict[str, str]]:
    """Yield environment variables under which `python` in dvc.yaml runs this interpreter."""
    with TemporaryDirectory() as scratch:
        folder = Path(sys.executable).parent
        python = shutil.which("python", path=folder)
        if not python or not Path(python).samefile(sys.executable):
            folder, shim = Path(scratch), Path(scratch, "python")
            shim.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n', "utf-8")
            shim.chmod(0o755)
        environment = os.environ | {
            "PATH": os.pathsep.join([str(folder), os.environ.get("PATH", os.defpath)]),
            "DVC_NO_ANALYTICS": "1",
            "SHELL": "/bin/sh",  # DVC starts the user's shell, whose start-up files may reset PATH
        }
        environment.pop("DVC_ROOT", None)
        yield environment


def run_quietly(command: list[str], folder: Path) -> str:
    """Run a command and return its output. If it fails, raise EtabliError with what it printed."""
    if not shutil.which(command[0]):
        raise EtabliError(f"{command[0]} is not installed, and a study needs it. Install it first.")
    with stage_environment() as environment:
        process = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace"
        )
    if process.returncode:
        raise EtabliError(f"`{shlex.join(command)}` failed:\n{process.stderr or process.stdout}")
    return process.stdout


def ensure_git(folder: Path) -> None:
    """Run `git init`, unless the folder is in a git repository already.

    DVC refuses to start without one, and a downloaded archive has none.
    """
    if not any(
        (parent / ".git").exists() for parent in (folder.resolve(), *folder.resolve().parents)
    ):
        run_quietly(["git", "init", "--quiet"], folder)
