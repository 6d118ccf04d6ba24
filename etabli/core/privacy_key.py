"""The secret behind a private model's noise. Whoever has it can take the noise off again."""

import os
import secrets
from pathlib import Path

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.private_files import write_private
from etabli.core.terminal import say

VARIABLE = "ETABLI_PRIVACY_KEY"
FEWEST_CHARACTERS = 32


def key_file(study: Path) -> Path:
    """`dvc exp run --temp` works in a copy, which has nothing that git ignores."""
    return Path(os.environ.get("DVC_ROOT", study)) / layout.PRIVACY_KEY


def found_key(study: Path) -> str | None:
    is_stated, file = bool(os.environ.get(VARIABLE)), key_file(study)
    if not is_stated and not file.is_file():
        return None
    key = (os.environ[VARIABLE] if is_stated else file.read_text("utf-8")).strip()
    if len(key) < FEWEST_CHARACTERS:
        raise EtabliError(
            f"{VARIABLE if is_stated else layout.PRIVACY_KEY}: a key of fewer than "
            f"{FEWEST_CHARACTERS} characters could be guessed."
        )
    return key


def privacy_key(study: Path) -> str:
    """The study's, which is drawn when it is first needed."""
    if (key := found_key(study)) is None:
        write_private(key_file(study), key := secrets.token_hex(32))
        say(
            f"The noise of private models comes from a new secret, in {layout.PRIVACY_KEY}, which "
            "git ignores. Keep it as you keep the data: reruns need it to give the same model."
        )
    return key
