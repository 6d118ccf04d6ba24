"""Types whose cells seldom repeat. Where a column is summed up, their sizes stand for them."""

import pandas as pd

from etabli.data.graphs.structure import STRUCTURES, structure_of

# What the size of each counts.
FREE_FORM = {
    "text": "characters",
    "graph": "nodes",
    "tree": "nodes",
    "molecule": "atoms",
    "node": "neighbours",
}
UNREADABLE = ("graph", "node")  # whose cells say nothing to a person


def sizes_of(column: pd.Series, type_: str) -> pd.Series:
    """A column of any other type stays as it is."""
    if type_ == "node":
        from etabli.data.nodes.network import degrees_of

        return degrees_of(column)
    if type_ in STRUCTURES:
        return structure_of(type_).sizes(column)
    return column.str.len().astype(float) if type_ == "text" else column
