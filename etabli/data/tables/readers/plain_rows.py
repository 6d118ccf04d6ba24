"""A fast parser, based on Arrow, for chunks that do not need the careful CSV parser."""

import re

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute as compute
import pyarrow.csv

from etabli.data.tables.readers.table import tidy


def parse_plain_rows(
    lines: list[str], first_line: int, separator: str, width: int, header: list[str] | None
) -> pd.DataFrame | None:
    """Parse the lines with Arrow, or return None if they need the careful parser.

    Every line must have `width` fields, with quotes only around whole fields. No row may be empty
    or repeat the header.
    """
    if not lines or width < 2 or separator in " \n" or separator[1:] or not separator.isascii():
        return None
    text = "\n".join(lines)
    field = rf'(?:"(?:[^"]|"")*"|[^"{re.escape(separator)}]*)'
    line_pattern = rf"^{field}(?:{re.escape(separator)}{field})*$"
    if '"' in text and not compute.all(compute.match_substring_regex(lines, line_pattern)).as_py():
        return None
    names = list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            pyarrow.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=2**30, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.large_string())),
        )
    except pyarrow.ArrowInvalid:
        return None
    indices = np.flatnonzero(np.fromiter(map(bool, lines), bool, len(lines)))
    columns = [_tidy_column(column.combine_chunks()) for column in table.columns]
    cells = pd.DataFrame({index: pd.array(column, "str") for index, column in enumerate(columns)})
    for special_row in filter(None, ([""] * width, header)):  # an empty row, or a repeated header
        if cells[cells[0] == special_row[0]].eq(special_row).all(axis=1).any():
            return None
    return cells.set_axis(first_line + indices) if len(cells) == len(indices) else None


def _tidy_column(column: pyarrow.Array) -> pyarrow.Array:
    """Return an Arrow column with invisible characters and outer spaces removed from each cell."""
    if compute.all(compute.ascii_is_printable(column)).as_py():
        return compute.ascii_trim_whitespace(column)
    coded = column.dictionary_encode()
    return pyarrow.array(map(tidy, coded.dictionary.to_pylist()), column.type).take(coded.indices)
