"""Two models that predict for rows, on the same rows, which neither learned from."""

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.core.errors import EtabliError, listing, located
from etabli.core.fingerprints import digest
from etabli.data.modality import NewRows
from etabli.data.plan import Plan, TargetColumn
from etabli.data.schema import find_column
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.columns.writing import as_written
from etabli.data.tables.later_files import conform
from etabli.data.tables.readers.table import from_frame
from etabli.data.tables.sql.row_expressions import with_derived
from etabli.engine.selection import Choice
from etabli.metrics.calibration import calibrated
from etabli.prediction import labelled_rows
from etabli.prediction.comparing.contest import Contender, Contest, no_rows_left
from etabli.prediction.pieces import name_of, pieces_of
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import ReadOptions, Settings
from etabli.tasks.supervised.class_target import ClassTarget


def contest_on_rows(
    a: Contender,
    b: Contender,
    here: StoredModel,
    settings: Settings,
    data: NewRows | None,
    options: ReadOptions,
) -> Contest:
    if data is None:
        owner = next(
            (one.predictor.stored for one in (a, b) if one.predictor.stored.has_rows), here
        )
        rows, plan, source = owner.test_rows(), owner.plan, "the test"
        typed = [_retyped(rows, plan, side) for side in (a, b)]
        is_usable, train = np.ones(len(rows), bool), owner.study / layout.TRAIN
        # By the digest of what a model learned from: whether that includes this test.
        own_test = {
            digest([train]): False,
            digest([train, owner.study / layout.TEST_FEATURES]): True,
        }
    else:
        typed = [_read(data, side, settings, options) for side in (a, b)]
        rows, plan, source, own_test = typed[0], a.plan, name_of(data), {}
        if not rows.index.equals(typed[1].index):
            raise EtabliError(f"{a.title} and {b.title} make different rows of {source}.")
        is_usable = labelled_rows.can_be_scored(rows, plan)
        is_usable = is_usable & labelled_rows.in_scope(rows, plan, settings)
    is_learned, notes = np.zeros(len(rows), bool), list[str]()
    for side, own in zip((a, b), typed, strict=True):
        is_learned |= is_usable & _learned(side, own, own_test, notes)
    kept = is_usable & ~is_learned
    if not kept.any():
        raise no_rows_left(a, b, source, int(is_learned.sum()), notes)
    plan = _shared_plan(here.selection.plan, (a, b), plan)
    test = labelled_rows.with_roles(rows[kept], plan)
    entries = [_answers(side, own[kept], plan) for side, own in zip((a, b), typed, strict=True)]
    notes += labelled_rows.notes_on(test, plan)
    if any(len(side.plan.targets) > len(plan.targets) for side in (a, b)):
        notes.append(f"They are compared on the {len(plan.targets)} tags that both know.")
    return Contest(plan, test, entries, int(is_learned.sum()), int((~is_usable).sum()), notes)


def _read(data: NewRows, side: Contender, settings: Settings, options: ReadOptions) -> pd.DataFrame:
    also = [*labelled_rows.columns_for_scores(side.plan, settings), *side.key_columns]
    rows = pd.concat(piece.rows for piece in pieces_of(side.predictor, data, options, also))
    if not labelled_rows.has_a_target(rows, side.plan):
        raise EtabliError(
            f"{name_of(data)} has no {side.plan.table.targets[0]!r} to score against."
        )
    return rows


def _retyped(rows: pd.DataFrame, theirs: Plan, side: Contender) -> pd.DataFrame:
    """Another plan's typed rows, as this side would have read them."""
    schema, present = side.plan.table, list(rows)
    found = {n: find_column(n, present) for n in [*side.plan.inputs, *side.key_columns]}
    if schema.network:  # both get the network of the test rows, which may have grown
        found |= _linking(side, theirs)
    if absent := [name for name in side.plan.inputs if not found[name]]:
        raise EtabliError(
            f"{side.title} needs {listing(map(repr, absent), 5)}, which the test rows lack. "
            "Give --data with the columns of both."
        )
    if not side.plan.modality.has_columns and schema.details != theirs.table.details:
        raise EtabliError(f"{side.title} takes its data in another shape than the test rows have.")
    names = {name: own for name, own in found.items() if own}
    others = [
        n for n, own in names.items() if schema.columns[n].type != theirs.table.columns[own].type
    ]
    for name in set(side.plan.inputs) - set(others):
        units = schema.columns[name].unit, theirs.table.columns[names[name]].unit
        if all(units) and units[0] != units[1] and schema.columns[name].type == "number":
            raise EtabliError(
                f"{side.title} has {name!r} in {units[0]}, and the test in {units[1]}."
            )
    typed = pd.DataFrame({name: rows[own].array for name, own in names.items()})
    for indicator, source in schema.indicators.items():
        if source in typed:
            typed[indicator] = _indicator(indicator, source, rows, typed, side)
    if others:
        written = as_written(rows[[names[name] for name in others]], theirs.table)
        with located(side.title):
            table = from_frame(written.set_axis(others, axis=1))
            again, _ = conform(table, schema, others, ReadOptions(), side.plan.ranges)
        typed = typed.assign(**{name: again[name].array for name in others})
    return with_derived(typed, schema, side.plan.features)


def _indicator(
    name: str, source: str, rows: pd.DataFrame, typed: pd.DataFrame, side: Contender
) -> np.ndarray:
    """Take an indicator from another plan's rows, or find the code among their values."""
    if name in rows:
        return rows[name].to_numpy()
    schema = side.plan.table
    converter = Converter(from_frame(typed[[source]]), ReadOptions(), {})
    is_code = converter.holds_code(source, str(schema.columns[name].indicates), schema)
    typed[source] = typed[source].mask(is_code)
    return is_code * 1.0


def _linking(side: Contender, theirs: Plan) -> dict[str, str | None]:
    own, other = (
        {type_: name for name, type_ in one.feature_types.items()}.get("node")
        for one in (side.plan, theirs)
    )
    if not other or side.plan.feature_types.items() - theirs.feature_types.items():
        raise EtabliError(
            f"{side.title} needs another network than the test rows have. Give --data."
        )
    return {str(own): other}


def _learned(
    side: Contender, rows: pd.DataFrame, own_test: dict[str, bool], notes: list[str]
) -> np.ndarray:
    if side.learned is None:
        notes.append(
            f"It is not known which rows {side.title} learned from: it was registered without "
            "their hashes. If it learned from some of these, its score is too good."
        )
        return np.zeros(len(rows), bool)
    if side.learned.source in own_test:  # the split has already settled which rows it learned
        return np.full(len(rows), own_test[side.learned.source])
    found, in_group = side.learned.holds(rows, side.plan), side.learned.holds_group(rows, side.plan)
    if (in_group & ~found).any():
        notes.append(f"Rows of a {side.plan.group} that a model learned from are left out too.")
    if not side.learned.keys_for(rows, side.plan):
        notes.append(
            f"Many rows are alike in every column, so those that {side.title} learned from can't "
            "be told from the others, and none is left out. With data.id they could be."
        )
    return np.asarray(found | in_group)


def _index_of(name: str, plan: Plan) -> int | None:
    names = [one.name for one in plan.targets]
    return names.index(found) if (found := find_column(name, names)) else None


def _shared_plan(study: Plan, sides: tuple[Contender, ...], plan: Plan) -> Plan:
    """The rows' plan, with the study's classes and positive one, and any that a contender adds."""
    targets = []
    for own in plan.targets:
        plans = [study, *(side.plan for side in sides)]
        found = [p.targets[n] for p in plans if (n := _index_of(own.name, p)) is not None]
        if len(found) < len(plans):  # a tag that one of them never met
            continue
        classes = list(found[0].classes)
        for column, theirs in zip(found, plans, strict=True):
            classes += [one for one in _classes_of(column, theirs, classes) if one not in classes]
        positive = found[0].positive if len(classes) == 2 else None
        targets.append(TargetColumn(name=own.name, classes=classes, positive=positive))
    if len(targets) < min(len(plan.targets), 2):
        raise EtabliError("the two models have no two tags in common.")
    return plan.model_copy(update={"targets": targets})


def _classes_of(column: TargetColumn, plan: Plan, classes: list[str]) -> list[str]:
    return list(labelled_rows.as_classes(pd.Series(column.classes, dtype="str"), classes, plan))


def _answers(side: Contender, rows: pd.DataFrame, shared: Plan) -> tuple[Choice, np.ndarray]:
    """Its thresholds and its calibrated outputs, as if it had the shared targets."""
    stored, choices, parts = side.predictor.stored, [], []
    every = stored.outputs(rows[side.plan.features])
    for column in shared.targets:
        index = _index_of(column.name, side.plan) or 0
        theirs, choice = side.plan.targets[index], stored.choice.of_target(index)
        outputs, threshold = every[side.plan.outputs_of(index)], choice.threshold
        if column.classes:
            own = _classes_of(theirs, side.plan, column.classes)
            outputs = calibrated(
                outputs, choice.calibration, positive := ClassTarget(theirs).positive
            )
            outputs = outputs @ (np.array(own)[:, None] == np.array(column.classes))
            if positive is not None and threshold is not None and own[positive] != column.positive:
                threshold = float(np.nextafter(1 - threshold, 2))
        choices.append(Choice(kind=choice.kind, validation={}, threshold=threshold))
        parts.append(outputs)
    if not shared.has_several_targets:
        return choices[0], parts[0]
    return choices[0].model_copy(update={"targets": choices}), np.column_stack(parts)
