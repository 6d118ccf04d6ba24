"""The columns that a query joins on. A key is a name, so no spelling of it may be lost."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product

import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.schema import find_column
from etabli.data.tables.columns.inference import Cells, is_text
from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.sql.session import Node, nodes_in

Place = tuple[str, str]  # a table, and one of its columns
Frames = Mapping[str, pd.DataFrame]


def key_pairs(tree: Node, frames: Frames) -> list[tuple[Place, Place]]:
    """List the pairs of columns of two tables that the query holds equal."""
    nodes = list(nodes_in(tree))
    tables = {
        (node["alias"] or node["table_name"]).lower(): node["table_name"].lower()
        for node in nodes
        if node.get("type") == "BASE_TABLE"
    }

    def places(*names: str) -> Iterator[Place]:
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


def text_keys(tree: Node, cells: Frames) -> set[Place]:
    """Find the keys that must be read as text, since one like 106A stands among numbers."""

    def has_stray_key(table: str, column: str) -> bool:
        if not is_text(cells[table][column]):
            return False
        own = Cells(cells[table][column], ())
        is_number = own.distinct.str.fullmatch(r"[-+]?[\d.,' ]+")
        return bool(is_number.any() and (own.present & ~is_number).any())

    pairs, found = key_pairs(tree, cells), set[Place]()
    for pair in [*pairs, *pairs]:  # twice, to reach a table that is joined to a joined one
        if any(place in found or has_stray_key(*place) for place in pair):
            found.update(pair)
    return found


def refuse_respelt_keys(tree: Node, frames: Frames) -> None:
    """Refuse a key that has no match as it is written, and one in another spelling."""
    for pair in key_pairs(tree, frames):
        columns = [frames[table][column].dropna() for table, column in pair]
        if any(column.dtype != "str" for column in columns):
            continue
        for (own, other), (here, there) in ((columns, pair), (columns[::-1], pair[::-1])):
            # A list of distinct keys may hold both 7 and 007, of which only one has any rows.
            if own.is_unique and not other.is_unique:
                continue
            if len(strays := own[~own.isin(other)].unique()):
                spellings = {_loosely(key): key for key in other.unique()}
                for stray in (key for key in strays if _loosely(key) in spellings):
                    raise EtabliError(
                        f"{here[1]} is {stray!r} in {here[0]} and {spellings[_loosely(stray)]!r} "
                        f"in {there[0]}, so those rows don't meet. Write the key alike in both, "
                        f"or join on an expression, such as ltrim(lower({here[1]}), '0')."
                    )


def _loosely(key: str) -> str:
    return label_key(key).lstrip("0")
