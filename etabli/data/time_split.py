"""A split by time that starts its test on a date, or leaves a gap before the test and each fold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted
from etabli.data.partition import Folds, ValidationFolds, make_forward_folds
from etabli.data.spans import add_span
from etabli.data.tables.columns.dates import read_dates
from etabli.data.tables.readers.table import as_text


def parse_time(text: str, is_date: bool, setting: str) -> Any:
    """Return a time that a setting or an option gives, as a date or a number."""
    if is_date:
        dates = read_dates(pd.Index([text.strip()], dtype="str"))
        if dates.readable[0] and not len(dates.doubtful):
            return pd.Timestamp(np.fmin(dates.day_first, dates.month_first)[0])
    elif pd.notna(number := pd.to_numeric(text, errors="coerce")):
        return float(number)
    example = "a date such as 2024-10-01" if is_date else "a number, as the time column has"
    raise EtabliError(f"{setting}: write {example}, not {text!r}.")


def choose_test_from(times: np.ndarray, start: str) -> np.ndarray:
    """Return a mask of the rows from `split.test_from` on. Refuse one that leaves a side empty."""
    is_test = pd.Series(times) >= parse_time(start, times.dtype.kind == "M", "split.test_from")
    if is_test.all() or not is_test.any():
        first, last = map(as_text, pd.Series(times).agg(["min", "max"]))
        raise EtabliError(
            f"split.test_from: the labelled rows run from {first} to {last}, so {start} leaves no "
            f"row for {'training' if is_test.all() else 'the test'}. Choose a time between them."
        )
    return np.array(is_test)


@dataclass
class Gap:
    """The time from a row until its label is known. No model learns a label before then."""

    span: str | float

    def known_at(self, times: np.ndarray) -> np.ndarray:
        """Return the time at which each row's label is known."""
        if isinstance(self.span, str) != (is_date := times.dtype.kind == "M"):
            form = "with a unit, such as 60 days" if is_date else "as a number with no unit"
            raise EtabliError(f"split.gap: write it {form}, to match the column of split.time.")
        return add_span(times, self.span)

    def _find_scorable(self, times: np.ndarray) -> np.ndarray:
        """Return the distinct times at which the label of some earlier row is known."""
        moments = np.unique(times)
        return (
            np.asarray(moments[1:][moments[1:] >= self.known_at(moments[:1])])
            if len(times)
            else moments
        )

    def make_room(self, times: np.ndarray, is_test: np.ndarray) -> np.ndarray:
        """Return the test, started later if that is needed to fit one validation fold before it."""
        if not len(scorable := self._find_scorable(times)):
            return is_test
        earliest = self.known_at(scorable[:1])[0]
        return is_test & (times >= min(earliest, times.max()))

    def split(self, times: np.ndarray, count: int, holdout: float | None) -> ValidationFolds:
        """Return as many folds as fit, up to `count`, and as many for a search."""
        if not len(scorable := self._find_scorable(times)):
            raise EtabliError(
                f"split.gap: the times are too close together for a gap of {as_text(self.span)}. "
                "Training, validation and the test each need rows, with that gap between them. "
                "Give a longer period of data, start the test later, or shorten the gap."
            )
        count = 1 if holdout else min(count, len(scorable))
        leads = (
            (1 / holdout - 1, 1 / min(2 * holdout, (1 + holdout) / 2) - 1) if holdout else (1, 1.5)
        )
        # Times that nothing can be learned before count as one, which only trains.
        merged = np.where(times < scorable[0], times.min(), times)
        folds, search = (self._purge(make_forward_folds(merged, count, n), times) for n in leads)
        return ValidationFolds(folds, search)

    def _purge(self, folds: Folds, times: np.ndarray) -> Folds:
        """Return the folds, each without the rows whose label is not known at its start."""
        starts = [times[folds.number == fold].min() for fold in range(len(folds))]
        folds.usable_from = np.searchsorted(starts, self.known_at(times)).astype(np.int32)
        return folds

    def describe(self, left_out: int, folds: int) -> str:
        """Return the note that says what the gap costs."""
        cost = f", and {counted(left_out, 'row')} in it are left out" * bool(left_out)
        return (
            f"A gap of {as_text(self.span)} lies before the test{cost}. With the same gap before "
            f"each, validation has {counted(folds, 'fold')}."
        )
