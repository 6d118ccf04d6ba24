"""Whether NA and its like are labels or gaps in a table."""

from etabli.core.errors import EtabliError
from etabli.data.schema import Schema, codes_for
from etabli.data.tables.columns.conversion import Converter
from etabli.data.tables.columns.inference import Cells
from etabli.data.tables.columns.missing import DOUBTFUL_MARKS

RARE_MARK, COMMON_MARK = 0.05, 0.1  # shares of the target's rows


def settle_marks(converter: Converter, schema: Schema) -> list[str]:
    """Decide whether NA and its like are labels. They are, unless numbers use them as gaps."""
    marks, notes = set(converter.marks_among_numbers(schema)), []
    for target in (name for name in schema.targets if schema.columns[name].held_as != "number"):
        cells = converter.cells(target)
        stated = {
            mark.lower() for mark in (*codes_for(target, schema.missing_codes), *schema.not_missing)
        }
        for cell in cells.distinct[cells.lower.isin(DOUBTFUL_MARKS - stated)]:
            if _is_a_gap(cell, cells, target, cell.lower() in marks):
                marks.add(cell.lower())
                notes.append(
                    f"{cell!r} counts as missing. If it is a label, list it in data.not_missing."
                )
            else:
                notes.append(
                    f"{cell!r} counts as a label. If it is a gap, list it in data.missing."
                )
    schema.missing_labels = sorted(marks)
    schema.labels_like_marks = sorted(
        {
            mark
            for type_ in ("category", "boolean", "tags")
            for cells in converter.written(schema, type_)
            for mark in cells.lower[cells.lower.isin(DOUBTFUL_MARKS - marks)]
        }
    )
    return notes


def _is_a_gap(mark: str, cells: Cells, target: str, gap_among_numbers: bool) -> bool:
    count = cells.counts[cells.distinct == mark].sum()
    share = count / cells.counts.sum()
    is_rarest = cells.present.any() and count < cells.counts[cells.present].min()
    if not gap_among_numbers:
        is_a_word = mark.lower() in ("none", "nil", "missing")
        return bool(not is_a_word and is_rarest and share < RARE_MARK)
    if share >= COMMON_MARK:
        raise EtabliError(
            f"{mark!r} marks missing numbers in this file, and also stands in {share:.0%} of "
            f"{target!r}. List it in data.missing if those rows have no label, "
            "or in data.not_missing if it is a class."
        )
    return True
