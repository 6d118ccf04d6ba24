"""Which rows are for the test, and which validation fold each training row belongs to."""

import heapq
import io
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted
from etabli.core.files import write_bytes
from etabli.data.balanced_parts import balanced_parts


@dataclass
class SplitConstraints:
    """What a split must respect, with one entry for each row."""

    strata: np.ndarray  # classes, to be spread evenly; of several labels, a column for each
    groups: np.ndarray  # rows of one group stay on one side
    times: np.ndarray | None = None  # later rows are never used to predict earlier ones

    def of(self, rows: np.ndarray) -> "SplitConstraints":
        return SplitConstraints(
            self.strata[rows], self.groups[rows], None if self.times is None else self.times[rows]
        )


@dataclass
class Folds:
    number: np.ndarray  # each row's fold; -1 for a row that is only ever learned from
    forward: bool = False
    unlabelled: np.ndarray = field(default_factory=lambda: np.arange(0))  # likewise

    def __len__(self) -> int:
        return int(self.number.max()) + 1

    def rows(self, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows to learn from, and the rows to score."""
        return self._train_rows(self.number, fold), np.flatnonzero(self.number == fold)

    def unlabelled_rows(self, fold: int) -> np.ndarray:
        return self._train_rows(self.unlabelled, fold)

    def _train_rows(self, number: np.ndarray, fold: int) -> np.ndarray:
        return np.flatnonzero(number < fold if self.forward else number != fold)

    def assign_unlabelled(self, labelled: SplitConstraints, unlabelled: SplitConstraints) -> None:
        """Each goes with its period or its group, so that no fold learns from what it scores."""
        if labelled.times is not None and unlabelled.times is not None:
            starts = [labelled.times[self.number == fold].min() for fold in range(len(self))]
            self.unlabelled = np.searchsorted(starts, unlabelled.times, "right") - 1
        else:
            by_group = pd.Series(self.number).groupby(labelled.groups).first()
            self.unlabelled = by_group.reindex(unlabelled.groups, fill_value=-1).to_numpy()


@dataclass
class ValidationFolds:
    folds: Folds
    search_folds: Folds  # drawn apart, so that a search can't fit itself to the scoring folds
    # With split.duplicates, the sets of copies and groups that stay together.
    groups: np.ndarray | None = None

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            "folds": self.folds.number,
            "search_folds": self.search_folds.number,
            "unlabelled_folds": self.folds.unlabelled,
            "unlabelled_search_folds": self.search_folds.unlabelled,
            "forward": np.array(self.folds.forward),
        } | ({} if self.groups is None else {"groups": self.groups})

    @classmethod
    def from_arrays(cls, arrays: Any) -> Self:
        forward = bool(arrays["forward"])
        names = ("folds", "search_folds")
        folds, search = (Folds(arrays[n], forward, arrays[f"unlabelled_{n}"]) for n in names)
        return cls(folds, search, arrays.get("groups"))


@dataclass
class Partition:
    train: np.ndarray  # positions in the dataset
    test: np.ndarray
    unlabelled: np.ndarray
    validation: ValidationFolds


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    write_bytes(path, buffer.getvalue())


def choose_test(constraints: SplitConstraints, share: float, seed: int) -> np.ndarray:
    """A mask of the test rows: the latest ones, or a seeded draw with each class in proportion."""
    wanted = math.ceil(round(share * len(constraints.groups), 6))
    if not wanted:
        return np.zeros(len(constraints.groups), bool)
    if constraints.times is not None:
        later = constraints.times[constraints.times > constraints.times.min()]
        if not len(later):
            raise EtabliError("split.time: every row has the same time. Name another column.")
        return np.asarray(constraints.times >= np.sort(later)[-min(wanted, len(later))])
    rng = np.random.default_rng([seed, 0])
    if constraints.strata.ndim > 1:
        return balanced_parts(constraints.strata, constraints.groups, [1 - share, share], rng) == 1
    group_of_row, strata, sizes, order = _shuffled_groups(constraints, rng)
    # How far through its class each group stands: any first stretch is a stratified sample.
    by_class = pd.Series(sizes[order]).groupby(strata[order])
    depth = np.empty(len(sizes))
    depth[order] = (by_class.cumsum() - sizes[order] / 2) / by_class.transform("sum")
    depth[order[by_class.cumcount(ascending=False) == 0]] += 1  # each class keeps a group to learn
    queue = order[np.argsort(depth[order], kind="stable")]
    taken = np.abs(np.cumsum(sizes[queue]) - wanted).argmin() + 1
    return np.isin(group_of_row, queue[:taken])


def make_validation(
    constraints: SplitConstraints, count: int, seed: int, holdout: float | None = None
) -> ValidationFolds:
    if (constraints.groups == constraints.groups[:1]).all():
        raise EtabliError(
            "the split leaves at most one row or group to learn from. "
            "Add rows, or change split.test_size or split.group."
        )
    if holdout:
        # Under a time split, the search's hold-out starts earlier than the one that scores.
        forward = constraints.times is not None
        shares = holdout, (min(2 * holdout, (1 + holdout) / 2) if forward else holdout)
        masks = (choose_test(constraints, share, seed + n) for n, share in enumerate(shares, 1))
        folds, search = (Folds(mask.astype(np.int32) - 1, forward) for mask in masks)
        return ValidationFolds(folds, search)
    if constraints.times is not None:
        return ValidationFolds(
            forward_folds(constraints.times, count, 1),
            forward_folds(constraints.times, count, 1.5),
        )
    folds, search = (
        even_folds(constraints, count, np.random.default_rng([seed, n])) for n in (1, 2)
    )
    return ValidationFolds(folds, search)


def _shuffled_groups(
    constraints: SplitConstraints, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    group_of_row = pd.factorize(constraints.groups)[0]
    sizes = np.bincount(group_of_row)
    # A group of mixed classes counts under its rarest, which is the one that a fold could lack.
    rarity = np.argsort(np.argsort(np.bincount(constraints.strata), kind="stable"))[
        constraints.strata
    ]
    strata = pd.Series(rarity).groupby(group_of_row).min().to_numpy()
    return group_of_row, strata, sizes, np.lexsort((rng.permutation(len(sizes)), strata))


def even_folds(constraints: SplitConstraints, count: int, rng: np.random.Generator) -> Folds:
    if (units := len(pd.unique(constraints.groups))) < count:
        what = counted(units, "training " + ("group" if units < len(constraints.groups) else "row"))
        raise EtabliError(f"validation.folds: {what} can't fill {count} folds. Ask for fewer.")
    if constraints.strata.ndim > 1:
        return Folds(balanced_parts(constraints.strata, constraints.groups, [1] * count, rng))
    group_of_row, _, sizes, order = _shuffled_groups(constraints, rng)
    fold_of_group = np.empty(len(sizes), np.int32)
    if sizes.max() == 1:
        fold_of_group[order] = np.arange(len(sizes)) % count
    else:
        loads = [(0, fold) for fold in range(count)]
        for group in order:
            load, fold = loads[0]
            heapq.heapreplace(loads, (load + sizes[group], fold))
            fold_of_group[group] = fold
    return Folds(fold_of_group[group_of_row])


def forward_folds(times: np.ndarray, count: int, lead: float) -> Folds:
    """Consecutive periods. The first, `lead` folds long, is only learned from."""
    moments, moment_of_row, sizes = np.unique(times, return_inverse=True, return_counts=True)
    if len(moments) <= count:
        raise EtabliError(
            f"validation.folds: {counted(len(moments), 'distinct time')} in the training rows "
            f"can't make {count} folds, each after some rows to learn from. Ask for fewer."
        )
    elapsed = (np.cumsum(sizes) - sizes) / len(times)
    starts = np.searchsorted(elapsed, (lead + np.arange(count)) / (lead + count))
    for fold in range(count):  # however the times are bunched, no period is empty
        earliest = starts[fold - 1] + 1 if fold else 1
        starts[fold] = np.clip(starts[fold], earliest, len(moments) - count + fold)
    return Folds(np.searchsorted(starts, moment_of_row, side="right").astype(np.int32) - 1, True)


def sample_indices(rows: int, most: int, seed: int) -> np.ndarray:
    """Up to `most` of so many rows, in their order, and the same ones in every stage."""
    return np.sort(np.random.default_rng([seed, 4]).permutation(rows)[:most])


def linked_groups(size: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A group for each of so many things, such that `first[i]` and `second[i]` share theirs."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    links = coo_matrix((np.ones(len(first)), (first, second)), (size, size))
    return np.asarray(connected_components(links, directed=False)[1])


def joined_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Groups that keep together whatever either grouping does."""
    a, b = pd.factorize(first)[0], pd.factorize(second)[0] + len(first)
    return np.asarray(linked_groups(2 * len(a), a, b)[a])
