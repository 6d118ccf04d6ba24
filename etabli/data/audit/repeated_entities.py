"""Rows of one patient, customer or machine on both sides of a split. Only training rows are read.

Cheap signs say what may tie rows together. A finding is made only where a forest does notably
worse once those rows are kept together.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from etabli.data import column_names as names
from etabli.data.audit import probe
from etabli.data.audit.findings import Finding, Remedy
from etabli.data.audit.near_copies import near_copies
from etabli.data.audit.train_test import row_identities
from etabli.data.partition import joined_groups
from etabli.data.rows import group_codes
from etabli.settings.sections import ColumnType

FEWEST_ROWS = 50
FEWEST_NAMED, FEWEST_UNNAMED = 8, 20  # entities, where the column's name says so and where not
LEAST_REPEATED, LARGEST = 0.1, 0.25  # shares of the rows: those with a sibling, and one entity's
LEAST_TARGET_LIKENESS, LEAST_TRAIT_LIKENESS = 0.1, 0.5  # of siblings, as correlations
MOST_MEASURED = 3
LATEST = 0.3  # the share of the rows that stands for the future
OTHERWISE = "Otherwise, add repeated_entity to evaluate.accept."


@dataclass
class RepeatedEntity:
    finding: Finding
    groups: np.ndarray  # each training row's entity


def repeated_entity(
    train: pd.DataFrame, types: dict[str, ColumnType], target: str, kept: np.ndarray | None
) -> RepeatedEntity | None:
    """`kept` are the groups that the study keeps together already."""
    if len(train) < FEWEST_ROWS:
        return None
    kept = np.arange(len(train)) if kept is None else kept
    answers, features = probe.answers_of(train[target]), probe.some_columns(types)
    for name in _candidates(train, features, target, answers):
        # An ordinary category tells of the target by itself, and that is no leak.
        seen = {n: one for n, one in features.items() if n != name or _is_named(name)}
        groups = joined_groups(group_codes(train[name]), kept)
        if seen and (contrast := _contrast(train, seen, answers, kept, groups)):
            lenient, strict = contrast.scores()
            message = (
                f"Rows that share a {name} stand on both sides of the split, so a model can "
                f"recognise them. A small forest has {lenient} that way, and {strict} on a "
                f"{name} that it has not seen. If it is to serve new ones, every score here is "
                f"too good: set split.group: {name}. {OTHERWISE}"
            )
            reason = f"a model would recognise a {name} that stood on both sides of the split"
            remedy = Remedy("split.group", name, reason)
            finding = Finding("repeated_entity", name, message, _tied(groups), remedy)
            return RepeatedEntity(finding, groups)
    # Exact copies are a finding of their own, and in a table of few columns they are innocent.
    kept = joined_groups(row_identities(train[list(features)]), kept)
    close = near_copies(train, features)
    groups = joined_groups(close.groups, kept)
    rows = close.searched
    if _likeness(answers, *_siblings(close.groups)) >= LEAST_TARGET_LIKENESS and (
        contrast := _contrast(train.iloc[rows], features, answers[rows], kept[rows], groups[rows])
    ):
        lenient, strict = contrast.scores()
        example = " and ".join(str(train.index[side[0]]) for side in _siblings(close.groups))
        message = (
            f"Many rows are near-copies of others, such as lines {example}, and stand on both "
            f"sides of the split. A small forest has {lenient} that way, and {strict} when they "
            "are kept together. If they are of one case, every score here is too good: add a "
            f"column that names each row's case, and write it in split.group. {OTHERWISE}"
        )
        return RepeatedEntity(Finding("repeated_entity", None, message), groups)
    return None


def entity_across_time(
    train: pd.DataFrame, types: dict[str, ColumnType], target: str, time: str, declared: str | None
) -> Finding | None:
    """Under a split by time, report an entity only if recognising it is all that a model can do.

    Known customers do come back, so a score that profits from them is usually a true one. The
    `declared` entity is data.id, whose repeats the user knows of.
    """
    if len(train) < FEWEST_ROWS:
        return None
    features = probe.some_columns(types)
    for name in _candidates(train, features, target, probe.answers_of(train[target])):
        rows = train.iloc[probe.whole_groups(group_codes(train[name]))]
        is_late = np.asarray(rows[time].rank(pct=True, method="min") > 1 - LATEST)
        if name in (declared, time) or not is_late.any():
            continue
        groups, answers = group_codes(rows[name]), probe.answers_of(rows[target])
        matrix = probe.encoded(rows, features, max_words=probe.MOST_WORDS)
        forward = np.flatnonzero(~is_late), np.flatnonzero(is_late)
        unseen = [
            (learned[~is_late[learned]], asked[is_late[asked]])
            for learned, asked in probe.sides_of(probe.folds_of(groups))
        ]
        if not matrix.shape[1] or not all(len(side) for sides in unseen for side in sides):
            continue
        guessed = (probe.guesses(matrix, answers, one)[is_late] for one in ([forward], unseen))
        contrast = probe.Contrast(answers[is_late], next(guessed), next(guessed), groups[is_late])
        if contrast.fall and contrast.is_only_memory:
            lenient, strict = contrast.scores()
            message = (
                f"A model does nothing but recognise each {name} from its earlier rows. On later "
                f"rows a small forest has {lenient}, and {strict} on a {name} that it has not "
                f"seen. If it is to serve new ones, every score here is too good: set "
                f"split.group: {name} in place of split.time. {OTHERWISE}"
            )
            return Finding("repeated_entity", name, message, _tied(group_codes(train[name])))
    return None


def _is_named(name: str) -> bool:
    return names.is_identifier(name) or names.says_only(name, names.ENTITY | {"name", "email"})


def _candidates(
    train: pd.DataFrame, features: dict[str, ColumnType], target: str, answers: np.ndarray
) -> Iterator[str]:
    """Ignored columns too: to ignore a patient's number does not keep their visits together."""
    found = []
    for name in (str(name) for name in train if name != target):
        column, is_named = train[name], _is_named(name)
        is_quantity = column.dtype.kind == "f" and not is_named
        if column.dtype.kind == "M" or (
            is_quantity and (names.is_measure(name) or (column % 1 > 0).any())
        ):
            continue
        sizes = column.value_counts().to_numpy()
        # Entities are many and small, where a category's levels are few and large.
        fewest = FEWEST_NAMED if is_named else max(FEWEST_UNNAMED, np.sqrt(len(train)))
        if len(sizes) < fewest or sizes[0] > LARGEST * len(train):
            continue
        if sizes[sizes > 1].sum() < LEAST_REPEATED * len(train):
            continue
        pairs = _siblings(group_codes(column))
        if (likeness := _likeness(answers, *pairs)) < LEAST_TARGET_LIKENESS:
            continue
        traits = (_trait_likeness(train[other], *pairs) for other in features if other != name)
        if is_named or any(one >= LEAST_TRAIT_LIKENESS for one in traits):
            found.append((not is_named, is_quantity, -likeness, name))
    return (name for *_, name in sorted(found)[:MOST_MEASURED])


def _siblings(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows of one group."""
    order = np.lexsort((np.random.default_rng(0).permutation(len(groups)), groups))
    pairs = np.flatnonzero(groups[order[1:]] == groups[order[:-1]])
    pairs = pairs[np.sort(np.random.default_rng(0).permutation(len(pairs))[: probe.MOST_ROWS])]
    return order[pairs], order[pairs + 1]


def _likeness(values: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """1 where the two rows of each pair are the same, and 0 where they differ as strangers do."""
    spread = 2 * values[np.append(first, second)].var(axis=0).sum() if len(first) else 0
    return (
        1 - np.square(values[first] - values[second]).sum() / len(first) / spread if spread else 0
    )


def _trait_likeness(column: pd.Series, first: np.ndarray, second: np.ndarray) -> float:
    both, halves = column.iloc[np.append(first, second)], np.arange(2 * len(first)).reshape(2, -1)
    if column.dtype.kind in "fM":
        return _likeness(both.rank(na_option="top").to_numpy(), *halves)
    codes = pd.factorize(both, use_na_sentinel=False)[0]
    by_chance = 1 - np.square(np.bincount(codes) / len(codes)).sum()
    return 1 - (codes[halves[0]] != codes[halves[1]]).mean() / by_chance if by_chance else 0


def _contrast(
    train: pd.DataFrame,
    types: dict[str, ColumnType],
    answers: np.ndarray,
    kept: np.ndarray,
    groups: np.ndarray,
) -> probe.Contrast | None:
    if not FEWEST_NAMED <= len(np.unique(groups)) < len(np.unique(kept)):
        return None
    rows = probe.whole_groups(groups)
    matrix = probe.encoded(train.iloc[rows], types, max_words=probe.MOST_WORDS)
    if not matrix.shape[1]:
        return None
    lenient, strict = (
        probe.guesses(matrix, answers[rows], probe.sides_of(probe.folds_of(one[rows])))
        for one in (kept, groups)
    )
    contrast = probe.Contrast(answers[rows], lenient, strict, groups[rows])
    return contrast if contrast.fall else None


def _tied(groups: np.ndarray) -> int:
    return int(pd.Series(groups).duplicated(keep=False).sum())
