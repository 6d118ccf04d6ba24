"""Choose thresholds, ensemble weights and the best model, from out-of-fold predictions."""

import shutil

from etabli.core import layout
from etabli.core.errors import located
from etabli.engine.trained import load_trained
from etabli.engine.training_set import TrainingSet
from etabli.settings.sections import Settings
from etabli.tasks import checked_task
from pipeline.stages import run


def select(settings: Settings) -> None:
    # DVC leaves behind the outputs of a model that was removed from params.yaml.
    for folder in layout.TRAINED.iterdir():
        if folder.is_dir() and folder.name not in settings.models:
            shutil.rmtree(folder)
    task, training = checked_task(settings), TrainingSet.load()
    with located(str(layout.PARAMS)):
        task.check_evaluation(settings, training)
    task.select(settings, training, load_trained(settings.models)).seal().save()


if __name__ == "__main__":
    run(select)
