"""Facts from a workbook's XML that its reader does not give: sheet sizes and long numbers.

The reader allocates every cell up to the last one, so a sheet's size must be known before it
starts.
"""

import io
import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from xml.etree import ElementTree

Span = tuple[tuple[int, int], tuple[int, int]]  # first and last cell, as row and column from 0

# A cell that has content, as opposed to one that only has a style.
VALUED = re.compile(rb"""[<:]c [^<>]*?\br=["']([A-Z]{1,3})(\d{1,9})["'][^<>]*(?<!/)>\s*<(?!/)""")
LONG_NUMBER = re.compile(rb'(<c(?: [rs]="\w+")+)(?: t="n")?((?: s="\d+")?><v>\d{16,}</v>)')
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass
class Outline:
    """A sheet's size, its number of values, its farthest cell and its merged ranges."""

    rows: int = 0
    columns: int = 0
    values: int = 0
    far_cell: str = ""
    merged: list[Span] = field(default_factory=list)
    is_always_read: bool = False  # whether it is loaded even if another sheet is asked for


def inspect_workbook(content: bytes) -> tuple[bytes, dict[str, Outline]]:
    """Return the workbook with its long integers stored as text, and each sheet's outline."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "content.xml" in archive.namelist():
            return content, _outline_open_document(archive.read("content.xml"))
        outlines, rewritten = {}, {}
        for title, member in _sheet_members(archive).items():
            outlines[title] = _outline_xlsx_sheet(xml := archive.read(member))
            if re.search(rb"<v>\d{16}", xml):
                rewritten[member] = LONG_NUMBER.sub(rb'\1 t="str"\2', xml)
        return _repack_archive(archive, rewritten) if rewritten else content, outlines


def column_letters(number: int) -> str:
    """Return the spreadsheet letters of a column number: A for 1, and AA for 27."""
    before, last = divmod(number - 1, 26)
    return (column_letters(before) if before else "") + chr(ord("A") + last)


def _column_number(letters: bytes) -> int:
    """Return the column number of spreadsheet letters: 1 for A, and 27 for AA."""
    return sum((code - ord("A") + 1) * 26**place for place, code in enumerate(letters[::-1]))


def _sheet_members(archive: zipfile.ZipFile) -> dict[str, str]:
    """Map each sheet's title to the path of its XML in an .xlsx archive."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {
        relationship.get("Id"): posixpath.join("/xl", relationship.get("Target", ""))[1:]
        for relationship in links
    }
    return {
        sheet.get("name", ""): targets[link]
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and targets.get(link) in archive.namelist()
    }


def _outline_xlsx_sheet(xml: bytes) -> Outline:
    """Return the outline of one .xlsx sheet, from the cells that have content."""
    last_rows: dict[bytes, bytes] = {}
    values = 0
    for values, cell in enumerate(VALUED.finditer(xml), 1):  # noqa: B007
        last_rows[cell[1]] = cell[2]
    return _build_outline(
        [(int(row), _column_number(key)) for key, row in last_rows.items()], values
    )


def _build_outline(ends: list[tuple[int, int]], values: int) -> Outline:
    """Return the outline that covers the cells in `ends`, each given as (row, column)."""
    if not ends:
        return Outline()
    rows, columns = map(max, zip(*ends, strict=True))
    row, column = max(ends, key=lambda end: end[0] * end[1])
    return Outline(rows, columns, values, f"{column_letters(column)}{row}")


def _outline_open_document(xml: bytes) -> dict[str, Outline]:
    """Return the outline of each sheet of an OpenDocument workbook.

    This format stores a run of equal rows or cells once with a count, and a merged cell states its
    span.
    """

    def count(element: ElementTree.Element, attribute: str) -> int:
        """Return an element's repeat count or span, or 1 if it states none."""
        stated = element.get(f"{TABLE}number-{attribute}", "")
        return max(int(stated), 1) if re.fullmatch(r"[0-9]{1,9}", stated) else 1

    outlines = {}
    for sheet in ElementTree.fromstring(xml).iter(f"{TABLE}table"):
        ends, merged, values, row = [], [], 0, 0
        for line in sheet.iter(f"{TABLE}table-row"):
            column, below = 0, row + count(line, "rows-repeated")
            for cell in line:
                down, across = count(cell, "rows-spanned"), count(cell, "columns-spanned")
                if down * across > 1:
                    merged.append(((row, column), (row + down - 1, column + across - 1)))
                column += count(cell, "columns-repeated")
                if len(cell) or any(key.endswith("}value-type") for key in cell.attrib):
                    ends.append((below, column))
                    values += 1
            row = below
        outlines[sheet.get(f"{TABLE}name", "")] = outline = _build_outline(ends, values)
        outline.merged, outline.is_always_read = merged, True
    return outlines


def _repack_archive(archive: zipfile.ZipFile, rewritten: dict[str, bytes]) -> bytes:
    """Return a copy of the archive in which the members in `rewritten` have new content."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            copy.writestr(name, rewritten.get(name) or archive.read(name))
    return packed.getvalue()
