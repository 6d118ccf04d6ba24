"""Assignment of rows to the test set, and of training rows to cross-validation folds."""

import heapq
import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted
from etabli.core.files import write_atomically
from etabli.data.balanced_parts import assign_balanced_parts


@dataclass
class SplitConstraints:
    """What a split must respect, with one entry for each row."""

    strata: np.ndarray  # The classes to stratify by. With several labels, one column per label.
    groups: np.ndarray  # Rows of one group stay on the same side.
    times: np.ndarray | None = None  # Later rows are never used to predict earlier ones.

    def of(self, rows: np.ndarray) -> "SplitConstraints":
        """Return the constraints of the selected rows only."""
        return SplitConstraints(
            self.strata[rows], self.groups[rows], None if self.times is None else self.times[rows]
        )


@dataclass
class Folds:
    """An assignment of the training rows to cross-validation folds."""

    number: np.ndarray  # Each row's fold, or -1 for a row that is used only for training.
    forward: bool = False  # Whether each fold trains only on the earlier folds.
    # The fold of each unlabelled row, numbered in the same way.
    unlabelled: np.ndarray = field(default_factory=lambda: np.arange(0))
    # With split.gap, the first fold that may train on each row: its label is known by then.
    usable_from: np.ndarray | None = None

    def __len__(self) -> int:
        return int(self.number.max()) + 1

    def rows(self, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions of a fold's training rows, and those of its validation rows."""
        train = self._train_rows(self.number, fold)
        if self.usable_from is not None:
            train = train[self.usable_from[train] <= fold]
        return train, np.flatnonzero(self.number == fold)

    def of(self, rows: np.ndarray | slice) -> Self:
        """Return the folds of the selected training rows only."""
        usable_from = None if self.usable_from is None else self.usable_from[rows]
        return replace(self, number=self.number[rows], usable_from=usable_from)

    def unlabelled_rows(self, fold: int) -> np.ndarray:
        """Return the positions of the unlabelled rows that a fold may train on."""
        return self._train_rows(self.unlabelled, fold)

    def _train_rows(self, number: np.ndarray, fold: int) -> np.ndarray:
        """Return the positions of the rows in the other folds, or in earlier ones if forward."""
        return np.flatnonzero(number < fold if self.forward else number != fold)

    def assign_unlabelled(self, labelled: SplitConstraints, unlabelled: SplitConstraints) -> None:
        """Put each unlabelled row in the fold of its period or of its group.

        This keeps a fold from training on a period or a group that it is scored on.
        """
        if labelled.times is not None and unlabelled.times is not None:
            starts = [labelled.times[self.number == fold].min() for fold in range(len(self))]
            self.unlabelled = np.searchsorted(starts, unlabelled.times, "right") - 1
        else:
            is_shared = np.isin(labelled.groups, unlabelled.groups)
            by_group = pd.Series(self.number[is_shared]).groupby(labelled.groups[is_shared]).first()
            self.unlabelled = by_group.reindex(unlabelled.groups, fill_value=-1).to_numpy()


@dataclass
class ValidationFolds:
    """The folds that score a model, and separate folds for the hyperparameter search."""

    folds: Folds
    search_folds: Folds  # Drawn separately, so that a search can't overfit the scoring folds.
    # With split.duplicates, each row's group: duplicates and rows of one group share it.
    groups: np.ndarray | None = None

    def of(self, rows: np.ndarray | slice) -> Self:
        """Return the folds of the selected training rows only."""
        groups = None if self.groups is None else self.groups[rows]
        return type(self)(self.folds.of(rows), self.search_folds.of(rows), groups)

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the folds as named arrays, for saving in an .npz file."""
        optional = {
            "groups": self.groups,
            "usable_from_folds": self.folds.usable_from,
            "usable_from_search_folds": self.search_folds.usable_from,
        }
        return {
            "folds": self.folds.number,
            "search_folds": self.search_folds.number,
            "unlabelled_folds": self.folds.unlabelled,
            "unlabelled_search_folds": self.search_folds.unlabelled,
            "forward": np.array(self.folds.forward),
        } | {name: array for name, array in optional.items() if array is not None}

    @classmethod
    def from_arrays(cls, arrays: Any) -> Self:
        """Rebuild the folds from the named arrays that `arrays` returns."""
        forward = bool(arrays["forward"])
        names = ("folds", "search_folds")
        folds, search = (
            Folds(
                arrays[name],
                forward,
                arrays[f"unlabelled_{name}"],
                arrays.get(f"usable_from_{name}"),
            )
            for name in names
        )
        return cls(folds, search, arrays.get("groups"))


@dataclass
class Partition:
    """The division of a dataset into training, test and unlabelled rows, with the folds."""

    train: np.ndarray  # Row positions in the dataset, as are `test` and `unlabelled`.
    test: np.ndarray
    unlabelled: np.ndarray
    validation: ValidationFolds


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    """Write named arrays to an .npz file."""
    with write_atomically(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def choose_test(constraints: SplitConstraints, share: float, seed: int) -> np.ndarray:
    """Return a mask that selects about `share` of the rows as the test set.

    With times, these are the latest rows. Otherwise they are a seeded, stratified draw of whole
    groups.
    """
    test_size = math.ceil(round(share * len(constraints.groups), 6))
    if not test_size:
        return np.zeros(len(constraints.groups), bool)
    if constraints.times is not None:
        later = constraints.times[constraints.times > constraints.times.min()]
        if not len(later):
            raise EtabliError(
                "split.time: every row has the same time, so there are no later rows to test on. "
                "Name another column."
            )
        return np.asarray(constraints.times >= np.sort(later)[-min(test_size, len(later))])
    rng = np.random.default_rng([seed, 0])
    if constraints.strata.ndim > 1:
        return (
            assign_balanced_parts(constraints.strata, constraints.groups, [1 - share, share], rng)
            == 1
        )
    if _are_ungrouped(constraints.groups):
        return _choose_single_rows(constraints.strata, test_size, rng)
    group_of_row, strata, sizes, order = _shuffle_groups(constraints, rng)
    # Give each group its relative position within its class. When the groups are sorted by that
    # position, any number of leading groups is a stratified sample.
    by_class = pd.Series(sizes[order]).groupby(strata[order])
    position = np.empty(len(sizes))
    position[order] = (by_class.cumsum() - sizes[order] / 2) / by_class.transform("sum")
    # Move the last group of each class to the end, so that every class keeps one for training.
    position[order[by_class.cumcount(ascending=False) == 0]] += 1
    queue = order[np.argsort(position[order], kind="stable")]
    group_count = np.abs(np.cumsum(sizes[queue]) - test_size).argmin() + 1
    return np.isin(group_of_row, queue[:group_count])


def _are_ungrouped(groups: np.ndarray) -> bool:
    """Return whether the groups plainly have one row each, since their codes only rise."""
    return groups.dtype.kind in "iu" and bool((groups[1:] > groups[:-1]).all())


def _choose_single_rows(strata: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw the rows that `choose_test` would draw as groups of one, in a quarter of the memory."""
    order, counts = _shuffle_rows(strata, rng), np.sort(np.bincount(strata))
    position = np.concatenate([(np.arange(n) + 0.5) / n for n in counts[counts > 0]])
    position[np.cumsum(counts[counts > 0]) - 1] += 1
    is_chosen = np.zeros(len(strata), bool)
    is_chosen[order[np.argsort(position, kind="stable")[:size]]] = True
    return is_chosen


def _rank_by_rarity(strata: np.ndarray) -> np.ndarray:
    """Return for each row the rank of its stratum, which is 0 for the rarest."""
    ranks = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    return np.asarray(ranks.astype(np.min_scalar_type(len(ranks)))[strata])


def _shuffle_rows(strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return an order that goes from the rarest stratum to the commonest, randomly within each."""
    shuffled = np.empty(len(strata), int)
    shuffled[rng.permutation(len(strata))] = np.arange(len(strata))
    return np.asarray(shuffled[np.argsort(_rank_by_rarity(strata)[shuffled], kind="stable")])


def make_validation(
    constraints: SplitConstraints, count: int, seed: int, holdout: float | None = None
) -> ValidationFolds:
    """Return the scoring folds and the search folds for the training rows.

    Each has `count` stratified folds or, with times, up to that many consecutive periods. With
    `holdout`, each is a single validation set with that share of the rows.
    """
    if (constraints.groups == constraints.groups[:1]).all():
        raise EtabliError(
            "the split leaves at most one row or group to learn from. "
            "Add rows, or change split.test_size or split.group."
        )
    if holdout:
        # In a split by time, the hold-out set of the search starts earlier than the scoring one.
        forward = constraints.times is not None
        shares = holdout, (min(2 * holdout, (1 + holdout) / 2) if forward else holdout)
        masks = (choose_test(constraints, share, seed + n) for n, share in enumerate(shares, 1))
        folds, search = (Folds(mask.astype(np.int32) - 1, forward) for mask in masks)
        return ValidationFolds(folds, search)
    if constraints.times is not None:
        count = max(min(count, len(np.unique(constraints.times)) - 1), 1)
        return ValidationFolds(
            make_forward_folds(constraints.times, count, 1),
            make_forward_folds(constraints.times, count, 1.5),
        )
    folds, search = (
        make_stratified_folds(constraints, count, np.random.default_rng([seed, n])) for n in (1, 2)
    )
    return ValidationFolds(folds, search)


def _shuffle_groups(
    constraints: SplitConstraints, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Return each row's group, each group's stratum and size, and an order of the groups.

    The order goes from the rarest stratum to the commonest, and is random within a stratum.
    """
    group_of_row = pd.factorize(constraints.groups)[0]
    sizes = np.bincount(group_of_row)
    # A group with several classes counts as its rarest class, which a fold is most likely to lack.
    strata = pd.Series(_rank_by_rarity(constraints.strata)).groupby(group_of_row).min().to_numpy()
    return group_of_row, strata, sizes, np.lexsort((rng.permutation(len(sizes)), strata))


def make_stratified_folds(
    constraints: SplitConstraints, count: int, rng: np.random.Generator
) -> Folds:
    """Return `count` stratified folds of similar size, keeping each group in one fold."""
    is_ungrouped = _are_ungrouped(groups := constraints.groups)
    if (group_count := len(groups if is_ungrouped else pd.unique(groups))) < count:
        available = counted(
            group_count, "training " + ("group" if group_count < len(constraints.groups) else "row")
        )
        raise EtabliError(f"validation.folds: {available} can't fill {count} folds. Ask for fewer.")
    if constraints.strata.ndim > 1:
        return Folds(
            assign_balanced_parts(constraints.strata, constraints.groups, [1] * count, rng)
        )
    if is_ungrouped:
        number = np.empty(len(groups), np.int32)
        number[_shuffle_rows(constraints.strata, rng)] = np.arange(len(groups)) % count
        return Folds(number)
    group_of_row, _, sizes, order = _shuffle_groups(constraints, rng)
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


def make_forward_folds(times: np.ndarray, count: int, lead: float) -> Folds:
    """Return `count` folds that are consecutive periods, each trained on the earlier rows.

    An initial period, `lead` times as long as a fold, is used only for training.
    """
    moments, moment_of_row, sizes = np.unique(times, return_inverse=True, return_counts=True)
    if len(moments) <= count:
        raise EtabliError(
            f"split.time: the training rows have {counted(len(moments), 'distinct time')}, and "
            "each fold needs earlier rows to learn from. Give a longer period of data."
        )
    elapsed = (np.cumsum(sizes) - sizes) / len(times)
    starts = np.searchsorted(elapsed, (lead + np.arange(count)) / (lead + count))
    for fold in range(count):  # Keep every period non-empty, however uneven the times are.
        earliest = starts[fold - 1] + 1 if fold else 1
        starts[fold] = np.clip(starts[fold], earliest, len(moments) - count + fold)
    return Folds(np.searchsorted(starts, moment_of_row, side="right").astype(np.int32) - 1, True)


def sample_indices(rows: int, most: int, seed: int) -> np.ndarray:
    """Return the sorted positions of a random sample of at most `most` out of `rows` rows.

    The sample depends only on the arguments, so every stage gets the same one.
    """
    return np.sort(np.random.default_rng([seed, 4]).permutation(rows)[:most])


def find_linked_groups(size: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return a group for each of `size` items, so that `first[i]` and `second[i]` share one."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    links = coo_matrix((np.ones(len(first)), (first, second)), (size, size))
    return np.asarray(connected_components(links, directed=False)[1])


def merge_groupings(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Merge two groupings of the same rows: rows that share a group in either share one."""
    first_codes, second_codes = pd.factorize(first)[0], pd.factorize(second)[0] + len(first)
    return np.asarray(
        find_linked_groups(2 * len(first_codes), first_codes, second_codes)[first_codes]
    )
