"""Multi-label stratification: a split in which every label keeps its proportion in each part.

Most combinations of labels are too rare to be strata. So, as in iterative stratification (Sechidis,
Tsoumakas and Vlahavas, 2011), the rows with the rarest labels are placed first, each in the part
that most needs its labels.
"""

import numpy as np
import pandas as pd


def assign_balanced_parts(
    labels: np.ndarray, groups: np.ndarray, shares: list[float], rng: np.random.Generator
) -> np.ndarray:
    """Return the number of each row's part, keeping groups whole and labels in proportion.

    `labels` has one column per target, with class codes from 0. `shares` gives the relative sizes
    of the parts.
    """
    from scipy import sparse

    group_of_row = pd.factorize(groups)[0]
    first_codes = np.append(0, np.cumsum(labels.max(axis=0).astype(int) + 1)[:-1])
    cells = np.repeat(group_of_row, labels.shape[1]), (labels + first_codes).ravel()
    counts = sparse.csr_array((np.ones(labels.size), cells))  # Rows per group and class.
    totals, starts = counts.sum(axis=0), counts.indptr
    rarest = np.minimum.reduceat(totals[counts.indices], starts[:-1])
    sizes = np.bincount(group_of_row)
    assigned_counts, parts = np.zeros((len(totals), len(shares))), np.empty(len(sizes), np.int32)
    for group in np.lexsort((rng.permutation(len(sizes)), rarest, -sizes)):
        entries = slice(starts[group], starts[group + 1])
        classes, added = counts.indices[entries], counts.data[entries, None]
        # Choose the part that least increases χ² between the actual and the wanted class counts.
        growth = (added / totals[classes, None] * (2 * assigned_counts[classes] + added)).sum(
            axis=0
        ) / shares
        parts[group] = growth.argmin()
        assigned_counts[classes, parts[group]] += added[:, 0]
    # With few groups a part may stay empty. It takes the smallest group of the fullest part.
    for empty in sorted(set(range(len(shares))) - set(parts)):
        fullest = np.flatnonzero(parts == np.bincount(parts).argmax())
        parts[fullest[sizes[fullest].argmin()]] = empty
    return np.asarray(parts[group_of_row])
