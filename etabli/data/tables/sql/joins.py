"""Checks for joins that multiply or lose rows. Each join is counted before the query runs."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.schema import find_column
from etabli.data.tables.readers.table import as_text
from etabli.data.tables.sql.keys import Frames
from etabli.data.tables.sql.session import Node, collect_column_names, parse_select, walk_nodes

COUNTED = ("INNER", "LEFT", "RIGHT", "FULL")  # Semi and anti joins are meant to drop rows.
# These aggregates change if a row is repeated.
ADDING = {"count", "count_star", "count_if", "sum", "fsum", "avg", "mean", "median", "mode"}
ADDING |= {"list", "array_agg", "string_agg", "product", "stddev", "stddev_samp", "variance"}
MOST_COUNTED = 25  # Counting stops at this multiple of the limit, since more is slow and useless.


def check_joins(database: Any, tree: Node, frames: Frames, most_rows: int) -> list[str]:
    """Return notes on the joins that multiply or lose rows.

    Raises an error if a join gives too many rows, or makes an aggregate count rows twice.
    """
    import duckdb

    notes: list[str] = []
    most_rows = max([most_rows, *map(len, frames.values())])
    for select, scope in _find_selects(tree, []):
        # Under a GROUP BY, one join that multiplies rows is a normal aggregation. A second is not.
        allowed = int(_is_grouped(select))
        for join in _find_joins(select["from_table"]):
            with suppress(duckdb.ProgrammingError):  # A correlated subquery cannot run alone.
                gain, loss = _Join(database, join, select, scope, frames).changes(most_rows)
                allowed -= bool(gain)
                notes += filter(None, [gain if allowed < 0 else None, loss])
    return notes


def _is_grouped(select: Node) -> bool:
    """Return whether the SELECT has a GROUP BY."""
    return bool(select["group_expressions"]) or select["aggregate_handling"] != "STANDARD_HANDLING"


def _find_selects(tree: Any, scope: list[Node]) -> Iterator[tuple[Node, list[Node]]]:
    """Yield each SELECT in the tree, with the WITH clauses that it can see."""
    if isinstance(tree, list):
        for child in tree:
            yield from _find_selects(child, scope)
    elif isinstance(tree, dict):
        for cte in tree.get("cte_map", {}).get("map", []):
            yield from _find_selects(cte["value"], scope)
            scope = [*(outer for outer in scope if outer["key"] != cte["key"]), cte]
        if tree.get("type") == "SELECT_NODE":
            yield tree, scope
        yield from _find_selects([part for key, part in tree.items() if key != "cte_map"], scope)


def _find_joins(table: Node) -> Iterator[Node]:
    """Yield the inner and outer joins of a FROM clause, innermost first."""
    if table["type"] == "JOIN":
        yield from _find_joins(table["left"])
        yield from _find_joins(table["right"])
        if table["join_type"] in COUNTED:
            yield table


def _name_table(table: Node) -> str:
    """Return a table's name for messages. A join is named after its leftmost table."""
    if table["type"] == "JOIN":
        return _name_table(table["left"])
    return str(table.get("table_name") or table["alias"] or "a subquery")


@dataclass
class _Join:
    """One join of the query, whose rows can be counted. A RIGHT join is treated as a LEFT one."""

    database: Any
    node: Node
    select: Node  # the SELECT that contains the join
    scope: list[Node]
    frames: Frames

    def __post_init__(self) -> None:
        if self.node["join_type"] == "RIGHT":
            self.node = _swap_sides(self.node) | {"join_type": "LEFT"}
        self.left, self.right = _name_table(self.node["left"]), _name_table(self.node["right"])

    def changes(self, most_rows: int) -> tuple[str, str]:
        """Return a note on rows that the join multiplies, and one on rows that it loses.

        Either may be "". Raises an error if it gives over `most_rows` rows, or counts rows twice.
        """
        join, right, before = self.node, self.right, self._count(self.node["left"])
        start = f"the join of {self.left} with {right}"
        is_cross = join["ref_type"] == "CROSS"  # A comma join has its condition in WHERE.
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
            change = f"{start} turns {counted(before, 'row')} into {pairs:,}."
            return change if pairs > before else "", change if pairs < before else ""
        matched, gain, loss = self._count(join | {"join_type": "SEMI"}), "", ""
        if pairs > matched:
            gain = (
                f"{start} multiplies rows: {matched:,} become {pairs:,}, since the key repeats in "
                f"{right}. Unless that is meant, aggregate {right} first. "
                "If it is meant, set split.group to keep related rows on one side of the split."
            )
        if self._counts_twice(pairs, before if join["join_type"] != "INNER" else matched, matched):
            raise EtabliError(
                f"{self._describe_repeated_key()} repeats in {self._describe_left_side()}, "
                f"so its rows of {right} "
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
        """Return whether a key repeats on both sides, in rows that an aggregate then adds up.

        A customer at two cut-offs also repeats its key, but is grouped into two rows, which is
        fine.
        """
        functions = (
            node
            for node in walk_nodes(self.select["select_list"])
            if node.get("class") == "FUNCTION"
        )
        adds = any(
            function["function_name"] in ADDING and not function["distinct"]
            for function in functions
        )
        if not (adds and _is_grouped(self.select) and pairs > matched):
            return False
        if pairs <= self._count(_swap_sides(self.node) | {"join_type": "SEMI"}):
            return False
        unfiltered: Node = {"where_clause": None, "having": None, "qualify": None, "modifiers": []}
        return self._count_select_rows(self.select | unfiltered) < left_rows

    def _describe_left_side(self) -> str:
        """Describe the left side of the join for a message, including its earlier joins."""
        joined = [_name_table(join["right"]) for join in _find_joins(self.node["left"])]
        return f"{self.left} once it is joined with {listing(joined)}" if joined else self.left

    def _describe_repeated_key(self) -> str:
        """Describe the join's key for a message, with up to three repeated values."""
        frame = self.frames.get(self.left.lower())
        names = self.node["using_columns"] or collect_column_names(self.node["condition"])
        keys = list(
            dict.fromkeys(
                filter(
                    None,
                    (find_column(name, [] if frame is None else list(frame)) for name in names),
                )
            )
        )
        if frame is None or not keys:
            return "the key"
        repeats = frame.loc[frame.duplicated(keys), keys].head(3).to_numpy(object)
        examples = listing(repr(", ".join(map(as_text, row))) for row in repeats)
        return f"the key {listing(keys)}" + (f" ({examples})" if examples else "")

    def _count(self, table: Node, condition: Node | None = None, most: int | None = None) -> int:
        """Count the rows of a table or a join that meet the condition, up to `most`."""
        select = parse_select(self.database, "SELECT 1" + (f" LIMIT {most}" if most else ""))
        return self._count_select_rows(select | {"from_table": table, "where_clause": condition})

    def _count_select_rows(self, select: Node) -> int:
        """Count the rows of a SELECT, run with the WITH clauses that are in scope."""
        node = select | {"cte_map": {"map": self.scope}}
        text = json.dumps({"error": False, "statements": [{"node": node}]})
        sql = self.database.execute("SELECT json_deserialize_sql(?)", [text]).fetchall()[0][0]
        return int(self.database.execute(f"SELECT count(*) FROM ({sql})").fetchall()[0][0])


def _swap_sides(join: Node) -> Node:
    """Return the join with its left and right sides swapped."""
    return join | {"left": join["right"], "right": join["left"]}
