"""Decoding of a file's bytes to text, with detection of the encoding."""

import re

from etabli.core.errors import EtabliError

# The first encoding that works is used. Five bytes are undefined in cp1252; latin-1 accepts all.
ENCODINGS = ["utf-8", "cp1252", "latin-1"]
MOST_CONTROL_CODES = 10
BINARY = re.compile(r"[\x00-\x08\x0e-\x19]")


def decode(content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """Return the decoded text, and a note if the encoding was neither stated nor UTF-8."""
    from bs4 import UnicodeDammit

    if encoding:
        return _require_text(_decode_as_stated(content, encoding)), []
    detected = UnicodeDammit(content, user_encodings=ENCODINGS)
    note = (
        f"The file is not UTF-8, and was read as {detected.original_encoding}. "
        "If letters come out wrong, name its encoding in data.encoding."
    )
    is_utf8 = detected.original_encoding in ("utf-8", None)
    return _require_text(detected.unicode_markup or ""), [] if is_utf8 else [note]


def _decode_as_stated(content: bytes, encoding: str) -> str:
    """Decode with the encoding that the user stated, or raise an error if that fails."""
    try:
        return content.decode(encoding)
    except UnicodeError as error:
        raise EtabliError(
            f"this is not text in {encoding} ({error}). Correct data.encoding.", option="encoding"
        ) from None


def _require_text(text: str) -> str:
    """Return the text without its byte-order mark, or raise an error if it looks binary."""
    control_codes = BINARY.findall(text[:4000])
    if len(control_codes) > len(text[:4000]) / 10 or len(set(control_codes)) > MOST_CONTROL_CODES:
        raise EtabliError(
            "this is not text, nor a table in a known format. "
            "If it is text, name its encoding in data.encoding.",
            option="encoding",
        )
    return text.removeprefix("\ufeff")
