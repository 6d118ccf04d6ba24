"""A DuckDB that sees only the tables that it is handed, and gives the same result every time."""

import json
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from etabli.core.errors import EtabliError
from etabli.settings.sections import Limits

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
def session(limits: Limits | None = None) -> Iterator[Any]:
    """Open a database. With `limits`, it is stopped when it takes too much memory or time."""
    import duckdb

    config = CLOSED | ({"memory_limit": f"{limits.query_mb}MB"} if limits else {})
    try:
        with duckdb.connect(config=config) as database, ExitStack() as stack:
            database.execute("SET TimeZone = 'UTC'; SET lock_configuration = true")
            if limits:
                stack.enter_context(_interrupted_after(limits.query_seconds, database))
            yield database
    except (duckdb.OutOfMemoryException, duckdb.InterruptException) as error:
        key = "query_seconds" if isinstance(error, duckdb.InterruptException) else "query_mb"
        raise EtabliError(
            f"it is over the limit of data.limits.{key}, {getattr(limits or Limits(), key):,g}. "
            "Check its joins, or raise that."
        ) from None
    except duckdb.Error as error:
        raise EtabliError(str(error).strip()) from None


@contextmanager
def _interrupted_after(seconds: float, database: Any) -> Iterator[None]:
    def watch() -> None:
        pause = seconds
        while not is_done.wait(pause):  # again and again: between two statements it has no effect
            database.interrupt()
            pause = 0.05

    is_done = threading.Event()
    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        is_done.set()
        watcher.join()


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
