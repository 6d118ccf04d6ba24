"""Whatever a column holds, its bands account for every row."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etabli.data.plan import Plan, TargetColumn
from etabli.data.profile import profile_training_rows
from etabli.data.schema import Column, Schema

CELLS = {
    "number": (st.floats(-1e150, 1e150, allow_subnormal=False) | st.integers(0, 30), float),
    "date": (st.datetimes(pd.Timestamp("1700"), pd.Timestamp("2200")), "datetime64[us]"),
    "category": (st.sampled_from(["a", "b", "(others)", "(missing)", "c"]), "str"),
    "text": (st.text("ab ", max_size=40), "str"),
}


@pytest.mark.slow
@pytest.mark.parametrize("type_", CELLS)
@given(data=st.data())
def test_the_shares_add_up(type_, data):
    cells, dtype = CELLS[type_]
    column = pd.Series(data.draw(st.lists(cells | st.none(), min_size=1, max_size=40)), dtype=dtype)
    schema = Schema(columns={"x": Column(type=type_), "y": Column(type="number")}, targets=["y"])
    plan = Plan(task="regression", table=schema, features=["x"], targets=[TargetColumn(name="y")])
    rows = plan.rows(pd.DataFrame({"x": column, "y": np.ones(len(column))}))
    found = profile_training_rows(rows, plan, 0)["columns"]["x"]
    assert sum(band["share"] for band in found["bands"]) == pytest.approx(1)
    assert len(found["bands"]) <= 13 and found["gaps"] == column.isna().mean()


def test_a_rare_number_is_not_quoted():
    schema = Schema(columns={"x": Column(type="number"), "y": Column(type="number")}, targets=["y"])
    plan = Plan(task="regression", table=schema, features=["x"], targets=[TargetColumn(name="y")])
    rows = plan.rows(pd.DataFrame({"x": [0.0] * 20 + [1.0] * 10 + [734.0], "y": 1.0}))
    bands = profile_training_rows(rows, plan, 0)["columns"]["x"]["bands"]
    assert [band["values"] for band in bands] == ["0", "1", "(others)"]
