"""Removal of unneeded data values from a schema, before it is stored with a model."""

from collections.abc import Collection

from etabli.data.schema import Column, Schema
from etabli.data.tables.columns.labels import label_key

# A column with more categories than this holds names or keys, even if a feature is derived from it.
MOST_SOURCE_LABELS = 50


def remove_unused_values(
    schema: Schema,
    features: Collection[str],
    sources: Collection[str],
    public: Collection[str] | None,
    query: str = "",
) -> Schema:
    """Return a copy of the schema that keeps only the categories that a model needs.

    Every column keeps its name and type. The categories that stay are those of `features`, those of
    any `sources` (the columns that features are derived from) with few categories, those of
    booleans, and those that the SQL quotes. For a private model, the categories that the user
    stated in `public` stay in place of those of the features and sources.
    """
    sql = " ".join([query, *(column.expression or "" for column in schema.columns.values())])
    stated = {label_key(label) for label in public or ()}

    def is_kept(label: str, name: str, column: Column) -> bool:
        """Return whether the model needs this category of this column."""
        if column.type == "boolean" or "'" + label.replace("'", "''") + "'" in sql:
            return True
        if public is not None:
            return label_key(label) in stated
        return name in features or (name in sources and len(column.labels) <= MOST_SOURCE_LABELS)

    sealed = schema.model_copy(deep=True)
    for name, column in sealed.columns.items():
        labels = [label for label in column.labels if is_kept(label, name, column)]
        column.has_other_labels |= len(labels) < len(column.labels)
        column.labels = labels
        if name not in features and name not in sources:
            column.node_names, column.traits = [], []
    return sealed
