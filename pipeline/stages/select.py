"""The `select` stage: choose thresholds, ensemble weights and the best model.

Every choice is made from out-of-fold predictions, never from the test rows.
"""

from etabli.core import layout
from etabli.core.errors import prefix_errors
from etabli.core.files import write_json
from etabli.data.stored_table import open_rows
from etabli.engine.checks import check_evaluation
from etabli.engine.reference import write_reference
from etabli.engine.task import Finished
from etabli.engine.trained import load_trained, remove_model
from etabli.engine.training_set import TrainingSet
from etabli.engine.validation_summary import summarise_validation
from etabli.settings.sections import Settings
from etabli.tasks import create_checked_task
from pipeline.stages import run


def select(settings: Settings) -> None:
    """Save the selection and the reference data, and delete models that left params.yaml."""
    study = settings.folder
    # DVC leaves behind the outputs of a model that was removed from params.yaml.
    for folder in (study / layout.TRAINED).iterdir():
        if folder.is_dir() and folder.name not in settings.models:
            remove_model(folder)
            (study / layout.RECORDS / "train" / folder.name).unlink(missing_ok=True)
    task, training = create_checked_task(settings), TrainingSet.load(study)
    with prefix_errors(str(layout.PARAMS)):
        check_evaluation(task, settings, training)
    trained = load_trained(settings.models, study)
    selection = task.select(settings, training, trained).seal(study)
    selection.save(study)
    without_test = Finished(settings, training, trained, selection, training.rows[:0])
    write_json(study / layout.VALIDATION, summarise_validation(task, without_test), indent=None)
    write_reference(selection, open_rows(study / layout.TRAIN), study)


if __name__ == "__main__":
    run(select)
