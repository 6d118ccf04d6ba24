"""Preprocessing a table: first split the rows, then learn everything from training rows only."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing, prefix_errors
from etabli.data.audit import train_test
from etabli.data.audit.copies import find_duplicate_rows
from etabli.data.audit.findings import Finding, build_audit_record
from etabli.data.audit.odd_values import find_mostly_missing, find_odd_values
from etabli.data.audit.repeated_entities import OTHERWISE
from etabli.data.audit.sampling import AuditedRows
from etabli.data.audit.useless_columns import find_useless_columns
from etabli.data.dataset import Dataset
from etabli.data.events.description import EventTable
from etabli.data.graphs.structure import STRUCTURES, get_structure
from etabli.data.modality import make_modality
from etabli.data.partition import (
    Partition,
    SplitConstraints,
    choose_test,
    make_validation,
    merge_groupings,
)
from etabli.data.pinned_test import find_pinned_rows
from etabli.data.plan import Plan, TargetColumn
from etabli.data.ranges import measure_ranges
from etabli.data.row_hashes import compute_split_keys, select_share_of_keys
from etabli.data.rows import encode_group_column
from etabli.data.schema import find_column
from etabli.data.spans import to_duration
from etabli.data.stored_table import AnyRows, map_batches, without_lines
from etabli.data.tables.readers.table import as_text
from etabli.data.time_split import Gap, choose_test_from
from etabli.data.weights import check_exposures, check_weights
from etabli.engine.fit_guard import guarded_fit
from etabli.engine.training_set import TrainingSet
from etabli.models.encoder_factory import (
    encodes_by_column,
    fit_encoder,
    fit_stepped_encoder,
    get_reducer_settings,
)
from etabli.models.factory import check_params, resolve_kind
from etabli.settings.sections import ColumnType, Settings
from etabli.settings.support import is_supported


@dataclass
class Prepared:
    """The result of preprocessing: the plan, the split, the fitted encoder and the audit."""

    plan: Plan
    partition: Partition
    encoder: Any  # fitted on the training rows; the plan's modality decides its class
    audit: dict[str, Any]
    findings: Sequence[Finding] = ()  # the audit's findings, with their remedies


@dataclass
class Preparation:
    """Preprocessing in progress. A task may add to the plan and findings, then calls `finish`."""

    dataset: Dataset
    settings: Settings
    plan: Plan
    partition: Partition
    findings: list[Finding]
    notes: list[str]
    audited: AuditedRows

    @property
    def train(self) -> AnyRows:
        """Every training row, with all its columns."""
        return self.dataset.rows.iloc[self.partition.train]

    @property
    def test(self) -> AnyRows:
        """Every test row, with all its columns."""
        return self.dataset.rows.iloc[self.partition.test]

    @property
    def audited_train(self) -> pd.DataFrame:
        """The training rows that are audited, which in a streamed study are a sample."""
        return self.audited.at(self.partition.train)

    @property
    def training(self) -> TrainingSet:
        """The audited training rows as a `TrainingSet`, with the plan and the folds."""
        folds = self.partition.validation.of(self.audited.locate(self.partition.train))
        return TrainingSet.of(self.plan, self.audited_train, folds)

    def _fit_encoder(self) -> Any:
        """Fit the encoder on the training rows, with any preprocessing steps and reducer.

        Raises an error if the `preprocess` settings are invalid, or if the encoder outputs no
        column.
        """
        preprocess, types = self.settings.preprocess, self.plan.feature_types.values()
        if preprocess.text and not preprocess.steps and "text" not in types:
            raise EtabliError(
                "preprocess.text: no feature is text, so there is nothing to embed. "
                "Give a column the type text in data.types, or remove preprocess.text."
            )
        if reducer := get_reducer_settings(self.settings):
            with prefix_errors("preprocess.reduce.kind"):
                resolve_kind(reducer, "reduction")
            check_params(reducer, "reduction", "preprocess.reduce")
        if self.settings.preprocess.steps:
            encoder: Any = self._fit_stepped_encoder()
        elif reducer:
            with prefix_errors("preprocess.reduce"), guarded_fit(self.settings.seed):
                encoder = fit_encoder(self.plan, self.settings, self.training.rows)
        elif self.settings.data.streaming and encodes_by_column(self.plan, self.settings):
            rows = self.plan.rows(without_lines(self.train))
            encoder = fit_encoder(self.plan, self.settings, rows)
        else:
            encoder = fit_encoder(self.plan, self.settings, self.training.rows)
        if not encoder.width:
            raise EtabliError(
                f"{listing(self.plan.features)}: no word of the text appears in two rows, so "
                "there is nothing to learn from. Give it the type category in data.types."
            )
        return encoder

    def _fit_stepped_encoder(self) -> Any:
        """Fit preprocess.steps and the encoder, and check that the steps work row by row."""
        rows = self.training.rows
        with guarded_fit(self.settings.seed):
            encoder, _ = fit_stepped_encoder(self.plan, self.settings, rows)
            encoder.steps.require_row_by_row(rows.features)
        return encoder

    def finish(self) -> Prepared:
        """Fit the encoder, build the audit's record, and return the finished preprocessing."""
        encoder = self._fit_encoder()
        audit = build_audit_record(self.dataset, self.plan.features, self.findings, self.notes)
        return Prepared(self.plan, self.partition, encoder, audit, self.findings)


def prepare_table(
    dataset: Dataset,
    settings: Settings,
    usable: np.ndarray | None = None,
    strata: np.ndarray | None = None,
) -> Preparation:
    """Split a table into test and folds, choose the feature columns, and audit the data.

    `usable` is a mask of the rows that can be trained on and scored; the others may serve as
    unlabelled rows. `strata` are spread evenly over the test and the folds.
    """
    rows, schema, split = dataset.rows, dataset.schema, settings.split
    usable = np.ones(len(rows), bool) if usable is None else usable
    group = schema.column(split.group, "split.group") if split.group else None
    ids = [schema.column(name, "data.id") for name in settings.data.ids]
    time = schema.column(split.time, "split.time") if split.time else None
    gap, events = Gap(split.gap) if split.gap else None, EventTable.of(schema)
    weight = schema.column(settings.data.weight, "data.weight") if settings.data.weight else None
    exposure = settings.data.exposure and schema.column(settings.data.exposure, "data.exposure")
    if events and not (
        isinstance(split.gap, str) and to_duration(split.gap) >= to_duration(events.horizon)
    ):
        raise EtabliError(
            f"split.gap: a label looks {events.horizon} ahead, so a shorter gap would leak the "
            "test's outcomes. Remove split.gap, or lengthen it."
        )
    is_feature = group is not None and schema.columns[group].type in STRUCTURES
    unused = {
        *schema.targets,
        None if is_feature else group,
        *ids,
        time if gap else None,  # later cut-offs would always be outside the training range
        weight,
        exposure,
        *make_modality(schema).bookkeeping,
        *(
            schema.column(n, "data.ignore")
            for n in settings.data.ignore
            if not events or find_column(n, schema.columns)
        ),
    }
    unused |= {name for name, source in schema.indicators.items() if source in unused}
    types = {name: column.held_as for name, column in schema.columns.items() if name not in unused}
    stated_columns = {
        # With data.query, a name may refer to a file's column that the result does not have.
        column
        for name in settings.data.types
        if (column := find_column(name, schema.columns))
    }
    index_columns = {name for name, column in schema.columns.items() if column.is_index}
    notes = [f"{group} decides the split and is not a feature."] if group else []
    if group and is_feature:
        structure = get_structure(schema.columns[group].type)
        notes = [f"The split keeps each {structure.noun} with {structure.grouped_with}."]

    audited = AuditedRows(dataset, group, settings.seed)
    constraints = SplitConstraints(
        np.zeros(len(rows), int) if strata is None else strata,
        encode_group_column(rows, schema, group) if group else np.arange(len(rows)),
        read_split_times(dataset, time, usable) if time else None,
    )
    # A task without strata uses its labels only for scoring, so they must affect nothing here.
    labels = [] if strata is None else schema.targets
    in_test_file = np.arange(len(rows)) >= len(rows) - dataset.source.test_rows
    if split.duplicates == "together":
        # Copies of a record often differ in their identifier, so such columns are not compared.
        useless, _ = find_useless_columns(
            audited.at(np.flatnonzero(usable & ~in_test_file)),
            types,
            stated_columns,
            labels,
            index_columns,
        )
        compared = [name for name in types if name not in {finding.column for finding in useless}]
        identity = train_test.hash_row_values(rows[compared or list(types)])
        constraints.groups = merge_groupings(constraints.groups, identity) if group else identity

    is_test = in_test_file
    if split.test_rows:
        is_pinned, lost = find_pinned_rows(rows, settings.folder / split.test_rows)
        is_test = usable & np.isin(constraints.groups, constraints.groups[is_pinned])
        notes += [f"split.test_rows: {counted(lost, 'test row')} changed or left."] * bool(lost)
    elif split.is_by_hash:
        keys = identity if split.duplicates == "together" and not group else None
        is_test = usable & _choose_test_by_hash(dataset, settings, constraints, keys, bool(labels))
    elif not dataset.source.test_rows:
        is_test[usable] = _choose_labelled_test(constraints.of(usable), settings, gap)
    if split.method == "hash" and (time or split.test_path):
        rule = "split.time" if time else "split.test_path"
        notes.append(f"{rule} decides the test, so split.method does nothing.")
    identity_columns = list(dict.fromkeys([*ids, *filter(None, [time])]))
    if ids and ids != [group] and (repeats := _count_repeats(rows[identity_columns])):
        advice = " If rows that share one belong together, name it in split.group too." * (not time)
        notes.append(f"data.id: {listing(ids)} repeats in {counted(repeats, 'row')}.{advice}")
    train, test = np.flatnonzero(usable & ~is_test), np.flatnonzero(usable & is_test)
    if gap and constraints.times is not None and len(test):
        train = train[gap.known_at(constraints.times[train]) <= constraints.times[test].min()]
    if (
        split.duplicates == "together"
        and (copies := np.isin(identity[test], identity[train])).any()
    ):
        notes.append(f"Left out {counted(copies.sum(), 'test row')} with a copy in training.")
        test = test[~copies]
    seen_group_rows = (
        np.isin(constraints.groups[test], constraints.groups[train]).sum() if group else 0
    )
    # An unlabelled row may be used for training, unless it is in a test group or the test period.
    unlabelled = np.flatnonzero(~usable & ~is_test)
    if len(unlabelled):
        unlabelled = unlabelled[~np.isin(constraints.groups[unlabelled], constraints.groups[test])]
    if constraints.times is not None and len(test):
        unlabelled = unlabelled[constraints.times[unlabelled] < constraints.times[test].min()]
    folds, holdout = settings.validation.folds, settings.validation.holdout
    if gap and constraints.times is not None:
        validation = gap.split(constraints.times[train], folds, holdout)
        notes.append(
            gap.describe(int((usable & ~is_test).sum()) - len(train), len(validation.folds))
        )
    else:
        validation = make_validation(constraints.of(train), folds, settings.seed, holdout)
        if not holdout and (count := len(validation.folds)) < folds:
            notes.append(f"The training rows have times for only {counted(count, 'fold')}.")
    for fold_set in (validation.folds, validation.search_folds):
        fold_set.assign_unlabelled(constraints.of(train), constraints.of(unlabelled))
    if split.duplicates == "together":
        validation.groups = constraints.groups[train]

    if exposure:
        check_exposures(dataset, exposure, train, test)
    if weight:
        check_weights(dataset, weight, train, test, validation)

    findings, identifier_notes = find_useless_columns(
        audited.at(train), types, stated_columns, labels, index_columns
    )
    findings = audited.confirm(findings, train)
    kept = types.keys() - {finding.column for finding in findings}
    findings += [finding for finding in make_modality(schema).left_out if finding.column in kept]
    types = _drop_useless_columns(types, findings)
    # What Établi computed itself needs no remark: it is neither a code nor a mistake.
    computed = {*schema.indicators, *(events.computed if events else ())}
    findings = [finding for finding in findings if finding.column not in computed]
    if not gap:  # snapshots with the same values are different cases, with outcomes of their own
        findings += _compare_train_and_test(
            audited.at(train), audited.at(test), types, dataset, settings
        )
    if seen_group_rows:
        message = (
            f"The test file has {counted(seen_group_rows, 'row')} of a {group} seen in training. "
            f"If the model is to serve new ones, take those rows out of the file. {OTHERWISE}"
        )
        findings.append(Finding("repeated_entity", group, message, int(seen_group_rows)))
    if make_modality(schema).has_columns:
        findings += find_odd_values(
            audited.with_extreme_targets(),
            [n for n in (*types, *labels) if n not in computed - set(schema.indicators)],
        )
        # Where a column has its own missing-value code, its absence is known and meant.
        uncoded = {
            name: types[name]
            for name in types
            if not schema.columns[name].missing and name not in computed
        }
        findings += find_mostly_missing(audited.at(train), uncoded)
    plan = Plan(
        task=settings.task,
        table=schema,
        features=list(types),
        targets=[TargetColumn(name=name) for name in schema.targets],
        group=group,
        time=time,
        id=next(iter(ids), None),
        further_ids=ids[1:],
        gap=split.gap or None,
        last_time=as_text(rows[time][usable].max()) if gap else None,
        weight=weight,
        exposure=exposure,
        ranges=measure_ranges(
            without_lines(rows).iloc[train],
            {n: schema.columns[n].held_as for n in schema.with_sources(types)},
        ),
    )
    for name in events.growing if events else ():  # leaving their range is no sign of a wrong unit
        plan.ranges.pop(name, None)
    partition = Partition(train, test, unlabelled, validation)
    notes += identifier_notes + audited.notes
    return Preparation(dataset, settings, plan, partition, findings, notes, audited)


def _count_repeats(identifiers: AnyRows) -> int:
    """Count the rows whose identifying columns are all filled, and equal an earlier row's."""
    hashes = np.sort(
        map_batches(lambda rows: train_test.hash_row_values(rows.dropna()), identifiers)
    )
    return int((hashes[1:] == hashes[:-1]).sum())


def _choose_labelled_test(
    constraints: SplitConstraints, settings: Settings, gap: Gap | None
) -> np.ndarray:
    """Return a mask of the test among the labelled rows: from split.test_from on, or a share."""
    if settings.split.test_from and constraints.times is not None:
        return choose_test_from(constraints.times, settings.split.test_from)
    is_test = choose_test(constraints, settings.split.test_size, settings.seed)
    return (
        gap.make_room(constraints.times, is_test)
        if gap and constraints.times is not None
        else is_test
    )


def _choose_test_by_hash(
    dataset: Dataset,
    settings: Settings,
    constraints: SplitConstraints,
    keys: np.ndarray | None,
    with_targets: bool,
) -> np.ndarray:
    """Return a mask of the test rows, chosen by hash so that a row keeps its side as data grows.

    `keys` replaces the dataset's own hashes if it is given. Raises an error if a side is empty.
    """
    if keys is None:
        assert dataset.hashes is not None
        keys = compute_split_keys(dataset.hashes, with_targets)
    # Rows that must stay together may be spelt differently (1,000 and 1000) and so hash
    # differently. Give them all the smallest key of their group.
    if settings.split.group or settings.split.duplicates == "together":
        keys = pd.Series(keys).groupby(constraints.groups).transform("min").to_numpy()
    is_test = select_share_of_keys(keys, settings.split.test_size, settings.seed)
    if settings.split.test_size and (is_test.all() or not is_test.any()):
        raise EtabliError(
            "split.method: with so few rows or groups, the hash puts them all on one side, so "
            "the training set or the test would be empty. Write split.method: random."
        )
    return is_test


def _drop_useless_columns(
    types: dict[str, ColumnType], useless: list[Finding]
) -> dict[str, ColumnType]:
    """Return `types` without the columns in `useless`. Raises an error if none is left."""
    names = [finding.column for finding in useless]
    kept = {name: type_ for name, type_ in types.items() if name not in names}
    if not kept:
        cause = f"{listing(names)}: constant or identifying" if names else "all are ignored"
        raise EtabliError(
            f"no column is left to learn from ({cause}). "
            "Add feature columns to the data, or take some out of data.ignore."
        )
    return kept


def _compare_train_and_test(
    train: pd.DataFrame,
    test: pd.DataFrame,
    types: dict[str, ColumnType],
    dataset: Dataset,
    settings: Settings,
) -> list[Finding]:
    """Return findings of test rows that duplicate training rows, and of drift in a test file."""
    if test.empty:
        return []
    schema = dataset.schema
    can_fix_duplicates = is_supported("split.duplicates", settings.task, schema.modality)
    copies = find_duplicate_rows(train, test, types, schema.targets) if can_fix_duplicates else []
    types = types | {name: schema.columns[name].held_as for name in schema.targets}
    return copies + (
        train_test.find_train_test_drift(train, test, types) if dataset.source.test_rows else []
    )


def read_split_times(dataset: Dataset, name: str, usable: np.ndarray) -> np.ndarray:
    """Return the values of the split.time column.

    Raises an error if they are not dates or numbers, or if one is missing in a usable row.
    """
    if (type_ := dataset.schema.columns[name].held_as) not in ("date", "number"):
        raise EtabliError(
            f"split.time: {name!r} is read as {type_}, which has no order. "
            "Name a column of dates or numbers, or set its type in data.types."
        )
    if len(missing_lines := dataset.rows.index[dataset.rows[name].isna().to_numpy() & usable]):
        raise EtabliError(
            f"split.time: {name!r} is missing in {counted(len(missing_lines), 'row')}, "
            f"first on line {missing_lines[0]}. Every row needs a time, so fill these in, or "
            "leave them out with data.where."
        )
    return np.asarray(dataset.rows[name])
