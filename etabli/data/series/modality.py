"""A table whose rows are the steps of one series or many. Only the task `forecasting` reads so."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import counted
from etabli.data.dataset import Dataset
from etabli.data.modality import Modality, NewRows, Wanted
from etabli.data.ranges import Ranges
from etabli.data.schema import Schema, find_column
from etabli.data.series.description import Series
from etabli.data.series.ingestion import as_labels, ingest_series
from etabli.data.series.times import offsets_in, periods_in, shifted
from etabli.data.tables.later_files import conform
from etabli.data.tables.modality import TableModality
from etabli.data.tables.readers.table import Table, text_column
from etabli.data.tables.sql.row_expressions import with_derived
from etabli.settings.sections import ColumnType, Data, Preprocess, ReadOptions, Split


class SeriesModality(Modality):
    has_columns = True

    @cached_property
    def series(self) -> Series:
        return Series.of(self.schema)

    @cached_property
    def _table(self) -> TableModality:
        return TableModality(self.series.read)

    @classmethod
    def recognises(cls, path: Path, data: Data) -> bool:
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
        return ingest_series(paths, data, split)

    def read_new(self, rows: NewRows, wanted: Wanted, options: ReadOptions) -> Iterable[Table]:
        read, series = self.series.read, self.series
        names = [n for n in (*wanted.features, series.target, *series.wide) if n in read.columns]
        return self._table.read_new(rows, Wanted(names, {}), options)

    def typed(
        self, table: Table, wanted: Sequence[str], ranges: Ranges, options: ReadOptions
    ) -> tuple[pd.DataFrame, list[str]]:
        """Those of the wanted columns that the table has, or can be derived from; and warnings."""
        series, present = self.series, list(table.cells)
        schema = series.read.model_copy(
            update={"columns": self.schema.columns | series.read.columns}
        )
        wanted = schema.given_by(present, wanted)
        own, offsets = find_column(series.time, present), np.full(len(table.cells), np.nan)
        if own and series.frequency.unit != "number":
            offsets = offsets_in(table.cells[own])
            if (periods := periods_in(table.cells[own])) is not None:
                dates = text_column(pd.DatetimeIndex(periods)).array
                table = replace(table, cells=table.cells.assign(**{own: dates}))
        rows, warnings = conform(table, schema, schema.read_for(wanted), options, ranges)
        rows = as_labels(with_derived(rows, schema, wanted)[wanted], series.keys)
        if series.time in rows and series.frequency.unit != "number":
            # Times are held in UTC where the study's had offsets, and else by the local clock.
            usual = series.frequency.offset
            offsets = offsets if usual is None else np.where(np.isnan(offsets), -usual, 0)
            rows[series.time] = shifted(rows[series.time], offsets)
        return rows, [*table.notes, *warnings]

    def encoder(self, types: dict[str, ColumnType], preprocess: Preprocess) -> Any:
        return self._table.encoder(types, preprocess)

    def sealed_schema(self, features: list[str], public: Collection[str] | None) -> Schema:
        schema = super().sealed_schema(features, public)
        read = self._table.sealed_schema(features, public)
        schema.details["series"]["read"] = read.model_dump()
        return schema

    @property
    def id_columns(self) -> list[str]:
        return self.series.keys

    def carried_columns(self, features: list[str]) -> list[str]:
        return [*features, self.series.target]

    def files_read(self, path: Path) -> list[Path]:
        return self._table.files_read(path)

    @property
    def libraries(self) -> list[str]:
        return self._table.libraries

    @property
    def libraries_for_files(self) -> list[str]:
        return self._table.libraries_for_files

    def propose(self, params: dict[str, Any]) -> None:
        series = self.series
        # A wide table's columns are listed only if the user did, so that a new one is taken too.
        params["data"] |= {"target": None if series.wide else series.target}
        params["data"] |= {"series": [], "known": [], "season": series.season}
        params["split"] = {"time": series.time, "horizon": series.horizon}

    def headline(self, rows: int) -> str:
        horizon = counted(self.series.horizon, "step")
        each = " of each series" if self.series.keys else ""
        return f"Data: {counted(rows, 'row')}. The test is the last {horizon}{each}"
