"""Stacking of several files as one table. Columns match by name, and dialects may differ."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from etabli.core.errors import EtabliError, listing, prefix_errors
from etabli.data.schema import find_column
from etabli.data.tables.columns.inference import Cells, is_text
from etabli.data.tables.columns.labels import FALSE, TRUE, add_synonyms, label_key, usual_spellings
from etabli.data.tables.columns.missing import ALL_MARKS
from etabli.data.tables.columns.stacked import StackConverter
from etabli.data.tables.readers.reader import read_table
from etabli.data.tables.readers.table import Table
from etabli.settings.sections import ColumnType, Data

PADDED = r"0\d+"
MOST_SPELLINGS = 12  # distinct cells in a yes/no column, including missing-value codes


def stack(
    paths: list[Path],
    data: Data,
    target_type: ColumnType | None,
    read: Callable[[Path, Data, list[str]], Table] = read_table,
) -> StackConverter:
    """Read the files, match their columns by name, and return a converter for all their rows.

    Raises an error if a file has mostly different columns from the files before it.
    """
    stated: dict[str, str] = dict(data.types)
    if target_type:
        stated |= dict.fromkeys(data.targets, target_type)
    parts, names = [], dict[str, None]()
    has_repeated_names = len({path.name for path in paths}) < len(paths)
    files = [
        f"{path.parent.name}/{path.name}" if has_repeated_names else path.name for path in paths
    ]
    for file, path in zip(files, paths, strict=True):
        with prefix_errors(file):
            table = read(path, data, [*data.targets, *names])
        file_columns = list(table.cells)
        table = table.as_typed(
            {find_column(name, file_columns) or name: type_ for name, type_ in stated.items()}
        )
        others = [name for name in names if name not in file_columns]
        renames = {
            name: find_column(name, others) or name for name in file_columns if name not in names
        }
        table.cells = table.cells.rename(columns=renames)
        table.declared = {renames.get(name, name): type_ for name, type_ in table.declared.items()}
        if table.cells.columns.has_duplicates:
            raise EtabliError(
                f"{file}: two of its columns match the same column of {files[0]}, so the files "
                "cannot be stacked. Rename one of the two."
            )
        if names and 2 * len(names.keys() & set(table.cells)) <= min(len(names), len(file_columns)):
            raise EtabliError(
                f"{file} has mostly other columns than {files[0]}: {listing(file_columns, 8)}. "
                "Several files are stacked. To join them, give SQL in --query or data.query."
            )
        names |= dict.fromkeys(table.cells)
        parts.append((file, table))
    for name in names:
        _spell_alike(name, [table for _, table in parts if name in table.cells])
    return StackConverter(parts, data)


def _spell_alike(name: str, tables: list[Table]) -> None:
    """Make the files agree on how a column writes yes, no and padded codes. Modifies `tables`.

    One file's yes may be another's TRUE or 1, and a workbook's 1000 may be the code 01000.
    """
    texts = [table.cells[name] for table in tables if is_text(table.cells[name])]
    words, padded = _map_yes_no_spellings(texts), _map_padded_codes(texts)
    for table in tables if padded or words else ():
        cells = Cells(table.cells[name], ())
        if words and all(label_key(value) in words for value in cells.values):
            replacements = {value: words[label_key(value)] for value in cells.values}
        elif not cells.values.str.fullmatch(PADDED).any():
            replacements = {value: padded[value] for value in cells.values if value in padded}
        else:
            continue
        if changed := [
            f"{old!r} as {spelling!r}" for old, spelling in replacements.items() if old != spelling
        ]:
            respelt = pd.Index(
                [replacements.get(cell, cell) for cell in cells.distinct], dtype="str"
            )
            table.cells[name] = respelt.take(cells.codes)
            table.notes.append(f"In {name}, read {listing(changed, 3)}, as another file writes it.")


def _map_yes_no_spellings(columns: list[pd.Series]) -> dict[str, str]:
    """Map every word for yes or no to its spelling in the first yes/no column, or return {}."""
    for column in (candidate for candidate in columns if candidate.nunique() <= MOST_SPELLINGS):
        usual = usual_spellings(column[~column.str.lower().isin(ALL_MARKS)], "merge")
        if usual.keys() <= TRUE | FALSE and (words := add_synonyms(usual)) != usual:
            return words
    return {}


def _map_padded_codes(columns: list[pd.Series]) -> dict[str, str]:
    """Return the codes that have leading zeros, each keyed by its form without them."""
    distinct = (pd.Index(column.unique()) for column in columns)
    return {
        code.lstrip("0"): code for cells in distinct for code in cells[cells.str.fullmatch(PADDED)]
    }
