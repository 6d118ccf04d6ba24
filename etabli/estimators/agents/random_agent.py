"""The baseline: any action, whatever the state."""

from etabli.estimators.agents.base import Agent, Episodes, NewWorld
from etabli.estimators.agents.policies import RandomPolicy


class RandomAgent(Agent):
    """Any action, whatever the state: what every agent must beat.

    Parameters
    ----------
    steps : int, default=1
        It learns nothing from them.
    random_state : int, default=0

    Examples
    --------
    >>> RandomAgent().fit("FrozenLake-v1").act(0) in range(4)
    True
    """

    tabular = takes_continuous_actions = True

    def __init__(self, steps: int = 1, random_state: int = 0) -> None:
        self.steps = steps
        self.random_state = random_state

    def learn(self, new_world: NewWorld) -> Episodes:
        world = new_world(0)
        self.actions_ = world.space
        while True:
            yield self.steps, world.play(self.policy(), [self.random_state])["mean_return"]

    def policy(self) -> RandomPolicy:
        return RandomPolicy(self.actions_)
