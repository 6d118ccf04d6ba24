"""A check for the optional libraries that only some commands need."""

from importlib.util import find_spec

from etabli.core.errors import EtabliError


def require_extra(extra: str, what: str, *modules: str) -> None:
    """Raise EtabliError, with the command that installs `extra`, if one of `modules` is missing.

    `what` names the feature that needs them, and starts the message.
    """
    if not all(map(find_spec, modules)):
        raise EtabliError(
            f"{what} needs an optional dependency that is not installed. "
            f'In your clone of Établi, run: pip install ".[{extra}]"'
        )
