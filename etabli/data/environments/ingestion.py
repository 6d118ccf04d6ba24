"""Ingestion of an environment: its description, and the seeds of its episodes."""

import hashlib
from importlib.metadata import version

import pandas as pd

from etabli.core import layout
from etabli.core.custom_code import path_in_study
from etabli.core.errors import EtabliError
from etabli.core.fingerprints import digest
from etabli.data.dataset import Dataset, Source
from etabli.data.environments.description import PART, RUN, SEED, Environment
from etabli.data.environments.factory import explain_environment_errors, make_environment
from etabli.data.environments.spaces import describe_space, flatten_observation
from etabli.data.schema import Column, Schema
from etabli.settings.sections import Data, Split

USUAL_MAX_STEPS = 500
# Each part has its own block of seeds, so that adding episodes to one does not change the others.
PARTS = ("training", "checkpoint", "validation", "test")
SEEDS_OF_A_PART, SEEDS_OF_A_RUN = 10**8, 10**6


def ingest_environment(data: Data, split: Split) -> Dataset:
    """Return a dataset with one row per episode: its part, run, seed and first observation.

    Raise an error if `reset` returns an observation of the wrong size, or if the same seed starts
    different episodes.
    """
    name = str(data.environment)
    instance = make_environment(name, data.arguments, data.max_steps)
    with explain_environment_errors(name):
        limit = data.max_steps or (instance.spec and instance.spec.max_episode_steps)
        custom_files = [
            file
            for file in sorted(path_in_study(layout.CUSTOM).rglob("*"))
            if "__pycache__" not in file.parts
        ]
        environment = Environment(
            name=name,
            arguments=data.arguments,
            max_steps=limit or USUAL_MAX_STEPS,
            gymnasium=version("gymnasium"),
            custom_sha256=digest([file for file in custom_files if file.is_file()]),
            observations=describe_space(instance.observation_space, "observations"),
            actions=describe_space(instance.action_space, "actions"),
        )
        rows = _list_episodes(split, environment)
        observations = [
            flatten_observation(instance.reset(seed=int(seed))[0]) for seed in rows[SEED]
        ]
        repeated = [
            flatten_observation(instance.reset(seed=int(seed))[0]) for seed in rows[SEED][:20]
        ]
        instance.close()
    if {len(observation) for observation in observations} != {len(environment.columns)}:
        raise EtabliError(
            "the result of reset() does not match the observation space. "
            "It must return (observation, info), with an observation in "
            f"{environment.observations.text}."
        )
    if any((first != second).any() for first, second in zip(observations, repeated, strict=False)):
        raise EtabliError(
            "the same seed starts different episodes, so results would not be reproducible. "
            "In reset(), call "
            "super().reset(seed=seed), and draw random numbers from self.np_random."
        )
    rows = pd.concat([rows, pd.DataFrame(observations, columns=environment.columns)], axis=1)
    notes = [f"Observations: {environment.observations.text}. Actions: {environment.actions.text}."]
    if not limit:
        notes.append(f"Episodes are cut at {USUAL_MAX_STEPS} steps. data.max_steps changes that.")
    columns = {column: Column(type="category" if column == PART else "number") for column in rows}
    sha256 = hashlib.sha256(environment.model_dump_json().encode()).hexdigest()
    schema = Schema(columns=columns, modality="environment", details=environment.model_dump())
    return Dataset(rows, Source(table=schema, sha256=sha256, notes=notes))


def choose_episode_counts(environment: Environment) -> dict[str, int]:
    """Return the default numbers of validation and test episodes.

    An environment with discrete observations gets more, since its short episodes vary the most and
    cost the least.
    """
    is_discrete = all(environment.observations.whole)
    return {
        "validation_episodes": 300 if is_discrete else 20,
        "test_episodes": 1000 if is_discrete else 100,
    }


def _list_episodes(split: Split, environment: Environment) -> pd.DataFrame:
    """Return the part, the run and the seed of every episode.

    Each training run has its own episodes, so the spread across runs includes the randomness of the
    episodes too.
    """
    wanted = choose_episode_counts(environment) | split.model_dump(exclude_none=True)
    counts = (
        1,
        wanted["validation_episodes"],
        wanted["validation_episodes"],
        wanted["test_episodes"],
    )
    return pd.DataFrame(
        [
            (part, run, block * SEEDS_OF_A_PART + run * SEEDS_OF_A_RUN + episode)
            for block, (part, count) in enumerate(zip(PARTS, counts, strict=True))
            for run in range(split.training_seeds)
            for episode in range(count)
        ],
        columns=[PART, RUN, SEED],
    )
