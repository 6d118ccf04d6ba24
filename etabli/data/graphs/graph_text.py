"""The text formats of one graph: GraphML, GML and node-link JSON.

A typed cell always holds node-link JSON.
"""

import json
import math
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from etabli.data.graphs.graph import Attributes, Graph
from etabli.data.graphs.structure import BrokenError
from etabli.data.tables.readers.table import tidy

SUFFIXES = (".graphml", ".gml", ".json")
START = r'(?s)\s*(<\?xml.*<graphml|<graphml|\{.*"nodes"\s*:|.{0,300}\bgraph\s*\[)'
# "multigraph 1" is inserted here, because other programs write parallel edges without declaring it.
GML_START = re.compile(r"\bgraph\s*\[")
ENDS = ("source", "target")
Record = dict[str, Any]


def parse(text: str) -> Graph:
    """Parse GraphML, GML or node-link JSON. Raise BrokenError if it is invalid or empty."""
    try:
        graph = _build_graph(
            json.loads(text) if text.lstrip()[:1] == "{" else _parse_with_networkx(text)
        )
    except BrokenError:
        raise
    except Exception as error:  # each parser raises its own errors, even RecursionError
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise BrokenError(cause) from None
    if not graph.size:
        raise BrokenError("it has no nodes")
    return graph


def _parse_with_networkx(text: str) -> Record:
    """Parse GraphML or GML with NetworkX, and return the graph as a node-link record."""
    import networkx

    with warnings.catch_warnings(action="ignore"):  # NetworkX warns about untyped attributes
        if text.lstrip().startswith("<"):
            graph = networkx.parse_graphml(text.lstrip())
            if len(graph) > len(re.findall(r"<(?:\w+:)?node[\s/>]", text)):
                raise BrokenError("an edge leads to a node that it does not list")
            for _, attributes in graph.nodes(data=True):
                attributes.update(graph.graph.get("node_default", {}) | attributes)
            for *_, attributes in graph.edges(data=True):
                attributes.update(graph.graph.get("edge_default", {}) | attributes)
        else:
            graph = networkx.parse_gml(GML_START.sub(r"\g<0> multigraph 1 ", text, 1), label=None)
    return dict(networkx.node_link_data(graph, edges="edges"))


def _build_graph(record: Record) -> Graph:
    """Build a graph from a node-link record. Raise BrokenError if its ids are inconsistent."""
    nodes, edges = record["nodes"], record["links"] if "links" in record else record["edges"]
    # D3 writes no ids, and refers to a node by its position in the list.
    names = [json.dumps(node.get("id", index)).strip('"') for index, node in enumerate(nodes)]
    if len(index_of := {name: index for index, name in enumerate(names)}) < len(nodes):
        raise BrokenError("two nodes have the same id")
    if not all(end in edge for edge in edges for end in ENDS):
        raise BrokenError("an edge has no source, or no target")
    ends = [json.dumps(edge[end]).strip('"') for edge in edges for end in ENDS]
    if unknown := [name for name in ends if name not in index_of]:
        raise BrokenError(f"an edge leads to {unknown[0]!r}, which is not one of its nodes")
    return Graph.of(
        len(nodes),
        [index_of[name] for name in ends],
        _collect_attributes(nodes, ("id",)),
        _collect_attributes(edges, (*ENDS, "id", "key")),
        bool(record.get("directed")),
    )


def _collect_attributes(records: list[Record], skipped: tuple[str, ...]) -> Attributes:
    """Collect the records' attributes, apart from `skipped`, into one list per attribute."""
    attributes: Attributes = {}
    for index, record in enumerate(records):
        for name, value in _flatten_attributes(
            pair for pair in record.items() if pair[0] not in skipped
        ):
            if name not in attributes:
                attributes[name] = [None] * len(records)
            attributes[name][index] = value
    return attributes


def _flatten_attributes(pairs: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, str | float]]:
    """Yield the (name, value) pairs whose value is non-empty text or a finite number.

    A list gives one attribute per item, and a boolean becomes text. A nested record is dropped,
    because it only says how to draw the graph.
    """
    for name, value in pairs:
        if isinstance(value, list | tuple):
            yield from _flatten_attributes(
                (f"{name}_{position}", item) for position, item in enumerate(value, 1)
            )
        elif isinstance(value, str | bool):
            if text := tidy(value) if isinstance(value, str) else str(value).lower():
                yield name, text
        elif isinstance(value, int | float) and math.isfinite(value):
            yield name, int(value) if value % 1 == 0 else value


def serialise_graph(graph: Graph) -> str:
    """Return the graph as compact node-link JSON."""

    def records(heads: list[Record], attributes: Attributes) -> list[Record]:
        """Add each attribute's values to these records, leaving out missing values."""
        for name, values in attributes.items():
            for head, value in zip(heads, values, strict=True):
                head |= {} if value is None else {name: value}
        return heads

    ends = [dict(zip(ENDS, pair, strict=True)) for pair in graph.ends.tolist()]
    record = {
        "directed": graph.is_directed,
        "nodes": records([{"id": node} for node in range(graph.size)], graph.nodes),
        "edges": records(ends, graph.edges),
    }
    return json.dumps(record, separators=(",", ":"))
