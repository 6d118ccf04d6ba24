"""An autoencoder, for dimensionality reduction and anomaly detection."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import check_random_state

from etabli.core.pickles import weights_of
from etabli.data.matrices import to_dense
from etabli.estimators import base
from etabli.estimators.inner_splits import hold_out
from etabli.estimators.networks.layers import build_dense_layers, forward
from etabli.metrics.row_scores import reconstruction_errors


class Autoencoder(TransformerMixin, base.Estimator):
    """A neural network that compresses each row into a few numbers and reconstructs it.

    It serves for dimensionality reduction, and for anomaly detection: a row that it reconstructs
    badly is anomalous.

    Parameters
    ----------
    n_components : int, default=2
        The number of values that each row is compressed into.
    hidden : list of int, default=(128, 64)
        The width of each hidden layer of the encoder. The decoder has them in reverse order.
    optimizer : {"adam", "sgd"}, default="adam"
        The optimiser: AdamW, or stochastic gradient descent with momentum.
    learning_rate : float, default=0.003
        The optimiser's step size.
    weight_decay : float, default=0.01
        The strength of the penalty on large weights.
    batch_size : int, optional
        The number of rows in a batch. By default it depends on the number of rows.
    epochs : int, default=200
        The maximum number of passes over the training rows.
    patience : int, optional
        Training stops after this many epochs without a better validation loss. By default it
        depends on the number of rows.
    validation_fraction : float, default=0.15
        The share of the rows that is held out for early stopping. 0 turns early stopping off.
    random_state : int, optional
        The random seed. Set it to get the same model from every fit.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where the network is trained. "auto" uses a CUDA GPU if there is one.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = Autoencoder(hidden=[16], epochs=20, random_state=0).fit(X)
    >>> model.transform(X).shape
    (150, 2)
    >>> int(model.score_samples([X[0], [9, 0, 0, 9]]).argmin())
    1
    """

    _parameter_constraints: ClassVar = base.SCHEDULE | {
        "n_components": base.COUNT,
        "hidden": [list, tuple],
    }

    def __init__(
        self,
        n_components: int = 2,
        hidden: tuple[int, ...] | list[int] = (128, 64),
        optimizer: str = "adam",
        learning_rate: float = 0.003,
        weight_decay: float = 0.01,
        batch_size: int | None = None,
        epochs: int = 200,
        patience: int | None = None,
        validation_fraction: float = 0.15,
        random_state: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.n_components = n_components
        self.hidden = hidden
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.epochs = epochs
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.random_state = random_state
        self.device = device

    def fit(self, X: Any, y: Any = None, groups: Any = None, times: Any = None) -> Self:
        import torch

        from etabli.estimators.networks import loop

        X, rng = self._rows_to_fit(X), check_random_state(self.random_state)
        self.means_ = np.asarray(X.mean(axis=0), X.dtype).ravel()
        # All the columns share one scale, so that the loss starts near 1 and stays proportional to
        # the reported reconstruction error.
        mean_square = X.multiply(X).mean() if sparse.issparse(X) else np.square(X).mean()
        self.scale_ = float(np.sqrt(max(mean_square - np.square(self.means_).mean(), 0))) or 1.0
        widths = [X.shape[1], *self.hidden, self.n_components]
        with loop.seeded(rng.randint(2**31 - 1)):
            template = torch.from_numpy(self.means_.copy()).to(loop.find_device(self.device))
            network = torch.nn.Sequential(
                build_dense_layers(widths), build_dense_layers(widths[::-1])
            ).to(template)

            def compute_loss(rows: np.ndarray) -> torch.Tensor:
                """Return the mean squared reconstruction error of these rows."""
                batch = template.new_tensor(self._standardise(X[rows]))
                return torch.nn.functional.mse_loss(network(batch), batch)

            split = hold_out(np.zeros(X.shape[0]), self.validation_fraction, rng, groups, times)
            schedule = loop.build_schedule(self, X.shape[0])
            self.loss_curve_ = loop.train_and_stop_early(
                network, compute_loss, split, schedule, times
            )
        self.encoder_ = weights_of(network[0], widths=widths, activation="relu")
        self.decoder_ = weights_of(network[1], widths=widths[::-1], activation="relu")
        return self

    def _standardise(self, X: Any) -> np.ndarray:
        """Return the rows as a dense array, centred and divided by the common scale."""
        return np.asarray((to_dense(X) - self.means_) / self.scale_)

    def transform(self, X: Any) -> np.ndarray:
        """Compress each row into `n_components` numbers.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, features)

        Returns
        -------
        ndarray of shape (rows, n_components)
        """
        X = self._rows_to_score(X)
        first, bias, *rest = (weight.astype(float) for weight in self.encoder_.values())
        first = first / self.scale_
        return forward(X, [first, bias - first @ self.means_, *rest])

    def inverse_transform(self, codes: np.ndarray) -> np.ndarray:
        """Reconstruct rows from the output of `transform`.

        Parameters
        ----------
        codes : array of shape (rows, n_components)

        Returns
        -------
        ndarray of shape (rows, features)
        """
        return np.asarray(forward(codes, list(self.decoder_.values())) * self.scale_ + self.means_)

    def score_samples(self, X: Any) -> np.ndarray:
        """Return the negative of each row's reconstruction error.

        Lower is more anomalous, as with scikit-learn's detectors.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, features)

        Returns
        -------
        ndarray of shape (rows,)
        """
        return -reconstruction_errors(self, self._rows_to_score(X))
