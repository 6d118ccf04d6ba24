"""Synthetic rows that span each column's public domain, to fit a private model's encoder on.

A domain is a column's bounds or its categories. An encoder fitted on the real rows would reveal
their medians and their rarest categories.
"""

import json
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, IncompleteError
from etabli.data.encoders.blocks import CategoryBlock, TagBlock
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.data.tables.columns.labels import label_key
from etabli.settings.sections import Privacy

STEPS = 401  # Odd, so that the median is the midpoint, and enough for every month and weekday.
FEWEST_ROWS = 5  # The name of a class with fewer rows could identify one of them.
BLANK_BOUNDS = {"number": "[LOWEST, HIGHEST]", "date": '["FIRST DAY", "LAST DAY"]'}

Domain = list[Any]  # A column's two bounds, or its categories.


def read_stated_domains(privacy: Privacy, plan: Plan) -> dict[str, Domain]:
    """Return the bounds or categories that the user stated under `privacy`, by column.

    Raise an error if a column is given the kind of domain that does not suit its type.
    """
    domains: dict[str, Domain] = {}
    for key, given in (("bounds", privacy.bounds), ("categories", privacy.categories)):
        for stated, values in given.items():
            name = plan.table.column(stated, f"privacy.{key}")
            type_ = plan.table.columns[name].held_as
            if (key == "bounds") != (type_ in ("number", "date")):
                other = "categories" if key == "bounds" else "bounds"
                raise EtabliError(f"privacy.{key}: {name!r} is read as {type_}. Give it {other}.")
            domains[name] = _parse_bounds(name, type_, values) if key == "bounds" else list(values)
    return domains


def _parse_bounds(name: str, type_: str, values: list[Any]) -> Domain:
    """Parse two bounds as numbers or dates. Raise an error unless the first is the lower."""
    try:
        low, high = (
            pd.Timestamp(str(value)).as_unit("us") if type_ == "date" else float(value)
            for value in values
        )
        if low < high:
            return [low, high]
    except ValueError:
        pass
    example = '["2020-01-01", "2029-12-31"]' if type_ == "date" else "[0, 100]"
    raise EtabliError(
        f"privacy.bounds: the bounds of {name!r} are not a valid range. "
        f"Give its lowest and then its highest value, such as {example}."
    )


def measure_shares_outside_domains(privacy: Privacy, plan: Plan, rows: Rows) -> dict[str, float]:
    """Return, for each column with a stated domain, the share of rows that fall outside it."""
    shares = {}
    for name, domain in read_stated_domains(privacy, plan).items():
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


def collect_public_domains(privacy: Privacy, plan: Plan, rows: Rows) -> dict[str, Domain]:
    """Return the public bounds or categories of each feature, and of a numeric target.

    If any are not stated, raise an error that shows the lines to fill in. They can't be read from
    the rows: one row could then move a bound or add a category, and ε would not cover that.
    """
    types = plan.feature_types | ({} if plan.target.classes else {plan.target.name: "number"})
    domains: dict[str, Domain] = {
        name: ["false", "true"] for name in types if types[name] == "boolean"
    }
    domains |= read_stated_domains(privacy, plan)
    unstated = {name: type_ for name, type_ in types.items() if name not in domains}
    if _has_unstated_rare_class(domains, plan, rows):
        unstated[plan.target.name] = "category"
    if unstated:
        raise IncompleteError(
            "a private model can't take its bounds and categories from the rows, since ε would "
            "not cover them. Fill in these lines under `privacy`, from what is publicly known:\n"
            + _format_domain_template(unstated)
        )
    return {name: domains[name] for name in types}


def _has_unstated_rare_class(domains: dict[str, Domain], plan: Plan, rows: Rows) -> bool:
    """Return whether the target has a rare class that the user has not stated as public."""
    if not plan.target.classes:
        return False
    sizes = rows.column(plan.target.name).value_counts()
    stated = {label_key(label) for label in domains.get(plan.target.name, [])}
    rare = (label for label in plan.target.classes if sizes.get(label, 0) < FEWEST_ROWS)
    return any(label_key(label) not in stated for label in rare)


def _format_domain_template(types: dict[str, str]) -> str:
    """Return a YAML template of the bounds and categories to state for these columns."""
    sections: dict[str, list[str]] = {"bounds": [], "categories": []}
    for name, type_ in types.items():
        key = name if name.isidentifier() else json.dumps(name, ensure_ascii=False)
        blank = BLANK_BOUNDS.get(type_, "[FIRST, SECOND]")
        sections["bounds" if type_ in BLANK_BOUNDS else "categories"].append(f"    {key}: {blank}")
    return "\n".join("\n".join([f"  {key}:", *lines]) for key, lines in sections.items() if lines)


def make_public_frame(domains: dict[str, Domain], plan: Plan) -> pd.DataFrame:
    """Return synthetic rows that cover each feature's domain evenly.

    The last row is all missing values, whether or not the real rows have any.
    """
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
