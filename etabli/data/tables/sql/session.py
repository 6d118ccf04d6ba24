"""A reproducible DuckDB session that sees only the tables given to it, and SQL parsing."""

import errno
import json
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from etabli.core.errors import EtabliError
from etabli.settings.sections import Limits

Node = dict[str, Any]  # a node of DuckDB's parse tree

CLOSED: dict[str, Any] = {
    "enable_external_access": False,
    "python_enable_replacements": False,  # Otherwise a table name could mean a Python variable.
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
    "threads": 1,  # Sums and ties depend on the order of the rows, which threads would vary.
}


@contextmanager
def session(
    limits: Limits | None = None, folder: Path | None = None, megabytes: int | None = None
) -> Iterator[Any]:
    """Open an isolated in-memory DuckDB, and turn its errors into EtabliError.

    With `limits`, a query is stopped when it takes too much memory or time. `megabytes` limits only
    the memory. With a `folder`, it can read the files there, and spills to it at that limit.
    """
    import duckdb

    megabytes = limits.query_mb if limits else megabytes
    config = CLOSED | ({"memory_limit": f"{megabytes}MB"} if megabytes else {})
    if folder:  # External access can be limited to a folder only while it is still on.
        config |= {"enable_external_access": True, "temp_directory": str(folder / "spilled")}
    try:
        with duckdb.connect(config=config) as database, ExitStack() as stack:
            if folder:
                database.execute("SET allowed_directories = ?", [[str(folder)]])
                database.execute("SET enable_external_access = false")
            database.execute("SET TimeZone = 'UTC'; SET lock_configuration = true")
            if limits:
                stack.enter_context(_interrupted_after(limits.query_seconds, database))
            yield database
    except (duckdb.OutOfMemoryException, duckdb.InterruptException) as error:
        if folder and "max_temp_directory_size" in str(error):  # which is the disk's free space
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder)) from None
        key = "query_seconds" if isinstance(error, duckdb.InterruptException) else "query_mb"
        raise EtabliError(
            f"it is over the limit of data.limits.{key}, {getattr(limits or Limits(), key):,g}. "
            "Check its joins, or raise that limit."
        ) from None
    except duckdb.Error as error:
        raise EtabliError(str(error).strip()) from None


@contextmanager
def _interrupted_after(seconds: float, database: Any) -> Iterator[None]:
    """Interrupt the database's queries once the block has run for this many seconds."""

    def watch() -> None:
        """Wait for the time limit, and then keep interrupting until the block ends."""
        pause = seconds
        # The interrupt is repeated, because it has no effect between two statements.
        while not is_done.wait(pause):
            database.interrupt()
            pause = 0.05

    is_done = threading.Event()
    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        is_done.set()
        watcher.join()


def parse_select(database: Any, sql: str) -> Node:
    """Return the parse tree of the SQL, or raise an error if it is not exactly one SELECT."""
    database.extract_statements(sql)  # Its syntax errors show the line and the position.
    tree = json.loads(database.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0][0])
    if tree["error"] or len(tree["statements"]) != 1:
        raise EtabliError("write one SELECT. A PIVOT must list its values, with IN.")
    return dict(tree["statements"][0]["node"])


def walk_nodes(tree: Any) -> Iterator[Node]:
    """Yield every node of a parse tree, depth first."""
    pending = [tree]
    while pending:
        if isinstance(item := pending.pop(), dict):
            yield item
            pending += reversed(item.values())
        elif isinstance(item, list):
            pending += reversed(item)


def collect_column_names(tree: Any) -> list[str]:
    """Return every name in the tree that may be a column: in t.price.round(), t and price."""
    names = []
    for node in walk_nodes(tree):
        if node.get("class") == "COLUMN_REF":
            names += node["column_names"]
        elif node.get("class") == "FUNCTION":
            names += filter(None, [node.get("catalog"), node.get("schema")])
        names += node.get("using_columns") or []
    return list(dict.fromkeys(names))
