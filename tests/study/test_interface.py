"""`etabli.Study` on finished results, and its edits of params.yaml."""

import numpy as np
import pandas as pd
import pytest

import etabli
from etabli.settings.loader import assign, parse_yaml, read_params
from etabli.study.files.params_file import inline_yaml, params_text
from tests.shop import QUERY, shop
from tests.support import Study, customers

ROWS = customers().assign(number=np.arange(300) + 7, same="x", churn=lambda t: t.churn == "yes")
SQL = [
    "a # b",
    "x = 'a: b'",
    '"annual income" > 3',
    "'a' = x",
    "SELECT *\n  FROM t\n\nWHERE a",
    "1",
]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    kinds, settings = "knn,logistic_regression,ensemble", ["data.id=number"]
    table = ROWS.rename(columns={"same": "<i>same"})
    return etabli.Study(
        Study(tmp_path_factory.mktemp("s"), table, "churn", kinds, settings).run().folder
    )


def test_the_results_as_frames(finished):
    board = finished.leaderboard
    assert board.index[0] == finished.best and board.validation_roc_auc.is_monotonic_decreasing
    assert finished.findings[["kind", "column"]].to_numpy().tolist() == [["constant", "<i>same"]]
    assert "<table" in finished._repr_html_() and "<i>" not in finished._repr_html_()
    for name in board.index:
        parts = {part: finished.predictions(part, name) for part in ("validation", "test")}
        for part, rows in parts.items():
            assert (rows.actual == rows.prediction).mean() == pytest.approx(
                board[f"{part}_accuracy"][name]
            )
        whole = pd.concat(parts.values()).sort_values("number")
        assert whole.number.tolist() == ROWS.number.tolist()
        assert whole.actual.tolist() == ROWS.churn.tolist()


def test_predict_gives_a_frame_or_writes_a_file(finished, tmp_path):
    answers = finished.predict(ROWS[:5].set_index("number"), keep="age")
    assert list(answers)[:3] == ["number", "age", "prediction"]
    assert finished.predict(ROWS[:5], tmp_path / "a.parquet", keep="age") is None
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "a.parquet"), answers)
    with pytest.raises(ValueError, match="the study's own files"):
        finished.predict(ROWS, finished.folder / "metrics/leaderboard.json")


def test_set_changes_its_keys_and_no_other_line(study):
    folder = study(customers(), "churn", "knn").folder
    before = (folder / "params.yaml").read_text("utf-8").splitlines()
    changes = {"seed": np.int64(3), "data.ignore": ("age",), "evaluate.costs.fp": 1e-5}
    etabli.Study(folder).set(changes | {"evaluate.costs.fn": 2, "data.positive": "no"})
    after = (folder / "params.yaml").read_text("utf-8").splitlines()
    assert [line.split(":")[0].strip() for line in before if line not in after] == [
        "seed",
        "positive",
        "ignore",
    ]
    assert "".join(after).count("#") == "".join(before).count("#")
    settings = read_params(folder)
    assert (settings.seed, settings.data.positive, settings.evaluate.costs.fp) == (3, "no", 1e-5)
    assert (
        read_params(etabli.Study(folder).set({"evaluate.costs": None}).folder).evaluate.costs
        is None
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sead": 1}, "Did you mean 'seed'"),
        ({"validation.metric": "rmse"}, "can't rank classification"),
        ({"preprocess.steps": [len]}, "name it by its import path"),
        ({"data.path": ["data/raw/a.csv", "/b.csv"]}, "outside data/raw/"),
        (
            {"data.database": {"url": "postgresql://me:secret@host/db", "query": "x"}},
            "password out",
        ),
    ],
)
def test_a_refused_change_leaves_the_file(finished, changes, message):
    before = (finished.folder / "params.yaml").read_bytes()
    with pytest.raises(ValueError, match=message) as refusal:
        finished.set({"seed": 5} | changes)
    assert (finished.folder / "params.yaml").read_bytes() == before
    assert "secret" not in str(refusal.value)


def test_sql_stays_as_it_was_written(study):
    made = etabli.Study(study(customers(), "churn", "knn").folder)
    for sql in SQL:
        for text in (sql, inline_yaml(sql)):
            assign(params := {}, f"data.where={text}")
            assert parse_yaml(params_text(params)) == {"data": {"where": sql}}
        assert read_params(made.set({"data.derive.a.b": sql}).folder).data.derive == {"a.b": sql}


@pytest.mark.slow
def test_a_query_takes_a_folder_or_frames_by_name(tmp_path, capsys):
    frames = dict(zip(("customers", "orders"), shop(100), strict=True))
    (tmp_path / "exports").mkdir()
    for name, frame in frames.items():
        frame.to_csv(tmp_path / f"exports/{name}.csv", index=False)
    for name, data in (("a", frames), ("b", tmp_path / "exports")):
        made = etabli.init(tmp_path / name, data, "churned", query=QUERY, models="knn")
        assert sorted(file.stem for file in made.folder.glob("data/raw/*")) == list(frames)
        assert "number: income, orders, spent" in capsys.readouterr().err


@pytest.mark.slow
def test_mistakes_are_value_errors(finished, tmp_path):
    for mistake, message in (
        (lambda: etabli.Study(tmp_path), "no params.yaml"),
        (lambda: etabli.init(tmp_path / "s", np.zeros((9, 2))), "not a ndarray"),
        (lambda: etabli.init(tmp_path / "s", ROWS, "chrun"), "Did you mean 'churn'"),
        (lambda: finished.predictions("train"), "test, validation"),
        (lambda: finished.figure("roc"), "no figure 'roc'"),
    ):
        with pytest.raises(ValueError, match=message):
            mistake()
    assert list(tmp_path.iterdir()) == []
    assert "knn" in etabli.kinds().index and "iris" in etabli.examples()
