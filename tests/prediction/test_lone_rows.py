"""A row's answer never depends on the other rows of its batch."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import etabli
from etabli.core.errors import EtabliError
from tests.support import Study

# For each column: how training wrote it, and how else a new row may.
COLUMNS = {
    "share": (["15%", "80%", "97.5%"], ["0.8", "80", "1", "0", "0.5%"]),
    "rate": (["0.5%", "2%", "4.5%"], ["0.8", "3", "0.02"]),
    "amount": (
        ["0.5", "2.25", "1800.5"],
        ["1,234", "1.234", "2,5", "1,234.5", "12.3 p", "4 e", "NA", "x"],
    ),
    "price": (["$3", "$15.50", "$1,200"], ["7", "$2,500", "2.500"]),
    "day": (
        ["31/01/2024", "02/03/2024", "15/07/2023"],
        ["04/05/2024", "12/31/2024", "1484-07-23", "2024-01-01 00:00:00.123456789", "45322"],
    ),
    "took": (["1:02:10", "59:30", "28:20:00"], ["1:30", "2 days 01:00:00", "90", "75:10"]),
    "ways": (["1,2", "1,3", "2,3", "1", "2", "3"], ["3,1", "2,9", "[1, 2]"]),
    "plan": (["basic", "plus", "020", ""], ["PLUS", "NA", "None", "20", "new"]),
    "paid": (["yes", "no"], ["1", "False", "null"]),
    "review": (
        [f"a {a} and {b} room" for a in ("warm", "cold", "ดีมาก") for b in ("big", "small", "😀")],
        ["warm", "None", "ดี"],
    ),
}
TYPES = {"number", "date", "duration", "tags", "category", "boolean", "text"}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({name: rng.choice(usual, 80) for name, (usual, _) in COLUMNS.items()})
    folder = tmp_path_factory.mktemp("lone")
    made = Study(folder, rows.assign(y=rng.normal(size=80)), "y", "linear_regression")
    model = etabli.load(made.run().folder)
    assert set(model.plan.column_types.values()) == TYPES and model.features == list(COLUMNS)
    return model


def answers(model, changes, path=None):
    """None for a refusal. Each row is the usual one, with some cells changed."""
    rows = pd.DataFrame(
        [{n: usual[0] for n, (usual, _) in COLUMNS.items()} | one for one in changes]
    )
    if path:
        rows.to_csv(path, index=False)
    try:
        with warnings.catch_warnings(action="ignore"):
            return model.predict(path or rows).tolist()
    except EtabliError:
        return None


@st.composite
def batches(draw):
    names = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=2, unique=True))
    cells = {
        name: st.sampled_from([*COLUMNS[name][1], *COLUMNS[name][0][:3], ""]) for name in names
    }
    return draw(st.lists(st.fixed_dictionaries(cells), min_size=2, max_size=3))


@pytest.mark.slow
def test_a_row_gets_its_own_answer_or_none(model, tmp_path):
    is_answered = []

    @settings(max_examples=50)
    @given(batches(), st.sampled_from([None, tmp_path / "batch.csv"]))
    def check(batch, path):
        together = answers(model, batch, path) or [None] * len(batch)
        for row, answer in zip(batch, together, strict=True):
            alone = answers(model, [row], path)
            is_answered.append(None not in (alone, answer))
            assert not is_answered[-1] or alone == pytest.approx([answer])

    check()
    assert np.mean(is_answered) > 0.5  # or refusing everything would pass


@pytest.mark.parametrize(
    ("name", "cells", "meant"),
    [
        ("share", ["0.8", "0.15"], ["80%", "15%"]),
        ("share", ["80", "0"], ["80%", "0%"]),
        ("share", ["0.8", "80"], None),
        ("rate", ["0.8", "3"], ["0.8%", "3%"]),
        ("rate", ["0.02"], ["2%"]),
        ("amount", ["12.3 p", "4 e"], ["12.3", "4"]),
        ("amount", ["1,234"], ["1234"]),
        ("amount", ["1,234", "2,5"], None),
        ("amount", ["9,234", "2,5"], ["9.2340", "2.5"]),
        ("day", ["04/05/2024"], ["2024-05-04"]),
        ("day", ["04/05/2024", "12/31/2024"], None),
        ("took", ["1:30"], ["0:01:30"]),
        ("plan", ["NA"], [""]),
    ],
)
def test_what_is_meant_and_what_is_refused(model, tmp_path, name, cells, meant):
    expected = meant and answers(model, [{name: cell} for cell in meant])
    assert bool(expected) == bool(meant)
    assert answers(model, [{name: cell} for cell in cells], tmp_path / "a.csv") == expected
