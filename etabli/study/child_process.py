"""Running a command's work in a child process, when it is called from Python.

The work changes the environment, forks, and imports the user's code. None of that may happen to a
notebook's kernel, and each run must see the current content of custom/.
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
from etabli.core.garbage_collector import reduce_garbage_collection
from etabli.core.interrupts import die_with_parent
from etabli.core.terminal import ERROR

SECONDS_TO_STOP = 20

_is_our_process = False


@contextmanager
def in_this_process() -> Iterator[None]:
    """Do the work of `Study` in this process inside the block, as the command line does."""
    global _is_our_process
    _is_our_process = True
    try:
        yield
    finally:
        _is_our_process = False


def owns_process() -> bool:
    """Return whether this process is the `etabli` command, rather than the user's own program."""
    return _is_our_process


def call(folder: Path, function: str, *arguments: Any, from_here: bool = False) -> Any:
    """Call a "module:function" with the study's folder and `arguments`, and return its result.

    The function runs in a child process, unless this process is the `etabli` command. It is given
    by name, so that the caller need not import it.

    The child starts in the study's folder, as the user's own code expects. With `from_here`, it
    starts in the current directory.
    """
    arguments = folder, *arguments
    if _is_our_process:
        return resolve_name(function)(*arguments)
    causes: list[str] = []
    with TemporaryDirectory() as scratch:  # only this user can read this folder
        Path(scratch, "call").write_bytes(pickle.dumps((function, arguments)))
        status = _run_child(None if from_here else folder, scratch, causes)
        if not Path(scratch, "outcome").exists():
            if status:
                raise EtabliError(f"the process ended with status {status}; the cause is above.")
            return None
        result, error = pickle.loads(Path(scratch, "outcome").read_bytes())
    if isinstance(error, EtabliError) and causes:
        raise EtabliError("\n".join([*causes, str(error)]))
    if error:
        raise error
    return result


def _run_child(folder: Path | None, scratch: str, causes: list[str]) -> int:
    """Start the child process, relay its output, and return its exit status.

    Its error messages are appended to `causes`. If this process is interrupted, so is the child.
    """
    child = subprocess.Popen(
        [sys.executable, "-P", "-u", "-m", __name__, scratch],
        cwd=folder,
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,  # so that it gets Ctrl-C only once, forwarded from here
    )
    assert child.stdout
    try:
        _relay_output(child.stdout, causes)
        return child.wait()
    except BaseException:
        _send_signal(child, signal.SIGINT)
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            child.communicate(timeout=SECONDS_TO_STOP)
        raise
    finally:
        _send_signal(child, getattr(signal, "SIGKILL", signal.SIGTERM))
        child.wait()
        child.stdout.close()


def _send_signal(child: "subprocess.Popen[str]", number: int) -> None:
    """Send a signal to the child and its workers. On Windows, terminate the child instead."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, number) if os.name == "posix" else child.terminate()


def _relay_output(lines: IO[str], causes: list[str]) -> None:
    """Print the child's output as it arrives, and append its error messages to `causes`."""
    # In a notebook, use standard output, since standard error is shown in red.
    screen = sys.stdout if "ipykernel" in sys.modules else sys.stderr
    for line in lines:
        print(line, end="", file=screen, flush=True)
        if line.startswith(ERROR):
            causes.append(line.removeprefix(ERROR).rstrip())


def _serve(scratch: Path) -> None:
    """In the child, make the call that is pickled in `scratch`, and save its result or error."""
    die_with_parent()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # the caller may be ignoring it
    function, arguments = pickle.loads((scratch / "call").read_bytes())
    outcome: tuple[Any, BaseException | None]
    try:
        with reduce_garbage_collection():
            outcome = resolve_name(function)(*arguments), None
    except (EtabliError, OSError, KeyboardInterrupt) as error:
        outcome = None, error
    (scratch / "outcome").write_bytes(pickle.dumps(outcome))


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
