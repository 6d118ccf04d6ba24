"""A cache of a frozen model's features for each row, shared by folds and search trials."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

FeatureCache = dict[bytes, np.ndarray]

_cache: FeatureCache | None = None


@contextmanager
def using_cache(cache: FeatureCache) -> Iterator[None]:
    """Turn on the feature cache inside the block.

    Use it only for training: a server that cached every row would run out of memory.
    """
    global _cache
    _cache = cache
    try:
        yield
    finally:
        _cache = None


def cached_features(
    name: str, rows: Sequence[bytes], compute: Callable[[list[int]], np.ndarray]
) -> np.ndarray:
    """Return the features of each row from the model `name`, computing only those not cached.

    `compute` receives the indices of the distinct rows that are not cached, and returns their
    features.
    """
    features_by_key = {} if _cache is None else _cache
    keys = [hashlib.sha256(name.encode() + row).digest() for row in rows]
    if new_indices := list(
        {key: index for index, key in enumerate(keys) if key not in features_by_key}.values()
    ):
        features_by_key.update(
            zip([keys[index] for index in new_indices], compute(new_indices), strict=True)
        )
    return np.stack([features_by_key[key] for key in keys])
