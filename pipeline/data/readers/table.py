"""The one way in for a table, whatever its format."""

import re
from collections.abc import Collection
from pathlib import Path

import charset_normalizer

from pipeline.config.settings import Reading
from pipeline.core.errors import EtabliError
from pipeline.data.readers import records
from pipeline.data.readers.cells import Table
from pipeline.data.readers.delimited import read_rows
from pipeline.data.readers.grid import find_table
from pipeline.data.readers.unpacking import ZIP, unpack
from pipeline.data.readers.workbook import Sheet, read_sheet

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
OLD_EXCEL = b"\xd0\xcf\x11\xe0"
JSON_START = re.compile(rf'(\s*{records.REMARK}[\r\n])*\s*(\[\s*)?\{{\s*"')
BINARY = re.compile(r"[\x00-\x08\x0e-\x19]")


def read_table(path: Path, reading: Reading, names: Collection[str] = ()) -> Table:
    """Read a file. `names` are columns that it is expected to have, which settle doubts."""
    content = open_content(path, reading, names)
    if isinstance(content, Table):
        table = content
    elif isinstance(content, str):
        rows, separator = read_rows(content, reading.separator, names)
        table = find_table(rows, reading, names)
        table.separator = separator
    else:
        table = find_table(content.rows, reading, names)
        table.notes.insert(0, f"Read the sheet {content.title!r}.")
    if table.cells.empty:
        raise EtabliError("the file has no rows.")
    return table


def open_content(path: Path, reading: Reading, names: Collection[str]) -> Table | Sheet | str:
    """As much structure as the format itself gives."""
    content = unpack(path, reading.limits)
    if content.startswith(b"PAR1") and (content.endswith(b"PAR1") or b"\0" in content[:200]):
        return records.read_parquet(content, reading.limits)
    if content.startswith((ZIP, OLD_EXCEL)):
        return read_sheet(content, reading.sheet, names)
    text = _decode(content, reading.encoding)
    return records.read_json(text, reading.limits) if JSON_START.match(text) else text


def _decode(content: bytes, encoding: str | None) -> str:
    allowed = [encoding] if encoding else ENCODINGS
    match = charset_normalizer.from_bytes(content, cp_isolation=allowed, threshold=1.0).best()
    text = str(match).removeprefix("\ufeff")
    if match is None or len(BINARY.findall(text[:4000])) > len(text[:4000]) / 10:
        raise EtabliError(
            f"this is not text in {' or '.join(allowed)}, nor a workbook or a Parquet file. "
            "If it is text, name its encoding in data.encoding."
        )
    return text
