"""Parsing of tags: cells that hold any number of choices, such as 1,3 or bus; bike or ["bus"]."""

import json
import math
import re
from collections.abc import Iterable

import pandas as pd

from etabli.data.tables.columns.labels import sorted_labels
from etabli.data.tables.readers.table import as_text

JOINER = "|"  # separates the choices in a converted cell
SEPARATORS = (";", JOINER, ",", " ")
NUMBERED = r"(?:0|[1-9][0-9]?)(?:(?:, ?| )(?:0|[1-9][0-9]?))*"
MOST_CHOICES, MOST_CELLS = 50, 5_000
FEWEST_LISTS = 3  # the fewest distinct cells that must hold several choices


def split_choices(cell: str, separator: str | None) -> list[str]:
    """Split a cell into its choices.

    Semicolons and bars always separate. A comma or a space separates only if it is `separator`,
    since it may be part of a choice.
    """
    return [
        part.strip()
        for item in parse_list_cell(cell)
        for part in re.split(f"[;|{(separator or '').strip(';|')}]", item)
        if part.strip()
    ]


def pack_choices(cell: str, separator: str | None) -> str | None:
    """Return a cell's distinct choices, sorted and joined by JOINER, or None if it has none."""
    return JOINER.join(sorted_labels(set(split_choices(cell, separator)))) or None


def infer_tag_separator(values: pd.Index) -> str:
    """Infer the character that separates the choices in these cells."""
    if values.str.startswith("[").all():
        return ";"
    separator = next(
        (
            candidate
            for candidate in SEPARATORS
            if values.str.contains(candidate, regex=False).any()
        ),
        ";",
    )
    return ";" if separator == " " and not values.str.fullmatch(NUMBERED).all() else separator


def holds_tags(values: pd.Index) -> bool:
    """Return whether the cells are combinations of a few choices, and not decimals or prose."""
    if not values[:MOST_CELLS].str.contains("[;|, ]").any():
        return False
    lists = _split_cells(values[:MOST_CELLS])
    if (
        not lists
        or len(several := [choices for choices in lists if len(choices) > 1]) < FEWEST_LISTS
    ):
        return False
    later_choices = {choice for choices in several for choice in choices[1:]}
    also_first = later_choices & {choices[0] for choices in lists}
    if not values[:MOST_CELLS].str.fullmatch(NUMBERED).all():
        if values[:MOST_CELLS].str.fullmatch(r"[^\[;|]*[0-9],[0-9][^;|]*").any():
            return False  # These are numbers, such as 1,5 kg or 1,500.
        is_prose = any(len(choice) > 100 for choices in lists for choice in choices)
        return (
            not is_prose
            and len(set(map(len, lists))) > 1
            and 2 * len(also_first) > len(later_choices)
        )
    if any(len(choices) > 2 for choices in several):
        return True
    # Ticked choices are in rising order, as in 1,3. Decimals may be too, but they seldom cover
    # most of the possible pairs.
    possible_pairs = math.comb(len({choice for choices in several for choice in choices}), 2)
    are_rising = all(int(a) < int(b) for a, b in several)
    are_mixed = len(several) == possible_pairs or 2 * len(also_first) > len(later_choices) > 1
    return are_rising and are_mixed and 3 * len(several) >= 2 * possible_pairs


def may_hold_tags(values: pd.Index) -> bool:
    """Return whether a column that is read as decimals could be numbered choices instead.

    A cell such as 2,2 or 2,0 rules that out.
    """
    if len(values) > MOST_CELLS or not values.str.fullmatch(r"[1-9][0-9]?(,[1-9][0-9]?)?").all():
        return False
    lists = _split_cells(values)
    later_choices = {choices[1] for choices in lists if len(choices) > 1}
    return len(later_choices) > 1 and not later_choices.isdisjoint(choices[0] for choices in lists)


def _split_cells(values: pd.Index) -> list[list[str]]:
    """Return the choices of each cell that has any.

    Returns [] if a cell repeats a choice, or if there are too many different choices.
    """
    separator, seen, lists = infer_tag_separator(values), set[str](), []
    for value in values:
        seen.update(choices := split_choices(value, separator))
        if len(set(choices)) < len(choices) or len(seen) > MOST_CHOICES:
            return []
        lists += [choices] if choices else []
    return lists


def parse_list_cell(cell: str) -> Iterable[str]:
    """Return the items of a cell that is a JSON or Python list, or else the cell as one item."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return [cell]
    try:
        return map(as_text, json.loads(cell))
    except (ValueError, RecursionError):
        return [item.strip(" '\"") for item in cell[1:-1].split(",")]
