"""Profiles of clusters, in the user's own units, categories and words."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.phrases import format_number
from etabli.data.encoders.blocks import TextBlock
from etabli.data.free_form import FREE_FORM, measure_cell_sizes
from etabli.data.value_bands import MISSING
from etabli.settings.sections import ColumnType

TOP_WORDS, MOST_WORDS, TYPICAL_ROWS = 8, 5_000, 3
WIDEST_SPREAD_OF_A_SHARE = 0.5


def profile_clusters(
    rows: pd.DataFrame, types: dict[str, ColumnType], clusters: np.ndarray
) -> dict[str, Any]:
    """Return each cluster's typical value in each column, and how it differs from all rows.

    The columns that separate the clusters most come first.
    """
    names, sizes = np.unique(clusters, return_counts=True)
    members = [clusters == name for name in names]
    columns = {
        name: _describe_column(rows[name], type_, members)
        for name, type_ in types.items()
        if type_ != "array"
    }
    ranked = sorted(columns, key=lambda name: -float(np.square(columns[name]["shifts"]) @ sizes))
    return {"clusters": names, "sizes": sizes, "columns": {name: columns[name] for name in ranked}}


def _describe_column(
    column: pd.Series, type_: ColumnType, members: list[np.ndarray]
) -> dict[str, Any]:
    """Return each cluster's typical value in one column, and its standardised shift.

    The typical value is the median, the commonest category or the top words. Graphs, trees and
    molecules are described by their sizes. `members` has a mask of rows for each cluster.
    """
    if type_ == "text":
        return {
            "values": _find_top_words(column, members),
            "shifts": [0.0] * len(members),
            "is_text": True,
        }
    if type_ in FREE_FORM:
        description = _describe_column(measure_cell_sizes(column, type_), "number", members)
        return description | {
            "values": [f"{size} {FREE_FORM[type_]}" for size in description["values"]]
        }
    if type_ in ("number", "date"):
        medians = [column[mask].median() for mask in members]
        values = [
            "–"
            if pd.isna(median)
            else f"{median:%Y-%m-%d}"
            if type_ == "date"
            else _format_number(median)
            for median in medians
        ]
        spread = column.std()
        shifts = [
            (column[mask].mean() - column.mean()) / spread if spread else 0 for mask in members
        ]
    else:
        column = column.fillna(MISSING)
        overall_shares = column.value_counts(normalize=True)
        modes = [next(iter(column[mask].value_counts(normalize=True).items())) for mask in members]
        values = [f"{label} ({share:.0%})" for label, share in modes]
        shifts = [
            (share - overall_shares[label]) / WIDEST_SPREAD_OF_A_SHARE for label, share in modes
        ]
    return {
        "values": values,
        "shifts": np.nan_to_num(np.array(shifts, float)).round(3),
        "is_text": False,
    }


def _format_number(value: float) -> str:
    """Format a number with four significant digits, or as the report does if it is large."""
    return f"{value:.4g}" if abs(value) < 10_000 else format_number(value)


def _find_top_words(column: pd.Series, members: list[np.ndarray]) -> list[str]:
    """Return, for each cluster, the words that are frequent in it and rarer elsewhere."""
    block = TextBlock(column, MOST_WORDS)
    weights = block.transform(column)
    overall = np.asarray(weights.mean(axis=0)).ravel() + 1e-12
    tops = []
    for mask in members:
        in_cluster = np.asarray(weights[mask].mean(axis=0)).ravel()
        distinctiveness = in_cluster * np.log((in_cluster + 1e-12) / overall)
        best = [
            index
            for index in np.argsort(-distinctiveness, kind="stable")[:TOP_WORDS]
            if distinctiveness[index] > 0
        ]
        tops.append(", ".join(block.words[index] for index in best))
    return tops


def find_typical_rows(matrix: Any, clusters: np.ndarray) -> np.ndarray:
    """Return the places of the few distinct rows that are most like their cluster's mean.

    Likeness is the cosine. By distance, an empty text would be the nearest to every mean.
    """
    from sklearn.preprocessing import normalize

    matrix, places = normalize(matrix), []
    for cluster in np.unique(clusters):
        members = np.flatnonzero(clusters == cluster)
        likeness = matrix[members] @ np.asarray(matrix[members].mean(axis=0)).ravel()
        _, distinct = np.unique(-likeness.round(9), return_index=True)
        places.append(members[distinct[:TYPICAL_ROWS]])
    return np.concatenate(places)
