"""Rows that were recorded twice, told from different cases that only look alike.

Shuffling one column parts a true copy from its original. It hardly changes how many rows look
alike by chance.
"""

import numpy as np
import pandas as pd

from etabli.core.errors import counted
from etabli.data.audit.findings import Finding, Remedy
from etabli.data.audit.train_test import row_identities
from etabli.data.free_form import FREE_FORM
from etabli.settings.sections import ColumnType

LEAST_SHARE = 0.02  # of the rows. Fewer copies move no score
MOST_PER_ROW = 10  # on average. More alike rows are the cells of a small table
MOST_SHUFFLED, MOST_ALIKE = 30, 0.75  # columns, and the chance that two rows agree in one
BEYOND_CHANCE = 3


def true_copies(
    train: pd.DataFrame, test: pd.DataFrame, types: dict[str, ColumnType], targets: list[str]
) -> list[Finding]:
    """Report the test rows that copy a training row, unless chance explains them."""
    rows = pd.concat([train, test])[[*types, *targets]]
    identities = row_identities(rows)
    shared = int(np.isin(identities[len(train) :], identities[: len(train)]).sum())
    repeats = _repeats(identities)
    if not shared or repeats < LEAST_SHARE * len(rows):
        return []
    has_own_content = any(type_ in (*FREE_FORM, "array") for type_ in types.values())
    if not has_own_content and _only_look_alike(rows, list(types), targets, repeats):
        return []
    message = (
        f"{counted(shared, 'test row')} of {len(test):,} ({shared / len(test):.1%}) "
        f"{'is a copy' if shared == 1 else 'are copies'} of training rows, whose answers a model "
        "can learn by heart. Set split.duplicates: together. If they are different cases, add "
        "duplicate_rows to evaluate.accept."
    )
    reason = f"{counted(repeats, 'row')} repeat an earlier one, more than chance would explain"
    remedy = Remedy("split.duplicates", "together", reason)
    return [Finding("duplicate_rows", None, message, shared, remedy)]


def _repeats(identities: np.ndarray) -> int:
    return len(identities) - len(pd.unique(identities))


def _only_look_alike(
    rows: pd.DataFrame, features: list[str], targets: list[str], repeats: int
) -> bool:
    if len(rows) > MOST_PER_ROW * (len(rows) - repeats):
        return True
    # Within a class, so that columns which are alike only through the target stay so.
    classes = [name for name in targets if rows[name].dtype.kind != "f"]
    strata = row_identities(rows[classes]) if classes else np.zeros(len(rows))
    rng = np.random.default_rng(0)
    places, drawn = (np.lexsort((rng.permutation(len(rows)), strata)) for _ in range(2))
    codes = {name: pd.factorize(column)[0] + 1 for name, column in rows.iloc[places].items()}
    hashes = {
        n: pd.util.hash_array(own + number * (len(rows) + 1))
        for number, (n, own) in enumerate(codes.items())
    }
    whole, shuffle = sum(hashes.values()), np.argsort(places)[drawn]
    estimates = []
    for name in rng.permutation(features)[:MOST_SHUFFLED].tolist():
        if (kept := (codes[name] == codes[name][shuffle]).mean()) <= MOST_ALIKE:
            left = _repeats(whole - hashes[name] + hashes[name][shuffle])
            estimates.append((repeats - left) / (1 - kept))
    copies = min(estimates, default=0)
    return bool(copies < max(repeats / 2, BEYOND_CHANCE * np.sqrt(repeats)))
