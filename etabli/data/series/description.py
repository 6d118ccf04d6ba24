"""What was found of a study's series, and how their rows become a panel."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from etabli.data.schema import Pickled, Schema
from etabli.data.series.frequency import Frequency
from etabli.data.series.panel import Panel
from etabli.data.tables.columns.labels import native_labels

# Columns of our own. The steps from a row to its series' last value, which are negative after it;
# and from its origin to a row that is to be forecast, which are 0 in the history.
LEFT, AHEAD = "__steps_left__", "__steps_ahead__"

Encode = Callable[[pd.DataFrame], np.ndarray]


class Series(Pickled, BaseModel):
    read: Schema  # of the file, which may be wide
    time: str
    keys: list[str]  # the columns that name a series
    target: str
    wide: list[str] = []  # the file's columns that the last of the keys names
    frequency: Frequency
    season: int = 1
    horizon: int = 1
    known: list[str] = []
    blank_in: list[str] = []  # the known columns that have gaps in training, as holidays may
    past: list[str] = []
    static: list[str] = []

    @classmethod
    def of(cls, schema: Schema) -> Self:
        return cls.model_validate(schema.details["series"])

    def codes(self, rows: pd.DataFrame) -> np.ndarray:
        return codes_of(rows, self.keys)

    def steps(self, rows: pd.DataFrame) -> np.ndarray:
        return self.frequency.steps(rows[self.time])

    def strides(self, rows: pd.DataFrame) -> np.ndarray:
        """The steps from each arranged row to the next; 0 where that is of another series."""
        return np.where(np.diff(self.codes(rows)) == 0, -np.diff(rows[LEFT]), 0)

    def name_of(self, row: Any) -> str:
        """Of the series that this row is of."""
        return " / ".join(str(row[key]) for key in self.keys) or self.target

    def place_of(self, row: Any) -> str:
        when = self.frequency.written([row[self.time]])[0]
        return f"{self.name_of(row)} at {when}" if self.keys else str(when)

    def named(self, rows: pd.DataFrame, answers: Any, as_text: bool = False) -> pd.DataFrame:
        """The series and the time of each row, as the user knows them, and then its answers."""
        frequency, columns = self.frequency, {}
        for key in self.keys:
            codes, labels = pd.factorize(rows[key])
            columns[key] = native_labels(list(labels))[codes]
        as_is = as_text or frequency.unit == "number"
        columns[self.time] = (frequency.written if as_is else frequency.dated)(rows[self.time])
        answers = {name: np.asarray(one) for name, one in answers.items()}
        return pd.DataFrame(
            {f"input_{k}" if k in answers else k: one for k, one in columns.items()} | answers
        )

    def with_history(self, asked: pd.DataFrame, history: pd.DataFrame) -> pd.DataFrame:
        """What a model answers: the asked series' histories, and what is known of their future."""
        told = asked[[*self.keys, self.time, *self.known, AHEAD]]
        rows = pd.concat([history.assign(**{AHEAD: 0}), told], ignore_index=True)
        codes = self.codes(rows)
        return rows[np.isin(codes, codes[rows[AHEAD] > 0])]

    def panel(self, rows: pd.DataFrame, encoders: dict[str, Encode] | None = None) -> Panel:
        """Its series are in the order of `codes`. `encoders` has one for each role to be read."""
        codes, steps = self.codes(rows), self.steps(rows)
        ahead = rows[AHEAD].to_numpy() if AHEAD in rows else np.zeros(len(rows), int)
        firsts = pd.Series(steps).groupby(codes).min().to_numpy()
        lengths = pd.Series(steps - ahead).groupby(codes).max().to_numpy() - firsts + 1
        horizon = int(ahead.max()) or self.horizon
        empty = Panel.of((np.full(n, np.nan) for n in lengths), horizon, self.season)
        cells = empty.starts[codes] + steps - firsts[codes]
        empty.observed[cells] = rows[self.target].where(ahead == 0)
        panel = replace(empty, steps=empty.steps + firsts[empty.owners])

        def laid_out(role: str, chosen: np.ndarray) -> np.ndarray:
            """A cell with no row of its own takes the latest one before it."""
            own = rows.loc[chosen, getattr(self, role)]
            carried = own.select_dtypes("number").groupby(codes[chosen]).ffill()
            places = np.zeros(len(panel.observed), int)
            places[cells[chosen]] = np.arange(len(own))
            is_set = np.zeros(len(places), bool)
            is_set[cells[chosen]] = True
            latest = np.maximum.accumulate(np.where(is_set, np.arange(len(places)), 0))
            return np.asarray((encoders or {})[role](own.assign(**carried))[places[latest]])

        for role in encoders or ():
            matrix = laid_out(role, (ahead == 0) | (role == "known"))
            setattr(panel, role, matrix[panel.origins] if role == "static" else matrix)
        return panel


def codes_of(rows: pd.DataFrame, keys: list[str]) -> np.ndarray:
    """A number for each series, in the order in which they first stand."""
    if not keys:
        return np.zeros(len(rows), int)
    return np.asarray(rows.groupby(keys, sort=False, dropna=False).ngroup())
