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
from etabli.engine.training_set import TrainingSet
from etabli.models.storage import SPREAD
from etabli.settings.sections import Settings


def labelled_rows(study: Path = Path()) -> pd.DataFrame:
    train = read_rows(study / layout.TRAIN)
    return pd.concat([train, read_test_rows(study)[list(train)]])


def refit_best(task: Task, settings: Settings) -> tuple[str, int]:
    """Its name and rows. Its weights, calibration, threshold and intervals stay as chosen."""
    selection, training = Selection.load(), TrainingSet.load()
    training.unlabelled = read_rows(layout.UNLABELLED)
    members = selection.members(selection.best)
    selection.require_same_run(members)
    records = {name: one.record for name, one in load_trained(members).items()}
    models, rows = task.refit(settings, training, table := labelled_rows(), records)
    empty_folder(layout.REFIT)
    for name, model in models.items():
        spread = layout.TRAINED / name / SPREAD
        model.spread = spread.read_bytes() if spread.exists() else None
        model.save(name, inputs_digest(), layout.REFIT)
        write_package(name, settings, training.plan, records[name], rows, layout.REFIT)
    refitted = selection.only(selection.best)
    refitted.refit = Refit(rows=rows, of=digest([layout.SELECTION]))
    refitted.seal(layout.REFIT).save(layout.REFIT)
    write_reference(refitted, table, layout.REFIT)
    return selection.best, rows


def current_refit(study: Path) -> Selection | None:
    """The one that follows from this study's selection, if there is one."""
    if not (study / layout.REFIT / layout.SELECTION).is_file():
        return None
    found = Selection.load(study / layout.REFIT)
    return found if found.refit and found.refit.of == digest([study / layout.SELECTION]) else None


def remove_refit() -> None:
    """Delete the files of a refit, and leave any other that stands among them."""
    for folder in (layout.REFIT / layout.TRAINED).glob("*"):
        remove_model(folder)
    for file in (*FILES, layout.SELECTION):
        (layout.REFIT / file).unlink(missing_ok=True)
    for folder in (layout.TRAINED, layout.REFERENCE, layout.TRAINED.parent):
        with suppress(OSError):
            (layout.REFIT / folder).rmdir()
