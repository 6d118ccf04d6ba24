"""SQL that would not repeat, would let one row see another, or would silently match nothing."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from etabli.core.errors import EtabliError
from etabli.data.schema import Column, find_column
from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.sql.session import Node, nodes_in, parsed, session

CLOCKS = ("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp")
ROW_MAKERS = ("range", "generate_series", "unnest")
OTHER_ROWS = {
    "WINDOW": "a window looks at other rows",
    "SUBQUERY": "a subquery looks at other rows",
}


class _Functions(NamedTuple):
    aggregates: set[str]
    changing: set[str]
    macros: dict[str, str]


@cache
def _functions() -> _Functions:
    with session() as database:

        def where(condition: str) -> dict[str, str]:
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


def _with_macros(database: Any, tree: Node) -> Iterator[Node]:
    """Its nodes, and those of the built-in macros that it calls, under the macro's name."""
    macros = dict(_functions().macros)
    pending = [(tree, None)]
    for part, caller in pending:
        for node in nodes_in(part):
            name = str(node.get("function_name", "")).lower()
            yield node | {"name": name, "called": caller or name}
            if name in macros:
                with suppress(EtabliError):
                    pending.append((parsed(database, f"SELECT {macros.pop(name)}"), caller or name))  # type: ignore[arg-type]


def refuse_unrepeatable(database: Any, tree: Node) -> None:
    for node in _with_macros(database, tree):
        arguments = node.get("arguments") or node.get("children") or []
        clock = [one for one in node.get("column_names") or [] if str(one).lower() in CLOCKS]
        if node.get("sample"):
            raise EtabliError("a SAMPLE may differ from run to run. Use hash(id) % 10 = 0 instead.")
        if (
            clock
            or node["name"] in _functions().changing
            or (node["name"], len(arguments)) == ("age", 1)
        ):
            what = f"{node['called']}()" if node["called"] else clock[0]
            raise EtabliError(
                f"{what} gives another value at each run, so the results would not repeat. "
                "Write a fixed date, or for a draw use hash() of a column."
            )
        source = node["function"]["function_name"] if node.get("type") == "TABLE_FUNCTION" else None
        if source and source.lower() not in ROW_MAKERS:
            raise EtabliError(
                f"{source}() is not allowed: SQL reads only the files in data/raw/, each as a "
                "table named after its stem, as in FROM orders."
            )


def refuse_other_rows(database: Any, tree: Node) -> None:
    for node in _with_macros(database, tree):
        cause = OTHER_ROWS.get(node.get("class", ""))
        if not cause and node["name"] in _functions().aggregates:
            cause = f"{node['called']}() is an aggregate of other rows"
        if cause:
            raise EtabliError(
                f"{cause}, test rows among them, and this may see one row only. Learn such a "
                "value in preprocess.steps, or join it in with data.query."
            )
        if node.get("class") in ("STAR", "POSITIONAL_REFERENCE") or node["name"] == "unnest":
            raise EtabliError("this must give one value for a row, from columns that it names.")


def refuse_misspelt_labels(tree: Node, columns: list[tuple[str, Column]]) -> None:
    """The readers merge north into North, and region <> 'north' would then hold for every row."""
    for node in nodes_in(tree):
        if node.get("type") in (
            "COMPARE_EQUAL",
            "COMPARE_NOTEQUAL",
            "COMPARE_IN",
            "COMPARE_NOT_IN",
        ):
            sides = node.get("children") or [node["left"], node["right"]]
            names = [side["column_names"][-1] for side in sides if side["class"] == "COLUMN_REF"]
            own = (one for name, one in columns if find_column(name, names))
            labels = [label for one in own for label in one.labels]
            texts = [
                one["text"]
                for side in sides
                if (one := side.get("literal", {})).get("kind") == "STRING"
            ]
            for text in (text for text in texts if text not in labels):
                key = label_key(text)
                for label in (
                    one for one in labels if label_key(one) == key not in ("true", "false")
                ):
                    raise EtabliError(
                        f"{names[0]} holds {label!r}, and never {text!r}. Write that."
                    )
