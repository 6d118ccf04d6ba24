"""The work of `etabli forecast`: predicting the steps after the last row of each series."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.core.errors import EtabliError, counted, listing, prefix_errors
from etabli.data.dataset import read_rows
from etabli.data.modality import NewRows
from etabli.data.ranges import describe_far_values
from etabli.data.series.arrangement import RECENT_STEPS, count_steps_left
from etabli.data.series.description import LEFT, Series
from etabli.data.series.frequency_inference import name_lines
from etabli.prediction.forecasting.history import History, name_rows, require_columns
from etabli.tasks.forecasting.bands import Subject
from etabli.tasks.forecasting.origins import has_history
from etabli.tasks.forecasting.outlook import Request, forecast_coming_rows, list_coming_rows

MOST_FORECASTS = 20_000_000
# A horizon may be this long, or this many times split.horizon if that is more.
MOST_STEPS, MOST_HORIZONS = 500, 10
STEP = "__step__"


@dataclass
class Forecast(History):
    """One request for a forecast."""

    def table(
        self,
        horizon: int | None,
        future: NewRows | None,
        history: NewRows | None,
        request: Request,
        for_file: bool = False,
    ) -> pd.DataFrame:
        """Return the forecasts for the next `horizon` steps of each series and each total."""
        series, stored = self.series, self.stored
        horizon = self._check_horizon(series.horizon if horizon is None else horizon)
        self._note_unmeasured_levels(request)
        rows = self.rows(history)
        if history is None:
            self._note_newer_data(rows)
        everything = rows if self.study_rows is None else self.study_rows
        if future is not None:
            with prefix_errors(name_rows(future, "future")):
                plan = self._read_plan(future, rows, everything)
            rows = self._add_new_series(rows, plan, everything)
        if (count := series.codes(rows).max() + 1) * horizon > MOST_FORECASTS:
            raise EtabliError(
                f"horizon: {horizon:,} steps of {count:,} series are too many. Use a shorter "
                "horizon, or give a history with fewer series."
            )
        past = rows[rows[LEFT] >= 0]
        series = self._keep_totals_if_whole(past, everything)
        coming = list_coming_rows(rows, series, horizon)
        if series.totals and not (is_kept := has_history(past, coming, series)).all():
            self._note_left_out(past[~is_kept], "ended before the others")
        if series.known and future is None:
            coming = self._add_known_from_data(coming, rows)
        elif series.known and future is not None:
            with prefix_errors(name_rows(future, "future")):
                self._refuse_other_times(coming, plan)
                coming = self._join_covariates(coming, plan, past)
        model = stored.model
        stored.use_own_code()
        peers = past if history is None else everything
        labels, answers = forecast_coming_rows(
            model, stored.name, stored.choice, coming, past, series, request, peers
        )
        return self.series.named(labels, answers, for_file)

    def _check_horizon(self, horizon: int) -> int:
        """Refuse an invalid or too long horizon, and note one beyond what the study measured."""
        if not isinstance(horizon, Integral) or horizon < 1:
            raise EtabliError(f"horizon: write a whole number above 0, not {horizon!r}.")
        tested = self.series.horizon
        if horizon > (most := max(MOST_STEPS, MOST_HORIZONS * tested)):
            raise EtabliError(
                f"horizon: this model forecasts at most {most:,} steps, and was tested "
                f"{counted(tested, 'step')} ahead. Write a shorter horizon, or raise split.horizon."
            )
        if horizon > tested:
            self.notes.append(
                f"The model was tested {counted(tested, 'step')} ahead. Beyond that, neither its "
                "forecasts nor its intervals have been measured."
            )
        return int(horizon)

    def _note_newer_data(self, rows: pd.DataFrame) -> None:
        """Add a note if this is a champion, and its study has since been run on later periods."""
        series, home = self.series, self.stored.home
        if not home or not (file := home / layout.TEST_FEATURES).is_file():
            return
        own, latest = rows[series.time][rows[LEFT] == 0].max(), read_rows(file).get(series.time)
        if latest is not None and latest.dtype == rows[series.time].dtype and latest.max() > own:
            first, last = series.frequency.written([own, latest.max()])
            self.notes.append(
                f"The champion's data ends with {first}, but the study's now runs to {last}. "
                "These forecasts begin in the past. To continue newer data, pass it with --history."
            )

    def _note_unmeasured_levels(self, request: Request) -> None:
        """Add a note if validation had too few errors to measure a level that is asked for."""
        choice, levels = self.stored.choice, [(1 + request.level) / 2, *request.quantiles]
        if choice.bands:
            subjects = [
                Subject(total, request.is_cumulative) for total in {False, bool(self.series.totals)}
            ]
            fitted = [choice.bands[subject.name] for subject in subjects]
            unmeasured = [q for q in levels if not all(bands.reaches(q) for bands in fitted)]
        else:
            unmeasured = [
                q
                for q in levels
                if choice.conformal and not choice.conformal.reaches(abs(2 * q - 1))
            ]
        if unmeasured:
            self.notes.append(
                f"Validation has too few errors to measure the quantile {unmeasured[0]:g} of every "
                "forecast, so its coverage may be off. More validation.folds would give it more."
            )

    def _keep_totals_if_whole(self, past: pd.DataFrame, everything: pd.DataFrame) -> Series:
        """Return the series' description, without totals if some running series are not given."""
        series, last = self.series, everything[everything[LEFT] == 0]
        running = last[series.steps(last) > series.steps(last).max() - series.horizon]
        if not series.totals or has_history(running, past, series).all():
            return series
        self.notes.append("The history has only some of the series, so no total is forecast.")
        return series.model_copy(update={"totals": []})

    def _note_left_out(self, rows: pd.DataFrame, reason: str) -> None:
        """Add a note that names the first of the series in these rows, which are not forecast."""
        count = counted(self.series.codes(rows).max() + 1, "series", "series")
        self.notes.append(f"Left out {count} that {reason}: {self.series.name_of(rows.iloc[0])}.")

    def _read_plan(
        self, future: NewRows, rows: pd.DataFrame, everything: pd.DataFrame
    ) -> pd.DataFrame:
        """Read the future rows. With data.period, those of one period become one row."""
        series = self.series
        wanted = [*series.keys, series.time, *series.known, *series.static, *series.total_columns]
        plan = self.read(
            future, wanted, pd.concat([everything[~has_history(everything, rows, series)], rows])
        )
        require_columns(plan, [series.time, *series.known] if series.known else [])
        if series.time not in plan:
            start = series.frequency.times([series.steps(rows[rows[LEFT] == 0]).max() + 1])[0]
            return plan.assign(**{series.time: start})
        identity = [*(key for key in series.keys if key in plan), series.time]
        plan = plan.dropna(subset=identity)
        plan = plan[series.frequency.is_open(plan[series.time])]
        if not series.activity:
            return plan
        groups = plan.assign(**{series.time: series.frequency.times(series.steps(plan))}).groupby(
            identity
        )
        numbers = [name for name in plan.select_dtypes("number") if series.repeats != "last"]
        return groups.last().assign(**groups[numbers].mean()).reset_index()

    def _add_new_series(
        self, rows: pd.DataFrame, plan: pd.DataFrame, everything: pd.DataFrame
    ) -> pd.DataFrame:
        """Add the rows of the series that only the plan has."""
        series, new = self.series, plan[:0]
        if series.keys and set(series.keys) <= set(plan):
            new = plan[~has_history(plan, pd.concat([rows, everything]), series)]
        if new.empty:
            if not series.known:
                self.notes.append(
                    "The future rows are ignored, since they name no new series, and data.known "
                    "names no column that the model uses."
                )
            return rows
        rows = count_steps_left(pd.concat([rows, new]), series)
        if not (is_kept := has_history(new, rows, series)).all():
            self._note_left_out(
                new[~is_kept], "have neither a history nor a row for a coming period"
            )
        return rows

    def _add_known_from_data(self, coming: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
        """Add the known covariates from the rows that follow the last target value in the data."""
        series, known = self.series, listing(map(repr, self.series.known))
        if not (rows[LEFT] < 0).any():
            first, last = series.frequency.written(coming[series.time].agg(["min", "max"]))
            raise EtabliError(
                f"a forecast needs {known} for each {series.time} from {first} to {last}. "
                "Give them in --future."
            )
        with prefix_errors(f"with no --future, {known} must come from the data"):
            return self._join_covariates(coming, rows[rows[LEFT] < 0], rows[rows[LEFT] >= 0])

    def _refuse_other_times(self, coming: pd.DataFrame, plan: pd.DataFrame) -> None:
        """Raise EtabliError if the plan is dated off the calendar, so its periods are in doubt."""
        series, frequency = self.series, self.series.frequency
        if frequency.unit == "number":
            return
        steps = series.steps(plan)
        usual = np.append(coming[series.time], frequency.times(series.steps(coming)))
        is_off = ~np.isin(frequency.moments(plan[series.time]), frequency.moments(usual))
        if (is_off := is_off & np.isin(steps, series.steps(coming))).any():
            example = frequency.written(coming[series.time][:1])[0]
            raise EtabliError(
                f"{series.time} runs {frequency.name}, from {example} on, which does not fit "
                f"{name_lines(plan[series.time][is_off])}. Date the plan as the history is dated."
            )

    def _join_covariates(
        self, coming: pd.DataFrame, plan: pd.DataFrame, past: pd.DataFrame
    ) -> pd.DataFrame:
        """Join the known covariates to the steps to forecast. Refuse missing or conflicting rows.

        If the covariates lack a column that identifies the series, each row applies to every series
        that matches it. A series that has ended and has no future rows is dropped, with a note.
        """
        series, known = self.series, self.series.known
        join_columns = [*(key for key in series.keys if key in plan), STEP]
        plan = plan.assign(**{STEP: series.steps(plan)})[[*join_columns, *known]].drop_duplicates()
        merged = coming.assign(**{STEP: series.steps(coming)}).merge(
            plan, "left", join_columns, indicator="__found__"
        )
        if (is_duplicate := merged.duplicated([*series.keys, series.time])).any():
            absent = listing(repr(key) for key in series.keys if key not in plan)
            raise EtabliError(
                f"it has different rows for {series.place_of(merged[is_duplicate].iloc[0])}. "
                + (f"Add {absent}." if absent else "Keep one.")
            )
        is_absent, codes = merged.pop("__found__") != "both", series.codes(merged)
        steps = series.steps(past)
        has_ended = ~has_history(merged, past[steps == steps.max()], series) & has_history(
            merged, past, series
        )
        if series.gaps == "zero":  # such a series never ends, but its demand can
            selling = past[(past[LEFT] < RECENT_STEPS) & (past[series.target] != 0)]
            has_ended |= ~has_history(merged, selling, series)
        if (is_dropped := has_ended & is_absent.groupby(codes).transform("all")).any():
            self._note_left_out(merged[is_dropped], "ended earlier and have no future rows")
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
        self.notes += describe_far_values(merged[known], self.stored.plan.ranges)
        self.notes += self.stored.unseen_notes(merged)
        return merged.drop(columns=STEP)
