"""The decision whether codes such as NA are categories or missing values in a table."""

from etabli.core.errors import EtabliError
from etabli.data.schema import Schema, list_missing_codes
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.columns.inference import Cells
from etabli.data.tables.columns.missing import DOUBTFUL_MARKS

RARE_MARK, COMMON_MARK = 0.05, 0.1  # shares of the target's rows


def infer_missing_codes(converter: Converter, schema: Schema) -> list[str]:
    """Decide which codes such as NA are missing values. Modifies `schema`, and returns notes.

    A code is a category, unless it occurs in a numeric column or is very rare in a target.
    """
    missing_codes, notes = set(converter.marks_among_numbers(schema)), []
    for target in (name for name in schema.targets if schema.columns[name].held_as != "number"):
        cells = converter.cells(target)
        stated = {
            code.lower()
            for code in (*list_missing_codes(target, schema.missing_codes), *schema.not_missing)
        }
        for cell in cells.distinct[cells.lower.isin(DOUBTFUL_MARKS - stated)]:
            if _is_missing_code(cell, cells, target, cell.lower() in missing_codes):
                missing_codes.add(cell.lower())
                notes.append(
                    f"{cell!r} counts as missing. If it is a class, list it in data.not_missing."
                )
            else:
                notes.append(
                    f"{cell!r} counts as a label. If it is a missing value, list it in "
                    "data.missing."
                )
    schema.missing_labels = sorted(missing_codes)
    schema.labels_like_marks = sorted(
        {
            code
            for type_ in ("category", "boolean", "tags")
            for cells in converter.written(schema, type_)
            for code in cells.lower[cells.lower.isin(DOUBTFUL_MARKS - missing_codes)]
        }
    )
    return notes


def _is_missing_code(code: str, cells: Cells, target: str, is_missing_among_numbers: bool) -> bool:
    """Return whether a code such as NA in a target is a missing value, and not a class.

    Raises an error if the code is common in the target and also marks missing numbers.
    """
    count = cells.counts[cells.distinct == code].sum()
    share = count / cells.counts.sum()
    is_rarest = cells.present.any() and count < cells.counts[cells.present].min()
    if not is_missing_among_numbers:
        is_a_word = code.lower() in ("none", "nil", "missing")
        return bool(not is_a_word and is_rarest and share < RARE_MARK)
    if share >= COMMON_MARK:
        raise EtabliError(
            f"{code!r} marks missing numbers in this file, and also makes up {share:.0%} of "
            f"{target!r}. List it in data.missing if those rows have no label, "
            "or in data.not_missing if it is a class."
        )
    return True
