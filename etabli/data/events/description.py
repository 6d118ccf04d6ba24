"""The recipe of a table of events. A model keeps it, to build the same table later."""

from typing import Self

from pydantic import BaseModel

from etabli.data.schema import Schema


class Aggregate(BaseModel):
    """One column of the table: a SQL aggregate over an entity's events in one log."""

    name: str
    log: str
    sql: str
    # If set, the events are first reduced to one row for each value of this expression, with the
    # time of its latest event. Counting those rows counts distinct values, for all windows at once.
    per: str | None = None
    grows: bool = False  # whether it rises as the log gets longer, which is no drift


class EventTable(BaseModel):
    """The question of data.events, with its names resolved and its features listed."""

    entity: str
    logs: dict[str, str]  # each log's time column; the main log comes first
    cutoffs: str | list[str]
    horizon: str
    active: str | None = None
    where: str | None = None
    label: Aggregate
    features: list[Aggregate] = []
    # For each table with one row for each entity, the table's columns and their names here.
    attributes: dict[str, dict[str, str]] = {}
    ages: list[str] = []  # the attributes that are dates, and become days before the cut-off
    start: str = ""  # the day on which the main log began in training
    first_cutoff: str = ""

    @classmethod
    def of(cls, schema: Schema) -> Self | None:
        """Return the recipe in a schema's details, or None if the table was not built so."""
        recipe = schema.details.get("events") if schema.modality == "table" else None
        return cls.model_validate(recipe) if recipe else None

    @property
    def main(self) -> str:
        """Return the name of the log that says which entities get a row."""
        return next(iter(self.logs))

    @property
    def computed(self) -> list[str]:
        """List the columns that are computed from the events, including the label."""
        return [aggregate.name for aggregate in (*self.features, self.label)]

    @property
    def growing(self) -> list[str]:
        """List the features that rise as time goes on."""
        return [*(feature.name for feature in self.features if feature.grows), *self.ages]


def quote(name: str) -> str:
    """Return a name as SQL writes an identifier."""
    return '"' + name.replace('"', '""') + '"'
