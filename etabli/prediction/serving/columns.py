"""The JSON schema of a model's input columns, with a made-up example."""

from typing import Any

from etabli.data.series.description import Series
from etabli.prediction.stored_model import StoredModel

MOST_LISTED = 200
FEWEST_ROWS_TO_LIST = 10  # a rarer category may be a name, or otherwise single out a row
MEANINGS = {
    "number": "A number",
    "duration": "A duration, in seconds or as text such as 1:30:00",
    "date": "A date or time, such as 2024-03-31",
    "category": "A category",
    "boolean": "One of two values",
    "text": "Free text",
    "tags": "Any number of tags, written as in the training file",
    "array": "The bytes of an image or sound file in base64, or an array of numbers",
    "graph": "A graph in the node-link format",
    "tree": "A tree in brackets",
    "molecule": "A molecule in SMILES",
}
EXAMPLES = {"text": "some words", "molecule": "CCO", "tree": "(a (b) (c))", "date": "2024-03-31"}
MAY_BE_NESTED = ("array", "graph", "tree", "tags")


def list_categories(stored: StoredModel, name: str, fewest_rows: int = 0) -> list[str]:
    """List a column's training categories, the commonest first. A private model lists none."""
    if stored.choice.privacy or not stored.reference or name not in stored.reference.columns:
        return []
    found = stored.reference.columns[name]
    sizes = zip(found.labels, found.counts, strict=False)
    return [label for label, size in sizes if size >= fewest_rows]


def list_series_columns(stored: StoredModel) -> list[str]:
    """List the columns that a forecaster reads from a history or a future."""
    series = Series.of(stored.plan.table)
    wanted = {*series.keys, series.time, series.target, *series.wide, *stored.plan.inputs}
    return [name for name in series.read.columns if name in wanted]


def describe_column(stored: StoredModel, name: str) -> dict[str, Any]:
    """Return the schema of one column, with its type, unit, categories and training range."""
    schema = stored.plan.table
    column = schema.columns.get(name) or Series.of(schema).read.columns[name]
    types = ["number", "string"] + ["boolean"] * (column.held_as not in ("number", "date"))
    types += ["array", "object"] * (column.type in MAY_BE_NESTED)
    words = MEANINGS.get(column.type, "A value") + (f", in {column.unit}." if column.unit else ".")
    facts: dict[str, Any] = {"type": [*types, "null"], "x-type": column.type}
    example: Any = EXAMPLES.get(column.type, 1 if column.held_as == "number" else None)
    if bounds := stored.plan.ranges.get(name):
        low, high = bounds
        is_number = not isinstance(low, str)
        example = float(f"{(float(low) + float(high)) / 2:.3g}") if is_number else example
        example = min(max(example, low), high) if is_number else str(high)[:10]
        words += f" In training it was from {low} to {high}."
        facts["x-training-range"] = bounds
    if categories := list_categories(stored, name, FEWEST_ROWS_TO_LIST)[:MOST_LISTED]:
        words += " One that was not seen in training gets a warning."
        example = categories[0] if column.type != "tags" else None
        facts["anyOf"] = [{"enum": categories}, {"type": facts["type"]}]
    return facts | {"description": words, "examples": [example]}


def describe_row(stored: StoredModel, names: list[str], required: list[str]) -> dict[str, Any]:
    """Return the schema of a row with these columns, and a row of their examples."""
    columns = {name: describe_column(stored, name) for name in names}
    example = {name: columns[name]["examples"][0] for name in required}
    return {"type": "object", "properties": columns, "required": required, "examples": [example]}
