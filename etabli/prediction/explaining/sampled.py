"""Shapley values of any model, from its answers to rows that mix a row with a background row.

shap plays one game for each background row, whose players are the user's columns and whose outputs
are the rows to explain. Every row so meets the same orders of columns, whichever rows come with it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shap

from etabli.models.capabilities import takes_graphs, takes_raw
from etabli.models.fitted import Fitted, weighted_mean

MOST_ENUMERATED_COLUMNS = 5  # all their subsets cost little more than an order and its reverse
CELLS_AT_ONCE = 4_000_000

Mixes = Callable[[np.ndarray, int], np.ndarray]  # from masks and a background row, to outputs


@dataclass
class Sampled:
    parts: list[tuple[Fitted, float]]
    finish: Callable[[np.ndarray], np.ndarray]  # from their weighted sum, to a column a class
    background: pd.DataFrame
    seed: int

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        return self._summed([fitted.outputs(rows) for fitted, _ in self.parts])

    def _summed(self, outputs: list[np.ndarray]) -> np.ndarray:
        return self.finish(weighted_mean(outputs, [weight for _, weight in self.parts]))

    def contributions(self, rows: pd.DataFrame, classes: np.ndarray) -> np.ndarray:
        """By row and column, to the output that `classes` names for each row."""
        mixers, count = [self._mixes(fitted, rows) for fitted, _ in self.parts], rows.shape[1]
        width = max(count if f.encoder.is_sparse else f.encoder.width for f, _ in self.parts)
        options = {"batch_size": max(CELLS_AT_ONCE // (width * len(rows)), 1), "silent": True}
        total = np.zeros((count, len(rows)))
        for other in range(len(self.background)):

            def game(masks: np.ndarray, other: int = other) -> np.ndarray:
                outputs = self._summed([mixes(masks, other) for mixes in mixers])
                return outputs.reshape(len(masks), len(rows), -1)[:, np.arange(len(rows)), classes]

            with _own_generator():
                if count <= MOST_ENUMERATED_COLUMNS:
                    found = shap.ExactExplainer(game, _as_row)(np.ones((1, count)), **options)
                else:
                    explainer = shap.PermutationExplainer(game, _as_row, seed=self.seed + other)
                    found = explainer(np.ones((1, count)), max_evals=2 * count + 1, **options)
            total += found.values.reshape(total.shape)
        return total.T / len(self.background)

    def _mixes(self, fitted: Fitted, rows: pd.DataFrame) -> Mixes:
        sources = fitted.encoder.source_columns_
        is_raw = fitted.reads_cells or takes_raw(fitted.estimator) or takes_graphs(fitted.estimator)
        if None in sources or fitted.encoder.is_sparse or is_raw:
            both = pd.concat([rows, self.background])

            def of_cells(masks: np.ndarray, other: int) -> np.ndarray:
                taken = np.where(masks[:, None], np.arange(len(rows))[:, None], len(rows) + other)
                pairs = zip(both.items(), taken.reshape(-1, both.shape[1]).T, strict=True)
                return fitted.outputs(pd.DataFrame({n: c.array.take(i) for (n, c), i in pairs}))

            return of_cells
        # Each column is encoded on its own, so encoded rows can be mixed just as well.
        own, others = fitted.encode(rows), fitted.encode(self.background)
        column_of = rows.columns.get_indexer(sources)

        def of_features(masks: np.ndarray, other: int) -> np.ndarray:
            mixed = np.where(masks[:, None, column_of], own, others[other])
            return fitted.outputs_of(mixed.reshape(-1, len(column_of)))

        return of_features


def _as_row(mask: np.ndarray, _: np.ndarray) -> np.ndarray:
    return mask[None].astype(bool)


@contextmanager
def _own_generator() -> Iterator[None]:
    """shap seeds NumPy's global one, which is the caller's."""
    state = np.random.get_state()
    try:
        yield
    finally:
        np.random.set_state(state)
