"""Conversion of a multi-label target, whose cells list tags, to one binary target per tag."""

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.schema import Schema
from etabli.data.stored_table import in_memory
from etabli.data.tables.columns.labels import label_key, sorted_labels, usual_spellings
from etabli.data.tables.columns.tags import parse_list_cell

ANSWERS = ["0", "1"]  # The classes of each binary target: the tag is absent, or present.


def explode_tags(table: pd.DataFrame, schema: Schema) -> pd.Series:
    """Return one entry per tag in the target column, indexed by the position of its row."""
    cells = table[schema.targets[0]].reset_index(drop=True).dropna()
    lists = {cell: _split_tags(cell, schema.tags) for cell in cells.unique()}
    tags = cells.astype(object).map(lists).explode().astype("str")
    return tags[tags.notna() & (tags != "")]


def _split_tags(cell: str, separator: str | None) -> list[str]:
    """Split a cell into its tags. It is either a written list, or split at the separator."""
    items = list(parse_list_cell(cell))
    return [tag.strip() for tag in (cell.split(separator) if items == [cell] else items)]


def list_target_tags(table: pd.DataFrame, schema: Schema) -> list[str]:
    """Return the sorted distinct tags of the target column, each in its usual spelling."""
    return sorted_labels(usual_spellings(explode_tags(table, schema), schema.case).values())


def find_other_tags(table: pd.DataFrame, schema: Schema, tags: list[str]) -> list[str]:
    """Return the tags of the target column that are not among `tags`."""
    keys = {label_key(tag, schema.case) for tag in tags}
    return [
        tag for tag in list_target_tags(table, schema) if label_key(tag, schema.case) not in keys
    ]


def binarise_tags(table: pd.DataFrame, schema: Schema, tags: list[str]) -> pd.DataFrame:
    """Return a binary column for each of `tags`. Where the target is missing, they all are."""
    row_tags = explode_tags(table, schema)
    position_by_key = {label_key(tag, schema.case): position for position, tag in enumerate(tags)}
    columns = row_tags.map(
        {tag: position_by_key.get(label_key(tag, schema.case), -1) for tag in row_tags.unique()}
    )
    codes = np.zeros((len(table), len(tags) + 1), np.int8)  # The last column is for other tags.
    codes[row_tags.index.to_numpy(int), columns.to_numpy(int)] = 1
    codes[table[schema.targets[0]].isna().to_numpy()] = -1
    targets = {
        tag: pd.Categorical.from_codes(codes[:, position], ANSWERS)
        for position, tag in enumerate(tags)
    }
    return pd.DataFrame(targets, table.index)


def extract_targets(table: pd.DataFrame, schema: Schema, most_tags: int) -> pd.DataFrame:
    """Return the target columns or, for a multi-label target, one binary column per tag.

    Raise an error if there are fewer than 2 tags, or more than `most_tags`.
    """
    if not schema.tags:
        return in_memory(table[schema.targets])
    if not 2 <= len(tags := list_target_tags(table, schema)) <= most_tags:
        advice = " Or raise data.limits.classes." if len(tags) > 2 else ""
        raise EtabliError(
            f"data.tags: split at {schema.tags!r}, {schema.targets[0]!r} holds "
            f"{counted(len(tags), 'label')} ({listing(tags, 5)}), and there must be 2 to "
            f"{most_tags:,}. Check the separator.{advice}"
        )
    return binarise_tags(table, schema, tags)
