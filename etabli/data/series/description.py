"""The description of a study's time series, and the conversion of their rows to a panel."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from etabli.data.schema import Pickled, Schema
from etabli.data.series.frequency import Frequency
from etabli.data.series.panel import Panel
from etabli.data.series.whole_periods import Activity
from etabli.data.tables.columns.labels import native_labels
from etabli.data.tables.readers.table import as_text
from etabli.settings.sections import Gaps, Origins, Repeats

# Two internal columns. LEFT counts the steps from a row to the end of the data, and is negative
# after it. In a study's own files, that end is shared by the series unless split.origins says
# otherwise. AHEAD counts the steps from the forecast origin to a row that is to be forecast, and is
# 0 in the history.
LEFT, AHEAD = "__steps_left__", "__steps_ahead__"
SO_FAR = "__so_far__"  # in an unfinished last period, the sum that the rows have reached

Encode = Callable[[pd.DataFrame], np.ndarray]


class Series(Pickled, BaseModel):
    """The columns, frequency, season and horizon of a study's time series.

    `known`, `past` and `static` list the covariates that are known in advance, that are seen only
    in the past, and that are constant within a series.
    """

    read: Schema  # the schema of the file as it was read, which may be wide
    time: str
    keys: list[str]  # the columns that name a series
    target: str
    wide: list[str] = []  # a wide file's columns of values; the last key holds their names
    frequency: Frequency
    season: int = 1
    horizon: int = 1
    known: list[str] = []
    blank_in: list[str] = []  # known covariates with missing values in training, such as holidays
    past: list[str] = []
    static: list[str] = []
    # The defaults below are what the models of format 2 did.
    repeats: Repeats | None = "mean"
    gaps: Gaps = "unknown"
    origins: Origins = "each_series"
    activity: Activity | None = None  # set if the rows are grouped by data.period
    unfinished_at: str | None = None  # the time of the last row, if it leaves a sum unfinished
    period_form: str | None = None  # how the file writes a period, as a key of PERIODS
    is_in_row_order: bool = False  # whether the file has no time, so that its rows are numbered
    unused: list[str] = []  # the columns that can't be covariates, such as the parts of the time
    totals: list[list[str]] = []
    is_intermittent: bool = False  # whether many training values are 0

    @classmethod
    def of(cls, schema: Schema) -> Self:
        """Read the description from a schema's details."""
        return cls.model_validate(schema.details["series"])

    def codes(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the number of each row's series, counted in order of first appearance."""
        return number_series(rows, self.keys)

    def steps(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the step number of each row's time."""
        return self.frequency.steps(rows[self.time])

    @property
    def total_columns(self) -> list[str]:
        """Return the columns that totals are taken by, other than the keys."""
        names = dict.fromkeys(name for columns in self.totals for name in columns)
        return [name for name in names if name not in self.keys]

    @property
    def needs_means(self) -> bool:
        """Return whether forecasts should be expected values, because medians would be too low.

        The median of a period that is often empty is 0, and medians do not add up to a total.
        """
        return self.is_intermittent or self.gaps == "zero" or bool(self.totals)

    @property
    def default_metric(self) -> str:
        """Return the metric that ranks the models, unless validation.metric names another."""
        return "rmse" if self.needs_means else "mase"

    def strides(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the steps from each sorted row to the next, with 0 where the series changes."""
        return np.where(np.diff(self.codes(rows)) == 0, -np.diff(rows[LEFT]), 0)

    def name_of(self, row: Any) -> str:
        """Return the name of a row's series: its keys, or the target if there are no keys."""
        return " / ".join(str(row[key]) for key in self.keys) or self.target

    def place_of(self, row: Any) -> str:
        """Return a row's series and time, for a message."""
        when = self.frequency.written([row[self.time]])[0]
        return f"{self.name_of(row)} at {when}" if self.keys else str(when)

    def named(self, rows: pd.DataFrame, answers: Any, for_file: bool = False) -> pd.DataFrame:
        """Return a table of each row's series and time, followed by the columns of `answers`.

        Series and times are in the form that the user knows. With `for_file`, dates are ISO text. A
        column that has the name of one of `answers` gets the prefix `input_`.
        """
        frequency, columns = self.frequency, {}
        for key in [*(name for name in self.total_columns if name in rows), *self.keys]:
            codes, labels = pd.factorize(rows[key], use_na_sentinel=False)
            columns[key] = native_labels(list(map(as_text, labels)))[codes]
        as_is = for_file or frequency.unit == "number"
        columns[self.time] = (frequency.written if as_is else frequency.dated)(rows[self.time])
        answers = {name: np.asarray(values) for name, values in answers.items()}
        return pd.DataFrame(
            {
                f"input_{name}" if name in answers else name: values
                for name, values in columns.items()
            }
            | answers
        )

    def with_history(self, asked: pd.DataFrame, history: pd.DataFrame) -> pd.DataFrame:
        """Return a model's input: the histories of the asked series, then the rows to forecast.

        The rows to forecast keep only their keys, their time and the known covariates.
        """
        future = asked[[*self.keys, self.time, *self.known, AHEAD]]
        rows = pd.concat([history.assign(**{AHEAD: 0}), future], ignore_index=True)
        codes = self.codes(rows)
        return rows[np.isin(codes, codes[rows[AHEAD] > 0])]

    def panel(self, rows: pd.DataFrame, encoders: dict[str, Encode] | None = None) -> Panel:
        """Convert rows to a panel, whose series are in the order of `codes`.

        `encoders` has an encoder for each role of covariate to include: known, past or static.
        """
        codes, steps = self.codes(rows), self.steps(rows)
        ahead = rows[AHEAD].to_numpy() if AHEAD in rows else np.zeros(len(rows), int)
        firsts = pd.Series(steps).groupby(codes).min().to_numpy()
        lengths = pd.Series(steps - ahead).groupby(codes).max().to_numpy() - firsts + 1
        horizon = int(ahead.max()) or self.horizon
        empty = Panel.of((np.full(n, np.nan) for n in lengths), horizon, self.season)
        cells = empty.starts[codes] + steps - firsts[codes]
        empty.observed[cells] = rows[self.target].where(ahead == 0)
        panel = replace(
            empty, steps=empty.steps + firsts[empty.owners], is_demand=self.gaps == "zero"
        )

        def laid_out(role: str, chosen: np.ndarray) -> np.ndarray:
            """Encode one role's covariates for every cell, filling forward over missing rows."""
            covariates = rows.loc[chosen, getattr(self, role)]
            filled = covariates.select_dtypes("number").groupby(codes[chosen]).ffill()
            row_of_cell = np.zeros(len(panel.observed), int)
            row_of_cell[cells[chosen]] = np.arange(len(covariates))
            is_set = np.zeros(len(row_of_cell), bool)
            is_set[cells[chosen]] = True
            latest = np.maximum.accumulate(np.where(is_set, np.arange(len(row_of_cell)), 0))
            return np.asarray(
                (encoders or {})[role](covariates.assign(**filled))[row_of_cell[latest]]
            )

        for role in encoders or ():
            matrix = laid_out(role, (ahead == 0) | (role == "known"))
            setattr(panel, role, matrix[panel.origins] if role == "static" else matrix)
        return panel


def number_series(rows: pd.DataFrame, keys: list[str]) -> np.ndarray:
    """Return the number of each row's series, counted in order of first appearance."""
    if not keys:
        return np.zeros(len(rows), int)
    return np.asarray(rows.groupby(keys, sort=False, dropna=False).ngroup())
