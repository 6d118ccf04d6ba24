"""The encoding of node or edge attributes, as categories or as numbers."""

import numpy as np
import pandas as pd

MOST_WHOLE_LABELS = 100  # integers with more distinct values are numeric only, not categorical


class Attributes:
    """The categories and the scales of attributes, learned from the training graphs.

    An integer attribute with few distinct values may be categorical or numeric, so it is encoded as
    both. A constant attribute is left out.
    """

    def __init__(self, table: pd.DataFrame, most_labels: int) -> None:
        self.labels: dict[str, list[str]] = {}  # each attribute's categories, commonest first
        self.scales: dict[str, tuple[float, float]] = {}
        for name, column in (
            (str(name), raw_column.dropna()) for name, raw_column in table.items()
        ):
            counts = column.value_counts(sort=False)
            if len(counts) + (len(column) < len(table)) < 2:
                continue
            numbers = pd.to_numeric(counts.index, errors="coerce")
            is_number = not any(isinstance(value, str) for value in counts.index)
            if is_number:
                values = column.to_numpy(float)
                self.scales[name] = float(values.mean()), float(values.std()) or 1.0
            if not is_number or (len(counts) <= MOST_WHOLE_LABELS and (numbers % 1 == 0).all()):
                counts = counts.groupby(counts.index.map(str)).sum()
                ranked = counts[counts > 1].sort_values(ascending=False, kind="stable")
                self.labels[name] = ranked.index[:most_labels].tolist()

    def codes(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return an integer code for each value of each categorical attribute.

        The code is 0 for a missing value and 1 for an unknown category. Known categories are
        numbered from 2, the commonest first.
        """
        columns = {}
        for name, categories in self.labels.items():
            codes, distinct = pd.factorize(table.reindex(columns=[name])[name])
            ranks = pd.Index(categories, dtype=object).get_indexer(
                pd.Index(list(map(str, distinct)))
            )
            columns[name] = np.append(ranks + 2, 0)[codes]
        return pd.DataFrame(columns, table.index, dtype=int)

    def numbers(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the numeric attributes in their own units, with NaN for a missing value."""
        chosen = table.reindex(columns=list(self.scales))
        return chosen.apply(pd.to_numeric, errors="coerce").astype(float)

    def standardised(self, table: pd.DataFrame) -> np.ndarray:
        """Return the numeric attributes as z-scores within ±1000, with 0 for a missing value."""
        means, spreads = np.reshape(list(self.scales.values()), (-1, 2)).T
        return np.nan_to_num((self.numbers(table).to_numpy() - means) / spreads).clip(-1e3, 1e3)
