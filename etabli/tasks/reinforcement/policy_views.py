"""Pictures of a policy: its moves and values in a grid world, and the frames of an episode."""

import base64
import io
from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.estimators.agents.encoded_environment import World
from etabli.estimators.agents.policies import FittedAgent

MOST_CELLS = 900
MOST_FRAMES, LONGEST_SIDE = 80, 360


def map_policy_on_grid(agent: FittedAgent) -> dict[str, Any] | None:
    """Return the policy's move and value in each reachable cell of a grid world, or None.

    The environment needs a `shape` or a `desc`, and a table `P` of its transitions. The result is
    None for any other environment, for a large grid, and for a policy without values.
    """
    policy = agent.policies[agent.chosen]
    world = World(agent.encoder, policy.tabular, 0)
    environment = world.running.unwrapped
    shape = getattr(environment, "shape", None) or np.shape(getattr(environment, "desc", ()))
    transitions = getattr(environment, "P", {})
    if (
        not isinstance(transitions, dict)
        or len(shape) != 2
        or not len(transitions) == np.prod(shape) <= MOST_CELLS
    ):
        return None
    start = int(world.running.reset(seed=0)[0])
    acting, ends = _find_reachable_cells(transitions, start)
    moves = _infer_moves(transitions, shape[1], world.actions)
    cells = [
        {"position": divmod(cell, shape[1]), "move": moves[policy(state)], "value": value}
        for cell in sorted(acting)
        if (value := policy.value(state := world.encode(cell))) is not None
    ]
    marks = {start: "start"} | dict.fromkeys(ends, "end")
    if hasattr(environment, "desc"):
        marks |= {cell: np.ravel(environment.desc).astype(str)[cell] for cell in ends}
    labelled = [{"position": divmod(cell, shape[1]), "text": text} for cell, text in marks.items()]
    return {"shape": shape, "cells": cells, "marks": labelled} if cells else None


def _find_reachable_cells(transitions: dict[int, Any], start: int) -> tuple[set[int], list[int]]:
    """Return the cells in which the agent may have to act, and those that end an episode."""
    acting, ends, waiting = {start}, set(), [start]
    while waiting:
        for outcomes in transitions[waiting.pop()].values():
            for _, cell, _, is_terminal in outcomes:
                if is_terminal:
                    ends.add(int(cell))
                elif cell not in acting:
                    acting.add(int(cell))
                    waiting.append(int(cell))
    return acting, sorted(ends - acting)


def _infer_moves(transitions: dict[int, Any], width: int, actions: int) -> list[list[int]]:
    """Return each action's average direction, as steps down and to the right."""
    drift = np.zeros((actions, 2))
    for cell, by_action in transitions.items():
        for action, outcomes in by_action.items():
            for probability, following, *_ in outcomes:
                step = np.subtract(divmod(following, width), divmod(cell, width))
                drift[action] += probability * step * (np.abs(step).max() <= 1)
    return [
        np.round(direction / (np.abs(direction).max() or 1)).astype(int).tolist()
        for direction in drift
    ]


def record_episode(agent: FittedAgent, seed: int) -> dict[str, Any] | None:
    """Play one episode, and return a limited number of its frames with its return and length.

    Return None if the environment can't render images.
    """
    policy = agent.policies[agent.chosen]
    metadata = World(agent.encoder, policy.tabular, seed).running.metadata
    if "rgb_array" not in metadata.get("render_modes", ()):
        return None
    try:
        world = World(agent.encoder, policy.tabular, seed, render_mode="rgb_array")
    except EtabliError:  # the environment does not accept render_mode
        return None
    steps_per_frame = -(-int(world.play(policy, [seed])["mean_length"]) // MOST_FRAMES)
    state, is_over = world.reset(seed), False
    policy.begin(seed)
    frames = [_render_frame(world)]
    while not is_over:
        state, _, _, is_over = world.step(policy(state))
        if is_over or world.length % steps_per_frame == 0:
            frames.append(_render_frame(world))
    seconds = steps_per_frame / metadata.get("render_fps", 10)
    return {"frames": frames, "seconds": seconds, "return": world.total, "length": world.length}


def _render_frame(world: World) -> str:
    """Render the environment's current state as a small PNG, encoded in base64."""
    from PIL import Image

    image, file = Image.fromarray(np.asarray(world.running.render(), np.uint8)), io.BytesIO()
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    image.save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()
