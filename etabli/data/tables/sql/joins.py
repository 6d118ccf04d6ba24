"""Joins that multiply or lose rows, found by counting each join of the query before it runs."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.schema import find_column
from etabli.data.tables.readers.table import as_text
from etabli.data.tables.sql.keys import Frames
from etabli.data.tables.sql.session import Node, names_in, nodes_in, parsed

COUNTED = ("INNER", "LEFT", "RIGHT", "FULL")  # a semi or an anti join is there to drop rows
# The aggregates that change when a row stands twice.
ADDING = {"count", "count_star", "count_if", "sum", "fsum", "avg", "mean", "median", "mode"}
ADDING |= {"list", "array_agg", "string_agg", "product", "stddev", "stddev_samp", "variance"}
MOST_COUNTED = 25  # times the limit. Counting on would take long, and tell nothing more


def check_joins(database: Any, tree: Node, frames: Frames, most_rows: int) -> list[str]:
    """Refuse a join that explodes or counts rows twice, and give notes on the others."""
    import duckdb

    notes: list[str] = []
    most_rows = max([most_rows, *map(len, frames.values())])
    for select, scope in _selects(tree, []):
        # One fan-out under a GROUP BY is how a table is aggregated. A second one repeats its rows.
        allowed = int(_is_grouped(select))
        for join in _joins(select["from_table"]):
            with suppress(duckdb.ProgrammingError):  # it needs a column of the query around it
                gain, loss = _Join(database, join, select, scope, frames).changes(most_rows)
                allowed -= bool(gain)
                notes += filter(None, [gain if allowed < 0 else None, loss])
    return notes


def _is_grouped(select: Node) -> bool:
    return bool(select["group_expressions"]) or select["aggregate_handling"] != "STANDARD_HANDLING"


def _selects(tree: Any, scope: list[Node]) -> Iterator[tuple[Node, list[Node]]]:
    """Each SELECT, with the WITH clauses that it can see."""
    if isinstance(tree, list):
        for one in tree:
            yield from _selects(one, scope)
    elif isinstance(tree, dict):
        for named in tree.get("cte_map", {}).get("map", []):
            yield from _selects(named["value"], scope)
            scope = [*(one for one in scope if one["key"] != named["key"]), named]
        if tree.get("type") == "SELECT_NODE":
            yield tree, scope
        yield from _selects([part for key, part in tree.items() if key != "cte_map"], scope)


def _joins(table: Node) -> Iterator[Node]:
    if table["type"] == "JOIN":
        yield from _joins(table["left"])
        yield from _joins(table["right"])
        if table["join_type"] in COUNTED:
            yield table


def _name(table: Node) -> str:
    if table["type"] == "JOIN":
        return _name(table["left"])
    return str(table.get("table_name") or table["alias"] or "a subquery")


@dataclass
class _Join:
    database: Any
    node: Node
    select: Node  # that it stands in
    scope: list[Node]
    frames: Frames

    def __post_init__(self) -> None:
        if self.node["join_type"] == "RIGHT":
            self.node = _turned(self.node) | {"join_type": "LEFT"}
        self.left, self.right = _name(self.node["left"]), _name(self.node["right"])

    def changes(self, most_rows: int) -> tuple[str, str]:
        """Give a sentence on the rows that it multiplies, and one on those that it loses."""
        join, right, before = self.node, self.right, self._count(self.node["left"])
        start = f"the join of {self.left} with {right}"
        is_cross = join["ref_type"] == "CROSS"  # written with a comma, its condition under WHERE
        condition = self.select["where_clause"] if is_cross else None
        pairs = self._count(join | {"join_type": "INNER"}, condition, MOST_COUNTED * most_rows)
        if pairs > most_rows:
            size = f"{'at least ' * (pairs == MOST_COUNTED * most_rows)}{pairs:,} rows"
            raise EtabliError(
                f"{start} would turn {counted(before, 'row')} into {size}, over the limit of "
                f"{most_rows:,}. Check its key, aggregate {right} first, or raise "
                "data.limits.joined_rows."
            )
        start = f"data.query: {start}"
        if is_cross:
            change = f"{start} makes {counted(pairs, 'row')} of {before:,}."
            return change if pairs > before else "", change if pairs < before else ""
        matched, gain, loss = self._count(join | {"join_type": "SEMI"}), "", ""
        if pairs > matched:
            gain = (
                f"{start} multiplies rows: {matched:,} become {pairs:,}, since the key repeats in "
                f"{right}. Unless that is meant, aggregate {right} first. "
                "If it is, see split.group."
            )
        if self._counts_twice(pairs, before if join["join_type"] != "INNER" else matched, matched):
            raise EtabliError(
                f"{self._repeated_key()} repeats in {self._left_side()}, so its rows of {right} "
                f"would be counted more than once. Remove the repeats, as with SELECT DISTINCT, or "
                "aggregate each table before the join."
            )
        if join["join_type"] == "INNER" and matched < before:
            loss = (
                f"{start} loses {before - matched:,} of {counted(before, 'row')}, which have no "
                f"match in {right}. A LEFT JOIN keeps them."
            )
        elif before and not matched and self._count(join["right"]):
            loss = f"{start} matches no row. Check how the key is written in each."
        return gain, loss

    def _counts_twice(self, pairs: int, left_rows: int, matched: int) -> bool:
        """Tell whether a key repeats on both sides, in rows that an aggregate then adds up.

        A customer at two cut-offs repeats its key too, but is grouped into two rows.
        """
        functions = (
            n for n in nodes_in(self.select["select_list"]) if n.get("class") == "FUNCTION"
        )
        adds = any(one["function_name"] in ADDING and not one["distinct"] for one in functions)
        if not (adds and _is_grouped(self.select) and pairs > matched):
            return False
        if pairs <= self._count(_turned(self.node) | {"join_type": "SEMI"}):
            return False
        unfiltered: Node = {"where_clause": None, "having": None, "qualify": None, "modifiers": []}
        return self._size(self.select | unfiltered) < left_rows

    def _left_side(self) -> str:
        joined = [_name(join["right"]) for join in _joins(self.node["left"])]
        return f"{self.left} once it is joined with {listing(joined)}" if joined else self.left

    def _repeated_key(self) -> str:
        frame = self.frames.get(self.left.lower())
        names = self.node["using_columns"] or names_in(self.node["condition"])
        keys = list(
            dict.fromkeys(
                filter(None, (find_column(n, [] if frame is None else list(frame)) for n in names))
            )
        )
        if frame is None or not keys:
            return "the key"
        repeats = frame.loc[frame.duplicated(keys), keys].head(3).to_numpy(object)
        examples = listing(repr(", ".join(map(as_text, row))) for row in repeats)
        return f"the key {listing(keys)}" + (f" ({examples})" if examples else "")

    def _count(self, table: Node, condition: Node | None = None, most: int | None = None) -> int:
        select = parsed(self.database, "SELECT 1" + (f" LIMIT {most}" if most else ""))
        return self._size(select | {"from_table": table, "where_clause": condition})

    def _size(self, select: Node) -> int:
        node = select | {"cte_map": {"map": self.scope}}
        text = json.dumps({"error": False, "statements": [{"node": node}]})
        sql = self.database.execute("SELECT json_deserialize_sql(?)", [text]).fetchall()[0][0]
        return int(self.database.execute(f"SELECT count(*) FROM ({sql})").fetchall()[0][0])


def _turned(join: Node) -> Node:
    return join | {"left": join["right"], "right": join["left"]}
