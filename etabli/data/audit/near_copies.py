"""Small sets of rows that lie far closer to each other than to any other row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from etabli.data.audit import probe
from etabli.data.audit.train_test import row_identities
from etabli.data.partition import linked_groups, sample_indices
from etabli.settings.sections import ColumnType

MOST_ASKED, MOST_SEARCHED, MOST_CELLS = 1_000, 100_000, 20_000_000
MOST_COPIES = 20  # of one row
APART = 2.0  # how many times farther the next row is than the last copy
LEAST_SHARE = 0.1  # of rows with a copy, under which no score moves much


@dataclass
class NearCopies:
    groups: np.ndarray  # for every row
    searched: np.ndarray  # the rows whose copies were looked for, with those copies


def near_copies(rows: pd.DataFrame, types: dict[str, ColumnType]) -> NearCopies:
    from sklearn.neighbors import NearestNeighbors

    none = NearCopies(np.arange(len(rows)), np.arange(0))
    distinct = np.unique(row_identities(rows[list(types)]), return_index=True)[1]
    most = min(MOST_SEARCHED, MOST_CELLS // (10 * len(types)))
    pool = np.sort(distinct)[sample_indices(len(distinct), most, 0)]
    # By rank, so that a long tail doesn't make all other rows look alike.
    ordered = [name for name, type_ in types.items() if type_ in ("number", "date")]
    table = rows.iloc[pool].assign(**{n: rows[n].iloc[pool].rank().array for n in ordered})
    ranked: dict[str, ColumnType] = {n: "number" if n in ordered else t for n, t in types.items()}
    matrix = probe.encoded(table, ranked, scale="standard", max_words=probe.MOST_WORDS)
    if len(pool) <= 2 * MOST_COPIES or not matrix.shape[1]:
        return none
    asked = sample_indices(len(pool), MOST_ASKED, 1)
    search = NearestNeighbors(n_neighbors=MOST_COPIES + 2, algorithm="brute").fit(matrix)
    distances, neighbours = (one[:, 1:] for one in search.kneighbors(matrix[asked]))
    # Rounded, as the last digits change with the number of threads.
    steps = distances[:, 1:].round(2) + 0.01 >= APART * (distances[:, :-1].round(2) + 0.01)
    copies = np.where(steps.any(axis=1), MOST_COPIES - steps[:, ::-1].argmax(axis=1), 0)
    if (copies > 0).mean() < LEAST_SHARE:
        return none
    is_copy = np.arange(MOST_COPIES + 1) < copies[:, None]
    first, second = pool[np.repeat(asked, copies)], pool[neighbours[is_copy]]
    return NearCopies(linked_groups(len(rows), first, second), np.union1d(pool[asked], second))
