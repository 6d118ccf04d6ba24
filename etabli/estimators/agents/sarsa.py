"""SARSA (Rummery and Niranjan, 1994): it learns the values of its own policy, slips included."""

from etabli.estimators.agents.base import Episodes, NewWorld
from etabli.estimators.agents.tabular import TabularAgent


class Sarsa(TabularAgent):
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
