"""Running the numerical libraries on one thread, so that results are the same to the last bit."""

import sys
from functools import lru_cache
from typing import Any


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
