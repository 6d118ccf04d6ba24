"""Hashes of a model's training rows, which recognise those rows without storing them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from etabli.data.partition import write_arrays
from etabli.data.plan import Plan
from etabli.data.row_hashes import compute_row_hashes
from etabli.data.rows import compute_group_keys
from etabli.data.spans import add_span
from etabli.data.stored_table import map_batches
from etabli.data.tables.columns.labels import TRUTH, label_key
from etabli.data.tables.readers.table import as_text
from etabli.data.time_split import parse_time

# A set of columns identifies rows if at least this share of the rows are distinct in it.
DISTINCTIVE = 0.9


@dataclass
class Key:
    """A set of columns, and the hashes of the training rows' values in those columns."""

    columns: list[str]
    is_distinctive: bool
    hashes: np.ndarray  # Distinct and sorted.


@dataclass
class LearnedRows:
    """The hashes by which a model's training rows can be recognised.

    No key includes the target, since a row whose label was corrected is still the same row.
    """

    keys: list[Key]  # From the fewest columns to the most.
    source: str  # A digest of the files that held the rows.
    groups: np.ndarray | None = None  # The sorted hashes of the values of split.group.
    # With split.gap, the time at which the last training label was known. The outcome of an
    # earlier row is partly among the training labels.
    until: str | None = None

    @classmethod
    def of(cls, rows: pd.DataFrame, plan: Plan, source: str) -> Self:
        """Hash the training rows by their id, by the model's inputs, and by all their columns."""
        file_columns = plan.table.as_read().columns
        all_columns = [
            name
            for name, column in file_columns.items()
            if name not in plan.table.targets and not column.is_index
        ]
        # The id key includes the time, since one entity at two times is two different rows.
        candidates = [list(dict.fromkeys([*plan.ids, plan.time or plan.id]))] if plan.id else []
        candidates += (
            [plan.inputs] if set(all_columns) <= set(plan.inputs) else [plan.inputs, all_columns]
        )
        distinct = (
            _sort_distinct(
                map_batches(lambda part: hash_typed_rows(part, plan.booleans), rows[columns])
            )
            for columns in candidates
        )
        keys = [
            Key(columns, len(hashes) >= DISTINCTIVE * len(rows), hashes)
            for columns, hashes in zip(candidates, distinct, strict=True)
        ]
        groups = (
            np.unique(_hash_groups(rows, plan).dropna().to_numpy(np.uint64)) if plan.group else None
        )
        until = plan.gap and as_text(pd.Series(add_span(rows[plan.time], plan.gap)).max())
        return cls(keys, source, groups, until or None)

    @property
    def columns(self) -> list[str]:
        """List the columns that any key uses."""
        return list(dict.fromkeys(name for key in self.keys for name in key.columns))

    def keys_for(self, rows: pd.DataFrame, plan: Plan) -> list[Key]:
        """Return the keys that can recognise training rows among `rows` without false matches.

        That is the id, or else the sets of columns that tell the most rows apart. The list may be
        empty.
        """
        usable = [key for key in self.keys if key.is_distinctive and set(key.columns) <= set(rows)]
        if by_id := [key for key in usable[:1] if key.columns[0] == plan.id]:
            return by_id
        return [
            key for key in usable if len(key.hashes) == max(len(other.hashes) for other in usable)
        ]

    def holds(self, rows: pd.DataFrame, plan: Plan) -> np.ndarray:
        """Return a mask of the rows that the model was trained on."""
        is_learned = np.zeros(len(rows), bool)
        for key in self.keys_for(rows, plan):
            is_learned |= np.isin(hash_typed_rows(rows[key.columns], plan.booleans), key.hashes)
        if self.until and plan.time in rows:
            times = rows[plan.time]
            is_learned |= (
                times < parse_time(self.until, times.dtype.kind == "M", "gap")
            ).to_numpy()
        return is_learned

    def holds_group(self, rows: pd.DataFrame, plan: Plan) -> np.ndarray:
        """Return a mask of the rows whose value of split.group occurs in the training rows."""
        if self.groups is None or plan.group not in rows:
            return np.zeros(len(rows), bool)
        return np.asarray(_hash_groups(rows, plan).isin(self.groups), bool)

    def save(self, path: Path) -> None:
        """Write the keys and the hashes to an .npz file."""
        keys = [[key.columns, key.is_distinctive] for key in self.keys]
        metadata = np.array(json.dumps({"source": self.source, "keys": keys, "until": self.until}))
        hashes = {f"hashes_{number}": key.hashes for number, key in enumerate(self.keys)}
        groups = {} if self.groups is None else {"groups": self.groups}
        write_arrays(path, {"about": metadata} | hashes | groups)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the keys and the hashes from an .npz file."""
        with np.load(path) as arrays:
            metadata = json.loads(str(arrays["about"]))
            keys = [
                Key(columns, is_distinctive, arrays[f"hashes_{number}"])
                for number, (columns, is_distinctive) in enumerate(metadata["keys"])
            ]
            return cls(keys, metadata["source"], arrays.get("groups"), metadata.get("until"))


def _sort_distinct(hashes: np.ndarray) -> np.ndarray:
    """Sort the hashes in place, and return the distinct ones. `np.unique` takes far more memory."""
    hashes.sort()
    return np.asarray(hashes[np.append(True, hashes[1:] != hashes[:-1])[: len(hashes)]])


def _hash_groups(rows: pd.DataFrame, plan: Plan) -> pd.Series:
    """Hash each row's group. A row with no group has no hash."""
    keys = compute_group_keys(rows, plan.table, str(plan.group))
    hashes = pd.array(hash_typed_rows(keys.to_frame(), plan.booleans), "UInt64")
    return pd.Series(hashes).mask(keys.isna().to_numpy())


def hash_typed_rows(rows: pd.DataFrame, booleans: list[str]) -> np.ndarray:
    """Hash typed rows, ignoring how booleans are spelt and the last digits of fractions.

    A later export of the same rows may write those differently.
    """
    rows = rows.copy()
    for name, column in rows.items():
        if column.dtype.kind == "f":
            is_kept = (column % 1 == 0) | (column.abs() > np.finfo(np.float32).max)
            rows[name] = column.where(is_kept, column.mask(is_kept).astype(np.float32))
        elif name in booleans:
            truths = {
                value: TRUTH.get(label_key(value), value) for value in column.dropna().unique()
            }
            rows[name] = column.map(truths).astype("str")
    return np.asarray(compute_row_hashes(rows, (), None, ())["others"])
