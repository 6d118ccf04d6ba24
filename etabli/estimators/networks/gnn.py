"""A graph neural network, for rows that are whole graphs or nodes of one graph."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from etabli.core.extras import require_extra
from etabli.core.pickles import weights_of
from etabli.data.graphs.graph_rows import GraphRows
from etabli.data.graphs.graph_text import parse
from etabli.data.matrices import to_dense
from etabli.data.tables.readers.table import as_text
from etabli.estimators import base
from etabli.estimators.inner_splits import hold_out
from etabli.estimators.networks.graph_batches import Graphs, Neighbourhoods, Vocabulary
from etabli.estimators.scaling import standardisation
from etabli.estimators.sklearn_internals import check_parameters

MOST_AT_ONCE = 100_000  # The number of nodes and directed edges that a batch should stay within.
# The defaults when the rows are graphs, and when they are nodes. BATCHES is per epoch.
LAYERS, DROPOUT, BATCHES = (3, 2), (0.1, 0.5), (32, 8)

PARAMETERS = """
    Parameters
    ----------
    hidden : int, default=64
        The length of the vector that represents a node.
    layers : int, optional
        The number of message-passing layers, which is how many edges a message can cross. By
        default it is 3 if the rows are graphs, and 2 if they are nodes of one graph.
    dropout : float, optional
        The dropout probability. By default it is 0.1 for graphs, and 0.5 for nodes.
    neighbours : int, default=10
        If the rows are nodes, the maximum number of a node's neighbours that are sampled during
        training.
    optimizer : {"adam", "sgd"}, default="adam"
        The optimiser: AdamW, or stochastic gradient descent with momentum.
    learning_rate : float, default=0.003
        The optimiser's step size.
    weight_decay : float, default=0.01
        The strength of the penalty on large weights.
    batch_size : int, optional
        The number of rows in a batch. By default it depends on the number of rows and the size of
        their graphs.
    epochs : int, default=200
        The maximum number of passes over the training rows.
    patience : int, optional
        Training stops after this many epochs without a better validation loss. By default it
        depends on the number of rows.
    validation_fraction : float, default=0.15
        The share of the rows that is held out for early stopping. 0 turns early stopping off.
    class_weight : "balanced" or dict, optional
        The weight of each class. With "balanced", every class has the same total weight. The
        regressor ignores it.
    random_state : int, optional
        The random seed. Set it to get the same model from every fit.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where the network is trained. "auto" uses a CUDA GPU if there is one.
"""


class _GNN(base.Estimator):
    """The hyperparameters and training that the GNN classifier and regressor share."""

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
        """Check the hyperparameters, and that PyTorch Geometric is installed."""
        super()._validate_params()
        require_extra("graphs", "gnn", "torch_geometric")

    def _learn(
        self, X: GraphRows, targets: np.ndarray, strata: np.ndarray, weights: Any, *split: Any
    ) -> None:
        """Train the network with early stopping, and store its weights.

        `split` holds the groups and the times that the validation split must respect.
        """
        import torch

        from etabli.estimators.networks import loop

        rng, are_nodes = check_random_state(self.random_state), int(X.nodes is not None)
        self.layers_ = self.layers or LAYERS[are_nodes]
        self.vocabularies_ = list(map(Vocabulary, X.graphs))
        self.scaling_, self.outputs_ = standardisation(X.matrix)[:2], targets.shape[1]
        sources, schedule = self._make_batch_sources(X), loop.build_schedule(self, len(targets))
        if not self.batch_size:
            largest_batch = MOST_AT_ONCE // sum(source.costs.mean() for source in sources)
            usual_batch = np.clip(len(targets) // BATCHES[are_nodes], 32, 512)
            schedule.batch_size = int(np.clip(largest_batch, 1, usual_batch))
        with loop.seeded(rng.randint(2**31 - 1)):
            template = torch.zeros(0, device=loop.find_device(self.device))
            network = self._build_network(X).to(template)
            truth, importance = (
                template.new_tensor(targets),
                template.new_tensor(weights / weights.mean()),
            )

            def compute_loss(rows: np.ndarray) -> torch.Tensor:
                """Return the weighted mean loss of these rows."""
                # The validation rows get the same sample of neighbours in every epoch.
                sampler = rng if network.training else np.random.RandomState(0)
                outputs = self._forward(network, X, sources, rows, template, sampler)
                return (self._row_losses(outputs, truth[rows]) * importance[rows]).mean()

            inner_split = hold_out(strata, self.validation_fraction, rng, *split)
            self.loss_curve_ = loop.train_and_stop_early(
                network, compute_loss, inner_split, schedule, split[1]
            )
        kind = "GraphSAGE" if are_nodes else "GIN"
        self.weights_ = weights_of(network, kind=kind, hidden=self.hidden, layers=self.layers_)

    def _make_batch_sources(self, X: GraphRows) -> list[Any]:
        """Return the objects that make batches: one for each graph column, or one for the nodes."""
        if X.nodes:
            return [Neighbourhoods(X.nodes, X.matrix, self.scaling_, self.layers_, self.neighbours)]
        return list(map(Graphs, X.graphs, self.vocabularies_))

    def _build_network(self, X: GraphRows) -> Any:
        """Build the untrained network: GraphSAGE for nodes, or a GIN for each graph column."""
        from etabli.estimators.networks.message_passing import GIN, GraphSAGE, Reader

        dropout = DROPOUT[bool(X.nodes)] if self.dropout is None else self.dropout
        sizes = self.hidden, self.layers_, dropout
        if X.nodes:
            return Reader([GraphSAGE(X.shape[1], *sizes)], [0, self.outputs_])
        parts = [GIN(vocabulary.shape, *sizes) for vocabulary in self.vocabularies_]
        return Reader(parts, [X.shape[1], self.hidden, self.outputs_])

    def _forward(
        self,
        network: Any,
        X: GraphRows,
        sources: list[Any],
        rows: np.ndarray,
        template: Any,
        rng: Any,
    ) -> Any:
        """Return the network's outputs for these rows, computed in chunks to limit memory use."""
        import torch

        chunk_numbers = np.sum([source.costs[rows] for source in sources], axis=0).cumsum() // (
            2 * MOST_AT_ONCE
        )
        outputs, (means, scales) = [], self.scaling_
        for chunk in np.split(rows, np.flatnonzero(np.diff(chunk_numbers)) + 1):
            other_features = np.zeros((len(chunk), 0))
            if not X.nodes:
                other_features = (to_dense(X.matrix[chunk]) - means) / scales
            batches = [source.batch(chunk, template, rng) for source in sources]
            outputs.append(network(batches, template.new_tensor(other_features)))
        return torch.cat(outputs)

    def _row_losses(self, outputs: Any, targets: Any) -> Any:
        """Return the loss of each row."""
        raise NotImplementedError

    def _compute_outputs(self, X: Any) -> np.ndarray:
        """Return the fitted network's raw outputs for `X`.

        They are computed in double precision, so that a row's prediction does not depend on the
        other rows in its batch.
        """
        check_is_fitted(self)
        check_parameters(self)
        import torch

        from etabli.estimators.networks import loop

        X, template = _to_graph_rows(X), torch.zeros(0, dtype=torch.float64)
        with loop.seeded(0), torch.no_grad():
            network = self._build_network(X).eval()
            network.load_state_dict(
                {name: torch.tensor(weight) for name, weight in self.weights_.items()}
            )
            rows = np.arange(X.shape[0])
            outputs = self._forward(
                network.to(template), X, self._make_batch_sources(X), rows, template, None
            )
        return np.asarray(outputs.numpy())


def _to_graph_rows(X: Any) -> GraphRows:
    """Return `X` as GraphRows, converting it if it is a list of graphs or of their texts."""
    if isinstance(X, GraphRows):
        return X
    graphs = [parse(graph if isinstance(graph, str) else as_text(graph)) for graph in X]
    return GraphRows(np.zeros((len(graphs), 0)), [graphs])


def _make_dummy_matrix(X: GraphRows) -> np.ndarray:
    """Return a dummy matrix with as many rows as `X`, so that scikit-learn can check the target."""
    return np.zeros((X.shape[0], 1))


class GNNClassifier(base.Classifier, _GNN):
    __doc__ = f"""A graph neural network that predicts a class by message passing.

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
        _, codes, weights = self._prepare_fit(
            _make_dummy_matrix(X := _to_graph_rows(X)), y, sample_weight
        )
        self._learn(X, np.eye(len(self.classes_))[codes], codes, weights, groups, times)
        return self

    def _row_losses(self, outputs: Any, targets: Any) -> Any:
        """Return the cross-entropy of each row."""
        return -(outputs.log_softmax(dim=1) * targets).sum(dim=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.asarray(softmax(self._compute_outputs(X), axis=1))


class GNNRegressor(base.Regressor, _GNN):
    __doc__ = f"""A graph neural network that predicts a number by message passing.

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
        rows, targets = self._prepare_fit(_make_dummy_matrix(X := _to_graph_rows(X)), y)
        weights = base.row_weights(sample_weight, rows)
        weights = np.ones(len(targets)) if weights is None else weights
        self._learn(X, targets[:, None], np.zeros(len(targets)), weights, groups, times)
        return self

    def _row_losses(self, outputs: Any, targets: Any) -> Any:
        """Return the squared error of each row."""
        return (outputs - targets).square()[:, 0]

    def predict(self, X: Any) -> np.ndarray:
        return self._restore_units(self._compute_outputs(X)[:, 0])
