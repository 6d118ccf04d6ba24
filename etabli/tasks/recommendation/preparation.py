"""The split of interactions: by one time for everyone, or else within each user's items."""

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.audit.findings import Finding, Remedy, build_audit_record
from etabli.data.column_names import has_only_words, is_identifier
from etabli.data.dataset import Dataset
from etabli.data.interactions.catalogue import Catalogue, Roles
from etabli.data.partition import (
    Folds,
    Partition,
    SplitConstraints,
    ValidationFolds,
    choose_test,
    make_forward_folds,
)
from etabli.data.plan import Plan
from etabli.data.schema import find_column
from etabli.data.tables.ingestion import UNIX_RANGES
from etabli.data.time_split import choose_test_from
from etabli.data.weights import check_weights
from etabli.engine.preparation import Prepared, read_split_times
from etabli.settings.sections import Settings
from etabli.tasks.recommendation.held_out import HeldOut

STAMP = frozenset({"date", "datetime", "epoch", "stamp", "time", "timestamp", "ts", "unix"})
MOST_VALIDATED = 0.5  # the share of the training rows that all the periods of validation may take
SEARCH_LENGTH = 1.5  # the periods of a search are longer, so that they are not the scored ones


def prepare_interactions(dataset: Dataset, settings: Settings) -> Prepared:
    """Choose the test and the folds, and list the catalogue. Refuse if no user can be scored."""
    rows, schema, data, split = dataset.rows, dataset.schema, settings.data, settings.split
    roles = Roles(
        schema.column(str(data.user), "data.user"),
        schema.targets[0],
        split.time and schema.column(split.time, "split.time"),
        data.weight and schema.column(data.weight, "data.weight"),
    )
    if roles.time:
        times = read_split_times(dataset, roles.time, np.ones(len(rows), bool))
        is_test, validation = _split_by_time(times, settings)
    else:
        is_test, validation = _split_within_users(rows, roles, settings)
    train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    if roles.weight:
        check_weights(dataset, roles.weight, train, test, validation)
    catalogue = Catalogue.of(training := rows.iloc[train], roles)
    held_out = HeldOut.of(training, rows.iloc[test], catalogue, data.reorders)
    if not (scored := int(held_out.is_known.sum())) or not (validation.folds.number >= 0).any():
        raise EtabliError(
            "no user can be scored. That takes one who has items to learn from, and others in the "
            "test and in validation. Give more interactions for each user."
            + " If users come back to the same items, set data.reorders: true."
            * (not data.reorders)
        )
    notes = [
        f"The training rows have {counted(training[roles.user].nunique(), 'user')} and "
        f"{counted(len(catalogue.items), 'item')}. The test scores {counted(scored, 'known user')}."
    ]
    if not roles.time:
        notes.append("There is no split.time, so the test is a random share of each user's items.")
    features = [name for name in (roles.user, roles.time, roles.weight) if name]
    plan = Plan(
        task=settings.task, table=schema, features=features, time=roles.time, weight=roles.weight
    )
    findings = [] if roles.time else _find_unused_time(dataset, roles, data.ignore)
    audit = build_audit_record(dataset, features, findings, notes)
    return Prepared(plan, Partition(train, test, train[:0], validation), catalogue, audit, findings)


def _split_by_time(times: np.ndarray, settings: Settings) -> tuple[np.ndarray, ValidationFolds]:
    """Return a mask of the latest rows, and folds that are the periods just before them.

    Each period has about as many rows as the test, so that a model is validated as it is tested.
    """
    split, validation = settings.split, settings.validation
    if split.test_from:
        is_test = choose_test_from(times, split.test_from)
    else:
        constraints = SplitConstraints(np.zeros(len(times), int), np.arange(len(times)), times)
        is_test = choose_test(constraints, split.test_size, settings.seed)
    earlier = times[~is_test]
    count = 1 if validation.holdout else max(min(validation.folds, len(np.unique(earlier)) - 1), 1)
    share = validation.holdout or min(is_test.sum() / len(earlier), MOST_VALIDATED / count)
    leads = 1 / share - count, max(1 / (SEARCH_LENGTH * share) - count, 0.25)
    folds, search = (make_forward_folds(earlier, count, lead) for lead in leads)
    return is_test, ValidationFolds(folds, search)


def _split_within_users(
    rows: pd.DataFrame, roles: Roles, settings: Settings
) -> tuple[np.ndarray, ValidationFolds]:
    """Return a mask of a random share of each user's items, and folds of the other items.

    The repeats of an item stay together, unless data.reorders makes them something to predict.
    """
    users, items = (pd.factorize(rows[name])[0] for name in (roles.user, roles.item))
    units = np.arange(len(rows)) if settings.data.reorders else users * (items.max() + 1) + items
    rng, validation = np.random.default_rng([settings.seed, 13]), settings.validation
    is_test = _draw_parts(users, units, settings.split.test_size, 1, rng) == 0
    share, count = (validation.holdout, 1) if validation.holdout else (1.0, validation.folds)
    folds, search = (
        Folds(_draw_parts(users[~is_test], units[~is_test], share, count, rng)) for _ in range(2)
    )
    return is_test, ValidationFolds(folds, search)


def _draw_parts(
    users: np.ndarray, units: np.ndarray, share: float, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Deal a share of each user's units into `count` parts, and return each row's part or -1.

    No part takes all of a user's units, since a list could then not be made from any history.
    """
    codes, _ = pd.factorize(units)
    owners = np.empty(codes.max() + 1, int)
    owners[codes] = users
    order = np.lexsort((rng.permutation(len(owners)), owners))
    ranks, sizes = np.empty(len(owners), int), np.bincount(owners)[owners]
    ranks[order] = np.arange(len(owners)) - np.searchsorted(owners[order], owners[order])
    offsets = rng.random(owners.max() + 1)[owners]
    is_held = (ranks + offsets < share * sizes) & (ranks < sizes - 1 if count == 1 else sizes > 1)
    parts = (ranks + (offsets * count).astype(int)) % count
    return np.asarray(np.where(is_held, parts, -1).astype(np.int32)[codes])


def _is_stamp(name: str, numbers: pd.Series) -> bool:
    """Return whether a column is named like a time, or holds Unix times and is not an id."""
    is_unix = any(low <= numbers.min() and numbers.max() <= high for low, high in UNIX_RANGES)
    return has_only_words(name, STAMP) or (is_unix and not is_identifier(name))


def _find_unused_time(dataset: Dataset, roles: Roles, ignored: list[str]) -> list[Finding]:
    """Return a finding if the interactions have a time, and the split takes no notice of it."""
    rows = dataset.rows
    times = [
        name
        for name, column in dataset.schema.columns.items()
        if (column.type == "date" or (column.type == "number" and _is_stamp(name, rows[name])))
        and name != roles.weight
        and not find_column(name, ignored)
        # The date of a user, or of an item, is not that of an interaction.
        and all(rows.groupby(key)[name].nunique().max() > 1 for key in (roles.user, roles.item))
    ]
    if not times:
        return []
    reason = "a random split would let a model learn from later interactions than it is tested on"
    message = (
        f"The rows have a time, in {listing(times)}, and {reason}. Set split.time. If that is not "
        f"when the interaction happened, add time_order:{times[0]} to evaluate.accept."
    )
    remedy = Remedy("split.time", times[0], reason) if len(times) == 1 else None
    return [Finding("time_order", times[0], message, remedy=remedy)]
