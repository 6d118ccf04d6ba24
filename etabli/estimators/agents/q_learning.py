"""Q-learning (Watkins, 1989): it learns the values of the best policy while following another."""

from etabli.estimators.agents.base import Episodes, NewWorld
from etabli.estimators.agents.tabular import TabularAgent


class QLearning(TabularAgent):
    """A table of the best policy's values, whatever it does to explore.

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
    >>> agent = QLearning(steps=20_000).fit("CliffWalking-v1")
    >>> agent.best_return_, agent.act(36)  # from the start, it goes up
    (-13.0, 0)
    """

    def learn(self, new_world: NewWorld) -> Episodes:
        world, q = self.begin(new_world)
        while True:
            alpha, epsilon = self.rates(world.steps)
            state, is_over = world.reset(), False
            while not is_over:
                action = self.choose(q[state], epsilon)
                following, reward, is_terminal, is_over = world.step(action)
                future = 0.0 if is_terminal else max(q[following])
                q[state][action] += alpha * (reward + self.gamma * future - q[state][action])
                state = following
            yield world.steps, world.total
