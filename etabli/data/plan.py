"""What the models are to learn, as settled from the training rows."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, model_validator

from etabli.compatibility.old_records import current_plan
from etabli.core import layout
from etabli.core.files import read_json, write_json
from etabli.data.modality import Modality, modality_of
from etabli.data.ranges import Ranges
from etabli.data.rows import Rows, groups_in
from etabli.data.schema import Schema
from etabli.data.tag_targets import as_targets
from etabli.settings.declarations import SUPERVISED
from etabli.settings.sections import ColumnType, TaskName
from etabli.settings.support import is_supported, require_support


class TargetColumn(BaseModel):
    name: str
    classes: list[str] = []
    positive: str | None = None  # only with two classes

    @property
    def width(self) -> int:
        """How many outputs a model gives for it."""
        return len(self.classes) or 1


class Plan(BaseModel):
    format: int = layout.FORMAT
    task: TaskName
    table: Schema
    features: list[str]
    targets: list[TargetColumn] = []
    group: str | None = None
    time: str | None = None
    id: str | None = None
    weight: str | None = None
    where: str | None = None  # data.where, as the model was trained under it
    ranges: Ranges = {}  # of the training rows
    identifiers: list[str] = []  # which a generator numbers afresh

    _from_earlier_formats = model_validator(mode="before")(current_plan)

    @property
    def modality(self) -> Modality:
        return modality_of(self.table)

    def supports(self, feature: str) -> bool:
        return is_supported(feature, self.task, self.table.modality)

    def require(self, operation: str) -> None:
        """Refuse an operation that this task, or this kind of data, does not support."""
        require_support(operation, self.task, self.table.modality)

    @property
    def carried_columns(self) -> list[str]:
        return self.modality.carried_columns(self.features)

    @property
    def inputs(self) -> list[str]:
        """The columns that a new row must have."""
        return self.table.read_for(self.features)

    @property
    def column_types(self) -> dict[str, ColumnType]:
        """The inputs' types as the user knows them."""
        return {name: self.table.columns[name].type for name in self.inputs}

    @property
    def feature_types(self) -> dict[str, ColumnType]:
        return {name: self.table.columns[name].held_as for name in self.features}

    @property
    def booleans(self) -> list[str]:
        return [name for name, column in self.table.columns.items() if column.type == "boolean"]

    @property
    def classes(self) -> dict[str, list[str]]:
        """Of each column that has any."""
        targets = [] if self.table.tags else self.targets
        return {target.name: target.classes for target in targets if target.classes}

    @property
    def has_several_targets(self) -> bool:
        return len(self.targets) > 1

    def of_target(self, index: int) -> Self:
        return self.model_copy(update={"targets": [self.targets[index]]})

    def outputs_of(self, index: int) -> Any:
        """Indexes one target's part of a model's outputs, in the shape that it would have alone."""
        if not self.has_several_targets:
            return ...
        start, own = sum(one.width for one in self.targets[:index]), self.targets[index]
        return np.s_[..., start : start + own.width] if own.classes else np.s_[..., start]

    @property
    def target(self) -> TargetColumn:
        """For what takes one column only."""
        (target,) = self.targets
        return target

    @property
    def learned_target(self) -> TargetColumn:
        """What a model's outputs are of. With no target to learn, that is a score."""
        return self.target if self.task in SUPERVISED else TargetColumn(name="the score")

    @property
    def shown_columns(self) -> list[str]:
        """Those by which a person would know a row."""
        shown = self.modality.shown_columns(self.features)
        return list(dict.fromkeys([self.id, *shown] if self.id else shown))

    def targets_in(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.table.tags:
            return as_targets(table, self.table, [one.name for one in self.targets])
        return table.reindex(columns=self.table.targets)

    def rows(self, table: pd.DataFrame) -> Rows:
        """Give each of a dataset's columns its role."""
        return Rows(
            table[self.features],
            self.targets_in(table),
            table.drop(columns=[*self.features, *([] if self.table.tags else self.table.targets)]),
            weights=np.asarray(table[self.weight], float) if self.weight else None,
            groups=groups_in(table, self.table, self.group) if self.group else None,
            times=np.asarray(table[self.time]) if self.time else None,
        )

    def with_features(self, more: Iterable[str]) -> Self:
        return self.model_copy(update={"features": list(dict.fromkeys([*self.features, *more]))})

    def sealed(self, public: Collection[str] | None = None) -> Self:
        """Return the plan without any value of a column that its models do not use.

        For a private model, `public` has the only labels that may stay.
        """
        return self.model_copy(update={"table": self.modality.sealed_schema(self.features, public)})

    def save(self, study: Path) -> None:
        write_json(study / layout.PLAN, self.model_dump())

    @classmethod
    def load(cls, study: Path) -> Self:
        return cls.model_validate(read_json(study / layout.PLAN))
