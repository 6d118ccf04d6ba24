"""Weak segments: conditions on one or two columns under which a model's errors are clearly larger.

Every candidate is tested on out-of-fold errors, with a Bonferroni correction for their number.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri, xlogy

from etabli.core.phrases import format_value
from etabli.settings.sections import ColumnType

FALSE_DISCOVERY = 0.05  # the chance of reporting any segment when the errors are even
CLEARLY_WORSE = 1.5  # a segment's mean error is at least this many times that of the other rows
FEWEST_ROWS, LARGEST_SHARE, MOST_SEGMENTS = 20, 0.6, 5
MOST_CATEGORIES, MOST_DISCRETE_VALUES, MOST_PAIRED, MOST_CHECKED = 50, 10, 200, 30
CUTS = np.arange(1, 20) / 20
DISTANCE_BANDS = 10


class Condition(NamedTuple):
    """A statement about one column, and the rows for which it is true."""

    text: str
    mask: np.ndarray
    is_cut: bool = False  # whether it cuts a number or a date at a value


def list_conditions(table: pd.DataFrame, types: dict[str, ColumnType]) -> list[Condition]:
    """List the conditions on single columns that hold for enough rows, but not for all."""
    return [
        condition
        for name, type_ in types.items()
        for condition in _list_column_conditions(table[name], type_)
        if FEWEST_ROWS <= condition.mask.sum() < len(table)
    ]


def _list_column_conditions(column: pd.Series, type_: ColumnType) -> Iterator[Condition]:
    """Yield conditions on a column's missing values, on its categories, and on cuts of it."""
    name, known = column.name, column.dropna()
    yield Condition(f"{name} is missing", column.isna().to_numpy())
    if type_ in ("category", "boolean"):
        for label in known.value_counts().index[:MOST_CATEGORIES]:
            yield Condition(f"{name} = {label}", (column == label).to_numpy(bool, na_value=False))
    if type_ not in ("number", "date") or known.empty:
        return
    is_discrete = known.nunique() <= MOST_DISCRETE_VALUES
    if type_ == "date":
        column = column.dt.normalize()
    cuts = _choose_cuts(column.dropna(), is_discrete)
    # Of conditions that hold for the same rows, the first is reported.
    for cut, text in cuts.items() if is_discrete else ():
        yield Condition(f"{name} = {text}", (column == cut).to_numpy())
    for cut, text in cuts.items():
        yield Condition(f"{name} ≤ {text}", (column <= cut).to_numpy(), not is_discrete)
        yield Condition(f"{name} > {text}", (column > cut).to_numpy(), not is_discrete)


def _choose_cuts(known: pd.Series, is_discrete: bool) -> dict[object, str]:
    """Return the values to cut a column at, each with its text. Numbers are rounded to be read."""
    cuts = known.drop_duplicates().sort_values() if is_discrete else known.quantile(CUTS, "lower")
    if known.dtype.kind == "M":
        return {cut: f"{cut:%Y-%m-%d}" for cut in cuts}
    if not is_discrete and (spread := cuts.iloc[-1] - cuts.iloc[0]):
        step = min(spread / 50, max(cuts.diff().median(), spread / 5_000))
        cuts = cuts.round(-int(np.floor(np.log10(step))))
    return {cut: format_value(cut + 0.0) for cut in cuts}


@dataclass
class Errors:
    """Each row's out-of-fold error, with what is needed to test a segment of the rows."""

    sizes: np.ndarray  # 0 or 1 for a class, and the absolute error for a number
    units: np.ndarray  # rows with the same code are not independent
    # For classes, each row's distance from a linear decision boundary.
    distances: np.ndarray | None = None

    def __getitem__(self, mask: np.ndarray) -> Self:
        distances = None if self.distances is None else self.distances[mask]
        return type(self)(self.sizes[mask], self.units[mask], distances)

    @cached_property
    def tested(self) -> np.ndarray:
        """The values to test. Absolute errors are ranked, so that no outlier makes a segment."""
        if self.distances is not None:
            return self.sizes
        return np.asarray(pd.Series(self.sizes).rank(pct=True))

    def expected(self, is_cut: bool) -> np.ndarray:
        """Return the value that is expected of each row if no segment is weak.

        Cuts on numbers can always enclose the rows next to the decision boundary, where any
        classifier errs. So their rows are compared with others that are as close to it.
        """
        tested = pd.Series(self.tested)
        if self.distances is None or not is_cut:
            return np.full(len(tested), tested.mean())
        bands = np.ceil(pd.Series(self.distances).rank(pct=True) * DISTANCE_BANDS)
        return np.asarray(tested.groupby(bands).transform("mean"))

    def z_scores(self, rows: np.ndarray, found: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """Return how many standard errors each segment's sum lies above what is expected."""
        rest = 1 - rows / len(self.sizes)
        if self.distances is None:
            return np.asarray((found - expected) / (self.tested.std() * np.sqrt(rows * rest)))
        # With few errors, the likelihood ratio is far closer to normal than the difference is.
        right = (rows - found).clip(0)
        ratio = xlogy(found, found / expected) + xlogy(right, right / (rows - expected))
        return np.asarray(np.sign(found - expected) * np.sqrt(2 * ratio.clip(0) / rest))

    def design_effect(self, mask: np.ndarray, is_cut: bool) -> float:
        """Return the factor by which groups of alike rows raise the variance of a segment's sum."""
        residuals = (self.tested - self.expected(is_cut))[mask]
        by_unit = np.bincount(self.units[mask], residuals)
        return float(max((by_unit**2).sum() / (residuals**2).sum(), 1))


def find_weak_segments(conditions: list[Condition], errors: Errors) -> list[list[int]]:
    """Return each weak segment as the places of its conditions, with the most certain one first.

    The rows of each one are set aside before the next is sought, so that none repeats another.
    """
    segments: list[list[int]] = []
    while conditions and len(segments) < MOST_SEGMENTS and np.ptp(errors.sizes):
        if not (places := _find_weakest(conditions, errors)):
            break
        segments.append(places)
        is_left = ~np.logical_and.reduce([conditions[place].mask for place in places])
        conditions = [one._replace(mask=one.mask[is_left]) for one in conditions]
        errors = errors[is_left]
    return segments


@np.errstate(divide="ignore", invalid="ignore")
def _find_weakest(conditions: list[Condition], errors: Errors) -> list[int]:
    """Return the places of the one or two conditions of the most certain segment, if any."""
    count, size = len(conditions), len(errors.sizes)
    values = [np.ones(size), errors.tested, errors.expected(False), errors.sizes]
    stacked = np.array(values[:3])
    singles = np.array([stacked @ condition.mask for condition in conditions])
    promise = np.nan_to_num(errors.z_scores(*singles.T), nan=-np.inf, posinf=-np.inf)
    kept = np.sort(np.argsort(-promise, kind="stable")[:MOST_PAIRED])
    masks = np.array([conditions[place].mask for place in kept], np.float32)
    is_cut = np.array([conditions[place].is_cut for place in kept])
    is_cut = is_cut[:, None] | is_cut
    # Each product has the sums for every pair of conditions, and for single ones on its diagonal.
    rows, found, near_boundary, sizes = (
        ((masks * row_values.astype(np.float32)) @ masks.T).astype(float)
        for row_values in (values[0], values[1], errors.expected(True), values[3] / values[3].max())
    )
    by_chance = errors.z_scores(rows, found, rows * values[2][0])
    z = np.where(
        is_cut, np.minimum(by_chance, errors.z_scores(rows, found, near_boundary)), by_chance
    )
    other_sizes = (errors.sizes.sum() / errors.sizes.max() - sizes) / (size - rows)
    is_single = np.eye(len(kept), dtype=bool)
    tests = 2 * np.where(is_single, count, max(count * (count - 1) // 2, 1))
    needed = -ndtri(FALSE_DISCOVERY / tests)
    is_weak = (z >= needed) & (sizes / rows >= CLEARLY_WORSE * other_sizes)
    is_weak &= (rows >= FEWEST_ROWS) & (rows <= LARGEST_SHARE * size)
    # A second condition must earn its place, since there are many more pairs to choose from.
    merit = np.where(np.triu(is_weak), by_chance**2 - 2 * needed**2, -np.inf)
    for flat in np.argsort(-merit, axis=None, kind="stable")[:MOST_CHECKED]:
        if np.isinf(merit[pair := np.unravel_index(flat, merit.shape)]):
            break
        mask = masks[pair[0]] * masks[pair[1]] > 0
        if z[pair] / np.sqrt(errors.design_effect(mask, is_cut[pair])) >= needed[pair]:
            return list(dict.fromkeys(kept[list(pair)].tolist()))
    return []


def measure_boundary_distances(
    conditions: list[Condition], table: pd.DataFrame, ideal: np.ndarray
) -> np.ndarray:
    """Return each row's distance from the decision boundary of a least-squares classifier.

    `ideal` has the true classes, one-hot. The classifier reads the numbers and the categories.
    """
    numbers = table.select_dtypes(float)
    columns = [((numbers - numbers.mean()) / numbers.std()).fillna(0).clip(-4, 4).to_numpy()]
    columns += [one.mask for one in conditions if not one.is_cut][:MOST_PAIRED]
    matrix = np.column_stack([*columns, np.ones(len(table))])
    gram = matrix.T @ matrix + np.eye(matrix.shape[1])
    scores = np.sort(matrix @ np.linalg.solve(gram, matrix.T @ ideal), axis=1)
    return np.asarray(scores[:, -1] - scores[:, -2])
