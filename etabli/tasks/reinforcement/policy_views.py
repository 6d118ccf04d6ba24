"""What a policy does: its arrows and values in a grid world, and the frames of an episode."""

import base64
import io
from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.estimators.agents.encoded_environment import World
from etabli.estimators.agents.policies import FittedAgent

MOST_CELLS = 900
MOST_FRAMES, LONGEST_SIDE = 80, 360


def grid_of(agent: FittedAgent) -> dict[str, Any] | None:
    """For an environment with a `shape` or a `desc`, and a table `P` of its transitions."""
    policy = agent.policies[agent.chosen]
    world = World(agent.encoder, policy.tabular, 0)
    own = world.running.unwrapped
    shape = getattr(own, "shape", None) or np.shape(getattr(own, "desc", ()))
    table = getattr(own, "P", {})
    if (
        not isinstance(table, dict)
        or len(shape) != 2
        or not len(table) == np.prod(shape) <= MOST_CELLS
    ):
        return None
    start = int(world.running.reset(seed=0)[0])
    acting, ends = _reachable(table, start)
    moves = _moves(table, shape[1], world.actions)
    cells = [
        {"position": divmod(cell, shape[1]), "move": moves[policy(state)], "value": value}
        for cell in sorted(acting)
        if (value := policy.value(state := world.encode(cell))) is not None
    ]
    marks = {start: "start"} | dict.fromkeys(ends, "end")
    if hasattr(own, "desc"):
        marks |= {cell: np.ravel(own.desc).astype(str)[cell] for cell in ends}
    labelled = [{"position": divmod(cell, shape[1]), "text": text} for cell, text in marks.items()]
    return {"shape": shape, "cells": cells, "marks": labelled} if cells else None


def _reachable(table: dict[int, Any], start: int) -> tuple[set[int], list[int]]:
    """The cells in which the agent may have to act, and those in which an episode ends."""
    acting, ends, waiting = {start}, set(), [start]
    while waiting:
        for outcomes in table[waiting.pop()].values():
            for _, cell, _, is_terminal in outcomes:
                if is_terminal:
                    ends.add(int(cell))
                elif cell not in acting:
                    acting.add(int(cell))
                    waiting.append(int(cell))
    return acting, sorted(ends - acting)


def _moves(table: dict[int, Any], width: int, actions: int) -> list[list[int]]:
    """Where each action leads on the whole, as steps down and to the right."""
    drift = np.zeros((actions, 2))
    for cell, by_action in table.items():
        for action, outcomes in by_action.items():
            for probability, following, *_ in outcomes:
                step = np.subtract(divmod(following, width), divmod(cell, width))
                drift[action] += probability * step * (np.abs(step).max() <= 1)
    return [np.round(one / (np.abs(one).max() or 1)).astype(int).tolist() for one in drift]


def episode_of(agent: FittedAgent, seed: int) -> dict[str, Any] | None:
    """PNG frames, thinned to a bounded number, if the environment can draw itself."""
    policy = agent.policies[agent.chosen]
    about = World(agent.encoder, policy.tabular, seed).running.metadata
    if "rgb_array" not in about.get("render_modes", ()):
        return None
    try:
        world = World(agent.encoder, policy.tabular, seed, render_mode="rgb_array")
    except EtabliError:  # it takes no render_mode
        return None
    every = -(-int(world.play(policy, [seed])["mean_length"]) // MOST_FRAMES)
    state, is_over = world.reset(seed), False
    policy.begin(seed)
    frames = [_frame(world)]
    while not is_over:
        state, _, _, is_over = world.step(policy(state))
        if is_over or world.length % every == 0:
            frames.append(_frame(world))
    seconds = every / about.get("render_fps", 10)
    return {"frames": frames, "seconds": seconds, "return": world.total, "length": world.length}


def _frame(world: World) -> str:
    from PIL import Image

    image, file = Image.fromarray(np.asarray(world.running.render(), np.uint8)), io.BytesIO()
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    image.save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()
