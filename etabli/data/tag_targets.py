"""A target whose cells list labels, as one yes-or-no target for each label."""

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.schema import Schema
from etabli.data.tables.columns.labels import label_key, sorted_labels, usual_spellings
from etabli.data.tables.columns.tags import listed_in

ANSWERS = ["0", "1"]  # the classes of each: a row lacks the tag, or has it


def each_tag(table: pd.DataFrame, schema: Schema) -> pd.Series:
    """A row for each tag, indexed by the position of its cell."""
    cells = table[schema.targets[0]].reset_index(drop=True).dropna()
    lists = {cell: _tags_of(cell, schema.tags) for cell in cells.unique()}
    tags = cells.astype(object).map(lists).explode().astype("str")
    return tags[tags.notna() & (tags != "")]


def _tags_of(cell: str, separator: str | None) -> list[str]:
    items = list(listed_in(cell))
    return [tag.strip() for tag in (cell.split(separator) if items == [cell] else items)]


def tags_in(table: pd.DataFrame, schema: Schema) -> list[str]:
    return sorted_labels(usual_spellings(each_tag(table, schema), schema.case).values())


def other_tags(table: pd.DataFrame, schema: Schema, tags: list[str]) -> list[str]:
    keys = {label_key(tag, schema.case) for tag in tags}
    return [tag for tag in tags_in(table, schema) if label_key(tag, schema.case) not in keys]


def as_targets(table: pd.DataFrame, schema: Schema, tags: list[str]) -> pd.DataFrame:
    """A column for each of these tags. A missing cell leaves them all unknown."""
    found = each_tag(table, schema)
    places = {label_key(tag, schema.case): place for place, tag in enumerate(tags)}
    columns = found.map({t: places.get(label_key(t, schema.case), -1) for t in found.unique()})
    codes = np.zeros((len(table), len(tags) + 1), np.int8)  # the last takes the other tags
    codes[found.index.to_numpy(int), columns.to_numpy(int)] = 1
    codes[table[schema.targets[0]].isna().to_numpy()] = -1
    answers = {tag: pd.Categorical.from_codes(codes[:, n], ANSWERS) for n, tag in enumerate(tags)}
    return pd.DataFrame(answers, table.index)


def labels_in(table: pd.DataFrame, schema: Schema, most_tags: int) -> pd.DataFrame:
    """A column for each target, or for each tag that any of these rows has."""
    if not schema.tags:
        return table[schema.targets]
    if not 2 <= len(tags := tags_in(table, schema)) <= most_tags:
        way = " Or raise data.limits.classes." if len(tags) > 2 else ""
        raise EtabliError(
            f"data.tags: split at {schema.tags!r}, {schema.targets[0]!r} holds "
            f"{counted(len(tags), 'label')} ({listing(tags, 5)}), and there must be 2 to "
            f"{most_tags:,}. Check the separator.{way}"
        )
    return as_targets(table, schema, tags)
