"""What passes from one stage to the next, and how it is stored."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from etabli.core import layout
from etabli.core.custom_code import allow_custom_code
from etabli.core.errors import EtabliError
from etabli.core.files import empty_folder, read_json, write_bytes, write_json
from etabli.core.pickles import ModelFiles, load
from etabli.data.dataset import read_rows
from etabli.data.encoders.columns import Encoder
from etabli.data.partition import Partition, ValidationFolds, write_arrays
from etabli.data.plan import Plan
from etabli.models.fitted import Model, blend

RECORD, PREDICTIONS = "training.json", "predictions.npz"
MOST_SHOWN_ROWS = 30


@dataclass
class Prepared:
    plan: Plan
    partition: Partition
    encoder: Encoder
    audit: dict[str, Any]


@dataclass
class TrainingSet:
    plan: Plan
    rows: pd.DataFrame
    validation: ValidationFolds
    unlabelled: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def fewest_train_rows(self) -> int:
        """The rows that the smallest fold learns from."""
        folds = self.validation.folds
        return min(len(folds.rows(fold)[0]) for fold in range(len(folds)))

    @classmethod
    def load(cls) -> Self:
        with np.load(layout.FOLDS) as arrays:
            return cls(Plan.load(), read_rows(layout.TRAIN), ValidationFolds.from_arrays(arrays))


def load_encoder() -> Encoder:
    encoder: Encoder = load(layout.ENCODER)
    return encoder


@dataclass
class Trained:
    record: dict[str, Any]
    predictions: dict[str, np.ndarray] = field(default_factory=dict)
    files: list[ModelFiles] = field(default_factory=list)  # several when the folds are bagged

    @property
    def curves(self) -> dict[str, Any]:
        """What the figures draw of the training itself."""
        return {key: self.record[key] for key in ("loss_curve", "search") if self.record.get(key)}

    def save(self, name: str) -> None:
        folder = layout.TRAINED / name
        empty_folder(folder)
        for number, model in enumerate(self.files, 1):
            stem = "model" if len(self.files) == 1 else f"model-{number:03}"
            for suffix, content in model.items():
                write_bytes(folder / f"{stem}{suffix}", content)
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


class Choice(BaseModel):
    """What was settled for one model on the training rows."""

    kind: str
    validation: dict[str, float | None]
    threshold: float | None = None
    weights: dict[str, float] | None = None  # of an ensemble's members


class Selection(BaseModel):
    format: int = layout.FORMAT
    metric: str | None
    best: str
    models: dict[str, Choice]
    warnings: list[str] = []
    plan: Plan  # so that models/ alone is enough to predict

    def save(self, study: Path = Path()) -> None:
        write_json(study / layout.SELECTION, self.model_dump())

    @classmethod
    def load(cls, study: Path = Path()) -> Self:
        if not (study / layout.SELECTION).is_file():
            raise EtabliError(
                f"{study.resolve()} has no trained model yet. Run `etabli run` there."
            )
        stored = read_json(study / layout.SELECTION)
        if stored["format"] > layout.FORMAT:
            raise EtabliError("this study was trained by a later version of Établi. Upgrade.")
        return cls.model_validate(stored)

    def members(self, name: str) -> dict[str, float]:
        """The trained models that this one is made of, with their weights."""
        return self.models[name].weights or {name: 1.0}

    def model(self, name: str, study: Path = Path()) -> Model:
        allow_custom_code(study)
        members = []
        for member in self.members(name):
            files = sorted((study / layout.TRAINED / member).glob("*.pkl"))
            if not files:
                raise EtabliError(f"the files of {member!r} are missing. Run `etabli run`.")
            try:
                members.append(blend(list(map(load, files)), [1 / len(files)] * len(files)))
            except Exception as error:  # a pickle of another library version fails in any way
                raise EtabliError(
                    f"{member!r} can't be loaded ({type(error).__name__}: {error}). If a library "
                    "has changed since it was trained, `etabli run` trains it again."
                ) from None
        return blend(members, list(self.members(name).values()))


@dataclass
class Listing:
    """A table for people to read: whole in a CSV file, and its first rows in the report."""

    name: str
    title: str
    rows: pd.DataFrame
    is_in_report: bool = True

    def excerpt(self) -> dict[str, Any]:
        shown = self.rows.head(MOST_SHOWN_ROWS).to_numpy(object)
        about = {"name": self.name, "title": self.title, "size": len(self.rows)}
        return about | {"columns": list(self.rows), "rows": shown}


@dataclass
class Evaluation:
    leaderboard: dict[str, Any]
    tables: dict[str, Any]  # what the figures draw
    listings: list[Listing]
    plots: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # for `dvc plots`
