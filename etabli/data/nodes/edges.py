"""Reading of a table of edges, in which two columns hold the ids of nodes."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.nodes.network import build_adjacency_matrix
from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.readers.reader import read_table
from etabli.data.tables.readers.table import as_text, from_frame, name_key, text_column
from etabli.settings.sections import ReadOptions

NAMES_OF_ENDS = [("source", "target"), ("from", "to"), ("src", "dst")]


def read_edges(source: Any, options: ReadOptions) -> tuple[pd.DataFrame, list[str]]:
    """Return the two columns of node ids from a file, a DataFrame or pairs, and notes.

    A file's header stays as the first row, since only the node ids can show that it is a header.
    """
    if isinstance(source, Path):
        edge_options = {"header": False, "encoding": options.encoding, "limits": options.limits}
        table = read_table(source, ReadOptions.model_validate(edge_options))
    else:
        table = from_frame(pd.DataFrame(source))
    if (width := table.cells.shape[1]) < 2:
        raise EtabliError("an edge needs two columns: the ids of the nodes that it joins.")
    names = list(map(as_text, table.cells if table.has_header else table.cells.iloc[0]))
    ends, notes = _find_end_columns(names), list(table.notes)
    if width > 2:
        shown = " and ".join(f"{position + 1} ({names[position][:20]!r})" for position in ends)
        notes.append(f"Only its columns {shown} are read: edges have no weight or kind.")
    return table.cells.iloc[:, ends].set_axis([0, 1], axis=1), notes


def _find_end_columns(names: list[str]) -> list[int]:
    """Return the positions of the two columns that hold an edge's ends.

    They are the first two, unless the header names others or the first is a pandas index.
    """
    keys = list(map(name_key, names))
    if pairs := [pair for pair in NAMES_OF_ENDS if set(pair) <= set(keys)]:
        return list(map(keys.index, pairs[0]))
    return [1, 2] if len(keys) > 2 and keys[0] in ("", "unnamed:0") else [0, 1]


def locate_nodes(cells: pd.Series, ids: pd.Index) -> np.ndarray:
    """Return the position of each cell in `ids`, or -1 if it is not there.

    7 and 7.0 are the same node, but a and A are different nodes.
    """
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    texts = pd.Index(distinct if cells.dtype == "str" else text_column(distinct)).fillna("")
    if (is_unknown := (positions := ids.get_indexer(texts)) < 0).any():
        by_key = {label_key(id_, "keep"): position for position, id_ in enumerate(ids)}
        positions[is_unknown] = [
            by_key.get(label_key(text, "keep"), -1) for text in texts[is_unknown]
        ]
    return np.asarray(positions[codes])


def build_adjacency_from_ids(
    pairs: pd.DataFrame, ids: pd.Index, may_have_header: bool
) -> tuple[Any, list[str]]:
    """Return the adjacency matrix of the nodes `ids`, and a note on each kind of dropped edge.

    Self-loops, repeats and edges to unknown nodes are dropped. Raise an error if there are edges
    but none joins two known nodes.
    """
    ends = np.column_stack([locate_nodes(pairs[side], ids) for side in pairs])
    if may_have_header and (ends[:1] < 0).all():
        pairs, ends = pairs[1:], ends[1:]
    has_unknown_end = (ends < 0).any(axis=1)
    unknown_ids = listing(
        repr(id_) if id_ != "" else "a blank"
        for id_ in pd.unique(pairs.to_numpy(object)[ends < 0][:1_000])[:3]
    )
    if has_unknown_end.all() and len(ends):
        raise EtabliError(
            f"no edge joins two known nodes. The ends of an edge must be values of data.id, "
            f"such as {ids[0]!r}, but they include {unknown_ids}."
        )
    is_loop = ~has_unknown_end & (ends[:, 0] == ends[:, 1])
    is_repeat = ~has_unknown_end & ~is_loop & pd.DataFrame(np.sort(ends)).duplicated().to_numpy()
    notes = [
        f"Left out {counted(int(mask.sum()), noun)}{detail}, first on line {pairs.index[mask][0]}."
        for mask, noun, detail in (
            (has_unknown_end, "edge", f" to an unknown node, such as {unknown_ids}"),
            (is_loop, "loop", " from a node to itself"),
            (is_repeat, "repeat", " of an edge, in either direction"),
        )
        if mask.any()
    ]
    return build_adjacency_matrix(len(ids), ends[~has_unknown_end & ~is_loop]), notes
