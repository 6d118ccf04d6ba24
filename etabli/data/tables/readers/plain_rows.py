"""Arrow's quick parser, for a chunk that has none of the oddities which need the careful one."""

import re

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute as compute
import pyarrow.csv

from etabli.data.tables.readers.table import tidy


def plain_cells(
    lines: list[str], first_line: int, separator: str, width: int, header: list[str] | None
) -> pd.DataFrame | None:
    """Every line is a row of `width` fields, with quotes only around whole fields. Or None."""
    if not lines or width < 2 or separator in " \n" or not separator.isascii():
        return None
    text = "\n".join(lines)
    field = rf'(?:"(?:[^"]|"")*"|[^"{re.escape(separator)}]*)'
    form = rf"^{field}(?:{re.escape(separator)}{field})*$"
    if '"' in text and not compute.all(compute.match_substring_regex(lines, form)).as_py():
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
    columns = [_tidied(column.combine_chunks()) for column in table.columns]
    cells = pd.DataFrame({index: pd.array(one, "str") for index, one in enumerate(columns)})
    for special in filter(None, ([""] * width, header)):  # no value at all, or the header again
        if cells[cells[0] == special[0]].eq(special).all(axis=1).any():
            return None
    return cells.set_axis(first_line + indices) if len(cells) == len(indices) else None


def _tidied(column: pyarrow.Array) -> pyarrow.Array:
    if compute.all(compute.ascii_is_printable(column)).as_py():
        return compute.ascii_trim_whitespace(column)
    coded = column.dictionary_encode()
    return pyarrow.array(map(tidy, coded.dictionary.to_pylist()), column.type).take(coded.indices)
