"""Making a fit reproducible, and turning its failures into readable errors."""

import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from etabli.core.custom_code import describe_error
from etabli.core.errors import EtabliError
from etabli.core.threads import one_thread


@contextmanager
def guarded_fit(seed: int) -> Iterator[list[str]]:
    """Run the block seeded and on one thread, and turn any exception into an `EtabliError`.

    Yields a list that receives the first line of each warning when the block ends.

    Floating-point sums differ with the number of threads, so a fit gets one. The global random
    generators are seeded for estimators that have no random_state.
    """
    notes: list[str] = []
    random.seed(seed)
    np.random.seed(seed)
    with one_thread(), warnings.catch_warnings(record=True) as caught:
        try:
            yield notes
        except EtabliError:
            raise
        except Exception as error:  # A third-party estimator may raise anything.
            raise EtabliError(describe_error(error)) from None
    notes.extend(str(warning.message).splitlines()[0] for warning in caught)
