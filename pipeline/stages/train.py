"""Validate and fit the model named on the command line. The test labels are never opened."""

import sys
from pathlib import Path

from etabli.core import layout
from etabli.core.custom_code import allow_custom_code
from etabli.core.errors import EtabliError, ModelError, located
from etabli.data.dataset import read_rows
from etabli.engine.artifacts import TrainingSet, load_encoder
from etabli.execution.dask_cluster import ClusterError
from etabli.settings.sections import Settings
from etabli.tasks import checked_task
from pipeline.stages import run


def train(settings: Settings, name: str) -> None:
    allow_custom_code(Path())
    task, training = checked_task(settings), TrainingSet.load()
    training.unlabelled = read_rows(layout.UNLABELLED)
    with located(str(layout.PARAMS)):
        task.check_against(settings, training)
    encoder, test = load_encoder(), read_rows(layout.TEST_FEATURES)
    try:
        trained = task.train(name, settings, training, encoder, test)
    except ClusterError:
        raise
    except EtabliError as error:
        raise ModelError(f"the model {name!r} failed: {error}") from None
    trained.save(name)


if __name__ == "__main__":
    run(lambda settings: train(settings, sys.argv[1]))
