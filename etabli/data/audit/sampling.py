"""The rows that the audit looks at: all of them, or a seeded sample of a streamed table."""

from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from etabli.data.audit.findings import Finding
from etabli.data.dataset import Dataset
from etabli.data.stored_table import StoredTable, choose_sample, iterate_batches, map_batches

FEWEST_ROWS = 10_000  # below this, the checks would miss what they find in memory
MOST_EXTREMES = 50
LEAST_VARIETY = 0.2  # the share of a sample's rows that have distinct values in a key
MOST_SHARE = 0.001  # a commoner value, such as a placeholder, does not tie rows together


class AuditedRows:
    """The part of a dataset that is audited, as a `dataset` in memory."""

    def __init__(self, whole: Dataset, group: str | None, seed: int) -> None:
        self.whole, self.dataset, self.is_audited = whole, whole, None
        if isinstance(rows := whole.rows, StoredTable):
            self.is_audited = _choose_related_rows(rows, whole.schema.targets, group, seed)
            self.dataset = self._read(self.is_audited)

    @property
    def notes(self) -> list[str]:
        """A note that says how many rows are audited, if those are not all."""
        if (count := len(self.dataset.rows)) == len(self.whole.rows):
            return []
        return [f"The audit looks at a sample of {count:,} rows, and its findings count those."]

    def with_extreme_targets(self) -> Dataset:
        """Return the audited dataset, with the rows that have the highest and lowest targets.

        A few placeholders there can ruin a regression, and a sample would seldom have one.
        """
        if self.is_audited is None:
            return self.dataset
        is_read = self.is_audited.copy()
        for name in self.dataset.schema.targets:
            if self.dataset.rows[name].dtype.kind == "f":
                values = pd.Series(self.whole.rows[name].to_numpy())
                for extremes in (values.nlargest(MOST_EXTREMES), values.nsmallest(MOST_EXTREMES)):
                    is_read[extremes.index] = True
        return self.dataset if (is_read == self.is_audited).all() else self._read(is_read)

    def _read(self, is_read: np.ndarray) -> Dataset:
        """Return the dataset of these rows of a streamed table, in memory."""
        test_rows = int(is_read[len(is_read) - self.whole.source.test_rows :].sum())
        source = self.whole.source.model_copy(update={"test_rows": test_rows})
        rows = cast(StoredTable, self.whole.rows).iloc[is_read].read()
        return replace(self.whole, rows=rows, source=source)

    def locate(self, positions: np.ndarray) -> np.ndarray | slice:
        """Return the places in `positions` of the rows that are audited."""
        return (
            slice(None) if self.is_audited is None else np.flatnonzero(self.is_audited[positions])
        )

    def at(self, positions: np.ndarray) -> pd.DataFrame:
        """Return the audited rows among those at these positions of the whole dataset."""
        if self.is_audited is not None:
            audited = positions[self.locate(positions)]
            positions = np.searchsorted(np.flatnonzero(self.is_audited), audited)
        return self.dataset.rows.iloc[positions]

    def confirm(self, findings: list[Finding], positions: np.ndarray) -> list[Finding]:
        """Drop the findings of columns that are constant in the sample, but not in these rows."""
        if self.is_audited is None:
            return findings

        def is_constant(name: str) -> bool:
            """Return whether the column has one value in all the rows."""
            values = []
            for rows in iterate_batches(self.whole.rows[[name]].iloc[positions]):
                values.append(rows[name].drop_duplicates())
            return pd.concat(values).nunique(dropna=False) == 1

        return [one for one in findings if one.kind != "constant" or is_constant(str(one.column))]


def _choose_related_rows(
    rows: StoredTable, targets: list[str], group: str | None, seed: int
) -> np.ndarray:
    """Return a mask of a sample that keeps together the rows that share a key.

    A sample that is drawn row by row would seldom have two rows of one customer, or both copies of
    a row, and the audit would miss them. The key is a varied column whose values repeat.
    """
    is_drawn = np.zeros(len(rows), bool)
    is_drawn[choose_sample(rows, max(rows.sample_rows, FEWEST_ROWS))] = True
    if is_drawn.all():
        return is_drawn
    sample, ranks = rows.iloc[is_drawn].read(), {}
    for name, column in sample.drop(columns=targets).items():
        if LEAST_VARIETY * len(sample) <= (distinct := column.nunique()) < column.count():
            is_name = column.dtype == "str" or (column.dtype.kind == "f" and not (column % 1).any())
            ranks[str(name)] = name == group, is_name, distinct
    if not ranks:
        return is_drawn
    shares = sample[key := max(ranks, key=ranks.__getitem__)].value_counts(normalize=True)
    common = shares.index[shares > max(MOST_SHARE, 50 / len(sample))]
    salt, share = np.uint64(seed), len(sample) / len(rows)

    def judge(batch: pd.DataFrame) -> np.ndarray:
        """Return 1 for a row whose key is drawn, 0 for another, and -1 for a row with no key."""
        hashes = pd.util.hash_pandas_object(batch[key], index=False).to_numpy()
        is_chosen = (pd.util.hash_array(hashes ^ salt) / 2**64 < share).astype(np.int8)
        return np.where(batch[key].isna() | batch[key].isin(common), np.int8(-1), is_chosen)

    verdicts = map_batches(judge, rows[[key]])
    return np.where(verdicts < 0, is_drawn, verdicts > 0)
