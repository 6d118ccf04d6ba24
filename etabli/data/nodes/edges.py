"""A table of edges, whose first two columns hold the ids of nodes."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.nodes.network import linked
from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.readers.reader import read_table
from etabli.data.tables.readers.table import as_text, from_frame, name_key, text_column
from etabli.settings.sections import ReadOptions

NAMES_OF_ENDS = [("source", "target"), ("from", "to"), ("src", "dst")]


def read_edges(source: Any, options: ReadOptions) -> tuple[pd.DataFrame, list[str]]:
    """From a file, a DataFrame or pairs. A header stays as a row: only the ids can tell it."""
    if isinstance(source, Path):
        own = {"header": False, "encoding": options.encoding, "limits": options.limits}
        table = read_table(source, ReadOptions.model_validate(own))
    else:
        table = from_frame(pd.DataFrame(source))
    if (width := table.cells.shape[1]) < 2:
        raise EtabliError("an edge needs two columns: the ids of the nodes that it joins.")
    names = list(map(as_text, table.cells if table.has_header else table.cells.iloc[0]))
    ends, notes = _ends(names), list(table.notes)
    if width > 2:
        shown = " and ".join(f"{at + 1} ({names[at][:20]!r})" for at in ends)
        notes.append(f"Only its columns {shown} are read: edges have no weight or kind.")
    return table.cells.iloc[:, ends].set_axis([0, 1], axis=1), notes


def _ends(names: list[str]) -> list[int]:
    """The first two columns, unless the header says otherwise or the first is pandas' index."""
    keys = list(map(name_key, names))
    for pair in (pair for pair in NAMES_OF_ENDS if set(pair) <= set(keys)):
        return list(map(keys.index, pair))
    return [1, 2] if len(keys) > 2 and keys[0] in ("", "unnamed:0") else [0, 1]


def places_of(cells: pd.Series, ids: pd.Index) -> np.ndarray:
    """-1 for a stranger. 7 and 7.0 are one node, and a and A are two."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    texts = pd.Index(distinct if cells.dtype == "str" else text_column(distinct)).fillna("")
    if (is_stranger := (places := ids.get_indexer(texts)) < 0).any():
        by_key = {label_key(one, "keep"): place for place, one in enumerate(ids)}
        places[is_stranger] = [by_key.get(label_key(one, "keep"), -1) for one in texts[is_stranger]]
    return np.asarray(places[codes])


def edges_among(pairs: pd.DataFrame, ids: pd.Index, may_have_header: bool) -> tuple[Any, list[str]]:
    """The matrix, and a sentence on each sort of edge that is not in it."""
    ends = np.column_stack([places_of(pairs[side], ids) for side in pairs])
    if may_have_header and (ends[:1] < 0).all():
        pairs, ends = pairs[1:], ends[1:]
    is_stray = (ends < 0).any(axis=1)
    strangers = listing(
        repr(one) if one != "" else "a blank"
        for one in pd.unique(pairs.to_numpy(object)[ends < 0][:1_000])[:3]
    )
    if is_stray.all() and len(ends):
        raise EtabliError(
            f"no edge joins two known nodes. Its ends should be values of data.id, "
            f"such as {ids[0]!r}, and are {strangers}."
        )
    is_loop = ~is_stray & (ends[:, 0] == ends[:, 1])
    is_repeat = ~is_stray & ~is_loop & pd.DataFrame(np.sort(ends)).duplicated().to_numpy()
    notes = [
        f"Left out {counted(int(found.sum()), noun)}{what}, first on line {pairs.index[found][0]}."
        for found, noun, what in (
            (is_stray, "edge", f" to an unknown node, such as {strangers}"),
            (is_loop, "loop", " from a node to itself"),
            (is_repeat, "repeat", " of an edge, in either direction"),
        )
        if found.any()
    ]
    return linked(len(ids), ends[~is_stray & ~is_loop]), notes
