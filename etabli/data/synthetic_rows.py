"""Made-up rows that are spread as the training rows are, for explanations to start from."""

from collections import Counter

import numpy as np
import pandas as pd

from etabli.data.partition import sample_indices
from etabli.settings.sections import ColumnType

SEED = 0  # its own, so that the study's seed changes no explanation
MOST_CELLS, FEWEST_ROWS, MOST_ROWS, MOST_STUDIED_ROWS = 200_000, 50, 400, 2_000
FEWEST_TEXTS, MOST_WORDS = 5, 200  # a word of fewer texts is never drawn


def synthetic_rows(rows: pd.DataFrame, types: dict[str, ColumnType]) -> pd.DataFrame:
    """Draw from a Gaussian copula: columns keep their quantiles and their rank correlations."""
    rng = np.random.default_rng(SEED)
    size = int(np.clip(MOST_CELLS // len(types), FEWEST_ROWS, MOST_ROWS))
    rows = rows.iloc[sample_indices(len(rows), MOST_STUDIED_ROWS, SEED)]
    # Random sums of the centred ranks have their covariance, with no matrix of all pairs.
    mixing, columns = rng.standard_normal((size, len(rows))), {}
    quantiles = ((np.arange(size) + 0.5) * len(rows) / size).astype(int)
    for name, type_ in types.items():
        column = rows[name].reset_index(drop=True)
        ranks = column.rank(na_option="bottom").to_numpy(float)
        drawn = np.einsum("ij,j->i", mixing, ranks - ranks.mean()).round(3)
        places = drawn.argsort(kind="stable").argsort()
        values = column.iloc[ranks.argsort(kind="stable")[quantiles[places]]].reset_index(drop=True)
        columns[name] = _made_up_texts(values, column, rng) if type_ == "text" else values
    return pd.DataFrame(columns)


def _made_up_texts(like: pd.Series, texts: pd.Series, rng: np.random.Generator) -> pd.Series:
    """Replace each text by as many common words, drawn at random."""
    counts = Counter(word for text in texts.dropna() for word in dict.fromkeys(text.split()))
    common = {word: count for word, count in counts.items() if count >= FEWEST_TEXTS} or {"": 1}
    words, shares = np.array(list(common), object), np.array(list(common.values()), float)
    lengths = like.str.split().str.len().clip(upper=MOST_WORDS)
    drawn = lengths.map(
        lambda n: " ".join(rng.choice(words, int(n), p=shares / shares.sum())), "ignore"
    )
    return drawn.astype("str")
