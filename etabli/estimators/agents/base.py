"""What every agent shares: a budget of steps, and checkpoints of which the best is kept."""

import math
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from etabli.core.terminal import progress
from etabli.data.environments.observations import ObservationEncoder
from etabli.estimators import base
from etabli.estimators.agents.policies import Policy
from etabli.estimators.agents.world import World

CHECKPOINTS = 20
PROBABILITY = [base.Interval(base.Real, 0, 1, closed="both")]

NewWorld = Callable[[int], World]  # from a worker's number
Episodes = Iterator[tuple[int, float]]  # as each one ends: the steps so far, and its return


class Agent(BaseEstimator):
    tabular: ClassVar[bool] = False
    takes_continuous_actions: ClassVar[bool] = False
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "steps": base.COUNT,
        "gamma": PROBABILITY,
        "learning_rate": base.POSITIVE,
        "final_learning_rate": base.POSITIVE,
        "epsilon": PROBABILITY,
        "final_epsilon": PROBABILITY,
        "exploring_share": base.SHARE,
    }

    steps: int

    def learn(self, new_world: NewWorld) -> Episodes:
        raise NotImplementedError

    def policy(self) -> Policy:
        """A copy of what it has learnt so far, without exploration."""
        raise NotImplementedError

    def refusal(self, encoder: ObservationEncoder) -> str | None:
        """Why it can't learn in this environment."""
        actions = encoder.environment.actions
        if actions.count > 100_000:
            return f"there are too many actions to choose among in {actions.text}."
        if not actions.count and not self.takes_continuous_actions:
            return f"it needs actions that can be counted, not {actions.text}. a3c takes those."
        return None

    def fit(self, new_world: NewWorld, validate: Callable[[Policy], float]) -> Self:
        """Of equal checkpoints the later is kept."""
        self._validate_params()
        episodes, done, best = self.learn(new_world), 0, -math.inf
        self.curves_: dict[str, list[float]] = {"steps": [], "training": [], "validation": []}
        every, returns, policy = [], [math.nan], None
        for checkpoint in progress(range(1, CHECKPOINTS + 1), CHECKPOINTS, "Checkpoints"):
            goal, latest = math.ceil(self.steps * checkpoint / CHECKPOINTS), []
            while done < goal:
                done, total = next(episodes)
                latest.append(total)
            if latest:
                policy, returns = self.policy(), latest
                score = validate(policy)
                every += latest
            if policy and score >= best:
                self.policy_, best = policy, score
            for name, value in zip(
                self.curves_, (goal, float(np.mean(returns)), score), strict=True
            ):
                self.curves_[name].append(float(value))
        episodes.close()  # type: ignore[attr-defined]
        self.best_return_, self.training_return_ = best, float(np.mean(every))
        return self


def sliding(first: float, last: float, done: float) -> float:
    return first + (last - first) * min(done, 1.0)
