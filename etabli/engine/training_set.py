"""The training rows with their plan and folds: all that a fit or a choice may see."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.data.dataset import read_rows
from etabli.data.partition import ValidationFolds
from etabli.data.plan import Plan
from etabli.data.rows import Rows


@dataclass
class TrainingSet:
    plan: Plan
    rows: Rows
    validation: ValidationFolds
    unlabelled: pd.DataFrame = field(default_factory=pd.DataFrame)  # features only

    @property
    def fewest_train_rows(self) -> int:
        """The rows that the smallest fold learns from."""
        folds = self.validation.folds
        return min(len(folds.rows(fold)[0]) for fold in range(len(folds)))

    def without_targets(self) -> Self:
        nothing = self.rows.features[[]]
        return replace(self, rows=replace(self.rows, targets=nothing, others=nothing))

    @classmethod
    def of(cls, plan: Plan, table: pd.DataFrame, validation: ValidationFolds) -> Self:
        rows = plan.rows(table)
        if validation.groups is not None:
            rows = replace(rows, groups=validation.groups)
        return cls(plan, rows, validation)

    @classmethod
    def load(cls, study: Path = Path()) -> Self:
        with np.load(study / layout.FOLDS) as arrays:
            folds = ValidationFolds.from_arrays(arrays)
        return cls.of(Plan.load(study), read_rows(study / layout.TRAIN), folds)
