"""A file as people save it reads like its clean twin, or is refused with the cause."""

import bz2
import csv
import datetime
import gzip
import io
import lzma
import tarfile
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etabli.core.errors import EtabliError
from etabli.data.tables.ingestion import ingest_table
from etabli.settings.sections import Data, Limits, Split

CLEAN = """\
city,height,sales,day,kind
Orléans,1.5,1200.25,2024-01-31,a
"Lyon, FR",2.25,15,2024-02-01,b
Nice,,23000.5,2024-03-15,a
Metz,0.5,-7,2024-12-02,b
"""
TITLES, *BODY = csv.reader(CLEAN.splitlines())


def assert_same(found, expected):
    pd.testing.assert_frame_equal(*(one.rows.reset_index(drop=True) for one in (found, expected)))


def written(separator=",", rows=(TITLES, *BODY), **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **{"lineterminator": "\n"} | options).writerows(rows)
    return text.getvalue()


def zipped(*names):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, CLEAN)
    return packed.getvalue()


def tarred():
    packed, member = io.BytesIO(), tarfile.TarInfo("a.csv")
    member.size = len(CLEAN.encode())
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(CLEAN.encode()))
    return packed.getvalue()


def workbook(**sheets):
    book, packed = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(packed)
    return packed.getvalue()


TYPED = [
    [city, float(height) if height else None, float(sales), datetime.date.fromisoformat(day), kind]
    for city, height, sales, day, kind in BODY
]
FRAME = pd.DataFrame(TYPED, columns=TITLES)
TWINS = {
    "semicolons": written(";"),
    "tabs": written("\t"),
    "bars": written("|"),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "spaces": written(" ").replace("  ", " ? ").replace(" 2024", "    2024"),
    "decimal commas": written(";").replace(".", ","),
    "quoted decimal commas": written(
        rows=[[c.replace(".", ",") for c in r] for r in (TITLES, *BODY)]
    ),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"').replace("23000.5", '"23,000.5"'),
    "thousands points": written(";")
    .replace(".", ",")
    .replace("1200", "1.200")
    .replace("23000", "23.000"),
    "thousands spaces": written(";").replace("23000", "23\u202f000"),
    "accounting": CLEAN.replace(",-7", ",(7)"),
    "typographic minus": CLEAN.replace(",-7", ",−7"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": written("\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Sales, by city\n\n" + CLEAN,
    "padded title": "Sales,,,,\n,,,,\n" + CLEAN,
    "comments": "# exported 2024\n# by: us\n" + CLEAN,
    "separator hint": "sep=;\n" + written(";"),
    "group header": "Place,Figures,,,\n" + CLEAN,
    "units row": CLEAN.replace("kind\n", "kind\n,m,EUR,,\n"),
    "one unit": CLEAN.replace("kind\n", "kind\n,,$,,\n"),
    "totals": CLEAN + "Total,4.25,24208.75,,\n",
    "repeated header": CLEAN.replace("Nice", "city,height,sales,day,kind\nNice"),
    "empty rows": CLEAN.replace("Nice", "\n,,,,\n  \nNice") + ",,,,\n",
    "empty columns": written(rows=[["", *row, ""] for row in (TITLES, *BODY)]),
    "separator after the rows only": CLEAN.replace(",a\n", ",a,\n").replace(",b\n", ",b,\n"),
    "spaces around": CLEAN.replace(",", " , ").replace("Lyon ,  FR", "Lyon, FR"),
    "missing marks": CLEAN.replace("Nice,,", "Nice,NA,"),
    "infinity": CLEAN.replace("Nice,,", "Nice,-inf,"),
    "spreadsheet error": CLEAN.replace("Nice,,", "Nice,#DIV/0!,"),
    "spellings": CLEAN.replace("03-15,a", "03-15, A."),
    "day first": CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "01/02/2024"),
    "month names": CLEAN.replace("2024-01-31", "31 Jan 2024"),
    "whole lines quoted": written(
        rows=[[x] for x in written(";", quoting=csv.QUOTE_ALL).splitlines()]
    ),
    "tabs as padding": written(";").replace(";", ";\t"),
    "total and mean": CLEAN + "Total,4.25,24208.75,,\nAverage,1.42,6052.19,,\n",
    "unlabelled total": CLEAN + ",4.25,24208.75,,\n",
    "footnotes": CLEAN + ",,,,\nSource: the shop,,,,\nLast updated: 2024,,,,\n",
    "second header": CLEAN.replace("kind\n", "kind\nname,metres,euros,when,class\n"),
    "ruled header": CLEAN.replace("kind\n", "kind\n----,------,-----,---,----\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped("a.csv", "__MACOSX/._a.csv"),
    "tar": tarred(),
    "excel": workbook(notes=[["Read me"]], data=[["Title"], [], TITLES, *TYPED], empty=[]),
    "parquet": FRAME.to_parquet(),
    "json lines": FRAME.astype({"day": str}).to_json(orient="records", lines=True),
    "json in a fence": "```json\n" + FRAME.astype({"day": str}).to_json(orient="records") + "\n```",
    "json array": FRAME.astype({"day": str}).to_json(orient="records", indent=2),
}


def test_the_clean_file(read):
    dataset = read(CLEAN)
    types = [column.type for column in dataset.schema.columns.values()]
    assert types == ["category", "number", "number", "date", "category"]
    assert dataset.rows.iloc[1].tolist() == ["Lyon, FR", 2.25, 15, pd.Timestamp("2024-02-01"), "b"]


@pytest.mark.parametrize("target", [None, "kind"])
@pytest.mark.parametrize("twin", TWINS)
def test_twins_read_the_same(read, twin, target):
    assert_same(read(TWINS[twin], target=target), read(CLEAN))


@pytest.mark.parametrize(
    "text",
    [
        written(rows=BODY),
        "A title\n" + written(";", BODY),
        "x,y\nx,z\nw,y\nw,z\n",
        "1 2\n3 4\n5 6\n7 8\n",
    ],
)
def test_no_header(read, text):
    rows = read(text).rows
    assert (len(rows), rows.columns[0]) == (4, "column_1")


def test_numbers_can_be_names(read):
    assert list(read("land,2019,2020\nx,1,2\ny,3,4\n", target="2020").rows) == [
        "land",
        "2019",
        "2020",
    ]
    assert list(read("0,1,2\n5.5,1,2\n4,3,4\n").rows) == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("text", "names", "last"),
    [
        ("1 2\t3 0\n4 5\t6 1\n7 8\t9 0\n", 4, [7, 8, 9, 0]),
        ("1.5\t2\t1\n2.5\t3\t1\n3.5\t\t4\t2\n", 3, [3.5, 4, 2]),
        ("1.5\t\t1\n2.5\t3\t1\n3.5\t4\t7\n", 3, [3.5, 4, 7]),
        ("# x y\n1 2\n3 4\n", "x y", [3, 4]),
        ("# x,y\n1,2\n3,4\n", "x y", [3, 4]),
        (",0,1,2\n0,1.5,2.5,1\n1,3.5,4.5,0\n", "column_1 0 1 2", [1, 3.5, 4.5, 0]),
        ('n,t,k\n2,x,b\n1,"he said \\"hi\\", ok",a\n', "n t k", [1, 'he said "hi", ok', "a"]),
        ("firm,sales,y\nShell,3,1\nBP,4,0\nEni,4,1\nTotal,5,1\n", "firm sales y", ["Total", 5, 1]),
        (
            'n,t,k\n2,nice,neg\n3,bad,pos\n1,"Hi, thanks\nsee you, bye",pos\n',
            "n t k",
            [1, "Hi, thanks\nsee you, bye", "pos"],
        ),
    ],
    ids=range(9),
)
def test_layouts_of_well_known_programs(read, text, names, last):
    rows = read(text).rows
    assert (rows.shape[1] if isinstance(names, int) else " ".join(rows)) == names
    assert rows.iloc[-1].tolist() == last


def test_awkward_names(read):
    rows = read('a,a,,"é (µ/m²)", b \n1,2,3,4,5\n6,7,8,9,0\n').rows
    assert list(rows) == ["a", "a.1", "column_3", "é (µ/m²)", "b"]


def test_row_names_as_r_writes_them(read):
    rows = read('"x" "y"\n"1" 5.5 "a"\n"2" 6.5 "b"\n"3" 7 "a"\n').rows
    assert rows.x.tolist() == [5.5, 6.5, 7]


@pytest.mark.parametrize("separator", [",", "\t"])
def test_stray_quotes_swallow_no_row(read, separator):
    texts = [
        "fine",
        '"opens',
        "between",
        'closes"',
        '5" nail',
        '"half" quoted',
        '"never closed',
        "end",
    ]
    lines = [f"{'ab'[n % 2]}{separator}{text}" for n, text in enumerate(texts)]
    assert read("\n".join(lines)).rows.column_2.tolist() == texts


def test_a_quoted_value_may_span_lines(read):
    rows = read(
        'kind,text\na,"Dear Sir,\n\nthanks, and ""bye"""\nb,"one\ntwo, three"\na,short\n'
    ).rows
    assert rows.text.tolist() == ['Dear Sir,\n\nthanks, and "bye"', "one\ntwo, three", "short"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("a,b\n", "no rows"),
        (CLEAN + "Pau,1,2,2024-01-01,a,extra\n", "line 6 has 6 fields"),
        (CLEAN + "Pau,1\n", "line 6 has 2 fields"),
        ("id,age,price\n1,30,10,5\n2,41,20,25\n3,25,15,75\n", "line 2 has 4 fields"),
        ("name age city\nAl 30 New York\nBo 41 San Jose\n", "line 2 has 4 fields"),
        ("a,b\n100,x\n1.5 million,y\n", "has a unit and line 2 has none"),
        ("a,b\n5%,x\n0.07,y\n", "has a unit"),
        ("a;b\n1.234;x\n950;y\n", "data.decimal"),
        ("a\tb\n1,234\tx\n950\ty\n", "data.decimal"),
        ("a,b\n01/02/2024,x\n03/04/2024,y\n", "data.date_order"),
        ("a,b\n13/02/2024,x\n02/13/2024,y\n", "one order"),
        ("a;b|c\nd;e|f\n", "data.separator"),
        ('{"a": 1}\n{"a": \n', "not valid JSON"),
        (gzip.compress(CLEAN.encode())[:-20], "damaged"),
        (zipped("a.csv", "b.csv"), "holds 2 files"),
        (workbook(one=[TITLES, *TYPED], two=[TITLES, *TYPED]), "data.sheet"),
        (FRAME.to_parquet()[:-30], "damaged"),
        (bytes(range(256)) * 9, "not text"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_refusals_name_the_cause(read, content, cause):
    with pytest.raises(EtabliError, match=cause):
        read(content)


def test_settings_settle_doubts(read):
    assert read("a;b\n1.234;x\n950;y\n", decimal=",").rows.a.tolist() == [1234, 950]
    assert read("a;b\n1.234;x\n950;y\n", decimal=".").rows.a.tolist() == [1.234, 950]
    assert read("a;b\n1.234;0,5\n950;2\n").rows.a.tolist() == [1234, 950]
    assert read("a,b\n01/02/2024,x\n", date_order="day_first").rows.a.iloc[0].month == 2
    assert read("a,b\nПривет,x\n".encode("cp1251"), encoding="cp1251").rows.a.iloc[0] == "Привет"
    assert len(read(workbook(one=[TITLES, *TYPED], two=[TITLES, TYPED[0]]), sheet="two").rows) == 1
    assert len(read("a,b\nc,d\n", header=False).rows) == 2


def test_a_workbook_number_is_never_taken_for_thousands(read):
    rows = read(workbook(data=[["a", "b"], [1.234, "0,5"], [950, "2"]]), decimal=",").rows
    assert rows.to_numpy().tolist() == [[1.234, 0.5], [950, 2]]


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (CLEAN, {"file_mb": 0.0001}),
        (gzip.compress(b"a,b\n" * 1_000_000), {"decompressed_mb": 1}),
        (zipped("a.csv"), {"decompressed_mb": 0.0001}),
        (CLEAN, {"columns": 4}),
        (FRAME.to_parquet(), {"columns": 4}),
    ],
    ids=["file", "gzip", "zip", "columns", "parquet"],
)
def test_limits(read, content, limit):
    with pytest.raises(EtabliError, match=f"data.limits.{next(iter(limit))}"):
        read(content, limits=Limits(**limit))


WORDS = st.sampled_from(
    ["red", "crème brûlée", "a, b", "x; y", 'say "hi"', "it's", "p|q", "two\nlines"]
)
NUMBERS = st.integers(-(10**8), 10**8).map(lambda cents: cents / 100)
DAYS = st.dates(datetime.date(1990, 1, 1), datetime.date(2030, 1, 1))


@pytest.mark.slow
@settings(max_examples=200)
@given(
    rows=st.lists(
        st.tuples(WORDS, st.none() | NUMBERS, DAYS, st.integers(0, 999)), min_size=2, max_size=12
    ),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([(".", ""), (",", ""), (".", ","), (",", "."), (",", " ")]),
    dates=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]),
    gap=st.sampled_from(["", "?", "NA", "NaN", "n/a"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Report\n", "# made in 2024\n\n"]),
    header=st.booleans(),
    packed=st.sampled_from([bytes, gzip.compress]),
)
def test_any_table_in_any_dialect_reads_back(
    tmp_path_factory,
    rows,
    separator,
    marks,
    dates,
    gap,
    line_end,
    quoting,
    encoding,
    title,
    header,
    packed,
):
    # One row that leaves no doubt about the marks, the order of dates, or the codes.
    rows = [*rows, ("red", 1234.5, datetime.date(2020, 1, 31), 7)]
    swap = str.maketrans({".": marks[0], ",": marks[1]})
    cells = [
        [
            word,
            gap if number is None else f"{number:,.2f}".translate(swap),
            day.strftime(dates),
            f"{code:03}",
        ]
        for word, number, day, code in rows
    ]
    names = ["word", "amount", "day", "code"] if header else [f"column_{n}" for n in (1, 2, 3, 4)]
    text = title + written(separator, [names] * header + cells, quoting=quoting)
    path = tmp_path_factory.mktemp("dialect") / "table"
    path.write_bytes(packed(text.replace("\n", line_end).encode(encoding)))

    found = ingest_table([path], None, Data(path="data/raw/x"), Split(), None).rows
    assert list(found) == names
    assert found.astype(object).where(found.notna(), None).to_numpy().tolist() == [
        [word, number, pd.Timestamp(day), f"{code:03}"] for word, number, day, code in rows
    ]
