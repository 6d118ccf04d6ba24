"""A convolutional network: 2-D for images and spectrograms, 1-D for signals."""

from typing import Any, ClassVar, Self

import numpy as np

from etabli.estimators import base
from etabli.estimators.networks import vision
from etabli.estimators.networks.layers import build_dense_layers

MOST_POSITIONS = 7  # The feature map is pooled to at most this size before the dense layers.
SAMPLE_ROWS = 2_000


class CNNClassifier(vision.VisionClassifier):
    """A convolutional neural network: 2-D for images and spectrograms, 1-D for signals.

    Parameters
    ----------
    channels : list of int, default=(32, 64)
        The number of channels of each block. A block has padded convolutions, each followed by
        batch normalisation and ReLU, and then max pooling.
    convolutions : int, default=1
        The number of convolutions in each block.
    kernel_size : int, default=3
        The size of a convolution's kernel along each side.
    pool : int, default=2
        The factor by which each block's pooling shrinks each side.
    hidden : list of int, default=(128,)
        The width of each dense layer after the blocks.
    dropout : float, default=0.3
        The dropout probability before each dense layer.
    augment : list of {"shift", "flip"}, default=()
        The data augmentation during training: small random shifts, and left-to-right flips.
    optimizer : {"adam", "sgd"}, default="adam"
        The optimiser: AdamW, or stochastic gradient descent with momentum.
    learning_rate : float, default=0.003
        The optimiser's step size at its peak. It rises during a short warm-up, and then falls to 0
        along a cosine.
    weight_decay : float, default=0.05
        The strength of the penalty on large weights.
    batch_size : int, optional
        The number of rows in a batch. By default it depends on the number of rows.
    epochs : int, optional
        The maximum number of passes over the training rows. By default it is from 15 to 40,
        depending on the number of rows.
    patience : int, optional
        Training stops after this many epochs without a better validation loss. By default it
        depends on the number of epochs.
    validation_fraction : float, default=0.05
        The share of the rows that is held out for early stopping. 0 turns early stopping off.
    threads : int, default=1
        The number of threads that torch uses. Changing it changes the last digits of the results.
    class_weight : "balanced" or dict, optional
        The weight of each class. With "balanced", every class has the same total weight.
    random_state : int, optional
        The random seed. Set it to get the same model from every fit.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where the network is trained. "auto" uses a CUDA GPU if there is one.
    input_shape : tuple of int, optional
        The shape of one row, with the channels first. By default a row is a signal with one
        channel.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(n_class=2, return_X_y=True)
    >>> model = CNNClassifier(channels=[8], epochs=3, input_shape=(1, 8, 8), random_state=0)
    >>> model.fit(X, y).predict(X[:2])
    array([0, 1])
    """

    _parameter_constraints: ClassVar = vision.CONSTRAINTS | {
        "channels": [list, tuple],
        "hidden": [list, tuple],
        "convolutions": base.COUNT,
        "kernel_size": base.COUNT,
        "pool": base.COUNT,
        "dropout": base.SHARE_BELOW_ONE,
    }

    def __init__(
        self,
        channels: tuple[int, ...] | list[int] = (32, 64),
        convolutions: int = 1,
        kernel_size: int = 3,
        pool: int = 2,
        hidden: tuple[int, ...] | list[int] = (128,),
        dropout: float = 0.3,
        augment: tuple[str, ...] | list[str] = (),
        optimizer: str = "adam",
        learning_rate: float = 0.003,
        weight_decay: float = 0.05,
        batch_size: int | None = None,
        epochs: int | None = None,
        patience: int | None = None,
        validation_fraction: float = 0.05,
        threads: int = 1,
        class_weight: Any = None,
        random_state: int | None = None,
        device: str = "cpu",
        input_shape: tuple[int, ...] | None = None,
    ) -> None:
        self.channels = channels
        self.convolutions = convolutions
        self.kernel_size = kernel_size
        self.pool = pool
        self.hidden = hidden
        self.dropout = dropout
        self.augment = augment
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.epochs = epochs
        self.patience = patience
        self.validation_fraction = validation_fraction
        self.threads = threads
        self.class_weight = class_weight
        self.random_state = random_state
        self.device = device
        self.input_shape = input_shape

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Self:
        X, codes, weights = self._prepare_fit(X, y, sample_weight)
        self.shape_ = tuple(self.input_shape or (1, X.shape[1]))
        sample = X[:: max(len(X) // SAMPLE_ROWS, 1)].astype(np.float32)
        sample = sample.reshape(len(sample), self.shape_[0], -1)
        self.mean_ = np.nan_to_num(np.nanmean(sample, axis=(0, 2)))
        spread = np.nanstd(sample, axis=(0, 2))
        self.spread_ = np.where(spread > 0, spread, 1)
        return self._learn(X, codes, weights, groups, times)

    def _build_network(self) -> Any:
        """Build the untrained torch network, as a feature extractor followed by a dense head.

        The `transfer` kind starts from the feature extractor.
        """
        from torch import nn

        from etabli.estimators.networks.modules import Standardise

        width, *sides = self.shape_
        Conv, Norm, MaxPool, MeanPool = (
            getattr(nn, f"{name}{len(sides)}d")
            for name in ("Conv", "BatchNorm", "MaxPool", "AdaptiveAvgPool")
        )
        layers: list[nn.Module] = [Standardise(self.mean_, self.spread_)]
        for channels in self.channels:
            for _ in range(self.convolutions):
                convolution = Conv(width, channels, self.kernel_size, padding="same", bias=False)
                layers, width = (
                    [*layers, convolution, Norm(channels), nn.ReLU(inplace=True)],
                    channels,
                )
            if min(sides) >= 2 * self.pool:
                layers, sides = [*layers, MaxPool(self.pool)], [side // self.pool for side in sides]
        if max(sides) > MOST_POSITIONS:
            sides = [min(side, MOST_POSITIONS) for side in sides]
            layers.append(MeanPool(tuple(sides)))
        widths = [width * int(np.prod(sides)), *self.hidden, len(self.classes_)]
        head = nn.Sequential(nn.Dropout(self.dropout), *build_dense_layers(widths, self.dropout))
        return nn.Sequential(nn.Sequential(*layers, nn.Flatten()), head)
