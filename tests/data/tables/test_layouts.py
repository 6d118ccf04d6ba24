"""Tables as offices, survey tools and instruments lay them out."""

import gzip

import pandas as pd
import pytest

import etabli
from etabli.core.errors import EtabliError
from etabli.data.tables.later_files import read_later_file
from etabli.settings.sections import ReadOptions
from tests.support import customers


def cells(dataset):
    return dataset.rows.astype(object).where(dataset.rows.notna(), None).to_numpy().tolist()


@pytest.mark.parametrize("sign", ["€", "−", "é", "½", "😀"])
@pytest.mark.parametrize("rows", [3, 30_000])
def test_valid_utf8_is_utf8(read, sign, rows):
    dataset = read("name,n\n" + "plain,1\n" * rows + f"a{sign}b,2\n")
    assert dataset.rows.name.iloc[-1] == f"a{sign}b" and dataset.source.notes == []


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("rows", [3, 30_000])
def test_any_other_encoding_is_said_once(read, encoding, rows):
    text = "name,n\n" + "plain,1\n" * rows + "été,2\n" * rows
    dataset = read(text.encode(encoding))
    (note,) = dataset.source.notes
    assert "not UTF-8" in note and "data.encoding" in note and dataset.rows.name.iloc[-1] == "été"
    assert read(text.encode(encoding), encoding=encoding).source.notes == []
    with pytest.raises(EtabliError, match="not text in utf-8"):
        read(text.encode(encoding), encoding="utf-8")


@pytest.mark.parametrize("count", [2, 70, 3000])
@pytest.mark.parametrize("comment", ['# Made up, "as ever', "#key: a; b; c", "% a b c d", "#,"])
def test_any_number_of_comments_is_one_note(read, count, comment):
    text = f"{comment}\n" * count + "# The end\nair,level\n" + "1.5,2\n3.5,4\n" * 9000
    dataset = read(gzip.compress(text.encode()), target="level")
    assert cells(dataset)[:2] == [[1.5, 2], [3.5, 4]] and len(dataset.rows) == 18_000
    (note,) = dataset.source.notes
    assert f"lines 1 to {count + 1}" in note


def test_a_sign_of_comment_may_begin_a_name_or_a_value(read):
    assert cells(read("#,name\n#1,Al\n#2,Bo\n3,Cy\n")) == [["#1", "Al"], ["#2", "Bo"], ["3", "Cy"]]
    assert list(read("# of rooms,y\n#N/A,1\n3,2\n4,1\n").rows) == ["# of rooms", "y"]
    assert list(read("% fat,y\n# in grams\n3,2\n4,1\n", target="y").rows) == ["% fat", "y"]
    assert list(read("% done,n\n5,1\n7,2\n").rows) == ["% done", "n"]


SHORT = "late,load,stops,remark\nyes,0.6,6\nno,1.3,4,dented\nyes,0.3\nno,0.1,8,dented\n"


def test_short_rows_are_filled_where_nothing_can_have_slipped(read):
    dataset = read(SHORT.replace("yes,0.3\n", ""))
    assert cells(dataset)[0] == ["yes", 0.6, 6, None] and "end early" in dataset.source.notes[0]
    for doubtful in (SHORT, SHORT.replace("yes,0.3\n", "yes,3,dented\n")):
        with pytest.raises(EtabliError, match=r"line 4 has .* data.short_rows: fill"):
            read(doubtful)
    assert cells(read(SHORT, short_rows="fill"))[2] == ["yes", 0.3, None, None]


def test_new_rows_may_be_short_as_in_training(study, tmp_path):
    rows = customers()[["churn", "age", "plan"]].replace({"plan": {"basic": ""}})
    (tmp_path / "a.csv").write_text(rows.to_csv(index=False).replace(",\n", "\n"), "utf-8")
    model = etabli.load(study(tmp_path / "a.csv", "churn", "logistic_regression").run().folder)
    (tmp_path / "new.csv").write_text("age,plan\n70\n20\n")
    with pytest.warns(UserWarning, match="end early"):
        assert model.predict(tmp_path / "new.csv").tolist() == ["yes", "no"]


LINED_UP = """\
site name    max depth   salt fish
North Bay         27.4   11.8  106
Weir                     12.4   40
South Bay        138.8         143
"""


@pytest.mark.parametrize(
    "text",
    [
        LINED_UP,
        "Survey of the lake's fish, by site\n\n" + LINED_UP + "Source: the warden\n",
        "# made up\n" * 60 + LINED_UP,
        LINED_UP.replace("fish\n", "fish\n----------   ---------   ---- ----\n"),
        LINED_UP.replace(".", ","),
    ],
    ids=range(5),
)
def test_fixed_width(read, text):
    dataset = read(text, target="fish")
    assert list(dataset.rows) == ["site name", "max depth", "salt", "fish"]
    assert cells(dataset) == [
        ["North Bay", 27.4, 11.8, 106],
        ["Weir", None, 12.4, 40],
        ["South Bay", 138.8, None, 143],
    ]


def test_one_new_row_is_cut_as_in_training(read, tmp_path):
    schema, (header, *_, last) = read(LINED_UP, target="fish").schema, LINED_UP.splitlines()
    (tmp_path / "new").write_text(f"{header}\n{last}\n")
    table = read_later_file(tmp_path / "new", schema, ReadOptions())
    assert table.cells.to_numpy().tolist() == [["South Bay", "138.8", "", "143"]]


def test_fixed_width_can_be_stated(read):
    text = "site name  n\nNorth Bay  1\nSouth End  2\n"
    assert list(read(text.replace("name", "    "), separator="fixed").rows) == ["site", "n"]


@pytest.mark.parametrize(
    "second",
    ["Response,Response,Books,Music,Response", "How often?,Rate it,Books,Music,Again?"],
)
def test_a_second_header_is_no_data(read, second):
    answers = "Rarely,good,Books,,No\nOften,bad,,Music,Yes\n" * 15
    dataset = read(f"visit,hours,borrow,,back\n{second}\n{answers}", target="back")
    assert len(dataset.rows) == 30 and set(dataset.rows.back) == {"No", "Yes"}
    assert "Skipped line 2" in dataset.source.notes[0]


def test_a_first_row_with_rare_answers_is_data(read):
    answers = "Rarely,good,No\nOften,bad,Yes\n" * 15
    assert len(read(f"visit,hours,back\nNever,awful,Maybe\n{answers}", target="back").rows) == 31
    assert len(read("n,state\n5,Response\n" + "6,Stable\n" * 30).rows) == 31


def test_tables_as_pandas_and_r_print_them(read):
    rows = pd.DataFrame({"n": [100, 2, 3], "when": pd.date_range("2024-01-31 08:30", periods=3)})
    assert cells(read(rows.to_string(index=False))) == rows.to_numpy().tolist()
    assert cells(read("x\ty\n1\t5.5\ta\n2\t6\tb\n")) == [[1, 5.5, "a"], [2, 6, "b"]]


def test_half_an_emoji_in_json(read):
    assert read('{"a": "x\\ud83d", "b": ["\\ud83d"]}').rows.a.tolist() == ["x\ufffd"]
    assert read('{"y": 1, "a": ' + '{"a": ' * 99 + "1" + "}" * 100).rows.shape == (1, 2)
