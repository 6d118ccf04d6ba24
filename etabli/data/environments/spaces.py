"""Conversion of Gymnasium spaces, observations and actions to and from flat rows of numbers."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.data.environments.description import Space

MOST_NUMBERS = 2_000
FARTHEST_BOUND = 1e6  # A bound this large only means that there is no bound.


def describe_space(space: Any, role: str) -> Space:
    """Return a Gymnasium space as a flat Space. Refuse one that is too large or unsupported.

    `role` is "observations" or "actions".
    """
    parts = [np.broadcast_arrays(*map(np.ravel, part)) for part in _iterate_subspaces(space, role)]
    low, high, whole = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    if len(low) > MOST_NUMBERS:
        raise EtabliError(
            f"its {role} have {len(low):,} numbers, and the agents accept at most "
            f"{MOST_NUMBERS:,}. "
            "Wrap it in an environment of your own that gives fewer."
        )
    lows, highs = (
        [float(bound) if abs(bound) < FARTHEST_BOUND else None for bound in side]
        for side in (low, high)
    )
    is_counted = whole & (np.abs(low) < FARTHEST_BOUND) & (np.abs(high) < FARTHEST_BOUND)
    return Space(
        text=" ".join(str(space).split())[:200],
        low=lows,
        high=highs,
        whole=is_counted.tolist(),
        shape=None if space.shape is None else list(space.shape),
    )


def _iterate_subspaces(space: Any, role: str) -> Iterator[tuple[Any, Any, bool]]:
    """Yield the lower bounds, the upper bounds and an is-integer flag for each simple subspace."""
    from gymnasium import spaces

    if isinstance(space, spaces.Discrete):
        yield space.start, space.start + space.n - 1, True
    elif isinstance(space, spaces.MultiDiscrete):
        yield space.start, space.start + space.nvec - 1, True
    elif isinstance(space, spaces.MultiBinary):
        yield np.zeros(space.shape), 1, True
    elif isinstance(space, spaces.Box):
        yield space.low, space.high, space.dtype.kind != "f"
    elif isinstance(space, spaces.Tuple | spaces.Dict) and role == "observations":
        for inner in _list_members(space.spaces):
            yield from _iterate_subspaces(inner, role)
    else:
        raise EtabliError(
            f"no agent handles {role} of the space {type(space).__name__}. "
            "Use Discrete, MultiDiscrete, MultiBinary or Box."
        )


def _list_members(container: Any) -> Any:
    """Return the values of a mapping in the order of its keys, or a tuple unchanged."""
    return (
        [container[key] for key in sorted(container)]
        if isinstance(container, Mapping)
        else container
    )


def flatten_observation(observation: Any) -> np.ndarray:
    """Return an observation, which may be a nested tuple or dict, as a flat array of floats."""
    if isinstance(observation, Mapping | tuple):
        return np.concatenate([flatten_observation(part) for part in _list_members(observation)])
    return np.asarray(observation, float).ravel()


def decode_action(choice: Any, space: Space) -> Any:
    """Convert an agent's output to an action of the environment.

    For a discrete space, `choice` is the index of the action. For a continuous one, it has a number
    from -1 to 1 for each dimension.
    """
    if not all(space.whole):
        low, high = space.bounds(-1.0, 1.0)
        action = low + (np.clip(choice, -1, 1) + 1) / 2 * (high - low)
        return action.astype(np.float32).reshape(space.shape or ())
    if not space.shape:
        return int(choice + (space.low[0] or 0))
    indices = np.unravel_index(choice, space.levels)
    return (np.array(indices) + space.bounds(0, 0)[0]).astype(np.int64).reshape(space.shape)
