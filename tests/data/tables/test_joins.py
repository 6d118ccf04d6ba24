"""A join gives each row its own matches, or is refused before it is built."""

import numpy as np
import pandas as pd
import pytest

from etabli.core.errors import EtabliError
from etabli.data.tables.ingestion import ingest_table
from etabli.data.tables.sql.query import rerun_query
from etabli.settings.sections import Data, Limits, ReadOptions, Split

COUNT = "SELECT c.*, count(o.amount) AS orders FROM customers c LEFT JOIN orders o {} GROUP BY ALL"
JOINS = ["USING (customer_id)", "ON o.customer_id = c.customer_id"]
KEYS = [str(number) for number in range(980, 1020)]


def write(folder, customers, orders):
    folder.mkdir(exist_ok=True)
    rows = pd.DataFrame({"customer_id": customers})
    rows.assign(age=rows.customer_id.str.len()).to_csv(folder / "customers.csv", index=False)
    pd.DataFrame({"customer_id": orders, "amount": 5}).to_csv(folder / "orders.csv", index=False)
    return sorted(folder.glob("*.csv"))


def joined(folder, customers, orders, query=None, **limits):
    data = Data(query=query or COUNT.format(JOINS[0]), limits=Limits(**limits))
    return ingest_table(write(folder, customers, orders), None, data, Split(), None)


@pytest.mark.parametrize("join", JOINS)
def test_a_key_that_repeats_on_both_sides_of_an_aggregate(tmp_path, join):
    with pytest.raises(EtabliError, match=r"the key customer_id \('980'\) repeats in customers"):
        joined(tmp_path, [*KEYS, "980"], 2 * KEYS, COUNT.format(join))


def test_a_key_may_repeat_in_rows_that_stay_apart(tmp_path):
    twice = "(SELECT * FROM customers, (VALUES (1), (2)) AS cutoffs(cutoff))"
    query = COUNT.format(JOINS[0]).replace("customers c", f"{twice} c")
    assert joined(tmp_path, KEYS, 2 * KEYS, query).rows.orders.tolist() == [2] * 80


@pytest.mark.parametrize("join", JOINS)
@pytest.mark.parametrize(("listed", "ordered"), [("0980", "980"), ("980", "0980"), ("ab1", "AB1")])
def test_a_key_in_two_spellings_is_matched_or_shown(tmp_path, join, listed, ordered):
    others = [f"{number:04}" for number in range(981, 1020)]
    try:
        found = joined(tmp_path, [listed, *others], 2 * [ordered, *others], COUNT.format(join))
    except EtabliError as refusal:
        assert f"{ordered!r} in orders and {listed!r} in customers" in str(refusal)
    else:
        assert found.rows.orders.tolist() == [2] * 40


def test_two_keys_that_differ_by_a_zero_are_two_customers(tmp_path):
    found = joined(tmp_path, ["7", "007", *KEYS], 2 * ["007", *KEYS])
    assert found.rows.set_index("customer_id").orders[["7", "007"]].tolist() == [0, 2]


@pytest.mark.parametrize("join", JOINS)
def test_a_key_with_a_letter_among_numbers_keeps_its_rows_now_and_later(tmp_path, join):
    keys, query = [*KEYS, "106A"], COUNT.format(join)
    found = joined(tmp_path, keys, 2 * keys, query).rows
    assert set(found.customer_id) == set(keys) and set(found.orders) == {2}
    schema = joined(tmp_path, KEYS, 2 * KEYS, query).schema
    write(tmp_path / "new", keys, 2 * keys)
    assert rerun_query(tmp_path / "new", schema, ["orders"], ReadOptions()).cells.orders.eq(2).all()


def test_a_join_that_explodes_is_refused_with_its_size(tmp_path):
    keys = np.resize(["1", "2", "3"], 3_000)
    query = "SELECT * FROM customers JOIN orders USING (customer_id)"
    message = "join of customers with orders would turn 3,000 rows into 3,000,000 rows"
    with pytest.raises(EtabliError, match=message):
        joined(tmp_path, keys, keys, query, joined_rows=200_000)
    assert len(joined(tmp_path, KEYS, KEYS, query, joined_rows=5).rows) == 40


@pytest.mark.parametrize(
    ("limit", "query"),
    [
        ({"query_mb": 20}, "SELECT age, unnest(range(900000)) AS n FROM customers"),
        (
            {"query_seconds": 0.2},
            "SELECT age, (SELECT sum(hash(i)) FROM range(90000000000) t(i)) AS n FROM customers",
        ),
    ],
)
def test_a_query_is_stopped_at_its_limits(tmp_path, limit, query):
    with pytest.raises(EtabliError, match=f"data.limits.{next(iter(limit))}"):
        joined(tmp_path, KEYS, KEYS, query, **limit)
