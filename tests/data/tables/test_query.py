"""data.query: the table that pandas would build, and nothing from outside the study."""

import numpy as np
import pandas as pd
import pytest

import etabli
from etabli.core.errors import EtabliError
from tests.shop import QUERY, shop
from tests.support import customers

CUSTOMERS, ORDERS = shop(200)
FILES = {"customers.csv": CUSTOMERS, "orders.csv": ORDERS}


@pytest.fixture
def queried(study):
    def make(sql, files=FILES, *settings):
        return study(files, "churned", "logistic_regression", [f"data.query={sql}", *settings])

    return make


def typed(made):
    return pd.read_parquet(made.prepare().folder / "data/interim/rows.parquet")


@pytest.mark.slow
def test_it_is_the_join_that_pandas_gives_whatever_the_files_dialect_and_order(queried):
    messy = {
        "Customers.txt": CUSTOMERS[::-1].to_csv(index=False, sep="\t", date_format="%d/%m/%Y"),
        "orders.csv": "Orders of 2024\n\n" + ORDERS.to_csv(index=False, sep=";", decimal=","),
    }
    rows, expected = typed(queried(QUERY, messy)), CUSTOMERS.sort_values("customer")
    pd.testing.assert_frame_equal(rows, typed(queried(QUERY)))
    spent = expected.customer.map(ORDERS.groupby("customer").amount.sum()).fillna(0)
    np.testing.assert_allclose(rows.spent, spent)
    assert rows.joined.tolist() == expected.joined.tolist()


@pytest.mark.slow
def test_an_order_by_is_kept(queried):
    assert typed(queried(f"{QUERY} ORDER BY income DESC;")).income.is_monotonic_decreasing


@pytest.mark.slow
@pytest.mark.parametrize("key", ["{:07}", "9007199254740{:04}", "900719925475{:04}", "Ab{}"])
def test_keys_keep_every_character(queried, key):
    files = {n: one.assign(customer=one.customer.map(key.format)) for n, one in FILES.items()}
    assert typed(queried(QUERY, files)).orders.sum() == len(ORDERS)


@pytest.mark.slow
def test_the_types_of_the_result_are_believed(queried):
    sql = "SELECT CAST(customer % 7 AS VARCHAR) AS code, income // 1000 AS k, * FROM customers"
    made = queried(sql)
    assert (typed(made).k == typed(made).income // 1000).all()
    assert made.audit["columns"]["code"]["type"] == "category"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sql", "notes"),
    [
        (QUERY, []),
        ("FROM customers LEFT JOIN orders USING (customer)", ["become 800"]),
        (QUERY.replace("LEFT ", ""), [f"loses {200 - ORDERS.customer.nunique()} of 200 rows"]),
        (
            "WITH big AS (SELECT DISTINCT customer FROM orders WHERE amount > 200) "
            "SELECT * FROM customers JOIN big USING (customer)",
            ["customers with big loses"],
        ),
        (
            "SELECT c.* FROM customers c, orders o WHERE c.customer = o.customer",
            ["200 rows into 800"],
        ),
        ("SELECT c.* FROM customers c LEFT JOIN orders o ON c.customer = -o.customer", ["no row"]),
    ],
)
def test_a_join_that_multiplies_or_loses_rows_is_a_note(queried, sql, notes):
    told = [one for one in queried(sql).prepare().audit["notes"] if one.startswith("data.query")]
    assert len(told) == len(notes) and all(map(str.__contains__, told, notes))


def test_a_second_join_that_multiplies_the_sums_is_refused(queried):
    with pytest.raises(EtabliError, match="counted more than once"):
        queried(
            QUERY.replace("\nGROUP", " LEFT JOIN orders again USING (customer) GROUP")
        ).prepare()


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT * FROM read_csv('{outside}')", "read_csv.. is not allowed"),
        ("SELECT * FROM '{outside}'", "there is no table"),
        ("SELECT * FROM query($$FROM '{outside}'$$)", "not allowed"),
        ("COPY customers TO '{outside}'", "write one SELECT"),
        ("SET enable_external_access = true; FROM customers", "write one SELECT"),
        ("FROM CUSTOMERZ", "Did you mean 'customers'"),
        ("SELECT *\nFORM customers", "(?s)syntax error.*LINE 2"),
        ("SELECT churned,\nincom FROM customers", "(?s)incom.*income"),
        ("SELECT *, random() AS r FROM customers", r"random\(\) gives another value"),
        ("SELECT *, current_date - joined AS age FROM customers", "current_date gives"),
        ("FROM customers c WHERE c.region <> 'NORTH'", "never 'NORTH'"),
        ("FROM customers USING SAMPLE 50%", "SAMPLE"),
        ("FROM customers WHERE income < 0", "no rows"),
    ],
)
def test_a_mistake_names_the_setting(queried, tmp_path, sql, message):
    CUSTOMERS.to_csv(outside := tmp_path / "outside.csv")
    before = outside.read_bytes()
    with pytest.raises(EtabliError, match=message) as refusal:
        queried(sql.replace("{outside}", str(outside)))
    assert str(refusal.value).startswith("data.query: ") and outside.read_bytes() == before


def test_the_engine_itself_is_closed(tmp_path):
    from etabli.data.tables.sql.session import session

    CUSTOMERS.to_csv(tmp_path / "outside.csv")
    with pytest.raises(EtabliError, match="disabled"), session() as database:
        database.execute(f"FROM read_csv('{tmp_path}/outside.csv')")


@pytest.mark.slow
@pytest.mark.parametrize("labels", ["column", "file", "computed", "presence"])
def test_new_files_may_lack_only_what_makes_the_target(queried, tmp_path, labels):
    sql, files, new = QUERY, FILES, CUSTOMERS.drop(columns="churned")
    if labels == "file":
        sql = QUERY.replace("c.*", "c.*, churned").replace(
            "\nGROUP", " LEFT JOIN fates USING (customer) GROUP"
        )
        files = FILES | {"customers.csv": new, "fates.csv": CUSTOMERS[["customer", "churned"]]}
    if labels == "computed":
        sql = QUERY.replace("c.*", "customer, region, income, gone IS NOT NULL AS churned")
        files = FILES | {
            "customers.csv": new.assign(gone=new.joined.where(CUSTOMERS.churned == "yes"))
        }
    if labels == "presence":
        sql = QUERY.replace("c.*", "c.*, customer IN (FROM gone) AS churned")
        files = FILES | {
            "customers.csv": new,
            "gone.csv": new[["customer"]][CUSTOMERS.churned == "yes"],
        }
    made = queried(sql, files, "data.id=customer").run()
    model = etabli.load(made.folder)
    new.to_parquet(tmp_path / "customers.parquet")
    with pytest.raises(EtabliError, match="no file here is named orders"):
        model.predict(tmp_path)
    ORDERS.to_csv(tmp_path / "orders.csv.gz", index=False)
    np.testing.assert_allclose(model.predict_proba(tmp_path), model.predict_proba(typed(made)))

    ORDERS.rename(columns={"amount": "total"}).to_csv(tmp_path / "orders.csv.gz", index=False)
    with pytest.raises(EtabliError, match=r"orders\.csv\.gz: 1 column missing: 'amount'"):
        model.predict(tmp_path)


@pytest.mark.slow
def test_new_keys_may_have_lost_their_zeros_and_a_new_file_may_be_empty(queried, tmp_path):
    files = {n: one.assign(customer=one.customer.map("{:07}".format)) for n, one in FILES.items()}
    made = queried(QUERY, files, "data.id=customer").run()
    model, rows = etabli.load(made.folder), typed(made)
    files["customers.csv"].to_csv(tmp_path / "customers.csv", index=False)
    ORDERS.to_parquet(tmp_path / "orders")
    np.testing.assert_allclose(model.predict_proba(tmp_path), model.predict_proba(rows))
    (tmp_path / "orders").write_text("customer,amount\n")
    with pytest.warns(match="orders has no rows"):
        answers = model.predict_proba(tmp_path)
    np.testing.assert_allclose(answers, model.predict_proba(rows.assign(orders=0, spent=0)))

    study = etabli.Study(made.folder)
    assert len(study.predict({"customers": CUSTOMERS, "orders": ORDERS})) == 200
    with pytest.raises(EtabliError, match="would replace the input"):
        study.predict(tmp_path, tmp_path / "customers.csv")


@pytest.mark.slow
def test_a_join_on_labels_that_the_model_did_not_keep_matches_other_spellings(study, tmp_path):
    regions = pd.DataFrame({"name": ["north", "south"], "tax": [1, 9]})
    sql = "SELECT c.age, c.churn, r.tax FROM people c LEFT JOIN regions r ON c.region = r.name"
    files = {"people.csv": customers(), "regions.csv": regions}
    made = study(files, "churn", "logistic_regression", [f"data.query={sql}"]).run()
    assert "north" not in (made.folder / "models/selection.json").read_text()
    new, predict = customers(9, 1), etabli.Study(made.folder).predict
    untidy = new.assign(region=new.region.str.upper() + " ")
    tidy = predict({"people": new, "regions": regions})
    assert predict({"people": untidy, "regions": regions}).equals(tidy)
