"""Validation of the columns that `data.weight` and `data.exposure` name."""

import numpy as np
import pandas as pd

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
    column = _check_column(dataset, name, "data.weight", _join(train, test), may_be_zero=True)
    folds = validation.folds
    parts = [test, *(train[side] for fold in range(len(folds)) for side in folds.rows(fold))]
    if any(len(part) and not column.iloc[part].any() for part in parts):
        raise EtabliError(
            f"data.weight: {name!r} is 0 in all the rows of the test or of a fold. "
            "Leave the rows of weight 0 out with data.where."
        )


def check_exposures(dataset: Dataset, name: str, train: np.ndarray, test: np.ndarray) -> None:
    """Raise an error unless the named column is a number above 0 in every training and test row."""
    _check_column(dataset, name, "data.exposure", _join(train, test), may_be_zero=False)


def _join(train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Return the positions of the training and the test rows, in the order of the file."""
    return np.sort(np.concatenate([train, test]), kind="stable")


def _check_column(
    dataset: Dataset, name: str, key: str, used: np.ndarray, may_be_zero: bool
) -> pd.Series:
    """Return a column of numbers, unless it is the target, or is missing or too low where used."""
    if name in dataset.schema.targets:
        raise EtabliError(f"{key}: {name!r} is the target. Name another column.")
    if (type_ := dataset.schema.columns[name].held_as) != "number":
        raise EtabliError(f"{key}: {name!r} is read as {type_}. Name a column of numbers.")
    values = dataset.rows[name].iloc[used]
    problems = {
        "missing": values.isna(),
        "negative": values < 0,
        "0": (values == 0) & (not may_be_zero),
    }
    for problem, is_invalid in problems.items():
        if len(invalid := values[is_invalid]):
            raise EtabliError(
                f"{key}: {name!r} is {problem} in {counted(len(invalid), 'row')}, "
                f"first on line {invalid.index[0]}. "
                "Correct that, or leave those rows out with data.where."
            )
    return dataset.rows[name]
