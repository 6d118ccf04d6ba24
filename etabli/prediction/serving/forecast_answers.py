"""Answering a request for a forecast."""

from typing import Any, cast

import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.row_notes import RowNote, RowsError
from etabli.data.series.description import Series
from etabli.data.series.modality import SeriesModality
from etabli.data.tables.readers.table import from_frame
from etabli.metrics.forecasts import LEVEL
from etabli.prediction.forecaster import Forecaster
from etabli.prediction.forecasting.forecast import Forecast
from etabli.prediction.requests import split_history_and_future
from etabli.prediction.serving import bodies
from etabli.prediction.serving.columns import list_series_columns
from etabli.prediction.serving.options import Options
from etabli.prediction.serving.refusals import (
    Fault,
    RequestError,
    list_faults,
    locate_error,
    make_fault,
)
from etabli.prediction.serving.row_answers import MOST_OTHER_COLUMNS, Answer
from etabli.settings.sections import ReadOptions
from etabli.tasks.forecasting.outlook import Request

PARTS = ("rows", "history", "future")
MOST_REPEATED_NOTES = 5


class ForecastAnswers:
    """The answers of one forecaster."""

    def __init__(self, forecaster: Forecaster, options: Options) -> None:
        self.stored, self.options = forecaster.stored, options
        self.series = Series.of(forecaster.plan.table)
        self.columns = list_series_columns(self.stored)

    def answer(self, body: bytes, is_csv: bool, query: dict[str, Any]) -> Answer:
        """Return the forecast for a request, or raise RequestError."""
        parts = self._read_parts(body, is_csv)
        level = query.get("interval", LEVEL)
        request = Request.of(level, query.get("quantiles"), query.get("cumulative", False))
        if (horizon := query.get("horizon")) is not None and horizon > self.options.max_rows:
            raise RequestError(f"The horizon is over the limit of {self.options.max_rows:,}.", 413)
        if faults := [fault for rows in parts.values() for fault in self._check_cells(rows)]:
            raise RequestError(faults)
        forecast = Forecast(self.stored, ReadOptions())
        try:
            table = forecast.table(
                horizon, parts.get("future"), parts.get("history"), request, True
            )
        except EtabliError as error:
            raise RequestError([locate_error(error, pd.Index([]), self.columns)]) from None
        # A doubt about one row of the history or the future may bear on any of the forecasts.
        warnings = [note for note in forecast.notes if isinstance(note, RowNote)]
        if warnings and self.options.strict:
            raise RequestError(make_fault(note.reason, None, note.column) for note in warnings)
        rows: Any = table.to_dict("records")
        predictions = [row | {"warnings": warnings[:MOST_REPEATED_NOTES]} for row in rows]
        return Answer(predictions, forecast.notes, parts.get("history", []))

    def _read_parts(self, body: bytes, is_csv: bool) -> dict[str, pd.DataFrame]:
        """Return the history and the future of a request, of which either may be absent."""
        if is_csv:
            parts = {"rows": bodies.parse_csv(body)}
            bodies.check_count(len(parts["rows"]), self.options.max_rows)
        else:
            width = len(self.series.read.columns) + MOST_OTHER_COLUMNS
            parts = {
                key: bodies.to_frame(bodies.check_rows(rows, key, self.options.max_rows), width)
                for key, rows in bodies.parse_json(body or b"{}", PARTS).items()
            }
        if "rows" not in parts:
            return parts
        if len(parts) > 1:
            raise RequestError("Send either rows, or history and future.")
        return split_history_and_future(parts["rows"], [self.series.target, *self.series.wide])

    def _check_cells(self, rows: pd.DataFrame) -> list[Fault]:
        """List the faults in the cells of the history or the future, by their rows in the body."""
        plan, table = self.stored.plan, from_frame(rows)
        modality, lines = cast(SeriesModality, plan.modality), table.cells.index
        try:
            notes = modality.typed(table, self.columns, plan.ranges, ReadOptions())[1]
            faults = list_faults(notes, lines, self.options.strict)
        except RowsError as error:
            faults = list_faults([error.note], lines, True)
        except EtabliError as error:
            faults = [locate_error(error, lines, self.columns)]
        return [
            fault if fault["row"] is None else fault | {"row": int(rows.index[fault["row"]])}
            for fault in faults
        ]
