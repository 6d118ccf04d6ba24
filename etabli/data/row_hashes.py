"""Hashes of raw rows, which `split.method: hash` uses to assign rows to the test set.

A hash does not depend on the other rows, on the column types or on the order of the columns. Any
change to how it is computed would change users' test sets.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.columns.missing import ALL_MARKS, is_among
from etabli.data.tables.columns.numbers import PLAIN
from etabli.data.tables.readers.table import as_text, name_key

# A missing value hashes to 0, so that a new column does not move the rows that have no value in it.
BLANK = np.uint64(0)
LONGEST_EXACT = 15  # In digits. As a float, a longer identifier would equal its neighbours.


def compute_row_hashes(
    cells: pd.DataFrame, targets: Collection[str], group: str | None, ids: Collection[str]
) -> pd.DataFrame:
    """Return four hashes per row, in the columns `others`, `targets`, `group` and `id`.

    `others` covers every column that is not a target.
    """
    parts = ("others", "targets", "group", "id")
    hashes = {part: np.zeros(len(cells), np.uint64) for part in parts}
    for name, column in cells.items():
        cell_hashes = _hash_cells(column)
        named_hashes = _scramble_bits(cell_hashes ^ _hash_texts([name_key(str(name))]))
        hashes["targets" if name in targets else "others"] += np.where(
            cell_hashes == BLANK, BLANK, named_hashes
        )
        if name == group:
            hashes["group"] = cell_hashes
        if name in ids:
            hashes["id"] += cell_hashes if len(ids) == 1 else named_hashes
    return pd.DataFrame(hashes)


def compute_split_keys(hashes: pd.DataFrame, with_targets: bool) -> np.ndarray:
    """Return the key that decides on which side of the split each row falls.

    It is the hash of the row's group, or else of its id, or else of the row itself together with
    its number among identical rows.
    """
    row = hashes["others"].to_numpy() + (hashes["targets"].to_numpy() if with_targets else BLANK)
    keys = _scramble_bits(_count_earlier_copies(row) + _scramble_bits(row))
    for part in ("id", "group"):
        np.copyto(keys, stated := hashes[part].to_numpy(), where=stated != BLANK)
    return keys


def _count_earlier_copies(values: np.ndarray) -> np.ndarray:
    """Return for each value how often it has occurred before."""
    # Only the values that repeat are grouped, since a table of all would take too much memory.
    ordered = np.sort(values)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    counts, repeats = (
        np.zeros(len(values), np.uint64),
        np.flatnonzero(pd.Index(values).isin(repeated)),
    )
    counts[repeats] = pd.Series(values[repeats]).groupby(values[repeats]).cumcount()
    return counts


def select_share_of_keys(keys: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Return a mask that selects each key with probability `share`, always alike for a seed."""
    return hash_to_unit_interval(keys, str(seed)) < share


def hash_to_unit_interval(keys: np.ndarray, salt: str) -> np.ndarray:
    """Map each key to a pseudo-random number from 0 to 1 that depends only on it and `salt`."""
    return np.asarray(_scramble_bits(_scramble_bits(keys) ^ _hash_texts([salt])) / 2**64)


def _hash_cells(column: pd.Series) -> np.ndarray:
    """Hash each cell of a column. A number has the same hash whether or not it is held as text.

    This matters because one stray word makes a whole column text.
    """
    if column.dtype.kind in "iuf" and not (column.abs() >= 10**LONGEST_EXACT).any():
        return _hash_numbers(column.to_numpy(float, na_value=np.nan))
    codes, distinct = pd.factorize(column)
    if len(distinct) and isinstance(distinct[0], bytes):
        return np.append(_hash_texts(list(distinct)), BLANK)[codes]
    texts = distinct if column.dtype == "str" else pd.Index(map(as_text, distinct), dtype="str")
    is_long = texts.str.fullmatch(rf"-?\d{{{LONGEST_EXACT + 1},}}")
    is_number = np.asarray(texts.str.fullmatch(PLAIN) & ~is_long)
    hashes = np.full(len(texts) + 1, BLANK)
    numbers = texts[is_number].astype("float64[pyarrow]").to_numpy(float)
    hashes[:-1][is_number] = _hash_numbers(numbers)
    is_word = ~is_number & ~is_among(texts.str.lower(), ALL_MARKS)
    hashes[:-1][is_word] = _hash_texts([label_key(text) for text in texts[is_word]])
    return hashes[codes]


def _hash_numbers(numbers: np.ndarray) -> np.ndarray:
    """Hash each number. A missing or infinite number gets BLANK."""
    bits = (numbers + 0.0).view(np.uint64)  # Adding 0 turns -0.0 into 0.0.
    return np.where(np.isfinite(numbers), _scramble_bits(~bits), BLANK)


def _hash_texts(texts: list[str] | list[bytes]) -> np.ndarray:
    """Hash each text or byte string."""
    return np.asarray(pd.util.hash_array(np.array(texts, object), categorize=False))


def _scramble_bits(integers: np.ndarray) -> np.ndarray:
    """Hash 64-bit integers, to scramble their bits."""
    return np.asarray(pd.util.hash_array(integers))
