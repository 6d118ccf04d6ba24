"""Several files give the table that one clean file would."""

import pandas as pd
import pytest

from etabli.core.errors import EtabliError
from tests.support import customers

ROWS = customers().assign(day=pd.date_range("2020", periods=300, freq="3D"))


def typed(made):
    return pd.read_parquet(made.prepare().folder / "data/interim/rows.parquet")


@pytest.mark.slow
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
    orders = pd.DataFrame({"age": [1, 2], "price": [3, 4]})
    with pytest.raises(EtabliError, match="To join them"):
        study({"a.csv": ROWS, "b.csv": orders}, "churn", "knn")


def test_a_glob_finds_a_later_file_and_never_the_test_file(study):
    made = study({"a.csv": ROWS[:100]}, "churn", "knn", test=ROWS[250:])
    made.set("data.path=data/raw/*.csv")
    ROWS[100:250].to_csv(made.folder / "data/raw/b.csv", index=False)
    assert len(made.prepare().rows("train")) == 250 and len(made.rows("test_labels")) == 50
    with pytest.raises(EtabliError, match=r"there is no \*\.tsv"):
        made.set("data.path=data/raw/*.tsv").prepare()


def test_a_workbook_spells_truth_and_codes_its_own_way(study, tmp_path):
    table = ROWS.assign(zip=["01000", "75001", "02100"] * 100, member=["yes", "no"] * 150)
    other = table.assign(
        zip=table.zip.astype(int), member=table.member == "yes", churn=(table.churn == "yes") * 1
    )
    other[150:].to_excel(tmp_path / "b.xlsx", index=False)
    stacked = typed(study({"a.csv": table[:150], "b.xlsx": tmp_path / "b.xlsx"}, "churn", "knn"))
    for name in ("zip", "member", "churn"):
        assert stacked[name].tolist() == table[name].tolist()


def test_other_units_are_refused(study):
    files = {
        f"{unit}.csv": ROWS.assign(mass=ROWS.age.astype(str) + f" {unit}") for unit in ("kg", "lb")
    }
    with pytest.raises(EtabliError, match=r"kg in kg\.csv, lb in lb\.csv"):
        study(files, "churn", "knn")


def test_an_order_of_dates_is_borrowed_only_within_a_dialect(study):
    first = ROWS.to_csv(index=False, sep=";", date_format="%d/%m/%Y")
    second = ROWS.assign(day="01/02/2021")
    made = study({"a.csv": first, "b.csv": second.to_csv(index=False, sep=";")}, "churn", "knn")
    assert typed(made).day.iloc[-1] == pd.Timestamp("2021-02-01")
    assert "b.csv: the order of the dates in day" in " ".join(made.audit["notes"])
    with pytest.raises(EtabliError, match=r"b\.csv: line 2.*day or the month first"):
        study({"a.csv": first, "b.csv": second}, "churn", "knn")


def test_exports_that_overlap_or_name_their_classes_otherwise(study):
    files = {
        "a.csv": ROWS[:200],
        "b.csv": ROWS[150:],
        "c.csv": ROWS.replace({"yes": "oui", "no": "non"}),
    }
    notes = " ".join(study(files, "churn", "knn").prepare().audit["notes"])
    assert (
        "b.csv has 50 rows that an earlier" in notes and "c.csv and a.csv share no class" in notes
    )
