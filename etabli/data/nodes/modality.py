"""A table of nodes with `data.edges`. Each row gains a column that leads to its neighbours."""

import ast
import hashlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, located
from etabli.core.fingerprints import digest
from etabli.data.audit.findings import Finding
from etabli.data.audit.useless_columns import useless_columns
from etabli.data.dataset import Dataset
from etabli.data.graphs.graph import Graph
from etabli.data.graphs.plain_graphs import spring_drawing
from etabli.data.graphs.structure import STRUCTURES
from etabli.data.modality import NewRows, Wanted
from etabli.data.nodes.edges import edges_among, places_of, read_edges
from etabli.data.nodes.network import Network, Node, StoredNetwork, nodes_in, spectral_coordinates
from etabli.data.schema import Column, find_column
from etabli.data.tables.columns.writing import as_written
from etabli.data.tables.ingestion import keep_chosen, typed_dataset
from etabli.data.tables.modality import TableModality
from etabli.data.tables.origin import origin_of
from etabli.data.tables.readers.table import Table, as_text, from_frame, joined, unique_names
from etabli.settings.sections import ColumnType, Data, Preprocess, ReadOptions, Split

NEIGHBOURS = "neighbours"
MOST_DRAWN = 40


class NetworkModality(TableModality):
    @property
    def linking(self) -> str:
        return next(name for name, one in self.schema.columns.items() if one.type == "node")

    @property
    def id(self) -> str:
        return self.schema.columns[self.linking].sources["id"]

    @property
    def stored(self) -> StoredNetwork:
        return StoredNetwork.known_as(self.schema.network["digest"])

    @classmethod
    def recognises(cls, path: Path, data: Data) -> bool:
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
        # The nodes that data.where leaves out of the study are still others' neighbours.
        origin = origin_of(paths, data, target_type)
        dataset = typed_dataset(origin, test_path, data, split, target_type)
        rows, schema, source = dataset.rows, dataset.schema, dataset.source
        id_, file = schema.column(str(data.id), "data.id"), Path(str(data.edges))
        ids = _ids(rows[id_])
        with located(f"data.edges: {file.name}"):
            pairs, notes = read_edges(file, data)
            edges, more = edges_among(pairs, ids, may_have_header=True)
            if not edges.nnz:
                raise EtabliError("it has no edge between two nodes.")
        unused = [*schema.targets, id_, *data.ignore, *filter(None, [data.weight])]
        group = split.group and schema.column(split.group, "split.group")
        unused += [group] if group and schema.columns[group].type not in STRUCTURES else []
        features = [n for n in schema.columns if not find_column(n, unused)]
        features = [n for n in features if not schema.columns[n].is_index]
        left_out = _useless(dataset, features, data)
        features = [name for name in features if name not in {one.column for one in left_out}]
        has_features = any(rows[name].nunique(dropna=False) > 1 for name in features)
        nodes = rows[schema.with_sources(features)].set_axis(ids.rename(None))
        coordinates = np.zeros((len(ids), 0), "f") if has_features else spectral_coordinates(edges)
        stored = StoredNetwork.holding(Network(nodes, edges, coordinates))

        linking = unique_names([*schema.columns, NEIGHBOURS])[-1]
        schema.columns[linking] = Column(type="node", sources={"id": id_})
        schema.modality, schema.network = "network", {"digest": stored.digest}
        schema.network |= {"nodes": len(ids), "edges": edges.nnz // 2}
        schema.network["left_out"] = list(map(asdict, left_out))
        dataset.rows, dataset.attachments = rows.assign(**{linking: stored.cells()}), [stored]
        source.sha256 = hashlib.sha256((source.sha256 + digest([file])).encode()).hexdigest()
        source.notes += [f"{file.name}: {note}" for note in notes + more]
        if lone := int((stored.network.degrees == 0).sum()):
            source.notes.append(f"No edge leads to {counted(lone, 'node')}.")
        return keep_chosen(dataset, data)

    @property
    def left_out(self) -> list[Finding]:
        return [Finding(**finding) for finding in self.schema.network.get("left_out", [])]

    def read_new(self, rows: NewRows, wanted: Wanted, options: ReadOptions) -> Iterable[Table]:
        """In one piece, since new nodes may be each other's neighbours."""
        nodes = self.stored.network.nodes
        own = [
            name
            for name in self.schema.read_for(wanted.features)
            if name != self.id and name in nodes
        ]
        table = joined(super().read_new(rows, wanted, options))
        present = list(table.cells)
        if not (id_ := find_column(self.id, present)) or any(find_column(n, present) for n in own):
            return [table]
        places = places_of(table.cells[id_], nodes.index)
        for line in table.cells.index[places < 0] if own else ():
            raise EtabliError(
                f"line {line}: {as_text(table.cells[id_][line])!r} is no node of the network. "
                "Give a new one with its columns."
            )
        known = from_frame(as_written(nodes[own].iloc[places], self.schema)).cells
        return [replace(table, cells=table.cells.join(known.set_axis(table.cells.index)))]

    def completed(
        self, rows: pd.DataFrame, wanted: Collection[str], table: Table, edges: Any
    ) -> tuple[pd.DataFrame, list[str]]:
        rows, notes = super().completed(rows, wanted, table, None)
        before = self.stored.network
        network, places = _with_rows(before, rows, self.id)
        listed = find_column(self.linking, list(table.cells))
        sources = {"edges": edges}
        if listed:
            sources[f"{listed} (a list, or a|b|c)"] = self._listed(table, listed)
        for name, source in sources.items():
            if source is None or not (isinstance(source, Path) or len(source)):
                continue
            name = source.name if isinstance(source, Path) else name
            with located(name):
                pairs, remarks = read_edges(source, ReadOptions())
                more, faults = edges_among(pairs, network.nodes.index, isinstance(source, Path))
            network = replace(network, edges=network.edges.maximum(more))
            notes += [f"{name}: {note}" for note in remarks + faults]
        if lone := int((network.degrees[len(before.nodes) :] == 0).sum()):
            notes.append(f"No edge leads to {counted(lone, 'new node')}. --edges takes new edges.")
        cells = pd.Series([Node(network, at) for at in places.tolist()], rows.index, object)
        return rows.assign(**{self.linking: cells}), notes

    def _listed(self, table: Table, name: str) -> list[tuple[Any, Any]]:
        """A request is one table, so there each row lists its neighbours."""
        pairs: list[tuple[Any, Any]] = []
        ids = table.cells[find_column(self.id, list(table.cells))]
        for own, cell in zip(ids, table.cells[name].map(as_text), strict=True):
            others = cell.split("|")
            with suppress(ValueError, SyntaxError, TypeError):  # a list, of JSON's or of pandas'
                others = ast.literal_eval(cell) if cell.startswith("[") else others
            pairs += [(as_text(own), as_text(one)) for one in others if one != ""]
        return pairs

    def encoder(self, types: dict[str, ColumnType], preprocess: Preprocess) -> Any:
        from etabli.data.nodes.encoder import NetworkEncoder

        plain = super().encoder(types, preprocess)
        if self.linking not in types:
            return plain
        encoder = NetworkEncoder(**plain.get_params())
        encoder.network = self.stored
        return encoder

    def unlabelled_fate(self) -> str:
        return "kept in the network, unscored"

    def show(self, features: pd.DataFrame, captions: list[str]) -> dict[str, Any]:
        network, places = nodes_in(features[self.linking])
        return {"drawings": [_drawing(network, at) for at in places], "captions": captions}

    def headline(self, rows: int) -> str:
        nodes, edges = (counted(self.schema.network[f"{one}s"], one) for one in ("node", "edge"))
        return f"Data: a network of {nodes} and {edges}"


def _useless(dataset: Dataset, features: list[str], data: Data) -> list[Finding]:
    """Find the constants and identifiers now, since every model keeps the nodes' other columns."""
    columns = dataset.schema.columns
    types: dict[str, ColumnType] = {name: columns[name].held_as for name in features}
    stated = {name for name in features if find_column(name, data.types)}
    # The edges are a feature too, so an identifier is never all that there is to learn from.
    edges = unique_names([*columns, NEIGHBOURS])[-1]
    rows = dataset.rows.assign(**{edges: ""})
    findings, _ = useless_columns(rows, types | {edges: "node"}, stated, [], set())
    return [finding for finding in findings if finding.column != edges]


def _ids(column: pd.Series) -> pd.Index:
    for line in column.index[column.isna()]:
        raise EtabliError(f"data.id: line {line} has no {column.name}, and every node needs one.")
    ids = pd.Index(column.map(as_text), dtype="str")
    for twice in ids[ids.duplicated()]:
        first, second = column.index[ids == twice][:2]
        raise EtabliError(
            f"data.id: {twice!r} stands on lines {first} and {second}, and a node has one row."
        )
    return ids


def _with_rows(network: Network, rows: pd.DataFrame, id_: str) -> tuple[Network, np.ndarray]:
    """Known nodes take these rows' values, and others are added. Then each row's place."""
    known, ids = network.nodes, rows[id_].map(as_text)
    places = places_of(ids, known.index)
    ids = ids.mask(ids == "", "\0" + pd.Series(range(len(ids)), ids.index).astype(str))
    codes, new = pd.factorize(ids[places < 0])
    places[places < 0] = len(known) + codes
    size, shared = len(known) + len(new), [name for name in known if name in rows]
    taken = np.arange(size)
    taken[places] = len(known) + np.arange(len(rows))
    nodes = pd.concat([known[shared], rows[shared]]).iloc[taken]
    edges = network.edges.copy()
    edges.resize((size, size))
    coordinates = np.pad(network.coordinates, [(0, len(new)), (0, 0)])
    index = known.index.append(pd.Index(new, dtype="str"))
    return Network(nodes.set_axis(index), edges, coordinates), places


def _drawing(network: Network, place: int) -> dict[str, Any]:
    """The node, its neighbours, and as many of theirs as can be told apart."""
    rings = [network.within(np.array([place]), steps) for steps in range(3)]
    shown = pd.unique(np.concatenate(rings))[:MOST_DRAWN]
    ends = np.column_stack(network.edges[shown][:, shown].nonzero())
    shades = ["the node", *("a neighbour" if at in rings[1] else "" for at in shown[1:])]
    return spring_drawing(Graph.of(len(shown), ends, {}, {}), shades)
