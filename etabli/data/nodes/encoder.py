"""A node's own columns, then the same averaged over its neighbours, and over theirs."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from etabli.data.encoders.blocks import NumberBlock
from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.graphs.graph_rows import GraphRows, Nodes
from etabli.data.matrices import dense
from etabli.data.nodes.network import Network, StoredNetwork, degrees_of, nodes_in

STEPS = 2
MOST_AVERAGED, FEWEST_AVERAGED, MOST_CELLS = 2_000, 64, 30_000_000


class NeighbourBlock:
    def __init__(self, X: pd.DataFrame, column: pd.Series, own: ColumnEncoder) -> None:
        self.own = own.fit(X)
        self.degree = NumberBlock(np.log1p(degrees_of(column)), own.scale)
        network, places = nodes_in(column)
        used = np.asarray((self.features_of(network, places) != 0).sum(axis=0)).ravel()
        # An average has few zeros, so of many words only the commonest can be afforded.
        most = np.clip(MOST_CELLS // len(network.nodes), FEWEST_AVERAGED, MOST_AVERAGED)
        self.kept = np.sort(np.argsort(-used, kind="stable")[:most])
        self.likelihood = ["gaussian"] * (1 + STEPS * len(self.kept))

    @property
    def suffixes(self) -> list[str]:
        names = [name for name, _ in self.own.features()]
        names = [names[at] if names else f"coordinate {at + 1}" for at in self.kept]
        within = (f"_{name} within {step + 1}" for step in range(STEPS) for name in names)
        return ["_count (log)", *within]

    def features_of(self, network: Network, places: np.ndarray) -> Any:
        if not self.own.types:
            return network.coordinates[places]
        return self.own.transform(network.nodes.iloc[places])

    def transform(self, column: pd.Series) -> np.ndarray:
        network, places = nodes_in(column)
        reached = network.within(places, STEPS)
        features = dense(self.features_of(network, reached)[:, self.kept])
        # Only the outermost nodes lose edges here, and no average of theirs is used.
        edges = network.edges[reached][:, reached] + sparse.eye_array(len(reached), dtype="f")
        counts, asked = edges.sum(axis=1)[:, None], reached.searchsorted(places)
        parts = [self.degree.transform(np.log1p(degrees_of(column)))]
        for _ in range(STEPS):
            features = edges @ features / counts
            parts.append(features[asked])
        return np.hstack(parts, dtype=features.dtype)


class NetworkEncoder(ColumnEncoder):
    network: StoredNetwork  # so that it is stored with the model

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        (self.linking_,) = (name for name, type_ in self.types.items() if type_ == "node")
        others = {name: type_ for name, type_ in self.types.items() if type_ != "node"}
        own = ColumnEncoder(**self.get_params() | {"types": others})
        self.around_ = NeighbourBlock(X, X[self.linking_], own)
        self.blocks_ = own.blocks_ | {self.linking_: self.around_}
        self.dtype_ = self.dtype_for(len(X))
        return self

    def graph_rows(self, X: pd.DataFrame) -> GraphRows:
        network, places = nodes_in(X[self.linking_])
        own = self.around_.own
        matrix = own.transform(X) if own.types else network.coordinates[places]
        return GraphRows(matrix, nodes=Nodes(network, places, self.around_.features_of))
