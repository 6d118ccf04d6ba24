"""Detection of rows that were recorded twice, as opposed to different cases that look alike.

Shuffling one column makes a true duplicate differ from its original, but hardly changes how many
rows are identical by chance.
"""

import numpy as np
import pandas as pd

from etabli.core.errors import counted
from etabli.data.audit.findings import Finding, Remedy
from etabli.data.audit.train_test import hash_row_values
from etabli.data.free_form import FREE_FORM
from etabli.settings.sections import ColumnType

LEAST_SHARE = 0.02  # A smaller share of duplicate rows does not change a score.
# If rows occur more often than this on average, the table simply has few possible rows.
MOST_PER_ROW = 10
# How many columns to shuffle. A column is skipped if two random rows agree in it more often than
# MOST_ALIKE.
MOST_SHUFFLED, MOST_ALIKE = 30, 0.75
BEYOND_CHANCE = 3


def find_duplicate_rows(
    train: pd.DataFrame, test: pd.DataFrame, types: dict[str, ColumnType], targets: list[str]
) -> list[Finding]:
    """Return a finding if test rows duplicate training rows more than chance explains."""
    rows = pd.concat([train, test])[[*types, *targets]]
    identities = hash_row_values(rows)
    shared = int(np.isin(identities[len(train) :], identities[: len(train)]).sum())
    repeats = _count_repeats(identities)
    if not shared or repeats < LEAST_SHARE * len(rows):
        return []
    has_own_content = any(type_ in (*FREE_FORM, "array") for type_ in types.values())
    if not has_own_content and _are_alike_by_chance(rows, list(types), targets, repeats):
        return []
    message = (
        f"{counted(shared, 'test row')} of {len(test):,} ({shared / len(test):.1%}) "
        f"{'is a copy' if shared == 1 else 'are copies'} of training rows. A model can memorise "
        "their targets, so the test scores are too optimistic. Set split.duplicates: together. "
        "If they are different cases, add duplicate_rows to evaluate.accept."
    )
    reason = f"{counted(repeats, 'row')} repeat an earlier one, more than chance would explain"
    remedy = Remedy("split.duplicates", "together", reason)
    return [Finding("duplicate_rows", None, message, shared, remedy)]


def _count_repeats(identities: np.ndarray) -> int:
    """Return how many hashes repeat an earlier one."""
    return len(identities) - len(pd.unique(identities))


def _are_alike_by_chance(
    rows: pd.DataFrame, features: list[str], targets: list[str], repeats: int
) -> bool:
    """Return whether chance explains the duplicate rows, judged by shuffling single columns."""
    if len(rows) > MOST_PER_ROW * (len(rows) - repeats):
        return True
    # Shuffle within each class, to keep any correlation between columns that is due to the target.
    classes = [name for name in targets if rows[name].dtype.kind != "f"]
    strata = hash_row_values(rows[classes]) if classes else np.zeros(len(rows))
    rng = np.random.default_rng(0)
    order, shuffled_order = (np.lexsort((rng.permutation(len(rows)), strata)) for _ in range(2))
    codes = {name: pd.factorize(column)[0] + 1 for name, column in rows.iloc[order].items()}
    hashes = {
        name: pd.util.hash_array(column_codes + number * (len(rows) + 1))
        for number, (name, column_codes) in enumerate(codes.items())
    }
    row_sums, shuffle = sum(hashes.values()), np.argsort(order)[shuffled_order]
    estimates = []
    for name in rng.permutation(features)[:MOST_SHUFFLED].tolist():
        if (unchanged_share := (codes[name] == codes[name][shuffle]).mean()) <= MOST_ALIKE:
            remaining = _count_repeats(row_sums - hashes[name] + hashes[name][shuffle])
            estimates.append((repeats - remaining) / (1 - unchanged_share))
    copies = min(estimates, default=0)
    return bool(copies < max(repeats / 2, BEYOND_CHANCE * np.sqrt(repeats)))
