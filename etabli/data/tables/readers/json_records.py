"""The reader of JSON Lines, and of JSON arrays of objects."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from etabli.core.errors import EtabliError
from etabli.data.tables.readers.table import Table, check_size, from_frame
from etabli.settings.sections import Limits

REMARK = r"(?:#|//|```)[^\r\n]*"  # comments, and code fences in text copied from a web page
BETWEEN_RECORDS = re.compile(rf"[\s,]+|{REMARK}")
MOST_DEPTH = 100
TOO_DEEP = f"the JSON is nested over the limit of {MOST_DEPTH} levels. Flatten it."


@dataclass
class _Seen:
    """Running totals over the pieces read so far, for line numbers and size limits."""

    lines: int = 0
    rows: int = 0
    values: int = 0
    names: set[str] = field(default_factory=set)


def is_json_lines(text: str) -> bool:
    """Return whether every non-blank line looks like one JSON object."""
    lines = filter(None, map(str.strip, text.split("\n")))
    return all(line.startswith("{") and line.endswith("}") for line in lines)


def read_json_pieces(texts: Iterable[tuple[str, list[str]]], limits: Limits) -> Iterator[Table]:
    """Yield one table for each (text, notes) chunk of a JSON Lines file."""
    seen = _Seen()
    for text, notes in texts:
        yield replace(_read_piece(text, limits, seen), notes=notes)


def read_json_table(text: str, limits: Limits) -> Table:
    """Read JSON Lines, or one array of objects. Nested objects become dotted column names."""
    return _read_piece(text, limits, _Seen())


def _read_piece(text: str, limits: Limits, seen: _Seen) -> Table:
    """Return the table of one chunk of JSON. Updates `seen`, and checks the size limits."""
    records, first = (
        [_flatten_record(record) for record in _parse_records(text, seen.lines)],
        seen.rows + 1,
    )
    seen.lines, seen.rows = seen.lines + text.count("\n"), seen.rows + len(records)
    seen.values += sum(map(len, records))
    seen.names.update(*records)
    check_size(seen.rows, len(seen.names), seen.values, limits)
    return from_frame(pd.DataFrame(records, dtype=object), first)


def _parse_records(text: str, lines_before: int) -> list[dict[str, Any]]:
    """Parse the text as one object for each row, or raise an error if it has another shape."""
    decoder, records = json.JSONDecoder(), []
    text, index = text.replace("\r\n", "\n").replace("\r", "\n"), 0
    while index < len(text):
        if skipped := BETWEEN_RECORDS.match(text, index):
            index = skipped.end()
            continue
        try:
            value, index = decoder.raw_decode(text, index)
        except json.JSONDecodeError as error:
            line = lines_before + error.lineno
            raise EtabliError(f"line {line} is not valid JSON: {error.msg}.") from None
        except RecursionError:
            raise EtabliError(TOO_DEEP) from None
        except ValueError:
            raise EtabliError(
                "the JSON holds a number with thousands of digits, which is too long to read. "
                "Put it in quotes."
            ) from None
        records.extend(value if isinstance(value, list) else [value])
    is_columns = (
        len(records) == 1
        and isinstance(records[0], dict)
        and all(isinstance(value, list | dict) for value in records[0].values())
    )
    if is_columns or not all(isinstance(record, dict) for record in records):
        _check_depth(records, 0)
        raise EtabliError('JSON must hold one object for each row, such as {"age": 31}.')
    return records


def _flatten_record(record: dict[str, Any], prefix: str = "", depth: int = 1) -> dict[str, Any]:
    """Flatten nested objects into one dict with dotted keys. Booleans become text."""
    if depth > MOST_DEPTH:
        raise EtabliError(TOO_DEEP)
    flat = {}
    for name, value in record.items():
        if isinstance(value, dict):
            flat.update(_flatten_record(value, f"{prefix}{name}.", depth + 1))
        else:
            if isinstance(value, list):
                _check_depth(value, depth + 1)
            flat[prefix + name] = json.dumps(value) if isinstance(value, bool) else value
    return flat


def _check_depth(value: list[Any] | dict[str, Any], depth: int) -> None:
    """Raise an error if the value, which is at level `depth`, is nested too deeply."""
    if depth > MOST_DEPTH:
        raise EtabliError(TOO_DEEP)
    for inner in value.values() if isinstance(value, dict) else value:
        if isinstance(inner, list | dict):
            _check_depth(inner, depth + 1)
