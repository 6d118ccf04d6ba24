"""Libraries that only some commands need."""

from importlib.util import find_spec

from etabli.core.errors import EtabliError


def require_extra(extra: str, what: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise EtabliError(f'{what} needs an extra. In the clone, run: pip install ".[{extra}]"')
