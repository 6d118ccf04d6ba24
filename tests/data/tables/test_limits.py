"""Small files that would ask for all the memory there is."""

import io
import json
import sys

import openpyxl
import pytest

from tests.data.tables.test_formats import open_document, word
from tests.support import command

# Processor seconds and address space, which no other work on the machine changes.
CAPPED = """
import resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
resource.setrlimit(resource.RLIMIT_AS, (3 * 2**30,) * 2)
from etabli.core.errors import EtabliError
from etabli.data.tables.readers.reader import read_table
from etabli.settings.sections import ReadOptions
for name in sys.argv[1:]:
    try:
        print(read_table(Path(name), ReadOptions()).cells.shape)
    except EtabliError as error:
        print(error)
"""


def far(cell, is_only_styled=False):
    book, packed = openpyxl.Workbook(), io.BytesIO()
    for row in [["x", "y"], *([n, n % 2] for n in range(60))]:
        book.active.append(row)
    book.active[cell].number_format = "0.0"
    book.active[cell].value = None if is_only_styled else 1
    book.save(packed)
    return packed.getvalue()


def files():
    keys = "\n".join(json.dumps({"y": n % 2, f"k{n}": 1}) for n in range(10_000))
    attributes = "".join(f"@attribute a{n} real\n" for n in range(10_000))
    skipped = '<table:table-cell table:number-columns-repeated="999"/>'
    blank = ' table:number-rows-repeated="999998"><table:table-cell/>'
    return [
        (far("CQ1048576"), "cell CQ1048576"),
        (far("XFD1048576"), "cell XFD1048576"),
        (far("XFD1048576", is_only_styled=True), "(60, 2)"),
        (open_document(">" + word("a"), blank, ">" + skipped + word(1)), "cell ALL1000000"),
        (('{"a":' * 2000 + "1" + "}" * 2000).encode(), "limit of 100 levels"),
        (('{"y":1,"a":' + "[" * 500 + "]" * 500 + "}").encode(), "limit of 100 levels"),
        (keys.encode(), "data.limits.empty_cells"),
        (f"[{keys.replace(chr(10), ',')}]".encode(), "data.limits.empty_cells"),
        (b"1 1:1 2000000000:1\n", "data.limits.columns"),
        (b"1 1:1 19999:1\n" * 50_000, "data.limits.empty_cells"),
        (
            f"@relation r\n{attributes}@data\n".encode() + b"{0 1}\n" * 50_000,
            "data.limits.empty_cells",
        ),
    ]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not cap the address space")
def test_each_is_read_or_refused_within_a_cap(tmp_path):
    contents, expected = zip(*files(), strict=True)
    for number, content in enumerate(contents):
        (tmp_path / str(number)).write_bytes(content)
    words = [sys.executable, "-c", CAPPED, *range(len(contents))]
    printed = command(*words, cwd=tmp_path, OPENBLAS_NUM_THREADS="1").splitlines()
    assert [
        one if one in line else line for one, line in zip(expected, printed, strict=True)
    ] == list(expected)
