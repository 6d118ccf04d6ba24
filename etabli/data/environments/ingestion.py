"""Recording an environment, and laying out its episodes' seeds."""

import hashlib
from importlib.metadata import version

import pandas as pd

from etabli.core import layout
from etabli.core.custom_code import in_study
from etabli.core.errors import EtabliError
from etabli.core.fingerprints import digest
from etabli.data.dataset import Dataset, Source
from etabli.data.environments.description import PART, RUN, SEED, Environment
from etabli.data.environments.factory import faults_named, make
from etabli.data.environments.spaces import describe, flat
from etabli.data.schema import Column, Schema
from etabli.settings.sections import Data, Split

USUAL_MAX_STEPS = 500
# Each part has its own block of seeds, so that a longer one moves no other.
PARTS = ("training", "checkpoint", "validation", "test")
SEEDS_OF_A_PART, SEEDS_OF_A_RUN = 10**8, 10**6


def ingest_environment(data: Data, split: Split) -> Dataset:
    name = str(data.environment)
    running = make(name, data.arguments, data.max_steps)
    with faults_named(name):
        limit = data.max_steps or (running.spec and running.spec.max_episode_steps)
        own = [
            f for f in sorted(in_study(layout.CUSTOM).rglob("*")) if "__pycache__" not in f.parts
        ]
        environment = Environment(
            name=name,
            arguments=data.arguments,
            max_steps=limit or USUAL_MAX_STEPS,
            gymnasium=version("gymnasium"),
            custom_sha256=digest([file for file in own if file.is_file()]),
            observations=describe(running.observation_space, "observations"),
            actions=describe(running.action_space, "actions"),
        )
        rows = _episodes(split, environment)
        seen = [flat(running.reset(seed=int(seed))[0]) for seed in rows[SEED]]
        again = [flat(running.reset(seed=int(seed))[0]) for seed in rows[SEED][:20]]
        running.close()
    if {len(one) for one in seen} != {len(environment.columns)}:
        raise EtabliError(
            f"reset must give (observation, info), with an observation in "
            f"{environment.observations.text}."
        )
    if any((first != second).any() for first, second in zip(seen, again, strict=False)):
        raise EtabliError(
            "the same seed starts different episodes, so no result would repeat. Call "
            "super().reset(seed=seed), and draw from self.np_random."
        )
    rows = pd.concat([rows, pd.DataFrame(seen, columns=environment.columns)], axis=1)
    notes = [f"Observations: {environment.observations.text}. Actions: {environment.actions.text}."]
    if not limit:
        notes.append(f"Episodes are cut at {USUAL_MAX_STEPS} steps. data.max_steps changes that.")
    columns = {one: Column(type="category" if one == PART else "number") for one in rows}
    sha256 = hashlib.sha256(environment.model_dump_json().encode()).hexdigest()
    schema = Schema(columns=columns, modality="environment", details=environment.model_dump())
    return Dataset(rows, Source(table=schema, sha256=sha256, notes=notes))


def usual_episodes(environment: Environment) -> dict[str, int]:
    """Short episodes of a few states swing the most, and cost the least."""
    is_grid = all(environment.observations.whole)
    return {
        "validation_episodes": 300 if is_grid else 20,
        "test_episodes": 1000 if is_grid else 100,
    }


def _episodes(split: Split, environment: Environment) -> pd.DataFrame:
    """Every run has episodes of its own, so the spread across runs holds their luck too."""
    wanted = usual_episodes(environment) | split.model_dump(exclude_none=True)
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
