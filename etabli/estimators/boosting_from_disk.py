"""LightGBM on a matrix that is read in blocks. Only its binned cells are held, at a byte each."""

import re
from contextlib import closing
from typing import Any

import lightgbm
import numpy as np

from etabli.core.terminal import progress
from etabli.core.threads import count_allowed_threads
from etabli.data.disk_matrix import DiskMatrix

MOST_BINNED_CELLS, BINNED_ROWS = 5_000_000, (10_000, 200_000)  # of the sample that sets the bins
CURVE_DIGITS = 7  # LightGBM adds up a metric on all its threads, which changes the last digits


class _Blocks(lightgbm.Sequence):
    """A matrix as LightGBM asks for it: first single rows in rising order, and then blocks."""

    def __init__(self, matrix: DiskMatrix) -> None:
        self.matrix, self.batch_size = matrix, matrix.block_rows
        count = -(-len(matrix) // self.batch_size)
        self.steps = progress(range(count), count, "Binning")

    def __len__(self) -> int:
        return len(self.matrix)

    def __getitem__(self, key: Any) -> np.ndarray:
        if isinstance(key, slice):
            next(self.steps, None)
        return self.matrix[key].astype(float)


def boost_from_disk(
    X: DiskMatrix,
    y: np.ndarray,
    weights: np.ndarray | None,
    params: dict[str, Any],
    rounds: int,
    held_out: np.ndarray | None = None,
    patience: int = 0,
) -> tuple[Any, list[float]]:
    """Return a booster of up to `rounds` trees, and its losses on any `held_out` rows.

    With those rows, training stops after `patience` trees without a lower loss.
    """
    params = params | {
        "force_row_wise": False,  # which would take two bytes a cell
        "force_col_wise": True,
        "num_threads": count_allowed_threads(),
        "bin_construct_sample_cnt": int(np.clip(MOST_BINNED_CELLS // X.width, *BINNED_ROWS)),
    }
    weights = None if weights is None or (weights == 1).all() else weights
    is_trained = np.ones(len(X), bool)
    is_trained[np.arange(0) if held_out is None else held_out] = False

    def make_dataset(matrix: Any, rows: np.ndarray, **options: Any) -> Any:
        """Bin the matrix, and return it with the targets and weights of these rows."""
        weight = None if weights is None else weights[rows].astype(np.float32)
        label = y[rows].astype(np.float32)
        return lightgbm.Dataset(matrix, label, weight=weight, params=params, **options).construct()

    with closing((blocks := _Blocks(X.select(is_trained))).steps):  # type: ignore[type-var]
        train = make_dataset(blocks, is_trained)
    del blocks
    history: dict[str, Any] = {}
    steps: Any = progress(range(rounds), rounds, "Trees")
    validation, callbacks = [], [lambda _: next(steps), lightgbm.record_evaluation(history)]
    if held_out is not None:
        validation = [make_dataset(X.select(held_out)[:], held_out, reference=train)]
        callbacks.append(lightgbm.early_stopping(patience, verbose=False))
    with closing(steps):
        booster = lightgbm.train(params, train, rounds, validation, callbacks=callbacks)
    curve = next(iter(history.get("valid_0", {"": []}).values()))
    # The model's text names its threads, and its bytes must not depend on compute.jobs.
    text = re.sub(r"\[num_threads: \d+\]", "[num_threads: 1]", booster.model_to_string())
    return lightgbm.Booster(model_str=text), [round(float(loss), CURVE_DIGITS) for loss in curve]
