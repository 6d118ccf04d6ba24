"""Which attributes of nodes, or of edges, are labels and which are numbers."""

import numpy as np
import pandas as pd

MOST_WHOLE_LABELS = 100  # whole numbers with more values are only quantities


class Attributes:
    """Learned from the training graphs. Whole numbers of few values may be either, so are both."""

    def __init__(self, table: pd.DataFrame, most_labels: int) -> None:
        self.labels: dict[str, list[str]] = {}  # the commonest first
        self.scales: dict[str, tuple[float, float]] = {}
        for name, column in ((str(name), one.dropna()) for name, one in table.items()):
            counts = column.value_counts(sort=False)
            if len(counts) + (len(column) < len(table)) < 2:
                continue
            numbers = pd.to_numeric(counts.index, errors="coerce")
            is_number = not any(isinstance(one, str) for one in counts.index)
            if is_number:
                values = column.to_numpy(float)
                self.scales[name] = float(values.mean()), float(values.std()) or 1.0
            if not is_number or (len(counts) <= MOST_WHOLE_LABELS and (numbers % 1 == 0).all()):
                counts = counts.groupby(counts.index.map(str)).sum()
                ranked = counts[counts > 1].sort_values(ascending=False, kind="stable")
                self.labels[name] = ranked.index[:most_labels].tolist()

    def codes(self, table: pd.DataFrame) -> pd.DataFrame:
        """For each label 0 where there is none, 1 where it is unknown, and its rank from 2."""
        columns = {}
        for name, known in self.labels.items():
            codes, distinct = pd.factorize(table.reindex(columns=[name])[name])
            ranks = pd.Index(known, dtype=object).get_indexer(pd.Index(list(map(str, distinct))))
            columns[name] = np.append(ranks + 2, 0)[codes]
        return pd.DataFrame(columns, table.index, dtype=int)

    def numbers(self, table: pd.DataFrame) -> pd.DataFrame:
        """In their own units, with NaN for a gap."""
        chosen = table.reindex(columns=list(self.scales))
        return chosen.apply(pd.to_numeric, errors="coerce").astype(float)

    def standardised(self, table: pd.DataFrame) -> np.ndarray:
        means, spreads = np.reshape(list(self.scales.values()), (-1, 2)).T
        return np.nan_to_num((self.numbers(table).to_numpy() - means) / spreads).clip(-1e3, 1e3)
