"""The `split` stage: write the training and test rows to separate files."""

import numpy as np

from etabli.core import layout
from etabli.core.terminal import say
from etabli.data.dataset import read_rows, write_rows
from etabli.data.partition import ValidationFolds, write_arrays
from etabli.data.plan import Plan
from etabli.settings.sections import Settings
from pipeline.stages import run


def split(settings: Settings) -> None:
    """Write the training rows, the folds, the test features and the test labels in data/split/."""
    study = settings.folder
    rows, plan = read_rows(study / layout.ROWS), Plan.load(study)
    with np.load(study / layout.PARTITION) as partition:
        train, test = rows.iloc[partition["train"]], rows.iloc[partition["test"]]
        kept = [
            name for name in plan.carried_columns or plan.features if name not in plan.table.targets
        ]
        write_rows(study / layout.UNLABELLED, rows[kept].iloc[partition["unlabelled"]])
        write_arrays(study / layout.FOLDS, ValidationFolds.from_arrays(partition).arrays())
    write_rows(study / layout.TRAIN, train)
    write_rows(study / layout.TEST_FEATURES, test[plan.features])
    # Columns that are not features are stored with the labels, since evaluation may group by them.
    write_rows(study / layout.TEST_LABELS, test.drop(columns=plan.features))
    write_rows(study / layout.TEST_OTHERS, test.drop(columns=[*plan.features, *plan.table.targets]))
    for note in plan.modality.split_notes(len(train), len(test)):
        say(note)


if __name__ == "__main__":
    run(split)
