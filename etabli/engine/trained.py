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
VALIDATION_SPREAD, TEST_SPREAD = "validation_spread", "test_spread"  # among the predictions
MIXED = "the last run stopped halfway, and {}. Run `etabli run`."

Arrays = dict[str, np.ndarray]


@dataclass
class Trained:
    record: dict[str, Any]
    predictions: Arrays = field(default_factory=dict)
    files: list[ModelFiles] = field(default_factory=list)  # several when the folds are bagged
    spread: bytes | None = None

    @property
    def curves(self) -> dict[str, Any]:
        """What the figures draw of the training itself."""
        return {key: self.record[key] for key in ("loss_curve", "search") if self.record.get(key)}

    def save(self, name: str, learned_from: str, study: Path) -> None:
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
        """The record and the predictions. Choosing and scoring need no model."""
        folder = study / layout.TRAINED / name
        if not (folder / PREDICTIONS).exists():
            return cls(read_json(folder / RECORD))
        with np.load(folder / PREDICTIONS) as arrays:
            return cls(read_json(folder / RECORD), dict(arrays))


def inputs_digest(study: Path) -> str:
    """Of what every model learns from."""
    return digest([study / layout.PLAN, study / layout.FOLDS, study / layout.TRAIN])


def model_digest(name: str, study: Path) -> str:
    """Its record says what it learned from, so this changes with the meaning of its outputs too."""
    folder = study / layout.TRAINED / name
    others = (file for name in (RECORD, SPREAD, PACKAGE) for file in folder.glob(name))
    return digest([*sorted(folder.glob("model*")), *others])


def remove_model(folder: Path) -> None:
    """Delete what `train` wrote in a model's folder, and the folder if nothing else is in it."""
    package = Package.load(folder)
    if not (folder / RECORD).is_file() or (package and package.name != folder.name):
        return  # the user's own folder, or their copy of a model
    if package and package.code and package.code == code_digest(folder):
        shutil.rmtree(folder / layout.CUSTOM)
    for file in (*fitted_files(folder), *(folder / one for one in (PREDICTIONS, PACKAGE, RECORD))):
        file.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def load_trained(names: Iterable[str], study: Path) -> dict[str, Trained]:
    """Refuses a model that learned from other rows or classes than those that are there now."""
    trained, inputs = {name: Trained.load(name, study) for name in names}, inputs_digest(study)
    if older := [name for name, one in trained.items() if one.record.get(INPUTS, inputs) != inputs]:
        raise EtabliError(MIXED.format(f"{listing(older)} learned from other rows"))
    return trained
