"""Answering a request for predictions, by the reading that `etabli predict` uses."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.row_notes import RowNote, RowsError, list_row_warnings
from etabli.data.schema import find_column
from etabli.data.tables.readers.table import Table, concat_tables
from etabli.prediction.batch import list_kept_columns
from etabli.prediction.predictor import Predictor
from etabli.prediction.serving import bodies
from etabli.prediction.serving.bodies import Row
from etabli.prediction.serving.columns import MAY_BE_NESTED
from etabli.prediction.serving.options import MOST_EXPLAINED_ROWS, Options
from etabli.prediction.serving.plain_rows import PlainRows
from etabli.prediction.serving.refusals import (
    Fault,
    RequestError,
    list_faults,
    locate_error,
    make_fault,
)
from etabli.settings.sections import Limits, ReadOptions

ABSENT = "The column is missing. Send null for a value that is not known."
MOST_OTHER_COLUMNS = 1_000


class Answer(NamedTuple):
    """The predictions for one request, and the rows that they are for."""

    predictions: list[Row]
    notes: list[str]  # about the request as a whole
    rows: list[Row] | pd.DataFrame


class ReadRows(NamedTuple):
    """A request's rows, ready for the model."""

    features: pd.DataFrame
    ids: list[Row]
    warnings: list[list[str]]
    notes: list[str]
    cells: list[Row] | pd.DataFrame


class RowAnswers:
    """The answers of one model that predicts for rows."""

    def __init__(self, predictor: Predictor, options: Options) -> None:
        self.predictor, self.options = predictor, options
        plan = self.plan = predictor.plan
        self.inputs = plan.inputs
        self.plain = PlainRows(predictor)
        self.is_of_events = bool(plan.table.details.get("events"))
        self.most_columns = len(plan.table.columns) + MOST_OTHER_COLUMNS
        sizes = Limits(decompressed_mb=options.max_mb, columns=self.most_columns)
        self.reading = ReadOptions(limits=sizes)

    def answer(self, body: bytes, is_csv: bool, query: dict[str, Any]) -> Answer:
        """Return the predictions for a request, or raise RequestError."""
        predictor = self.predictor.at(query.pop("at")) if "at" in query else self.predictor
        if is_csv:
            read = self._read_csv(predictor, body)
        else:
            content = bodies.parse_json(body, ["rows", *["edges"] * bool(self.plan.table.network)])
            if "edges" in content:
                predictor = predictor.with_edges(_check_edges(content["edges"]))
            rows = bodies.check_rows(content.get("rows"), "rows", self.options.max_rows)
            read = self._read_objects(predictor, rows)
        if query.get("reasons"):
            bodies.check_count(len(read.features), MOST_EXPLAINED_ROWS)
        results = predictor.answers(read.features, **query)
        columns = {name: results[name].tolist() for name in results}
        predictions = [
            {f"input_{name}" if name in columns else name: cell for name, cell in ids.items()}
            | {name: values[row] for name, values in columns.items()}
            | {"warnings": read.warnings[row]}
            for row, ids in enumerate(read.ids)
        ]
        return Answer(predictions, read.notes, read.cells)

    def _read_objects(self, predictor: Predictor, rows: list[Row]) -> ReadRows:
        """Read the rows of a JSON body."""
        rows = bodies.respell_keys(rows, (*self.inputs, *self.plan.ids))
        if (features := self.plain.read(rows)) is not None:
            ids = [{name: row[name] for name in self.plan.ids if name in row} for row in rows]
            return ReadRows(features, ids, [[] for _ in rows], [], rows)
        frame, faults = bodies.to_frame(rows, self.most_columns), []
        if frame.columns.empty:  # it would be taken for a table with no header
            self._require_columns(Table(frame))
        for name, type_ in self.plan.column_types.items():
            for number, row in enumerate(rows if name in frame else ()):
                if name not in row:
                    faults.append(make_fault(ABSENT, number, name))
                elif isinstance(row[name], list | dict) and type_ not in MAY_BE_NESTED:
                    faults.append(make_fault("The value is a list or an object.", number, name))
        return self._read_table(predictor, frame, faults)

    def _read_csv(self, predictor: Predictor, body: bytes) -> ReadRows:
        """Read a CSV body. A table is read as a file is, with its own separator and encoding."""
        if self.is_of_events or self.plan.table.modality not in ("table", "network"):
            return self._read_table(predictor, bodies.parse_csv(body), [])
        with TemporaryDirectory() as folder:
            (file := Path(folder, "rows.csv")).write_bytes(body)
            return self._read_table(predictor, file, [])

    def _read_table(
        self, predictor: Predictor, source: Path | pd.DataFrame, faults: list[Fault]
    ) -> ReadRows:
        """Read and type the rows. Raise RequestError with `faults` and any further ones."""
        # A fault in a log of events is in one of the request's rows, not in the table made of them.
        sent = pd.RangeIndex(1, 1 + (0 if isinstance(source, Path) else len(source)))
        bodies.check_count(len(sent), self.options.max_rows)
        lines: pd.Index = sent
        try:
            table = replace(concat_tables(predictor.read(source, self.reading)), folder=None)
            bodies.check_count(len(lines := table.cells.index), self.options.max_rows)
            self._require_columns(table)
            faults += list_faults(table.notes, sent, self.options.strict)
            rows, notes = self._type_rows(predictor, table)
        except EtabliError as error:
            faults += list_faults([getattr(error, "note", "")], lines, True)
            raise RequestError(faults or [locate_error(error, lines, self.inputs)]) from None
        found = {(fault["row"], fault["column"]) for fault in faults}
        faults += [
            fault
            for fault in list_faults(notes, lines, self.options.strict)
            if (fault["row"], fault["column"]) not in found
        ]
        if faults:
            raise RequestError(faults)
        kept = table.cells[list_kept_columns(self.plan, list(table.cells), [])]
        ids: Any = kept.to_dict("records") or [{} for _ in lines]
        warnings = list_row_warnings(notes, lines)
        cells = source if isinstance(source, pd.DataFrame) else table.cells
        return ReadRows(rows[self.plan.features], ids, warnings, table.notes, cells)

    def _require_columns(self, table: Table) -> None:
        """Refuse a table that lacks any of the model's columns."""
        if absent := [name for name in self.inputs if not find_column(name, list(table.cells))]:
            rows = range(min(len(table.cells), 100))
            raise RequestError(make_fault(ABSENT, row, name) for row in rows for name in absent)

    def _type_rows(self, predictor: Predictor, table: Table) -> tuple[pd.DataFrame, list[str]]:
        """Return the typed rows and the notes about them, with the faults of every column.

        The reader stops at a column whose cells are mostly wrong, so those are blanked in turn.
        """
        refused: list[RowNote] = []
        while True:
            try:
                rows, notes = predictor.typed(replace(table, notes=[]), self.reading)
            except RowsError as error:
                name = str(find_column(str(error.note.column), list(table.cells)))
                if error.note.column in [note.column for note in refused]:
                    raise
                refused.append(error.note)
                table = replace(table, cells=table.cells.assign(**{name: ""}))
            else:
                if refused:  # a row that was blanked here is not an empty one
                    notes = [note for note in notes if getattr(note, "column", None)]
                return rows, [*refused, *notes]


def _check_edges(edges: Any) -> list[Any] | None:
    """Return the edges if they are pairs of ids, or None if there are none."""
    is_valid = isinstance(edges, list) and all(
        isinstance(pair, list) and len(pair) == 2 and all(type(end) in (str, int) for end in pair)
        for pair in edges
    )
    if not is_valid:
        raise RequestError("edges must be a list of pairs of ids.")
    return edges or None
