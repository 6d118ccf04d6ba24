"""A trained model's files, in its folder under models/trained/."""

from pathlib import Path

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.files import write_bytes
from etabli.core.pickles import ModelFiles, load
from etabli.models.fitted import Model, make_ensemble

SPREAD = "spread.pkl"  # a regressor's model of its own error, for prediction intervals


def save_model(folder: Path, bagged: list[ModelFiles]) -> None:
    """Write the files of a model's fits into `folder`, numbered if there are several."""
    for number, files in enumerate(bagged, 1):
        stem = "model" if len(bagged) == 1 else f"model-{number:03}"
        for suffix, content in files.items():
            write_bytes(folder / (stem + suffix if suffix.startswith(".") else suffix), content)


def load_model(name: str, study: Path) -> Model:
    """Load a trained model, as an equally weighted ensemble if it has several bagged fits.

    The study's custom code must be importable already.
    """
    files = sorted((study / layout.TRAINED / name).glob("model*.pkl"))
    if not files:
        raise EtabliError(f"the files of {name!r} are missing. Run `etabli run`.")
    try:
        return make_ensemble(list(map(load, files)), [1 / len(files)] * len(files))
    except Exception as error:  # a pickle from another library version can fail in any way
        raise EtabliError(
            f"{name!r} can't be loaded ({type(error).__name__}: {error}). If a library "
            "has changed since it was trained, `etabli run` trains it again."
        ) from None
