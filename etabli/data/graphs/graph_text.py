"""One graph as text: GraphML, GML or node-link JSON. A typed cell is the last of these."""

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
GML_START = re.compile(r"\bgraph\s*\[")  # where others leave unsaid that edges may repeat
ENDS = ("source", "target")
Record = dict[str, Any]


def parse(text: str) -> Graph:
    try:
        graph = _of_record(json.loads(text) if text.lstrip()[:1] == "{" else _record(text))
    except BrokenError:
        raise
    except Exception as error:  # each parser has faults of its own, RecursionError among them
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise BrokenError(cause) from None
    if not graph.size:
        raise BrokenError("it has no node")
    return graph


def _record(text: str) -> Record:
    import networkx

    with warnings.catch_warnings(action="ignore"):  # of attributes with no stated type
        if text.lstrip().startswith("<"):
            graph = networkx.parse_graphml(text.lstrip())
            if len(graph) > len(re.findall(r"<(?:\w+:)?node[\s/>]", text)):
                raise BrokenError("an edge leads to a node that it does not list")
            for _, own in graph.nodes(data=True):
                own.update(graph.graph.get("node_default", {}) | own)
            for *_, own in graph.edges(data=True):
                own.update(graph.graph.get("edge_default", {}) | own)
        else:
            graph = networkx.parse_gml(GML_START.sub(r"\g<0> multigraph 1 ", text, 1), label=None)
    return dict(networkx.node_link_data(graph, edges="edges"))


def _of_record(record: Record) -> Graph:
    nodes, edges = record["nodes"], record["links"] if "links" in record else record["edges"]
    # D3 writes no ids, and names a node by its place.
    names = [json.dumps(node.get("id", place)).strip('"') for place, node in enumerate(nodes)]
    if len(places := {name: place for place, name in enumerate(names)}) < len(nodes):
        raise BrokenError("two nodes have one id")
    if not all(end in edge for edge in edges for end in ENDS):
        raise BrokenError("an edge has no source, or no target")
    ends = [json.dumps(edge[end]).strip('"') for edge in edges for end in ENDS]
    for name in (name for name in ends if name not in places):
        raise BrokenError(f"an edge leads to {name!r}, which is no node")
    return Graph.of(
        len(nodes),
        [places[name] for name in ends],
        _attributes(nodes, ("id",)),
        _attributes(edges, (*ENDS, "id", "key")),
        bool(record.get("directed")),
    )


def _attributes(records: list[Record], skipped: tuple[str, ...]) -> Attributes:
    found: Attributes = {}
    for place, record in enumerate(records):
        for name, value in _flat(one for one in record.items() if one[0] not in skipped):
            if name not in found:
                found[name] = [None] * len(records)
            found[name][place] = value
    return found


def _flat(pairs: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, str | float]]:
    """Texts and numbers. A list is one attribute for each place; a record only says how to draw."""
    for name, value in pairs:
        if isinstance(value, list | tuple):
            yield from _flat((f"{name}_{place}", one) for place, one in enumerate(value, 1))
        elif isinstance(value, str | bool):
            if text := tidy(value) if isinstance(value, str) else str(value).lower():
                yield name, text
        elif isinstance(value, int | float) and math.isfinite(value):
            yield name, int(value) if value % 1 == 0 else value


def written(graph: Graph) -> str:
    def records(heads: list[Record], attributes: Attributes) -> list[Record]:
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
