"""Creation of a Gymnasium environment from its name."""

import importlib
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from etabli.core.errors import EtabliError, choices
from etabli.core.extras import require_extra

REGISTERED = re.compile(r".*-v\d+|[^.:]+")


@contextmanager
def explain_environment_errors(name: str) -> Iterator[None]:
    """Turn any error raised inside the block into an EtabliError that names the environment."""
    try:
        yield
    except EtabliError:
        raise
    except Exception as error:  # The environment may be third-party code that raises anything.
        raise EtabliError(f"{name} failed: {type(error).__name__}: {error}") from None


def make_environment(
    name: str, arguments: dict[str, Any], max_steps: int | None, **extra_arguments: Any
) -> Any:
    """Create the environment, with episodes limited to `max_steps` if that is given.

    `name` is a Gymnasium id, or the import path of a class or function that returns an environment.
    This also sets environment variables that turn off pygame's video and audio.
    """
    # Use dummy video and audio: nothing is shown or played, and a server has no screen or speakers.
    os.environ.update(SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy")
    os.environ.update(PYGAME_HIDE_SUPPORT_PROMPT="1")
    require_extra("reinforcement", "an environment", "gymnasium")
    import gymnasium

    with explain_environment_errors(name), warnings.catch_warnings(action="ignore"):
        if not REGISTERED.fullmatch(name):
            environment = _import_object(name)(**arguments | extra_arguments)
            return (
                gymnasium.wrappers.TimeLimit(environment, max_steps) if max_steps else environment
            )
        if ":" not in name and name not in gymnasium.registry:
            raise EtabliError(
                f"there is no environment {name!r}. {choices(name, gymnasium.registry)}"
            )
        return gymnasium.make(
            name, max_steps, disable_env_checker=True, **arguments | extra_arguments
        )


def _import_object(path: str) -> Any:
    """Import and return the object at `module.name` or `module:name`."""
    module, _, name = path.replace(":", ".").rpartition(".")
    try:
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise EtabliError(
            f"can't import {path} ({error}). Put your module in custom/ and write "
            "custom.module.Class."
        ) from None
