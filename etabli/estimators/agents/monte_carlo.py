"""First-visit Monte Carlo control (Sutton and Barto, 2018, section 5.4)."""

from collections import Counter

from etabli.data.environments.observations import State
from etabli.estimators.agents.base import Episodes, NewWorld
from etabli.estimators.agents.tabular import TabularAgent


class MonteCarlo(TabularAgent):
    """A tabular agent that learns action values from the returns of whole episodes.

    Parameters
    ----------
    steps : int, default=300000
        The number of steps taken in the environment during training.
    gamma : float, default=0.99
        The discount factor for future rewards. Near 1, distant rewards count almost fully.
    learning_rate : float, default=0.3
        The initial learning rate, α.
    final_learning_rate : float, default=0.01
        The value to which α decays exponentially over the training steps.
    epsilon : float, default=1.0
        The initial probability of a random action, ε.
    final_epsilon : float, default=0.05
        The probability of a random action once ε has finished falling.
    exploring_share : float, default=0.5
        The share of the training steps over which ε falls linearly to `final_epsilon`.
    random_state : int, default=0
        The random seed.

    Examples
    --------
    >>> MonteCarlo(steps=2000).fit("Blackjack-v1").act((21, 10, 0))  # at 21, it sticks
    0
    """

    def learn(self, new_world: NewWorld) -> Episodes:
        """Update the table after each whole episode, and yield (steps so far, return)."""
        world, q = self.begin(new_world)
        visits: Counter[tuple[State, int]] = Counter()
        while True:
            alpha, epsilon = self.rates(world.steps)
            state, is_over, episode = world.reset(), False, []
            while not is_over:
                action = self.choose(q[state], epsilon)
                next_state, reward, is_terminal, is_over = world.step(action)
                episode.append((state, action, reward))
                state = next_state

            # If the episode was truncated, the table estimates the rewards that would follow.
            total, first_returns = 0.0 if is_terminal else max(q[state]), {}
            for state, action, reward in reversed(episode):
                total = reward + self.gamma * total
                first_returns[state, action] = total  # The earliest visit is written last.
            for (state, action), total in first_returns.items():
                visits[state, action] += 1
                # This averages the returns until 1 / visits falls below α. After that, the returns
                # of earlier and worse policies are gradually forgotten.
                q[state][action] += max(1 / visits[state, action], alpha) * (
                    total - q[state][action]
                )
            yield world.steps, world.total
