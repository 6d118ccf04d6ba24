"""Drift tests for one column, which compare its counts in the training rows and in new rows."""

from abc import ABC, abstractmethod
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from etabli.core.errors import counted
from etabli.core.phrases import format_percent, format_value, separate_thousands
from etabli.data.free_form import FREE_FORM
from etabli.data.tables.readers.table import as_text
from etabli.data.value_bands import MISSING
from etabli.engine.distributions import Distribution
from etabli.metrics.drift import (
    Shift,
    measure_category_shift,
    measure_ordered_shift,
    measure_share_shift,
)

# The smallest effect sizes that raise an alarm, however significant a change is. A shift of a
# quarter of a standard deviation is a distance of 0.1.
NOTABLE, NOTABLE_SHARE, NOTABLE_AMONG_FEW = 0.1, 0.05, 0.25
# A column has short tails if its range is at most SHORT_TAILS interquartile ranges. A value is then
# absurd if it lies more than ABSURD_WIDTHS times the range beyond either end.
SHORT_TAILS, ABSURD_WIDTHS, FEWEST_TO_KNOW_THE_TAIL = 6, 5, 100
MOST_BANDS, MOST_KEPT_LABELS, MOST_NAMED_LABELS = 8, 10_000, 10


class Test(NamedTuple):
    """The result of one drift test."""

    shift: Shift
    notable: float  # the smallest size of the shift that raises an alarm
    change: str  # the description to report if the test finds a change
    is_of_all: bool = True  # false if the test leaves out a very common value


class Watch(ABC):
    """A monitor of one column, which counts new rows chunk by chunk.

    `before` has the bin counts of the training rows, and `after` those of the new rows so far.
    """

    notable = NOTABLE

    def __init__(self, training: Distribution) -> None:
        self.training, self.independence = training, training.independence
        self.gaps, self.rows = np.array([training.missing, 0]), np.array([training.rows, 0])
        self.before = np.array(training.counts)
        self.after = np.zeros_like(self.before)

    def add(self, column: pd.Series) -> None:
        """Add a chunk of new values to the counts."""
        self.gaps[1] += column.isna().sum()
        self.rows[1] += len(column)
        self.after += self._count_values(column.dropna())

    @abstractmethod
    def _count_values(self, values: pd.Series) -> np.ndarray:
        """Return the number of these values in each bin. Missing values are already removed."""
        ...

    @abstractmethod
    def _test_values(self) -> list[Test]:
        """Return the drift tests of the values. The first tests the whole distribution."""

    @abstractmethod
    def _list_bands(self) -> list[tuple[str, np.ndarray | slice]]:
        """Return a few named groups of bins, for a chart."""

    def tests(self) -> list[Test]:
        """Return the drift tests of the values, and a test of the share of missing values."""
        (before, after), (training_rows, new_rows) = (
            self.gaps * self.independence,
            self.rows * self.independence,
        )
        change = (
            f"missing values went from {format_percent(before / training_rows)} "
            f"to {format_percent(after / new_rows)}"
        )
        return [
            *self._test_values(),
            # If training had no missing values, any share matters: the model never learned them.
            Test(
                measure_share_shift(before, training_rows, after, new_rows),
                NOTABLE_SHARE if before else 0,
                change,
            ),
        ]

    def description(self) -> dict[str, Any]:
        """Return the shares of missing values and of each band, in training and in the new rows."""
        counts = [
            (name, self.before[cells].sum(), self.after[cells].sum())
            for name, cells in self._list_bands()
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
    """A monitor of a column with ordered values: numbers, dates, or sizes such as text lengths."""

    def __init__(self, training: Distribution, grows: bool) -> None:
        super().__init__(training)
        self.type, self.grows, self.cuts = training.type, grows, training.cuts
        self.far = self.absurd = 0  # the counts of new values far outside the training range

    def _count_values(self, values: pd.Series) -> np.ndarray:
        """Return the bin counts, and add to the counts of values far outside the training range."""
        numbers = self.training.numbers(values)
        if self.type == "number" and len(self.cuts) > 1:
            low, high = self.cuts[0], self.cuts[-1]
            beyond = np.maximum(low - numbers, 0 if self.grows else numbers - high) / (high - low)
            self.far += int(((beyond > 1) | ((numbers < 0) & (low >= 0))).sum())
            self.absurd += int((beyond > ABSURD_WIDTHS).sum())
        return self.training.counts_of(numbers)

    def _test_impossible_values(self) -> Test:
        """Test for values far outside the training range, or negative where training had none."""
        before, after = self.before.sum() * self.independence, self.after.sum() * self.independence
        shift = measure_share_shift(0, before, self.far * self.independence, after)
        if self.absurd and before >= FEWEST_TO_KNOW_THE_TAIL and self._has_short_tails():
            shift = Shift(self.far / self.after.sum(), 0)  # with short tails, one is enough
        cuts = self._format_cuts()
        span = f"{cuts[0]} to {cuts[-1]}"
        change = f"it has impossible values in {counted(self.far, 'row')}: training ran from {span}"
        return Test(shift, 0, change)

    def _has_short_tails(self) -> bool:
        """Tell whether the training range is at most `SHORT_TAILS` interquartile ranges."""
        reached = self.before.cumsum()[1::2] / self.before.sum()
        lower, upper = np.array(self.cuts)[
            reached.searchsorted([0.25, 0.75]).clip(0, len(self.cuts) - 1)
        ]
        return bool(self.cuts[-1] - self.cuts[0] <= SHORT_TAILS * (upper - lower))

    def _test_values(self) -> list[Test]:
        """Test the whole distribution, impossible values, and all but each very common value."""
        cells = np.arange(len(self.before))
        tests = [self._test_shift(cells, self.notable, "")]
        if self.type == "number" and len(self.cuts) > 1:
            tests.append(self._test_impossible_values())
        for usual in self.training.usual:
            other_cells = np.delete(cells, self.training.cells_of(usual))
            tests.append(
                self._test_shift(
                    other_cells, NOTABLE_AMONG_FEW, f"other than {self._format_value(usual)} "
                )
            )
        return tests

    def _test_shift(self, cells: np.ndarray, notable: float, which: str) -> Test:
        """Test the bins in `cells` for a shift, and describe its direction and its size.

        `which` is a phrase that says which values were counted, or "" for all of them.
        """
        before, after = self.before[cells], self.after[cells]
        shift = measure_ordered_shift(before * self.independence, after * self.independence)
        differences = before.cumsum() / max(before.sum(), 1) - after.cumsum() / max(after.sum(), 1)
        up, down = differences.max(), -differences.min()
        higher, lower = {"date": ("later", "earlier"), "text": ("longer", "shorter")}.get(
            self.type, ("larger", "smaller") if self.type in FREE_FORM else ("higher", "lower")
        )
        direction = (
            higher if up > 2 * down else lower if down > 2 * up else "distributed differently"
        )
        # Later times are expected, and would otherwise raise an alarm every month.
        is_expected = self.grows and direction == higher
        has_size = bool(self.cuts) and not is_expected
        size = self._describe_size(cells, direction == lower) if has_size else ""
        return Test(
            shift,
            np.inf if is_expected else notable,
            f"its values {which}are {direction}{size}",
            not which,
        )

    def _format_value(self, number: float) -> str:
        """Format a value of this column for a message, as a date or a rounded number."""
        if self.type == "date":
            return str(np.datetime64(int(number), "s").astype("datetime64[D]"))
        number = float(f"{number:.{4 if abs(number) < 1 else 6}g}")
        return format_value(number) + (f" {FREE_FORM[self.type]}" if self.type in FREE_FORM else "")

    def _list_bands(self) -> list[tuple[str, np.ndarray | slice]]:
        """Return bands at the training quantiles, and one beyond each end of the training range."""
        if not len(self.cuts):
            return [("any", slice(None))]
        ends = np.arange(len(self.cuts))
        if len(self.cuts) > MOST_BANDS:
            reached = self.before.cumsum()[1::2] / self.before.sum()
            ends = np.unique(reached.searchsorted(np.arange(1, MOST_BANDS + 1) / MOST_BANDS))
        starts = [1, *(2 * ends[:-1] + 2)]
        cuts, unit = self._format_cuts(), f" {FREE_FORM.get(self.type, '')}"
        bands: list[tuple[str, np.ndarray | slice]] = [(f"below {cuts[0]}", slice(1))]
        for start, end in zip(starts, ends, strict=True):
            lower_cells = slice(start, 2 * end + 1)
            if not (self.before[lower_cells].any() or self.after[lower_cells].any()):
                name = cuts[end]  # All the band's rows have this one value.
            else:
                low = cuts[0] if start == 1 else f"over {cuts[start // 2 - 1]}"
                name = f"{low.removesuffix(unit)} to {cuts[end]}"
            bands.append((name, slice(start, 2 * end + 2)))
        return [*bands, (f"over {cuts[-1]}", slice(-1, None))]

    def _format_cuts(self) -> list[str]:
        """Format every cut between bins, with commas between thousands unless they are years."""
        return separate_thousands(map(self._format_value, self.cuts))

    def _describe_size(self, cells: np.ndarray, is_lower: bool) -> str:
        """Say how much the share of values beyond a cut has changed, at the cut where it did most.

        Only the bins in `cells` are counted. The share is of the values below the cut if
        `is_lower`, and otherwise of those above it.
        """
        below = [
            counts[cells].cumsum() / max(counts[cells].sum(), 1)
            for counts in (self.before, self.after)
        ]
        widest = int(np.abs(below[0] - below[1])[:-1].argmax())
        index, includes_cut = divmod(int(cells[widest]), 2)
        cut = self._format_cuts()[index]
        if is_lower:
            side = f"of {cut} or less" if includes_cut else f"below {cut}"
        else:
            side = f"over {cut}" if includes_cut else f"of {cut} or more"
        before, after = (
            format_percent(shares[widest] if is_lower else 1 - shares[widest]) for shares in below
        )
        return f" (those {side} went from {before} to {after} of them)"


class CategoryWatch(Watch):
    """A monitor of a categorical column. Its last bin counts the new categories."""

    def __init__(self, training: Distribution) -> None:
        super().__init__(training)
        self.labels = training.labels
        self.new_labels: Counter[str] = Counter()

    def _count_values(self, values: pd.Series) -> np.ndarray:
        """Return the count of each category, and record the categories that are new."""
        counts = np.zeros(len(self.labels) + 1, int)
        for label, count in values.value_counts().items():
            counts[cell := self.training.cell_of(label)] += count
            if cell < 0 and (label in self.new_labels or len(self.new_labels) < MOST_KEPT_LABELS):
                self.new_labels[as_text(label)] += count
        return counts

    def _test_values(self) -> list[Test]:
        """Test the shares of the categories, and whether new ones are more common than expected."""
        before, after = self.before * self.independence, self.after * self.independence
        shares = self.before / max(self.before.sum(), 1), self.after / max(self.after.sum(), 1)
        most_changed = int(np.abs(shares[1] - shares[0]).argmax())
        label = [*map(repr, self.labels), "new categories"][most_changed]
        # The shares in messages are of all rows, so that they match the bars of the page.
        row_shares = self.before / self.rows[0], self.after / self.rows[1]
        change = (
            f"{label} went from {format_percent(row_shares[0][most_changed])} "
            f"to {format_percent(row_shares[1][most_changed])} of the rows"
        )
        # New categories are expected about as often as a category occurred only once in training
        # (the Good-Turing estimate). That count varies up to twice as much as an ordinary count,
        # so the counts are halved. With groups, a category occurs in runs of rows.
        singletons = before[(before > 0) & (before <= 1)].sum()
        unseen = measure_share_shift(
            singletons / 2, before.sum() / 2, after[-1] / 2, after.sum() / 2
        )
        is_more = after[-1] * before.sum() > singletons * after.sum()
        # Each new category gets its own bin. Pooled, they would make one large bin that is always
        # empty in training.
        new_counts = np.array(list(self.new_labels.values()), int)
        new_counts = (
            np.append(new_counts, np.ones(self.after[-1] - new_counts.sum())) * self.independence
        )
        cells = np.append(before[:-1], 0 * new_counts), np.append(after[:-1], new_counts)
        return [
            Test(measure_category_shift(*cells), self.notable, change),
            Test(
                unseen if is_more else Shift(),
                NOTABLE_SHARE,
                f"{format_percent(row_shares[1][-1])} of the rows have a new category",
            ),
        ]

    def _list_bands(self) -> list[tuple[str, np.ndarray | slice]]:
        """Return a band for each of the first categories, one for the rest and one for new ones."""
        first = self.labels[:MOST_BANDS]
        return [
            *((label, slice(cell, cell + 1)) for cell, label in enumerate(first)),
            ("(others)", slice(len(first), -1)),
            ("(new)", slice(-1, None)),
        ]

    def description(self) -> dict[str, Any]:
        """Return the usual description, with the commonest new categories and the count of their
        rows.
        """
        new = {"new_categories": dict(self.new_labels.most_common(MOST_NAMED_LABELS))}
        return super().description() | new | {"new_category_rows": self.after[-1]}


def make_watch(training: Distribution, grows: bool = False) -> Watch:
    """Return a watch for a column with this training distribution.

    `grows` is true for the column of split.time, whose values are expected to rise.
    """
    if training.is_ordered:
        return OrderedWatch(training, grows or training.type == "date")
    return CategoryWatch(training)


def make_target_watch(training: Distribution) -> Watch:
    """Return a watch for a target, which is more sensitive if a class is rare.

    A small change in the share of a rare class is a large change for that class.
    """
    watch = make_watch(training)
    if not training.is_ordered:
        watch.notable = float(np.clip(min(training.counts[:-1]) / training.rows / 2, 0.01, NOTABLE))
    return watch
