"""Garbage collector settings that speed up a short-lived process."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def reduce_garbage_collection() -> Iterator[None]:
    """Make garbage collection rare from here on, and freeze all objects after the block.

    Imports and tables create millions of objects that live until the process ends, so scanning them
    only wastes time.
    """
    gc.set_threshold(200_000)
    yield
    gc.freeze()
