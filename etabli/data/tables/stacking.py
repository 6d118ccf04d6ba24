"""Several files as one table. Their columns are matched by name, and each keeps its own dialect."""

from pathlib import Path

import pandas as pd

from etabli.core.errors import EtabliError, listing, located
from etabli.data.schema import find_column
from etabli.data.tables.columns.inference import Cells, is_text
from etabli.data.tables.columns.labels import FALSE, TRUE, label_key, usual_spellings, with_synonyms
from etabli.data.tables.columns.missing import ALL_MARKS
from etabli.data.tables.columns.stacked import StackConverter
from etabli.data.tables.readers.reader import read_table
from etabli.data.tables.readers.table import Table
from etabli.settings.sections import ColumnType, Data

PADDED = r"0\d+"
MOST_SPELLINGS = 12  # of yes and no, with the marks of a gap


def stack(paths: list[Path], data: Data, target_type: ColumnType | None) -> StackConverter:
    stated: dict[str, str] = dict(data.types)
    if target_type:
        stated |= dict.fromkeys(data.targets, target_type)
    parts, names = [], dict[str, None]()
    are_namesakes = len({path.name for path in paths}) < len(paths)
    files = [f"{path.parent.name}/{path.name}" if are_namesakes else path.name for path in paths]
    for file, path in zip(files, paths, strict=True):
        with located(file):
            table = read_table(path, data, [*data.targets, *names])
        own = list(table.cells)
        table = table.as_typed(
            {find_column(name, own) or name: one for name, one in stated.items()}
        )
        others = [name for name in names if name not in own]
        alike = {name: find_column(name, others) or name for name in own if name not in names}
        table.cells = table.cells.rename(columns=alike)
        table.declared = {alike.get(name, name): one for name, one in table.declared.items()}
        if table.cells.columns.has_duplicates:
            raise EtabliError(
                f"{file}: two of its columns would both be the same one of {files[0]}."
            )
        if names and 2 * len(names.keys() & set(table.cells)) <= min(len(names), len(own)):
            raise EtabliError(
                f"{file} has mostly other columns than {files[0]}: {listing(own, 8)}. "
                "Several files are stacked. To join them, give SQL in --query or data.query."
            )
        names |= dict.fromkeys(table.cells)
        parts.append((file, table))
    for name in names:
        _spell_alike(name, [table for _, table in parts if name in table.cells])
    return StackConverter(parts, data)


def _spell_alike(name: str, tables: list[Table]) -> None:
    """In place. One file's yes is another's TRUE or 1, and a workbook's 1000 is the code 01000."""
    texts = [table.cells[name] for table in tables if is_text(table.cells[name])]
    words, padded = _yes_and_no(texts), _padded_codes(texts)
    for table in tables if padded or words else ():
        cells = Cells(table.cells[name], ())
        if words and all(label_key(value) in words for value in cells.values):
            new = {value: words[label_key(value)] for value in cells.values}
        elif not cells.values.str.fullmatch(PADDED).any():
            new = {value: padded[value] for value in cells.values if value in padded}
        else:
            continue
        if changed := [f"{old!r} as {one!r}" for old, one in new.items() if old != one]:
            respelt = pd.Index([new.get(one, one) for one in cells.distinct], dtype="str")
            table.cells[name] = respelt.take(cells.codes)
            table.notes.append(f"In {name}, read {listing(changed, 3)}, as another file writes it.")


def _yes_and_no(columns: list[pd.Series]) -> dict[str, str]:
    """Every word for either, with its spelling in the first column that holds just these two."""
    for column in (one for one in columns if one.nunique() <= MOST_SPELLINGS):
        usual = usual_spellings(column[~column.str.lower().isin(ALL_MARKS)], "merge")
        if usual.keys() <= TRUE | FALSE and (words := with_synonyms(usual)) != usual:
            return words
    return {}


def _padded_codes(columns: list[pd.Series]) -> dict[str, str]:
    """By what is left of each without its zeros."""
    distinct = (pd.Index(column.unique()) for column in columns)
    return {code.lstrip("0"): code for one in distinct for code in one[one.str.fullmatch(PADDED)]}
