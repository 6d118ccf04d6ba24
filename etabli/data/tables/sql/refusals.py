"""Checks that refuse SQL that is not reproducible, reads other rows or misspells a category."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from etabli.core.errors import EtabliError
from etabli.data.schema import Column, find_column
from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.sql.session import Node, parse_select, session, walk_nodes

CLOCKS = ("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp")
ROW_MAKERS = ("range", "generate_series", "unnest")
OTHER_ROWS = {
    "WINDOW": "a window looks at other rows",
    "SUBQUERY": "a subquery looks at other rows",
}


class _Functions(NamedTuple):
    """DuckDB's aggregates, its functions that change between runs, and its macros' SQL."""

    aggregates: set[str]
    changing: set[str]
    macros: dict[str, str]


@cache
def _list_functions() -> _Functions:
    """Return DuckDB's built-in functions by kind. The result is cached."""
    with session() as database:

        def where(condition: str) -> dict[str, str]:
            """Map each function that meets the condition to its macro definition, if any."""
            columns = "function_name, macro_definition"
            return dict(
                database.execute(
                    f"SELECT {columns} FROM duckdb_functions() WHERE {condition}"
                ).fetchall()
            )

        changing = where(
            "stability = 'VOLATILE' OR stability <> 'CONSISTENT' AND len(parameters) = 0"
        )
        return _Functions(
            set(where("function_type = 'aggregate'")),
            set(changing) - {"error"},
            where("function_type = 'macro'"),
        )


def _walk_with_macros(database: Any, tree: Node) -> Iterator[Node]:
    """Yield the tree's nodes, and the nodes of the built-in macros that it calls.

    Each node gets "name", its function's name, and "called", the name that the user wrote.
    """
    macros = dict(_list_functions().macros)
    pending: list[tuple[Node, str | None]] = [(tree, None)]
    for part, caller in pending:
        for node in walk_nodes(part):
            name = str(node.get("function_name", "")).lower()
            yield node | {"name": name, "called": caller or name}
            if name in macros:
                with suppress(EtabliError):
                    pending.append(
                        (parse_select(database, f"SELECT {macros.pop(name)}"), caller or name)
                    )


def refuse_unrepeatable(database: Any, tree: Node) -> None:
    """Raise an error if the SQL samples, reads the clock, is random or reads outside data."""
    for node in _walk_with_macros(database, tree):
        arguments = node.get("arguments") or node.get("children") or []
        clock = [name for name in node.get("column_names") or [] if str(name).lower() in CLOCKS]
        if node.get("sample"):
            raise EtabliError("a SAMPLE may differ from run to run. Use hash(id) % 10 = 0 instead.")
        if (
            clock
            or node["name"] in _list_functions().changing
            or (node["name"], len(arguments)) == ("age", 1)
        ):
            culprit = f"{node['called']}()" if node["called"] else clock[0]
            raise EtabliError(
                f"{culprit} gives another value at each run, so the results would not repeat. "
                "Write a fixed date, or use hash() of a column in place of a random number."
            )
        source = node["function"]["function_name"] if node.get("type") == "TABLE_FUNCTION" else None
        if source and source.lower() not in ROW_MAKERS:
            raise EtabliError(
                f"{source}() is not allowed: SQL reads only the files in data/raw/, each as a "
                "table named after its stem, as in FROM orders."
            )


def refuse_other_rows(database: Any, tree: Node) -> None:
    """Raise an error if an expression reads other rows, or does not give one value for a row."""
    for node in _walk_with_macros(database, tree):
        cause = OTHER_ROWS.get(node.get("class", ""))
        if not cause and node["name"] in _list_functions().aggregates:
            cause = f"{node['called']}() is an aggregate of other rows"
        if cause:
            raise EtabliError(
                f"{cause}, including test rows, which would be leakage. This expression may use "
                "only its own row. Learn such a value in preprocess.steps, or join it in with "
                "data.query."
            )
        if node.get("class") in ("STAR", "POSITIONAL_REFERENCE") or node["name"] == "unnest":
            raise EtabliError(
                "the expression must give one value for a row, from columns that it names. "
                "Do not use *, column positions or unnest()."
            )


def refuse_misspelt_labels(tree: Node, columns: list[tuple[str, Column]]) -> None:
    """Raise an error if the SQL compares a column with another spelling of its category.

    The readers merge north into North, so region <> 'north' would be true for every row.
    """
    for node in walk_nodes(tree):
        if node.get("type") in (
            "COMPARE_EQUAL",
            "COMPARE_NOTEQUAL",
            "COMPARE_IN",
            "COMPARE_NOT_IN",
        ):
            sides = node.get("children") or [node["left"], node["right"]]
            names = [side["column_names"][-1] for side in sides if side["class"] == "COLUMN_REF"]
            compared = (column for name, column in columns if find_column(name, names))
            labels = [label for column in compared for label in column.labels]
            texts = [
                literal["text"]
                for side in sides
                if (literal := side.get("literal", {})).get("kind") == "STRING"
            ]
            for text in (text for text in texts if text not in labels):
                key = label_key(text)
                if spellings := [
                    label for label in labels if label_key(label) == key not in ("true", "false")
                ]:
                    raise EtabliError(
                        f"{names[0]} holds {spellings[0]!r}, and never {text!r}, so the comparison "
                        "would match no value. Use the column's spelling in the SQL."
                    )
