"""The `split` stage: write the training and test rows to separate files."""

import numpy as np

from etabli.core import layout
from etabli.core.terminal import say
from etabli.data.dataset import write_rows
from etabli.data.partition import ValidationFolds, write_arrays
from etabli.data.plan import Plan
from etabli.data.stored_table import choose_sample, open_rows, read_sample
from etabli.data.streaming.writing import write_side_by_side, write_training_rows
from etabli.settings.sections import Settings
from pipeline.stages import run


def split(settings: Settings) -> None:
    """Write the training rows, the folds, the test features and the test labels in data/split/."""
    study = settings.folder
    rows, plan = open_rows(study / layout.ROWS), Plan.load(study)
    with np.load(study / layout.PARTITION) as partition:
        train, test = rows.iloc[partition["train"]], rows.iloc[partition["test"]]
        kept = [
            name for name in plan.carried_columns or plan.features if name not in plan.table.targets
        ]
        unlabelled = rows[kept].iloc[partition["unlabelled"]]
        folds = ValidationFolds.from_arrays(partition)
    write_rows(study / layout.UNLABELLED, read_sample(unlabelled))
    for fold_set in (folds.folds, folds.search_folds):
        fold_set.unlabelled = fold_set.unlabelled[choose_sample(unlabelled)]
    order = write_training_rows(study / layout.TRAIN, train)
    write_arrays(study / layout.FOLDS, folds.of(order).arrays())
    parts = {
        study / layout.TEST_FEATURES: plan.features,
        # Other columns are stored with the labels, since evaluation may group by them.
        study / layout.TEST_LABELS: test.drop(columns=plan.features).columns,
        study / layout.TEST_OTHERS: test.drop(
            columns=[*plan.features, *plan.table.targets]
        ).columns,
    }
    write_side_by_side(test, parts)
    for note in plan.modality.split_notes(len(train), len(test)):
        say(note)


if __name__ == "__main__":
    run(split)
