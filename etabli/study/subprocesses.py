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
def own_python() -> Iterator[dict[str, str]]:
    """An environment in which the `python` of dvc.yaml is this installation's."""
    with TemporaryDirectory() as scratch:
        folder = Path(sys.executable).parent
        found = shutil.which("python", path=folder)
        if not found or not Path(found).samefile(sys.executable):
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


def quietly(command: list[str], folder: Path) -> str:
    """Run a command, and show what it printed only if it fails."""
    if not shutil.which(command[0]):
        raise EtabliError(f"{command[0]} is not installed, and a study needs it.")
    with own_python() as environment:
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace"
        )
    if done.returncode:
        raise EtabliError(f"`{shlex.join(command)}` failed:\n{done.stderr or done.stdout}")
    return done.stdout


def ensure_git(folder: Path) -> None:
    """DVC refuses to start without git, which a downloaded archive lacks."""
    if not any((one / ".git").exists() for one in (folder.resolve(), *folder.resolve().parents)):
        quietly(["git", "init", "--quiet"], folder)
