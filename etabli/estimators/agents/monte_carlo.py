"""First-visit Monte Carlo control (Sutton and Barto, 2018, section 5.4): it learns from returns."""

from collections import Counter

from etabli.data.environments.observations import State
from etabli.estimators.agents.base import Episodes, NewWorld
from etabli.estimators.agents.tabular import TabularAgent


class MonteCarlo(TabularAgent):
    """A table of values, from the returns of whole episodes.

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
    >>> MonteCarlo(steps=2000).fit("Blackjack-v1").act((21, 10, 0))  # at 21, it sticks
    0
    """

    def learn(self, new_world: NewWorld) -> Episodes:
        world, q = self.begin(new_world)
        visits: Counter[tuple[State, int]] = Counter()
        while True:
            alpha, epsilon = self.rates(world.steps)
            state, is_over, episode = world.reset(), False, []
            while not is_over:
                action = self.choose(q[state], epsilon)
                following, reward, is_terminal, is_over = world.step(action)
                episode.append((state, action, reward))
                state = following

            # An episode that was cut short would have gone on: the table stands in for the rest.
            total, first_returns = 0.0 if is_terminal else max(q[state]), {}
            for state, action, reward in reversed(episode):
                total = reward + self.gamma * total
                first_returns[state, action] = total  # the earliest visit is written last
            for (state, action), total in first_returns.items():
                visits[state, action] += 1
                # The mean of the returns, until α takes over and forgets those of worse policies.
                q[state][action] += max(1 / visits[state, action], alpha) * (
                    total - q[state][action]
                )
            yield world.steps, world.total
