"""A process that imports the libraries once, and forks each stage from itself.

Started afresh, every stage would spend seconds on the same imports. A fork still has its own
memory, so no stage sees what another did, and the results are those of a plain `dvc repro`.
"""

import ctypes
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
from etabli.core.interrupts import accept_interrupts, interrupts_held

PR_SET_PDEATHSIG = 1

Chore = str | Callable[[], object]  # a module to import, or work to do in a fork of its own


@dataclass
class Order:
    module: str
    arguments: list[str]
    environment: dict[str, str]
    needs: list[str]  # imported before the fork, so that later stages have them too


class Host:
    """`chores` are done while it waits: from the start if `eager`, or else from the first order."""

    def __init__(self, chores: list[Chore], eager: bool) -> None:
        self.link, theirs = multiprocessing.Pipe()
        self.pid = _fork(lambda: _serve(theirs, chores, eager))
        theirs.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)

    def run(self, order: Order) -> int:
        """The stage's exit status."""
        try:
            self.link.send(order)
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
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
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


def _serve(link: Connection, chores: list[Chore], eager: bool) -> None:
    os.dup2(sys.__stderr__.fileno(), 1)  # type: ignore[union-attr]
    gc.disable()
    stage = None
    link.poll(0 if eager else None)
    while True:
        if stage and (ended := os.waitpid(stage, os.WNOHANG))[0]:
            if ended[1]:  # it was killed, so it has not reported
                link.send(os.waitstatus_to_exitcode(ended[1]))
            stage = None
        if link.poll(0 if chores else 0.05):
            order = link.recv()
            for module in (order.module.rpartition(".")[0], *order.needs):
                _do(module)
            gc.freeze()  # or collections would copy every page that the forks share
            stage = _fork(lambda order=order: link.send(_stage(order)))  # type: ignore[misc]
        elif chores:
            _do(chores.pop(0))


def _do(chore: Chore) -> None:
    def quietly() -> None:
        with suppress(Exception):  # the stage that needs it will fail too, and say why
            importlib.import_module(chore) if isinstance(chore, str) else chore()

    quietly() if isinstance(chore, str) else _fork(quietly)


def _stage(order: Order) -> Any:
    gc.enable()
    os.environ.update(order.environment)
    sys.argv[1:] = order.arguments
    try:
        runpy.run_module(order.module, run_name="__main__")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    finally:
        sys.stdout.flush()
    return 0
