"""`deploy.refit`: the best model once more, on all labelled rows. No score comes from it."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from etabli.core import layout
from etabli.core.files import empty_folder
from etabli.core.fingerprints import digest
from etabli.data.dataset import read_rows, read_test_rows
from etabli.engine.package import write_package
from etabli.engine.reference import FILES, write_reference
from etabli.engine.selection import Refit, Selection
from etabli.engine.task import Task
from etabli.engine.trained import inputs_digest, load_trained, remove_model
from etabli.engine.training import refit_models
from etabli.engine.training_set import TrainingSet
from etabli.models.storage import SPREAD
from etabli.settings.sections import Settings


def labelled_rows(study: Path) -> pd.DataFrame:
    train = read_rows(study / layout.TRAIN)
    return pd.concat([train, read_test_rows(study)[list(train)]])


def refit_best(task: Task, settings: Settings) -> tuple[str, int]:
    """Its name and rows. Its weights, calibration, threshold and intervals stay as chosen."""
    study, root = settings.folder, settings.folder / layout.REFIT
    selection, training = Selection.load(study), TrainingSet.load(study)
    training.unlabelled = read_rows(study / layout.UNLABELLED)
    members = selection.members(selection.best)
    selection.require_same_run(members, study)
    everything = task.refit_rows(settings, training, table := labelled_rows(study))
    trainers, trained = [], load_trained(members, study)
    for name in members:
        trainers.append(task.trainer_for(name, settings, everything))
        trainers[-1].earlier = trained[name]
    models, rows = refit_models(trainers), len(everything.rows)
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


def current_refit(study: Path) -> Selection | None:
    """The one that follows from this study's selection, if there is one."""
    if not (study / layout.REFIT / layout.SELECTION).is_file():
        return None
    found = Selection.load(study / layout.REFIT)
    return found if found.refit and found.refit.of == digest([study / layout.SELECTION]) else None


def remove_refit(study: Path) -> None:
    """Delete the files of a refit, and leave any other that stands among them."""
    for folder in (study / layout.REFIT / layout.TRAINED).glob("*"):
        remove_model(folder)
    for file in (*FILES, layout.SELECTION):
        (study / layout.REFIT / file).unlink(missing_ok=True)
    for folder in (layout.TRAINED, layout.REFERENCE, layout.TRAINED.parent):
        with suppress(OSError):
            (study / layout.REFIT / folder).rmdir()
