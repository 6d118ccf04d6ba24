"""Asynchronous advantage actor-critic (Mnih and others, 2016)."""

import copy
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np

from etabli.core.pickles import weights_of
from etabli.estimators import base
from etabli.estimators.agents import a3c_workers
from etabli.estimators.agents.base import Agent, Episodes, NewWorld, sliding
from etabli.estimators.agents.policies import NetworkPolicy
from etabli.estimators.networks.layers import build_dense_layers


class A3C(Agent):
    """An actor-critic agent that several workers update. It also takes continuous actions.

    Parameters
    ----------
    steps : int, default=150000
        The number of steps taken in the environment during training.
    gamma : float, default=0.99
        The discount factor for future rewards. Near 1, distant rewards count almost fully.
    hidden : list of int, default=(64, 64)
        The width of each hidden layer, in both the actor and the critic.
    learning_rate : float, default=0.001
        The initial learning rate. It falls linearly to 0 over the training steps.
    workers : int, default=4
        The number of workers. Each has its own copy of the environment.
    n_steps : int, default=20
        The maximum number of steps that a worker takes between two updates.
    entropy : float, default=0.01
        The weight of the entropy bonus, which keeps the agent exploring.
    asynchronous : bool, default=False
        If False, the workers take turns, and results are reproducible. If True, they run at the
        same time in separate processes, and results vary from run to run.
    random_state : int, default=0
        The random seed.

    Examples
    --------
    >>> A3C(steps=200, hidden=[8], workers=1).fit("Pendulum-v1").act([1, 0, 0]).shape
    (1,)
    """

    takes_continuous_actions = True
    _parameter_constraints: ClassVar = Agent._parameter_constraints | {
        "hidden": [list, tuple],
        "workers": base.COUNT,
        "n_steps": base.COUNT,
        "entropy": base.NOT_NEGATIVE,
        "asynchronous": ["boolean"],
    }

    def __init__(
        self,
        steps: int = 150_000,
        gamma: float = 0.99,
        hidden: tuple[int, ...] | list[int] = (64, 64),
        learning_rate: float = 0.001,
        workers: int = 4,
        n_steps: int = 20,
        entropy: float = 0.01,
        asynchronous: bool = False,
        random_state: int = 0,
    ) -> None:
        self.steps = steps
        self.gamma = gamma
        self.hidden = hidden
        self.learning_rate = learning_rate
        self.workers = workers
        self.n_steps = n_steps
        self.entropy = entropy
        self.asynchronous = asynchronous
        self.random_state = random_state

    def learn(self, new_world: NewWorld) -> Episodes:
        """Build the shared networks, run the workers, and yield (steps, return) per episode."""
        import torch

        from etabli.estimators.networks import loop

        world = new_world(0)
        self.is_continuous_, self.widths_ = not world.actions, [world.width, *self.hidden]
        with loop.seeded(self.random_state):
            shared: Any = torch.nn.Module()
            self.shared_ = shared
            shared.actor = build_dense_layers(
                [*self.widths_, world.actions or len(world.space.low)]
            )
            shared.critic = build_dense_layers([*self.widths_, 1])
            shared.log_spread = torch.nn.Parameter(torch.full([len(world.space.low)], -0.5))
            optimizer = torch.optim.Adam(shared.parameters(), self.learning_rate, fused=True)
            work = partial(self._run_worker, new_world, optimizer)
            if self.asynchronous:
                a3c_workers.move_to_shared_memory(shared, optimizer)
            yield from (
                a3c_workers.run_in_parallel if self.asynchronous else a3c_workers.run_in_turn
            )(work, self.workers)

    def _run_worker(
        self, new_world: NewWorld, optimizer: Any, worker: int
    ) -> Iterator[a3c_workers.Turn]:
        """Run one worker for ever: copy the shared weights, act, and update the shared weights.

        After each update, yield the number of steps that it used, and the episode's return if the
        episode ended (otherwise None).
        """
        import torch

        world, local = new_world(worker), copy.deepcopy(self.shared_)
        rng, state = np.random.default_rng([self.random_state, worker]), world.reset()
        pairs = list(zip(local.parameters(), self.shared_.parameters(), strict=True))
        while True:
            states: list[np.ndarray] = []
            actions, rewards, is_over = [], [], False
            with torch.no_grad():
                for local_weight, shared_weight in pairs:
                    local_weight.copy_(shared_weight)
                while len(states) < self.n_steps and not is_over:
                    states.append(state)
                    actions.append(self._sample_action(local, torch.from_numpy(state), rng))
                    state, reward, is_terminal, is_over = world.step(actions[-1])
                    rewards.append(reward)
                returns = [0.0 if is_terminal else float(local.critic(torch.from_numpy(state)))]
            for reward in reversed(rewards):
                returns.append(reward + self.gamma * returns[-1])

            state_batch = torch.from_numpy(np.array(states))
            advantage = torch.tensor(returns[:0:-1]) - local.critic(state_batch)[:, 0]
            distribution = self._build_distribution(local, state_batch)
            policy_gain = (
                distribution.log_prob(torch.from_numpy(np.array(actions))) * advantage.detach()
            )
            loss = (
                advantage.square() / 2 - policy_gain - self.entropy * distribution.entropy()
            ).sum()
            local.zero_grad()
            loss.backward()
            for network in (local.actor, local.critic):
                torch.nn.utils.clip_grad_norm_(network.parameters(), 40, foreach=True)
            for local_weight, shared_weight in pairs:
                shared_weight.grad = local_weight.grad
            progress = world.steps * self.workers / self.steps
            optimizer.param_groups[0]["lr"] = sliding(self.learning_rate, 0, progress)
            optimizer.step()
            yield len(rewards), world.total if is_over else None
            if is_over:
                state = world.reset()

    def _sample_action(self, network: Any, state: Any, rng: np.random.Generator) -> Any:
        """Sample an action from the actor's distribution for this state."""
        outputs = network.actor(state).numpy()
        if self.is_continuous_:
            return rng.normal(outputs, network.log_spread.exp().numpy()).astype(np.float32)
        # Adding Gumbel noise and taking the largest value samples from the softmax.
        return int((outputs + rng.gumbel(size=len(outputs))).argmax())

    def _build_distribution(self, network: Any, states: Any) -> Any:
        """Return the actor's distribution of actions for each state, as a torch distribution."""
        from torch.distributions import Categorical, Independent, Normal

        if self.is_continuous_:
            return Independent(Normal(network.actor(states), network.log_spread.exp()), 1)
        return Categorical(logits=network.actor(states), validate_args=False)

    def policy(self) -> NetworkPolicy:
        """Return a copy of the current actor and critic, as a policy that does not explore."""
        actor, critic = (
            weights_of(network, widths=[*self.widths_, network[-1].out_features], activation="relu")
            for network in (self.shared_.actor, self.shared_.critic)
        )
        return NetworkPolicy(actor, critic, self.is_continuous_)
