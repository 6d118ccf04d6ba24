"""A real server reads a row as the command does, and refuses one that it can't predict soundly."""

import json
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2 as httpx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import etabli
from etabli.core.errors import EtabliError
from etabli.data.tables.readers.table import from_frame
from etabli.prediction.serving import bodies
from etabli.prediction.serving.options import Options
from etabli.prediction.serving.plain_rows import PlainRows
from etabli.settings.sections import ReadOptions
from etabli.study.child_process import in_this_process
from tests.events import order_log
from tests.series import shops
from tests.serving import assert_nothing_crashes, serving, serving_command, wait_for
from tests.support import BIN, Study, cli, command, set_params

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
GOOD = {"loan": "a1", "debt_ratio": 0.7, "income": 2500, "rate": "4%", "purpose": "car"}


def loans(count=600, seed=0):
    rng = np.random.default_rng(seed)
    debt, income = rng.uniform(0, 1, count).round(2), rng.integers(1000, 6000, count)
    purpose = rng.choice(["car", "home", "study"], count)
    risk = 5 * debt - income / 1500 + (purpose == "car") - 1.5 + rng.logistic(0, 0.6, count)
    return pd.DataFrame(
        {
            "loan": [f"n{seed}-{n}" for n in range(count)],
            "debt_ratio": debt,
            "income": np.where(np.arange(count) % 25 == 0, -999, income),
            "rate": [f"{rate}%" for rate in rng.integers(2, 9, count)],
            "purpose": purpose,
            "outcome": np.where(risk > 0, "bad", "good"),
        }
    )


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    given = ["data.id=loan", "data.missing=[-999]", "evaluate.threshold=0.25", "data.positive=bad"]
    folder = tmp_path_factory.mktemp("served") / "s"
    return etabli.Study(
        Study(folder, loans(), "outcome", "logistic_regression", given).run().folder
    )


@pytest.fixture(scope="module")
def client(made):
    with serving(made.model(), max_rows=200, max_mb=0.1) as client:
        yield client


def post(client, *rows, **query):
    return client.post("/predict", json={"rows": list(rows)}, params=query)


def places(reply, status=422):
    assert reply.status_code == status, reply.text
    return [(error["row"], error["column"]) for error in reply.json()["errors"]]


def test_json_and_csv_get_the_columns_of_the_command(made, client, tmp_path):
    new = loans(30, 1).drop(columns="outcome")
    new.loc[0, "purpose"], new.loc[1, "income"] = "boat", 900_000
    new.to_csv(file := tmp_path / "new.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    expected, query = made.predict(file, interval=0.9, reasons=2), {"interval": 0.9, "reasons": 2}
    as_csv = {"content": file.read_bytes(), "headers": {"content-type": "text/csv"}}
    for reply in (
        post(client, *new.to_dict("records"), **query),
        client.post("/predict", params=query, **as_csv),
    ):
        assert reply.json()["model"] == {"name": made.best, "version": made.model().stored.version}
        found = pd.DataFrame(reply.json()["predictions"])
        assert found.warnings.map(len).tolist() == [1, 1] + [0] * 28
        found["warnings"] = found.warnings.map(" ".join)
        pd.testing.assert_frame_equal(found, expected, check_dtype=False)


@pytest.mark.parametrize(
    ("change", "column"),
    [
        ({"debt_ratio": "30%"}, "debt_ratio"),
        ({"income": "2.5 thousand"}, "income"),
        ({"rate": "$4"}, "rate"),
        ({"income": "zqsecret"}, "income"),
        ({"income": True}, "income"),
        ({"purpose": ["zqsecret"]}, "purpose"),
        ({"income": ...}, "income"),
        (dict.fromkeys(["debt_ratio", "income", "rate", "purpose"]), None),
    ],
)
def test_an_unsound_row_is_refused_alone_or_among_others(client, change, column):
    row = {name: cell for name, cell in (GOOD | change).items() if cell is not ...}
    assert places(alone := post(client, row)) == [(0, column)]
    assert places(among := post(client, GOOD, GOOD, row)) == [(2, column)]
    assert alone.json()["errors"][0]["message"] == among.json()["errors"][0]["message"]
    assert "zqsecret" not in alone.text + among.text


def test_a_bare_number_that_may_be_a_fraction_or_a_percentage_is_refused(study):
    rows = (
        loans().drop(columns="loan").assign(rate=lambda t: (t.index % 90 + 0.5).astype(str) + "%")
    )
    with serving(etabli.load(study(rows, "outcome", "logistic_regression").run().folder)) as client:
        assert places(post(client, GOOD | {"rate": 0.8})) == [(0, "rate")]
        fraction, signed = (post(client, GOOD | {"rate": one}).json() for one in (0.25, "25%"))
        assert fraction["predictions"] == signed["predictions"]


def test_every_faulty_column_is_named_at_once(client):
    reply = post(client, GOOD | {"debt_ratio": "high", "income": "low"})
    assert places(reply) == [(0, "debt_ratio"), (0, "income")]


def test_the_command_answers_every_row_and_misreads_no_unit(made):
    rows = [GOOD, GOOD | {"debt_ratio": "30%"}, GOOD | {"debt_ratio": None}, {"loan": "a4"}]
    found = made.predict(pd.DataFrame(rows))
    assert found.probability_bad[1] == found.probability_bad[2] != found.probability_bad[0]
    assert found.warnings.str.contains("unit").tolist() == [False, True, False, False]
    assert "nothing but missing" in found.warnings[3]
    assert "warnings" not in made.predict(pd.DataFrame([GOOD]))


def test_a_late_warning_in_a_long_file_gets_its_column(made, tmp_path):
    new = loans(600, 1).drop(columns="outcome")
    new = pd.concat([new] * 200 + [pd.DataFrame([GOOD | {"purpose": "boat"}])])
    new.to_parquet(tmp_path / "new.parquet", index=False)
    made.predict(tmp_path / "new.parquet", tmp_path / "out.csv")
    found = pd.read_csv(tmp_path / "out.csv", low_memory=False)
    assert np.flatnonzero(found.warnings.notna()).tolist() == [120_000]


def test_a_strict_server_refuses_mild_doubts_and_logs_rows_for_the_monitor(made, tmp_path):
    log, new = tmp_path / "requests.jsonl", loans(300, 2).drop(columns="outcome")
    with serving(made.model(), strict=True, request_log=log) as client:
        reply = post(client, GOOD | {"purpose": "boat"}, GOOD | {"income": 1e6})
        assert places(reply) == [(0, "purpose"), (1, "income")] and not log.read_text()
        assert post(client, *new.assign(debt_ratio=0.9).to_dict("records")).status_code == 200
    with in_this_process():
        assert made.monitor(log)["drifted"] == ["debt_ratio"]


def test_limits_and_malformed_requests(client):
    assert places(post(client, *[GOOD] * 201), 413) == [(None, None)]
    assert places(post(client, *[GOOD] * 101, reasons=1), 413)
    assert places(client.post("/predict", content=iter([b" " * 60_000] * 2)), 413)
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=20) as link:
        link.sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999\r\n\r\n")
        assert b" 413 " in link.recv(100)  # before any of the body is sent
    for body in (b"{", b"[]", b'{"rows": []}', b'{"rows": [1]}', b'{"row": 1}', b"[" * 90_000):
        assert places(client.post("/predict", content=body))
    for query in ({"interval": 2}, {"reasons": "x"}, {"other": 1}, {"reasons": 1, "towards": "x"}):
        assert places(post(client, GOOD, **query))
    assert places(client.post("/predict", data={"a": 1}), 415)
    assert places(client.get("/health", headers={"host": "example.org"}), 403)


def test_a_token_is_needed_beyond_loopback_and_then_everywhere(made, monkeypatch):
    with pytest.raises(EtabliError, match="ETABLI_TOKEN"):
        Options(host="0.0.0.0").check(None)
    monkeypatch.setenv("ETABLI_TOKEN", "right")
    with serving(made.model()) as client:
        for header in ({}, {"authorization": "Bearer wrong"}, {"authorization": "Basic right"}):
            assert places(client.post("/predict", json={"rows": [GOOD]}, headers=header), 401)
            assert places(client.get("/openapi.json", headers=header), 401)
        client.headers["authorization"] = "Bearer right"
        assert post(client, GOOD).status_code == 200


def test_the_contract_describes_each_column_and_its_example_is_answered(client):
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    columns = schemas["Row"]["properties"]
    assert schemas["Row"]["required"] == ["debt_ratio", "income", "rate", "purpose"]
    assert set(columns["purpose"]["anyOf"][0]["enum"]) == {"car", "home", "study"}
    assert columns["rate"]["x-training-range"] == [2, 8] and "n0-" not in json.dumps(schemas)
    reply = client.post("/predict", json=schemas["Request"]["examples"][0])
    assert reply.json()["predictions"][0]["warnings"] == []


def test_reasons_all_speak_for_one_class(made):
    new = loans(60, 3).drop(columns="outcome")
    contributions = made.explain(new).filter(like="contribution_")
    for towards in (None, "good", "bad"):
        found = made.predict(new, reasons=4, towards=towards)
        assert found.prediction.nunique() == 2
        for row, label in enumerate([towards] * 60 if towards else found.prediction):
            pushes = contributions.iloc[row] * (1 if label == "bad" else -1)
            expected = pushes[pushes > 1e-9].sort_values(ascending=False).index
            names = [found[f"reason_{n}_column"][row] for n in range(1, 5)]
            assert [f"contribution_{name}" for name in names if name] == list(expected)
            assert not len(expected) or f"raises the probability of {label}" in found.reason_1[row]


def test_reasons_for_one_of_three_classes(study):
    made = study(loans().drop(columns="loan"), "purpose", "logistic_regression").run()
    model, new = etabli.load(made.folder), loans(20, 1).assign(outcome="bad", debt_ratio=0.1)
    assert set(model.predict_table(new, reasons=1, towards="car").reason_1_column) == {"outcome"}
    assert "outcome" not in set(model.predict_table(new, reasons=1, towards="home").reason_1_column)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    rows = loans().drop(columns=["rate", "loan"]).replace({"study": "NA", "home": "01"})
    rows["is_new"], folder = rows.index % 2 == 0, tmp_path_factory.mktemp("plain") / "s"
    given = ["data.missing={income: [-999, 3000]}"]
    Study(folder, rows, "outcome", "logistic_regression", given).run()
    assert etabli.load(folder).plan.table.indicators
    return (model := etabli.load(folder)), PlainRows(model)


NUMBERS = st.sampled_from([None, 0, 1, 0.5, 3000, 2000, -999, 1234.567, True, "0.5", 10**30])
LABELS = st.sampled_from([None, "", "?", "car", "NA", "na", "01", 1, "True", "False", True, "x"])
PLAIN = {"debt_ratio": 0.25, "income": 1500, "purpose": "car", "is_new": "True"}
CELLS = {"debt_ratio": NUMBERS, "income": NUMBERS, "purpose": LABELS, "is_new": LABELS}


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.fixed_dictionaries({}, optional=CELLS), min_size=1, max_size=2))
def test_the_short_cut_reads_a_row_as_the_usual_reader_does(plain, changes):
    (model, reader), rows = plain, [PLAIN | change for change in changes]
    assert reader.read([PLAIN]) is not None
    if (quick := reader.read(rows)) is not None:
        typed, notes = model.typed(from_frame(bodies.to_frame(rows, 9)), ReadOptions())
        pd.testing.assert_frame_equal(quick.astype(typed.dtypes), typed.reset_index(drop=True))
        assert [dtype.kind for dtype in quick.dtypes] == [dtype.kind for dtype in typed.dtypes]
        assert not notes


@pytest.mark.slow
def test_no_odd_value_crashes_a_model_of_every_type_of_column(study):
    rows = loans(200).drop(columns=["loan", "rate", "income"])
    rows["day"] = pd.date_range("2024-01-01", periods=50).repeat(4).strftime("%d/%m/%Y")
    rows["wait"] = [f"0:{n % 60:02}:30" for n in rows.index]
    rows["note"] = [f"asked {n} times for a {word} loan" for n, word in rows.purpose.items()]
    rows["extras"] = np.resize(["a;b", "b;c", "a", "c;a;b"], 200)
    given = ["data.types={extras: tags, note: text}", "data.derive={twice: debt_ratio * 2}"]
    made = study(rows, "outcome", "logistic_regression", given).run()
    with serving(etabli.load(made.folder)) as client:
        assert_nothing_crashes(client, "/predict", rows.drop(columns="outcome").iloc[0].to_dict())


@pytest.mark.slow
def test_a_log_of_events_is_served_as_the_command_predicts_it(study):
    orders = order_log(60)[1]
    question = "{entity: customer, time: ordered_at, horizon: 60 days, label: 'count(*) = 0'}"
    made = study(orders, "gone", "logistic_regression", [f"data.events={question}"]).run()
    expected = etabli.Study(made.folder).predict(orders, at="2024-09-01")
    records = json.loads(orders.to_json(orient="records"))
    with serving(etabli.load(made.folder)) as client:
        found = pd.DataFrame(post(client, *records, at="2024-09-01").json()["predictions"])
        assert_nothing_crashes(client, "/predict", records[0])
    same = expected.columns.drop("warnings", errors="ignore")
    pd.testing.assert_frame_equal(found[same], expected[same], check_dtype=False)


def run_schemathesis(client, folder):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    words = ["run", f"{client.base_url}/openapi.json", "--seed=1", "--max-examples=60"]
    words += [f"--checks={checks},response_schema_conformance", "--suppress-health-check=all"]
    assert "passed" in command(BIN / "schemathesis", *words, cwd=folder)


@pytest.mark.slow
def test_schemathesis_finds_no_crash_and_nothing_outside_the_schema(client, tmp_path):
    run_schemathesis(client, tmp_path)


@pytest.mark.slow
def test_a_forecaster_is_served_by_the_same_rules(study, tmp_path):
    rows = shops(2, 56)
    past, future = (rows[(rows.groupby("shop").cumcount() < 53) == kept] for kept in (True, False))
    given = ["split.horizon=3", "data.series=shop", "data.known=promotion"]
    made = study(past, "sales", "linear_regression", given, task="forecasting").run()
    future = future[["day", "shop", "promotion"]]
    expected = etabli.load(made.folder).forecast(future=future, quantiles=[0.9])
    with serving(etabli.load(made.folder)) as client:
        body = {"future": json.loads(future.to_json(orient="records"))}
        reply = client.post("/forecast?quantiles=0.9", json=body).json()
        assert pd.DataFrame(reply["predictions"])["q0.9"].tolist() == expected["q0.9"].tolist()
        body["history"] = json.loads(past.tail(4).to_json(orient="records"))
        body["history"][2]["sales"] = "12 kg"
        assert places(client.post("/forecast", json=body)) == [(2, "sales")]
        assert places(post(client, GOOD), 404)
        run_schemathesis(client, tmp_path)


@pytest.mark.slow
def test_it_follows_the_champion_under_load_and_outlives_the_registry(tmp_path):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    words = "--data=loans.csv", "--target=outcome", "--models=logistic_regression,decision_tree"
    cli("init", "s", *words, "--set=data.id=loan", "--set=data.missing=[-999]", cwd=tmp_path)
    folder, answers, stop = tmp_path / "s", [], threading.Event()
    cli("run", "--quick", cwd=folder)
    assert "needs a full run" in cli("card", "-o", "c.md", cwd=folder, status=1)
    expected = {
        name: etabli.load(folder, name).predict_proba(pd.DataFrame([GOOD]))[0, 0]
        for name in ("logistic_regression", "decision_tree")
    }

    def ask(url):
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as own:
            while not stop.wait(0.05):
                answers.append(post(own, GOOD | {"loan": "zqsecret"}))

    with (
        serving_command(BIN / "etabli", "serve", cwd=folder) as (client, log),
        ThreadPoolExecutor() as pool,
    ):

        def wait_for_version(version):
            wait_for(lambda: answers[-1].json()["model"]["version"] == version)

        askers = [pool.submit(ask, client.base_url) for _ in range(3)]
        try:
            cli("run", cwd=folder)
            cli("promote", cwd=folder)
            wait_for_version("1")
            cli("promote", "--model=decision_tree", "--force", cwd=folder)
            wait_for_version("2")
            cli("rollback", cwd=folder)
            wait_for_version("1")
            (folder / "mlflow.db").rename(folder / "away.db")
            wait_for(lambda: client.get("/health").json()["status"] == "degraded")
            assert "can't be reached" in client.get("/health").json()["registry"]
            assert places(post(client, GOOD | {"income": "zqsecret"}))
            (folder / "away.db").rename(folder / "mlflow.db")
            wait_for(lambda: client.get("/health").json()["status"] == "ok")
        finally:
            stop.set()
        assert [asker.result() for asker in askers] == [None] * 3
    for reply in answers:
        name, (row,) = reply.json()["model"]["name"], reply.json()["predictions"]
        assert row["probability_bad"] == pytest.approx(expected[name])
    assert "zqsecret" not in log.read_text()

    cli("card", "-o", "before.md", cwd=folder)
    set_params(folder, "seed=5")
    cli("run", cwd=folder)
    cli("card", "-o", "after.md", cwd=folder)
    cli("card", "-o", "best.md", "--model=best", cwd=folder)
    before, after, best = ((folder / f"{n}.md").read_text() for n in ("before", "after", "best"))
    assert before == after and "version 1 of" in after and "Seed: 0" in after and "Seed: 5" in best

    cli("export", "-o", exported := tmp_path / "exported", cwd=folder)
    assert "\nUSER 10001\n" in (exported / "Dockerfile").read_text()
    needs = {line.partition("==")[0] for line in (exported / "requirements.txt").open()}
    assert {"fastapi", "uvicorn", "shap"} <= needs and not needs & {"dvc", "mlflow", "torch"}
    with serving_command(sys.executable, "serve.py", cwd=exported) as (client, _):
        reply = post(client, GOOD, reasons=1).json()
    assert reply["model"] == {"name": "logistic_regression", "version": "1"}
    (row,) = reply["predictions"]
    assert row["probability_bad"] == pytest.approx(expected["logistic_regression"])
    assert row["reason_1_column"] in GOOD
