"""`dvc repro` in this process, with two changes to what DVC does by itself.

Its stages are forked from a host, and its YAML files are written whole or not at all. Both replace
private functions of DVC, whose version is pinned; tests/test_faults.py fails if they move.
"""

import io
import os
import re
import shutil
import sys
from contextlib import ExitStack, chdir, redirect_stdout, suppress
from importlib import resources
from pathlib import Path
from typing import Any
from unittest.mock import patch

from etabli.core.errors import EtabliError, listing
from etabli.core.files import write_text
from etabli.core.terminal import INTERRUPTED, MODEL_FAILED, say
from etabli.settings.loader import read_settings
from etabli.study.preload import expects_work, needs, preloads
from etabli.study.stage_host import StageCall, StageHost
from etabli.study.subprocesses import own_python

STAGE = re.compile(r"python (?:-P )?-m (pipeline\.stages\.(\w+))((?: [\w-]+)*)")
KEPT = "Finished stages are kept."
FEWEST_FREE_BYTES = 1_000_000


class _Stop(BaseException):
    """Passes through DVC, which would go on to stages that can only fail in the same way."""


def reproduce(folder: Path, *targets: str) -> None:
    with chdir(folder), own_python() as environment, ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, environment, clear=True))
        stack.enter_context(redirect_stdout(sys.stderr))
        eager = expects_work()
        runner = _Runner(stack, eager, tracks=not targets)  # before DVC, which no stage needs
        if not eager and _is_up_to_date():
            say("Data and pipelines are up to date.")
            return
        from dvc.cli import main
        from dvc.stage import run

        runner.by_shell = run._run
        stack.enter_context(patch("dvc.stage.run._run", runner))
        for module in ("_common", "_yaml"):
            stack.enter_context(patch(f"dvc.utils.serialize.{module}._dump_data", _dump_whole))
        try:
            status = main(["repro", "--keep-going", *targets])
        except _Stop:
            status = 1
    if status == 252 or runner.is_interrupted:  # DVC's status for Ctrl-C
        raise KeyboardInterrupt
    if status and shutil.disk_usage(folder).free < FEWEST_FREE_BYTES:
        raise EtabliError(f"the disk is full. Make room and run again. {KEPT}")
    if runner.failed:
        raise EtabliError(f"{listing(runner.failed)} failed; the cause is above. {KEPT}")
    if status:
        raise EtabliError(f"the run stopped; the cause is above. {KEPT}")


def _is_up_to_date() -> bool:
    """`dvc status` says so in half the time of `dvc repro`."""
    from dvc.repo import Repo

    with suppress(Exception), Repo() as repo:  # `dvc repro` meets the fault too, and explains it
        return not repo.status()
    return False


class _Runner:
    def __init__(self, stack: ExitStack, eager: bool, tracks: bool) -> None:
        self.settings, self.by_shell, self.is_interrupted = read_settings(), None, False
        self.failed: list[str] = []
        # In a clone, the stages run the clone's code, which may not be what is running here.
        installed = Path(str(resources.files("etabli"))).parent
        is_ours = not Path("pipeline/stages").is_dir() or all(
            _code(Path(package)) == _code(installed / package) for package in ("etabli", "pipeline")
        )
        self.host = None
        if sys.platform == "linux" and is_ours:
            self.host = stack.enter_context(StageHost(preloads(self.settings, tracks), eager))

    def __call__(self, executable: str, command: str, /, **options: Any) -> None:
        from dvc.stage.exceptions import StageCmdFailedError

        match = STAGE.fullmatch(command)
        if not (self.host and match and Path(options["cwd"]).samefile(".")):
            self.by_shell(executable, command, **options)  # type: ignore[misc]
            return
        arguments = match[3].split()
        wanted = needs(self.settings, match[2], arguments)
        status = self.host.run(StageCall(match[1], arguments, options["env"], wanted))
        if status < 0:
            say(f"Error: the stage was ended by signal {-status}, most often for lack of memory.")
        self.is_interrupted = status == INTERRUPTED
        if status == MODEL_FAILED or (status < 0 and arguments):  # the others can still be trained
            self.failed += arguments
            raise StageCmdFailedError(command, status)
        if status:
            raise _Stop


def _code(package: Path) -> dict[Path, bytes]:
    files = (file for file in package.rglob("*.*") if file.suffix in (".py", ".html", ".css"))
    return {file.relative_to(package): file.read_bytes() for file in files}


def _dump_whole(path: str, data: Any, dumper: Any, fs: Any = None, **options: Any) -> None:
    text = io.StringIO()
    dumper(data, text, **options)
    write_text(Path(path), text.getvalue())
