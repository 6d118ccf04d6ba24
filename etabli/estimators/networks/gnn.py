"""A graph neural network, for rows that are graphs and for rows that are nodes."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from etabli.core.extras import require_extra
from etabli.core.pickles import weights_of
from etabli.data.graphs.graph_rows import GraphRows
from etabli.data.graphs.graph_text import parse
from etabli.data.matrices import dense
from etabli.data.tables.readers.table import as_text
from etabli.estimators import base
from etabli.estimators.inner_splits import hold_out
from etabli.estimators.networks.graph_batches import Graphs, Neighbourhoods, Vocabulary
from etabli.estimators.networks.mlp import standardisation
from etabli.estimators.sklearn_internals import check_parameters

MOST_AT_ONCE = 100_000  # nodes and arcs in a batch
# Where they are left open: for graphs, and for nodes.
LAYERS, DROPOUT, BATCHES = (3, 2), (0.1, 0.5), (32, 8)

PARAMETERS = """
    Parameters
    ----------
    hidden : int, default=64
        The numbers that stand for a node.
    layers : int, optional
        How many edges a message crosses: 3 in graphs, and 2 in a network.
    dropout : float, optional
        0.1 in graphs, and 0.5 in a network.
    neighbours : int, default=10
        In a network, the most that are drawn of a node's while learning.
    optimizer : {"adam", "sgd"}, default="adam"
    learning_rate, weight_decay : float
    batch_size, epochs, patience : int
        Where one is None, it follows from the number of rows.
    validation_fraction : float
        The share of rows on which the best epoch is found.
    class_weight : "balanced" or dict, optional
        For classes.
    random_state : int, optional
    device : {"cpu", "cuda", "auto"}, default="cpu"
"""


class _GNN(base.Estimator):
    takes_graphs = True
    _parameter_constraints: ClassVar = base.SCHEDULE | {
        "hidden": base.COUNT,
        "layers": [*base.COUNT, None],
        "dropout": [*base.SHARE_BELOW_ONE, None],
        "neighbours": base.COUNT,
        "class_weight": base.CLASS_WEIGHT,
    }

    def __init__(
        self,
        hidden: int = 64,
        layers: int | None = None,
        dropout: float | None = None,
        neighbours: int = 10,
        optimizer: str = "adam",
        learning_rate: float = 0.003,
        weight_decay: float = 0.01,
        batch_size: int | None = None,
        epochs: int = 200,
        patience: int | None = None,
        validation_fraction: float = 0.15,
        class_weight: Any = None,
        random_state: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.hidden = hidden
        self.layers = layers
        self.dropout = dropout
        self.neighbours = neighbours
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.epochs = epochs
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.class_weight = class_weight
        self.random_state = random_state
        self.device = device

    def _validate_params(self) -> None:
        super()._validate_params()
        require_extra("graphs", "gnn", "torch_geometric")

    def _learn(
        self, X: GraphRows, wanted: np.ndarray, strata: np.ndarray, weights: Any, *split: Any
    ) -> None:
        import torch

        from etabli.estimators.networks import loop

        rng, of_nodes = check_random_state(self.random_state), int(X.nodes is not None)
        self.layers_ = self.layers or LAYERS[of_nodes]
        self.vocabularies_ = list(map(Vocabulary, X.graphs))
        self.scaling_, self.outputs_ = standardisation(X.matrix)[:2], wanted.shape[1]
        sources, schedule = self._sources(X), loop.schedule_of(self, len(wanted))
        if not self.batch_size:
            fitting = MOST_AT_ONCE // sum(one.costs.mean() for one in sources)
            usual = np.clip(len(wanted) // BATCHES[of_nodes], 32, 512)
            schedule.batch_size = int(np.clip(fitting, 1, usual))
        with loop.seeded(rng.randint(2**31 - 1)):
            like = torch.zeros(0, device=loop.find_device(self.device))
            network = self._network(X).to(like)
            truth, importance = like.new_tensor(wanted), like.new_tensor(weights / weights.mean())

            def loss_of(rows: np.ndarray) -> torch.Tensor:
                # The rows that it stops on get the same sample of neighbours in every epoch.
                draws = rng if network.training else np.random.RandomState(0)
                outputs = self._forward(network, X, sources, rows, like, draws)
                return (self._row_losses(outputs, truth[rows]) * importance[rows]).mean()

            sides = hold_out(strata, self.validation_fraction, rng, *split)
            self.loss_curve_ = loop.train_and_stop_early(
                network, loss_of, sides, schedule, split[1]
            )
        kind = "GraphSAGE" if of_nodes else "GIN"
        self.weights_ = weights_of(network, kind=kind, hidden=self.hidden, layers=self.layers_)

    def _sources(self, X: GraphRows) -> list[Any]:
        if X.nodes:
            return [Neighbourhoods(X.nodes, X.matrix, self.scaling_, self.layers_, self.neighbours)]
        return list(map(Graphs, X.graphs, self.vocabularies_))

    def _network(self, X: GraphRows) -> Any:
        from etabli.estimators.networks.message_passing import GIN, GraphSAGE, Reader

        dropout = DROPOUT[bool(X.nodes)] if self.dropout is None else self.dropout
        sizes = self.hidden, self.layers_, dropout
        if X.nodes:
            return Reader([GraphSAGE(X.shape[1], *sizes)], [0, self.outputs_])
        parts = [GIN(one.shape, *sizes) for one in self.vocabularies_]
        return Reader(parts, [X.shape[1], self.hidden, self.outputs_])

    def _forward(
        self, network: Any, X: GraphRows, sources: list[Any], rows: np.ndarray, like: Any, rng: Any
    ) -> Any:
        import torch

        spent = np.sum([one.costs[rows] for one in sources], axis=0).cumsum() // (2 * MOST_AT_ONCE)
        outputs, (means, scales) = [], self.scaling_
        for part in np.split(rows, np.flatnonzero(np.diff(spent)) + 1):
            others = np.zeros((len(part), 0))
            if not X.nodes:
                others = (dense(X.matrix[part]) - means) / scales
            batches = [one.batch(part, like, rng) for one in sources]
            outputs.append(network(batches, like.new_tensor(others)))
        return torch.cat(outputs)

    def _row_losses(self, outputs: Any, wanted: Any) -> Any:
        raise NotImplementedError

    def _outputs(self, X: Any) -> np.ndarray:
        """In double precision, so that a row's answer does not show which others came with it."""
        check_is_fitted(self)
        check_parameters(self)
        import torch

        from etabli.estimators.networks import loop

        X, like = _as_rows(X), torch.zeros(0, dtype=torch.float64)
        with loop.seeded(0), torch.no_grad():
            network = self._network(X).eval()
            network.load_state_dict(
                {name: torch.tensor(one) for name, one in self.weights_.items()}
            )
            rows = np.arange(X.shape[0])
            outputs = self._forward(network.to(like), X, self._sources(X), rows, like, None)
        return np.asarray(outputs.numpy())


def _as_rows(X: Any) -> GraphRows:
    if isinstance(X, GraphRows):
        return X
    graphs = [parse(one if isinstance(one, str) else as_text(one)) for one in X]
    return GraphRows(np.zeros((len(graphs), 0)), [graphs])


def _stand_in(X: GraphRows) -> np.ndarray:
    """What scikit-learn's checks of the target take for the rows."""
    return np.zeros((X.shape[0], 1))


class GNNClassifier(base.Classifier, _GNN):
    __doc__ = f"""Classify graphs by passing messages.

    Outside a study, X is a list of NetworkX graphs.
    {PARAMETERS}
    Examples
    --------
    >>> import networkx as nx
    >>> graphs = [make(n) for n in range(5, 25) for make in (nx.cycle_graph, nx.star_graph)]
    >>> model = GNNClassifier(epochs=15, random_state=0).fit(graphs, ["ring", "star"] * 20)
    >>> model.predict([nx.star_graph(9), nx.cycle_graph(9)]).tolist()
    ['star', 'ring']
    """

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Self:
        _, codes, weights = self._begin(_stand_in(X := _as_rows(X)), y, sample_weight)
        self._learn(X, np.eye(len(self.classes_))[codes], codes, weights, groups, times)
        return self

    def _row_losses(self, outputs: Any, wanted: Any) -> Any:
        return -(outputs.log_softmax(dim=1) * wanted).sum(dim=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.asarray(softmax(self._outputs(X), axis=1))


class GNNRegressor(base.Regressor, _GNN):
    __doc__ = f"""Give graphs a number by passing messages.

    Outside a study, X is a list of NetworkX graphs.
    {PARAMETERS}
    Examples
    --------
    >>> import networkx as nx
    >>> paths = [nx.path_graph(n) for n in range(2, 60)]
    >>> model = GNNRegressor(epochs=30, random_state=0).fit(paths, range(2, 60))
    >>> model.score(paths, range(2, 60)) > 0.9
    True
    """

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Self:
        rows, standard = self._begin(_stand_in(X := _as_rows(X)), y)
        weights = base.row_weights(sample_weight, rows)
        weights = np.ones(len(standard)) if weights is None else weights
        self._learn(X, standard[:, None], np.zeros(len(standard)), weights, groups, times)
        return self

    def _row_losses(self, outputs: Any, wanted: Any) -> Any:
        return (outputs - wanted).square()[:, 0]

    def predict(self, X: Any) -> np.ndarray:
        return self._in_units(self._outputs(X)[:, 0])
