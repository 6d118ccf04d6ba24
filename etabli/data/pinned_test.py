"""`split.test_rows`: a file that pins the test set, by a hash of each of its rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, listing
from etabli.core.files import read_json
from etabli.data.row_hashes import compute_row_hashes, compute_split_keys
from etabli.data.stored_table import iterate_batches


def _hash_rows(rows: pd.DataFrame, columns: list[str]) -> np.ndarray:
    """Return a key for each row, from these columns and from its number among its copies."""
    hashes = (compute_row_hashes(part, [], None, []) for part in iterate_batches(rows[columns]))
    return compute_split_keys(pd.concat(hashes), with_targets=False)


def describe_pin(rows: pd.DataFrame, columns: list[str], test: np.ndarray) -> str:
    """Return the text of the file that recognises the rows at `test` by these columns."""
    return json.dumps(
        {"columns": columns, "keys": sorted(_hash_rows(rows, columns)[test].tolist())}
    )


def find_pinned_rows(rows: pd.DataFrame, file: Path) -> tuple[np.ndarray, int]:
    """Return a mask of the pinned rows, and the number of those that the data no longer has."""
    advice = "To draw a new test, remove split.test_rows."
    try:
        pin = read_json(file)
        columns, keys = list(pin["columns"]), np.array(pin["keys"], np.uint64)
    except (OSError, ValueError, KeyError, TypeError, OverflowError):
        raise EtabliError(f"split.test_rows: {file.name} is missing or damaged. {advice}") from None
    if absent := [name for name in columns if name not in rows]:
        raise EtabliError(
            f"split.test_rows: the test rows are recognised by {listing(absent)}, which the data "
            f"no longer has. {advice}"
        )
    is_test = np.isin(_hash_rows(rows, columns), keys)
    # Test rows that are not recognised would be trained on, and the test would be another one.
    if 2 * is_test.sum() < len(keys):
        raise EtabliError(f"split.test_rows: most of the pinned rows changed or are gone. {advice}")
    return is_test, max(len(keys) - int(is_test.sum()), 0)
