"""Loading pretrained models from the Hugging Face Hub or from a folder."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from etabli.core import layout
from etabli.core.custom_code import path_in_study
from etabli.core.errors import EtabliError, prefix_errors

INSTALL = 'pip install ".[pretrained]"'
MOST_TOKENS = 256
COMMIT = re.compile(r"[0-9a-f]{40}")


def require_transformers() -> None:
    """Raise EtabliError, with the install command, if `transformers` is not installed."""
    if find_spec("transformers") is None:
        raise EtabliError(
            "pretrained models need an optional dependency that is not installed. "
            f"In your clone of Établi, run: {INSTALL}"
        )


def silence_transformers() -> None:
    """Turn off the warnings and progress bars of `transformers`."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def check_source(source: str, revision: str | None) -> None:
    """Raise EtabliError unless the source is a folder in custom/ or is pinned to a commit.

    Otherwise the source could change unnoticed, and the study would not be reproducible.
    """
    folder = path_in_study(source)
    if folder.exists() or source.startswith((f"{layout.CUSTOM}/", ".", "/")):
        if not folder.is_dir() or not folder.resolve().is_relative_to(
            path_in_study(layout.CUSTOM.name)
        ):
            raise EtabliError(
                "source: this is not a folder inside custom/, so DVC would not see it change. "
                "To use it, copy the folder into custom/ and give that path."
            )
    elif not is_commit(revision):
        problem = f"revision: pin the version of {source} to a commit, so that it can't change."
        with prefix_errors(problem.removesuffix(".")):
            commit = commit_of(source, revision)
        raise EtabliError(f'{problem} Write "{commit}".')


def is_commit(revision: object) -> bool:
    """Return whether a revision is a full commit hash, rather than a branch or a tag."""
    return isinstance(revision, str) and bool(COMMIT.fullmatch(revision))


def resolve_source(source: str) -> str:
    """Return the full path if `source` is a folder of the active study, else `source` itself."""
    return str(folder) if (folder := path_in_study(source)).is_dir() else source


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Run torch on one thread and without gradients inside the block.

    With more threads, the last digits of the results would vary.
    """
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.no_grad():
            yield
    finally:
        torch.set_num_threads(threads)


def load_pretrained(factory: str, source: str, revision: str | None) -> Any:
    """Load a pretrained model or tokeniser with the `transformers` class named `factory`.

    Code that comes with the model is never run. Raise EtabliError if the model can't be loaded.
    """
    require_transformers()
    import transformers

    silence_transformers()
    # Ask for float32: weights may be stored in half precision, which CPUs and NumPy may not handle.
    options = {"use_safetensors": True, "dtype": "float32"} if factory == "AutoModel" else {}
    try:
        return getattr(transformers, factory).from_pretrained(
            source, revision=revision, trust_remote_code=False, **options
        )
    except (OSError, ValueError) as error:
        raise EtabliError(f"can't load {source}: {str(error).splitlines()[0]}") from None


def commit_of(source: str, revision: str | None = None) -> str:
    """Return the commit hash of a Hub model's branch or tag. By default, use the main branch."""
    if revision and is_commit(revision):
        return revision
    require_transformers()
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source, "config.json", revision=revision)).parent.name
    except Exception as error:  # the Hub client's errors have no common base class
        name = f"{source}@{revision}" if revision else source
        raise EtabliError(
            f"{name!r} is neither a folder nor a model on Hugging Face ({type(error).__name__}). "
            "Check its spelling and your internet connection."
        ) from None


@cache
def _load_text_model(source: str, revision: str | None) -> tuple[Any, Any]:
    """Return the tokeniser and the model of a text encoder, loading them once per process."""
    return load_pretrained("AutoTokenizer", source, revision), load_pretrained(
        "AutoModel", source, revision
    ).eval()


def sentence_vectors(texts: list[str], source: str, revision: str | None) -> np.ndarray:
    """Return an embedding for each text: the mean of its token vectors, scaled to length 1.

    This is the pooling that sentence-transformers models expect.
    """
    import torch

    tokenizer, model = _load_text_model(source, revision)
    tokens = tokenizer(
        texts, padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
    )
    with on_one_thread():
        states = model(**tokens).last_hidden_state
        summed = (states * tokens["attention_mask"][..., None]).sum(1)
        return np.asarray(torch.nn.functional.normalize(summed).numpy())
