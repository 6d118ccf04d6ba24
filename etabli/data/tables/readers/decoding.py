"""Bytes to text."""

import re

from etabli.core.errors import EtabliError

# The first that fits. Five bytes mean nothing in cp1252, and latin-1 takes any.
ENCODINGS = ["utf-8", "cp1252", "latin-1"]
MOST_CONTROL_CODES = 10
BINARY = re.compile(r"[\x00-\x08\x0e-\x19]")


def decode(content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """The text, and a note if its encoding was neither stated nor UTF-8."""
    from bs4 import UnicodeDammit

    if encoding:
        return _checked(_as_stated(content, encoding)), []
    found = UnicodeDammit(content, user_encodings=ENCODINGS)
    note = (
        f"The file is not UTF-8, and was read as {found.original_encoding}. "
        "If letters come out wrong, name its encoding in data.encoding."
    )
    is_utf8 = found.original_encoding in ("utf-8", None)
    return _checked(found.unicode_markup or ""), [] if is_utf8 else [note]


def _as_stated(content: bytes, encoding: str) -> str:
    try:
        return content.decode(encoding)
    except UnicodeError as error:
        raise EtabliError(
            f"this is not text in {encoding} ({error}). Correct data.encoding.", option="encoding"
        ) from None


def _checked(text: str) -> str:
    codes = BINARY.findall(text[:4000])
    if len(codes) > len(text[:4000]) / 10 or len(set(codes)) > MOST_CONTROL_CODES:
        raise EtabliError(
            "this is not text, nor a table in a known format. "
            "If it is text, name its encoding in data.encoding.",
            option="encoding",
        )
    return text.removeprefix("\ufeff")
