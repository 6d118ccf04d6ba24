"""Under split.method: hash, a row keeps its side."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import etabli
from etabli.core.errors import EtabliError
from etabli.data.row_hashes import compute_row_hashes, compute_split_keys, select_share_of_keys
from etabli.data.tables.readers.table import text_column
from etabli.prediction.batch import predict_file
from etabli.settings.sections import ReadOptions
from etabli.study.init.proposal import propose
from etabli.study.init.request import Request
from tests.support import customers, spending, stripes, visits

HASH = "split.method=hash"
NUMBERS = st.one_of(st.integers(-(10**18), 10**18), st.floats(allow_infinity=False))


def keys(cells):
    return compute_split_keys(compute_row_hashes(pd.DataFrame(cells), [], None, ()), True)


def sides(made, column):
    rows = pd.read_parquet(made.prepare().folder / "data/interim/rows.parquet")
    return set(rows.loc[made.rows("test_labels").index, column].astype(str))


def rewritten(made, table):
    table.to_csv(made.folder / "data/raw/rows.csv", index=False)
    return made


def test_the_hash_never_changes():
    cells = {"n": [1.5, -2, np.nan], "Name": pd.array(["Zoé", "", "x"], "str")}
    assert keys(cells).tolist() == [3421313810321565441, 11712131428896749803, 18416187774627349553]
    assert np.flatnonzero(
        select_share_of_keys(np.arange(20, dtype=np.uint64), 0.2, 0)
    ).tolist() == [
        6,
        7,
        14,
        17,
    ]


@pytest.mark.slow
@given(st.lists(NUMBERS, min_size=1, max_size=6), NUMBERS)
def test_a_cell_has_one_hash_whatever_else_its_column_holds(numbers, other):
    for number in numbers:
        spelt = pd.concat([text_column([number, other]), text_column(["a word"])])
        assert keys({"a": [number]})[0] == keys({"a": spelt.array})[0]


def test_identical_rows_and_long_numbers_in_a_row_are_spread():
    for cells in ([7] * 2000, 10**17 + np.arange(2000)):
        assert select_share_of_keys(keys({"a": cells}), 0.2, 0).mean() == pytest.approx(
            0.2, abs=0.03
        )


def test_rows_added_removed_or_reordered_and_columns_retyped_redraw_nothing(study):
    table = customers(600).drop_duplicates("income")
    made = study(table[:400], "churn", "knn", [HASH])
    before = sides(made, "income")
    assert 60 < len(before) < 100
    later = table[50:].sample(frac=1, random_state=0)[table.columns[::-1]]
    both = set(table.income[50:400].astype(str))
    assert sides(rewritten(made, later), "income") & both == before & both
    made.set("data.ignore=[plan]", "data.types.age=category", "data.missing=[30]")
    assert sides(made, "income") & both == before & both
    assert sides(made.set("seed=1"), "income") & both != before & both


@pytest.mark.parametrize("setting", ["split.group=patient", "data.id=patient"])
def test_a_group_or_an_id_keeps_its_side_whatever_its_rows_hold(study, setting):
    made = study(visits(200), "state", "knn", [HASH, setting])
    before = sides(made, "patient")
    assert not before & set(made.rows("train").patient.astype(str))
    assert "patient" not in made.rows("test_features")
    after = sides(rewritten(made, visits(300, 2).assign(x0=lambda t: -t.x0)), "patient")
    assert {one for one in after if float(one) < 200} == before


def test_copies_stay_together_and_keep_their_side(study):
    table = customers()
    made = study(pd.concat([table] * 2), "churn", "knn", [HASH, "split.duplicates=together"])
    before = sides(made, "income")
    assert not made.findings("duplicate_rows")
    assert sides(rewritten(made, pd.concat([table.assign(churn="no"), table])), "income") == before


def test_labels_that_only_score_do_not_sway_it(study):
    made = study(customers(), "churn", "kmeans", [HASH], task="clustering")
    before = sides(made, "income")
    assert (
        sides(rewritten(made, customers().assign(churn=customers(300, 1).churn)), "income")
        == before
    )


def test_images_are_hashed_by_their_content(study, tmp_path):
    x, y = stripes(90)
    tested = []
    for order in (slice(None), slice(None, None, -1)):
        np.savez(tmp_path / "x.npz", x=x[order], y=y[order])
        made = study(tmp_path / "x.npz", models="knn", settings=[HASH]).prepare()
        tested.append(set(made.rows("test_features").content))
    assert tested[0] == tested[1]


def test_an_id_names_rows_in_listings_and_outputs(study, tmp_path):
    table = customers().assign(customer=[f"00{10**17 + n}" for n in range(300)])
    made = study(table, "churn", "knn", ["data.id=Customer"]).run()
    errors = pd.read_csv(made.folder / "metrics/listings/errors.csv", dtype=str)
    assert errors.customer.tolist() == table.customer[errors.line.astype(int) - 2].tolist()
    for rows, first in ((table, "customer"), (table.drop(columns="customer"), "prediction")):
        rows.to_csv(tmp_path / "new.csv", index=False)
        model = etabli.load(made.folder)
        predict_file(model, tmp_path / "new.csv", tmp_path / "out.csv", [], ReadOptions())
        assert pd.read_csv(tmp_path / "out.csv").columns[0] == first
    with pytest.raises(EtabliError, match="id: 'churn' is the target"):
        made.set("data.id=churn").prepare()


def test_a_time_overrules_it_and_says_so(study):
    made = study(customers(), "churn", "knn", [HASH, "split.time=age"]).prepare()
    assert made.rows("train").age.max() < made.rows("test_features").age.min()
    assert "split.time decides the test, so split.method does nothing." in made.audit["notes"]


@pytest.mark.parametrize(
    ("table", "given", "method"),
    [
        (customers(400), {}, "hash"),
        (spending(100).rename(columns={"spent": "churn"}), {}, "hash"),
        (customers(100), {}, None),
        (customers(400).assign(churn=np.arange(400) < 30), {}, None),
        (customers(400), {"assignments": ["split.group=age"]}, None),
        (customers(400), {"assignments": ["split.time=age"]}, None),
        (customers(400), {"assignments": ["split.method=random"]}, "random"),
        (customers(400), {"test": True}, None),
        (customers(400), {"is_example": True}, None),
    ],
)
def test_when_init_writes_it(tmp_path, table, given, method):
    table.to_csv(path := tmp_path / "rows.csv", index=False)
    given = given | ({"test": path} if "test" in given else {})
    params, _ = propose(Request([path], "churn", kinds=["knn"], **given), "study")
    assert params["split"].get("method") == method
