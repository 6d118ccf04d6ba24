"""The training rows with their plan and folds: all that a fit or a choice may see."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.data.audit.train_test import row_identities
from etabli.data.dataset import read_rows
from etabli.data.partition import (
    Folds,
    SplitConstraints,
    ValidationFolds,
    even_folds,
    joined_groups,
)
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

    def with_rows(self, table: pd.DataFrame, strata: np.ndarray, seed: int) -> Self:
        """These rows in the place of its own, with as many folds of the same sort."""
        rows, folds = self.plan.rows(table), self.validation.folds
        groups = np.arange(len(rows)) if rows.groups is None else rows.groups
        if self.validation.groups is not None:
            groups = joined_groups(groups, row_identities(rows.features))
            rows = replace(rows, groups=groups)
        drawn = Folds(np.zeros(len(rows), np.int32), folds.forward)
        if len(folds) > 1 and not folds.forward:
            rng = np.random.default_rng([seed, 1])
            drawn = even_folds(SplitConstraints(strata, groups), len(folds), rng)
        return replace(self, rows=rows, validation=ValidationFolds(drawn, drawn))

    @classmethod
    def of(cls, plan: Plan, table: pd.DataFrame, validation: ValidationFolds) -> Self:
        rows = plan.rows(table)
        if validation.groups is not None:
            rows = replace(rows, groups=validation.groups)
        return cls(plan, rows, validation)

    @classmethod
    def load(cls, study: Path) -> Self:
        with np.load(study / layout.FOLDS) as arrays:
            folds = ValidationFolds.from_arrays(arrays)
        return cls.of(Plan.load(study), read_rows(study / layout.TRAIN), folds)
