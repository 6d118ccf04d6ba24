"""Checks of the columns that a query joins on. Keys are identifiers, so spelling matters."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product

import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.schema import find_column
from etabli.data.tables.columns.inference import Cells, is_text
from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.sql.session import Node, walk_nodes

Place = tuple[str, str]  # a table, and one of its columns
Frames = Mapping[str, pd.DataFrame]


def find_key_pairs(tree: Node, frames: Frames) -> list[tuple[Place, Place]]:
    """Return the pairs of columns from different tables that the query requires to be equal."""
    nodes = list(walk_nodes(tree))
    tables = {
        (node["alias"] or node["table_name"]).lower(): node["table_name"].lower()
        for node in nodes
        if node.get("type") == "BASE_TABLE"
    }

    def places(*names: str) -> Iterator[Place]:
        """Yield each (table, column) that a column reference may mean."""
        owner = tables.get(names[-2].lower()) if len(names) > 1 else None
        for table in [owner] if owner in frames else frames:
            if column := find_column(names[-1], list(frames[str(table)])):
                yield str(table), column

    pairs: list[tuple[Place, Place]] = []
    for node in nodes:
        names = node.get("using_columns") or []
        if node.get("ref_type") == "NATURAL":
            names = list(dict.fromkeys(name for frame in frames.values() for name in frame))
        pairs += [pair for name in names for pair in combinations(places(name), 2)]
        sides = [node.get(side) or {} for side in ("left", "right")]
        if node.get("type") == "COMPARE_EQUAL" and all("column_names" in side for side in sides):
            left, right = (places(*side["column_names"]) for side in sides)
            pairs += product(left, right)
    return [(first, second) for first, second in dict.fromkeys(pairs) if first[0] != second[0]]


def find_text_keys(tree: Node, cells: Frames) -> set[Place]:
    """Return the keys that must be read as text, since a value such as 106A is among numbers.

    The keys that are joined to such a key are included.
    """

    def has_stray_key(table: str, column: str) -> bool:
        """Return whether a column holds both numbers and other values."""
        if not is_text(cells[table][column]):
            return False
        key_cells = Cells(cells[table][column], ())
        is_number = key_cells.distinct.str.fullmatch(r"[-+]?[\d.,' ]+")
        return bool(is_number.any() and (key_cells.present & ~is_number).any())

    pairs, text_places = find_key_pairs(tree, cells), set[Place]()
    for pair in [*pairs, *pairs]:  # The second pass reaches tables that are joined indirectly.
        if any(place in text_places or has_stray_key(*place) for place in pair):
            text_places.update(pair)
    return text_places


def refuse_respelt_keys(tree: Node, frames: Frames) -> None:
    """Raise an error if a key has no exact match in a join, but matches in another spelling."""
    for pair in find_key_pairs(tree, frames):
        columns = [frames[table][column].dropna() for table, column in pair]
        if any(column.dtype != "str" for column in columns):
            continue
        for (keys, other_keys), (here, there) in ((columns, pair), (columns[::-1], pair[::-1])):
            # A list of distinct keys may hold both 7 and 007, of which only one has any rows.
            if keys.is_unique and not other_keys.is_unique:
                continue
            if len(unmatched := keys[~keys.isin(other_keys)].unique()):
                spellings = {_normalise_key(key): key for key in other_keys.unique()}
                if respelt := [key for key in unmatched if _normalise_key(key) in spellings]:
                    stray = respelt[0]
                    raise EtabliError(
                        f"{here[1]} is {stray!r} in {here[0]} and "
                        f"{spellings[_normalise_key(stray)]!r} "
                        f"in {there[0]}, so those rows don't match. Write the key alike in both, "
                        f"or join on an expression, such as ltrim(lower({here[1]}), '0')."
                    )


def _normalise_key(key: str) -> str:
    """Return a key without differences in case, spacing or leading zeros."""
    return label_key(key).lstrip("0")
