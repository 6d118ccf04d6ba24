"""Fitting one estimator the same way every time, and naming what goes wrong."""

import random
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from etabli.core.errors import EtabliError
from etabli.data.encoders.columns import Encoder
from etabli.engine.artifacts import TrainingSet
from etabli.settings.sections import Settings

MOST_DENSE_CELLS = 500_000_000
# Estimators that compare every row with every other, and from how many rows that takes minutes.
QUADRATIC = {
    re.compile("Neighbors|Spreading|Propagation|LocalOutlierFactor|MeanShift"): 50_000,
    re.compile("^(Nu|OneClass)?SV[CRM]$|GaussianProcess|KernelRidge|KernelPCA"): 10_000,
}


@contextmanager
def guarded_fit(seed: int) -> Iterator[list[str]]:
    """Yield a list that receives the estimator's warnings.

    Sums differ with the number of threads, so a fit gets one. The global generators are seeded
    for estimators that have no random_state.
    """
    notes: list[str] = []
    random.seed(seed)
    np.random.seed(seed)
    with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
        try:
            yield notes
        except EtabliError:
            raise
        except Exception as error:  # the estimator may be anyone's, and fail in any way
            raise EtabliError(f"{type(error).__name__}: {error}") from None
    notes.extend(str(one.message).splitlines()[0] for one in caught)


def context(settings: Settings, encoder: Encoder, training_rows: int) -> dict[str, Any]:
    """What the study tells any estimator that has a parameter of that name."""
    return {
        "random_state": settings.seed,
        "device": settings.compute.device,
        "likelihoods": encoder.likelihoods,
        "input_shape": tuple(encoder.media.shape) if encoder.media else None,
        "training_rows": training_rows,
    }


def cost_notice(estimator: Any, training: TrainingSet, name: str, most: int | None) -> str | None:
    """What to say before a fit that may take far longer than its rows suggest."""
    kind, rows = type(estimator).__name__, len(training.rows)
    if hasattr(estimator, "cost_notice"):
        return estimator.cost_notice(min(rows, most or rows))
    rows += len(training.unlabelled) * ("Spreading" in kind)
    if not most and any(form.search(kind) and rows > many for form, many in QUADRATIC.items()):
        return (
            f"its time grows with the square of the rows, and there are {rows:,}. "
            f"To learn from a sample of them, set models.{name}.max_rows."
        )
    return None


def needs_dense(estimator: Any, encoder: Encoder, rows: int) -> bool:
    tags = getattr(estimator, "__sklearn_tags__", None)
    takes_raw = getattr(estimator, "takes_raw", False)
    if not encoder.is_sparse or takes_raw or (tags and tags().input_tags.sparse):
        return False
    if rows * encoder.width > MOST_DENSE_CELLS:
        raise EtabliError(
            f"it takes no sparse input, and {rows:,} rows of {encoder.width:,} words are too many "
            "to make dense. Lower preprocess.max_words."
        )
    return True
