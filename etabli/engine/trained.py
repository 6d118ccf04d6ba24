"""What `train` keeps of one model: a record, its predictions, and its files."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from etabli.core import layout
from etabli.core.files import empty_folder, read_json, write_json
from etabli.core.pickles import ModelFiles
from etabli.data.partition import write_arrays
from etabli.models.storage import save_model

RECORD, PREDICTIONS = "training.json", "predictions.npz"

Arrays = dict[str, np.ndarray]


@dataclass
class Trained:
    record: dict[str, Any]
    predictions: Arrays = field(default_factory=dict)
    files: list[ModelFiles] = field(default_factory=list)  # several when the folds are bagged

    @property
    def curves(self) -> dict[str, Any]:
        """What the figures draw of the training itself."""
        return {key: self.record[key] for key in ("loss_curve", "search") if self.record.get(key)}

    def save(self, name: str) -> None:
        folder = layout.TRAINED / name
        empty_folder(folder)
        save_model(name, self.files)
        if self.predictions:
            write_arrays(folder / PREDICTIONS, self.predictions)
        write_json(folder / RECORD, {"format": layout.FORMAT} | self.record)

    @classmethod
    def load(cls, name: str) -> Self:
        """The record and the predictions. Choosing and scoring need no model."""
        folder = layout.TRAINED / name
        if not (folder / PREDICTIONS).exists():
            return cls(read_json(folder / RECORD))
        with np.load(folder / PREDICTIONS) as arrays:
            return cls(read_json(folder / RECORD), dict(arrays))
