"""The training rows with their plan and folds: all that training and selection may see."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.data.audit.train_test import hash_row_values
from etabli.data.dataset import read_rows
from etabli.data.partition import (
    Folds,
    SplitConstraints,
    ValidationFolds,
    make_stratified_folds,
    merge_groupings,
)
from etabli.data.plan import Plan
from etabli.data.rows import Rows


@dataclass
class TrainingSet:
    """The training rows, the plan of their columns, their folds, and any unlabelled rows."""

    plan: Plan
    rows: Rows
    validation: ValidationFolds
    unlabelled: pd.DataFrame = field(default_factory=pd.DataFrame)  # features only

    @property
    def fewest_train_rows(self) -> int:
        """The smallest number of rows that any fold is trained on."""
        folds = self.validation.folds
        return min(len(folds.rows(fold)[0]) for fold in range(len(folds)))

    def without_targets(self) -> Self:
        """Return a copy whose rows have neither the targets nor the other non-feature columns."""
        no_columns = self.rows.features[[]]
        return replace(self, rows=replace(self.rows, targets=no_columns, others=no_columns))

    def without_features(self, names: list[str], key: str = "ignore") -> Self:
        """Return a copy in which these columns are no longer features."""
        if not names:
            return self
        plan, rows = self.plan.without_features(names, key), self.rows
        others = pd.concat([rows.others, rows.features.drop(columns=plan.features)], axis=1)
        rows = replace(rows, features=rows.features[plan.features], others=others)
        return replace(self, plan=plan, rows=rows)

    def with_rows(self, table: pd.DataFrame, strata: np.ndarray, seed: int) -> Self:
        """Return a copy with the rows of `table` in place of its own, and newly drawn folds.

        The number of folds stays the same, and groups stay together. With a single hold-out or a
        time split, all the rows are put in one fold.
        """
        rows, folds = self.plan.rows(table), self.validation.folds
        groups = np.arange(len(rows)) if rows.groups is None else rows.groups
        if self.validation.groups is not None:
            groups = merge_groupings(groups, hash_row_values(rows.features))
            rows = replace(rows, groups=groups)
        new_folds = Folds(np.zeros(len(rows), np.int32), folds.forward)
        if len(folds) > 1 and not folds.forward:
            rng = np.random.default_rng([seed, 1])
            new_folds = make_stratified_folds(SplitConstraints(strata, groups), len(folds), rng)
        return replace(self, rows=rows, validation=ValidationFolds(new_folds, new_folds))

    @classmethod
    def of(cls, plan: Plan, table: pd.DataFrame, validation: ValidationFolds) -> Self:
        """Build a training set from a table of rows and the folds that were drawn for them."""
        rows = plan.rows(table)
        if validation.groups is not None:
            rows = replace(rows, groups=validation.groups)
        return cls(plan, rows, validation)

    @classmethod
    def load(cls, study: Path) -> Self:
        """Read a study's plan, training rows and folds, but not its unlabelled rows."""
        with np.load(study / layout.FOLDS) as arrays:
            folds = ValidationFolds.from_arrays(arrays)
        return cls.of(Plan.load(study), read_rows(study / layout.TRAIN), folds)
