"""One spelling for each label of a table, unless letter case is what tells labels apart."""

from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import pairwise

import pandas as pd

from etabli.core.errors import listing
from etabli.data.schema import Schema
from etabli.data.tables.columns.labels import (
    TRUTH,
    are_all_apart,
    label_key,
    respell,
    usual_spellings,
    with_synonyms,
)

SLIP_SHARE, FEWEST_ROWS = 0.1, 3  # a slip is rarer than this beside the next commoner spelling


def variously_spelt(rows: pd.DataFrame, schema: Schema) -> list[str]:
    """The columns that have anything to merge, such as a test file's other words for yes and no."""
    names = [name for name, one in schema.columns.items() if one.type in ("category", "boolean")]
    distinct = {name: pd.Index(rows[name].unique(), dtype="str").dropna() for name in names}
    return [
        name
        for name, labels in distinct.items()
        if not are_all_apart(labels)
        or (len(labels) < 20 and labels.map(label_key).isin(TRUTH).sum() > 2)
    ]


def merge_spellings(
    rows: pd.DataFrame, names: list[str], training_rows: int, schema: Schema
) -> list[str]:
    """In place. The first rows, which are the training file's, decide."""
    notes = []
    for name in names:
        case = "merge" if schema.columns[name].type == "boolean" else schema.case
        own, later = rows[name].iloc[:training_rows], rows[name].iloc[training_rows:]
        usual = usual_spellings(own, case)
        if len(later):
            usual = usual_spellings(later, case) | with_synonyms(usual)
        rows[name], changed = respell(rows[name], usual, case)
        if changed:
            pairs = listing((f"{old!r} as {new!r}" for old, new in changed.items()), 5)
            by_case = any(old.casefold() == new.casefold() for old, new in changed.items())
            way = " data.case: keep tells letter cases apart." * (by_case and not _is_yes_no(usual))
            notes.append(f"In {name}, spellings of one label were merged: read {pairs}.{way}")
    return notes


def where_case_matters(rows: pd.DataFrame, names: list[str], schema: Schema) -> list[str]:
    """Sets of labels that differ only by case, in words. None, if any such label is a slip."""
    found = []
    for name in names:
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        counts = rows[name].value_counts(sort=False)
        if schema.columns[name].type == "boolean" or counts.index.str.lower().is_unique:
            continue
        for label, count in counts.items():
            spellings[label_key(label)][label_key(label, "keep")] += count
        for alike in (one for one in spellings.values() if len(one) > 1):
            counted = sorted(alike.values())
            is_slip = any(a < max(SLIP_SHARE * b, FEWEST_ROWS) for a, b in pairwise(counted))
            if is_slip or _is_yes_no(spellings):
                return []
            found.append(f"{listing(map(repr, alike))} in {name}")
    return found


def _is_yes_no(keys: Collection[str]) -> bool:
    return {TRUTH.get(key.lower()) for key in keys} == {"true", "false"}
