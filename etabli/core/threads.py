"""Running the numerical libraries on one thread, so that results are the same to the last bit."""

import sys
from functools import lru_cache
from typing import Any


def one_thread() -> Any:
    """Return a context in which every library that is loaded uses one thread."""
    return _libraries(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _libraries(modules: int) -> Any:
    """Look for them again only after an import, since the search takes longer than a small fit."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
