"""Shapley values of any model, from its predictions for mixtures of a row and a background row.

shap solves one cooperative game for each background row. Its players are the user's columns, and it
has one output for each row to explain. Every row therefore gets the same permutations of the
columns, whichever other rows are in its batch.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shap

from etabli.models.capabilities import takes_graphs, takes_raw
from etabli.models.fitted import Fitted, weighted_mean

MOST_ENUMERATED_COLUMNS = 5  # all their subsets cost little more than a permutation and its reverse
CELLS_AT_ONCE = 4_000_000

# A function from column masks and the number of a background row to the model's outputs.
Mixes = Callable[[np.ndarray, int], np.ndarray]


@dataclass
class Sampled:
    """A model-agnostic SHAP explainer for a weighted sum of fits."""

    parts: list[tuple[Fitted, float]]
    finish: Callable[[np.ndarray], np.ndarray]  # turns their weighted sum into one column per class
    background: pd.DataFrame
    seed: int

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the scores of the weighted fits for these rows, with one column for each class."""
        return self._combine_outputs([fitted.outputs(rows) for fitted, _ in self.parts])

    def _combine_outputs(self, outputs: list[np.ndarray]) -> np.ndarray:
        """Combine the outputs of the fits into scores, with one column for each class."""
        return self.finish(weighted_mean(outputs, [weight for _, weight in self.parts]))

    def contributions(self, rows: pd.DataFrame, classes: np.ndarray) -> np.ndarray:
        """Return the Shapley values, with the shape (rows, columns).

        `classes` gives the output to explain for each row.
        """
        mixers, count = [self._make_mixer(fitted, rows) for fitted, _ in self.parts], rows.shape[1]
        width = max(count if f.encoder.is_sparse else f.encoder.width for f, _ in self.parts)
        options = {"batch_size": max(CELLS_AT_ONCE // (width * len(rows)), 1), "silent": True}
        total = np.zeros((count, len(rows)))
        for background_row in range(len(self.background)):

            def game(masks: np.ndarray, background_row: int = background_row) -> np.ndarray:
                """Return every row's score for each mask of columns."""
                outputs = self._combine_outputs([mixes(masks, background_row) for mixes in mixers])
                return outputs.reshape(len(masks), len(rows), -1)[:, np.arange(len(rows)), classes]

            with _preserving_random_state():
                if count <= MOST_ENUMERATED_COLUMNS:
                    explanation = shap.ExactExplainer(game, _pass_mask_through)(
                        np.ones((1, count)), **options
                    )
                else:
                    explainer = shap.PermutationExplainer(
                        game, _pass_mask_through, seed=self.seed + background_row
                    )
                    explanation = explainer(np.ones((1, count)), max_evals=2 * count + 1, **options)
            total += explanation.values.reshape(total.shape)
        return total.T / len(self.background)

    def _make_mixer(self, fitted: Fitted, rows: pd.DataFrame) -> Mixes:
        """Return a function that predicts for mixtures of these rows and a background row.

        A mixture takes a column from the row where its mask is true, and from the background row
        elsewhere.
        """
        sources = fitted.encoder.source_columns_
        is_raw = fitted.reads_cells or takes_raw(fitted.estimator) or takes_graphs(fitted.estimator)
        if None in sources or fitted.encoder.is_sparse or is_raw or fitted.exposure:
            both = pd.concat([rows, self.background])

            def of_cells(masks: np.ndarray, background_row: int) -> np.ndarray:
                """Mix the typed rows, then encode them and predict."""
                taken = np.where(
                    masks[:, None], np.arange(len(rows))[:, None], len(rows) + background_row
                )
                pairs = zip(both.items(), taken.reshape(-1, both.shape[1]).T, strict=True)
                return fitted.outputs(pd.DataFrame({n: c.array.take(i) for (n, c), i in pairs}))

            return of_cells
        # Each column is encoded separately, so mixing the encoded rows gives the same result.
        encoded_rows, encoded_background = fitted.encode(rows), fitted.encode(self.background)
        column_of = rows.columns.get_indexer(sources)

        def of_features(masks: np.ndarray, background_row: int) -> np.ndarray:
            """Mix the encoded rows, then predict."""
            mixed = np.where(
                masks[:, None, column_of], encoded_rows, encoded_background[background_row]
            )
            return fitted.outputs_of(mixed.reshape(-1, len(column_of)))

        return of_features


def _pass_mask_through(mask: np.ndarray, _: np.ndarray) -> np.ndarray:
    """Return the mask itself as a boolean row. As shap's masker, this passes masks to the game."""
    return mask[None].astype(bool)


@contextmanager
def _preserving_random_state() -> Iterator[None]:
    """Restore NumPy's global random state after the block, since shap seeds it."""
    state = np.random.get_state()
    try:
        yield
    finally:
        np.random.set_state(state)
