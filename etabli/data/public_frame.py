"""Made-up rows that span each column's bounds or categories, to fit a private model's encoder on.

An encoder that was fitted on the real rows would keep their medians and their rarest labels.
"""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.encoders.blocks import CategoryBlock, TagBlock
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.data.tables.columns.tags import JOINER
from etabli.settings.sections import Privacy

STEPS = 401  # odd, so that the median is the middle; enough for every month and weekday
FEWEST_ROWS = 5  # of a category that is taken from the rows

Domain = list[Any]  # the two bounds, or the categories


def stated_domains(privacy: Privacy, plan: Plan) -> dict[str, Domain]:
    domains: dict[str, Domain] = {}
    for key, given in (("bounds", privacy.bounds), ("categories", privacy.categories)):
        for stated, values in given.items():
            name = plan.table.column(stated, f"privacy.{key}")
            type_ = plan.table.columns[name].held_as
            if (key == "bounds") != (type_ in ("number", "date")):
                other = "categories" if key == "bounds" else "bounds"
                raise EtabliError(f"privacy.{key}: {name!r} is read as {type_}. Give it {other}.")
            domains[name] = _bounds(name, type_, values) if key == "bounds" else list(values)
    return domains


def _bounds(name: str, type_: str, values: list[Any]) -> Domain:
    try:
        low, high = (
            pd.Timestamp(str(v)).as_unit("us") if type_ == "date" else float(v) for v in values
        )
        if low < high:
            return [low, high]
    except ValueError:
        pass
    like = '["2020-01-01", "2029-12-31"]' if type_ == "date" else "[0, 100]"
    raise EtabliError(f"privacy.bounds: give {name!r} its least and its greatest, such as {like}.")


def shares_outside(privacy: Privacy, plan: Plan, rows: Rows) -> dict[str, float]:
    """For each column that is stated, of the rows."""
    shares = {}
    for name, domain in stated_domains(privacy, plan).items():
        column, type_, case = rows.column(name), plan.table.columns[name].held_as, plan.table.case
        if type_ in ("number", "date"):
            shares[name] = float(((column < domain[0]) | (column > domain[1])).mean())
            continue
        known, most = pd.Series(domain, dtype="str"), len(domain)
        block = (
            TagBlock(known, most, case)
            if type_ == "tags"
            else CategoryBlock(known, most, type_ == "boolean", case)
        )
        shares[name] = len(block.unseen(column)) / len(column)
    return shares


def domain_of(column: pd.Series, type_: str, most: int) -> Domain:
    """Coarse, so that no value is one row's: round bounds, and the common categories."""
    if (known := column.dropna()).empty:
        return []
    if type_ == "date":
        return [pd.Timestamp(year, 1, 1) for year in (known.min().year, known.max().year + 1)]
    if type_ == "number":
        step = 10 ** np.floor(np.log10(known.max() - known.min() or abs(known.max()) or 1) - 0.5)
        return [
            float(np.floor(known.min() / step) * step),
            float(np.ceil(known.max() / step) * step),
        ]
    counts = (
        known.str.split(JOINER, regex=False).explode() if type_ == "tags" else known
    ).value_counts()
    return sorted(counts.index[counts >= FEWEST_ROWS][: most - 1])


def public_frame(domains: dict[str, Domain], plan: Plan) -> pd.DataFrame:
    """Each column has a gap too, whether or not the rows have any."""
    size, columns = max([STEPS, *map(len, domains.values())]) | 1, {}
    for name, type_ in plan.feature_types.items():
        domain = domains[name]
        low, high, *_ = [*domain, 0, 0]
        if type_ == "date":
            values = pd.Series(pd.date_range(low, high, size, unit="us"))
        elif type_ == "number":
            values = pd.Series(np.linspace(low, high, size))
        else:
            values = pd.Series(np.resize(np.array(domain or [None], object), size), dtype="str")
        columns[name] = values.reindex(range(size + 1))
    return pd.DataFrame(columns)
