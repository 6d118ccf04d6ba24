"""Workbooks, Parquet, and the formats of statistics and machine learning."""

import datetime
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet
import pyreadstat
import pytest

import etabli
from etabli.core.errors import EtabliError
from etabli.prediction.batch import predict_file
from etabli.settings.sections import ReadOptions
from tests.data.tables.test_layouts import cells
from tests.data.tables.test_readers import workbook
from tests.support import customers, public


def merged(rows, *ranges):
    book, packed = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for one in ranges:
        book.active.merge_cells(one)
    book.save(packed)
    return packed.getvalue()


def open_document(*rows):
    """Each row is the XML of its cells, after any attributes of its own."""
    body = "".join(f"<table:table-row{row}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{one}="urn:oasis:names:tc:opendocument:xmlns:{one}:1.0"'
        for one in ("office", "table", "text")
    )
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="s">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return packed.getvalue()


def word(text, more=""):
    start = f'<table:table-cell office:value-type="string" {more}>'
    return f"{start}<text:p>{text}</text:p></table:table-cell>"


def test_a_merged_cell_fills_its_rows_and_other_blanks_stay(read):
    rows = [
        ["Plots"],
        ["farm", "rain", "sun"],
        ["Alder", 1, 5],
        [None, 2, None],
        [None, 3, 6],
        ["Elm", 4],
    ]
    assert cells(read(merged(rows, "A1:C1", "A3:A4", "B6:C6"))) == [
        ["Alder", 1, 5],
        ["Alder", 2, None],
        [None, 3, 6],
        ["Elm", 4, 4],
    ]
    spanned = word("Alder", 'table:number-rows-spanned="2"')
    covered = "><table:covered-table-cell/>" + word(2)
    content = open_document(">" + word("farm") + word("n"), ">" + spanned + word(1), covered)
    assert cells(read(content)) == [["Alder", 1], ["Alder", 2]]


@pytest.mark.parametrize("top", [[["Column", "Meaning"], ["tilt", "Its lean"]], []])
def test_a_sheet_of_notes_may_come_first(read, top):
    notes = [*top, ["loose", "Whether it moved"], ["age", "In years"]]
    content = workbook(notes=notes, posts=[["tilt", "loose"], [1.5, "no"], [2, "yes"]])
    assert cells(found := read(content, target="loose")) == [[1.5, "no"], [2, "yes"]]
    assert found.source.notes == ["Read the sheet 'posts'."]


def test_long_ids_keep_their_digits_or_the_loss_is_named(read):
    ids = [7_300_000_000_000_000_001, 7_300_000_000_000_000_002]
    source = zipfile.ZipFile(io.BytesIO(workbook(s=[["depot", "n"], [111, 1], [222, 2]])))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            xml = source.read(name).replace(b">111<", b">%d<" % ids[0])
            copy.writestr(name, xml.replace(b">222<", b">%d<" % ids[1]))
    for content in (packed.getvalue(), pd.DataFrame({"depot": ids}).to_parquet()):
        assert read(content).rows.depot.tolist() == list(map(str, ids))
    cut = read(workbook(s=[["depot", "n"], [7.3e18, 1], [7.3e18, 2]]))
    assert "Column A (depot) holds numbers of over 15 digits" in cut.source.notes[0]


def test_durations_that_the_format_has_typed(read):
    spans = [datetime.timedelta(hours=20), datetime.timedelta(hours=9, seconds=5)]
    for content in (
        workbook(s=[["a", "b"], *zip(spans, "xy", strict=True)]),
        pd.DataFrame({"a": spans}).to_parquet(),
    ):
        assert read(content).rows.a.tolist() == [72_000, 32_405]


def test_old_timestamps_and_lists_in_parquet(read):
    days = [datetime.datetime(1484, 7, 23), datetime.datetime(2500, 1, 1)]
    packed = io.BytesIO()
    pyarrow.parquet.write_table(
        pyarrow.table({"a": days}), packed, use_deprecated_int96_timestamps=True
    )
    assert read(packed.getvalue()).rows.a.tolist() == days
    lists = pd.DataFrame({"a": [["x", "y"], [], None, ["y"]]})
    typed = lists.astype(pd.ArrowDtype(pyarrow.list_(pyarrow.string())))
    assert cells(read(typed.to_parquet())) == cells(read(lists.to_parquet()))


def test_a_late_null_is_kept_as_a_null(study, tmp_path, monkeypatch):
    monkeypatch.setattr("etabli.data.tables.readers.parquet.CELLS_IN_A_PIECE", 1)
    model = etabli.load(study(customers(), "churn", "decision_tree").run().folder)
    tickets = [*range(2**60, 2**60 + 2499), None]
    table = pyarrow.Table.from_pandas(customers(2500)).append_column("ticket", [tickets])
    pyarrow.parquet.write_table(table.replace_schema_metadata(), tmp_path / "new.parquet")
    predict_file(
        model, tmp_path / "new.parquet", tmp_path / "out.parquet", ["ticket"], ReadOptions()
    )
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet")["ticket"].to_pylist() == tickets


ARFF = """\
% A comment, with {braces}
@RELATION\tweather
@attribute 'wind speed'\tREAL
@attribute zone {1, 2, 10}
@attribute day date "yyyy-MM-dd"
@attribute n integer
@attribute play {no, 'oh, yes'}
@data
"""
ARFF_ROWS = [
    [1.5, "10", pd.Timestamp("2024-01-31"), 2.5, "oh, yes"],
    [None, "1", pd.Timestamp("2024-02-01"), 0, "no"],
]


@pytest.mark.parametrize(
    "rows",
    [
        "1.5,10,2024-01-31,2.5,'oh, yes'\n% between\n?, 1, 2024-02-01, 0, no\n",
        "{0 1.5, 1 10, 2 2024-01-31, 3 2.5, 4 'oh, yes'}\n{0 ?, 2 2024-02-01}\n",
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_arff(read, rows, end):
    dataset = read((ARFF + rows).replace("\n", end))
    assert cells(dataset) == ARFF_ROWS and dataset.rows.columns[0] == "wind speed"


def test_what_else_weka_takes(read):
    head = '@relation r\n@attribute n real [0,9] % size\n@attribute d date "MM/dd/yyyy"\n'
    rows = "@attribute y{a,'5 %'}\n@data\n1,02/03/2024,'5 %' % first\n2\t02/04/2024\ta\n"
    days = pd.date_range("2024-02-03", periods=2)
    assert cells(read(head + rows)) == [[1, days[0], "5 %"], [2, days[1], "a"]]


@pytest.mark.parametrize("row", ["1,3,2024-01-31,2,no", "5%,1", "x,1,2024-01-31,2,no"])
def test_a_wrong_row_of_arff_is_named(read, row):
    with pytest.raises(EtabliError, match="line 9"):
        read(f"{ARFF}{row}\n")


def test_libsvm_columns_keep_their_numbers(read, study, tmp_path):
    dataset = read("+1 1:0.5 3:-2 # a remark\n-1 2:1e3\n-1\n")
    assert list(dataset.rows) == ["label", "feature_1", "feature_2", "feature_3"]
    assert cells(dataset) == [[1, 0.5, 0, -2], [-1, 0, 1000, 0], [-1, 0, 0, 0]]
    assert cells(read("+1 1:34 2:25\n-1 1:51 2:30\n"))[0] == [1, 34, 25]
    assert read("1 8:30\n2 17:45\n").rows.shape == (2, 2)
    lines = [f"{n % 2} 0:{n % 7} {1 + n % 2}:1.5 3:{n % 3}" for n in range(60)]
    (tmp_path / "train").write_text("\n".join(lines))
    (tmp_path / "new").write_text("0 1:1.5\n0 2:1.5\n")
    model = etabli.load(study(tmp_path / "train", "column_1", "decision_tree").run().folder)
    assert model.predict(tmp_path / "new").tolist() == [0, 1]


LABELS = {"sex": {1: "Woman", 2: "Man"}, "mood": {1: "Awful", 5: "Great"}}


def test_spss_labels_and_declared_gaps(read, tmp_path):
    frame = pd.DataFrame({"sex": [1, 2, 9], "mood": [1, 3, 5], "pay": [10, -99, 30.5]})
    gaps = {"sex": [9], "pay": [{"lo": -999, "hi": -1}]}
    pyreadstat.write_sav(frame, tmp_path / "a", variable_value_labels=LABELS, missing_ranges=gaps)
    content = (tmp_path / "a").read_bytes()
    assert cells(read(content)) == [["Woman", 1, 10], ["Man", 3, None], [None, 5, 30.5]]
    turned = read(content, types={"sex": "number", "mood": "category"})
    assert cells(turned)[:2] == [[1, "Awful", 10], [2, "3", None]]
    with pytest.raises(EtabliError, match="damaged"):
        read(content[:200])


def test_spss_durations_pass_a_day_and_like_labels_stay_apart(read, tmp_path):
    frame = pd.DataFrame({"took": [3600, 90_000, None], "mood": [1, 2, 3]})
    about = {"variable_value_labels": {"mood": {1: "Low", 2: ".", 3: "."}}}
    pyreadstat.write_sav(frame, tmp_path / "a", variable_format={"took": "TIME10"}, **about)
    found = cells(read((tmp_path / "a").read_bytes()))
    assert found == [[3600, "Low"], [90_000, "2 ."], [None, "3 ."]]


def test_stata_labels_dates_and_single_precision(read):
    frame = pd.DataFrame(
        {
            "sex": pd.Categorical(["Man", None]),
            "size": np.float32([5.1, np.nan]),
            "day": pd.to_datetime(["2024-01-31", None]),
        }
    )
    for version in (114, 118):
        frame.to_stata(
            packed := io.BytesIO(), write_index=False, version=version, convert_dates={"day": "td"}
        )
        assert cells(read(packed.getvalue())) == [
            ["Man", 5.1, pd.Timestamp("2024-01-31")],
            [None] * 3,
        ]


def test_a_new_file_is_read_by_the_training_types_whatever_its_codes(study, tmp_path):
    rows = pd.DataFrame({"mood": [1, 2, 3, 4, 5] * 20, "sex": [1, 2] * 50})
    rows["back"] = np.where(rows.mood > 3, "yes", "no")
    for name, part in (("a.sav", rows), ("new.sav", rows.iloc[[0, 4]])):
        pyreadstat.write_sav(part, tmp_path / name, variable_value_labels=LABELS)
    model = etabli.load(study(tmp_path / "a.sav", "back", "decision_tree").run().folder)
    assert model.predict(tmp_path / "new.sav").tolist() == ["no", "yes"]


@pytest.mark.slow
def test_the_irises_of_stata_spss_and_sas_score_alike(study):
    files = [public(f"iris.{one}") for one in ("dta", "sav", "sas7bdat")]
    made = [study(file, "species", "logistic_regression").run().best for file in files]
    scores = {(one["test"]["accuracy"], one["test"]["log_loss"]) for one in made}
    assert len(scores) == 1 and scores.pop()[0] > 0.85


@pytest.mark.parametrize(
    ("name", "shape"),
    [("emotions.arff", (593, 78)), ("yeast.arff.gz", (2417, 117)), ("heart_scale", (270, 14))],
)
def test_public_files_of_the_field(read, name, shape):
    assert read(public(name).read_bytes()).rows.shape == shape
