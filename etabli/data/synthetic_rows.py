"""Synthetic rows distributed like the training rows, as the background for explanations."""

from collections import Counter

import numpy as np
import pandas as pd

from etabli.data.partition import sample_indices
from etabli.settings.sections import ColumnType

SEED = 0  # Fixed, so that explanations do not change with the study's seed.
MOST_CELLS, FEWEST_ROWS, MOST_ROWS, MOST_STUDIED_ROWS = 200_000, 50, 400, 2_000
FEWEST_TEXTS, MOST_WORDS = 5, 200  # A word that occurs in fewer texts is never drawn.


def draw_synthetic_rows(rows: pd.DataFrame, types: dict[str, ColumnType]) -> pd.DataFrame:
    """Draw rows from a Gaussian copula, keeping the columns' quantiles and rank correlations.

    Texts are replaced by random common words.
    """
    rng = np.random.default_rng(SEED)
    size = int(np.clip(MOST_CELLS // len(types), FEWEST_ROWS, MOST_ROWS))
    rows = rows.iloc[sample_indices(len(rows), MOST_STUDIED_ROWS, SEED)]
    # Random weighted sums of the centred ranks have the same covariance as the ranks, so the
    # covariance matrix of all the columns never needs to be built.
    mixing, columns = rng.standard_normal((size, len(rows))), {}
    quantiles = ((np.arange(size) + 0.5) * len(rows) / size).astype(int)
    for name, type_ in types.items():
        column = rows[name].reset_index(drop=True)
        ranks = column.rank(na_option="bottom").to_numpy(float)
        drawn = np.einsum("ij,j->i", mixing, ranks - ranks.mean()).round(3)
        drawn_ranks = drawn.argsort(kind="stable").argsort()
        values = column.iloc[ranks.argsort(kind="stable")[quantiles[drawn_ranks]]].reset_index(
            drop=True
        )
        columns[name] = _draw_synthetic_texts(values, column, rng) if type_ == "text" else values
    return pd.DataFrame(columns)


def _draw_synthetic_texts(
    templates: pd.Series, texts: pd.Series, rng: np.random.Generator
) -> pd.Series:
    """Replace each text of `templates` by as many words, drawn from those common in `texts`."""
    counts = Counter(word for text in texts.dropna() for word in dict.fromkeys(text.split()))
    common = {word: count for word, count in counts.items() if count >= FEWEST_TEXTS} or {"": 1}
    words, shares = np.array(list(common), object), np.array(list(common.values()), float)
    lengths = templates.str.split().str.len().clip(upper=MOST_WORDS)
    drawn = lengths.map(
        lambda length: " ".join(rng.choice(words, int(length), p=shares / shares.sum())), "ignore"
    )
    return drawn.astype("str")
