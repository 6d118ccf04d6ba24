"""`data.derive` and `data.where`: SQL expressions that are evaluated on one row at a time."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from etabli.core.errors import EtabliError, prefix_errors
from etabli.data.schema import Column, Schema, find_column, require_column
from etabli.data.tables.columns.dtypes import cast_to_type, infer_type_from_dtype
from etabli.data.tables.columns.labels import native_labels
from etabli.data.tables.sql.refusals import (
    refuse_misspelt_labels,
    refuse_other_rows,
    refuse_unrepeatable,
)
from etabli.data.tables.sql.session import collect_column_names, parse_select, session, walk_nodes
from etabli.data.tables.sql.values import are_whole, convert_for_sql, record_sql_format
from etabli.settings.sections import Data

CLAUSES = ("modifiers", "where_clause", "group_expressions", "having", "qualify", "sample")


def find_source_columns(expression: str, columns: Collection[str], setting: str) -> dict[str, str]:
    """Map each lower-case name that the expression reads to its column.

    Raises an error unless it is one reproducible expression that reads only known columns of its
    own row.
    """
    with prefix_errors(setting), session() as database:
        tree = parse_select(database, f"SELECT {expression}")
        items = tree.get("select_list", [])
        if len(items) != 1 or tree["from_table"]["type"] != "EMPTY" or any(map(tree.get, CLAUSES)):
            raise EtabliError("write one expression, such as debt / income, or age >= 18.")
        if alias := items[0]["alias"]:
            raise EtabliError(
                f"{alias!r} comes after the end of the expression. "
                'A name with a space goes in double quotes: "annual income".'
            )
        refuse_unrepeatable(database, tree)
        refuse_other_rows(database, tree)
    references = [
        node["column_names"] for node in walk_nodes(tree) if node.get("class") == "COLUMN_REF"
    ]
    # A lambda defines names of its own, which are not columns, so names cannot be checked then.
    if not any(node.get("class") == "LAMBDA" for node in walk_nodes(tree)):
        for parts in references:
            if not find_column(parts[0], columns) and find_column(".".join(parts), columns):
                raise EtabliError(
                    f'{setting}: a name with a dot goes in quotes: "{".".join(parts)}".'
                )
            require_column(parts[0], columns, setting)
    matched = {
        name: column
        for name in collect_column_names(tree)
        if (column := find_column(name, columns))
    }
    sources = {name.lower(): column for name, column in matched.items()}
    if set(sources.values()) != set(matched.values()):
        raise EtabliError(
            f"{setting}: SQL can't tell apart names that differ only in letter case. "
            "Rename one of those columns."
        )
    return sources


def _check_labels(database: Any, expression: str, schema: Schema) -> None:
    """Raise an error if the expression compares a column with a misspelt category."""
    refuse_misspelt_labels(
        parse_select(database, f"SELECT {expression}"), list(schema.columns.items())
    )


def _evaluate_expression(
    database: Any, expression: str, columns: dict[str, Any], count: int
) -> pd.Series:
    """Evaluate the expression on `count` rows of these columns, and return its values."""
    database.register("rows", pyarrow.table(columns or {" ": np.zeros(count)}))
    result = database.sql(f"SELECT {expression.rstrip().rstrip(';')}\nFROM rows")
    if result.types[0].id in ("list", "array", "struct", "map"):
        raise EtabliError(
            f"the expression gives a {result.types[0].id}, but a cell holds one value. "
            "Select one of its elements."
        )
    return result.df().iloc[:, 0]


def _compute_derived_column(
    database: Any, column: Column, rows: pd.DataFrame, schema: Schema
) -> pd.Series:
    """Compute a derived column for these rows."""
    # A fraction in an integer column changes the column's SQL type. Rows with fractions are run
    # separately, so that they do not change the result for other rows.
    integer_columns = [name for name in column.sources.values() if schema.columns[name].is_whole]
    is_integer = pd.DataFrame(
        {" ": True} | {name: are_whole(rows[name]) for name in integer_columns}, range(len(rows))
    )
    parts = []
    for indices in is_integer.groupby(list(is_integer)).indices.values():
        inputs = {
            sql_name: convert_for_sql(name, rows[name].iloc[indices], schema)
            for sql_name, name in column.sources.items()
        }
        part = _evaluate_expression(
            database, str(column.expression), inputs, len(indices)
        ).set_axis(indices)
        parts.append(part.astype(float) if part.dtype.kind in "iu" else part)
    return pd.concat(parts).sort_index().set_axis(rows.index)


def derive(rows: pd.DataFrame, schema: Schema, data: Data) -> pd.DataFrame:
    """Return the rows with the columns of data.derive added. Also adds them to `schema`."""
    for name, expression in data.derive.items():
        setting = f"data.derive.{name}"
        if taken := find_column(name, schema.columns):
            raise EtabliError(
                f"{setting}: there is a column {taken!r} already. Choose another name."
            )
        sources = find_source_columns(expression, schema.columns, setting)
        if leaked := list(set(sources.values()) & set(schema.targets)):
            raise EtabliError(
                f"{setting}: {leaked[0]!r} is the target, so a feature computed from it would be "
                "leakage. Remove it from the expression."
            )
        for source in sources.values():
            record_sql_format(source, rows[source], schema)
        column = Column(type="number", expression=expression, sources=sources)
        with prefix_errors(setting), session() as database:
            _check_labels(database, expression, schema)
            values = _compute_derived_column(database, column, rows, schema).rename(name)
            stated = find_column(name, data.types)
            column.type = data.types[stated] if stated else infer_type_from_dtype(values, None)
            rows = rows.assign(**{name: cast_to_type(values, column.held_as).array})
        schema.columns[name] = column
    return rows


def add_derived_columns(
    rows: pd.DataFrame, schema: Schema, needed: Collection[str]
) -> pd.DataFrame:
    """Return later rows with the derived columns that the `needed` columns require."""
    if not (
        names := [name for name in schema.with_sources(needed) if schema.columns[name].expression]
    ):
        return rows
    with prefix_errors("data.derive"), session() as database:
        for name in names:
            values = _compute_derived_column(
                database, column := schema.columns[name], rows, schema
            ).rename(name)
            rows = rows.assign(**{name: cast_to_type(values, column.held_as).array})
    return rows


def evaluate_where(rows: pd.DataFrame, schema: Schema, data: Data) -> np.ndarray:
    """Return a mask of the rows that meet data.where. As in SQL, NULL counts as false."""
    return prepare_where(rows, schema, data)(rows)


def prepare_where(
    sample: pd.DataFrame, schema: Schema, data: Data
) -> Callable[[pd.DataFrame], np.ndarray]:
    """Check data.where, and return a function that evaluates it on any rows like the sample."""
    condition, schema = str(data.where), schema.model_copy(deep=True)
    sources, as_numbers = find_source_columns(condition, schema.columns, "data.where"), set()
    for name in sources.values():
        # Classes and ids are held as text, though the user may know them as numbers.
        is_key = name in schema.targets or find_column(name, data.ids)
        if is_key and sample[name].dtype == "str" and _are_integers(sample[name]):
            as_numbers.add(name)
        else:
            record_sql_format(name, sample[name], schema)

    def evaluate(rows: pd.DataFrame) -> np.ndarray:
        """Return a mask of the rows that meet the condition."""
        columns = {
            sql_name: pyarrow.array(rows[name], from_pandas=True).cast("int64")
            if name in as_numbers and _are_integers(rows[name])
            else convert_for_sql(name, rows[name], schema)
            for sql_name, name in sources.items()
        }
        with prefix_errors("data.where"), session() as database:
            _check_labels(database, condition, schema)
            sql = f"CAST({condition.rstrip().rstrip(';')}\nAS BOOLEAN)"
            return np.asarray(
                _evaluate_expression(database, sql, columns, len(rows)).fillna(False), bool
            )

    return evaluate


def _are_integers(labels: pd.Series) -> bool:
    """Return whether all the labels are integers, written without padding."""
    return native_labels(list(labels.dropna().unique())).dtype.kind == "i"
