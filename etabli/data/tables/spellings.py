"""Merging of the different spellings of a category, unless letter case matters."""

from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import pairwise

import pandas as pd

from etabli.core.errors import listing
from etabli.data.schema import Schema
from etabli.data.tables.columns.labels import (
    TRUTH,
    add_synonyms,
    have_distinct_keys,
    label_key,
    respell,
    usual_spellings,
)

# A spelling is a typing error if it has fewer rows than this share of the next commoner spelling,
# or fewer than this number.
SLIP_SHARE, FEWEST_ROWS = 0.1, 3


def find_columns_with_variant_spellings(rows: pd.DataFrame, schema: Schema) -> list[str]:
    """Return the categorical and boolean columns that spell a category in several ways.

    This includes different words for yes and no, such as those of a test file.
    """
    names = [
        name for name, column in schema.columns.items() if column.type in ("category", "boolean")
    ]
    distinct = {name: pd.Index(rows[name].unique(), dtype="str").dropna() for name in names}
    return [
        name
        for name, labels in distinct.items()
        if not have_distinct_keys(labels)
        or (len(labels) < 20 and labels.map(label_key).isin(TRUTH).sum() > 2)
    ]


def merge_spellings(
    rows: pd.DataFrame, names: list[str], training_rows: int, schema: Schema
) -> list[str]:
    """Give each category in these columns one spelling. Modifies `rows`, and returns notes.

    The most frequent spelling in the first `training_rows` rows wins.
    """
    notes = []
    for name in names:
        case = "merge" if schema.columns[name].type == "boolean" else schema.case
        training, later = rows[name].iloc[:training_rows], rows[name].iloc[training_rows:]
        usual = usual_spellings(training, case)
        if len(later):
            usual = usual_spellings(later, case) | add_synonyms(usual)
        rows[name], changed = respell(rows[name], usual, case)
        if changed:
            notes.append(describe_merged_spellings(name, changed, usual))
    return notes


def describe_merged_spellings(name: str, changed: dict[str, str], usual: dict[str, str]) -> str:
    """Return the note on a column's spellings that were replaced by the `usual` ones."""
    pairs = listing((f"{old!r} as {new!r}" for old, new in changed.items()), 5)
    by_case = any(old.casefold() == new.casefold() for old, new in changed.items())
    advice = " If letter case matters, set data.case: keep." * (by_case and not _is_yes_no(usual))
    return f"In {name}, spellings of one category were merged: read {pairs}.{advice}"


def describe_case_variants(rows: pd.DataFrame, names: list[str], schema: Schema) -> list[str]:
    """Describe each group of categories that differ only in letter case.

    Returns [] if any such spelling looks like a typing error, or means yes or no.
    """
    descriptions = []
    for name in names:
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        counts = rows[name].value_counts(sort=False)
        if schema.columns[name].type == "boolean" or counts.index.str.lower().is_unique:
            continue
        for label, count in counts.items():
            spellings[label_key(label)][label_key(label, "keep")] += count
        for alike in (variants for variants in spellings.values() if len(variants) > 1):
            sizes = sorted(alike.values())
            is_typo = any(a < max(SLIP_SHARE * b, FEWEST_ROWS) for a, b in pairwise(sizes))
            if is_typo or _is_yes_no(spellings):
                return []
            descriptions.append(f"{listing(map(repr, alike))} in {name}")
    return descriptions


def _is_yes_no(keys: Collection[str]) -> bool:
    """Return whether the keys are all words for yes or no, and include both."""
    return {TRUTH.get(key.lower()) for key in keys} == {"true", "false"}
