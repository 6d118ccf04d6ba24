"""Pretrained models from Hugging Face or from a folder."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from etabli.core import layout
from etabli.core.custom_code import in_study
from etabli.core.errors import EtabliError, located

INSTALL = 'pip install ".[pretrained]"'
MOST_TOKENS = 256
COMMIT = re.compile(r"[0-9a-f]{40}")


def require_transformers() -> None:
    if find_spec("transformers") is None:
        raise EtabliError(f"pretrained models need an extra. In Établi's clone, run: {INSTALL}")


def quieten() -> None:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def check_source(source: str, revision: str | None) -> None:
    """A study can only be repeated if DVC watches its source, or a commit names it."""
    folder = in_study(source)
    if folder.exists() or source.startswith((f"{layout.CUSTOM}/", ".", "/")):
        if not folder.is_dir() or not folder.resolve().is_relative_to(in_study(layout.CUSTOM.name)):
            raise EtabliError("source: copy the folder into custom/, where DVC sees it change.")
    elif not is_commit(revision):
        problem = f"revision: pin the version of {source} to a commit, which can't move."
        with located(problem.removesuffix(".")):
            commit = commit_of(source, revision)
        raise EtabliError(f'{problem} Write "{commit}".')


def is_commit(revision: object) -> bool:
    return isinstance(revision, str) and bool(COMMIT.fullmatch(revision))


def location(source: str) -> str:
    """A folder of the study's, or else a name on the hub."""
    return str(folder) if (folder := in_study(source)).is_dir() else source


@contextmanager
def on_one_thread() -> Iterator[None]:
    """More would change the last digits."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.no_grad():
            yield
    finally:
        torch.set_num_threads(threads)


def loaded(factory: str, source: str, revision: str | None) -> Any:
    require_transformers()
    import transformers

    quieten()
    # Weights may be stored in half precision, which a CPU lacks and NumPy can't take.
    options = {"use_safetensors": True, "dtype": "float32"} if factory == "AutoModel" else {}
    try:
        return getattr(transformers, factory).from_pretrained(
            source, revision=revision, trust_remote_code=False, **options
        )
    except (OSError, ValueError) as error:
        raise EtabliError(f"can't load {source}: {str(error).splitlines()[0]}") from None


def commit_of(source: str, revision: str | None = None) -> str:
    """Look up the commit that a branch or a tag is at. By default, that is the main branch."""
    if revision and is_commit(revision):
        return revision
    require_transformers()
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source, "config.json", revision=revision)).parent.name
    except Exception as error:  # the client's errors share no base
        name = f"{source}@{revision}" if revision else source
        raise EtabliError(
            f"{name!r} is neither a folder nor a model on Hugging Face ({type(error).__name__})."
        ) from None


@cache
def _text_model(source: str, revision: str | None) -> tuple[Any, Any]:
    return loaded("AutoTokenizer", source, revision), loaded("AutoModel", source, revision).eval()


def sentence_vectors(texts: list[str], source: str, revision: str | None) -> np.ndarray:
    """Each text's mean token at unit length, as sentence-transformers models expect."""
    import torch

    tokenizer, model = _text_model(source, revision)
    tokens = tokenizer(
        texts, padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
    )
    with on_one_thread():
        states = model(**tokens).last_hidden_state
        summed = (states * tokens["attention_mask"][..., None]).sum(1)
        return np.asarray(torch.nn.functional.normalize(summed).numpy())
