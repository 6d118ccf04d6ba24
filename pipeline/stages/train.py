"""The `train` stage: validate and fit one model. It never opens the test labels."""

import sys

from etabli.core import layout
from etabli.core.errors import EtabliError, ModelError, prefix_errors
from etabli.core.pickles import load
from etabli.data.dataset import read_rows
from etabli.data.stored_table import open_rows
from etabli.engine.checks import check_models
from etabli.engine.package import write_package
from etabli.engine.trained import inputs_digest
from etabli.engine.training_set import TrainingSet
from etabli.engine.training_times import record_training_time
from etabli.execution.dask_cluster import ClusterError
from etabli.settings.sections import Settings
from etabli.tasks import create_checked_task
from pipeline.stages import run


def train(settings: Settings, name: str) -> None:
    """Tune, validate and fit the model `name`, and save it with its predictions.

    Raise ModelError if this model fails, so that the run can go on with the other models.
    """
    study = settings.folder
    task, training = create_checked_task(settings), TrainingSet.load(study)
    training.unlabelled = read_rows(study / layout.UNLABELLED)
    with prefix_errors(str(layout.PARAMS)):
        check_models(task, settings, training)
    encoder, test = load(study / layout.ENCODER), open_rows(study / layout.TEST_FEATURES)
    if extra_columns := task.further_inputs(name, settings, training.plan):
        others = open_rows(study / layout.TEST_OTHERS)
        test = test.assign(**{column: others[column].array for column in extra_columns})
    with record_training_time(name, study):
        try:
            trained = task.train(name, settings, training, encoder, test)
        except ClusterError:
            raise
        except EtabliError as error:
            raise ModelError(f"the model {name!r} failed: {error}") from None
        trained.save(name, inputs_digest(study), study)
        row_count = training.size + len(training.unlabelled)
        write_package(name, settings, training.plan, trained.record, row_count, study)


if __name__ == "__main__":
    run(train, sys.argv[1])
