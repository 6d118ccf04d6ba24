"""`deploy.refit`: fitting the best model again on all labelled rows. It is never scored."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from etabli.core import layout
from etabli.core.files import empty_folder
from etabli.core.fingerprints import digest
from etabli.data.dataset import open_test_rows, read_rows
from etabli.data.stored_table import AnyRows, StoredTable, open_rows, read_sample
from etabli.engine.package import write_package
from etabli.engine.reference import FILES, write_reference
from etabli.engine.selection import Refit, Selection
from etabli.engine.task import Task
from etabli.engine.trained import inputs_digest, load_trained, remove_model
from etabli.engine.training import refit_models
from etabli.engine.training_set import TrainingSet
from etabli.models.storage import SPREAD
from etabli.settings.sections import Settings


def open_labelled_rows(study: Path) -> AnyRows:
    """Return all the study's training and test rows as one table."""
    train, test = open_rows(study / layout.TRAIN), open_test_rows(study)
    return (
        train.above(test)
        if isinstance(train, StoredTable)
        else pd.concat([train, test[list(train)]])
    )


def read_labelled_rows(study: Path) -> pd.DataFrame:
    """Read the study's training and test rows as one table. Of a streamed study, read a sample."""
    return read_sample(open_labelled_rows(study))


def refit_best(task: Task, settings: Settings) -> tuple[str, int]:
    """Fit the best model on the training and test rows, and write it to models/refit/.

    Returns its name and the number of rows. Its ensemble weights, calibration, threshold and
    intervals stay as they were chosen on validation.
    """
    study, root = settings.folder, settings.folder / layout.REFIT
    selection, training = Selection.load(study), TrainingSet.load(study)
    training.unlabelled = read_rows(study / layout.UNLABELLED)
    members = selection.members(selection.best)
    selection.require_same_run(members, study)
    all_rows = task.refit_rows(settings, training, table := open_labelled_rows(study))
    trainers, trained = [], load_trained(members, study)
    for name in members:
        trainers.append(task.trainer_for(name, settings, all_rows))
        trainers[-1].earlier = trained[name]
    models, rows = refit_models(trainers), all_rows.size
    empty_folder(root)
    for name, model in models.items():
        spread = study / layout.TRAINED / name / SPREAD
        model.spread = spread.read_bytes() if spread.exists() else None
        model.save(name, inputs_digest(study), root)
        write_package(name, settings, training.plan, trained[name].record, rows, root)
    refitted = selection.only(selection.best)
    refitted.refit = Refit(rows=rows, of=digest([study / layout.SELECTION]))
    refitted.seal(root).save(root)
    write_reference(refitted, table, study)
    return selection.best, rows


def load_current_refit(study: Path) -> Selection | None:
    """Return the refit's selection, or None if there is no refit of the current selection."""
    if not (study / layout.REFIT / layout.SELECTION).is_file():
        return None
    refit = Selection.load(study / layout.REFIT)
    return refit if refit.refit and refit.refit.of == digest([study / layout.SELECTION]) else None


def remove_refit(study: Path) -> None:
    """Delete the files of a refit, and leave any other files in its folders."""
    for folder in (study / layout.REFIT / layout.TRAINED).glob("*"):
        remove_model(folder)
    for file in (*FILES, layout.SELECTION):
        (study / layout.REFIT / file).unlink(missing_ok=True)
    for folder in (layout.TRAINED, layout.REFERENCE, layout.TRAINED.parent):
        with suppress(OSError):
            (study / layout.REFIT / folder).rmdir()
