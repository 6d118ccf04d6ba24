"""Q-learning (Watkins, 1989): it learns the values of the best policy while following another."""

from etabli.estimators.agents.base import Episodes, NewWorld
from etabli.estimators.agents.tabular import TabularAgent


class QLearning(TabularAgent):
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
