"""The training of one agent: an optional search, and then one run per training seed."""

import numpy as np

from etabli.core.pickles import dump
from etabli.data.environments.description import PART, RUN, SEED
from etabli.data.environments.ingestion import PARTS, SEEDS_OF_A_PART
from etabli.data.environments.observations import ObservationEncoder
from etabli.data.rows import Rows
from etabli.engine.fit_guard import guarded_fit
from etabli.engine.search import Params
from etabli.engine.trained import Trained
from etabli.engine.trainer import Outcome, Split, Trainer
from etabli.estimators.agents.base import Agent
from etabli.estimators.agents.encoded_environment import World
from etabli.estimators.agents.policies import FittedAgent, Policy

MOST_SEARCH_RUNS = 3


def get_episode_seeds(rows: Rows, part: str, run: int) -> list[int]:
    """Return the seeds of one run's episodes in one part, such as "validation" or "test"."""
    episodes = rows.others
    return [int(seed) for seed in episodes[SEED][(episodes[PART] == part) & (episodes[RUN] == run)]]


class AgentTrainer(Trainer):
    """A trainer whose splits are the training seeds."""

    @property
    def _runs(self) -> int:
        """Return the number of training runs."""
        return int(self.training.rows.others[RUN].max()) + 1

    def splits(self, params: Params) -> list[Split]:
        """List one split per training run."""
        return [Split(run) for run in range(self._runs)]

    def search_splits(self) -> list[Split]:
        """List the training seeds, up to three, on which each trial of a search is trained and
        scored.
        """
        return [Split(run, is_trial=True) for run in range(min(self._runs, MOST_SEARCH_RUNS))]

    def _get_seeds(self, part: str, split: Split) -> list[int]:
        """Return the seeds of the split's episodes in one part."""
        return get_episode_seeds(self.training.rows, part, split.number or 0)

    def seed_of(self, split: Split) -> int:
        """Return the split's training seed.

        A trial's seed differs from that of the run that scores the winner. Otherwise a lucky trial
        would give the score an optimistic bias.
        """
        seeds = [self.settings.seed, *self._get_seeds("training", split), split.is_trial]
        rng = np.random.default_rng(seeds)
        # The range starts above the seeds of all the parts, so that none of those is reused.
        return int(rng.integers(len(PARTS) * SEEDS_OF_A_PART, 2**31 - 10_000))

    def fit_split(self, params: Params, split: Split) -> Agent:
        """Train an agent, which keeps the policy that scores best on the checkpoint episodes."""
        seed, checkpoints = self.seed_of(split), self._get_seeds("checkpoint", split)
        agent: Agent = self.estimator(params, random_state=seed)
        judge = World(self.encoder, agent.tabular, seed)
        return agent.fit(
            lambda worker: World(self.encoder, agent.tabular, seed + worker),
            lambda policy: judge.play(policy, checkpoints)["mean_return"],
        )

    def trial_score(self, model: Agent, split: Split) -> float:
        """Return the agent's best mean return on the checkpoint episodes."""
        return model.best_return_

    def outcome(self, model: Agent, split: Split) -> Outcome:
        """Play the validation episodes, and return their scores with the policy and its curves."""
        scores = play(self.encoder, model.policy_, self._get_seeds("validation", split))
        return Outcome(scores=scores, extra=(model.policy_, model.curves_, model.training_return_))

    def finish(self, trained: Trained, outcomes: list[Outcome]) -> None:
        """Store every seed's policy in `trained`, and choose the best in validation to act."""
        policies, curves, returns = zip(*(outcome.extra for outcome in outcomes), strict=True)
        best = int(np.argmax([outcome.scores["mean_return"] for outcome in outcomes]))
        fitted = FittedAgent(self.encoder, list(policies), best)
        trained.record |= {"training_return": np.mean(returns), "returns": curves}
        trained.predictions = {"test": fitted.outputs(self.training.rows.features[:1])}
        trained.files = [dump(fitted, by_value=True)]


def play(encoder: ObservationEncoder, policy: Policy, seeds: list[int]) -> dict[str, float]:
    """Play one episode per seed, and return the mean return and the mean length."""
    with guarded_fit(seeds[0]):
        return World(encoder, policy.tabular, seeds[0]).play(policy, seeds)
