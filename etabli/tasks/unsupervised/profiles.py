"""What the rows of each cluster are like, in the user's own units, categories and words."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.phrases import figure
from etabli.data.encoders.blocks import TextBlock
from etabli.data.free_form import FREE_FORM, sizes_of
from etabli.data.value_bands import MISSING
from etabli.settings.sections import ColumnType

TOP_WORDS, MOST_WORDS = 8, 5_000
WIDEST_SPREAD_OF_A_SHARE = 0.5


def profiles(
    rows: pd.DataFrame, types: dict[str, ColumnType], clusters: np.ndarray
) -> dict[str, Any]:
    """For each column and cluster, its typical value and how far that is from the whole's.

    The columns that tell the clusters apart most come first.
    """
    names, sizes = np.unique(clusters, return_counts=True)
    members = [clusters == name for name in names]
    columns = {
        name: _describe(rows[name], type_, members)
        for name, type_ in types.items()
        if type_ != "array"
    }
    ranked = sorted(columns, key=lambda name: -float(np.square(columns[name]["shifts"]) @ sizes))
    return {"clusters": names, "sizes": sizes, "columns": {name: columns[name] for name in ranked}}


def _describe(column: pd.Series, type_: ColumnType, members: list[np.ndarray]) -> dict[str, Any]:
    if type_ == "text":
        return {
            "values": _top_words(column, members),
            "shifts": [0.0] * len(members),
            "is_text": True,
        }
    if type_ in FREE_FORM:
        found = _describe(sizes_of(column, type_), "number", members)
        return found | {"values": [f"{one} {FREE_FORM[type_]}" for one in found["values"]]}
    if type_ in ("number", "date"):
        middles = [column[one].median() for one in members]
        values = [
            "–" if pd.isna(m) else f"{m:%Y-%m-%d}" if type_ == "date" else _number(m)
            for m in middles
        ]
        spread = column.std()
        shifts = [(column[one].mean() - column.mean()) / spread if spread else 0 for one in members]
    else:
        column = column.fillna(MISSING)
        usual = column.value_counts(normalize=True)
        modes = [next(iter(column[one].value_counts(normalize=True).items())) for one in members]
        values = [f"{label} ({share:.0%})" for label, share in modes]
        shifts = [(share - usual[label]) / WIDEST_SPREAD_OF_A_SHARE for label, share in modes]
    return {
        "values": values,
        "shifts": np.nan_to_num(np.array(shifts, float)).round(3),
        "is_text": False,
    }


def _number(value: float) -> str:
    return f"{value:.4g}" if abs(value) < 10_000 else figure(value)


def _top_words(column: pd.Series, members: list[np.ndarray]) -> list[str]:
    """Words that are both frequent in the cluster and rarer elsewhere."""
    block = TextBlock(column, MOST_WORDS)
    weights = block.transform(column)
    overall = np.asarray(weights.mean(axis=0)).ravel() + 1e-12
    tops = []
    for one in members:
        own = np.asarray(weights[one].mean(axis=0)).ravel()
        telling = own * np.log((own + 1e-12) / overall)
        best = [
            index for index in np.argsort(-telling, kind="stable")[:TOP_WORDS] if telling[index] > 0
        ]
        tops.append(", ".join(block.words[index] for index in best))
    return tops
