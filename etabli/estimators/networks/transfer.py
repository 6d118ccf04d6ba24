"""A classifier that starts from what another network has learnt."""

from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from etabli.core import hub, layout
from etabli.core.custom_code import in_study
from etabli.core.errors import EtabliError, listing
from etabli.core.feature_cache import cached
from etabli.core.files import read_json
from etabli.core.pickles import load
from etabli.estimators import base
from etabli.estimators.networks import pretrained, vision
from etabli.estimators.networks.cnn import CNNClassifier
from etabli.estimators.sklearn_internals import check_parameters


class TransferClassifier(vision.VisionClassifier):
    """A classifier that starts from what another network has learned.

    Frozen, a logistic regression learns from the source's features. Otherwise the source learns
    too, starting from that regression, so that a random head does not undo what it knows.

    Parameters
    ----------
    source : str
        The folder of a study with a `cnn`, or of a Transformers model, or a name on Hugging
        Face.
    source_model : str, optional
        Which of the study's networks.
    revision : str, optional
        The commit on Hugging Face.
    frozen : bool, default=True
    side : int, optional
        The size at which a pretrained model sees an image.
    C : float, default=1.0
        The inverse of the regression's penalty.
    augment : list of {"shift", "flip"}
    optimizer : {"adam", "sgd"}, default="adam"
    learning_rate, weight_decay : float
    batch_size, epochs, patience : int
        Where one is None, it follows from the number of rows.
    validation_fraction : float
        The share of rows on which the best epoch is found.
    threads : int, default=1
        Torch's threads. They change the last digits.
    class_weight : "balanced" or dict, optional
    random_state : int, optional
    device : {"cpu", "cuda", "auto"}, default="cpu"
    input_shape : tuple of int, optional
        With it, rows are flat images. Without it, X is a DataFrame whose text is embedded.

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
        if not self.source:
            raise EtabliError(
                "source: name a study's folder, a model's, or a model on Hugging Face."
            )
        super()._validate_params()
        if not (in_study(self.source) / layout.SELECTION).exists():
            hub.require_transformers()

    def check_source(self) -> None:
        hub.check_source(str(self.source), self.revision)

    def _location(self) -> str:
        return hub.location(str(self.source))

    def _study_network(self) -> CNNClassifier | None:
        study = Path(self._location())
        if not (study / layout.SELECTION).exists():
            return None
        selection = read_json(study / layout.SELECTION)
        networks = [name for name, one in selection["models"].items() if one["kind"] == "cnn"]
        name = self.source_model or (
            selection["best"] if selection["best"] in networks else next(iter(networks), None)
        )
        if name not in networks:
            raise EtabliError(
                f"source_model: name a cnn of {self.source}. It has: {listing(networks) or 'none'}."
            )
        found: CNNClassifier = load(
            min((study / layout.TRAINED / str(name)).glob("*.pkl"))
        ).estimator
        if len(found.shape_) != len(self.input_shape or ()):
            raise EtabliError(f"source: {self.source} has learnt from another kind of data.")
        return found

    def _body(self) -> Any:
        from torch import nn

        from etabli.estimators.networks.modules import Reshape

        if found := self._study_network():
            return nn.Sequential(Reshape(found.shape_), found.restored()[0])
        return pretrained.image_network(self._location(), self.revision, self.side)

    def features(self, X: Any) -> np.ndarray:
        """What the frozen source makes of each row."""
        if isinstance(X, pd.DataFrame):
            texts = X.select_dtypes("str").fillna("")
            vectors = [
                pretrained.embed(texts[name].tolist(), self._location(), self.revision)
                for name in texts
            ]
            return np.hstack([X.drop(columns=list(texts)).to_numpy(np.float32), *vectors])
        name = str([self.source, self.source_model, self.revision, self.side])
        return cached(
            name, [row.tobytes() for row in X], lambda new: self._through(self._body(), X[new])
        )

    def precompute(self, X: Any) -> None:
        if self.frozen:
            self.features(X)

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, sample_weight: Any = None
    ) -> Self:
        check_parameters(self)
        features, codes, weights = self._begin(self.features(X), y, sample_weight)
        self.head_ = make_pipeline(StandardScaler(), LogisticRegression(C=self.C, max_iter=2000))
        # A feature that barely varies in a few rows must not be blown up.
        scaler = self.head_[0].fit(features)
        scaler.scale_ = np.sqrt(scaler.var_ + scaler.var_.mean() + 1e-12)
        self.head_[1].fit(scaler.transform(features), codes, weights)
        if self.frozen:
            return self
        if isinstance(X, pd.DataFrame):
            raise EtabliError("frozen: sentence embeddings can only be used frozen.")
        return self._learn(X, codes, weights, groups, times)

    def _network(self) -> Any:
        import torch

        scaler, regression = self.head_
        slopes = regression.coef_ / scaler.scale_
        bias = regression.intercept_ - slopes @ scaler.mean_
        if len(slopes) == 1:  # of two classes, the first is the reference
            slopes, bias = np.vstack([0 * slopes, slopes]), np.append(0, bias)
        head = torch.nn.Linear(*slopes.shape[::-1])
        head.load_state_dict({"weight": torch.tensor(slopes), "bias": torch.tensor(bias)})
        body = self._body()
        # Its batch statistics and dropout stay the source's: few rows would estimate them badly.
        body.train = lambda mode=True: torch.nn.Module.train(body, False)
        return torch.nn.Sequential(body, head)

    def predict_proba(self, X: Any) -> np.ndarray:
        if self.frozen:
            return np.asarray(self.head_.predict_proba(self.features(X)))
        return super().predict_proba(X)

    def _rows_to_score(self, X: Any) -> Any:
        return X  # the width that was checked in `fit` is that of the features
