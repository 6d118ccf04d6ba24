"""The modality of time series. Only the task `forecasting` reads data in this way."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted
from etabli.data.dataset import Dataset
from etabli.data.modality import Modality, NewRows, Wanted
from etabli.data.ranges import Ranges
from etabli.data.schema import Schema, find_column
from etabli.data.series.description import SO_FAR, Series
from etabli.data.series.ingestion import convert_keys_to_text, ingest_series
from etabli.data.series.times import parse_periods, parse_utc_offsets, shift_times
from etabli.data.tables.later_files import conform
from etabli.data.tables.modality import TableModality
from etabli.data.tables.readers.table import Table, text_column
from etabli.data.tables.sql.row_expressions import add_derived_columns
from etabli.settings.sections import ColumnType, Data, Preprocess, ReadOptions, Split


class SeriesModality(Modality):
    """A table whose rows are the time steps of one series or of many."""

    has_columns = True

    @cached_property
    def series(self) -> Series:
        """Return the description of the study's series."""
        return Series.of(self.schema)

    @cached_property
    def _table(self) -> TableModality:
        """Return the modality of the plain table that the series were read from."""
        return TableModality(self.series.read)

    @classmethod
    def recognises(cls, path: Path, data: Data) -> bool:
        """Return False: this modality is chosen by the task, never from the file."""
        return False

    @classmethod
    def read(
        cls,
        paths: list[Path],
        test_path: Path | None,
        data: Data,
        split: Split,
        target_type: ColumnType | None,
    ) -> Dataset:
        """Read a long or a wide table as time series."""
        return ingest_series(paths, data, split)

    def read_new(self, rows: NewRows, wanted: Wanted, options: ReadOptions) -> Iterable[Table]:
        """Read the cells of new rows, looking for the wanted features and the target's values."""
        read, series = self.series.read, self.series
        names = [n for n in (*wanted.features, series.target, *series.wide) if n in read.columns]
        return self._table.read_new(rows, Wanted(names, {}), options)

    def typed(
        self, table: Table, wanted: Sequence[str], ranges: Ranges, options: ReadOptions
    ) -> tuple[pd.DataFrame, list[str]]:
        """Return the wanted columns with their types, and any warnings.

        A column that the table lacks, and that can't be derived from it, is left out. Times are
        converted to the study's clock.
        """
        series, present = self.series, list(table.cells)
        schema = series.read.model_copy(
            update={"columns": self.schema.columns | series.read.columns}
        )
        wanted = schema.given_by(present, wanted)
        time_name, offsets = find_column(series.time, present), np.full(len(table.cells), np.nan)
        if time_name and series.frequency.unit != "number":
            offsets = parse_utc_offsets(table.cells[time_name])
            if periods := parse_periods(table.cells[time_name], series.period_form):
                dates = text_column(pd.DatetimeIndex(periods.days)).array
                table = replace(table, cells=table.cells.assign(**{time_name: dates}))
        rows, warnings = conform(table, schema, schema.read_for(wanted), options, ranges)
        rows = convert_keys_to_text(add_derived_columns(rows, schema, wanted)[wanted], series.keys)
        if series.time in rows and series.frequency.unit != "number":
            if rows[series.time].dtype.kind != "M":  # a period that is derived as text
                rows[series.time] = self._parse_derived_periods(rows[series.time])
            # Times are held on the clock that steps are counted by: the local one, or UTC.
            usual = series.frequency.offset
            offsets = offsets if usual is None else np.where(np.isnan(offsets), -usual, 0)
            rows[series.time] = shift_times(rows[series.time], offsets)
        return rows, [*table.notes, *warnings]

    def _parse_derived_periods(self, texts: pd.Series) -> np.ndarray:
        """Return the first day of each period. Raise EtabliError if a text is not a period."""
        if not (periods := parse_periods(texts, self.series.period_form)):
            raise EtabliError(f"{texts.name!r} has a value that is not a period like the study's.")
        return periods.days

    def encoder(self, types: dict[str, ColumnType], preprocess: Preprocess) -> Any:
        """Return an unfitted encoder of these columns, as for a plain table."""
        return self._table.encoder(types, preprocess)

    def sealed_schema(self, features: list[str], public: Collection[str] | None) -> Schema:
        """Return the schema without unused values, also in the nested schema of the file."""
        schema = super().sealed_schema(features, public)
        read = self._table.sealed_schema(features, public)
        schema.details["series"]["read"] = read.model_dump()
        return schema

    @property
    def id_columns(self) -> list[str]:
        """Return the columns that name a series."""
        return self.series.keys

    def carried_columns(self, features: list[str]) -> list[str]:
        """Return the features and the target, whose history every model carries with it."""
        return [*features, self.series.target, *[SO_FAR] * bool(self.series.unfinished_at)]

    def files_read(self, path: Path) -> list[Path]:
        """Return the files that are read at this path, as for a plain table."""
        return self._table.files_read(path)

    @property
    def libraries(self) -> list[str]:
        """Return the libraries that a logged model needs, as for a plain table."""
        return self._table.libraries

    @property
    def libraries_for_files(self) -> list[str]:
        """Return the libraries that only an exported model needs, as for a plain table."""
        return self._table.libraries_for_files

    def propose(self, params: dict[str, Any]) -> None:
        """Write the inferred target, time column, season and horizon into `params`."""
        series = self.series
        # A wide table's columns are listed only if the user listed them, so that a column that is
        # added later is forecast too.
        params["data"] |= {"target": None if series.wide else series.target}
        params["data"] |= {"series": [], "known": [], "season": series.season}
        params["split"] = {} if series.is_in_row_order else {"time": series.time}
        params["split"]["horizon"] = series.horizon

    def headline(self, rows: int) -> str:
        """Return the line about the data and the test that `etabli init` prints."""
        horizon = counted(self.series.horizon, "step")
        each = " of each series" * bool(self.series.keys and self.series.origins != "shared")
        return f"Data: {counted(rows, 'row')}. The test is the last {horizon}{each}"
