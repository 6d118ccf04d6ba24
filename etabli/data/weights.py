"""What a column must hold to weigh rows."""

import numpy as np

from etabli.core.errors import EtabliError, counted
from etabli.data.dataset import Dataset
from etabli.data.partition import ValidationFolds


def check_weights(
    dataset: Dataset, name: str, train: np.ndarray, test: np.ndarray, validation: ValidationFolds
) -> None:
    if name in dataset.schema.targets:
        raise EtabliError(f"data.weight: {name!r} is the target. Name another column.")
    if (type_ := dataset.schema.columns[name].held_as) != "number":
        raise EtabliError(f"data.weight: {name!r} is read as {type_}. Name a column of numbers.")
    column = dataset.rows[name]
    used = column.iloc[np.union1d(train, test)]
    for what, wrong in (("missing", used[used.isna()]), ("negative", used[used < 0])):
        if len(wrong):
            raise EtabliError(
                f"data.weight: {name!r} is {what} in {counted(len(wrong), 'row')}, first on line "
                f"{wrong.index[0]}. Correct that, or leave those rows out with data.where."
            )
    folds = validation.folds
    parts = [test, *(train[side] for fold in range(len(folds)) for side in folds.rows(fold))]
    if any(len(part) and not column.iloc[part].any() for part in parts):
        raise EtabliError(
            f"data.weight: {name!r} is 0 in all the rows of the test or of a fold. "
            "Leave the rows of weight 0 out with data.where."
        )
