"""What `train` keeps of one model: a record, its predictions, and its files."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from etabli.core import layout
from etabli.core.errors import EtabliError, listing
from etabli.core.files import empty_folder, read_json, write_bytes, write_json
from etabli.core.fingerprints import digest
from etabli.core.pickles import ModelFiles
from etabli.core.sealed_code import code_digest
from etabli.data.partition import write_arrays
from etabli.engine.package import PACKAGE, Package, fitted_files
from etabli.models.storage import SPREAD, save_model

RECORD, PREDICTIONS = "training.json", "predictions.npz"
INPUTS = "inputs_sha256"
VALIDATION_SPREAD, TEST_SPREAD = "validation_spread", "test_spread"  # keys of the predictions
MIXED = "the last run stopped halfway, and {}. Run `etabli run` to finish it."

Arrays = dict[str, np.ndarray]


@dataclass
class Trained:
    """The result of training one model: its record, its predictions and its serialised files."""

    record: dict[str, Any]
    predictions: Arrays = field(default_factory=dict)
    files: list[ModelFiles] = field(default_factory=list)  # several when the folds are bagged
    spread: bytes | None = None

    @property
    def curves(self) -> dict[str, Any]:
        """The loss curve and the search history, where they exist, for the figures."""
        return {key: self.record[key] for key in ("loss_curve", "search") if self.record.get(key)}

    def save(self, name: str, learned_from: str, study: Path) -> None:
        """Write the model into its folder, replacing everything that was there.

        `learned_from` is the digest of the training inputs, and is stored in the record.
        """
        folder = study / layout.TRAINED / name
        empty_folder(folder)
        save_model(folder, self.files)
        if self.spread:
            write_bytes(folder / SPREAD, self.spread)
        if self.predictions:
            write_arrays(folder / PREDICTIONS, self.predictions)
        write_json(folder / RECORD, {"format": layout.FORMAT, INPUTS: learned_from} | self.record)

    @classmethod
    def load(cls, name: str, study: Path) -> Self:
        """Read a model's record and predictions. Selection and scoring need no fitted model."""
        folder = study / layout.TRAINED / name
        if not (folder / PREDICTIONS).exists():
            return cls(read_json(folder / RECORD))
        with np.load(folder / PREDICTIONS) as arrays:
            return cls(read_json(folder / RECORD), dict(arrays))


def inputs_digest(study: Path) -> str:
    """Return a digest of what every model learns from: the plan, folds and training rows."""
    return digest([study / layout.PLAN, study / layout.FOLDS, study / layout.TRAIN])


def model_digest(name: str, study: Path) -> str:
    """Return a digest of a trained model's files, its record and its package.json.

    The record names the training inputs, so the digest also changes when the meaning of the model's
    outputs does.
    """
    folder = study / layout.TRAINED / name
    others = (file for name in (RECORD, SPREAD, PACKAGE) for file in folder.glob(name))
    return digest([*sorted(folder.glob("model*")), *others])


def remove_model(folder: Path) -> None:
    """Delete what `train` wrote in a model's folder, and the folder if it is then empty.

    A folder that the user made, or their renamed copy of a model, is left alone.
    """
    package = Package.load(folder)
    if not (folder / RECORD).is_file() or (package and package.name != folder.name):
        return  # This is the user's own folder, or their copy of a model.
    if package and package.code and package.code == code_digest(folder):
        shutil.rmtree(folder / layout.CUSTOM)
    for file in (
        *fitted_files(folder),
        *(folder / file_name for file_name in (PREDICTIONS, PACKAGE, RECORD)),
    ):
        file.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def load_trained(names: Iterable[str], study: Path) -> dict[str, Trained]:
    """Read the record and predictions of each named model.

    Raises an error if a model was trained on other rows or classes than the study's current ones.
    """
    trained, inputs = {name: Trained.load(name, study) for name in names}, inputs_digest(study)
    if outdated := [
        name for name, model in trained.items() if model.record.get(INPUTS, inputs) != inputs
    ]:
        raise EtabliError(MIXED.format(f"{listing(outdated)} learned from other rows"))
    return trained
