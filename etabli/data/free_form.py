"""Column types whose cells seldom repeat, so that summaries describe their sizes instead."""

import pandas as pd

from etabli.data.graphs.structure import STRUCTURES, get_structure

# For each free-form type, the unit in which the size of a cell is measured.
FREE_FORM = {
    "text": "characters",
    "graph": "nodes",
    "tree": "nodes",
    "molecule": "atoms",
    "node": "neighbours",
}
UNREADABLE = ("graph", "node")  # The cells of these types mean nothing to a person.


def measure_cell_sizes(column: pd.Series, type_: str) -> pd.Series:
    """Return the size of each cell of a free-form column, and any other column unchanged."""
    if type_ == "node":
        from etabli.data.nodes.network import get_node_degrees

        return get_node_degrees(column)
    if type_ in STRUCTURES:
        return get_structure(type_).sizes(column)
    return column.str.len().astype(float) if type_ == "text" else column
