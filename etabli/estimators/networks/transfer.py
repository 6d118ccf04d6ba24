"""Transfer learning: a classifier that starts from what another neural network has learned."""

from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from etabli.core import hub, layout
from etabli.core.custom_code import path_in_study
from etabli.core.errors import EtabliError, listing
from etabli.core.feature_cache import cached_features
from etabli.core.files import read_json
from etabli.core.pickles import load
from etabli.estimators import base
from etabli.estimators.networks import pretrained, vision
from etabli.estimators.networks.cnn import CNNClassifier
from etabli.estimators.sklearn_internals import check_parameters


class TransferClassifier(vision.VisionClassifier):
    """A classifier that starts from what another neural network has learned (transfer learning).

    A logistic regression is fitted to the features that the source network extracts. With
    `frozen=False`, the source is then fine-tuned too. Fine-tuning starts from that regression,
    because a random output layer would undo what the source has learned. The hyperparameters from
    `augment` to `validation_fraction` apply only to fine-tuning.

    Parameters
    ----------
    source : str
        The folder of a study with a `cnn` model, the folder of a Transformers model, or the name of
        a model on Hugging Face.
    source_model : str, optional
        The name of the `cnn` model in the source study. By default it is the study's best model if
        that is a `cnn`, and otherwise its first `cnn`.
    revision : str, optional
        The model's commit on Hugging Face.
    frozen : bool, default=True
        Whether the source's weights stay fixed. For text, it must be True.
    side : int, optional
        The width and height, in pixels, to which images are resized for a Transformers model. By
        default it is the model's own size, up to 224.
    C : float, default=1.0
        The inverse of the strength of the regression's penalty. Smaller values regularise more.
    augment : list of {"shift", "flip"}, default=()
        The data augmentation during training: small random shifts, and left-to-right flips.
    optimizer : {"adam", "sgd"}, default="adam"
        The optimiser: AdamW, or stochastic gradient descent with momentum.
    learning_rate : float, default=0.0001
        The optimiser's step size at its peak. It rises during a short warm-up, and then falls to 0
        along a cosine.
    weight_decay : float, default=0.01
        The strength of the penalty on large weights.
    batch_size : int, optional
        The number of rows in a batch. By default it depends on the number of rows.
    epochs : int, default=10
        The maximum number of passes over the training rows. If it is None, it depends on the number
        of rows.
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
        The shape of one image, with the channels first. The rows of X are then flattened images.
        Without it, X is a DataFrame, and its text columns are embedded.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from transformers import ResNetConfig, ResNetModel
    >>> ResNetModel(ResNetConfig(hidden_sizes=[32], depths=[1])).save_pretrained("resnet")
    >>> X, y = load_digits(n_class=2, return_X_y=True)
    >>> TransferClassifier("resnet", side=32, input_shape=(1, 8, 8)).fit(16 * X, y).classes_
    array([0, 1])
    """

    _parameter_constraints: ClassVar = vision.CONSTRAINTS | {
        "source": [str],
        "source_model": [str, None],
        "revision": [str, None],
        "frozen": ["boolean"],
        "side": [*base.COUNT, None],
        "C": base.POSITIVE,
    }

    def __init__(
        self,
        source: str | None = None,
        source_model: str | None = None,
        revision: str | None = None,
        frozen: bool = True,
        side: int | None = None,
        C: float = 1.0,
        augment: tuple[str, ...] | list[str] = (),
        optimizer: str = "adam",
        learning_rate: float = 0.0001,
        weight_decay: float = 0.01,
        batch_size: int | None = None,
        epochs: int | None = 10,
        patience: int | None = None,
        validation_fraction: float = 0.05,
        threads: int = 1,
        class_weight: Any = None,
        random_state: int | None = None,
        device: str = "cpu",
        input_shape: tuple[int, ...] | None = None,
    ) -> None:
        self.source = source
        self.source_model = source_model
        self.revision = revision
        self.frozen = frozen
        self.side = side
        self.C = C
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

    def _validate_params(self) -> None:
        """Check the hyperparameters, and that transformers is installed if the source needs it."""
        if not self.source:
            raise EtabliError(
                "source: transfer learning needs a model to start from. Name a study's folder, a "
                "model's folder, or a model on Hugging Face."
            )
        super()._validate_params()
        if not (path_in_study(self.source) / layout.SELECTION).exists():
            hub.require_transformers()

    def check_source(self) -> None:
        """Raise EtabliError unless the source is a folder in custom/ or is pinned to a commit."""
        hub.check_source(str(self.source), self.revision)

    def _locate_source(self) -> str:
        """Return the source's local path, or its name on Hugging Face."""
        return hub.resolve_source(str(self.source))

    def _load_study_cnn(self) -> CNNClassifier | None:
        """Load the fitted CNN of the source study, or return None if the source is not a study.

        Raise EtabliError if the study has no such CNN, or if its inputs have another number of
        dimensions.
        """
        study = Path(self._locate_source())
        if not (study / layout.SELECTION).exists():
            return None
        selection = read_json(study / layout.SELECTION)
        networks = [name for name, entry in selection["models"].items() if entry["kind"] == "cnn"]
        name = self.source_model or (
            selection["best"] if selection["best"] in networks else next(iter(networks), None)
        )
        if name not in networks:
            raise EtabliError(
                f"source_model: name a cnn of {self.source}. It has: {listing(networks) or 'none'}."
            )
        cnn: CNNClassifier = load(min((study / layout.TRAINED / str(name)).glob("*.pkl"))).estimator
        if len(cnn.shape_) != len(self.input_shape or ()):
            raise EtabliError(
                f"source: {self.source} was trained on another kind of data. Use a source trained "
                "on images or sounds for those, and one trained on signals for signals."
            )
        return cnn

    def _load_feature_extractor(self) -> Any:
        """Load the source's feature extractor, as a torch network that resizes its own inputs."""
        from torch import nn

        from etabli.estimators.networks.modules import Reshape

        if cnn := self._load_study_cnn():
            return nn.Sequential(Reshape(cnn.shape_), cnn.restored()[0])
        return pretrained.load_image_network(self._locate_source(), self.revision, self.side)

    def features(self, X: Any) -> np.ndarray:
        """Return the features that the frozen source extracts from each row, using the cache.

        In a DataFrame, the text columns are embedded and the other columns are kept as they are.
        """
        if isinstance(X, pd.DataFrame):
            texts = X.select_dtypes("str").fillna("")
            vectors = [
                pretrained.embed(texts[name].tolist(), self._locate_source(), self.revision)
                for name in texts
            ]
            return np.hstack([X.drop(columns=list(texts)).to_numpy(np.float32), *vectors])
        name = str([self.source, self.source_model, self.revision, self.side])
        return cached_features(
            name,
            [row.tobytes() for row in X],
            lambda new: self._through(self._load_feature_extractor(), X[new]),
        )

    def precompute(self, X: Any) -> None:
        """Fill the feature cache for these rows, if the source is frozen."""
        if self.frozen:
            self.features(X)

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Self:
        check_parameters(self)
        features, codes, weights = self._prepare_fit(self.features(X), y, sample_weight)
        self.head_ = make_pipeline(StandardScaler(), LogisticRegression(C=self.C, max_iter=2000))
        # Adding the mean variance keeps a nearly constant feature from being greatly magnified.
        scaler = self.head_[0].fit(features)
        scaler.scale_ = np.sqrt(scaler.var_ + scaler.var_.mean() + 1e-12)
        self.head_[1].fit(scaler.transform(features), codes, weights)
        if self.frozen:
            return self
        if isinstance(X, pd.DataFrame):
            raise EtabliError(
                "frozen: sentence embeddings can't be fine-tuned. Set frozen to true."
            )
        return self._learn(X, codes, weights, groups, times)

    def _build_network(self) -> Any:
        """Build the network to fine-tune: the source, then a layer copied from the regression."""
        import torch

        scaler, regression = self.head_
        slopes = regression.coef_ / scaler.scale_
        bias = regression.intercept_ - slopes @ scaler.mean_
        if len(slopes) == 1:  # With two classes, the first is the reference and has a logit of 0.
            slopes, bias = np.vstack([0 * slopes, slopes]), np.append(0, bias)
        head = torch.nn.Linear(*slopes.shape[::-1])
        head.load_state_dict({"weight": torch.tensor(slopes), "bias": torch.tensor(bias)})
        body = self._load_feature_extractor()
        # The source stays in evaluation mode, which turns dropout off and keeps its batch
        # statistics. A few rows would estimate those badly.
        body.train = lambda mode=True: torch.nn.Module.train(body, False)
        return torch.nn.Sequential(body, head)

    def predict_proba(self, X: Any) -> np.ndarray:
        if self.frozen:
            return np.asarray(self.head_.predict_proba(self.features(X)))
        return super().predict_proba(X)

    def _rows_to_score(self, X: Any) -> Any:
        """Return `X` unchecked, because `fit` recorded the width of the features and not of `X`."""
        return X
