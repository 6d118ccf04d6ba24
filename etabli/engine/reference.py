"""A summary that replaces the training rows when a model is explained, monitored or compared.

It is shared with the model, so it holds no real row: only synthetic background rows, the
distribution of each column that is used, and hashes.
"""

from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from pydantic import BaseModel

from etabli.core import layout
from etabli.core.files import keep_from_git, read_json, write_json
from etabli.core.fingerprints import digest
from etabli.data.learned_rows import LearnedRows
from etabli.data.plan import Plan
from etabli.data.rows import encode_group_column
from etabli.data.stored_table import AnyRows, read_varied_sample
from etabli.data.synthetic_rows import draw_synthetic_rows
from etabli.data.unused_values import MOST_SOURCE_LABELS
from etabli.engine.distributions import CUTS, Distribution
from etabli.engine.selection import Selection
from etabli.settings.declarations import SUPERVISED
from etabli.settings.sections import ColumnType

SUMMARY = layout.REFERENCE / "reference.json"
LEARNED = layout.REFERENCE / "learned_rows.npz"
FILES = (SUMMARY, LEARNED, layout.REFERENCE / ".gitignore")
MOST_CUTS, FEWEST_CUTS = 200_000, 20  # quantiles of all columns together, and of one column
MOST_TARGETS = 20  # the number of targets whose distribution is monitored
DTYPES: dict[str, Any] = {"number": float, "date": "datetime64[us]"}


class OnTest(BaseModel):
    """One model's results on the test rows."""

    headline: list[str] = []
    importance: dict[str, float | None] = {}  # by feature, from the largest down
    scores: dict[str, float | None] = {}
    intervals: dict[str, list[float] | None] = {}
    rows: int = 0
    predictions: dict[str, Distribution] = {}  # by output


class Reference(BaseModel):
    """A summary of the training rows: synthetic background rows and column distributions."""

    of: str = ""  # a digest of the selection that it belongs to
    rows: int
    background: dict[str, list[Any]] = {}
    columns: dict[str, Distribution] = {}
    targets: dict[str, Distribution] = {}
    test: OnTest | None = None  # set only outside the study: its models/ never sees a test label

    @classmethod
    def of_rows(cls, rows: pd.DataFrame, plan: Plan) -> Self:
        """Summarise the rows, as far as the study supports monitoring and explaining."""
        reference = cls(rows=len(rows))
        if plan.watches_drift:
            reference.columns, reference.targets = (
                _summarise_features(rows, plan),
                _summarise_targets(rows, plan),
            )
        if plan.supports("explain"):
            for name, column in draw_synthetic_rows(rows, plan.feature_types).items():
                values = column.astype("str") if column.dtype.kind == "M" else column
                reference.background[str(name)] = (
                    values.astype(object).where(column.notna(), None).tolist()
                )
        return reference

    def background_rows(self, plan: Plan) -> pd.DataFrame:
        """Return the synthetic background rows as a table with the features' types."""
        return pd.DataFrame(
            {
                name: pd.Series(self.background[name], dtype=DTYPES.get(type_, "str"))
                for name, type_ in plan.feature_types.items()
            }
        )

    def of_model(self, plan: Plan, test: OnTest) -> Self:
        """Return a copy with only the columns that one model uses, and with its test results."""
        used = set(plan.table.with_sources(plan.features))
        background = {name: values for name, values in self.background.items() if name in used}
        columns = {
            name: distribution for name, distribution in self.columns.items() if name in used
        }
        return self.model_copy(update={"background": background, "columns": columns, "test": test})

    def save(self, root: Path) -> None:
        """Write the summary under `root`, with the digest of the selection that is there."""
        sealed = self.model_copy(update={"of": digest([root / layout.SELECTION])})
        write_json(root / SUMMARY, sealed.model_dump(), indent=None)

    @classmethod
    def load(cls, root: Path) -> Self | None:
        """Read the summary. Returns None if it is missing, or belongs to another selection."""
        if not (root / SUMMARY).is_file():
            return None
        reference = cls.model_validate(read_json(root / SUMMARY))
        return reference if reference.of == digest([root / layout.SELECTION]) else None


def _summarise_features(rows: pd.DataFrame, plan: Plan) -> dict[str, Distribution]:
    """Return the distribution of each feature, and of each column that one is derived from.

    The id is left out, and so is a source column with too many distinct categories.
    """
    schema, distributions = plan.table, {}
    names = [name for name in schema.with_sources(plan.features) if name not in plan.ids]
    groups = encode_group_column(rows, schema, plan.unit) if plan.unit else None
    cuts = int(np.clip(MOST_CUTS // len(names), FEWEST_CUTS, CUTS))
    for name in names:
        distribution = Distribution.of(
            rows[name], schema.columns[name].held_as, schema.case, groups, cuts
        )
        if name in plan.features or len(distribution.labels) <= MOST_SOURCE_LABELS:
            distributions[name] = distribution
    return distributions


def _summarise_targets(rows: pd.DataFrame, plan: Plan) -> dict[str, Distribution]:
    """Return the distributions of the first targets, or nothing if the task is not supervised."""
    if plan.task not in SUPERVISED:
        return {}
    distributions, values = {}, plan.targets_in(rows)
    groups = encode_group_column(rows, plan.table, plan.unit) if plan.unit else None
    for target in plan.targets[:MOST_TARGETS]:
        column, type_ = values[target.name], "category" if target.classes else "number"
        known = column.notna().to_numpy()
        known_groups = None if groups is None else groups[known]
        distributions[target.name] = Distribution.of(
            column[known], cast(ColumnType, type_), plan.table.case, known_groups
        )
    return distributions


def hash_learned_rows(rows: AnyRows, plan: Plan, is_refit: bool, study: Path) -> LearnedRows:
    """Hash the rows that the models were trained on, so that they can be recognised later."""
    files = [layout.TRAIN, *([layout.TEST_FEATURES] if is_refit else [])]
    return LearnedRows.of(rows, plan, digest(study / file for file in files))


def write_reference(selection: Selection, rows: AnyRows, study: Path) -> None:
    """Write the summary and hashes of the `rows` that the selected models were trained on.

    Earlier files are removed first. If every model is private, no summary or hash is written.
    """
    root = study / layout.REFIT if selection.refit else study
    for file in FILES:
        (root / file).unlink(missing_ok=True)
    keep_from_git(root / layout.REFERENCE)
    choices, plan = selection.models.values(), selection.plan
    if all(choice.privacy for choice in choices):
        return
    if plan.task in SUPERVISED:
        hash_learned_rows(rows, plan, bool(selection.refit), study).save(root / LEARNED)
    plan = plan.with_features(name for choice in choices for name in choice.inputs or [])
    Reference.of_rows(read_varied_sample(rows), plan).save(root)
