"""The rows that a forecast starts from: the study's own, continued by any newer ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing, prefix_errors
from etabli.data.modality import NewRows, Wanted
from etabli.data.schema import find_column
from etabli.data.series.arrangement import (
    RECENT_STEPS,
    Arrangement,
    count_steps_left,
    melt_to_long_form,
)
from etabli.data.series.description import LEFT, SO_FAR, Series, number_series
from etabli.data.series.frequency_inference import name_lines
from etabli.data.series.modality import SeriesModality
from etabli.data.series.time_column import number_rows
from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.readers.table import concat_tables
from etabli.data.tables.sql.row_expressions import evaluate_where, find_source_columns
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import Data, ReadOptions
from etabli.tasks.forecasting.origins import has_history


@dataclass
class History:
    """A reader of rows for one forecaster. `notes` collects the warnings for the caller."""

    stored: StoredModel
    options: ReadOptions
    notes: list[str] = field(default_factory=list)
    given: pd.DataFrame = field(default_factory=pd.DataFrame)  # the newer rows, once they are read

    @cached_property
    def series(self) -> Series:
        """The description of the model's time series."""
        return Series.of(self.stored.plan.table)

    @cached_property
    def study_rows(self) -> pd.DataFrame | None:
        """The study's rows with the column LEFT, or None if they are not available."""
        rows = self.stored.history
        return None if rows is None else count_steps_left(rows, self.series)

    def rows(self, newer: NewRows | None) -> pd.DataFrame:
        """Return the arranged rows to forecast from: the study's, or those of a newer history.

        A newer history decides which series are forecast, and from which time. It is completed with
        the study's rows of those series, and is kept in `given`.
        """
        series, study_rows = self.series, self.study_rows
        if newer is None:
            if study_rows is None:
                raise EtabliError(
                    "the study's rows are not here, and a forecast starts from them. Restore them "
                    "with `dvc checkout`, or give a history with --history."
                )
            return study_rows
        columns, weight = self.stored.plan.carried_columns, filter(None, [self.stored.plan.weight])
        arrangement = Arrangement(series, self.options.limits, study_rows)
        with prefix_errors(name_rows(newer, "history")):
            rows = self.read(
                newer,
                [*(n for n in columns if n != SO_FAR), *series.wide, *weight],
                study_rows,
                is_filtered=True,
            )
            require_columns(rows, [*series.keys, series.time, series.target])
            if lacking := [name for name in series.known + series.past if name not in rows]:
                self.notes.append(
                    f"The history lacks {listing(map(repr, lacking))}, so these are treated as "
                    "missing values."
                )
            rows, completes_a_period = self._add_unfinished_sums(self._drop_back_dated(rows))
            rows = arrangement.place(rows)
            if completes_a_period:
                arrangement.partial = False, arrangement.partial[1]
            self.given = arrangement.complete(rows, self._list_running_series(rows))
            rows = (
                self.given.reindex(columns=columns)
                if study_rows is None
                else self._merge(study_rows)
            )
            arrangement.require_filled(rows := count_steps_left(rows, series))
            arrangement.name_silent_groups(rows)
        self.notes += arrangement.notes + [finding.message for finding in arrangement.findings]
        self._note_missing_periods(rows)
        return rows

    def read(
        self,
        source: NewRows,
        wanted: Sequence[str],
        before: pd.DataFrame | None,
        is_filtered: bool = False,
    ) -> pd.DataFrame:
        """Read the `wanted` columns in long form, for rows that continue those `before`.

        With `is_filtered`, only the rows that meet the study's data.where are kept.
        """
        plan, series = self.stored.plan, self.series
        modality = cast(SeriesModality, plan.modality)
        table = concat_tables(modality.read_new(source, Wanted(plan.features, {}), self.options))
        where = plan.where if is_filtered else None
        sources = (
            list(find_source_columns(where, series.read.columns, "data.where").values())
            if where
            else []
        )
        rows, notes = modality.typed(
            table, list(dict.fromkeys([*wanted, *sources])), plan.ranges, self.options
        )
        self.notes += notes
        if where:
            rows = self._apply_where(rows, where, sources).filter(list(dict.fromkeys(wanted)))
        schema = [*series.read.columns, *plan.table.columns]
        if series.wide and (unknown := [n for n in table.cells if not find_column(n, schema)]):
            self.notes.append(
                f"Ignored, as the study has no such series: {listing(map(repr, unknown), 5)}."
            )
        rows = melt_to_long_form(rows, series)
        rows = rows if before is None else self._respell_series(before, rows)
        if series.is_in_row_order and series.time not in rows:
            rows = self._number_rows(rows, before)
        return rows

    def _apply_where(self, rows: pd.DataFrame, where: str, sources: list[str]) -> pd.DataFrame:
        """Keep the rows that the study would have kept, had they been dated like its last ones.

        A limit on the time only says where the study's data ends, so it does not bind newer rows.
        """
        series, judged = self.series, rows
        if self.study_rows is not None and series.time in sources:
            last = self.study_rows[series.time][self.study_rows[LEFT] == 0].max()
            judged = rows.assign(**{series.time: last})
        if absent := [name for name in sources if name not in judged]:
            if not series.repeats:  # one row for each period can't be inflated by unwanted rows
                return rows
            raise EtabliError(
                f"the study has only the rows where {where.strip()}, and these rows have no "
                f"{listing(map(repr, absent))}. Add that column."
            )
        is_kept = evaluate_where(judged, series.read, Data.model_construct(where=where))
        if not is_kept.any():
            raise EtabliError(f"no row meets the study's data.where: {where.strip()}.")
        return rows[is_kept]

    def _number_rows(self, rows: pd.DataFrame, before: pd.DataFrame | None) -> pd.DataFrame:
        """Give rows with no time the step numbers that follow their series' last value."""
        series, keys = self.series, [key for key in self.series.keys if key in rows]
        if before is None:
            return rows.assign(**{series.time: number_rows(number_series(rows, keys))})
        last = before[before[LEFT] == 0]
        codes = number_series(pd.concat([rows[keys], last[keys]]), keys)
        ends = last[series.time].groupby(codes[len(rows) :]).max()
        starts = ends.reindex(codes[: len(rows)], fill_value=ends.max()).to_numpy()
        return rows.assign(**{series.time: starts + number_rows(codes[: len(rows)])})

    def _respell_series(self, known_rows: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the rows with the names of their series spelt as in the known rows.

        A spreadsheet turns the code 007 into 7. That is the same series, unless 7 is another.
        """
        case = self.stored.plan.table.case
        for key in (key for key in (*self.series.keys, *self.series.total_columns) if key in rows):
            if rows[key].dtype != "str":
                continue
            spellings = {
                label_key(label, case): label for label in known_rows[key].dropna().unique()
            }
            numbers = pd.Series(
                {
                    label: simple.lstrip("0")
                    for simple, label in spellings.items()
                    if simple.isdecimal()
                },
                dtype=object,
            )
            by_number = {
                number: label for label, number in numbers.drop_duplicates(keep=False).items()
            }
            respelling = {}
            for label in rows[key].dropna().unique():
                simple = label_key(label, case)
                as_number = (
                    by_number.get(simple.lstrip("0"), label) if simple.isdecimal() else label
                )
                respelling[label] = spellings.get(simple, as_number)
            rows = rows.assign(**{key: rows[key].map(respelling).astype("str")})
        return rows

    def _drop_back_dated(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Drop the events of periods that the study has, if they are only a small part of those.

        A late booking must not replace its whole period, as a complete new export does.
        """
        series, earlier = self.series, self.study_rows
        if earlier is None or (series.repeats != "sum" and series.gaps != "zero"):
            return rows
        rows = rows.dropna(subset=series.time) if rows[series.time].notna().any() else rows
        earlier = earlier[has_history(earlier, rows, series)]
        ours, theirs = (
            part[series.target].groupby(series.steps(part)).sum().abs() for part in (rows, earlier)
        )
        is_dropped = np.isin(series.steps(rows), ours.index[ours < theirs.reindex(ours.index) / 2])
        # From the first period that the rows do replace, they are a new export of everything.
        is_dropped &= series.steps(rows) < series.steps(rows[~is_dropped]).min(initial=2**62)
        if is_dropped.all():
            raise EtabliError("it has only a few events of periods that the study has already.")
        if is_dropped.any():
            self.notes.append(
                f"Left out {counted(is_dropped.sum(), 'row')} in periods that the study has: "
                f"{name_lines(rows[series.time][is_dropped])}. The study's values are used there."
            )
        return rows[~is_dropped]

    def _add_unfinished_sums(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
        """Add the study's part of its last period, if the rows have the rest. Tell if they do."""
        series, earlier, start = self.series, self.study_rows, rows[self.series.time].min()
        if earlier is None or not series.unfinished_at or not series.activity:
            return rows, False
        end = pd.Timestamp(series.unfinished_at)
        if np.ptp(series.frequency.steps([end, start])) or not series.activity.are_adjacent(
            end, start
        ):
            return rows, False
        parts = earlier[earlier[SO_FAR].notna()]
        if self._is_selection(rows):
            parts = parts[has_history(parts, rows, series)]
        parts = parts.assign(**{series.time: end, series.target: parts[SO_FAR]}).filter(list(rows))
        return pd.concat([parts, rows]), True

    def _is_selection(self, rows: pd.DataFrame) -> bool:
        """Return whether the rows are about only some of the study's series.

        They are if the absent series are most of the recent demand, or had some in a period that
        the rows cover. Without `data.gaps: zero`, an absent series is never continued.
        """
        series, earlier = self.series, self.study_rows
        if series.gaps != "zero" or earlier is None:
            return True
        steps, sizes = series.steps(earlier), earlier[series.target].abs().fillna(0).to_numpy()
        is_absent, is_recent = ~has_history(earlier, rows, series), earlier[LEFT] < RECENT_STEPS
        is_covered = (steps > series.steps(rows).min()) & (steps < series.steps(rows).max())
        is_most = sizes[is_absent & is_recent].sum() > sizes[is_recent].sum() / 2
        return bool(is_most or sizes[is_absent & is_covered].any())

    def _list_running_series(self, rows: pd.DataFrame) -> pd.DataFrame | None:
        """Return the keys of the study's series that count as 0 where these rows lack them."""
        series, earlier = self.series, self.study_rows
        if series.gaps != "zero" or earlier is None:
            return None
        is_running = (series.steps(earlier) <= series.steps(rows).min()) & (
            earlier[LEFT] >= 0
        ).to_numpy()
        if self._is_selection(rows):
            is_running &= has_history(earlier, rows, series)
        return earlier[is_running].groupby(series.codes(earlier)[is_running]).tail(1)[series.keys]

    def _merge(self, study_rows: pd.DataFrame) -> pd.DataFrame:
        """Merge the given rows with the study's rows of the same series. New values take priority.

        The study's rows after the last new target value keep their covariates and lose their
        target.
        """
        series, columns = self.series, [name for name in study_rows if name not in (LEFT, SO_FAR)]
        rows = pd.concat([self.given, study_rows])[columns]
        codes, is_new = series.codes(rows), np.arange(len(rows)) < len(self.given)
        steps = pd.Series(series.steps(rows))
        has_value = rows[series.target].notna().to_numpy()
        last_step = steps.where(is_new & has_value).groupby(codes).transform("max")
        rows[series.target] = rows[series.target].mask((steps > last_step).to_numpy())
        if static := [
            name
            for name in dict.fromkeys([*series.static, *series.total_columns])
            if name not in series.keys
        ]:
            rows[static] = rows[static].groupby(codes).transform("first")
        if unknown := len(np.setdiff1d(codes[is_new], codes[~is_new])):
            first = series.name_of(rows.iloc[np.isin(codes, codes[~is_new]).argmin()])
            self.notes.append(f"{counted(unknown, 'series', 'series')} not in the study: {first}.")
        rows = rows[np.isin(codes, codes[is_new])]
        return rows.groupby([*series.keys, series.time], as_index=False).first()

    def _note_missing_periods(self, rows: pd.DataFrame) -> None:
        """Add a note if the target has missing periods before or among the given rows."""
        series = self.series
        observed = rows[rows[series.target].notna()]
        missing_steps = np.maximum(series.strides(observed) - 1, 0)
        missing_steps *= observed[series.time].to_numpy()[1:] >= self.given[series.time].min()
        if missing_steps.any():
            self.notes.append(
                f"The history lacks {counted(missing_steps.sum(), 'value')}, first after "
                f"{series.place_of(observed.iloc[(missing_steps > 0).argmax()])}. They are imputed."
            )


def name_rows(rows: NewRows, otherwise: str) -> str:
    """Return the file's name for use in a message, or `otherwise` if the rows are not a file."""
    return rows.name if isinstance(rows, Path) else otherwise


def require_columns(rows: pd.DataFrame, names: list[str]) -> None:
    """Refuse rows that lack any of the named columns, or that are empty."""
    if absent := [name for name in names if name not in rows]:
        raise EtabliError(
            f"{counted(len(absent), 'column')} missing: {listing(map(repr, absent))}."
        )
    if rows.empty:
        raise EtabliError("it has no rows.")
