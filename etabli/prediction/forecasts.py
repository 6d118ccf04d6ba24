"""`etabli forecast`: the steps after each series' last row."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing, located
from etabli.data.modality import NewRows, Wanted
from etabli.data.ranges import far_values
from etabli.data.schema import find_column
from etabli.data.series.arrangement import arranged, in_long_form
from etabli.data.series.description import AHEAD, LEFT, Series
from etabli.data.series.modality import SeriesModality
from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.readers.table import joined
from etabli.metrics.conformal import check_level
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import ReadOptions
from etabli.tasks.forecasting.evaluation import answers_of
from etabli.tasks.forecasting.origins import yardsticks

MOST_FORECASTS = 20_000_000


@dataclass
class Forecast:
    """One request. `notes` gathers what the caller should be told."""

    stored: StoredModel
    options: ReadOptions
    notes: list[str] = field(default_factory=list)
    given: pd.DataFrame = field(default_factory=pd.DataFrame)  # the history that was read

    @cached_property
    def series(self) -> Series:
        return Series.of(self.stored.plan.table)

    def table(
        self,
        horizon: int | None,
        future: NewRows | None,
        history: NewRows | None,
        level: float,
        as_text: bool = False,
    ) -> pd.DataFrame:
        series, stored = self.series, self.stored
        horizon = self._checked(series.horizon if horizon is None else horizon, level)
        rows = self.rows(history)
        asked = self._next_steps(before := rows[rows[LEFT] >= 0], horizon)
        if series.known:
            asked = self._with_known(asked, rows[rows[LEFT] < 0], future)
        elif future is not None:
            self.notes.append("The future is not read, since data.known names no column in use.")
        rows = series.with_history(asked, before)
        about = yardsticks(rows, series)
        answers = answers_of(stored.choice, stored.outputs(rows), about, level)
        return series.named(asked, answers, as_text)

    def _checked(self, horizon: int, level: float) -> int:
        check_level(level)
        if not isinstance(horizon, Integral) or horizon < 1:
            raise EtabliError(f"horizon: write a whole number above 0, not {horizon!r}.")
        if horizon > self.series.horizon:
            self.notes.append(
                f"The model was tested {counted(self.series.horizon, 'step')} ahead. Beyond that, "
                "neither its forecasts nor its intervals have been measured."
            )
        if (conformal := self.stored.choice.conformal) and not conformal.reaches(level):
            self.notes.append(
                f"Validation has {counted(len(conformal.scores), 'error')}, too few for an "
                f"interval of {level:g}. This one is as wide as the largest, and may hold less."
            )
        return int(horizon)

    def _read(self, given: NewRows, wanted: Sequence[str]) -> pd.DataFrame:
        plan = self.stored.plan
        modality = cast(SeriesModality, plan.modality)
        table = joined(modality.read_new(given, Wanted(plan.features, {}), self.options))
        rows, notes = modality.typed(table, wanted, plan.ranges, self.options)
        self.notes += notes
        schema = [*self.series.read.columns, *plan.table.columns]
        if self.series.wide and (new := [n for n in table.cells if not find_column(n, schema)]):
            self.notes.append(f"Not read, as the study has none: {listing(map(repr, new), 5)}.")
        return rows

    def rows(self, history: NewRows | None) -> pd.DataFrame:
        """A given history says which series are continued, and from where."""
        series, own = self.series, self.stored.history
        if history is None:
            if own is None:
                raise EtabliError(
                    "the study's rows are not here. Restore them with `dvc checkout`, or give a "
                    "history."
                )
            return arranged(own, series, self.options.limits)[0]
        columns, weight = self.stored.plan.carried_columns, filter(None, [self.stored.plan.weight])
        with located(_name_of(history, "history")):
            new = in_long_form(self._read(history, [*columns, *series.wide, *weight]), series)
            _require(new, [*series.keys, series.time, series.target])
            lacking = [name for name in series.known + series.past if name not in new]
            if lacking:
                self.notes.append(
                    f"The history lacks {listing(map(repr, lacking))}, taken as gaps."
                )
            if own is not None:
                new = self._spelt_as(own, new)
            new, findings, notes = arranged(new, series, self.options.limits)
            self.notes += notes + [one.message for one in findings]
            rows = new.reindex(columns=columns) if own is None else self._after(own, new)
            rows = arranged(rows, series, self.options.limits)[0]
        self._note_gaps(rows, new)
        self.given = new
        return rows

    def _spelt_as(self, own: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
        case = self.stored.plan.table.case
        for key in (key for key in self.series.keys if key in new):
            usual = {label_key(label, case): label for label in own[key].unique()}
            labels = new[key].dropna().unique()
            spelt = {label: usual.get(label_key(label, case), label) for label in labels}
            new = new.assign(**{key: new[key].map(spelt).astype("str")})
        return new

    def _after(self, own: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
        """The new rows, with the study's that come before them, or that tell of their future."""
        series = self.series
        rows = pd.concat([new.drop(columns=LEFT), own])[list(own)]
        codes, is_new = series.codes(rows), np.arange(len(rows)) < len(new)
        steps = pd.Series(series.steps(rows))
        has_value = rows[series.target].notna().to_numpy()
        last = steps.where(is_new & has_value).groupby(codes).transform("max")
        rows[series.target] = rows[series.target].mask((steps > last).to_numpy())
        if static := [name for name in series.static if name not in series.keys]:
            rows[static] = rows[static].groupby(codes).transform("first")
        if unknown := len(np.setdiff1d(codes[is_new], codes[~is_new])):
            first = series.name_of(rows.iloc[np.isin(codes, codes[~is_new]).argmin()])
            self.notes.append(f"{counted(unknown, 'series', 'series')} not in the study: {first}.")
        merged = rows[last.notna().to_numpy()].groupby([*series.keys, series.time], as_index=False)
        return merged.first()

    def _note_gaps(self, rows: pd.DataFrame, new: pd.DataFrame) -> None:
        series = self.series
        there = rows[rows[series.target].notna()]
        sizes = np.maximum(series.strides(there) - 1, 0)
        sizes *= there[series.time].to_numpy()[1:] >= new[series.time].min()
        if sizes.any():
            self.notes.append(
                f"The history has no value in {counted(sizes.sum(), 'step')}, first after "
                f"{series.place_of(there.iloc[(sizes > 0).argmax()])}. They are filled."
            )

    def _next_steps(self, before: pd.DataFrame, horizon: int) -> pd.DataFrame:
        series, last = self.series, before[before[LEFT] == 0]
        if len(last) * horizon > MOST_FORECASTS:
            raise EtabliError(f"horizon: {horizon:,} steps of {len(last):,} series are too many.")
        asked = last[series.keys].iloc[np.arange(len(last)).repeat(horizon)].reset_index(drop=True)
        asked[AHEAD] = np.tile(np.arange(1, horizon + 1), len(last))
        steps = series.steps(last).repeat(horizon) + asked[AHEAD]
        return asked.assign(**{series.time: series.frequency.times(steps)})

    def _with_known(
        self, asked: pd.DataFrame, later: pd.DataFrame, future: NewRows | None
    ) -> pd.DataFrame:
        """From `future`, or else from the rows that follow the last value in the data."""
        series, known = self.series, self.series.known
        if future is None and later.empty:
            first, last = series.frequency.written(asked[series.time].agg(["min", "max"]))
            raise EtabliError(
                f"a forecast needs {listing(map(repr, known))} for each {series.time} from "
                f"{first} to {last}. Give them in --future."
            )
        where = f"with no --future, {listing(map(repr, known))} must come from the data"
        with located(where if future is None else _name_of(future, "future")):
            if future is not None:
                later = self._read(future, [*series.keys, series.time, *known])
                _require(later, [series.time, *known])
                later = self._spelt_as(asked, later.dropna(subset=series.time))
                later = later[series.frequency.is_open(later[series.time])]
                later[series.time] = series.frequency.times(series.steps(later))
            asked = self._matched(asked, later)
        self.notes += far_values(asked[known], self.stored.plan.ranges)
        self.notes += self.stored.unseen_notes(asked)
        return asked

    def _matched(self, asked: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
        """A row that names no series, or a part of one, is for all that it may mean."""
        series, known = self.series, self.series.known
        place = [*(key for key in series.keys if key in later), series.time]
        later = later[[*place, *known]].drop_duplicates()
        found = asked.merge(later, "left", place, indicator="__found__")
        if (is_twice := found.duplicated([*series.keys, series.time])).any():
            absent = listing(repr(key) for key in series.keys if key not in later)
            raise EtabliError(
                f"it has different rows for {series.place_of(found[is_twice].iloc[0])}. "
                + (f"Add {absent}." if absent else "Keep one.")
            )
        is_absent, codes = found.pop("__found__") != "both", series.codes(found)
        has_ended = found[series.time].groupby(codes).transform("max") < found[series.time].max()
        if (is_dropped := has_ended & is_absent.groupby(codes).transform("all")).any():
            count = counted(len(np.unique(codes[is_dropped])), "series", "series")
            first = series.name_of(found[is_dropped].iloc[0])
            self.notes.append(f"Left out {count} that ended earlier and have no future: {first}.")
        if (is_absent := is_absent & ~is_dropped).any():
            places = map(series.place_of, found[is_absent][:5].to_dict("records"))
            raise EtabliError(
                f"{counted(is_absent.sum(), 'row')} missing: {listing(places)}"
                + (", …" if is_absent.sum() > 5 else ".")
            )
        found = found[~is_dropped]
        for name in (name for name in known if found[name].isna().any()):
            blank = (
                f"{name!r} has no value for {series.place_of(found[found[name].isna()].iloc[0])}"
            )
            if name not in series.blank_in:
                raise EtabliError(f"{blank}.")
            if found[name].dtype.kind == "f":  # a blank among labels is a label, such as no holiday
                self.notes.append(f"{blank}. The last one before it stands in.")
        return found


def _name_of(rows: NewRows, otherwise: str) -> str:
    return rows.name if isinstance(rows, Path) else otherwise


def _require(rows: pd.DataFrame, names: list[str]) -> None:
    if absent := [name for name in names if name not in rows]:
        raise EtabliError(
            f"{counted(len(absent), 'column')} missing: {listing(map(repr, absent))}."
        )
    if rows.empty:
        raise EtabliError("it has no rows.")
