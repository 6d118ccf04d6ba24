"""Doing a command's work for a Python caller, in a process of its own.

The work changes the environment, forks, and imports the user's code. None of that
may happen to a notebook's kernel, and each run must see custom/ as it is now.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import IO, Any

from etabli.core.errors import EtabliError
from etabli.core.garbage_collector import few_collections
from etabli.core.interrupts import die_with_parent
from etabli.core.terminal import ERROR

SECONDS_TO_STOP = 20

_is_our_process = False


@contextmanager
def in_this_process() -> Iterator[None]:
    """For the command, whose process it is."""
    global _is_our_process
    _is_our_process = True
    try:
        yield
    finally:
        _is_our_process = False


def owns_process() -> bool:
    return _is_our_process


def call(folder: Path, function: str, *arguments: Any, from_here: bool = False) -> Any:
    """Call a function with the study's folder. Its name spares the caller from importing it.

    The child starts in the study, as the user's own code expects, unless `from_here` is set.
    """
    arguments = folder, *arguments
    if _is_our_process:
        return resolve_name(function)(*arguments)
    causes: list[str] = []
    with TemporaryDirectory() as scratch:  # which only this user can read
        Path(scratch, "call").write_bytes(pickle.dumps((function, arguments)))
        status = _run_child(None if from_here else folder, scratch, causes)
        if not Path(scratch, "outcome").exists():
            if status:
                raise EtabliError(f"the work ended with status {status}; the cause is above.")
            return None
        result, error = pickle.loads(Path(scratch, "outcome").read_bytes())
    if isinstance(error, EtabliError) and causes:
        raise EtabliError("\n".join([*causes, str(error)]))
    if error:
        raise error
    return result


def _run_child(folder: Path | None, scratch: str, causes: list[str]) -> int:
    child = subprocess.Popen(
        [sys.executable, "-P", "-u", "-m", __name__, scratch],
        cwd=folder,
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,  # so that it gets an interrupt once, from here
    )
    assert child.stdout
    try:
        _relay(child.stdout, causes)
        return child.wait()
    except BaseException:
        _signal(child, signal.SIGINT)
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            child.communicate(timeout=SECONDS_TO_STOP)
        raise
    finally:
        _signal(child, getattr(signal, "SIGKILL", signal.SIGTERM))
        child.wait()
        child.stdout.close()


def _signal(child: "subprocess.Popen[str]", number: int) -> None:
    """To its workers too."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, number) if os.name == "posix" else child.terminate()


def _relay(lines: IO[str], causes: list[str]) -> None:
    # A notebook paints standard error red.
    screen = sys.stdout if "ipykernel" in sys.modules else sys.stderr
    for line in lines:
        print(line, end="", file=screen, flush=True)
        if line.startswith(ERROR):
            causes.append(line.removeprefix(ERROR).rstrip())


def _serve(scratch: Path) -> None:
    die_with_parent()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # the caller may ignore it
    function, arguments = pickle.loads((scratch / "call").read_bytes())
    outcome: tuple[Any, BaseException | None]
    try:
        with few_collections():
            outcome = resolve_name(function)(*arguments), None
    except (EtabliError, OSError, KeyboardInterrupt) as error:
        outcome = None, error
    (scratch / "outcome").write_bytes(pickle.dumps(outcome))


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
