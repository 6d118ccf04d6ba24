"""What a workbook's XML says and its reader does not: how far a sheet reaches, and long numbers.

The reader makes room for every cell up to the last, so the reach must be known before it starts.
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
    rows: int = 0
    columns: int = 0
    values: int = 0
    far_cell: str = ""
    merged: list[Span] = field(default_factory=list)
    is_always_read: bool = False  # even if another sheet is asked for


def outlined(content: bytes) -> tuple[bytes, dict[str, Outline]]:
    """The workbook with its long whole numbers as text, and the outline of each sheet."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "content.xml" in archive.namelist():
            return content, _open_document(archive.read("content.xml"))
        outlines, mended = {}, {}
        for title, member in _sheet_members(archive).items():
            outlines[title] = _outline(xml := archive.read(member))
            if re.search(rb"<v>\d{16}", xml):
                mended[member] = LONG_NUMBER.sub(rb'\1 t="str"\2', xml)
        return _repacked(archive, mended) if mended else content, outlines


def column_letters(number: int) -> str:
    before, last = divmod(number - 1, 26)
    return (column_letters(before) if before else "") + chr(ord("A") + last)


def _column_number(letters: bytes) -> int:
    return sum((code - ord("A") + 1) * 26**place for place, code in enumerate(letters[::-1]))


def _sheet_members(archive: zipfile.ZipFile) -> dict[str, str]:
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {one.get("Id"): posixpath.join("/xl", one.get("Target", ""))[1:] for one in links}
    return {
        sheet.get("name", ""): targets[link]
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and targets.get(link) in archive.namelist()
    }


def _outline(xml: bytes) -> Outline:
    last_rows: dict[bytes, bytes] = {}
    values = 0
    for values, cell in enumerate(VALUED.finditer(xml), 1):  # noqa: B007
        last_rows[cell[1]] = cell[2]
    return _reach([(int(row), _column_number(key)) for key, row in last_rows.items()], values)


def _reach(ends: list[tuple[int, int]], values: int) -> Outline:
    if not ends:
        return Outline()
    rows, columns = map(max, zip(*ends, strict=True))
    row, column = max(ends, key=lambda end: end[0] * end[1])
    return Outline(rows, columns, values, f"{column_letters(column)}{row}")


def _open_document(xml: bytes) -> dict[str, Outline]:
    """Here runs of like rows and cells are counted, and a merged cell says what it spans."""

    def count(element: ElementTree.Element, what: str) -> int:
        stated = element.get(f"{TABLE}number-{what}", "")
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
        outlines[sheet.get(f"{TABLE}name", "")] = outline = _reach(ends, values)
        outline.merged, outline.is_always_read = merged, True
    return outlines


def _repacked(archive: zipfile.ZipFile, mended: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            copy.writestr(name, mended.get(name) or archive.read(name))
    return packed.getvalue()
