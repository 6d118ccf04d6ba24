"""What a frozen model has made of each row, so that folds and trials need not compute it again."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

Memory = dict[bytes, np.ndarray]

_memory: Memory | None = None


@contextmanager
def remembering(memory: Memory) -> Iterator[None]:
    """Only while a model is trained: a server that remembered every row would fill up."""
    global _memory
    _memory = memory
    try:
        yield
    finally:
        _memory = None


def remembered(
    name: str, rows: Sequence[bytes], compute: Callable[[list[int]], np.ndarray]
) -> np.ndarray:
    """`compute` is given the places of the rows that the model of this name has not met."""
    known = {} if _memory is None else _memory
    keys = [hashlib.sha256(name.encode() + row).digest() for row in rows]
    if new := list({key: place for place, key in enumerate(keys) if key not in known}.values()):
        known.update(zip([keys[place] for place in new], compute(new), strict=True))
    return np.stack([known[key] for key in keys])
