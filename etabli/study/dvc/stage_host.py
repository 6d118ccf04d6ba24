"""A process that imports the libraries once, and forks each stage from itself.

Started afresh, every stage would spend seconds on the same imports. A fork still has its own
memory, so no stage sees what another did, and the results are those of a plain `dvc repro`.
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
from etabli.core.interrupts import accept_interrupts, die_with_parent, interrupts_held

Preload = str | Callable[[], object]  # a module to import, or work to do


@dataclass
class StageCall:
    module: str
    arguments: list[str]
    environment: dict[str, str]
    needs: list[str]  # imported before the fork, so that later stages have them too


class StageHost:
    """It preloads while it waits: from the start if `eager`, or else once it is woken."""

    def __init__(self, preloads: list[Preload], eager: bool) -> None:
        self.link, theirs = multiprocessing.Pipe()
        self.pid = _fork(lambda: _serve(theirs, preloads, eager))
        theirs.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)

    def wake(self) -> None:
        with suppress(ConnectionError):  # `run` says that it died
            self.link.send(None)

    def run(self, call: StageCall) -> int:
        """The stage's exit status."""
        try:
            self.link.send(call)
            return int(self.link.recv())
        except (EOFError, ConnectionError):
            raise EtabliError("the process that starts the stages died.") from None


def _fork(work: Callable[[], object]) -> int:
    """The child dies with its parent, and never returns to the parent's code."""
    parent = os.getpid()
    sys.stdout.flush()
    with interrupts_held():
        return os.fork() or _be_child(work, parent)


def _be_child(work: Callable[[], object], parent: int) -> NoReturn:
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
    os.dup2(sys.__stderr__.fileno(), 1)  # type: ignore[union-attr]
    gc.disable()
    stage = None
    link.poll(0 if eager else None)
    while True:
        if stage and (ended := os.waitpid(stage, os.WNOHANG))[0]:
            if ended[1]:  # it was killed, so it has not reported
                link.send(os.waitstatus_to_exitcode(ended[1]))
            stage = None
        if link.poll(0 if preloads else 0.05):
            if (call := link.recv()) is None:
                continue
            for module in (call.module.rpartition(".")[0], *call.needs):
                _do(module)
            gc.freeze()  # or collections would copy every page that the forks share
            stage = _fork(lambda call=call: link.send(_stage(call)))  # type: ignore[misc]
        elif preloads:
            _do(preloads.pop(0))


def _do(preload: Preload) -> None:
    with suppress(Exception):  # the stage that needs it will fail too, and say why
        importlib.import_module(preload) if isinstance(preload, str) else preload()


def apart(work: Preload) -> Preload:
    """For work that would leave something open in the host."""
    return lambda: _fork(lambda: _do(work))


def _stage(call: StageCall) -> Any:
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
