"""One column's counts in the training rows and in new ones, which come piece by piece."""

from abc import ABC, abstractmethod
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from etabli.core.errors import counted
from etabli.core.phrases import percent, value_of
from etabli.data.free_form import FREE_FORM
from etabli.data.tables.readers.table import as_text
from etabli.data.value_bands import MISSING
from etabli.engine.distributions import Distribution
from etabli.metrics.drift import Shift, category_shift, ordered_shift, share_shift

# The sizes from which a change matters, however sure it is. A move of a quarter of a standard
# deviation is a distance of 0.1.
NOTABLE, NOTABLE_SHARE, NOTABLE_AMONG_FEW = 0.1, 0.05, 0.25
# A column's tails are short if its range is at most so many interquartile ranges. A value is then
# absurd from so many ranges beyond its ends.
SHORT_TAILS, ABSURD_WIDTHS, FEWEST_TO_KNOW_THE_TAIL = 6, 5, 100
MOST_BANDS, MOST_KEPT_LABELS, MOST_NAMED_LABELS = 8, 10_000, 10


class Test(NamedTuple):
    shift: Shift
    notable: float
    change: str  # in words, should it be found
    is_of_all: bool = True  # and not only of the values other than the usual one


class Watch(ABC):
    """The counts of the training rows in `before`, and of the new rows so far in `after`."""

    notable = NOTABLE

    def __init__(self, training: Distribution) -> None:
        self.training, self.independence = training, training.independence
        self.gaps, self.rows = np.array([training.missing, 0]), np.array([training.rows, 0])
        self.before = np.array(training.counts)
        self.after = np.zeros_like(self.before)

    def add(self, column: pd.Series) -> None:
        self.gaps[1] += column.isna().sum()
        self.rows[1] += len(column)
        self.after += self._counts(column.dropna())

    @abstractmethod
    def _counts(self, values: pd.Series) -> np.ndarray: ...

    @abstractmethod
    def _value_tests(self) -> list[Test]:
        """The first is of the whole distribution."""

    @abstractmethod
    def _bands(self) -> list[tuple[str, np.ndarray | slice]]:
        """A few named sets of cells, to draw."""

    def tests(self) -> list[Test]:
        (before, after), (of, among) = self.gaps * self.independence, self.rows * self.independence
        change = f"missing values went from {percent(before / of)} to {percent(after / among)}"
        return [
            *self._value_tests(),
            # No model has learned what a missing value means in a column that had none.
            Test(share_shift(before, of, after, among), NOTABLE_SHARE if before else 0, change),
        ]

    def description(self) -> dict[str, Any]:
        counts = [
            (name, self.before[cells].sum(), self.after[cells].sum())
            for name, cells in self._bands()
        ]
        bands = [
            {"values": name, "training": before / self.rows[0], "new": after / self.rows[1]}
            for name, before, after in [*counts, (MISSING, *self.gaps)]
            if before or after
        ]
        return {
            "gaps": dict(zip(("training", "new"), self.gaps / self.rows, strict=True)),
            "bands": bands,
        }


class OrderedWatch(Watch):
    def __init__(self, training: Distribution, grows: bool) -> None:
        super().__init__(training)
        self.type, self.grows, self.cuts = training.type, grows, training.cuts
        self.far = self.absurd = 0  # new values outside what training makes believable

    def _counts(self, values: pd.Series) -> np.ndarray:
        numbers = self.training.numbers(values)
        if self.type == "number" and len(self.cuts) > 1:
            low, high = self.cuts[0], self.cuts[-1]
            beyond = np.maximum(low - numbers, 0 if self.grows else numbers - high) / (high - low)
            self.far += int(((beyond > 1) | ((numbers < 0) & (low >= 0))).sum())
            self.absurd += int((beyond > ABSURD_WIDTHS).sum())
        return self.training.counts_of(numbers)

    def _impossible(self) -> Test:
        """Test for values far outside the training range, or negative where none was."""
        before, after = self.before.sum() * self.independence, self.after.sum() * self.independence
        shift = share_shift(0, before, self.far * self.independence, after)
        if self.absurd and before >= FEWEST_TO_KNOW_THE_TAIL and self._has_short_tails():
            shift = Shift(self.far / self.after.sum(), 0)  # one is enough: no such tail reaches it
        span = f"{self._said(self.cuts[0])} to {self._said(self.cuts[-1])}"
        change = f"it has impossible values in {counted(self.far, 'row')}: training ran from {span}"
        return Test(shift, 0, change)

    def _has_short_tails(self) -> bool:
        reached = self.before.cumsum()[1::2] / self.before.sum()
        lower, upper = np.array(self.cuts)[
            reached.searchsorted([0.25, 0.75]).clip(0, len(self.cuts) - 1)
        ]
        return bool(self.cuts[-1] - self.cuts[0] <= SHORT_TAILS * (upper - lower))

    def _value_tests(self) -> list[Test]:
        tests = [self._test(self.before, self.after, self.notable, "")]
        if self.type == "number" and len(self.cuts) > 1:
            tests.append(self._impossible())
        for usual in self.training.usual:
            cell = self.training.cells_of(usual)
            before, after = (np.delete(one, cell) for one in (self.before, self.after))
            tests.append(
                self._test(before, after, NOTABLE_AMONG_FEW, f"other than {self._said(usual)} ")
            )
        return tests

    def _test(self, before: np.ndarray, after: np.ndarray, notable: float, which: str) -> Test:
        shift = ordered_shift(before * self.independence, after * self.independence)
        gaps = before.cumsum() / max(before.sum(), 1) - after.cumsum() / max(after.sum(), 1)
        up, down = gaps.max(), -gaps.min()
        higher, lower = {"date": ("later", "earlier"), "text": ("longer", "shorter")}.get(
            self.type, ("larger", "smaller") if self.type in FREE_FORM else ("higher", "lower")
        )
        way = higher if up > 2 * down else lower if down > 2 * up else "spread otherwise"
        is_expected = self.grows and way == higher  # time goes on, and would alarm every month
        return Test(
            shift, np.inf if is_expected else notable, f"its values {which}are {way}", not which
        )

    def _said(self, number: float) -> str:
        if self.type == "date":
            return str(np.datetime64(int(number), "s").astype("datetime64[D]"))
        number = float(f"{number:.{4 if abs(number) < 1 else 6}g}")
        return value_of(number) + (f" {FREE_FORM[self.type]}" if self.type in FREE_FORM else "")

    def _bands(self) -> list[tuple[str, np.ndarray | slice]]:
        if not len(self.cuts):
            return [("any", slice(None))]
        ends = np.arange(len(self.cuts))
        if len(self.cuts) > MOST_BANDS:
            reached = self.before.cumsum()[1::2] / self.before.sum()
            ends = np.unique(reached.searchsorted(np.arange(1, MOST_BANDS + 1) / MOST_BANDS))
        starts = [1, *(2 * ends[:-1] + 2)]
        return [
            (f"below {self._said(self.cuts[0])}", slice(1)),
            *(
                (f"up to {self._said(self.cuts[end])}", slice(start, 2 * end + 2))
                for start, end in zip(starts, ends, strict=True)
            ),
            (f"over {self._said(self.cuts[-1])}", slice(-1, None)),
        ]


class CategoryWatch(Watch):
    def __init__(self, training: Distribution) -> None:
        super().__init__(training)
        self.labels = training.labels
        self.new_labels: Counter[str] = Counter()

    def _counts(self, values: pd.Series) -> np.ndarray:
        counts = np.zeros(len(self.labels) + 1, int)
        for label, count in values.value_counts().items():
            counts[cell := self.training.cell_of(label)] += count
            if cell < 0 and (label in self.new_labels or len(self.new_labels) < MOST_KEPT_LABELS):
                self.new_labels[as_text(label)] += count
        return counts

    def _value_tests(self) -> list[Test]:
        before, after = self.before * self.independence, self.after * self.independence
        shares = self.before / max(self.before.sum(), 1), self.after / max(self.after.sum(), 1)
        most = int(np.abs(shares[1] - shares[0]).argmax())
        label = [*map(repr, self.labels), "new categories"][most]
        change = f"{label} went from {shares[0][most]:.0%} to {shares[1][most]:.0%} of the values"
        # A label is new about as often as one stood alone in training (Good and Turing). That
        # count varies up to twice as much as a plain one, and with groups a label stands in runs.
        alone = before[(before > 0) & (before <= 1)].sum()
        unseen = share_shift(alone / 2, before.sum() / 2, after[-1] / 2, after.sum() / 2)
        is_more = after[-1] * before.sum() > alone * after.sum()
        # Each new label has a cell too. Together they would be one that training can't have filled.
        apart = np.array(list(self.new_labels.values()), int)
        apart = np.append(apart, np.ones(self.after[-1] - apart.sum())) * self.independence
        cells = np.append(before[:-1], 0 * apart), np.append(after[:-1], apart)
        return [
            Test(category_shift(*cells), self.notable, change),
            Test(
                unseen if is_more else Shift(),
                NOTABLE_SHARE,
                f"{shares[1][-1]:.0%} of its values are new categories",
            ),
        ]

    def _bands(self) -> list[tuple[str, np.ndarray | slice]]:
        first = self.labels[:MOST_BANDS]
        return [
            *((label, slice(cell, cell + 1)) for cell, label in enumerate(first)),
            ("(others)", slice(len(first), -1)),
            ("(new)", slice(-1, None)),
        ]

    def description(self) -> dict[str, Any]:
        new = {"new_categories": dict(self.new_labels.most_common(MOST_NAMED_LABELS))}
        return super().description() | new | {"new_category_rows": self.after[-1]}


def watch_for(training: Distribution, grows: bool = False) -> Watch:
    """Start counting new rows. `grows` marks split.time, which is expected to rise."""
    if training.is_ordered:
        return OrderedWatch(training, grows or training.type == "date")
    return CategoryWatch(training)


def target_watch(training: Distribution) -> Watch:
    """Start counting a target. A rare class has moved much when its share has hardly changed."""
    watch = watch_for(training)
    if not training.is_ordered:
        watch.notable = float(np.clip(min(training.counts[:-1]) / training.rows / 2, 0.01, NOTABLE))
    return watch
