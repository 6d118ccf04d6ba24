"""Write the training rows, the test features and the test labels as separate files."""

import numpy as np

from etabli.core import layout
from etabli.core.terminal import say
from etabli.data.dataset import read_rows, write_rows
from etabli.data.partition import ValidationFolds, write_arrays
from etabli.data.plan import Plan
from etabli.settings.sections import Settings
from pipeline.stages import run


def split(_: Settings) -> None:
    rows, plan = read_rows(layout.ROWS), Plan.load()
    with np.load(layout.PARTITION) as partition:
        train, test = rows.iloc[partition["train"]], rows.iloc[partition["test"]]
        write_rows(layout.UNLABELLED, rows[plan.features].iloc[partition["unlabelled"]])
        write_arrays(layout.FOLDS, ValidationFolds.from_arrays(partition).arrays())
    write_rows(layout.TRAIN, train)
    write_rows(layout.TEST_FEATURES, test[plan.features])
    # The columns that no model sees go with the labels: evaluation may group by them.
    write_rows(layout.TEST_LABELS, test.drop(columns=plan.features))
    write_rows(layout.TEST_OTHERS, test.drop(columns=[*plan.features, *plan.table.targets]))
    if not plan.modality.is_simulated:
        say(f"{len(train):,} rows for training, {len(test):,} for the test.")


if __name__ == "__main__":
    run(split)
