"""Saving and loading fitted models as pickles.

The weights of a neural network go to a safetensors file, and its architecture to a JSON file.
"""

import io
import json
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from etabli.compatibility.names import current_path, is_released
from etabli.core.attachments import Attachment, file_name

# The content of each file, by its suffix. An attachment is shared, so its key is its whole name.
ModelFiles = dict[str, bytes]


class Weights(dict[str, np.ndarray]):
    """A neural network's parameters by name. `architecture` describes the network."""

    architecture: dict[str, Any]


def weights_of(network: Any, **architecture: Any) -> Weights:
    """Return a NumPy copy of a torch network's weights, with a description of its architecture."""
    weights = Weights(
        {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}
    )
    weights.architecture = architecture
    return weights


class _Pickler(pickle.Pickler):
    """A pickler that collects weights and attachments, so that they go to separate files."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.networks: list[Weights] = []
        self.attached: ModelFiles = {}

    def persistent_id(self, value: Any) -> Any:
        """Collect weights or an attachment and return a reference. Otherwise return None."""
        if isinstance(value, Attachment):
            self.attached[file_name(value.digest)] = value.content
            return type(value), value.digest
        if not isinstance(value, Weights):
            return None
        self.networks.append(value)
        return len(self.networks) - 1, list(value), value.architecture


def dump(model: Any, by_value: bool) -> ModelFiles:
    """Serialise a model, and return the content of each of its files.

    Call this in the process that fitted the model: a model that is loaded and pickled again gives
    different bytes. A pickle records which equal objects are the same object, and that depends on
    which of them have passed between processes. `by_value` leaves that information out, for models
    that are known not to rely on it.
    """
    file = io.BytesIO()
    pickler = _Pickler(file)
    pickler.fast = by_value
    pickler.dump(model)
    files = {".pkl": file.getvalue()} | pickler.attached
    if not pickler.networks:
        return files
    from safetensors.numpy import save

    numbered = enumerate(pickler.networks)
    tensors = {
        f"{number}.{name}": tensor
        for number, weights in numbered
        for name, tensor in weights.items()
    }
    architectures = json.dumps([weights.architecture for weights in pickler.networks], indent=2)
    return files | {".safetensors": save(tensors), ".json": architectures.encode()}


def load(path: Path) -> Any:
    """Load a model from its pickle, with the weights and attachments that are stored beside it."""
    tensors: dict[str, np.ndarray] = {}
    if path.with_suffix(".safetensors").exists():
        from safetensors.numpy import load_file

        tensors = load_file(path.with_suffix(".safetensors"))

    class Unpickler(pickle.Unpickler):
        """An unpickler that finds moved classes, and restores weights and attachments."""

        def find_class(self, module: str, name: str) -> Any:
            """Return the named class, looking at its current path if it has moved."""
            if is_released(module):
                module, _, name = current_path(f"{module}.{name}").rpartition(".")
            return super().find_class(module, name)

        def persistent_load(self, reference: Any) -> Weights | Attachment:
            """Return the weights or the attachment that a reference in the pickle stands for."""
            if isinstance(kind := reference[0], type) and issubclass(kind, Attachment):
                return kind.named(reference[1], path.parent)
            number, names, architecture = reference
            weights = Weights({name: tensors[f"{number}.{name}"] for name in names})
            weights.architecture = architecture
            return weights

    return Unpickler(io.BytesIO(path.read_bytes())).load()
