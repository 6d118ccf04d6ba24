"""Which rows a model learned from, as hashes: enough to know one again, and never the row."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from etabli.data.partition import write_arrays
from etabli.data.plan import Plan
from etabli.data.row_hashes import row_hashes
from etabli.data.rows import group_keys
from etabli.data.tables.columns.labels import TRUTH, label_key

DISTINCTIVE = 0.9  # the share of distinct rows from which columns are taken to tell rows apart


@dataclass
class Key:
    columns: list[str]
    is_distinctive: bool
    hashes: np.ndarray  # sorted


@dataclass
class LearnedRows:
    """The target is in no key: a row whose label was corrected is still the same row."""

    keys: list[Key]  # from the narrowest to the widest
    source: str  # a digest of the files that held them
    groups: np.ndarray | None = None  # the sorted hashes of their values of split.group

    @classmethod
    def of(cls, rows: pd.DataFrame, plan: Plan, source: str) -> Self:
        read = plan.table.as_read().columns
        every = [n for n, one in read.items() if n not in plan.table.targets and not one.is_index]
        # One entity at two times makes two rows.
        candidates = [list(dict.fromkeys([plan.id, plan.time or plan.id]))] if plan.id else []
        candidates += [plan.inputs] if set(every) <= set(plan.inputs) else [plan.inputs, every]
        distinct = (np.unique(typed_hashes(rows[columns], plan.booleans)) for columns in candidates)
        keys = [
            Key(columns, len(hashes) >= DISTINCTIVE * len(rows), hashes)
            for columns, hashes in zip(candidates, distinct, strict=True)
        ]
        groups = (
            np.unique(_group_hashes(rows, plan).dropna().to_numpy(np.uint64))
            if plan.group
            else None
        )
        return cls(keys, source, groups)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for key in self.keys for name in key.columns))

    def keys_for(self, rows: pd.DataFrame, plan: Plan) -> list[Key]:
        """Choose the keys that know a learned row, and take no row for one that only looks alike.

        That is the id, or else the columns that tell the most rows apart. The list may be empty.
        """
        usable = [k for k in self.keys if k.is_distinctive and set(k.columns) <= set(rows)]
        if by_id := [key for key in usable[:1] if key.columns[0] == plan.id]:
            return by_id
        return [key for key in usable if len(key.hashes) == max(len(k.hashes) for k in usable)]

    def holds(self, rows: pd.DataFrame, plan: Plan) -> np.ndarray:
        found = np.zeros(len(rows), bool)
        for key in self.keys_for(rows, plan):
            found |= np.isin(typed_hashes(rows[key.columns], plan.booleans), key.hashes)
        return found

    def holds_group(self, rows: pd.DataFrame, plan: Plan) -> np.ndarray:
        """Mark the rows whose split.group the model learned from."""
        if self.groups is None or plan.group not in rows:
            return np.zeros(len(rows), bool)
        return np.asarray(_group_hashes(rows, plan).isin(self.groups), bool)

    def save(self, path: Path) -> None:
        keys = [[key.columns, key.is_distinctive] for key in self.keys]
        about = np.array(json.dumps({"source": self.source, "keys": keys}))
        hashes = {f"hashes_{number}": key.hashes for number, key in enumerate(self.keys)}
        groups = {} if self.groups is None else {"groups": self.groups}
        write_arrays(path, {"about": about} | hashes | groups)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            about = json.loads(str(arrays["about"]))
            keys = [
                Key(columns, is_distinctive, arrays[f"hashes_{number}"])
                for number, (columns, is_distinctive) in enumerate(about["keys"])
            ]
            return cls(keys, about["source"], arrays.get("groups"))


def _group_hashes(rows: pd.DataFrame, plan: Plan) -> pd.Series:
    """Hash each row's group. A row with no group has no hash."""
    keys = group_keys(rows, plan.table, str(plan.group))
    hashes = pd.array(typed_hashes(keys.to_frame(), plan.booleans), "UInt64")
    return pd.Series(hashes).mask(keys.isna().to_numpy())


def typed_hashes(rows: pd.DataFrame, booleans: list[str]) -> np.ndarray:
    """Alike however a later export writes a yes, or the last digits of a fraction."""
    rows = rows.copy()
    for name, column in rows.items():
        if column.dtype.kind == "f":
            is_kept = (column % 1 == 0) | (column.abs() > np.finfo(np.float32).max)
            rows[name] = column.where(is_kept, column.mask(is_kept).astype(np.float32))
        elif name in booleans:
            truths = {one: TRUTH.get(label_key(one), one) for one in column.dropna().unique()}
            rows[name] = column.map(truths).astype("str")
    return np.asarray(row_hashes(rows, (), None, None)["others"])
