"""Detection of leakage from rows of one patient, customer or machine on both sides of a split.

Cheap checks find the columns that may identify such an entity. A finding is made only if a forest
scores notably worse once each entity's rows are kept together. Only training rows are read.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from etabli.data import column_names as names
from etabli.data.audit import probe
from etabli.data.audit.findings import Finding, Remedy
from etabli.data.audit.near_copies import find_near_duplicates
from etabli.data.audit.train_test import hash_row_values
from etabli.data.partition import merge_groupings
from etabli.data.rows import encode_groups
from etabli.settings.sections import ColumnType

FEWEST_ROWS = 50
# The fewest entities that a column needs, if its name suggests an entity and if it does not.
FEWEST_NAMED, FEWEST_UNNAMED = 8, 20
# The least share of the rows whose entity repeats, and the largest share that one entity may have.
LEAST_REPEATED, LARGEST = 0.1, 0.25
# The least correlation between rows of one entity, in the target and in a feature.
LEAST_TARGET_LIKENESS, LEAST_TRAIT_LIKENESS = 0.1, 0.5
MOST_MEASURED = 3
LATEST = 0.3  # The share of the latest rows that stands in for the future.
OTHERWISE = "Otherwise, add repeated_entity to evaluate.accept."


@dataclass
class RepeatedEntity:
    """A finding of a repeated entity, with the grouping of rows that would fix it."""

    finding: Finding
    groups: np.ndarray  # The entity of each training row.


def find_repeated_entity(
    train: pd.DataFrame, types: dict[str, ColumnType], target: str, kept: np.ndarray | None
) -> RepeatedEntity | None:
    """Return the first repeated entity that inflates the scores, or None.

    Candidate columns are tried first, then near-duplicate rows. `kept` gives the groups that the
    study's split already keeps together.
    """
    if len(train) < FEWEST_ROWS:
        return None
    kept = np.arange(len(train)) if kept is None else kept
    truth, features = probe.encode_probe_target(train[target]), probe.sample_columns(types)
    for name in _find_entity_columns(train, features, target, truth):
        # An ordinary category can predict the target by itself, which is not leakage. So the column
        # stays a feature only if its name suggests an entity.
        probe_features = {
            feature: type_
            for feature, type_ in features.items()
            if feature != name or _is_entity_name(name)
        }
        groups = merge_groupings(encode_groups(train[name]), kept)
        if probe_features and (
            contrast := _compare_groupings(train, probe_features, truth, kept, groups)
        ):
            lenient, strict = contrast.scores()
            message = (
                f"Rows with the same {name} are on both sides of the split, so a model can "
                f"recognise them. A small forest has {lenient} with this split, but {strict} on a "
                f"{name} that it has not seen. If the model will be used on new ones, every score "
                f"here is too optimistic: set split.group: {name}. {OTHERWISE}"
            )
            reason = f"a model would recognise a {name} that is on both sides of the split"
            remedy = Remedy("split.group", name, reason)
            finding = Finding("repeated_entity", name, message, _count_grouped_rows(groups), remedy)
            return RepeatedEntity(finding, groups)
    # Exact duplicates have their own finding, and are harmless in a table with few columns.
    kept = merge_groupings(hash_row_values(train[list(features)]), kept)
    near_duplicates = find_near_duplicates(train, features)
    groups = merge_groupings(near_duplicates.groups, kept)
    rows = near_duplicates.searched
    if _measure_likeness(
        truth, *_pair_rows_within_groups(near_duplicates.groups)
    ) >= LEAST_TARGET_LIKENESS and (
        contrast := _compare_groupings(
            train.iloc[rows], features, truth[rows], kept[rows], groups[rows]
        )
    ):
        lenient, strict = contrast.scores()
        example = " and ".join(
            str(train.index[side[0]]) for side in _pair_rows_within_groups(near_duplicates.groups)
        )
        message = (
            f"Many rows are near-duplicates of others, such as lines {example}, and are on both "
            f"sides of the split. A small forest has {lenient} with this split, but {strict} when "
            "they are kept together. If such rows describe the same case, every score here is too "
            "optimistic: add a column that identifies the case of each row, and name it in "
            f"split.group. {OTHERWISE}"
        )
        return RepeatedEntity(Finding("repeated_entity", None, message), groups)
    return None


def find_entity_across_time(
    train: pd.DataFrame, types: dict[str, ColumnType], target: str, time: str, declared: str | None
) -> Finding | None:
    """In a split by time, return a finding if a model can only recognise entities, or else None.

    Known customers do come back, so a score that benefits from them is usually a true one. The
    `declared` column, data.id, is skipped because the user knows that it repeats.
    """
    if len(train) < FEWEST_ROWS:
        return None
    features = probe.sample_columns(types)
    for name in _find_entity_columns(
        train, features, target, probe.encode_probe_target(train[target])
    ):
        rows = train.iloc[probe.sample_whole_groups(encode_groups(train[name]))]
        is_late = np.asarray(rows[time].rank(pct=True, method="min") > 1 - LATEST)
        if name in (declared, time) or not is_late.any():
            continue
        groups, truth = encode_groups(rows[name]), probe.encode_probe_target(rows[target])
        matrix = probe.encode_features(rows, features, max_words=probe.MOST_WORDS)
        forward = np.flatnonzero(~is_late), np.flatnonzero(is_late)
        unseen_entity_splits = [
            (train_rows[~is_late[train_rows]], test_rows[is_late[test_rows]])
            for train_rows, test_rows in probe.list_fold_splits(probe.assign_group_folds(groups))
        ]
        if not matrix.shape[1] or not all(
            len(side) for sides in unseen_entity_splits for side in sides
        ):
            continue
        predictions = (
            probe.guesses(matrix, truth, splits)[is_late]
            for splits in ([forward], unseen_entity_splits)
        )
        contrast = probe.Contrast(
            truth[is_late], next(predictions), next(predictions), groups[is_late]
        )
        if contrast.fall and contrast.is_only_memory:
            lenient, strict = contrast.scores()
            message = (
                f"A model only learns to recognise each {name} from its earlier rows. On later "
                f"rows a small forest has {lenient}, but {strict} on a {name} that it has not "
                "seen. If the model will be used on new ones, every score here is too optimistic: "
                f"set split.group: {name} in place of split.time. {OTHERWISE}"
            )
            return Finding(
                "repeated_entity", name, message, _count_grouped_rows(encode_groups(train[name]))
            )
    return None


def _is_entity_name(name: str) -> bool:
    """Return whether a column's name suggests an entity, such as `patient` or `user_id`."""
    return names.is_identifier(name) or names.has_only_words(name, names.ENTITY | {"name", "email"})


def _find_entity_columns(
    train: pd.DataFrame, features: dict[str, ColumnType], target: str, truth: np.ndarray
) -> Iterator[str]:
    """Return the few columns most likely to identify a repeated entity, best first.

    Ignored columns count too, since ignoring a patient's number does not keep their visits
    together.
    """
    candidates = []
    for name in (str(name) for name in train if name != target):
        column, is_named = train[name], _is_entity_name(name)
        is_quantity = column.dtype.kind == "f" and not is_named
        if column.dtype.kind == "M" or (
            is_quantity and (names.is_measure(name) or (column % 1 > 0).any())
        ):
            continue
        sizes = column.value_counts().to_numpy()
        # An entity column has many values with few rows each, and a category column the opposite.
        fewest = FEWEST_NAMED if is_named else max(FEWEST_UNNAMED, np.sqrt(len(train)))
        if len(sizes) < fewest or sizes[0] > LARGEST * len(train):
            continue
        if sizes[sizes > 1].sum() < LEAST_REPEATED * len(train):
            continue
        pairs = _pair_rows_within_groups(encode_groups(column))
        if (likeness := _measure_likeness(truth, *pairs)) < LEAST_TARGET_LIKENESS:
            continue
        traits = (
            _measure_column_likeness(train[other], *pairs) for other in features if other != name
        )
        if is_named or any(trait_likeness >= LEAST_TRAIT_LIKENESS for trait_likeness in traits):
            candidates.append((not is_named, is_quantity, -likeness, name))
    return (name for *_, name in sorted(candidates)[:MOST_MEASURED])


def _pair_rows_within_groups(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a sample of pairs of rows that share a group, as two arrays of positions."""
    order = np.lexsort((np.random.default_rng(0).permutation(len(groups)), groups))
    pairs = np.flatnonzero(groups[order[1:]] == groups[order[:-1]])
    pairs = pairs[np.sort(np.random.default_rng(0).permutation(len(pairs))[: probe.MOST_ROWS])]
    return order[pairs], order[pairs + 1]


def _measure_likeness(values: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """Return how alike paired rows are: 1 if identical, 0 if as different as random pairs."""
    spread = 2 * values[np.append(first, second)].var(axis=0).sum() if len(first) else 0
    return (
        1 - np.square(values[first] - values[second]).sum() / len(first) / spread if spread else 0
    )


def _measure_column_likeness(column: pd.Series, first: np.ndarray, second: np.ndarray) -> float:
    """Return how alike paired rows are in one column of any type: 1 if identical, 0 by chance."""
    both, halves = column.iloc[np.append(first, second)], np.arange(2 * len(first)).reshape(2, -1)
    if column.dtype.kind in "fM":
        return _measure_likeness(both.rank(na_option="top").to_numpy(), *halves)
    codes = pd.factorize(both, use_na_sentinel=False)[0]
    by_chance = 1 - np.square(np.bincount(codes) / len(codes)).sum()
    return 1 - (codes[halves[0]] != codes[halves[1]]).mean() / by_chance if by_chance else 0


def _compare_groupings(
    train: pd.DataFrame,
    types: dict[str, ColumnType],
    truth: np.ndarray,
    kept: np.ndarray,
    groups: np.ndarray,
) -> probe.Contrast | None:
    """Compare a forest's scores when the folds keep `kept` together, and when they keep `groups`.

    Return None unless the score drops notably with `groups`.
    """
    if not FEWEST_NAMED <= len(np.unique(groups)) < len(np.unique(kept)):
        return None
    rows = probe.sample_whole_groups(groups)
    matrix = probe.encode_features(train.iloc[rows], types, max_words=probe.MOST_WORDS)
    if not matrix.shape[1]:
        return None
    lenient, strict = (
        probe.guesses(
            matrix, truth[rows], probe.list_fold_splits(probe.assign_group_folds(grouping[rows]))
        )
        for grouping in (kept, groups)
    )
    contrast = probe.Contrast(truth[rows], lenient, strict, groups[rows])
    return contrast if contrast.fall else None


def _count_grouped_rows(groups: np.ndarray) -> int:
    """Return the number of rows that share their group with another row."""
    return int(pd.Series(groups).duplicated(keep=False).sum())
