"""What the models are to learn, as settled from the training rows."""

from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, model_validator

from etabli.compatibility.old_records import current_plan
from etabli.core import layout
from etabli.core.files import read_json, write_json
from etabli.data.modality import Modality, modality_of
from etabli.data.ranges import Ranges
from etabli.data.rows import Rows, group_codes
from etabli.data.schema import Schema
from etabli.settings.sections import ColumnType, TaskName


class TargetColumn(BaseModel):
    name: str
    classes: list[str] = []
    positive: str | None = None  # only with two classes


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
    ranges: Ranges = {}  # of the training rows
    identifiers: list[str] = []  # which a generator numbers afresh

    _from_earlier_formats = model_validator(mode="before")(current_plan)

    @property
    def modality(self) -> Modality:
        return modality_of(self.table)

    @property
    def inputs(self) -> list[str]:
        """The columns that a new row must have."""
        needed = self.table.with_sources(self.features)
        return [name for name in needed if not self.table.columns[name].expression]

    @property
    def column_types(self) -> dict[str, ColumnType]:
        """The inputs' types as the user knows them."""
        return {name: self.table.columns[name].type for name in self.inputs}

    @property
    def feature_types(self) -> dict[str, ColumnType]:
        return {name: self.table.columns[name].held_as for name in self.features}

    @property
    def classes(self) -> dict[str, list[str]]:
        return {target.name: target.classes for target in self.targets if target.classes}

    @property
    def target(self) -> TargetColumn:
        """For what takes one column only."""
        (target,) = self.targets
        return target

    @property
    def shown_columns(self) -> list[str]:
        """Those by which a person would know a row."""
        shown = self.modality.shown_columns(self.features)
        return list(dict.fromkeys([self.id, *shown] if self.id else shown))

    def rows(self, table: pd.DataFrame) -> Rows:
        """Give each of a dataset's columns its role."""
        return Rows(
            table[self.features],
            table[self.table.targets],
            table.drop(columns=[*self.features, *self.table.targets]),
            weights=np.asarray(table[self.weight], float) if self.weight else None,
            groups=group_codes(table[self.group]) if self.group else None,
            times=np.asarray(table[self.time]) if self.time else None,
        )

    def save(self) -> None:
        write_json(layout.PLAN, self.model_dump())

    @classmethod
    def load(cls, study: Path = Path()) -> Self:
        return cls.model_validate(read_json(study / layout.PLAN))
