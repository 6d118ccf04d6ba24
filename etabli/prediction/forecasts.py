"""The work of `etabli forecast`: predicting the steps after the last row of each series."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing, prefix_errors
from etabli.data.modality import NewRows, Wanted
from etabli.data.ranges import describe_far_values
from etabli.data.schema import find_column
from etabli.data.series.arrangement import arrange_rows, melt_to_long_form
from etabli.data.series.description import AHEAD, LEFT, Series
from etabli.data.series.modality import SeriesModality
from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.readers.table import concat_tables
from etabli.metrics.conformal import check_level
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import ReadOptions
from etabli.tasks.forecasting.evaluation import make_forecast_columns
from etabli.tasks.forecasting.origins import measure_scales

MOST_FORECASTS = 20_000_000


@dataclass
class Forecast:
    """One request for a forecast. `notes` collects the warnings for the caller."""

    stored: StoredModel
    options: ReadOptions
    notes: list[str] = field(default_factory=list)
    given: pd.DataFrame = field(
        default_factory=pd.DataFrame
    )  # the caller's history, once it is read

    @cached_property
    def series(self) -> Series:
        """The description of the model's time series."""
        return Series.of(self.stored.plan.table)

    def table(
        self,
        horizon: int | None,
        future: NewRows | None,
        history: NewRows | None,
        level: float,
        as_text: bool = False,
    ) -> pd.DataFrame:
        """Return the forecast and its interval for the next `horizon` steps of each series."""
        series, stored = self.series, self.stored
        horizon = self._check_request(series.horizon if horizon is None else horizon, level)
        rows = self.rows(history)
        steps_ahead = self._list_next_steps(past_rows := rows[rows[LEFT] >= 0], horizon)
        if series.known:
            steps_ahead = self._add_known_covariates(steps_ahead, rows[rows[LEFT] < 0], future)
        elif future is not None:
            self.notes.append(
                "The future rows are ignored, since data.known names no column that the model uses."
            )
        rows = series.with_history(steps_ahead, past_rows)
        history_statistics = measure_scales(rows, series)
        predictions = make_forecast_columns(
            stored.choice, stored.outputs(rows), history_statistics, level
        )
        return series.named(steps_ahead, predictions, as_text)

    def _check_request(self, horizon: int, level: float) -> int:
        """Refuse an invalid horizon or level, and return the horizon as an int.

        A note is added if either goes beyond what validation measured.
        """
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
                f"interval of {level:g}. The interval is as wide as the largest error, and its "
                "coverage may be lower."
            )
        return int(horizon)

    def _read_rows(self, source: NewRows, wanted: Sequence[str]) -> pd.DataFrame:
        """Read a history or the future rows, and return the `wanted` columns with their types."""
        plan = self.stored.plan
        modality = cast(SeriesModality, plan.modality)
        table = concat_tables(modality.read_new(source, Wanted(plan.features, {}), self.options))
        rows, notes = modality.typed(table, wanted, plan.ranges, self.options)
        self.notes += notes
        schema = [*self.series.read.columns, *plan.table.columns]
        if self.series.wide and (
            unknown_columns := [n for n in table.cells if not find_column(n, schema)]
        ):
            self.notes.append(
                f"Ignored, as the study has no such series: "
                f"{listing(map(repr, unknown_columns), 5)}."
            )
        return rows

    def rows(self, history: NewRows | None) -> pd.DataFrame:
        """Return the arranged rows to forecast from: the study's, or those of a given history.

        A given history decides which series are forecast, and from which time. It is completed with
        the study's rows of those series, and is kept in `given`.
        """
        series, study_rows = self.series, self.stored.history
        if history is None:
            if study_rows is None:
                raise EtabliError(
                    "the study's rows are not here, and a forecast starts from them. Restore them "
                    "with `dvc checkout`, or give a history with --history."
                )
            return arrange_rows(study_rows, series, self.options.limits)[0]
        columns, weight = self.stored.plan.carried_columns, filter(None, [self.stored.plan.weight])
        with prefix_errors(_name_source(history, "history")):
            new_rows = melt_to_long_form(
                self._read_rows(history, [*columns, *series.wide, *weight]), series
            )
            _require_columns(new_rows, [*series.keys, series.time, series.target])
            lacking = [name for name in series.known + series.past if name not in new_rows]
            if lacking:
                self.notes.append(
                    f"The history lacks {listing(map(repr, lacking))}, so these are treated as "
                    "missing values."
                )
            if study_rows is not None:
                new_rows = self._respell_series(study_rows, new_rows)
            new_rows, findings, notes = arrange_rows(new_rows, series, self.options.limits)
            self.notes += notes + [finding.message for finding in findings]
            rows = (
                new_rows.reindex(columns=columns)
                if study_rows is None
                else self._merge_history(study_rows, new_rows)
            )
            rows = arrange_rows(rows, series, self.options.limits)[0]
        self._note_missing_periods(rows, new_rows)
        self.given = new_rows
        return rows

    def _respell_series(self, known_rows: pd.DataFrame, new_rows: pd.DataFrame) -> pd.DataFrame:
        """Return the new rows with the names of their series spelt as in the known rows."""
        case = self.stored.plan.table.case
        for key in (key for key in self.series.keys if key in new_rows):
            known_spellings = {label_key(label, case): label for label in known_rows[key].unique()}
            labels = new_rows[key].dropna().unique()
            respelling = {
                label: known_spellings.get(label_key(label, case), label) for label in labels
            }
            new_rows = new_rows.assign(**{key: new_rows[key].map(respelling).astype("str")})
        return new_rows

    def _merge_history(self, study_rows: pd.DataFrame, new_rows: pd.DataFrame) -> pd.DataFrame:
        """Merge the new rows with the study's rows of the same series. New values take priority.

        The study's rows after the last new target value keep their covariates and lose their
        target.
        """
        series = self.series
        rows = pd.concat([new_rows.drop(columns=LEFT), study_rows])[list(study_rows)]
        codes, is_new = series.codes(rows), np.arange(len(rows)) < len(new_rows)
        steps = pd.Series(series.steps(rows))
        has_value = rows[series.target].notna().to_numpy()
        last_step = steps.where(is_new & has_value).groupby(codes).transform("max")
        rows[series.target] = rows[series.target].mask((steps > last_step).to_numpy())
        if static := [name for name in series.static if name not in series.keys]:
            rows[static] = rows[static].groupby(codes).transform("first")
        if unknown := len(np.setdiff1d(codes[is_new], codes[~is_new])):
            first = series.name_of(rows.iloc[np.isin(codes, codes[~is_new]).argmin()])
            self.notes.append(f"{counted(unknown, 'series', 'series')} not in the study: {first}.")
        merged = rows[last_step.notna().to_numpy()].groupby(
            [*series.keys, series.time], as_index=False
        )
        return merged.first()

    def _note_missing_periods(self, rows: pd.DataFrame, new_rows: pd.DataFrame) -> None:
        """Add a note if the target has missing periods before or among the new rows."""
        series = self.series
        observed = rows[rows[series.target].notna()]
        missing_steps = np.maximum(series.strides(observed) - 1, 0)
        missing_steps *= observed[series.time].to_numpy()[1:] >= new_rows[series.time].min()
        if missing_steps.any():
            self.notes.append(
                f"The history has no value in {counted(missing_steps.sum(), 'step')}, first after "
                f"{series.place_of(observed.iloc[(missing_steps > 0).argmax()])}. They are imputed."
            )

    def _list_next_steps(self, past_rows: pd.DataFrame, horizon: int) -> pd.DataFrame:
        """Return one row for each series and each step to forecast, with its time."""
        series, last = self.series, past_rows[past_rows[LEFT] == 0]
        if len(last) * horizon > MOST_FORECASTS:
            raise EtabliError(
                f"horizon: {horizon:,} steps of {len(last):,} series are too many. Use a shorter "
                "horizon, or give a history with fewer series."
            )
        steps_ahead = (
            last[series.keys].iloc[np.arange(len(last)).repeat(horizon)].reset_index(drop=True)
        )
        steps_ahead[AHEAD] = np.tile(np.arange(1, horizon + 1), len(last))
        steps = series.steps(last).repeat(horizon) + steps_ahead[AHEAD]
        return steps_ahead.assign(**{series.time: series.frequency.times(steps)})

    def _add_known_covariates(
        self, steps_ahead: pd.DataFrame, future_rows: pd.DataFrame, future: NewRows | None
    ) -> pd.DataFrame:
        """Return the steps to forecast, with the covariates that are known in advance added.

        They come from `future`, or else from the rows that follow the last target value in the
        data.
        """
        series, known = self.series, self.series.known
        if future is None and future_rows.empty:
            first, last = series.frequency.written(steps_ahead[series.time].agg(["min", "max"]))
            raise EtabliError(
                f"a forecast needs {listing(map(repr, known))} for each {series.time} from "
                f"{first} to {last}. Give them in --future."
            )
        where = f"with no --future, {listing(map(repr, known))} must come from the data"
        with prefix_errors(where if future is None else _name_source(future, "future")):
            if future is not None:
                future_rows = self._read_rows(future, [*series.keys, series.time, *known])
                _require_columns(future_rows, [series.time, *known])
                future_rows = self._respell_series(
                    steps_ahead, future_rows.dropna(subset=series.time)
                )
                future_rows = future_rows[series.frequency.is_open(future_rows[series.time])]
                future_rows[series.time] = series.frequency.times(series.steps(future_rows))
            steps_ahead = self._join_covariates(steps_ahead, future_rows)
        self.notes += describe_far_values(steps_ahead[known], self.stored.plan.ranges)
        self.notes += self.stored.unseen_notes(steps_ahead)
        return steps_ahead

    def _join_covariates(
        self, steps_ahead: pd.DataFrame, future_rows: pd.DataFrame
    ) -> pd.DataFrame:
        """Join the known covariates to the steps to forecast. Refuse missing or conflicting rows.

        If the covariates lack a column that identifies the series, each row applies to every series
        that matches it. A series that ended early and has no future rows is dropped, with a note.
        """
        series, known = self.series, self.series.known
        join_columns = [*(key for key in series.keys if key in future_rows), series.time]
        future_rows = future_rows[[*join_columns, *known]].drop_duplicates()
        merged = steps_ahead.merge(future_rows, "left", join_columns, indicator="__found__")
        if (is_duplicate := merged.duplicated([*series.keys, series.time])).any():
            absent = listing(repr(key) for key in series.keys if key not in future_rows)
            raise EtabliError(
                f"it has different rows for {series.place_of(merged[is_duplicate].iloc[0])}. "
                + (f"Add {absent}." if absent else "Keep one.")
            )
        is_absent, codes = merged.pop("__found__") != "both", series.codes(merged)
        has_ended = merged[series.time].groupby(codes).transform("max") < merged[series.time].max()
        if (is_dropped := has_ended & is_absent.groupby(codes).transform("all")).any():
            count = counted(len(np.unique(codes[is_dropped])), "series", "series")
            first = series.name_of(merged[is_dropped].iloc[0])
            self.notes.append(
                f"Left out {count} that ended earlier and have no future rows: {first}."
            )
        if (is_absent := is_absent & ~is_dropped).any():
            places = map(series.place_of, merged[is_absent][:5].to_dict("records"))
            raise EtabliError(
                f"{counted(is_absent.sum(), 'row')} missing: {listing(places)}"
                + (", …" if is_absent.sum() > 5 else ".")
            )
        merged = merged[~is_dropped]
        for name in (name for name in known if merged[name].isna().any()):
            blank = (
                f"{name!r} has no value for {series.place_of(merged[merged[name].isna()].iloc[0])}"
            )
            if name not in series.blank_in:
                raise EtabliError(f"{blank}.")
            # In a categorical column, a blank is a category of its own, such as "no holiday".
            if merged[name].dtype.kind == "f":
                self.notes.append(f"{blank}. The last value before it is used instead.")
        return merged


def _name_source(rows: NewRows, otherwise: str) -> str:
    """Return the file's name for use in a message, or `otherwise` if the rows are not a file."""
    return rows.name if isinstance(rows, Path) else otherwise


def _require_columns(rows: pd.DataFrame, names: list[str]) -> None:
    """Refuse rows that lack any of the named columns, or that are empty."""
    if absent := [name for name in names if name not in rows]:
        raise EtabliError(
            f"{counted(len(absent), 'column')} missing: {listing(map(repr, absent))}."
        )
    if rows.empty:
        raise EtabliError("it has no rows.")
