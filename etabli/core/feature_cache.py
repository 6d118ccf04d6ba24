"""What a frozen model has made of each row, so that folds and trials need not compute it again."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

FeatureCache = dict[bytes, np.ndarray]

_cache: FeatureCache | None = None


@contextmanager
def using_cache(cache: FeatureCache) -> Iterator[None]:
    """Only while a model is trained: a server that remembered every row would fill up."""
    global _cache
    _cache = cache
    try:
        yield
    finally:
        _cache = None


def cached(
    name: str, rows: Sequence[bytes], compute: Callable[[list[int]], np.ndarray]
) -> np.ndarray:
    """`compute` is given the indices of the rows that the model of this name has not met."""
    known = {} if _cache is None else _cache
    keys = [hashlib.sha256(name.encode() + row).digest() for row in rows]
    if new := list({key: index for index, key in enumerate(keys) if key not in known}.values()):
        known.update(zip([keys[index] for index in new], compute(new), strict=True))
    return np.stack([known[key] for key in keys])
