"""A Gymnasium space as a row of numbers, each with its bounds."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.data.environments.description import Space

MOST_NUMBERS = 2_000
FARTHEST_BOUND = 1e6  # beyond it, a bound only says that there is none


def describe(space: Any, role: str) -> Space:
    parts = [np.broadcast_arrays(*map(np.ravel, part)) for part in _parts(space, role)]
    low, high, whole = (np.concatenate(one) for one in zip(*parts, strict=True))
    if len(low) > MOST_NUMBERS:
        raise EtabliError(
            f"its {role} have {len(low):,} numbers, and the agents take {MOST_NUMBERS:,}. "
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


def _parts(space: Any, role: str) -> Iterator[tuple[Any, Any, bool]]:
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
        for inner in _members(space.spaces):
            yield from _parts(inner, role)
    else:
        raise EtabliError(
            f"no agent handles {role} of the space {type(space).__name__}. "
            "Use Discrete, MultiDiscrete, MultiBinary or Box."
        )


def _members(whole: Any) -> Any:
    return [whole[key] for key in sorted(whole)] if isinstance(whole, Mapping) else whole


def flat(observation: Any) -> np.ndarray:
    if isinstance(observation, Mapping | tuple):
        return np.concatenate([flat(part) for part in _members(observation)])
    return np.asarray(observation, float).ravel()


def action_of(choice: Any, space: Space) -> Any:
    """An agent chooses among actions by number, or gives each of an action's numbers in ±1."""
    if not all(space.whole):
        low, high = space.bounds(-1.0, 1.0)
        action = low + (np.clip(choice, -1, 1) + 1) / 2 * (high - low)
        return action.astype(np.float32).reshape(space.shape or ())
    if not space.shape:
        return int(choice + (space.low[0] or 0))
    indices = np.unravel_index(choice, space.levels)
    return (np.array(indices) + space.bounds(0, 0)[0]).astype(np.int64).reshape(space.shape)
