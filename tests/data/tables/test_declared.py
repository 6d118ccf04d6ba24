"""A DataFrame's dtypes are believed."""

import datetime
import decimal

import numpy as np
import pandas as pd
import pytest

from etabli.data.tables.ingestion import ingest_table
from etabli.data.tables.readers.declared import write_declared
from etabli.settings.sections import Data, Split

NAN = np.nan


@pytest.mark.parametrize(
    ("values", "type_", "first_two"),
    [
        (["75001", "13002", None], "category", ["75001", "13002"]),
        (["1.5", "2.25", "3"], "category", ["1.5", "2.25"]),
        (["1:30", "2:45", "30:00"], "category", ["1:30", "2:45"]),
        (["1/2/3", "4/5/6", "7/8/9"], "category", ["1/2/3", "4/5/6"]),
        (["NA", "EU", "None"], "category", ["NA", "EU"]),
        (pd.Categorical([3, 1, None]), "category", ["3", "1"]),
        (
            pd.Categorical(["2020-01-01", "2021-01-01", None]),
            "category",
            ["2020-01-01", "2021-01-01"],
        ),
        (pd.array([1, None, 3], "Int64"), "number", [1, NAN]),
        (pd.array([1.5, None, 3], "float64[pyarrow]"), "number", [1.5, NAN]),
        (pd.array([1, 2.5, None], object), "number", [1, 2.5]),
        ([decimal.Decimal("1.250"), None, decimal.Decimal(3)], "number", [1.25, NAN]),
        (
            pd.array([2**62 + 1, 2**62 + 2, None], object),
            "category",
            [str(2**62 + n) for n in (1, 2)],
        ),
        (pd.array([1.5, "", 3], object), "number", [1.5, NAN]),
        (pd.array([1.5, "n/a", 3], object), "number", [1.5, NAN]),
        (np.array([1.5, 2, 3], "float16"), "number", [1.5, 2]),
        ([True, False, None], "boolean", ["True", "False"]),
        ([True, True, True], "boolean", ["True", "True"]),
        (pd.to_timedelta([90, -30.5, None], "s"), "duration", [90, -30.5]),
        ([datetime.date(2020, 2, 1), None, None], "date", [pd.Timestamp("2020-02-01"), pd.NaT]),
        (["2020-02-01", None, "2020-03-04"], "date", [pd.Timestamp("2020-02-01"), pd.NaT]),
        (
            pd.date_range("2020", periods=3, tz="Europe/Paris"),
            "date",
            pd.date_range("2019-12-31 23:00", periods=2),
        ),
        (
            pd.period_range("2020-01", periods=3, freq="M"),
            "date",
            pd.to_datetime(["2020-01", "2020-02"]),
        ),
    ],
)
def test_each_dtype(tmp_path, values, type_, first_two):
    frame = pd.concat([pd.DataFrame({"x": values, "y": [1, 2, 3]})] * 10)
    write_declared(frame, path := tmp_path / "data.parquet")
    found = ingest_table([path], None, Data(path="data/raw/x"), Split(), None)
    assert found.schema.columns["x"].type == type_
    expected = pd.Series(first_two, dtype=found.rows.x.dtype)
    pd.testing.assert_series_equal(
        found.rows.x.iloc[:2], expected, check_index=False, check_names=False
    )
