"""A table on disk gives what the same table in memory gives."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etabli.core.errors import EtabliError
from etabli.data import partition, row_hashes
from etabli.data.stored_table import in_memory, iterate_batches, open_rows, write_in_pieces
from etabli.data.streaming.writing import write_in_order

ROWS = pd.DataFrame(
    {
        "x": np.where(np.arange(250) % 7, np.arange(250.0), np.nan),
        "X": pd.array([None if n < 120 else f"é{n % 5}" for n in range(250)], "str"),
        "day": pd.date_range("2024", periods=250, unit="us"),
    },
    np.arange(250) * 2 + 3,
)


def stored(path, piece=250):
    with write_in_pieces(path, 100, 3) as append:
        for start in range(0, len(ROWS), piece):
            append(ROWS[start : start + piece])
    return open_rows(path)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("table") / "rows.parquet")


@settings(max_examples=25)
@given(st.sets(st.integers(0, 249)), st.integers(0, 260), st.integers(0, 260))
def test_any_selection_equals_that_of_the_dataframe(table, chosen, start, stop):
    chosen = np.array(sorted(chosen), int)
    ours, theirs = (rows.assign(n=np.arange(250)).iloc[chosen] for rows in (table, ROWS))
    pd.testing.assert_frame_equal(ours.iloc[start:stop], theirs.iloc[start:stop])
    pd.testing.assert_frame_equal(pd.concat(iterate_batches(ours)), theirs)
    pd.testing.assert_frame_equal(in_memory(ours.drop(columns="x")), theirs.drop(columns="x"))


def test_the_bytes_do_not_depend_on_the_pieces_and_pandas_reads_them(tmp_path):
    for piece in (7, 250):
        stored(tmp_path / f"{piece}.parquet", piece)
    assert (tmp_path / "7.parquet").read_bytes() == (tmp_path / "250.parquet").read_bytes()
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "7.parquet"), ROWS)


def test_rows_are_put_in_any_order_on_disk(table, tmp_path):
    write_in_order(table, order := np.random.default_rng(0).permutation(250), tmp_path / "o")
    pd.testing.assert_frame_equal(open_rows(tmp_path / "o").read(), ROWS.iloc[order])


def test_a_worker_gets_the_path_and_no_row(tmp_path):
    table = stored(tmp_path / "rows.parquet")
    before = pickle.dumps(table)
    table.read(), table["X"]
    assert pickle.dumps(table) == before
    pd.testing.assert_frame_equal(pickle.loads(before).read(), ROWS)
    (tmp_path / "rows.parquet").unlink()
    with pytest.raises(EtabliError, match="every Dask worker needs the study's folder"):
        pickle.loads(before).read()


@settings(max_examples=60)
@given(st.lists(st.integers(0, 4), min_size=6, max_size=60), st.floats(0.05, 0.95))
def test_the_lean_split_of_single_rows_is_the_split_of_groups_of_one(strata, share):
    rising = np.arange(len(strata))
    lean, grouped = (partition.SplitConstraints(np.array(strata), g) for g in (rising, -rising))
    assert (partition.choose_test(lean, share, 1) == partition.choose_test(grouped, share, 1)).all()
    folds = (partition.make_validation(one, 3, 1).folds.number for one in (lean, grouped))
    assert (next(folds) == next(folds)).all()
    values = np.array(strata, np.uint64)
    assert (
        row_hashes._count_earlier_copies(values) == pd.Series(values).groupby(values).cumcount()
    ).all()
