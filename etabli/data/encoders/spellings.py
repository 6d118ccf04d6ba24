"""Character n-grams, which make `unfunny` similar to `funny`, and `Mgr.` to `Manager`."""

from collections import Counter
from typing import Any

import pandas as pd

SHORTEST, LONGEST, FEWEST_ROWS = 3, 5, 3


def _list_ngrams(word: str) -> list[str]:
    """List the character n-grams of a word, after padding it with a space on each side."""
    word = f" {word} "
    sizes = range(SHORTEST, LONGEST + 1)
    return [word[start : start + size] for size in sizes for start in range(len(word) - size + 1)]


def _count_tokens(cells: list[list[str]], vocabulary: list[str]) -> Any:
    """Return a sparse matrix that counts each vocabulary item in each list of tokens."""
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(analyzer=iter, vocabulary=vocabulary).transform(cells)


class SpellingBlock:
    """TF-IDF of character n-grams. For speed, each distinct word is split only once."""

    def __init__(self, column: pd.Series, most: int) -> None:
        from sklearn.feature_extraction.text import TfidfTransformer

        ngram_counts = Counter[str]()
        for word, count in Counter(
            word for cell in self._split_words(column) for word in set(cell)
        ).items():
            ngram_counts.update(dict.fromkeys(_list_ngrams(word), count))
        common = sorted(
            (-count, ngram) for ngram, count in ngram_counts.items() if count >= FEWEST_ROWS
        )
        self.runs = sorted(ngram for _, ngram in common[:most])
        self.likelihood = ["multinomial"] * len(self.runs)
        if self.runs:
            self.weights = TfidfTransformer(sublinear_tf=True).fit(self._count_ngrams(column))

    @property
    def suffixes(self) -> list[str]:
        """Return the name suffix of each n-gram, with `…` where the word may continue."""
        return [f"_…{ngram}…".replace("… ", "").replace(" …", "") for ngram in self.runs]

    @staticmethod
    def _split_words(column: pd.Series) -> list[list[str]]:
        """Split each cell into lower-case words at whitespace."""
        return [cell.lower().split() for cell in column.fillna("")]

    def _count_ngrams(self, column: pd.Series) -> Any:
        """Return a sparse matrix that counts each known n-gram in each cell."""
        cells = self._split_words(column)
        words = sorted({word for cell in cells for word in cell}) or [""]
        return _count_tokens(cells, words) @ _count_tokens(
            list(map(_list_ngrams, words)), self.runs
        )

    def transform(self, column: pd.Series) -> Any:
        """Return the sparse TF-IDF matrix of the cells' n-grams."""
        from scipy import sparse

        if not self.runs:
            return sparse.csr_matrix((len(column), 0))
        return self.weights.transform(self._count_ngrams(column))
