"""The modality for a table of nodes with `data.edges`.

Each row gains a column that points to its node in the graph, and so to its neighbours.
"""

import ast
import hashlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, prefix_errors
from etabli.core.fingerprints import digest
from etabli.data.audit.findings import Finding
from etabli.data.audit.useless_columns import find_useless_columns
from etabli.data.dataset import Dataset
from etabli.data.graphs.graph import Graph
from etabli.data.graphs.plain_graphs import lay_out_graph
from etabli.data.graphs.structure import STRUCTURES
from etabli.data.modality import NewRows, Wanted
from etabli.data.nodes.edges import build_adjacency_from_ids, locate_nodes, read_edges
from etabli.data.nodes.network import (
    Network,
    Node,
    StoredNetwork,
    compute_spectral_coordinates,
    resolve_node_cells,
)
from etabli.data.schema import Column, find_column
from etabli.data.tables.columns.writing import format_durations_and_tags
from etabli.data.tables.ingestion import apply_where, build_typed_dataset
from etabli.data.tables.modality import TableModality
from etabli.data.tables.origin import read_origin
from etabli.data.tables.readers.table import Table, as_text, concat_tables, from_frame, unique_names
from etabli.settings.sections import ColumnType, Data, Preprocess, ReadOptions, Split

NEIGHBOURS = "neighbours"
MOST_DRAWN = 40


class NetworkModality(TableModality):
    """The modality in which the rows of a table are the nodes of one graph."""

    @property
    def linking(self) -> str:
        """Return the name of the added column that links each row to its node in the graph."""
        return next(name for name, column in self.schema.columns.items() if column.type == "node")

    @property
    def id(self) -> str:
        """Return the name of the column that holds the node ids."""
        return self.schema.columns[self.linking].sources["id"]

    @property
    def stored(self) -> StoredNetwork:
        """Return the stored graph that the schema refers to."""
        return StoredNetwork.known_as(self.schema.network["digest"])

    @classmethod
    def recognises(cls, path: Path, data: Data) -> bool:
        """Return whether data.edges is set."""
        return bool(data.edges)

    @classmethod
    def read(
        cls,
        paths: list[Path],
        test_path: Path | None,
        data: Data,
        split: Split,
        target_type: ColumnType | None,
    ) -> Dataset:
        """Read the nodes and the edges into a dataset that has the graph as an attachment.

        The graph holds the nodes' features but no target. Nodes with no varying feature get
        spectral coordinates instead.
        """
        # data.where is applied last, since the nodes that it leaves out are still neighbours.
        origin = read_origin(paths, data, target_type)
        dataset = build_typed_dataset(origin, test_path, data, split, target_type)
        rows, schema, source = dataset.rows, dataset.schema, dataset.source
        id_, file = schema.column(data.ids[0], "data.id"), Path(str(data.edges))
        ids = _read_node_ids(rows[id_])
        with prefix_errors(f"data.edges: {file.name}"):
            pairs, notes = read_edges(file, data)
            edges, edge_notes = build_adjacency_from_ids(pairs, ids, may_have_header=True)
            if not edges.nnz:
                raise EtabliError("it has no edge between two nodes.")
        unused = [*schema.targets, id_, *data.ignore, *filter(None, [data.weight])]
        group = split.group and schema.column(split.group, "split.group")
        unused += [group] if group and schema.columns[group].type not in STRUCTURES else []
        features = [name for name in schema.columns if not find_column(name, unused)]
        features = [name for name in features if not schema.columns[name].is_index]
        left_out = _find_useless_features(dataset, features, data)
        features = [
            name for name in features if name not in {finding.column for finding in left_out}
        ]
        has_features = any(rows[name].nunique(dropna=False) > 1 for name in features)
        nodes = rows[schema.with_sources(features)].set_axis(ids.rename(None))
        coordinates = (
            np.zeros((len(ids), 0), "f") if has_features else compute_spectral_coordinates(edges)
        )
        stored = StoredNetwork.holding(Network(nodes, edges, coordinates))

        linking = unique_names([*schema.columns, NEIGHBOURS])[-1]
        schema.columns[linking] = Column(type="node", sources={"id": id_})
        schema.modality, schema.network = "network", {"digest": stored.digest}
        schema.network |= {"nodes": len(ids), "edges": edges.nnz // 2}
        schema.network["left_out"] = list(map(asdict, left_out))
        dataset.rows, dataset.attachments = rows.assign(**{linking: stored.cells()}), [stored]
        source.sha256 = hashlib.sha256((source.sha256 + digest([file])).encode()).hexdigest()
        source.notes += [f"{file.name}: {note}" for note in notes + edge_notes]
        if isolated := int((stored.network.degrees == 0).sum()):
            source.notes.append(f"No edge leads to {counted(isolated, 'node')}.")
        return apply_where(dataset, data)

    @property
    def left_out(self) -> list[Finding]:
        """Return findings on the constant and identifier columns left out of the graph."""
        return [Finding(**finding) for finding in self.schema.network.get("left_out", [])]

    def read_new(self, rows: NewRows, wanted: Wanted, options: ReadOptions) -> Iterable[Table]:
        """Read new rows as a single chunk, since new nodes may be each other's neighbours.

        If the rows give ids but no features, the features are looked up in the stored graph, and an
        unknown id is an error.
        """
        nodes = self.stored.network.nodes
        node_columns = [
            name
            for name in self.schema.read_for(wanted.features)
            if name != self.id and name in nodes
        ]
        table = concat_tables(super().read_new(rows, wanted, options))
        present = list(table.cells)
        if not (id_ := find_column(self.id, present)) or any(
            find_column(name, present) for name in node_columns
        ):
            return [table]
        positions = locate_nodes(table.cells[id_], nodes.index)
        if node_columns and len(unknown_lines := table.cells.index[positions < 0]):
            line = unknown_lines[0]
            raise EtabliError(
                f"line {line}: {as_text(table.cells[id_][line])!r} is not a node of the graph. "
                "To predict for a new node, give its feature columns too."
            )
        known = from_frame(
            format_durations_and_tags(nodes[node_columns].iloc[positions], self.schema)
        ).cells
        return [replace(table, cells=table.cells.join(known.set_axis(table.cells.index)))]

    def completed(
        self, rows: pd.DataFrame, wanted: Collection[str], table: Table, edges: Any
    ) -> tuple[pd.DataFrame, list[str]]:
        """Link new rows to a copy of the graph that includes them, and return them with warnings.

        New edges come from `edges`, and from any column in which the rows list their neighbours.
        """
        rows, notes = super().completed(rows, wanted, table, None)
        original = self.stored.network
        network, positions = _add_rows_to_graph(original, rows, self.id)
        listed = find_column(self.linking, list(table.cells))
        sources = {"edges": edges}
        if listed:
            sources[f"{listed} (a list, or a|b|c)"] = self._read_listed_edges(table, listed)
        for name, source in sources.items():
            if source is None or not (isinstance(source, Path) or len(source)):
                continue
            name = source.name if isinstance(source, Path) else name
            with prefix_errors(name):
                pairs, read_notes = read_edges(source, ReadOptions())
                new_edges, edge_notes = build_adjacency_from_ids(
                    pairs, network.nodes.index, isinstance(source, Path)
                )
            network = replace(network, edges=network.edges.maximum(new_edges))
            notes += [f"{name}: {note}" for note in read_notes + edge_notes]
        if isolated := int((network.degrees[len(original.nodes) :] == 0).sum()):
            notes.append(
                f"No edge leads to {counted(isolated, 'new node')}. Pass their edges with --edges."
            )
        cells = pd.Series(
            [Node(network, position) for position in positions.tolist()], rows.index, object
        )
        return rows.assign(**{self.linking: cells}), notes

    def _read_listed_edges(self, table: Table, name: str) -> list[tuple[Any, Any]]:
        """Return the edges, as pairs of ids, from a column that lists each row's neighbours.

        A request to a served model is a single table, so that is how it gives edges.
        """
        pairs: list[tuple[Any, Any]] = []
        ids = table.cells[find_column(self.id, list(table.cells))]
        for node_id, cell in zip(ids, table.cells[name].map(as_text), strict=True):
            neighbours = cell.split("|")
            with suppress(ValueError, SyntaxError, TypeError):  # A JSON or a Python list.
                neighbours = ast.literal_eval(cell) if cell.startswith("[") else neighbours
            pairs += [
                (as_text(node_id), as_text(neighbour))
                for neighbour in neighbours
                if neighbour != ""
            ]
        return pairs

    def encoder(self, types: dict[str, ColumnType], preprocess: Preprocess) -> Any:
        """Return a NetworkEncoder, or a table's encoder if the linking column is not a feature."""
        from etabli.data.nodes.encoder import NetworkEncoder

        plain = super().encoder(types, preprocess)
        if self.linking not in types:
            return plain
        encoder = NetworkEncoder(**plain.get_params())
        encoder.network = self.stored
        return encoder

    def unlabelled_fate(self) -> str:
        """Return a phrase that says that a node with no target stays in the graph."""
        return "kept in the graph, but not scored"

    def show(self, features: pd.DataFrame, captions: list[str]) -> dict[str, Any]:
        """Return a drawing of each row's neighbourhood, with the captions, for the report."""
        network, positions = resolve_node_cells(features[self.linking])
        return {
            "drawings": [_draw_neighbourhood(network, position) for position in positions],
            "captions": captions,
        }

    def headline(self, rows: int) -> str:
        """Return a line with the numbers of nodes and edges."""
        nodes, edges = (counted(self.schema.network[f"{noun}s"], noun) for noun in ("node", "edge"))
        return f"Data: a graph of {nodes} and {edges}"


def _find_useless_features(dataset: Dataset, features: list[str], data: Data) -> list[Finding]:
    """Return findings on the constant and identifier columns among the features.

    They are found during reading, because every model stores the nodes' remaining columns.
    """
    columns = dataset.schema.columns
    types: dict[str, ColumnType] = {name: columns[name].held_as for name in features}
    stated = {name for name in features if find_column(name, data.types)}
    # Count the edges as a feature, so that an identifier is not kept for being the only column.
    edges = unique_names([*columns, NEIGHBOURS])[-1]
    rows = dataset.rows.assign(**{edges: ""})
    findings, _ = find_useless_columns(rows, types | {edges: "node"}, stated, [], set())
    return [finding for finding in findings if finding.column != edges]


def _read_node_ids(column: pd.Series) -> pd.Index:
    """Return the node ids as text. Raise an error if one is missing or repeated."""
    if len(blank_lines := column.index[column.isna()]):
        raise EtabliError(
            f"data.id: line {blank_lines[0]} has no {column.name}, and every node needs one."
        )
    ids = pd.Index(column.map(as_text), dtype="str")
    if len(repeated := ids[ids.duplicated()]):
        first, second = column.index[ids == repeated[0]][:2]
        raise EtabliError(
            f"data.id: {repeated[0]!r} appears on lines {first} and {second}, but a node must have "
            "only one row. Remove one of the rows, or change its id."
        )
    return ids


def _add_rows_to_graph(
    network: Network, rows: pd.DataFrame, id_: str
) -> tuple[Network, np.ndarray]:
    """Return a copy of the graph that includes these rows, and each row's position in it.

    A known node takes the row's values. Any other row is added as a new node with no edges.
    """
    known, ids = network.nodes, rows[id_].map(as_text)
    positions = locate_nodes(ids, known.index)
    ids = ids.mask(ids == "", "\0" + pd.Series(range(len(ids)), ids.index).astype(str))
    codes, new_ids = pd.factorize(ids[positions < 0])
    positions[positions < 0] = len(known) + codes
    size, shared = len(known) + len(new_ids), [name for name in known if name in rows]
    source_rows = np.arange(size)
    source_rows[positions] = len(known) + np.arange(len(rows))
    nodes = pd.concat([known[shared], rows[shared]]).iloc[source_rows]
    edges = network.edges.copy()
    edges.resize((size, size))
    coordinates = np.pad(network.coordinates, [(0, len(new_ids)), (0, 0)])
    index = known.index.append(pd.Index(new_ids, dtype="str"))
    return Network(nodes.set_axis(index), edges, coordinates), positions


def _draw_neighbourhood(network: Network, position: int) -> dict[str, Any]:
    """Return a drawing of a node and those within two edges of it, up to MOST_DRAWN nodes."""
    rings = [network.within(np.array([position]), steps) for steps in range(3)]
    shown = pd.unique(np.concatenate(rings))[:MOST_DRAWN]
    ends = np.column_stack(network.edges[shown][:, shown].nonzero())
    shades = ["the node", *("a neighbour" if node in rings[1] else "" for node in shown[1:])]
    return lay_out_graph(Graph.of(len(shown), ends, {}, {}), shades)
