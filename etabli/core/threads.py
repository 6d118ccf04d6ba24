"""Running the numerical libraries on one thread, so that results are the same to the last bit."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

_allowed: ContextVar[int] = ContextVar("allowed threads", default=1)


@contextmanager
def allow_threads(count: int) -> Iterator[None]:
    """Let work whose result does not depend on its threads use this many, inside the block."""
    token = _allowed.set(count)
    try:
        yield
    finally:
        _allowed.reset(token)


def count_allowed_threads() -> int:
    """Return the number of threads that `allow_threads` allows, which is otherwise 1."""
    return _allowed.get()


def one_thread() -> Any:
    """Return a context manager in which every loaded numerical library uses one thread."""
    return _find_thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _find_thread_pools(modules: int) -> Any:
    """Return a controller for the thread pools of the loaded libraries.

    Finding them takes longer than a small fit. `modules`, the number of imported modules, is the
    cache key, so that the search is repeated only after an import.
    """
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
