"""One target among several, as the study that it would be alone."""

from dataclasses import replace

import numpy as np

from etabli.data.partition import ValidationFolds
from etabli.data.rows import Rows
from etabli.engine.trained import TEST_SPREAD, VALIDATION_SPREAD, Trained
from etabli.engine.training_set import TrainingSet
from etabli.settings.sections import Settings
from etabli.tasks.supervised.out_of_fold import OutOfFold
from etabli.tasks.supervised.target_factory import each_target
from etabli.tasks.supervised.trainer import member_rows


def rows_with(name: str, rows: Rows) -> tuple[np.ndarray, Rows]:
    """A mask of those that have this target, and those."""
    known, own = rows.targets[name].notna().to_numpy(), replace(rows, targets=rows.targets[[name]])
    return known, own if known.all() else own[known]


def fold_of_target(
    index: int,
    settings: Settings,
    training: TrainingSet,
    trained: dict[str, Trained],
    in_test: np.ndarray | None = None,
) -> OutOfFold:
    """`in_test` is a mask of the test rows that have it."""
    plan, place = training.plan.of_target(index), training.plan.outputs_of(index)
    known, rows = rows_with(plan.target.name, training.rows)
    folds = replace(training.validation.folds, number=training.validation.folds.number[known])
    members, tested = member_rows(training, settings.seed), ... if in_test is None else in_test
    kept = {"validation": known, VALIDATION_SPREAD: known, "test": tested, TEST_SPREAD: tested}
    kept["members"] = known[members]
    own = {
        name: Trained(one.record, {k: v[place][kept[k]] for k, v in one.predictions.items()})
        for name, one in trained.items()
    }
    return OutOfFold(
        settings,
        TrainingSet(plan, rows, ValidationFolds(folds, folds)),
        own,
        each_target(training.plan, settings.evaluate)[index],
        member_rows=(np.cumsum(known) - 1)[members[known[members]]],
    )
