"""A model's reference: a summary of its training rows, for explanation and monitoring."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.core.errors import EtabliError, listing
from etabli.core.files import read_json, to_json_types
from etabli.data.dataset import read_rows, read_test_rows
from etabli.data.plan import Plan
from etabli.data.stored_table import choose_sample, open_rows
from etabli.engine.distributions import Distribution
from etabli.engine.reference import OnTest, Reference
from etabli.engine.trained import PREDICTIONS, Trained
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import ColumnType


def load_reference(stored: StoredModel, with_test: bool = True) -> Reference:
    """Return the model's stored reference, or compute one from its study's training rows.

    It has to be computed for a private model and for one of format 1 or 2. `with_test` includes the
    model's results on the test set.
    """
    reference = stored.reference
    # An older anomaly detector, or an older model of a set of graphs, may have no background rows.
    if not reference or (not reference.background and stored.plan.supports("explain")):
        rows = _read_study_rows(stored, stored.home) if stored.home else stored.learned_rows()
        reference = Reference.of_rows(rows, stored.plan)
    return (
        reference.of_model(stored.plan, reference.test or _collect_test_results(stored))
        if with_test
        else reference
    )


def select_monitored_predictions(stored: StoredModel, outputs: np.ndarray) -> dict[str, pd.Series]:
    """Return the predictions to monitor, by name: the positive class's probability, if any.

    A target with no positive class gives the prediction itself.
    """
    plan, predictions = stored.plan, stored.answers(outputs)
    names = [
        f"{'probability' if target.positive else 'prediction'}_{target.name}"
        for target in plan.targets
    ]
    if not plan.has_several_targets:
        positive = plan.learned_target.positive
        names = ["prediction" if positive is None else f"probability_{positive}"]
    columns = {name: pd.Series(predictions[name]) for name in names if name in predictions}
    # Round to single precision, because the batch can change the last digits and equal predictions
    # must stay equal.
    return {
        name: column.astype(np.float32).astype(float) if column.dtype.kind == "f" else column
        for name, column in columns.items()
    }


def _collect_test_results(stored: StoredModel) -> OnTest:
    """Collect the model's test scores, feature importances and distribution of test predictions.

    A part stays empty if the study's results are missing or belong to another model.
    """
    on_test, scored = OnTest(), stored.as_scored()
    if not scored or not stored.plan.supports("monitor"):
        return on_test
    files = (stored.study / layout.LEADERBOARD, stored.study / layout.TABLES)
    results: list[dict[str, Any]] = [read_json(file) if file.is_file() else {} for file in files]
    board, tables = results
    entry = board.get("models", {}).get(stored.name, {})
    if entry.get("validation") == to_json_types(scored.choice.validation):
        on_test.headline, on_test.scores = board["headline"], entry["test"]
        on_test.intervals, on_test.rows = entry.get("interval", {}), board["rows"]["test"]
        on_test.importance = (tables.get("importance") or {}).get("columns", {})
    study, plan = stored.home or stored.study, stored.plan
    if plan.watches_drift and (outputs := _load_test_outputs(scored)) is not None and len(outputs):
        has_groups = plan.group and (study / layout.TEST_LABELS).is_file()
        groups = plan.rows(read_test_rows(study)).groups if has_groups else None
        for name, column in select_monitored_predictions(scored, outputs).items():
            type_: ColumnType = "number" if column.dtype.kind == "f" else "category"
            on_test.predictions[name] = Distribution.of(column, type_, "keep", groups)
    return on_test


def _load_test_outputs(scored: StoredModel) -> np.ndarray | None:
    """Return the model's outputs for the test rows, or None if they are not available.

    They were saved in training, except for a champion, which predicts the study's current test
    rows.
    """
    if scored.home:
        rows = read_test_rows(scored.home)[scored.plan.features]
        return scored.outputs(rows) if len(rows) else None
    if not all((scored.folder_of(member) / PREDICTIONS).is_file() for member in scored.members):
        return None
    trained = {member: Trained.load(member, scored.folder) for member in scored.members}
    if not all("test" in member.predictions for member in trained.values()):
        return None
    rows = open_rows(file) if (file := scored.study / layout.TEST_OTHERS).is_file() else None
    if len(trained) == 1:  # a single model's outputs may not be numbers, so they are not averaged
        return next(iter(trained.values())).predictions["test"][choose_sample(rows)]
    return scored.selection.saved(scored.name, trained, "test")[choose_sample(rows)]


def _read_study_rows(stored: StoredModel, home: Path) -> pd.DataFrame:
    """Read the study's training rows for a champion. Refuse them if they lack its columns."""
    lead = "the champion has no summary of its rows, as it is private or from an earlier version"
    if not (home / layout.TRAIN).is_file():
        raise EtabliError(f"{lead}. Restore the study's rows with `dvc checkout`.")
    schema, present = stored.plan.table, Plan.load(home).table.columns
    needed = schema.with_sources([*stored.plan.features, *filter(None, [stored.plan.group])])
    if absent := [
        n for n in needed if n not in present or present[n].type != schema.columns[n].type
    ]:
        raise EtabliError(
            f"{lead}, and the study's rows no longer have its {listing(absent, 5)}. "
            "Use --model best, or promote a newer model."
        )
    return read_rows(home / layout.TRAIN)
