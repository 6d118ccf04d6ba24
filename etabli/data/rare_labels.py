"""Classes and groups that are so rare that their names could identify a row."""

import pandas as pd

from etabli.data.plan import Plan
from etabli.data.schema import find_column

FEWEST_ROWS = 5


def find_rare_labels(parts: list[pd.DataFrame], plan: Plan, groups: list[str]) -> list[str]:
    """List the rare values of the targets and of `groups`, counted over all `parts` of the data.

    `groups` are the columns of evaluate.groups. Only category and text columns are examined.
    """
    columns = [
        *plan.table.targets * bool(plan.targets),
        *(find_column(name, plan.table.columns) for name in groups),
    ]
    rare: set[str] = set()
    for name in filter(None, columns):
        if plan.table.columns[name].type in ("category", "text"):
            sizes = pd.concat(part[name].value_counts() for part in parts if name in part)
            sizes = sizes.groupby(level=0).sum()
            rare |= set(sizes.index[sizes < FEWEST_ROWS])
    return sorted(rare)
