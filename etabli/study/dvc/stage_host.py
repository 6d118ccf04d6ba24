"""A host process that imports the libraries once, and forks each stage from itself.

As a new process, every stage would spend seconds on the same imports. A fork still has its own
memory, so no stage sees what another did, and the results equal those of a plain `dvc repro`.
"""

import gc
import importlib
import multiprocessing
import os
import runpy
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, NoReturn, Self

from etabli.core.errors import EtabliError
from etabli.core.interrupts import accept_interrupts, block_interrupts, die_with_parent

Preload = str | Callable[[], object]  # a module to import, or work to do


@dataclass
class StageCall:
    """A request to run one stage: its module, arguments and environment variables."""

    module: str
    arguments: list[str]
    environment: dict[str, str]
    needs: list[str]  # imported before the fork, so that later stages have them too


class StageHost:
    """A process that preloads modules while it waits, and forks a process for each stage.

    It starts preloading at once if `eager` is set, and otherwise when it is woken.
    """

    def __init__(self, preloads: list[Preload], eager: bool) -> None:
        self.link, host_end = multiprocessing.Pipe()
        self.pid = _fork(lambda: _serve(host_end, preloads, eager))
        host_end.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)

    def wake(self) -> None:
        """Tell the host to start preloading, if it has not started yet."""
        with suppress(ConnectionError):  # if the host has died, `run` reports it
            self.link.send(None)

    def run(self, call: StageCall) -> int:
        """Run a stage and return its exit status, which is negative if a signal killed it."""
        try:
            self.link.send(call)
            return int(self.link.recv())
        except (EOFError, ConnectionError):
            raise EtabliError(
                "the process that starts the stages died. Run `etabli run` again."
            ) from None


def _fork(work: Callable[[], object]) -> int:
    """Run `work` in a forked child that dies with this process, and return the child's id."""
    parent = os.getpid()
    sys.stdout.flush()
    with block_interrupts():
        return os.fork() or _run_as_child(work, parent)


def _run_as_child(work: Callable[[], object], parent: int) -> NoReturn:
    """Run `work` in the forked child, then exit without returning to the parent's code."""
    status = 1
    try:
        die_with_parent()
        accept_interrupts()
        if os.getppid() == parent:
            work()
            status = 0
    except KeyboardInterrupt:
        pass
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def _serve(link: Connection, preloads: list[Preload], eager: bool) -> None:
    """Run the host's loop: fork each stage that is requested, and preload modules in between."""
    os.dup2(sys.__stderr__.fileno(), 1)  # type: ignore[union-attr]
    gc.disable()
    stage_pid = None
    link.poll(0 if eager else None)
    while True:
        if stage_pid and (ended := os.waitpid(stage_pid, os.WNOHANG))[0]:
            if ended[1]:  # the stage was killed before it could send its status
                link.send(os.waitstatus_to_exitcode(ended[1]))
            stage_pid = None
        if link.poll(0 if preloads else 0.05):
            if (call := link.recv()) is None:
                continue
            for module in (call.module.rpartition(".")[0], *call.needs):
                _run_preload(module)
            # Otherwise garbage collection would copy every memory page that the forks share.
            gc.freeze()
            stage_pid = _fork(lambda call=call: link.send(_run_stage(call)))  # type: ignore[misc]
        elif preloads:
            _run_preload(preloads.pop(0))


def _run_preload(preload: Preload) -> None:
    """Import a module or call a function, ignoring any error."""
    with suppress(Exception):  # the stage that needs it will fail too, and say why
        importlib.import_module(preload) if isinstance(preload, str) else preload()


def run_in_fork(work: Preload) -> Preload:
    """Wrap a preload so that it runs in a fork, for work that would leave something open."""
    return lambda: _fork(lambda: _run_preload(work))


def _run_stage(call: StageCall) -> Any:
    """Run a stage's module as `__main__` in this process, and return its exit status."""
    gc.enable()
    os.environ.update(call.environment)
    sys.argv[1:] = call.arguments
    try:
        runpy.run_module(call.module, run_name="__main__")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    finally:
        sys.stdout.flush()
    return 0
