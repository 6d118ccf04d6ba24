"""Sparing a short-lived process the garbage collector's work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def few_collections() -> Iterator[None]:
    """Imports and tables make millions of objects that live until the process ends."""
    gc.set_threshold(200_000)
    yield
    gc.freeze()
