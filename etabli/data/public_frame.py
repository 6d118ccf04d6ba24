"""Made-up rows that span each column's bounds or categories, to fit a private model's encoder on.

An encoder that was fitted on the real rows would keep their medians and their rarest labels.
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

STEPS = 401  # odd, so that the median is the middle; enough for every month and weekday
FEWEST_ROWS = 5  # the name of a class with fewer would point at a row
BLANK_BOUNDS = {"number": "[LOWEST, HIGHEST]", "date": '["FIRST DAY", "LAST DAY"]'}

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


def public_domains(privacy: Privacy, plan: Plan, rows: Rows) -> dict[str, Domain]:
    """Return the bounds or categories of each column, or refuse and show the lines to fill in.

    One row could move a bound or add a category that is read from the rows, outside ε.
    """
    types = plan.feature_types | ({} if plan.target.classes else {plan.target.name: "number"})
    domains: dict[str, Domain] = {n: ["false", "true"] for n in types if types[n] == "boolean"}
    domains |= stated_domains(privacy, plan)
    unstated = {name: type_ for name, type_ in types.items() if name not in domains}
    if _has_unstated_rare_class(domains, plan, rows):
        unstated[plan.target.name] = "category"
    if unstated:
        raise IncompleteError(
            "a private model can't take its bounds and categories from the rows, since ε would "
            "not cover them. Fill in these lines under `privacy`, from what is publicly known:\n"
            + _lines_to_fill_in(unstated)
        )
    return {name: domains[name] for name in types}


def _has_unstated_rare_class(domains: dict[str, Domain], plan: Plan, rows: Rows) -> bool:
    if not plan.target.classes:
        return False
    sizes = rows.column(plan.target.name).value_counts()
    stated = {label_key(label) for label in domains.get(plan.target.name, [])}
    rare = (label for label in plan.target.classes if sizes.get(label, 0) < FEWEST_ROWS)
    return any(label_key(label) not in stated for label in rare)


def _lines_to_fill_in(types: dict[str, str]) -> str:
    sections: dict[str, list[str]] = {"bounds": [], "categories": []}
    for name, type_ in types.items():
        key = name if name.isidentifier() else json.dumps(name, ensure_ascii=False)
        blank = BLANK_BOUNDS.get(type_, "[FIRST, SECOND]")
        sections["bounds" if type_ in BLANK_BOUNDS else "categories"].append(f"    {key}: {blank}")
    return "\n".join("\n".join([f"  {key}:", *lines]) for key, lines in sections.items() if lines)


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
