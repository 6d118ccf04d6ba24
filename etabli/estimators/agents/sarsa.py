"""SARSA (Rummery and Niranjan, 1994): it learns the values of its own policy, slips included."""

from etabli.estimators.agents.base import Episodes, NewWorld
from etabli.estimators.agents.tabular import TabularAgent


class Sarsa(TabularAgent):
    """A table of its own policy's values, exploration included.

    Parameters
    ----------
    steps : int
        How many it takes in the environment.
    gamma : float, default=0.99
        The discount.
    learning_rate, final_learning_rate : float
        α falls from the one to the other over all the steps.
    epsilon, final_epsilon, exploring_share : float
        ε falls likewise, over that share of the steps.
    random_state : int, default=0

    Examples
    --------
    >>> Sarsa(steps=20_000).fit("CliffWalking-v1").act(36)  # from the start, it goes up
    0
    """

    def learn(self, new_world: NewWorld) -> Episodes:
        world, q = self.begin(new_world)
        while True:
            alpha, epsilon = self.rates(world.steps)
            state, is_over = world.reset(), False
            action = self.choose(q[state], epsilon)
            while not is_over:
                following, reward, is_terminal, is_over = world.step(action)
                next_action = self.choose(q[following], epsilon)
                future = 0.0 if is_terminal else q[following][next_action]
                q[state][action] += alpha * (reward + self.gamma * future - q[state][action])
                state, action = following, next_action
            yield world.steps, world.total
