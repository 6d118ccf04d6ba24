from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyRegressor

from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.plan import Plan, TargetColumn
from etabli.data.schema import Column, Schema
from etabli.models.fitted import Fitted

NAMES = ["x", "y", "z", "family", "day"]
TABLE = pd.DataFrame(np.arange(10.0).repeat(5).reshape(10, 5), range(2, 12), NAMES)
PLAN = Plan(
    task="regression",
    table=Schema(columns={name: Column(type="number") for name in NAMES}, targets=["y", "z"]),
    features=["x"],
    targets=[TargetColumn(name="y"), TargetColumn(name="z")],
    group="family",
    time="day",
)
ROWS = replace(PLAN.rows(TABLE), weights=np.arange(10.0))


@given(st.lists(st.integers(0, 9)))
def test_every_part_is_sliced_with_the_others(indices):
    rows = ROWS[np.array(indices, int)]
    assert list(rows.targets) == ["y", "z"] and len(rows) == len(indices)
    for part in (*map(rows.column, NAMES), rows.weights, rows.groups, rows.times, rows.ids - 2):
        assert part.tolist() == indices


def test_weights_reach_a_fit_that_takes_them():
    rows = ROWS[:4]
    model = Fitted(ColumnEncoder(PLAN.feature_types).fit(rows.features), DummyRegressor())
    model.fit(rows, rows.targets.y.to_numpy())
    assert model.outputs(rows.features)[0] == (1 + 4 + 9) / 6
