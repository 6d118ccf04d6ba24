"""Q-learning (Watkins, 1989): it learns the values of the best policy while following another."""

from etabli.estimators.agents.base import Episodes, NewWorld
from etabli.estimators.agents.tabular import TabularAgent


class QLearning(TabularAgent):
    """A tabular agent that learns the action values of the best policy, however it explores.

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
    >>> agent = QLearning(steps=20_000).fit("CliffWalking-v1")
    >>> agent.best_return_, agent.act(36)  # from the start, it goes up
    (-13.0, 0)
    """

    def learn(self, new_world: NewWorld) -> Episodes:
        """Update the table towards the best next action's value after each step.

        Yield (steps so far, return) after each episode.
        """
        world, q = self.begin(new_world)
        while True:
            alpha, epsilon = self.rates(world.steps)
            state, is_over = world.reset(), False
            while not is_over:
                action = self.choose(q[state], epsilon)
                next_state, reward, is_terminal, is_over = world.step(action)
                future = 0.0 if is_terminal else max(q[next_state])
                q[state][action] += alpha * (reward + self.gamma * future - q[state][action])
                state = next_state
            yield world.steps, world.total
