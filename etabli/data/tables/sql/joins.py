"""Joins that multiply or lose rows, found by counting each join of the query on its own."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from etabli.core.errors import counted
from etabli.data.tables.sql.session import Node, parsed

COUNTED = ("INNER", "LEFT", "RIGHT", "FULL")  # a semi or an anti join is there to drop rows


def join_notes(database: Any, tree: Node) -> list[str]:
    import duckdb

    notes: list[str] = []
    for select, scope in _selects(tree, []):
        # One fan-out under a GROUP BY is how a table is aggregated. A second one repeats its rows.
        is_grouped = (
            select["group_expressions"] or select["aggregate_handling"] != "STANDARD_HANDLING"
        )
        allowed = int(bool(is_grouped))
        for join in _joins(select["from_table"]):
            with suppress(duckdb.Error):  # it needs a column of the query around it
                gain, loss = _changes(database, join, select, scope)
                allowed -= bool(gain)
                notes += filter(None, [gain if allowed < 0 else None, loss])
    return notes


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


def _changes(database: Any, join: Node, select: Node, scope: list[Node]) -> tuple[str, str]:
    """A sentence on the rows that it multiplies, and one on those that it loses, if any."""

    def count(table: Node, condition: Node | None = None) -> int:
        node = parsed(database, "SELECT count(*)")
        node |= {"from_table": table, "cte_map": {"map": scope}, "where_clause": condition}
        text = json.dumps({"error": False, "statements": [{"node": node}]})
        sql = database.execute("SELECT json_deserialize_sql(?)", [text]).fetchall()[0][0]
        return int(database.execute(sql).fetchall()[0][0])

    if join["join_type"] == "RIGHT":
        join = join | {"left": join["right"], "right": join["left"], "join_type": "LEFT"}
    left, right, before = _name(join["left"]), _name(join["right"]), count(join["left"])
    start = f"data.query: the join of {left} with {right}"
    if join["ref_type"] == "CROSS":  # written with a comma, and its condition under WHERE
        after = count(join, select["where_clause"])
        change = f"{start} makes {counted(after, 'row')} of {before:,}."
        return change if after > before else "", change if after < before else ""
    matched, pairs = (count(join | {"join_type": one}) for one in ("SEMI", "INNER"))
    gain = loss = ""
    if pairs > matched:
        gain = (
            f"{start} multiplies rows: {matched:,} become {pairs:,}, since the key repeats in "
            f"{right}. Unless that is meant, aggregate {right} first. If it is, see split.group."
        )
    if join["join_type"] == "INNER" and matched < before:
        loss = (
            f"{start} loses {before - matched:,} of {counted(before, 'row')}, which have no match "
            f"in {right}. A LEFT JOIN keeps them."
        )
    elif before and not matched and count(join["right"]):
        loss = f"{start} matches no row. Check how the key is written in each."
    return gain, loss
