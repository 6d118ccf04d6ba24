"""The secret key that seeds a private model's noise. Anyone who has it can remove the noise."""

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
    """Return the path of the key file, in the original study if this is a temporary copy.

    `dvc exp run --temp` works in a copy that lacks every file that git ignores.
    """
    return Path(os.environ.get("DVC_ROOT", study)) / layout.PRIVACY_KEY


def find_key(study: Path) -> str | None:
    """Return the key from ETABLI_PRIVACY_KEY or the key file, or None if neither has one.

    Raise EtabliError if the key is too short.
    """
    is_in_environment, file = bool(os.environ.get(VARIABLE)), key_file(study)
    if not is_in_environment and not file.is_file():
        return None
    key = (os.environ[VARIABLE] if is_in_environment else file.read_text("utf-8")).strip()
    if len(key) < FEWEST_CHARACTERS:
        raise EtabliError(
            f"{VARIABLE if is_in_environment else layout.PRIVACY_KEY}: a key of fewer than "
            f"{FEWEST_CHARACTERS} characters could be guessed. Use a longer, random key."
        )
    return key


def privacy_key(study: Path) -> str:
    """Return the study's key. If it has none, generate one, save it and tell the user."""
    if (key := find_key(study)) is None:
        write_private(key_file(study), key := secrets.token_hex(32))
        say(
            f"The noise of private models comes from a new secret, in {layout.PRIVACY_KEY}, which "
            "git ignores. Protect it and back it up as you do the data: a rerun needs it to give "
            "the same model."
        )
    return key
