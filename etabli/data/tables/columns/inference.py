"""Inference of a column's type from its distinct cells."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd

from etabli.data.tables.columns.codes import holds_codes
from etabli.data.tables.columns.dates import Dates, read_dates
from etabli.data.tables.columns.durations import holds_durations
from etabli.data.tables.columns.labels import FALSE, TRUE, label_key
from etabli.data.tables.columns.missing import ALL_MARKS, is_among
from etabli.data.tables.columns.numbers import Numbers, read_numbers
from etabli.data.tables.columns.tags import holds_tags
from etabli.data.tables.readers.table import text_column
from etabli.settings.sections import ColumnType

# The rough number of characters in a word, for scripts without spaces. An emoji is one word.
UNSPACED = {
    "[぀-鿿]": 2,
    "[\u0e00-\u109f\u1780-\u17ff]": 4,
    "[\u2600-\u27bf\U0001f300-\U0001faff]": 1,
}
SAMPLE = 500
LEAST_SHARE_OF_DATES = 0.9  # This also applies to durations.
# A few words among many distinct numbers are typing errors. Among few numbers, as in 2, 3, 4,
# 5more, they are categories.
MANY_NUMBERS, FEW_WORDS = 10, 3
SHARE_AMONG_MANY, SHARE_AMONG_FEW = 0.95, 0.98  # the share of rows that must hold a number
# Short phrases are free text only if they seldom repeat. Sentences may repeat more often.
FEWEST_TEXTS, MANY_TEXTS = 8, 50
PHRASE_WORDS, PHRASE_VARIETY = 2, 0.5
SENTENCE_WORDS, SENTENCE_VARIETY = 5, 0.1


class Cells:
    """One column as text, reduced to its distinct cells so that each is parsed only once.

    `codes` gives each row's position in `distinct`. `counts`, `lower` and `present` have one entry
    for each distinct cell, and `present` is False for a missing-value code.
    """

    def __init__(self, column: pd.Series, marks: Collection[str]) -> None:
        self.lines = column.index
        self.codes, distinct = pd.factorize(column)
        self.distinct = (
            pd.Index(distinct, dtype="str") if is_text(column) else pd.Index(text_column(distinct))
        )
        if (self.codes < 0).any():
            self.codes = np.where(self.codes < 0, len(self.distinct), self.codes)
            self.distinct = self.distinct.append(pd.Index([""], dtype="str"))
        self.counts = np.bincount(self.codes, minlength=len(self.distinct))
        self.lower = self.distinct.str.lower()
        self.present = ~is_among(self.lower, ALL_MARKS | {code.lower() for code in marks})

    @cached_property
    def values(self) -> pd.Index:
        """Return the distinct cells that are not missing-value codes."""
        return self.distinct[self.present]

    @cached_property
    def numbers(self) -> Numbers:
        """Return the distinct cells parsed as numbers."""
        return read_numbers(self.distinct)

    @cached_property
    def dates(self) -> Dates:
        """Return the distinct cells parsed as dates, including numbers such as 20240131."""
        return read_dates(self.distinct, from_numbers=True)

    def line_of(self, cell: str) -> int:
        """Return the first line of the file on which this cell occurs."""
        return int(self.lines[np.argmax(self.distinct[self.codes] == cell)])

    def share(self, chosen: np.ndarray) -> float:
        """Return the share of the non-missing rows whose cell is in the mask `chosen`."""
        return float(self.counts[chosen & self.present].sum() / self.counts[self.present].sum())


def is_text(column: pd.Series) -> bool:
    """Return whether a column of cells is stored as text, and not as numbers."""
    return column.dtype.kind not in "iuf"


def infer_type(name: str, cells: Cells) -> ColumnType:
    """Infer the type of a column of text from its cells and its name."""
    if (values := cells.values).empty:
        return "category"
    if holds_tags(values):
        return "tags"
    if _holds_numbers(cells):
        return "category" if holds_codes(values) else "number"
    if holds_durations(name, values[:SAMPLE], LEAST_SHARE_OF_DATES):
        return "duration"
    if (
        read_dates(values[:SAMPLE]).readable.mean() > 0.5
        and cells.share(cells.dates.readable) >= LEAST_SHARE_OF_DATES
    ):
        return "date"
    keys = {label_key(value) for value in values[:SAMPLE]}
    if keys <= TRUE | FALSE and len(keys & TRUE) == len(keys & FALSE) == 1:
        return "boolean"
    return "text" if holds_text(values, cells.counts[cells.present].sum()) else "category"


def _holds_numbers(cells: Cells) -> bool:
    """Return whether the cells are numbers in one unit, apart from a few typing errors."""
    readable = cells.numbers.readable & cells.present
    word_count = (cells.present & ~readable).sum()
    units = cells.numbers.own_units
    is_all_starred = any(unit in cells.numbers.flagged and not unit.isalpha() for unit in units)
    if not readable.any() or len(units) > 1 or is_all_starred:
        return False
    if cells.numbers.flagged and _are_levels(cells.numbers.point[readable], cells.counts.sum()):
        return False
    if cells.numbers.is_limit.any():  # 1, 2 and >2 are categories, and so are <50 and >=50.
        measured = cells.numbers.point[readable & ~cells.numbers.is_limit]
        if not len(measured) or _are_levels(measured, cells.counts.sum()):
            return False
    if readable.sum() > MANY_NUMBERS:
        share = cells.share(readable)
        return share >= SHARE_AMONG_MANY or (word_count <= FEW_WORDS and share >= 0.5)
    return not word_count or cells.share(readable) >= SHARE_AMONG_FEW


def _are_levels(numbers: np.ndarray, rows: int) -> bool:
    """Return whether the numbers are a few repeated integers, which suggests categories.

    For example, the grades 2, 2* and 3 are three categories.
    """
    return len(set(numbers)) <= min(MANY_NUMBERS, rows / 2) and bool((numbers % 1 == 0).all())


def holds_text(values: pd.Index, rows: int) -> bool:
    """Return whether the distinct values of this many rows are free text, and not categories."""
    sample = values[:SAMPLE]
    mean_words = np.mean(sample.str.count(r"\S+"))
    mean_words += sum(np.mean(sample.str.count(script)) / size for script, size in UNSPACED.items())
    variety = len(values) / rows
    is_phrases = mean_words >= PHRASE_WORDS and variety > PHRASE_VARIETY
    is_sentences = mean_words >= SENTENCE_WORDS and (
        variety > SENTENCE_VARIETY or len(values) > MANY_TEXTS
    )
    return len(values) >= FEWEST_TEXTS and bool(is_phrases or is_sentences)
