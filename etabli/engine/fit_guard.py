"""Fitting one estimator the same way every time, and naming what goes wrong."""

import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from etabli.core.custom_code import described
from etabli.core.errors import EtabliError
from etabli.core.threads import one_thread


@contextmanager
def guarded_fit(seed: int) -> Iterator[list[str]]:
    """Yield a list that receives the estimator's warnings.

    Sums differ with the number of threads, so a fit gets one. The global generators are seeded
    for estimators that have no random_state.
    """
    notes: list[str] = []
    random.seed(seed)
    np.random.seed(seed)
    with one_thread(), warnings.catch_warnings(record=True) as caught:
        try:
            yield notes
        except EtabliError:
            raise
        except Exception as error:  # the estimator may be anyone's, and fail in any way
            raise EtabliError(described(error)) from None
    notes.extend(str(one.message).splitlines()[0] for one in caught)
