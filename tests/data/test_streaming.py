"""A streamed table is read as the same table is in memory, whatever comes late in its file."""

import gzip
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pyarrow
import pytest

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.data.dataset import Dataset
from etabli.data.streaming import sizes
from etabli.data.tables import snapshots
from etabli.data.tables.modality import TableModality
from etabli.data.tables.readers.reader import read_table
from etabli.settings.sections import Data, ReadOptions, Split
from etabli.study.frames import write_as_files
from tests.events import order_log
from tests.support import customers

COUNT, LATE = 6_000, 5_555


def ingested(folder, paths, is_streamed, test=None, target_type="category", split=None, **data):
    limits = {"sample_rows": 300} | data.pop("limits", {})
    data = Data(
        **{"path": "data/raw/x", "target": "churn"} | data, streaming=is_streamed, limits=limits
    )
    split = split or Split(method="random" if test else "hash")
    TableModality.read(paths, test, data, split, target_type).save(
        study := folder / str(is_streamed)
    )
    hashes = study / layout.ROW_HASHES
    hashes = pd.read_parquet(hashes).to_numpy() if hashes.exists() else None
    return pd.read_parquet(study / layout.ROWS), hashes, Dataset.load(study).source


def assert_alike(folder, paths, **options):
    """Both ways give the same rows, hashes and notes. Return the notes."""
    ours, theirs = (ingested(folder, paths, streamed, **options) for streamed in (True, False))
    pd.testing.assert_frame_equal(ours[0], theirs[0], check_index_type=False)
    assert np.array_equal(ours[1], theirs[1])
    assert (ours[2].sha256, ours[2].test_rows) == (theirs[2].sha256, theirs[2].test_rows)
    assert sorted(ours[2].notes) == sorted(theirs[2].notes)
    return " ".join(ours[2].notes)


def written(folder, rows, name="rows.csv", **options):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    rows.to_csv(folder / name, index=False, **options)
    return folder / name


def people():
    days = pd.date_range("2020", periods=COUNT, freq="5h").strftime("%d/%m/%Y")
    return customers(COUNT).assign(day=days, weight=[f"{n % 90}.125 kg" for n in range(COUNT)])


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}, {"encoding": "utf-16"}])
def test_each_dialect(tmp_path, options):
    assert_alike(tmp_path, [written(tmp_path, people(), **options)])


def test_late_oddities_get_the_same_notes_with_the_counts_of_all_rows(tmp_path):
    rows = people().astype({"age": object})
    rows.loc[[700, 3_000, *range(LATE, LATE + 90)], "age"] = "old"
    rows.loc[LATE - 1, ["plan", "day", "churn"]] = "PLUS", "someday", "maybe"
    notes = assert_alike(tmp_path, [written(tmp_path, rows)])
    assert "line 702, column 'age': 'old' is not a number. Counted as missing: 92 such" in notes
    assert "'PLUS' as 'plus'" in notes and "'someday' is not a date" in notes


@pytest.mark.parametrize(
    ("column", "cell"),
    [("income", "unpaid"), ("weight", "3 lb"), ("weight", "3"), ("day", "01/31/2021")],
)
def test_a_late_bad_cell_gets_the_same_error(tmp_path, column, cell):
    rows = people().astype({column: object})
    rows.loc[LATE, column] = cell
    paths, messages = [written(tmp_path, rows)], []
    for is_streamed in (True, False):
        with pytest.raises(EtabliError) as caught:
            options = {"target": "income", "types": {"weight": "number"}}
            ingested(tmp_path, paths, is_streamed, target_type="number", **options)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]
    assert not list((tmp_path / "True").rglob("*.parquet*"))


def test_derived_columns_conditions_codes_and_ids(tmp_path):
    rows = people().assign(code=[f"{n:06}" for n in range(COUNT)])
    rows.loc[::11, "age"] = -1
    settings = {"derive": {"rate": "income / age", "old": "age // 10"}, "where": "plan <> 'plus'"}
    notes = assert_alike(
        tmp_path, [written(tmp_path, rows)], missing={"age": ["-1"]}, id="code", **settings
    )
    assert f"keeps {(rows.plan != 'plus').sum():,} of 6,000 rows" in notes


def test_a_condition_that_no_sampled_row_meets(tmp_path):
    paths = [written(tmp_path, people().assign(number=range(COUNT)))]
    assert len(ingested(tmp_path, paths, True, where="number IN (4001, 4002)")[0]) == 2
    with pytest.raises(EtabliError, match="no row meets number < 0"):
        ingested(tmp_path, paths, True, where="number < 0")


def test_stacked_files_of_several_formats_and_a_test_file(tmp_path):
    rows = customers(3 * COUNT)
    second = (
        rows[COUNT : 2 * COUNT].rename(columns=str.upper).replace({"yes": "TRUE", "no": "FALSE"})
    )
    paths = [
        written(tmp_path, rows[:COUNT], "a.csv"),
        written(tmp_path, second, "b.csv", sep=";", decimal=","),
    ]
    paths.append(tmp_path / "c.parquet")
    rows[2 * COUNT :].drop(columns="region").to_parquet(paths[-1], index=False)
    assert_alike(tmp_path, paths)
    test = written(tmp_path, customers(COUNT, 1).replace({"yes": "1", "no": "0"}), "test.csv")
    assert_alike(tmp_path, paths[:1], test=test)


def test_a_folder_as_spark_writes_it(tmp_path):
    rows = customers(COUNT)
    rows.to_parquet(tmp_path / "table", partition_cols=["region"], index=False)
    (tmp_path / "table/_SUCCESS").touch()
    found = ingested(tmp_path, [tmp_path / "table"], True)[0]
    assert found.groupby("region").age.sum().to_dict() == rows.groupby("region").age.sum().to_dict()


def test_streaming_has_its_own_limit_on_size(tmp_path):
    packed = tmp_path / "rows.csv.gz"
    packed.write_bytes(gzip.compress(written(tmp_path, people()).read_bytes()))
    small = {"file_mb": 0.01, "decompressed_mb": 0.01}
    assert len(ingested(tmp_path, [packed], True, limits=small)[0]) == COUNT
    with pytest.raises(EtabliError, match=r"Raise data\.limits\.streamed_mb"):
        ingested(tmp_path, [packed], True, limits={"streamed_mb": 0.2})


def test_the_size_of_a_table_is_estimated_from_its_start(tmp_path):
    rows = pd.concat([customers(COUNT)] * 25)
    plain = written(tmp_path, rows)
    rows.to_parquet(tmp_path / "rows.parquet", index=False)
    for path in (plain, written(tmp_path, rows, "rows.csv.gz"), tmp_path / "rows.parquet"):
        assert sizes.estimate_size([path]) == pytest.approx((len(rows), rows.size), rel=0.25)


def logs(folder):
    tables = dict(zip(("customers.csv", "orders.csv"), order_log(300), strict=True))
    return [written(folder, rows, name) for name, rows in tables.items()]


def test_a_query_sees_every_row_of_every_table(tmp_path):
    query = """SELECT c.*, count(o.amount) AS orders, sum(o.amount) AS spent,
        max(ordered_at) AS last, c.region = 'north' AS churn
        FROM customers c LEFT JOIN orders o USING (customer) GROUP BY ALL"""
    assert_alike(tmp_path, logs(tmp_path), query=query, path=None)


@pytest.mark.slow
def test_an_event_table_has_the_same_rows(tmp_path):
    events = {"table": "orders", "entity": "customer", "time": "ordered_at", "horizon": "60 days"}
    events |= {"label": "count(*) = 0", "cutoffs": "2 months"}
    paths, keys = logs(tmp_path), ["customer", "cutoff"]
    ours, theirs = (
        ingested(tmp_path, paths, streamed, split=Split(), events=events)[0]
        .set_index(keys)
        .sort_index()
        for streamed in (True, False)
    )
    shared = ours.columns.intersection(theirs.columns)
    assert len(shared) > 0.8 * theirs.shape[1]
    pd.testing.assert_frame_equal(ours[shared], theirs[shared])


def test_a_long_snapshot_is_that_of_a_short_one_though_its_pieces_differ(tmp_path, monkeypatch):
    rows = [
        (n % 7, n / 2 if n > 80 else n, None if n < 60 else f"0{n:03}", "x" if n > 95 else n)
        for n in range(100)
    ]
    with closing(sqlite3.connect(tmp_path / "rows.db", isolation_level=None)) as link:
        link.execute("CREATE TABLE rows (a, b, c, d)")
        link.executemany("INSERT INTO rows VALUES (?, ?, ?, ?)", rows)
    url, tables = snapshots.parse_database_url(f"sqlite:///{tmp_path}/rows.db"), []
    for cells in (1_000, 40):
        monkeypatch.setattr(snapshots, "CELLS_AT_ONCE", cells)
        assert snapshots.take_snapshot(url, "SELECT * FROM rows", tmp_path / "s", "") == 100
        tables.append(read_table(tmp_path / "s", ReadOptions()))
    pd.testing.assert_frame_equal(tables[0].cells, tables[1].cells)
    assert tables[0].declared == tables[1].declared


def test_tables_of_other_libraries_are_written_as_a_dataframe_is(tmp_path):
    import polars

    rows = customers(50).assign(code="007", day=pd.Timestamp("2024-03-01"), is_new=True)
    others = [pyarrow.table(rows), polars.from_pandas(rows), duckdb.from_df(rows)]
    expected, *found = (
        ingested(tmp_path, [tmp_path / write_as_files(table, "data", tmp_path)[0]], False)[0]
        for table in (rows, *others, others[1].lazy(), others[0].to_reader(7))
    )
    for table in found:
        pd.testing.assert_frame_equal(table, expected)
