"""Cells that hold any number of choices: 1,3 or bus; bike or ["bus", "bike"]."""

import json
import math
import re
from collections.abc import Iterable

import pandas as pd

from etabli.data.tables.columns.labels import sorted_labels
from etabli.data.tables.readers.table import as_text

JOINER = "|"  # between the choices of a typed cell
SEPARATORS = (";", JOINER, ",", " ")
NUMBERED = r"(?:0|[1-9][0-9]?)(?:(?:, ?| )(?:0|[1-9][0-9]?))*"
MOST_CHOICES, MOST_CELLS = 50, 5_000
FEWEST_LISTS = 3  # different cells with several choices


def choices_in(cell: str, separator: str | None) -> list[str]:
    """Semicolons and bars always separate. Commas and spaces may stand inside a choice."""
    return [
        part.strip()
        for item in listed_in(cell)
        for part in re.split(f"[;|{(separator or '').strip(';|')}]", item)
        if part.strip()
    ]


def packed(cell: str, separator: str | None) -> str | None:
    return JOINER.join(sorted_labels(set(choices_in(cell, separator)))) or None


def separator_of(values: pd.Index) -> str:
    if values.str.startswith("[").all():
        return ";"
    found = next((one for one in SEPARATORS if values.str.contains(one, regex=False).any()), ";")
    return ";" if found == " " and not values.str.fullmatch(NUMBERED).all() else found


def holds_tags(values: pd.Index) -> bool:
    """A few choices that recur in different company, and that decimals would not give."""
    if not values[:MOST_CELLS].str.contains("[;|, ]").any():
        return False
    lists = _lists(values[:MOST_CELLS])
    if not lists or len(several := [one for one in lists if len(one) > 1]) < FEWEST_LISTS:
        return False
    later = {choice for one in several for choice in one[1:]}
    moving = later & {one[0] for one in lists}
    if not values[:MOST_CELLS].str.fullmatch(NUMBERED).all():
        if values[:MOST_CELLS].str.fullmatch(r"[^\[;|]*[0-9],[0-9][^;|]*").any():
            return False  # 1,5 kg, or 1,500
        is_prose = any(len(choice) > 100 for one in lists for choice in one)
        return not is_prose and len(set(map(len, lists))) > 1 and 2 * len(moving) > len(later)
    if any(len(one) > 2 for one in several):
        return True
    # Decimals too may all rise, but they seldom make most of the pairs that there could be.
    possible = math.comb(len({choice for one in several for choice in one}), 2)
    are_rising = all(int(a) < int(b) for a, b in several)
    are_mixed = len(several) == possible or 2 * len(moving) > len(later) > 1
    return are_rising and are_mixed and 3 * len(several) >= 2 * possible


def may_hold_tags(values: pd.Index) -> bool:
    """Of decimals: no 2,2 or 2,0 shows that they are not numbered choices."""
    if len(values) > MOST_CELLS or not values.str.fullmatch(r"[1-9][0-9]?(,[1-9][0-9]?)?").all():
        return False
    lists = _lists(values)
    later = {one[1] for one in lists if len(one) > 1}
    return len(later) > 1 and not later.isdisjoint(one[0] for one in lists)


def _lists(values: pd.Index) -> list[list[str]]:
    """Nothing, if a cell repeats a choice or the choices are too many."""
    separator, seen, lists = separator_of(values), set[str](), []
    for value in values:
        seen.update(choices := choices_in(value, separator))
        if len(set(choices)) < len(choices) or len(seen) > MOST_CHOICES:
            return []
        lists += [choices] if choices else []
    return lists


def listed_in(cell: str) -> Iterable[str]:
    """The items of a list as JSON or Python writes it; or the cell."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return [cell]
    try:
        return map(as_text, json.loads(cell))
    except (ValueError, RecursionError):
        return [item.strip(" '\"") for item in cell[1:-1].split(",")]
