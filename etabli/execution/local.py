"""Worker processes that receive the data once and return results in a fixed order."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from etabli.core.custom_code import active_study, allow_custom_code
from etabli.core.errors import EtabliError
from etabli.core.interrupts import accept_interrupts, block_interrupts

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

_shared: Any = None
_busy = _interrupted = False


class Workers(Generic[Shared]):
    """A pool of `jobs` processes that call `function(shared, item)` for each item.

    With one job, the calls are made in the current process.
    """

    def __init__(self, shared: Shared, jobs: int) -> None:
        self.shared = shared
        self.pool = None
        if jobs > 1:
            self.others = set(multiprocessing.active_children())
            # A forked worker need not import modules again or copy the data, but forking is safe
            # only on Linux.
            if sys.platform == "linux" and multiprocessing.get_start_method(True) != "spawn":
                context = multiprocessing.get_context("fork")
                self.pool = ProcessPoolExecutor(jobs, context, _start_worker, (shared,))
            else:
                start_arguments = active_study(), pickle.dumps(shared, protocol=5)
                spawn_context = multiprocessing.get_context("spawn")
                self.pool = ProcessPoolExecutor(
                    jobs, spawn_context, _start_spawned_worker, start_arguments
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self.pool:
            return
        workers = set(multiprocessing.active_children()) - self.others
        try:
            self.pool.shutdown(cancel_futures=True)
        except KeyboardInterrupt:
            # Without this, Python would wait at exit for workers that never finish.
            for worker in workers:
                worker.kill()
            raise

    def map(
        self, function: Callable[[Shared, Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield `function(shared, item)` for each item, in the order of the items."""
        if not self.pool:
            yield from (function(self.shared, item) for item in items)
            return
        try:
            with block_interrupts():  # The workers start when the first item is submitted.
                results = self.pool.map(partial(_call, function), items)
            yield from results
        except BrokenProcessPool:
            raise EtabliError(
                "a worker process died, most often for lack of memory. Lower compute.jobs. For "
                "a large table, set data.streaming: true."
            ) from None


def _start_spawned_worker(study: Path, shared: bytes) -> None:
    """Make the study's custom/ code importable, unpickle the shared data, and set up the worker.

    The order matters, because the shared data may hold instances of the user's own classes.
    """
    allow_custom_code(study)
    _start_worker(pickle.loads(shared))


def _start_worker(shared: Any) -> None:
    """Store the shared data, and make this worker handle Ctrl-C and exit with its parent."""
    global _shared
    _shared = shared
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, _handle_interrupt)
    accept_interrupts()


def _handle_interrupt(*_: object) -> None:
    """Record a Ctrl-C, and raise KeyboardInterrupt only if a call is running.

    A worker that died between calls could block the pool's pipes.
    """
    global _interrupted
    _interrupted = True
    if _busy:
        raise KeyboardInterrupt


def _exit_with_parent() -> None:
    """Wait until the parent process ends, and then end this process."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _call(function: Callable[[Any, Item], Result], item: Item) -> Result:
    """Return `function(shared, item)` in a worker, or raise KeyboardInterrupt after a Ctrl-C."""
    global _busy
    try:
        _busy = True
        if _interrupted:
            raise KeyboardInterrupt
        return function(_shared, item)
    finally:
        _busy = False
