"""What the models are to learn, as settled from the training rows."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from etabli.core import layout
from etabli.core.files import read_json, write_json
from etabli.data.schema import FILE, Schema
from etabli.settings.sections import ColumnType, TaskName


class Plan(BaseModel):
    format: int = layout.FORMAT
    task: TaskName
    table: Schema
    features: list[str]
    classes: list[str] = []
    positive: str | None = None  # only with two classes
    group: str | None = None
    identifiers: list[str] = []  # which a generator numbers afresh

    @property
    def shown(self) -> list[str]:
        """The columns by which a person would know a row."""
        return [FILE] if self.table.media else self.features

    @property
    def feature_types(self) -> dict[str, ColumnType]:
        return {name: self.table.columns[name].type for name in self.features}

    @property
    def target(self) -> str:
        if self.table.target is None:
            raise LookupError("this study has no target")
        return self.table.target

    def save(self) -> None:
        write_json(layout.PLAN, self.model_dump())

    @classmethod
    def load(cls, study: Path = Path()) -> Self:
        return cls.model_validate(read_json(study / layout.PLAN))
