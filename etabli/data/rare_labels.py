"""The classes and groups that so few rows have that naming one would point at a row."""

import pandas as pd

from etabli.data.plan import Plan
from etabli.data.schema import find_column

FEWEST_ROWS = 5


def rare_labels(parts: list[pd.DataFrame], plan: Plan, groups: list[str]) -> list[str]:
    """List those of the targets and of evaluate.groups, over all the `parts` of the data."""
    columns = [*plan.table.targets, *(find_column(name, plan.table.columns) for name in groups)]
    rare: set[str] = set()
    for name in filter(None, columns):
        if plan.table.columns[name].type in ("category", "text"):
            sizes = pd.concat(part[name] for part in parts if name in part).value_counts()
            rare |= set(sizes.index[sizes < FEWEST_ROWS])
    return sorted(rare)
