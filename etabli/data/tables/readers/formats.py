"""The formats recognised by a file's first bytes. Any other file is JSON or delimited text."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from etabli.core.errors import EtabliError
from etabli.data.archives import ZIP
from etabli.data.tables.readers.arff import ARFF_START, read_arff
from etabli.data.tables.readers.libsvm import is_libsvm, read_libsvm
from etabli.data.tables.readers.parquet import read_parquet_pieces
from etabli.data.tables.readers.statistical import SIGNATURES, read_statistical
from etabli.data.tables.readers.table import Table, concat_tables
from etabli.data.tables.readers.workbook import Sheet, read_sheet
from etabli.settings.sections import Limits, ReadOptions

OLD_EXCEL, PARQUET = b"\xd0\xcf\x11\xe0", b"PAR1"


@dataclass(frozen=True)
class Format:
    """The functions that recognise and read one file format."""

    matches: Callable[[bytes], object]  # is given the first bytes, or the whole content
    # Is given the decompressed content, the options, and the names of the expected columns.
    read: Callable[[bytes, ReadOptions, Collection[str]], Table | Sheet]
    stream: Callable[[Path, Limits], Iterator[Table]] | None = None  # if it can be read in pieces


def _is_parquet(start: bytes) -> bool:
    """Return whether the bytes are Parquet, and not text that starts with the same letters."""
    return start.startswith(PARQUET) and (start.endswith(PARQUET) or b"\0" in start[:200])


def _refuse_database(*_: object) -> Table:
    """Raise an error that says how to give an SQLite file as a database."""
    raise EtabliError("this is a database. Give it as --data sqlite:///PATH, with --query SQL.")


FORMATS = {
    "Parquet": Format(
        _is_parquet,
        lambda content, options, _: concat_tables(read_parquet_pieces(content, options.limits)),
        read_parquet_pieces,
    ),
    "workbook": Format(lambda start: start.startswith((ZIP, OLD_EXCEL)), read_sheet),
    "SQLite": Format(lambda start: start.startswith(b"SQLite format 3\0"), _refuse_database),
    "ARFF": Format(ARFF_START.match, read_arff),
    "LibSVM": Format(is_libsvm, read_libsvm),
    **{
        kind: Format(re.compile(signature).match, partial(read_statistical, kind))
        for kind, signature in SIGNATURES.items()
    },
}


def detect_table_format(start: bytes) -> Format | None:
    """Return the first format that matches these bytes, or None if none does."""
    return next(
        (file_format for file_format in FORMATS.values() if file_format.matches(start)), None
    )
