"""Hashes of rows as they were read, by which `split.method: hash` gives each row its side.

They depend on no other row, no column's type and no order of the columns. A change to anything
here would redraw users' tests.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.columns.missing import ALL_MARKS, is_among
from etabli.data.tables.columns.numbers import PLAIN
from etabli.data.tables.readers.table import as_text, name_key

BLANK = np.uint64(0)  # so that a new column leaves the rows that lack it where they are
LONGEST_EXACT = 15  # digits. As a float, a longer identifier would be the same as its neighbours


def row_hashes(
    cells: pd.DataFrame, targets: Collection[str], group: str | None, id_: str | None
) -> pd.DataFrame:
    """For each row, a hash of its `targets`, of its `others`, of its `group` and of its `id`."""
    parts = ("others", "targets", "group", "id")
    hashes = {part: np.zeros(len(cells), np.uint64) for part in parts}
    for name, column in cells.items():
        own = _cell_hashes(column)
        named = _mixed(own ^ _text_hashes([name_key(str(name))]))
        hashes["targets" if name in targets else "others"] += np.where(own == BLANK, BLANK, named)
        hashes |= {part: own for part, one in (("group", group), ("id", id_)) if one == name}
    return pd.DataFrame(hashes)


def side_keys(hashes: pd.DataFrame, with_targets: bool) -> np.ndarray:
    """Of the group, else the id, else the row with its number among identical rows."""
    row = hashes["others"].to_numpy() + (hashes["targets"].to_numpy() if with_targets else BLANK)
    keys = _mixed(_mixed(row) + pd.Series(row).groupby(row).cumcount().to_numpy(np.uint64))
    for part in ("id", "group"):
        keys = np.where(hashes[part] == BLANK, keys, hashes[part])
    return keys


def in_share(keys: np.ndarray, share: float, seed: int) -> np.ndarray:
    """A mask that takes each key with this probability, and always the same keys for a seed."""
    return lots_of(keys, str(seed)) < share


def lots_of(keys: np.ndarray, salt: str) -> np.ndarray:
    """For each key a number from 0 to 1, as if drawn at random, and the same every time."""
    return np.asarray(_mixed(_mixed(keys) ^ _text_hashes([salt])) / 2**64)


def _cell_hashes(column: pd.Series) -> np.ndarray:
    """Alike for a number and its spelling, since one stray word makes a whole column text."""
    if column.dtype.kind in "iuf" and not (column.abs() >= 10**LONGEST_EXACT).any():
        return _number_hashes(column.to_numpy(float, na_value=np.nan))
    codes, distinct = pd.factorize(column)
    if len(distinct) and isinstance(distinct[0], bytes):
        return np.append(_text_hashes(list(distinct)), BLANK)[codes]
    texts = distinct if column.dtype == "str" else pd.Index(map(as_text, distinct), dtype="str")
    is_long = texts.str.fullmatch(rf"-?\d{{{LONGEST_EXACT + 1},}}")
    is_number = np.asarray(texts.str.fullmatch(PLAIN) & ~is_long)
    hashes = np.full(len(texts) + 1, BLANK)
    numbers = texts[is_number].astype("float64[pyarrow]").to_numpy(float)
    hashes[:-1][is_number] = _number_hashes(numbers)
    is_word = ~is_number & ~is_among(texts.str.lower(), ALL_MARKS)
    hashes[:-1][is_word] = _text_hashes([label_key(text) for text in texts[is_word]])
    return hashes[codes]


def _number_hashes(numbers: np.ndarray) -> np.ndarray:
    bits = (numbers + 0.0).view(np.uint64)  # adding 0 turns -0.0 into 0.0
    return np.where(np.isfinite(numbers), _mixed(~bits), BLANK)


def _text_hashes(texts: list[str] | list[bytes]) -> np.ndarray:
    return np.asarray(pd.util.hash_array(np.array(texts, object), categorize=False))


def _mixed(words: np.ndarray) -> np.ndarray:
    return np.asarray(pd.util.hash_array(words))
