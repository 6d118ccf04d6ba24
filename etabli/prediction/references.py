"""A model's reference or, for a model that has none, one that is worked out from a study's rows."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.core.errors import EtabliError, listing
from etabli.core.files import plain, read_json
from etabli.data.dataset import read_rows, read_test_rows
from etabli.data.plan import Plan
from etabli.engine.distributions import Distribution
from etabli.engine.reference import OnTest, Reference
from etabli.engine.trained import PREDICTIONS, Trained
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import ColumnType


def reference_of(stored: StoredModel, with_test: bool = True) -> Reference:
    """Return the model's own. A private model, or one of format 1 or 2, needs its study's rows."""
    reference = stored.reference
    # An anomaly detector, or a model of a set of graphs, may be from before it had one.
    if not reference or (not reference.background and stored.plan.supports("explain")):
        rows = _rows_at_home(stored, stored.home) if stored.home else stored.learned_rows()
        reference = Reference.of_rows(rows, stored.plan)
    return (
        reference.of_model(stored.plan, reference.test or _on_test(stored))
        if with_test
        else reference
    )


def telling_predictions(stored: StoredModel, outputs: np.ndarray) -> dict[str, pd.Series]:
    """Pick the outputs that are monitored: a positive class's probability, or the prediction."""
    plan, answers = stored.plan, stored.answers(outputs)
    names = [
        f"{'probability' if one.positive else 'prediction'}_{one.name}" for one in plan.targets
    ]
    if not plan.has_several_targets:
        positive = plan.learned_target.positive
        names = ["prediction" if positive is None else f"probability_{positive}"]
    columns = {name: pd.Series(answers[name]) for name in names if name in answers}
    # In single precision: a batch may sway the last digits, and equal predictions must stay equal.
    return {
        name: column.astype(np.float32).astype(float) if column.dtype.kind == "f" else column
        for name, column in columns.items()
    }


def _on_test(stored: StoredModel) -> OnTest:
    """Gather what the study's results say of the model, if they are here and are of this model."""
    found, scored = OnTest(), stored.as_scored()
    if not scored or not stored.plan.supports("monitor"):
        return found
    files = (stored.study / layout.LEADERBOARD, stored.study / layout.TABLES)
    results: list[dict[str, Any]] = [read_json(file) if file.is_file() else {} for file in files]
    board, tables = results
    entry = board.get("models", {}).get(stored.name, {})
    if entry.get("validation") == plain(scored.choice.validation):
        found.headline, found.scores = board["headline"], entry["test"]
        found.intervals, found.rows = entry.get("interval", {}), board["rows"]["test"]
        found.importance = (tables.get("importance") or {}).get("columns", {})
    study, plan = stored.home or stored.study, stored.plan
    if (outputs := _test_outputs(scored)) is not None and len(outputs):
        has_groups = plan.group and (study / layout.TEST_LABELS).is_file()
        groups = plan.rows(read_test_rows(study)).groups if has_groups else None
        for name, column in telling_predictions(scored, outputs).items():
            type_: ColumnType = "number" if column.dtype.kind == "f" else "category"
            found.predictions[name] = Distribution.of(column, type_, "keep", groups)
    return found


def _test_outputs(scored: StoredModel) -> np.ndarray | None:
    """Return the outputs that were saved in training. A champion is asked about today's test."""
    if scored.home:
        rows = read_test_rows(scored.home)[scored.plan.features]
        return scored.outputs(rows) if len(rows) else None
    if not all((scored.folder_of(member) / PREDICTIONS).is_file() for member in scored.members):
        return None
    trained = {member: Trained.load(member, scored.folder) for member in scored.members}
    if not all("test" in member.predictions for member in trained.values()):
        return None
    if len(trained) == 1:  # whose outputs need not be numbers
        return next(iter(trained.values())).predictions["test"]
    return scored.selection.saved(scored.name, trained, "test")


def _rows_at_home(stored: StoredModel, home: Path) -> pd.DataFrame:
    """Read the study's training rows, if they have the champion's columns."""
    lead = "the champion keeps nothing of its rows, as it is private or from an earlier version"
    if not (home / layout.TRAIN).is_file():
        raise EtabliError(f"{lead}. Restore the study's with `dvc checkout`.")
    own, present = stored.plan.table, Plan.load(home).table.columns
    needed = own.with_sources([*stored.plan.features, *filter(None, [stored.plan.group])])
    if absent := [n for n in needed if n not in present or present[n].type != own.columns[n].type]:
        raise EtabliError(
            f"{lead}, and the study's rows no longer have its {listing(absent, 5)}. "
            "Use --model best, or promote a newer model."
        )
    return read_rows(home / layout.TRAIN)
