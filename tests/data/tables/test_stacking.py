"""Several files give the table that one clean file would."""

import pandas as pd
import pytest

from etabli.core.errors import EtabliError
from tests.support import customers

ROWS = customers().assign(day=pd.date_range("2020", periods=300, freq="3D"))


def typed(made):
    return pd.read_parquet(made.prepare().folder / "data/interim/rows.parquet")


def test_each_file_keeps_its_dialect_and_names_match_loosely(study, tmp_path):
    french = ROWS[100:200].rename(columns=str.upper).iloc[:, ::-1]
    ROWS[200:].to_excel(tmp_path / "c.xlsx", index=False)
    files = {
        "a.csv": ROWS[:100].to_csv(index=False, date_format="%m/%d/%Y"),
        "b.csv": french.to_csv(index=False, sep=";", decimal=",", date_format="%d/%m/%Y"),
        "c.xlsx": tmp_path / "c.xlsx",
    }
    stacked, whole = typed(study(files, "churn", "knn")), typed(study(ROWS, "churn", "knn"))
    pd.testing.assert_frame_equal(stacked.reset_index(drop=True), whole.reset_index(drop=True))
    assert stacked.index.is_unique


def test_a_mark_is_read_by_its_own_file(study):
    files = {
        "a.csv": ROWS.assign(income=["1,234.5"] + ["1,500"] * 299).to_csv(index=False),
        "b.csv": ROWS.assign(income=["1,5"] + ["1,500"] * 299).to_csv(index=False, sep=";"),
    }
    assert typed(study(files, "churn", "knn")).income.iloc[[1, -1]].tolist() == [1500, 1.5]


def test_dates_that_no_file_settles_are_refused(study):
    days = {"a.csv": "31/01/2020", "b.csv": "01/31/2020", "c.csv": "01/02/2020"}
    with pytest.raises(EtabliError, match=r"c\.csv: line 2.*day or the month first"):
        study({name: ROWS.assign(day=day) for name, day in days.items()}, "churn", "knn")


def test_columns_that_differ_are_named(study):
    files = {"a.csv": ROWS[:150].drop(columns="region"), "b.csv": ROWS[150:].drop(columns="age")}
    made = study(files, "churn", "knn")
    assert typed(made)[["region", "age"]].isna().sum().tolist() == [150, 150]
    notes = " ".join(made.audit["notes"])
    assert "a.csv lacks 'region'" in notes and "b.csv lacks 'age'" in notes


def test_tables_of_other_things_are_not_stacked(study):
    orders = pd.DataFrame({"age": [1, 2], "item": ["a", "b"], "price": [3, 4]})
    with pytest.raises(EtabliError, match="To join them"):
        study({"a.csv": ROWS, "b.csv": orders}, "churn", "knn")


def test_a_glob_finds_a_later_file_and_never_the_test_file(study):
    made = study({"a.csv": ROWS[:100]}, "churn", "knn", test=ROWS[250:])
    made.set("data.path=data/raw/*.csv")
    ROWS[100:250].to_csv(made.folder / "data/raw/b.csv", index=False)
    assert len(made.prepare().rows("train")) == 250 and len(made.rows("test_labels")) == 50
    with pytest.raises(EtabliError, match=r"there is no data/raw/\*\.tsv"):
        made.set("data.path=data/raw/*.tsv").prepare()
