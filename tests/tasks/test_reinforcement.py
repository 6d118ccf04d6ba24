"""Agents, on small known problems. CartPole is a benchmark."""

import os

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from PIL import Image

import etabli
from etabli.core.errors import EtabliError
from etabli.data.environments.ingestion import ingest_environment
from etabli.data.modality import make_modality
from etabli.estimators.agents.a3c import A3C
from etabli.estimators.agents.encoded_environment import World
from etabli.models.catalogue import CATALOGUE
from etabli.models.factory import build_estimator
from etabli.settings.sections import Data, Preprocess, Split
from tests.support import cli, example_study, hashes

FEW = "split={training_seeds: 2, validation_episodes: 5, test_episodes: 10}"
TRANSITIONS = np.random.default_rng(0).dirichlet(np.ones(4), (3, 2))  # the fourth state is terminal
REWARDS = np.random.default_rng(1).normal(size=(3, 2))
GUESSING = '''
import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

class Guess(gymnasium.Env):
    """Say the sign that is shown, three times."""
    action_space = Discrete(2, start=5)
    observation_space = Dict({"sign": Discrete(2, start=5), "noise": Box(-np.inf, np.inf)})

    def __init__(self, prize=1):
        self.prize = prize

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.turn = 0
        return self.show(), {}

    def show(self):
        self.sign = 5 + int(self.np_random.integers(2))
        return {"sign": self.sign, "noise": self.np_random.normal(size=1)}

    def step(self, action):
        reward, self.turn = self.prize * (action == self.sign), self.turn + 1
        return self.show(), reward, self.turn == 3, False, {}
'''


class Known(gymnasium.Env):
    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return 0, {}

    def step(self, action):
        reward, ends = REWARDS[self.state, action], TRANSITIONS[self.state, action].cumsum()
        self.state = int(ends.searchsorted(self.np_random.random()))
        return self.state, reward, self.state == 3, False, {}


class Endless(Known):
    """It pays 1 for ever, so its value is 1 / (1 - gamma), however soon play is cut."""

    def step(self, action):
        return 0, 1.0, False, False, {}


class Aim(Known):
    """One shot at the number 3."""

    action_space = spaces.Box(0, 4)

    def step(self, action):
        return 0, -(float(action[0] - 3) ** 2), True, False, {}


class Signed(Known):
    def step(self, action):
        return 0, float(os.getpid()), True, False, {}


class Unseeded(Known):
    def reset(self, seed=None, options=None):
        return int(np.random.default_rng().integers(4)), {}


def worlds(environment, tabular, max_steps=None):
    data = Data(environment=f"{__name__}.{environment}", max_steps=max_steps)
    dataset = ingest_environment(
        data, Split(training_seeds=1, validation_episodes=9, test_episodes=9)
    )
    encoder = make_modality(dataset.schema).encoder({}, Preprocess()).fit(dataset.rows)
    return lambda worker: World(encoder, tabular, worker)


def trained(kind, environment, max_steps=None, **params):
    agent = build_estimator(CATALOGUE[kind].estimators["reinforcement"], params, {})
    new_world = worlds(environment, agent.tabular, max_steps)
    return agent.fit(new_world, lambda policy: 0).policy_, new_world(0)


@pytest.mark.slow
def test_q_learning_converges_to_value_iteration():
    values = np.zeros((3, 2))
    for _ in range(200):
        values = REWARDS + 0.9 * TRANSITIONS[..., :3] @ values.max(axis=1)
    slow = {"final_learning_rate": 0.0003, "final_epsilon": 1.0}
    policy, _ = trained("q_learning", "Known", steps=200_000, gamma=0.9, **slow)
    np.testing.assert_allclose([policy.q[state,] for state in range(3)], values, atol=0.07)


@pytest.mark.parametrize("kind", ["monte_carlo", "q_learning", "sarsa", "dqn", "a3c"])
def test_being_cut_short_is_not_the_end(kind):
    quick = {"dqn": {"target_every": 20, "batch_size": 16}, "a3c": {"learning_rate": 0.01}}
    policy, world = trained(kind, "Endless", 2, steps=800, gamma=0.8, **quick.get(kind, {}))
    assert policy.value(world.reset()) == pytest.approx(5, abs=0.5)  # as an end, it would be 1.8


@pytest.mark.slow
@pytest.mark.parametrize("asynchronous", [False, True])
def test_a3c_learns_a_continuous_action(asynchronous):
    params = {"steps": 1000, "learning_rate": 0.02, "hidden": [8], "workers": 2}
    policy, world = trained("a3c", "Aim", asynchronous=asynchronous, **params)
    assert world.play(policy, [0])["mean_return"] > -0.2  # it starts near -1


@pytest.mark.slow
def test_asynchronous_workers_are_processes_of_their_own():
    for asynchronous, expected in ((False, 1), (True, 3)):
        episodes = A3C(workers=3, asynchronous=asynchronous).learn(worlds("Signed", False))
        seen = {total for _, (_, total) in zip(range(300), episodes, strict=False)}
        episodes.close()
        assert len(seen) == expected and (os.getpid() in seen) != asynchronous


@pytest.mark.slow
def test_on_the_cliff_q_learning_takes_the_edge_and_sarsa_fares_better_while_learning(tmp_path):
    made = example_study(tmp_path, "cliff-walking", "split.training_seeds=3").run()
    bold, careful = made.models["q_learning"], made.models["sarsa"]
    assert bold["by_seed"] == [-13] * 3 and set(careful["by_seed"]) <= {-15, -17}
    assert careful["training_return"] > bold["training_return"] + 10
    grid = made.json("metrics/tables.json")["models"]["q_learning"]["grid"]
    moves = {tuple(cell["position"]): cell["move"] for cell in grid["cells"]}
    assert [moves[2, column] for column in range(11)] == [[0, 1]] * 11 and (3, 5) not in moves

    run = made.logged()["sarsa"]
    curve = made.client.get_metric_history(run.info.run_id, "validation_return_curve")
    assert max(point.step for point in curve) == 60_000
    assert made.loaded(run).predict(pd.DataFrame({"observation_1": [36]})).prediction.tolist() == [
        0
    ]
    assert Image.open(made.folder / "metrics/figures/episode.gif").n_frames == 14
    assert "data:image/gif" in (made.folder / "metrics/report.html").read_text("utf-8")


@pytest.mark.slow
def test_seeds_are_disjoint_and_the_test_episodes_choose_nothing(study):
    settings = ["data.environment=FrozenLake-v1", FEW, "models.sarsa.params.steps=3000"]
    settings.append("models.sarsa.search={trials: 3}")
    first = study(None, models="random,sarsa", settings=settings).run()
    seeds = pd.concat([first.rows("train"), first.rows("test_labels")]).seed
    assert (
        seeds.is_unique
        and len(first.json("models/trained/sarsa/training.json")["search"]["trials"]) == 3
    )
    other = [*settings, "split.test_episodes=30", "compute.jobs=2"]
    second = study(None, models="random,sarsa", settings=other).run()
    assert hashes(first.folder / "models") == hashes(second.folder / "models")
    entry = second.models["sarsa"]
    assert np.mean(entry["interval"]["mean_return"]) == pytest.approx(np.mean(entry["by_seed"]))


@pytest.mark.parametrize(
    ("environment", "kinds", "message"),
    [
        ("Pendulum-v1", "dqn", "needs actions that can be counted"),
        ("Pendulum-v1", "sarsa", "use the kind a3c"),
        ("FrozenLake-v9", "", "Did you mean 'FrozenLake-v1'"),
        ("nowhere.Game", "", "custom/"),
        (f"{__name__}.Unseeded", "", "self.np_random"),
    ],
)
def test_what_cannot_work_is_refused_before_training(study, environment, kinds, message):
    with pytest.raises(EtabliError, match=message):
        study(None, models=kinds, settings=[f"data.environment={environment}", FEW])


def test_init_picks_the_agents_that_suit_the_spaces(study):
    made = study(None, settings=["data.environment=Pendulum-v1", FEW])
    assert made.explanation[-1] == "Models: random, a3c"


@pytest.mark.slow
def test_a_users_own_environment_from_init_to_check(tmp_path):
    (tmp_path / "games.py").write_text(GUESSING)
    settings = ["data.environment=games.Guess", "data.arguments={prize: 2}", FEW]
    settings += [f"models.{kind}.params.steps=900" for kind in ("monte_carlo", "dqn", "a3c")]
    kinds = "random,monte_carlo,dqn,a3c"
    options = ["--task", "reinforcement", "--models", kinds, *(f"--set={one}" for one in settings)]
    cli("init", "study", *options, cwd=tmp_path)
    (tmp_path / "games.py").unlink()
    folder = tmp_path / "study"
    cli("run", cwd=folder)
    assert "The results reproduce" in cli("check", cwd=folder)
    for kind in ("monte_carlo", "dqn", "a3c"):
        policy = etabli.load(folder, kind)
        assert [policy.act({"sign": sign, "noise": [0.1]}) for sign in (5, 6)] == [5, 6]
    with pytest.raises(EtabliError, match="is not a valid observation"):
        policy.act({"sign": 2, "noise": [0.1]})
