"""Taking out of a schema every value that a model has no use for, before a model keeps it."""

from collections.abc import Collection

from etabli.data.schema import Column, Schema
from etabli.data.tables.columns.labels import label_key

# A column with more labels than this holds names or keys, even if SQL makes a feature of it.
MOST_SOURCE_LABELS = 50


def without_unused_values(
    schema: Schema,
    features: Collection[str],
    sources: Collection[str],
    public: Collection[str] | None,
    query: str = "",
) -> Schema:
    """Keep each column's name and type, and only the labels that a model needs.

    Those are the labels of its features, of the small categories among the `sources` that
    features are made of, and those that its SQL spells out. For a private model, `public` has the
    categories that the user stated, and no other label stays.
    """
    sql = " ".join([query, *(column.expression or "" for column in schema.columns.values())])
    stated = {label_key(label) for label in public or ()}

    def is_kept(label: str, name: str, column: Column) -> bool:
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
