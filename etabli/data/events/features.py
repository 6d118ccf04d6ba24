"""The automatic features of an event log: recency, counts, sums, means and trends."""

import re
from collections.abc import Iterator

import pandas as pd

from etabli.data.column_names import has_any_word
from etabli.data.events.description import Aggregate, quote
from etabli.data.schema import Schema
from etabli.data.spans import DAY, split_span, to_duration
from etabli.data.tables.readers.table import as_text

USUAL_WINDOWS = ("1 hour", "6 hours", "1 day", "7 days", "30 days", "90 days", "365 days")
SHORTEST, LONGEST = 1 / 9, 5  # of the windows, in horizons
MOST_KINDS, FEWEST_OF_A_KIND = 8, 20  # a column with so few categories says what kind an event is
MOST_LAST_VALUES = 60
QUANTITY, PRICE = {"quantity", "qty", "units"}, {"price"}


def choose_windows(horizon: str) -> list[str]:
    """Return the usual windows that are neither far shorter nor far longer than the horizon."""
    ratios = {span: to_duration(span) / to_duration(horizon) for span in USUAL_WINDOWS}
    return [span for span, ratio in ratios.items() if SHORTEST <= ratio <= LONGEST] or [horizon]


def list_features(
    log: str,
    time: str,
    columns: list[str],
    early: pd.DataFrame,
    schema: Schema,
    windows: list[str],
    history: pd.Timedelta,
) -> Iterator[Aggregate]:
    """Yield the features of one log's `columns`. Their names have no prefix for the log yet.

    `early` has the events before the first cut-off, which lies `history` after the log's start.
    Only they decide which categories get features, so that no later event can change a feature.
    """
    moment, age = quote(time), "epoch(cutoff - {}) / 86400"
    periods = {f"_last_{_name_span(span)}": span for span in windows}
    within = {
        suffix: f"{moment} >= cutoff - {_write_interval(span)}" for suffix, span in periods.items()
    }
    within["_all_time"] = "true"
    longest = max(periods, key=lambda suffix: to_duration(periods[suffix]))
    middle = sorted(windows, key=to_duration)[(len(windows) - 1) // 2]
    recent = within[f"_last_{_name_span(middle)}"]
    before = f"NOT ({recent}) AND {moment} >= cutoff - 2 * {_write_interval(middle)}"

    def make(name: str, sql: str, per: str | None = None, grows: bool = False) -> Aggregate:
        """Return a feature of this log."""
        return Aggregate(name=name, log=log, sql=sql, per=per, grows=grows)

    def over_windows(
        name: str, call: str, per: str | None = None, only: str = "true"
    ) -> Iterator[Aggregate]:
        """Yield an aggregate that adds up, for each window, and its logarithm for the longest."""
        for suffix, condition in within.items():
            grows = suffix not in periods or to_duration(periods[suffix]) > history
            yield make(
                name + suffix, f"coalesce({call} FILTER ({condition} AND {only}), 0)", per, grows
            )

        # A few entities have far more than the rest, which would mislead a linear model.
        total = f"coalesce({call} FILTER ({within[longest]} AND {only}), 0)"
        grows = to_duration(periods[longest]) > history
        yield make(f"log_{name}{longest}", f"sign({total}) * ln(1 + abs({total}))", per, grows)

    def trend(name: str, call: str) -> Aggregate:
        """Return an aggregate's change from the window before the middle one to that window."""
        now, then = (f"coalesce({call} FILTER ({part}), 0)" for part in (recent, before))
        return make(f"{name}_trend_{_name_span(middle)}", f"{now} - {then}")

    day, first, last = f"date_trunc('day', {moment})", f"min({moment})", f"max({moment})"
    yield make("days_since_last_event", age.format(last), grows=True)
    yield make("days_since_first_event", age.format(first), grows=True)
    yield from over_windows("events", "count(*)")
    yield trend("events", "count(*)")
    if max(map(to_duration, windows)) > DAY:
        pause = f"epoch({last} - {first}) / 86400 / nullif(count(*) - 1, 0)"
        yield from over_windows("active_days", "count(*)", day)
        yield make("mean_days_between_active_days", pause, day, grows=True)
        yield make("active_days_per_month", f"30 * count(*) / (30 + {age.format(first)})", day)
    values = {name: (quote(name), schema.columns[name].held_as) for name in columns}
    quantities, prices = (
        [name for name in columns if values[name][1] == "number" and has_any_word(name, words)]
        for words in (QUANTITY, PRICE)
    )
    if len(quantities) == len(prices) == 1 and quantities != prices:  # together, what was spent
        product = f"({quote(quantities[0])} * {quote(prices[0])})"
        values[f"{quantities[0]}_times_{prices[0]}"] = product, "number"
    for name, (column, type_) in values.items():
        if type_ == "number":
            yield from over_windows(f"{name}_sum", f"sum({column}::DOUBLE)")
            yield trend(f"{name}_sum", f"sum({column}::DOUBLE)")
            yield make(f"{name}_mean_last_{_name_span(middle)}", f"avg({column}) FILTER ({recent})")
            yield make(f"{name}_mean_all_time", f"avg({column})")
        elif type_ in ("category", "text", "boolean"):
            counts = early[name].value_counts().sort_index()
            if len(counts) > MOST_KINDS or type_ == "text":
                yield from over_windows(f"{name}_distinct", "count(per)", column)
            else:
                for label in counts.index[counts >= FEWEST_OF_A_KIND]:
                    literal = "'" + as_text(label).replace("'", "''") + "'"
                    only = f"lower({column}::VARCHAR) = lower({literal})"
                    yield from over_windows(
                        f"{name}_{_name_label(label)}_events", "count(*)", only=only
                    )
            if type_ != "text" and 1 < len(counts) <= MOST_LAST_VALUES:
                # The value breaks a tie in time, so that the order of the rows does not matter.
                yield make(f"{name}_last", f"arg_max({column}, ({moment}, {column}))")


def _name_span(span: str) -> str:
    """Return a span as part of a feature's name, such as 90_days."""
    count, unit = split_span(span)
    return f"{count}_{unit}s" if count > 1 else unit


def _name_label(label: object) -> str:
    """Return a category as part of a feature's name."""
    return re.sub(r"\W+", "_", as_text(label)).strip("_")[:30] or "blank"


def _write_interval(span: str) -> str:
    """Return a span as a SQL interval."""
    return "INTERVAL {} {}".format(*split_span(span))
