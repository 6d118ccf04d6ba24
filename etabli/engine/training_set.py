"""The training rows with their plan and folds: all that training and selection may see."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.data.audit.train_test import hash_row_values
from etabli.data.partition import (
    Folds,
    SplitConstraints,
    ValidationFolds,
    make_stratified_folds,
    merge_groupings,
)
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.data.stored_table import StoredTable, open_rows, without_lines


class OnDisk(NamedTuple):
    """Where every training row of a streamed study is, in shuffled order."""

    table: StoredTable
    folds: Path | None  # None in a refit, which validates nothing


@dataclass
class TrainingSet:
    """The training rows, the plan of their columns, their folds, and any unlabelled rows.

    In a streamed study, `rows` is a sample, and only a fit uses the rest.
    """

    plan: Plan
    rows: Rows
    validation: ValidationFolds
    unlabelled: pd.DataFrame = field(default_factory=pd.DataFrame)  # features only
    on_disk: OnDisk | None = None
    stands_for: int | None = None  # in `etabli init`, the rows that `rows` is a sample of

    @property
    def size(self) -> int:
        """The number of all the training rows."""
        return len(self.on_disk.table) if self.on_disk else self.stands_for or len(self.rows)

    def open_fold(self, number: int | None, is_trial: bool) -> Rows:
        """Return every row that a fold of a streamed study trains on, or all rows for None.

        Their features stay on disk.
        """
        assert self.on_disk
        table, groups = without_lines(self.on_disk.table), None
        if self.on_disk.folds:
            validation = _load_folds(self.on_disk.folds)
            groups = validation.groups
            if number is not None:
                folds = validation.search_folds if is_trial else validation.folds
                train = folds.rows(number)[0].astype(np.min_scalar_type(-len(table)))
                table, groups = table.iloc[train], None if groups is None else groups[train]
        rows = self.plan.rows(table).with_features(list(self.rows.features))
        targets = rows.targets.astype(dict.fromkeys(self.plan.classes, "category"))
        return replace(rows, targets=targets, groups=rows.groups if groups is None else groups)

    def with_stored_rows(self, table: StoredTable) -> Self:
        """Return a copy of a streamed study's training set that fits on all of `table`, once."""
        one_fold = Folds(np.zeros(len(self.rows), np.int32))
        validation = ValidationFolds(one_fold, one_fold)
        return replace(self, validation=validation, on_disk=OnDisk(table, None))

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
        plan, table = Plan.load(study), open_rows(study / layout.TRAIN)
        validation = _load_folds(study / layout.FOLDS)
        if not isinstance(table, StoredTable):
            return cls.of(plan, table, validation)
        # The file is shuffled, so its first rows are a random sample, and so are those of a fold.
        is_read = np.zeros(len(table), bool)
        is_read[: table.sample_rows] = True
        for folds in (validation.folds, validation.search_folds):
            is_read[np.flatnonzero(folds.number >= 0)[: table.sample_rows]] = True
        training = cls.of(plan, table.iloc[is_read].read(), validation.of(is_read))
        return replace(training, on_disk=OnDisk(table, (study / layout.FOLDS).absolute()))


def _load_folds(path: Path) -> ValidationFolds:
    """Read the folds from their file."""
    with np.load(path) as arrays:
        return ValidationFolds.from_arrays(arrays)
