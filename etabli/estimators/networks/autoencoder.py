"""A network that squeezes each row through a few numbers and rebuilds it."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import check_random_state

from etabli.core.pickles import weights_of
from etabli.data.matrices import dense
from etabli.estimators import base
from etabli.estimators.inner_splits import hold_out
from etabli.estimators.networks.layers import dense_layers, forward
from etabli.metrics.row_scores import reconstruction_errors


class Autoencoder(TransformerMixin, base.Estimator):
    """A reducer, and a detector: a row that it rebuilds badly is a strange one.

    Parameters
    ----------
    n_components : int, default=2
    hidden : list of int, default=(128, 64)
        The widths of the encoder's layers, mirrored in the decoder.
    optimizer : {"adam", "sgd"}, default="adam"
    learning_rate, weight_decay : float
    batch_size, epochs, patience : int
        Where one is None, it follows from the number of rows.
    validation_fraction : float
        The share of rows on which the best epoch is found.
    random_state : int, optional
    device : {"cpu", "cuda", "auto"}, default="cpu"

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
        # One scale for all columns: the loss stays the reported error, and starts near 1.
        power = X.multiply(X).mean() if sparse.issparse(X) else np.square(X).mean()
        self.scale_ = float(np.sqrt(max(power - np.square(self.means_).mean(), 0))) or 1.0
        widths = [X.shape[1], *self.hidden, self.n_components]
        with loop.seeded(rng.randint(2**31 - 1)):
            like = torch.from_numpy(self.means_.copy()).to(loop.find_device(self.device))
            network = torch.nn.Sequential(dense_layers(widths), dense_layers(widths[::-1])).to(like)

            def loss_of(rows: np.ndarray) -> torch.Tensor:
                batch = like.new_tensor(self._standard(X[rows]))
                return torch.nn.functional.mse_loss(network(batch), batch)

            sides = hold_out(np.zeros(X.shape[0]), self.validation_fraction, rng, groups, times)
            schedule = loop.schedule_of(self, X.shape[0])
            self.loss_curve_ = loop.train_and_stop_early(network, loss_of, sides, schedule, times)
        self.encoder_ = weights_of(network[0], widths=widths, activation="relu")
        self.decoder_ = weights_of(network[1], widths=widths[::-1], activation="relu")
        return self

    def _standard(self, X: Any) -> np.ndarray:
        return np.asarray((dense(X) - self.means_) / self.scale_)

    def transform(self, X: Any) -> np.ndarray:
        """Squeeze each row into a few numbers.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, features)

        Returns
        -------
        ndarray of shape (rows, n_components)
        """
        X = self._rows_to_score(X)
        first, bias, *rest = (one.astype(float) for one in self.encoder_.values())
        first = first / self.scale_
        return forward(X, [first, bias - first @ self.means_, *rest])

    def inverse_transform(self, codes: np.ndarray) -> np.ndarray:
        """Rebuild rows.

        Parameters
        ----------
        codes : array of shape (rows, n_components)

        Returns
        -------
        ndarray of shape (rows, features)
        """
        return np.asarray(forward(codes, list(self.decoder_.values())) * self.scale_ + self.means_)

    def score_samples(self, X: Any) -> np.ndarray:
        """Score each row. Higher is more usual, as with scikit-learn's detectors.

        Parameters
        ----------
        X : array or sparse matrix of shape (rows, features)

        Returns
        -------
        ndarray of shape (rows,)
        """
        return -reconstruction_errors(self, self._rows_to_score(X))
