"""The plan: the task, features and targets of the models, decided from the training rows."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, model_validator

from etabli.compatibility.old_records import upgrade_plan
from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.files import read_json, write_json
from etabli.data.modality import Modality, make_modality
from etabli.data.ranges import Ranges
from etabli.data.rows import Rows, encode_group_column
from etabli.data.schema import Schema
from etabli.data.stored_table import AnyRows, StoredTable, in_memory
from etabli.data.tag_targets import binarise_tags
from etabli.settings.declarations import SUPERVISED
from etabli.settings.sections import ColumnType, TaskName
from etabli.settings.support import is_supported, require_support


class TargetColumn(BaseModel):
    """One target to predict, with its classes if it is a classification target."""

    name: str
    classes: list[str] = []
    positive: str | None = None  # The positive class. It is set only if there are two classes.

    @property
    def width(self) -> int:
        """Return the number of model outputs for it: one per class, or one for a number."""
        return len(self.classes) or 1


class Plan(BaseModel):
    """The task of a study, the schema of its data, and the role of each column."""

    format: int = layout.FORMAT
    task: TaskName
    table: Schema
    features: list[str]
    targets: list[TargetColumn] = []
    group: str | None = None
    time: str | None = None
    id: str | None = None
    further_ids: list[str] = []  # If data.id has several columns, those after the first.
    gap: str | float | None = None  # The value of split.gap.
    last_time: str | None = None  # With a gap, the time of the study's latest labelled row.
    # The features that a query computes from what is not known yet, each with its explanation.
    future_features: dict[str, str] = {}
    weight: str | None = None
    exposure: str | None = None  # The column that predictions are proportional to.
    where: str | None = None  # The value of data.where when the model was trained.
    ranges: Ranges = {}  # The range of each number and date in the training rows.
    identifiers: list[str] = []  # Identifier columns, which a generator fills with 1, 2, 3...

    _from_earlier_formats = model_validator(mode="before")(upgrade_plan)

    @property
    def modality(self) -> Modality:
        """Return the modality of the data."""
        return make_modality(self.table)

    @property
    def ids(self) -> list[str]:
        """List the columns of data.id."""
        return [self.id, *self.further_ids] if self.id else []

    @property
    def entity(self) -> str | None:
        """Return the id that recurs at several times, if the rows are snapshots of entities."""
        others = [name for name in self.ids if name != self.time]
        return others[0] if len(others) == 1 and (self.gap or self.time in self.ids) else None

    @property
    def unit(self) -> str | None:
        """Return the column whose rows are alike, and are therefore resampled together."""
        return self.group or self.entity

    @property
    def watches_drift(self) -> bool:
        """Whether `monitor` compares new rows with the training rows, and not only scores them."""
        return self.supports("monitor") and self.supports("predict")

    def supports(self, feature: str) -> bool:
        """Return whether this task and modality support the named setting or operation."""
        return is_supported(feature, self.task, self.table.modality)

    def require(self, operation: str) -> None:
        """Refuse an operation that this task, or this kind of data, does not support."""
        require_support(operation, self.task, self.table.modality)

    @property
    def carried_columns(self) -> list[str]:
        """List the columns whose rows are stored with every model, such as a series' history."""
        return self.modality.carried_columns(self.features)

    @property
    def inputs(self) -> list[str]:
        """List the columns that a new row must have."""
        return self.table.read_for(self.features)

    @property
    def column_types(self) -> dict[str, ColumnType]:
        """Return the type of each input column as the user knows it, such as `duration`."""
        return {name: self.table.columns[name].type for name in self.inputs}

    @property
    def feature_types(self) -> dict[str, ColumnType]:
        """Return the type of each feature once it is read, so a duration is a `number`."""
        return {name: self.table.columns[name].held_as for name in self.features}

    @property
    def booleans(self) -> list[str]:
        """List the boolean columns of the schema."""
        return [name for name, column in self.table.columns.items() if column.type == "boolean"]

    @property
    def classes(self) -> dict[str, list[str]]:
        """Return the classes of each target column that has any. A multi-label target has none."""
        targets = [] if self.table.tags else self.targets
        return {target.name: target.classes for target in targets if target.classes}

    @property
    def has_several_targets(self) -> bool:
        return len(self.targets) > 1

    def of_target(self, index: int) -> Self:
        """Return a copy of the plan that has only the target at `index`."""
        return self.model_copy(update={"targets": [self.targets[index]]})

    def outputs_of(self, index: int) -> Any:
        """Return the NumPy index that selects one target's part of a model's outputs.

        The selected part has the shape that the outputs would have if this were the only target.
        """
        if not self.has_several_targets:
            return ...
        start, target = sum(earlier.width for earlier in self.targets[:index]), self.targets[index]
        return np.s_[..., start : start + target.width] if target.classes else np.s_[..., start]

    @property
    def target(self) -> TargetColumn:
        """Return the only target. Raise ValueError if there are none or several."""
        (target,) = self.targets
        return target

    @property
    def learned_target(self) -> TargetColumn:
        """Return the target that a model predicts, or a stand-in for an unsupervised score."""
        return self.target if self.task in SUPERVISED else TargetColumn(name="the score")

    @property
    def shown_columns(self) -> list[str]:
        """List the columns to display so that a person can recognise a row, with the id first."""
        shown = self.modality.shown_columns(self.features)
        return list(dict.fromkeys([*self.ids, *shown]))

    def targets_in(self, table: AnyRows) -> pd.DataFrame:
        """Return the target columns of a table. A multi-label target gives one column per tag."""
        if self.table.tags:
            return binarise_tags(table, self.table, [target.name for target in self.targets])
        if isinstance(table, StoredTable):
            return in_memory(table[self.table.targets])
        return table.reindex(columns=self.table.targets)

    def rows(self, table: AnyRows) -> Rows:
        """Sort a table's columns into features, targets, weights, groups, times and others."""
        return Rows(
            table[self.features],
            self.targets_in(table),
            table.drop(columns=[*self.features, *([] if self.table.tags else self.table.targets)]),
            weights=np.asarray(table[self.weight], float) if self.weight else None,
            groups=encode_group_column(table, self.table, self.unit) if self.unit else None,
            times=np.asarray(table[self.time]) if self.time else None,
        )

    def with_features(self, more: Iterable[str]) -> Self:
        """Return a copy of the plan with these features added."""
        return self.model_copy(update={"features": list(dict.fromkeys([*self.features, *more]))})

    def without_features(self, names: Iterable[str], key: str = "ignore") -> Self:
        """Return a copy of the plan without these columns, or the indicators of their codes."""
        dropped = {self.table.column(name, key) for name in names}
        dropped |= {name for name, source in self.table.indicators.items() if source in dropped}
        if not (kept := [name for name in self.features if name not in dropped]) and dropped:
            raise EtabliError(f"{key}: this leaves no column to learn from.")
        return self.model_copy(update={"features": kept})

    def sealed(self, public: Collection[str] | None = None) -> Self:
        """Return a copy of the plan without the data values that its models do not need.

        For a private model, `public` lists the only categories that may stay.
        """
        return self.model_copy(update={"table": self.modality.sealed_schema(self.features, public)})

    def save(self, study: Path) -> None:
        """Write the plan into the study folder, as JSON."""
        write_json(study / layout.PLAN, self.model_dump())

    @classmethod
    def load(cls, study: Path) -> Self:
        """Read the plan that was saved in the study folder."""
        return cls.model_validate(read_json(study / layout.PLAN))
