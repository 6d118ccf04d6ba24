"""The comparison of two predictors on the same rows, which neither was trained on."""

import numpy as np
import pandas as pd
import pyarrow.parquet

from etabli.core import layout
from etabli.core.errors import EtabliError, listing, prefix_errors
from etabli.core.fingerprints import digest
from etabli.data.modality import NewRows
from etabli.data.plan import Plan, TargetColumn
from etabli.data.schema import find_column
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.columns.writing import format_durations_and_tags
from etabli.data.tables.later_files import conform
from etabli.data.tables.readers.table import from_frame
from etabli.data.tables.sql.row_expressions import add_derived_columns
from etabli.engine.selection import Choice
from etabli.metrics.calibration import apply_calibration
from etabli.prediction import labelled_rows
from etabli.prediction.comparing.contest import Contender, Contest, make_no_rows_error
from etabli.prediction.pieces import name_source, read_pieces
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import ReadOptions, Settings
from etabli.tasks.supervised.class_target import ClassTarget


def prepare_row_contest(
    a: Contender,
    b: Contender,
    here: StoredModel,
    settings: Settings,
    data: NewRows | None,
    options: ReadOptions,
) -> Contest:
    """Predict with both models on the test rows or on `data`, and return what is to be scored.

    Rows that either model was trained on, or that can't be scored, are left out.
    """
    if data is None:
        owner = next(
            (side.predictor.stored for side in (a, b) if side.predictor.stored.has_rows), here
        )
        rows, plan, source = owner.test_rows(), owner.plan, "the test"
        if len(rows) < pyarrow.parquet.read_metadata(owner.study / layout.TEST_FEATURES).num_rows:
            source = "a sample of the test"
        typed = [_retype_rows(rows, plan, side) for side in (a, b)]
        is_usable, train = np.ones(len(rows), bool), owner.study / layout.TRAIN
        # This maps the digest of a model's training data to whether that data includes this test.
        includes_test = {
            digest([train]): False,
            digest([train, owner.study / layout.TEST_FEATURES]): True,
        }
    else:
        typed = [_read_labelled_rows(data, side, settings, options) for side in (a, b)]
        rows, plan, source, includes_test = typed[0], a.plan, name_source(data), {}
        if not rows.index.equals(typed[1].index):
            raise EtabliError(
                f"{a.title} and {b.title} make different rows of {source}, so their predictions "
                "can't be paired."
            )
        is_usable = labelled_rows.can_be_scored(rows, plan)
        is_usable = is_usable & labelled_rows.mask_rows_in_scope(rows, plan, settings)
    is_learned, notes = np.zeros(len(rows), bool), list[str]()
    for side, side_rows in zip((a, b), typed, strict=True):
        is_learned |= is_usable & _mask_learned_rows(side, side_rows, includes_test, notes)
    kept = is_usable & ~is_learned
    if not kept.any():
        raise make_no_rows_error(a, b, source, int(is_learned.sum()), notes)
    plan = _make_shared_plan(here.selection.plan, (a, b), plan)
    test = labelled_rows.make_scoring_rows(rows[kept], plan)
    entries = [
        _predict_shared_targets(side, side_rows[kept], plan)
        for side, side_rows in zip((a, b), typed, strict=True)
    ]
    notes += labelled_rows.list_scoring_notes(test, plan)
    if any(len(side.plan.targets) > len(plan.targets) for side in (a, b)):
        notes.append(f"They are compared on the {len(plan.targets)} tags that both know.")
    return Contest(plan, test, entries, int(is_learned.sum()), int((~is_usable).sum()), notes)


def _read_labelled_rows(
    data: NewRows, side: Contender, settings: Settings, options: ReadOptions
) -> pd.DataFrame:
    """Read all of `data` with one model's column types. Refuse it if it has no target column."""
    also = [*labelled_rows.list_scoring_columns(side.plan, settings), *side.key_columns]
    rows = pd.concat(piece.rows for piece in read_pieces(side.predictor, data, options, also))
    if not labelled_rows.has_a_target(rows, side.plan):
        raise EtabliError(
            f"{name_source(data)} has no {side.plan.table.targets[0]!r} to score against."
        )
    return rows


def _retype_rows(rows: pd.DataFrame, rows_plan: Plan, side: Contender) -> pd.DataFrame:
    """Convert rows that were typed by another plan to the names and types that this model uses.

    Raise an error if they lack a column that it needs, or have another unit or shape.
    """
    schema, present = side.plan.table, list(rows)
    matches = {n: find_column(n, present) for n in [*side.plan.inputs, *side.key_columns]}
    if schema.network:  # both models get the graph of the test rows, which may have grown
        matches |= _match_node_columns(side, rows_plan)
    if absent := [name for name in side.plan.inputs if not matches[name]]:
        raise EtabliError(
            f"{side.title} needs {listing(map(repr, absent), 5)}, which the test rows lack. "
            "Give --data with the columns of both."
        )
    if not side.plan.modality.has_columns and schema.details != rows_plan.table.details:
        raise EtabliError(f"{side.title} takes its data in another shape than the test rows have.")
    names = {name: row_column for name, row_column in matches.items() if row_column}
    retyped_names = [
        n
        for n, row_column in names.items()
        if schema.columns[n].type != rows_plan.table.columns[row_column].type
    ]
    for name in set(side.plan.inputs) - set(retyped_names):
        units = schema.columns[name].unit, rows_plan.table.columns[names[name]].unit
        if all(units) and units[0] != units[1] and schema.columns[name].type == "number":
            raise EtabliError(
                f"{side.title} has {name!r} in {units[0]}, and the test in {units[1]}."
            )
    typed = pd.DataFrame({name: rows[row_column].array for name, row_column in names.items()})
    for indicator, source in schema.indicators.items():
        if source in typed:
            typed[indicator] = _compute_indicator(indicator, source, rows, typed, side)
    if retyped_names:
        written = format_durations_and_tags(
            rows[[names[name] for name in retyped_names]], rows_plan.table
        )
        with prefix_errors(side.title):
            table = from_frame(written.set_axis(retyped_names, axis=1))
            converted, _ = conform(table, schema, retyped_names, ReadOptions(), side.plan.ranges)
        typed = typed.assign(**{name: converted[name].array for name in retyped_names})
    return add_derived_columns(typed, schema, side.plan.features)


def _compute_indicator(
    name: str, source: str, rows: pd.DataFrame, typed: pd.DataFrame, side: Contender
) -> np.ndarray:
    """Return the 0/1 column that marks a missing-value code in the column `source`.

    It is taken from `rows` if they have it. Otherwise the code is looked for in `typed`, where it
    is then replaced by a missing value.
    """
    if name in rows:
        return rows[name].to_numpy()
    schema = side.plan.table
    converter = Converter(from_frame(typed[[source]]), ReadOptions(), {})
    is_code = converter.holds_code(source, str(schema.columns[name].indicates), schema)
    typed[source] = typed[source].mask(is_code)
    return is_code * 1.0


def _match_node_columns(side: Contender, rows_plan: Plan) -> dict[str, str | None]:
    """Map this model's node column to that of the other plan. Refuse an incompatible graph."""
    side_column, rows_column = (
        {type_: name for name, type_ in plan.feature_types.items()}.get("node")
        for plan in (side.plan, rows_plan)
    )
    if not rows_column or side.plan.feature_types.items() - rows_plan.feature_types.items():
        raise EtabliError(
            f"{side.title} needs a different graph from that of the test rows. Give --data."
        )
    return {str(side_column): rows_column}


def _mask_learned_rows(
    side: Contender, rows: pd.DataFrame, includes_test: dict[str, bool], notes: list[str]
) -> np.ndarray:
    """Mask the rows that this model was trained on, and the other rows of their groups.

    If that can't be known, no row is masked and a warning is appended to `notes`.
    """
    if side.learned is None:
        notes.append(
            f"It is not known which rows {side.title} learned from: it was registered without "
            "their hashes. If it learned from some of these rows, its score is too optimistic."
        )
        return np.zeros(len(rows), bool)
    if side.learned.source in includes_test:  # the split already tells which rows it was trained on
        return np.full(len(rows), includes_test[side.learned.source])
    is_learned, in_group = (
        side.learned.holds(rows, side.plan),
        side.learned.holds_group(rows, side.plan),
    )
    if (in_group & ~is_learned).any():
        notes.append(f"Rows of a {side.plan.group} that a model learned from are left out too.")
    if not side.learned.keys_for(rows, side.plan):
        notes.append(
            f"Many rows are identical in every column, so those that {side.title} learned from "
            "can't be recognised, and none is left out. With data.id they could be recognised."
        )
    return np.asarray(is_learned | in_group)


def _find_target_index(name: str, plan: Plan) -> int | None:
    """Return the position of the named target in the plan, or None if it has no such target."""
    names = [target.name for target in plan.targets]
    return names.index(match) if (match := find_column(name, names)) else None


def _make_shared_plan(study: Plan, sides: tuple[Contender, ...], plan: Plan) -> Plan:
    """Return the rows' plan, with only the targets that the study and both models have.

    Each target has the study's classes and positive class, followed by any classes that a model
    adds.
    """
    targets = []
    for target in plan.targets:
        plans = [study, *(side.plan for side in sides)]
        matches = [
            p.targets[n] for p in plans if (n := _find_target_index(target.name, p)) is not None
        ]
        if len(matches) < len(plans):  # one of the plans does not have this tag
            continue
        classes = list(matches[0].classes)
        for column, column_plan in zip(matches, plans, strict=True):
            classes += [
                label
                for label in _respell_classes(column, column_plan, classes)
                if label not in classes
            ]
        positive = matches[0].positive if len(classes) == 2 else None
        targets.append(TargetColumn(name=target.name, classes=classes, positive=positive))
    if len(targets) < min(len(plan.targets), 2):
        raise EtabliError(
            "the two models have fewer than two tags in common, so they can't be compared."
        )
    return plan.model_copy(update={"targets": targets})


def _respell_classes(column: TargetColumn, plan: Plan, classes: list[str]) -> list[str]:
    """Return the classes of a target, each spelt as in `classes` if it matches one of them."""
    return list(
        labelled_rows.respell_as_classes(pd.Series(column.classes, dtype="str"), classes, plan)
    )


def _predict_shared_targets(
    side: Contender, rows: pd.DataFrame, shared: Plan
) -> tuple[Choice, np.ndarray]:
    """Return a model's thresholds and calibrated outputs, for the shared targets and classes."""
    stored, choices, parts = side.predictor.stored, [], []
    all_outputs = stored.outputs(rows[side.plan.features])
    for column in shared.targets:
        index = _find_target_index(column.name, side.plan) or 0
        side_target, choice = side.plan.targets[index], stored.choice.of_target(index)
        outputs, threshold = all_outputs[side.plan.outputs_of(index)], choice.threshold
        if column.classes:
            side_classes = _respell_classes(side_target, side.plan, column.classes)
            outputs = apply_calibration(
                outputs, choice.calibration, positive := ClassTarget(side_target).positive
            )
            outputs = outputs @ (np.array(side_classes)[:, None] == np.array(column.classes))
            if (
                positive is not None
                and threshold is not None
                and side_classes[positive] != column.positive
            ):
                threshold = float(np.nextafter(1 - threshold, 2))
        choices.append(Choice(kind=choice.kind, validation={}, threshold=threshold))
        parts.append(outputs)
    if not shared.has_several_targets:
        return choices[0], parts[0]
    return choices[0].model_copy(update={"targets": choices}), np.column_stack(parts)
