"""Dealing rows into parts so that each of several labels keeps its proportion in every part.

Most sets of labels are too rare to be strata. So, as in iterative stratification (Sechidis,
Tsoumakas and Vlahavas, 2011), the rows with the rarest labels are placed first, each where its
labels are most wanted.
"""

import numpy as np
import pandas as pd


def balanced_parts(
    labels: np.ndarray, groups: np.ndarray, shares: list[float], rng: np.random.Generator
) -> np.ndarray:
    """Each row's part. `labels` has a column of codes from 0 for each target."""
    from scipy import sparse

    group_of_row = pd.factorize(groups)[0]
    first_codes = np.append(0, np.cumsum(labels.max(axis=0).astype(int) + 1)[:-1])
    cells = np.repeat(group_of_row, labels.shape[1]), (labels + first_codes).ravel()
    counts = sparse.csr_array((np.ones(labels.size), cells))  # of each class, in each group
    totals, starts = counts.sum(axis=0), counts.indptr
    rarest = np.minimum.reduceat(totals[counts.indices], starts[:-1])
    sizes = np.bincount(group_of_row)
    held, parts = np.zeros((len(totals), len(shares))), np.empty(len(sizes), np.int32)
    for group in np.lexsort((rng.permutation(len(sizes)), rarest, -sizes)):
        own = slice(starts[group], starts[group + 1])
        classes, added = counts.indices[own], counts.data[own, None]
        # The least growth of χ² between what the parts hold and what they should.
        growth = (added / totals[classes, None] * (2 * held[classes] + added)).sum(axis=0) / shares
        parts[group] = growth.argmin()
        held[classes, parts[group]] += added[:, 0]
    for empty in sorted(set(range(len(shares))) - set(parts)):  # as few groups may leave one
        fullest = np.flatnonzero(parts == np.bincount(parts).argmax())
        parts[fullest[sizes[fullest].argmin()]] = empty
    return np.asarray(parts[group_of_row])
