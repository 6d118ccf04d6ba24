"""Runs of letters within words, by which `unfunny` is near `funny`, and `Mgr.` near `Manager`."""

from collections import Counter
from typing import Any

import pandas as pd

SHORTEST, LONGEST, FEWEST_ROWS = 3, 5, 3


def _runs(word: str) -> list[str]:
    word = f" {word} "
    sizes = range(SHORTEST, LONGEST + 1)
    return [word[at : at + size] for size in sizes for at in range(len(word) - size + 1)]


def _counts(cells: list[list[str]], vocabulary: list[str]) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(analyzer=iter, vocabulary=vocabulary).transform(cells)


class SpellingBlock:
    """TF-IDF of character n-grams. Each distinct word is taken apart once."""

    def __init__(self, column: pd.Series, most: int) -> None:
        from sklearn.feature_extraction.text import TfidfTransformer

        rows = Counter[str]()
        for word, count in Counter(w for cell in self._words(column) for w in set(cell)).items():
            rows.update(dict.fromkeys(_runs(word), count))
        common = sorted((-count, run) for run, count in rows.items() if count >= FEWEST_ROWS)
        self.runs = sorted(run for _, run in common[:most])
        self.likelihood = ["multinomial"] * len(self.runs)
        if self.runs:
            self.weights = TfidfTransformer(sublinear_tf=True).fit(self._counted(column))

    @property
    def suffixes(self) -> list[str]:
        return [f"_…{run}…".replace("… ", "").replace(" …", "") for run in self.runs]

    @staticmethod
    def _words(column: pd.Series) -> list[list[str]]:
        return [cell.lower().split() for cell in column.fillna("")]

    def _counted(self, column: pd.Series) -> Any:
        cells = self._words(column)
        words = sorted({word for cell in cells for word in cell}) or [""]
        return _counts(cells, words) @ _counts(list(map(_runs, words)), self.runs)

    def transform(self, column: pd.Series) -> Any:
        from scipy import sparse

        if not self.runs:
            return sparse.csr_matrix((len(column), 0))
        return self.weights.transform(self._counted(column))
