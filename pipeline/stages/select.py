"""Choose thresholds, ensemble weights and the best model, from out-of-fold predictions."""

from etabli.core import layout
from etabli.core.errors import located
from etabli.data.dataset import read_rows
from etabli.engine.reference import write_reference
from etabli.engine.trained import load_trained, remove_model
from etabli.engine.training_set import TrainingSet
from etabli.settings.sections import Settings
from etabli.tasks import checked_task
from pipeline.stages import run


def select(settings: Settings) -> None:
    # DVC leaves behind the outputs of a model that was removed from params.yaml.
    for folder in layout.TRAINED.iterdir():
        if folder.is_dir() and folder.name not in settings.models:
            remove_model(folder)
            (layout.RECORDS / "train" / folder.name).unlink(missing_ok=True)
    task, training = checked_task(settings), TrainingSet.load()
    with located(str(layout.PARAMS)):
        task.check_evaluation(settings, training)
    selection = task.select(settings, training, load_trained(settings.models)).seal()
    selection.save()
    write_reference(selection, read_rows(layout.TRAIN))


if __name__ == "__main__":
    run(select)
