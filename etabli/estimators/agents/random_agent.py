"""The baseline agent, which acts at random."""

from etabli.estimators.agents.base import Agent, Episodes, NewWorld
from etabli.estimators.agents.policies import RandomPolicy


class RandomAgent(Agent):
    """An agent that acts at random, whatever the state. Every other agent should beat it.

    Parameters
    ----------
    steps : int, default=1
        It has no effect on the policy, because this agent does not learn.
    random_state : int, default=0
        The random seed.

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
        """Play random episodes without learning, and yield (`steps`, return) for each."""
        world = new_world(0)
        self.actions_ = world.space
        while True:
            yield self.steps, world.play(self.policy(), [self.random_state])["mean_return"]

    def policy(self) -> RandomPolicy:
        """Return a policy that chooses actions at random."""
        return RandomPolicy(self.actions_)
