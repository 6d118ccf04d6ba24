"""Each column's distribution in real and in synthetic rows."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.data.value_bands import MISSING
from etabli.settings.sections import ColumnType

MOST_COLUMNS, MOST_CATEGORIES, BINS = 16, 8, 20


def compare_marginals(
    real: pd.DataFrame, synthetic: pd.DataFrame, types: dict[str, ColumnType]
) -> dict[str, Any]:
    """Return the real and synthetic distributions of the first few columns that vary."""
    shown = [name for name, type_ in types.items() if type_ != "array" and real[name].nunique() > 1]
    return {name: _compute_shares(real[name], synthetic[name]) for name in shown[:MOST_COLUMNS]}


def _compute_shares(real: pd.Series, synthetic: pd.Series) -> dict[str, Any]:
    """Return the share of real and of synthetic rows in each bin, or in each common category."""
    sides = {"real": real, "synthetic": synthetic}
    if real.dtype.kind == "M":
        sides = {
            name: column.dt.year + column.dt.day_of_year / 366 for name, column in sides.items()
        }
    if real.dtype.kind in "fM":
        edges = np.histogram_bin_edges(sides["real"].dropna(), BINS)
        return {"edges": edges} | {
            n: np.histogram(column.dropna(), edges)[0] / len(column) for n, column in sides.items()
        }
    counts = {
        name: column.fillna(MISSING).value_counts(normalize=True) for name, column in sides.items()
    }
    labels = counts["real"].index[:MOST_CATEGORIES]
    return {"labels": labels} | {
        name: shares.reindex(labels, fill_value=0) for name, shares in counts.items()
    }
