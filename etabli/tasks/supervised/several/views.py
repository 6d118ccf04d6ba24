"""Views of one of several targets, as if it were the study's only target."""

from dataclasses import replace

import numpy as np

from etabli.data.partition import ValidationFolds
from etabli.data.rows import Rows
from etabli.engine.trained import TEST_SPREAD, VALIDATION_SPREAD, Trained
from etabli.engine.training_set import TrainingSet
from etabli.settings.sections import Settings
from etabli.tasks.supervised.out_of_fold import OutOfFold
from etabli.tasks.supervised.target_factory import create_each_target
from etabli.tasks.supervised.trainer import member_rows


def select_rows_with_target(name: str, rows: Rows) -> tuple[np.ndarray, Rows]:
    """Return a mask of the rows where this target is known, and those rows with it alone."""
    known, target_rows = (
        rows.targets[name].notna().to_numpy(),
        replace(rows, targets=rows.targets[[name]]),
    )
    return known, target_rows if known.all() else target_rows[known]


def build_target_out_of_fold(
    index: int,
    settings: Settings,
    training: TrainingSet,
    trained: dict[str, Trained],
    in_test: np.ndarray | None = None,
) -> OutOfFold:
    """Return the out-of-fold view of the target at `index`, on the rows where it is known.

    `in_test` is a mask of the test rows where it is known. None keeps all the test rows.
    """
    plan, place = training.plan.of_target(index), training.plan.outputs_of(index)
    known, rows = select_rows_with_target(plan.target.name, training.rows)
    folds = training.validation.folds.of(known)
    members, test_rows = member_rows(training, settings.seed), ... if in_test is None else in_test
    kept_rows = {
        "validation": known,
        VALIDATION_SPREAD: known,
        "test": test_rows,
        TEST_SPREAD: test_rows,
    }
    kept_rows["members"] = known[members]
    target_trained = {
        name: Trained(
            model.record,
            {part: values[place][kept_rows[part]] for part, values in model.predictions.items()},
        )
        for name, model in trained.items()
    }
    return OutOfFold(
        settings,
        TrainingSet(plan, rows, ValidationFolds(folds, folds)),
        target_trained,
        create_each_target(training.plan, settings.evaluate)[index],
        member_rows=(np.cumsum(known) - 1)[members[known[members]]],
    )
