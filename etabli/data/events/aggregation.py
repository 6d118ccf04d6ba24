"""The computation of a table of events in DuckDB. Each aggregate sees only its own events."""

import json
from collections import defaultdict
from collections.abc import Collection
from typing import Any

import pandas as pd

from etabli.core.errors import EtabliError, prefix_errors
from etabli.data.events.description import Aggregate, EventTable, quote
from etabli.data.spans import DAY, to_offset
from etabli.data.tables.sql.refusals import refuse_other_rows, refuse_unrepeatable
from etabli.data.tables.sql.session import collect_column_names, parse_select, session, walk_nodes
from etabli.settings.sections import CUTOFF

ADDING = ("sum", "fsum", "count_if", "countif")  # with no event these are 0, where SQL gives NULL


def check_aggregate(sql: str, setting: str) -> tuple[str, list[str]]:
    """Return a user's aggregate with its empty sums made 0, and the names that it reads.

    Raise EtabliError unless it is one repeatable expression that reads no other table.
    """
    with prefix_errors(setting), session() as database:
        tree = _parse_expression(database, sql)
        refuse_unrepeatable(database, tree)
        if any(node.get("class") in ("SUBQUERY", "WINDOW") for node in walk_nodes(tree)):
            raise EtabliError(
                "a subquery or a window function could read other events than its own. Write an "
                "aggregate, such as sum(amount) FILTER (amount > 0)."
            )
        zero = parse_select(database, "SELECT coalesce(x, 0)")["select_list"][0]
        for node in [node for node in walk_nodes(tree) if node.get("function_name") in ADDING]:
            wrapped = zero | {"children": [dict(node), zero["children"][1]]}
            node.clear()
            node.update(wrapped)
        statement = json.dumps({"error": False, "statements": [{"node": tree}]})
        (text,) = database.execute("SELECT json_deserialize_sql(?::JSON)", [statement]).fetchone()
    return text.removeprefix("SELECT "), collect_column_names(tree)


def check_condition(sql: str) -> None:
    """Raise EtabliError unless data.events.where is a repeatable condition on one event."""
    with prefix_errors("data.events.where"), session() as database:
        refuse_unrepeatable(database, tree := _parse_expression(database, sql))
        refuse_other_rows(database, tree)


def _parse_expression(database: Any, sql: str) -> dict[str, Any]:
    """Return the parse tree of a SELECT of this one expression, or raise EtabliError."""
    tree = parse_select(database, f"SELECT {sql}")
    items = tree.get("select_list", [])
    has_clause = any(
        map(tree.get, ("where_clause", "having", "qualify", "modifiers", "group_expressions"))
    )
    if len(items) != 1 or tree["from_table"]["type"] != "EMPTY" or has_clause or items[0]["alias"]:
        raise EtabliError("write one expression, such as count(*) = 0, or sum(quantity * price).")
    return tree


class Aggregator:
    """The logs of one recipe in a database, sorted by time, from which rows are computed."""

    def __init__(self, database: Any, recipe: EventTable, names: Collection[str]) -> None:
        """Sort the logs that are registered under their names, and choose the columns `names`."""
        self.database, self.recipe = database, recipe
        self.features = [feature for feature in recipe.features if feature.name in names]
        self.tables = {log: quote(f"sorted {log}") for log in recipe.logs}
        for log, time in recipe.logs.items():
            condition = f"({recipe.where}\n)" if recipe.where and log == recipe.main else "true"
            # Sorting by every column makes sums the same to the last digit, in any order of rows.
            with prefix_errors("where" if condition != "true" else log):
                database.execute(
                    f"CREATE TEMP TABLE {self.tables[log]} AS SELECT * FROM {quote(log)} "
                    f"WHERE {condition} ORDER BY {quote(time)}, COLUMNS(*)"
                )

    def compute(self, cutoff: pd.Timestamp, with_label: bool) -> pd.DataFrame:
        """Return a row for each entity that is active at the cut-off."""
        recipe, entity = self.recipe, quote(self.recipe.entity)
        since = cutoff - to_offset(recipe.active) if recipe.active else None
        self.database.execute(
            f"CREATE OR REPLACE TEMP TABLE present AS SELECT DISTINCT {entity} "
            f"FROM {self.tables[recipe.main]} WHERE {self._between(recipe.main, since, cutoff)}"
        )
        rows = self.database.sql("FROM present ORDER BY ALL").df().assign(**{CUTOFF: cutoff})
        groups = defaultdict(list)
        for feature in self.features:
            groups[feature.log, feature.per].append(feature)
        parts = [self._aggregate(group, None, cutoff, cutoff) for group in groups.values()]
        if with_label:
            parts.append(
                self._aggregate([recipe.label], cutoff, cutoff + to_offset(recipe.horizon), cutoff)
            )
        return pd.concat([rows, *parts], axis=1)

    def _between(self, log: str, start: pd.Timestamp | None, end: pd.Timestamp) -> str:
        """Return the condition for a log's events from `start` up to, but not including, `end`."""
        time = quote(self.recipe.logs[log])
        return f"{time} < TIMESTAMP '{end}'" + (
            f" AND {time} >= TIMESTAMP '{start}'" if start else ""
        )

    def _aggregate(
        self,
        group: list[Aggregate],
        start: pd.Timestamp | None,
        end: pd.Timestamp,
        cutoff: pd.Timestamp,
    ) -> pd.DataFrame:
        """Return aggregates of one log's events in a period, for each entity that is present.

        An entity with no event gets what the aggregate gives for no rows, such as a count of 0.
        """
        log, per, entity = group[0].log, group[0].per, quote(self.recipe.entity)
        time = quote(self.recipe.logs[log])
        events = (
            f"FROM {self.tables[log]} SEMI JOIN present USING ({entity}) WHERE "
            f"{self._between(log, start, end)}"
        )
        if per:
            events = f"SELECT {entity}, {per} AS per, max({time}) AS {time} {events} GROUP BY ALL"
        events = f"(SELECT *, TIMESTAMP '{cutoff}' AS {CUTOFF} FROM ({events}))"
        computed = ", ".join(f"{aggregate.sql} AS value_{n}" for n, aggregate in enumerate(group))
        chosen = ", ".join(
            f"CASE WHEN found.{entity} IS NULL THEN nothing.value_{n} ELSE found.value_{n} END AS "
            f"{quote(aggregate.name)}"
            for n, aggregate in enumerate(group)
        )
        # Grouping sets give a row for no events too, even where an aggregate reads the cut-off.
        result = self.database.sql(
            f"SELECT {chosen} FROM present LEFT JOIN (SELECT {entity}, {computed} FROM {events} "
            f"GROUP BY {entity}, {CUTOFF}) AS found USING ({entity}), (SELECT {computed} FROM "
            f"(FROM {events} WHERE false) GROUP BY GROUPING SETS ((), ({CUTOFF}))) AS nothing "
            f"ORDER BY present.{entity}"
        ).df()
        for name, column in result.select_dtypes("timedelta").items():
            result[name] = column / DAY
        return result
