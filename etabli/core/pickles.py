"""A fitted model as files. A network's weights go to safetensors, beside its architecture."""

import io
import json
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from etabli.compatibility.names import current_path, is_released
from etabli.core.attachments import Attachment, file_name

ModelFiles = dict[str, bytes]  # each file's content, by its suffix or, if it is shared, its name


class Weights(dict[str, np.ndarray]):
    """A network's parameters by name. `architecture` says which network they belong to."""

    architecture: dict[str, Any]


def weights_of(network: Any, **architecture: Any) -> Weights:
    weights = Weights(
        {name: one.cpu().numpy().copy() for name, one in network.state_dict().items()}
    )
    weights.architecture = architecture
    return weights


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.networks: list[Weights] = []
        self.attached: ModelFiles = {}

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, Attachment):
            self.attached[file_name(value.digest)] = value.content
            return type(value), value.digest
        if not isinstance(value, Weights):
            return None
        self.networks.append(value)
        return len(self.networks) - 1, list(value), value.architecture


def dump(model: Any, by_value: bool) -> ModelFiles:
    """Do this where it was fitted: a model that is loaded and pickled again changes its bytes.

    A pickle records which equal objects are one object, and that depends on which of them have
    passed between processes. `by_value` leaves this out, for models known not to rely on it.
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
    tensors = {f"{n}.{name}": one for n, weights in numbered for name, one in weights.items()}
    architectures = json.dumps([weights.architecture for weights in pickler.networks], indent=2)
    return files | {".safetensors": save(tensors), ".json": architectures.encode()}


def load(path: Path) -> Any:
    """Load the model whose pickle this is."""
    tensors: dict[str, np.ndarray] = {}
    if path.with_suffix(".safetensors").exists():
        from safetensors.numpy import load_file

        tensors = load_file(path.with_suffix(".safetensors"))

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            if is_released(module):
                module, _, name = current_path(f"{module}.{name}").rpartition(".")
            return super().find_class(module, name)

        def persistent_load(self, reference: Any) -> Weights | Attachment:
            if isinstance(kind := reference[0], type) and issubclass(kind, Attachment):
                return kind.named(reference[1], path.parent)
            number, names, architecture = reference
            weights = Weights({name: tensors[f"{number}.{name}"] for name in names})
            weights.architecture = architecture
            return weights

    return Unpickler(io.BytesIO(path.read_bytes())).load()
