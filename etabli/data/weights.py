"""Validation of the column of row weights that `data.weight` names."""

import numpy as np

from etabli.core.errors import EtabliError, counted
from etabli.data.dataset import Dataset
from etabli.data.partition import ValidationFolds


def check_weights(
    dataset: Dataset, name: str, train: np.ndarray, test: np.ndarray, validation: ValidationFolds
) -> None:
    """Raise an error unless the named column can be used as row weights.

    It must be numeric and not a target. No training or test row may have a missing or negative
    weight, and the weights must not all be 0 in the test set or on either side of a fold.
    """
    if name in dataset.schema.targets:
        raise EtabliError(f"data.weight: {name!r} is the target. Name another column.")
    if (type_ := dataset.schema.columns[name].held_as) != "number":
        raise EtabliError(f"data.weight: {name!r} is read as {type_}. Name a column of numbers.")
    column = dataset.rows[name]
    used = column.iloc[np.union1d(train, test)]
    for problem, invalid in (("missing", used[used.isna()]), ("negative", used[used < 0])):
        if len(invalid):
            raise EtabliError(
                f"data.weight: {name!r} is {problem} in {counted(len(invalid), 'row')}, "
                f"first on line {invalid.index[0]}. "
                "Correct that, or leave those rows out with data.where."
            )
    folds = validation.folds
    parts = [test, *(train[side] for fold in range(len(folds)) for side in folds.rows(fold))]
    if any(len(part) and not column.iloc[part].any() for part in parts):
        raise EtabliError(
            f"data.weight: {name!r} is 0 in all the rows of the test or of a fold. "
            "Leave the rows of weight 0 out with data.where."
        )
