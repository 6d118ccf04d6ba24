"""Deep Q-learning, with a replay memory and a target network (Mnih and others, 2015)."""

import copy
from typing import ClassVar

import numpy as np

from etabli.core.pickles import weights_of
from etabli.estimators import base
from etabli.estimators.agents.base import Agent, Episodes, NewWorld, sliding
from etabli.estimators.agents.policies import NetworkPolicy
from etabli.estimators.networks.layers import build_dense_layers


class DQN(Agent):
    """A Q-learning agent with a neural network, a replay memory and a target network.

    Parameters
    ----------
    steps : int, default=60000
        The number of steps taken in the environment during training.
    gamma : float, default=0.99
        The discount factor for future rewards. Near 1, distant rewards count almost fully.
    hidden : list of int, default=(128, 128)
        The width of each hidden layer.
    learning_rate : float, default=0.002
        The initial learning rate. It falls linearly to 0 over the training steps.
    final_epsilon : float, default=0.05
        The probability of a random action once ε has finished falling.
    exploring_share : float, default=0.2
        The share of the training steps over which ε falls linearly from 1 to `final_epsilon`.
    memory : int, default=100000
        The number of recent transitions that the replay memory keeps.
    batch_size : int, default=128
        The number of transitions that are sampled for one update.
    learn_every : int, default=4
        The number of steps between two updates.
    target_every : int, default=200
        The number of steps between two copies of the weights to the target network.
    random_state : int, default=0
        The random seed.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where the network is trained. "auto" uses a CUDA GPU if there is one.

    Examples
    --------
    >>> DQN(steps=300, hidden=[8]).fit("CartPole-v1").act([0, 0, 0.1, 0]) in (0, 1)
    True
    """

    _parameter_constraints: ClassVar = (
        Agent._parameter_constraints
        | dict.fromkeys(["memory", "batch_size", "learn_every", "target_every"], base.COUNT)
        | {"hidden": [list, tuple]}
    )

    def __init__(
        self,
        steps: int = 60_000,
        gamma: float = 0.99,
        hidden: tuple[int, ...] | list[int] = (128, 128),
        learning_rate: float = 0.002,
        final_epsilon: float = 0.05,
        exploring_share: float = 0.2,
        memory: int = 100_000,
        batch_size: int = 128,
        learn_every: int = 4,
        target_every: int = 200,
        random_state: int = 0,
        device: str = "cpu",
    ) -> None:
        self.steps = steps
        self.gamma = gamma
        self.hidden = hidden
        self.learning_rate = learning_rate
        self.final_epsilon = final_epsilon
        self.exploring_share = exploring_share
        self.memory = memory
        self.batch_size = batch_size
        self.learn_every = learn_every
        self.target_every = target_every
        self.random_state = random_state
        self.device = device

    def learn(self, new_world: NewWorld) -> Episodes:
        """Train on batches from the replay memory, and yield (steps, return) for each episode."""
        import torch

        from etabli.estimators.networks import loop

        world, rng = new_world(0), np.random.default_rng(self.random_state)
        device, self.widths_ = loop.find_device(self.device), [world.width, *self.hidden]
        self.widths_.append(world.actions)
        with loop.seeded(self.random_state):
            q = self.q_ = build_dense_layers(self.widths_).to(device)
            target = copy.deepcopy(q).requires_grad_(False)
            optimizer = torch.optim.Adam(q.parameters(), self.learning_rate, fused=True)
            # Each row is a transition: state, next state, action, reward and discount factor.
            memory = np.zeros((min(self.memory, self.steps), 2 * world.width + 3), np.float32)
            while True:
                state, is_over = world.reset(), False
                while not is_over:
                    progress = world.steps / self.steps
                    if rng.random() < sliding(
                        1, self.final_epsilon, progress / self.exploring_share
                    ):
                        action = int(rng.integers(world.actions))
                    else:
                        with torch.no_grad():
                            action = int(q(torch.from_numpy(state).to(device)).argmax())
                    next_state, reward, is_terminal, is_over = world.step(action)
                    outcome = action, reward, 0 if is_terminal else self.gamma
                    memory[(world.steps - 1) % len(memory)] = np.hstack(
                        [state, next_state, outcome]
                    )
                    state = next_state

                    if world.steps % self.learn_every == 0 and world.steps >= self.batch_size:
                        sampled = rng.integers(min(world.steps, len(memory)), size=self.batch_size)
                        batch = torch.from_numpy(memory[sampled]).to(device)
                        s, s2, a, r, discount = batch.split([world.width, world.width, 1, 1, 1], 1)
                        td_target = r + discount * target(s2).amax(1, keepdim=True)
                        loss = torch.nn.functional.mse_loss(q(s).gather(1, a.long()), td_target)
                        optimizer.param_groups[0]["lr"] = sliding(self.learning_rate, 0, progress)
                        optimizer.zero_grad()
                        loss.backward()
                        optimizer.step()
                    if world.steps % self.target_every == 0:
                        target.load_state_dict(q.state_dict())
                yield world.steps, world.total

    def policy(self) -> NetworkPolicy:
        """Return a greedy policy with a copy of the current Q-network's weights."""
        return NetworkPolicy(weights_of(self.q_, widths=self.widths_, activation="relu"))
