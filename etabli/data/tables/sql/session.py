"""A DuckDB that sees only the tables that it is handed, and gives the same result every time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from etabli.core.errors import EtabliError

Node = dict[str, Any]  # of DuckDB's parse tree

CLOSED: dict[str, Any] = {
    "enable_external_access": False,
    "python_enable_replacements": False,  # or a table's name could mean a Python variable
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    "threads": 1,  # sums and ties depend on the order of the rows
}


@contextmanager
def session() -> Iterator[Any]:
    import duckdb

    try:
        with duckdb.connect(config=dict(CLOSED)) as database:
            database.execute("SET TimeZone = 'UTC'; SET lock_configuration = true")
            yield database
    except duckdb.Error as error:
        raise EtabliError(str(error).strip()) from None


def parsed(database: Any, sql: str) -> Node:
    """The tree of one SELECT."""
    database.extract_statements(sql)  # whose error shows the line and the place
    tree = json.loads(database.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0][0])
    if tree["error"] or len(tree["statements"]) != 1:
        raise EtabliError("write one SELECT. A PIVOT must list its values, with IN.")
    return dict(tree["statements"][0]["node"])


def nodes_in(tree: Any) -> Iterator[Node]:
    pending = [tree]
    while pending:
        if isinstance(one := pending.pop(), dict):
            yield one
            pending += reversed(one.values())
        elif isinstance(one, list):
            pending += reversed(one)


def names_in(tree: Any) -> list[str]:
    """All that may name a column: in t.price.round(), each of t and price."""
    names = []
    for node in nodes_in(tree):
        if node.get("class") == "COLUMN_REF":
            names += node["column_names"]
        elif node.get("class") == "FUNCTION":
            names += filter(None, [node.get("catalog"), node.get("schema")])
        names += node.get("using_columns") or []
    return list(dict.fromkeys(names))
