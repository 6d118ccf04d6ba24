"""`etabli init` writes the safe setting, and what it can't settle blocks `check` and `promote`."""

import numpy as np
import pandas as pd
import pytest

import etabli
from etabli.cli.summary import print_leaderboard
from etabli.core.errors import EtabliError
from etabli.prediction.export.onnx_file import export_onnx
from etabli.tracking.model_registry import promote
from tests.data.test_audit import sales
from tests.prediction.test_comparison import compared
from tests.prediction.test_export import run_onnx
from tests.support import cli, customers, set_params, spending, stages_run, visits

LINEAR = "logistic_regression"


def written(made):
    return [line for line in made.explanation if line.startswith("Wrote")]


@pytest.mark.slow
def test_patients_are_kept_together_unless_the_user_says_otherwise(study):
    made = study(visits(), "state", "knn", acts=True).run()
    (line,) = written(made)
    assert line.startswith("Wrote split.group: patient, since") and "evaluate.accept" in line
    assert made.best["test"]["roc_auc"] < 0.65 and "unconfirmed" not in made.board
    accepted = study(visits(), "state", "knn", ["evaluate.accept=repeated_entity"], acts=True).run()
    assert not written(accepted) and "unconfirmed" not in accepted.board
    assert (
        study(visits(), "state", "knn", ["split.group=x0"], acts=True).settings.split.group == "x0"
    )


@pytest.mark.slow
def test_time_decides_where_entities_matter_too(study):
    assert study(sales(1), "sales", "knn", acts=True).settings.split.time == "day"
    rng, table = np.random.default_rng(0), sales(0.1)
    customer = rng.permutation(500) // 5
    table["sales"] += 30 * rng.normal(size=100)[customer]
    split = study(table.assign(customer=customer), "sales", "knn", acts=True).settings.split
    assert (split.time, split.group) == ("day", None)


def test_a_remedy_that_cannot_be_applied_leaves_the_question(study):
    table = sales(1)
    made = study(table.assign(day=table.day.mask(table.index == 7)), "sales", "knn", acts=True)
    assert not written(made) and made.run().board["unconfirmed"] == ["time_order:day"]


def test_copies_are_kept_together_and_rows_that_look_alike_are_not(study):
    copied = pd.concat([customers(300), customers(300)[:60]])
    assert study(copied, "churn", "knn", acts=True).settings.split.duplicates == "together"
    rng = np.random.default_rng(0)
    alike = pd.DataFrame(rng.integers(0, 4, (1_000, 4)), columns=list("abcd"))
    alike["y"] = np.where(alike.a + rng.normal(0, 1, 1_000) > 1.5, "yes", "no")
    assert alike.duplicated().mean() > 0.5
    made = study(alike, "y", "knn", acts=True).prepare()
    assert not written(made) and not made.findings("duplicate_rows")


@pytest.mark.slow
def test_a_code_is_missing_in_its_own_column_and_has_an_indicator(study, tmp_path):
    table = spending(400).assign(tax=np.arange(400) % 90 * 7.0, score=np.linspace(-6000, 6000, 400))
    table.loc[:39, "tax"], table.loc[40:59, "tax"] = -6000, np.nan
    table.loc[:39, "spent"] += 50_000
    made = study(table, "spent", "linear_regression", ["data.missing=[n.d.]"], acts=True).run()
    assert made.settings.data.missing == {"*": ["n.d."], "tax": ["-6000"]}
    assert [made.audit["columns"][name]["missing"] for name in ("tax", "score")] == [60, 0]
    model = etabli.load(made.folder)
    assert model.features == list(table.drop(columns="spent"))
    new = table[100:101].loc[[100] * 3].assign(tax=[-6000, np.nan, 300]).drop(columns="spent")
    coded, blank, usual = model.predict(new)
    assert coded - blank == pytest.approx(50_000, rel=0.05) and blank == pytest.approx(
        usual, rel=0.01
    )
    assert model.predict(new.astype(str).assign(tax="-6,000.0")) == pytest.approx(coded)
    export_onnx(model, tmp_path / "model.onnx")
    in_onnx = run_onnx(tmp_path / "model.onnx", new)["prediction"]
    assert in_onnx == pytest.approx([coded, blank, usual], rel=1e-5)
    kept = study(table, "spent", "linear_regression", ["split.method=hash"]).run()
    assert compared(kept, made)["b"] == pytest.approx(made.best["test"]["rmse"])


@pytest.mark.slow
def test_a_code_keeps_its_indicator_through_a_query_and_is_never_summed(study):
    rows = customers(200).assign(id=range(200))
    rows.loc[:9, "age"] = -999
    orders = pd.DataFrame({"id": np.arange(400) // 2, "amount": np.resize([5, -999], 400)})
    query = "SELECT r.*, sum(amount) AS total FROM rows r JOIN orders USING (id) GROUP BY ALL"
    settings = [f"data.query={query}", "data.missing={age: [-999], amount: [-999]}"]
    made = study({"rows.csv": rows, "orders.csv": orders}, "churn", LINEAR, settings).prepare()
    typed = pd.read_parquet(made.folder / "data/interim/rows.parquet")
    assert typed["age_is_-999"].sum() == typed.age.isna().sum() == 10 and set(typed.total) == {5}


def test_a_code_in_the_target_is_asked_about(study):
    table = spending()
    table.loc[:9, "spent"] = -999
    made = study(table, "spent", "knn", acts=True).run()
    assert not written(made) and made.board["unconfirmed"] == ["placeholder:spent"]


@pytest.mark.slow
def test_one_wild_value_squeezes_no_column(study):
    table, new = customers(), customers(500, 1)
    clean = study(table, "churn", LINEAR).run()
    table.loc[clean.rows("train").index[:1] - 2, "income"] = 31_415_926.5
    wild = study(table, "churn", LINEAR).run()
    assert wild.flagged("outlier") == ["income"] and "unconfirmed" not in wild.board
    scores = [etabli.load(one.folder).predict_proba(new) for one in (clean, wild)]
    assert np.abs(scores[0] - scores[1]).mean() < 0.02


def test_a_strong_honest_predictor_and_an_only_feature_are_not_asked_about(study):
    rng = np.random.default_rng(0)
    cars = pd.DataFrame({"age": rng.integers(0, 20, 600), "doors": rng.choice([3, 5], 600)})
    cars["price"] = (30_000 * np.exp(-0.13 * cars.age + rng.normal(0, 0.22, 600))).round()
    assert study(cars, "price", "knn").prepare().flagged("leak") == []
    only = pd.DataFrame({"age": cars.age, "price": 20 - cars.age + cars.doors / 1e3})
    assert study(only, "price", "knn").prepare().flagged("leak") == []


def leaking():
    table = customers(500)
    return table.assign(refund=(table.churn == "yes") * 10.5)


@pytest.mark.slow
def test_a_possible_leak_is_the_headline_with_both_scores(study, capsys):
    made = study(leaking(), "churn", f"{LINEAR},knn,ensemble", acts=True).run()
    run = made.logged()[made.board["best"]]
    without = made.board["without_suspects"]["test"]
    assert made.best["test"]["roc_auc"] == 1 and 0.8 < without < 0.97
    print_leaderboard(made.folder)
    question, scores = "Is refund known before churn is?", f"Without it, it has {without:.3f}."
    page = (made.folder / "metrics/report.html").read_text("utf-8")
    assert f"<h1>{question}</h1>" in page
    for shown in (
        page,
        " ".join(capsys.readouterr().out.split()),
        run.data.tags["mlflow.note.content"],
    ):
        assert question in shown and scores in shown
    assert (
        run.data.tags["scores"] == "unconfirmed"
        and made.json("metrics/best.json")["best_unconfirmed"]
    )
    assert etabli.Study(made.folder).leaderboard.unconfirmed.all()
    with pytest.raises(EtabliError, match="add leak:refund to evaluate"):
        promote(made.settings, None)
    assert "unconfirmed" in made.set("evaluate.accept=['leak:age', time_order]").rescore().board
    assert "is version 1" in promote(
        made.set("evaluate.accept=leak:refund").rescore().draw().settings, None
    )
    with pytest.raises(EtabliError, match="Did you mean 'leak'"):
        made.set("evaluate.accept=leek").rescore()


@pytest.mark.slow
def test_the_score_without_a_column_is_that_of_a_study_without_it(study):
    asked, ignored = (
        study(leaking(), "churn", LINEAR, more).run() for more in ([], ["data.ignore=refund"])
    )
    assert asked.board["without_suspects"]["test"] == pytest.approx(ignored.best["test"]["roc_auc"])


@pytest.mark.slow
def test_check_fails_until_the_finding_is_accepted_which_retrains_nothing(tmp_path):
    leaking().to_csv(tmp_path / "rows.csv", index=False)
    cli("init", "s", "--data=rows.csv", "--target=churn", "--models=knn", cwd=tmp_path)
    folder = tmp_path / "s"
    assert "!!! Is refund known before churn is?" in cli("run", cwd=folder)
    assert "unconfirmed" in cli("check", cwd=folder, status=1)
    set_params(folder, "evaluate.accept=[leak]")
    assert "train@knn" not in stages_run(cli("run", cwd=folder))
    assert "The results reproduce" in cli("check", cwd=folder)


def test_a_test_file_of_known_patients_is_a_question(study):
    table = visits()
    made = study(table[::3], "state", "knn", ["split.group=patient"], test=table[1::3][:50]).run()
    assert made.board["unconfirmed"] == ["repeated_entity:patient"]


@pytest.mark.slow
@pytest.mark.parametrize("target", ["churn", "income"])
def test_a_model_that_only_guesses_is_the_headline_and_is_promoted_by_name(study, capsys, target):
    table = customers(400).drop(columns={"churn", "income"} - {target})
    table[target] = np.random.default_rng(1).permutation(table[target])
    made = study(table, target, "knn,decision_tree").run().draw()
    assert "<h1>No model beats guessing</h1>" in (made.folder / "metrics/report.html").read_text(
        "utf-8"
    )
    print_leaderboard(made.folder)
    printed = capsys.readouterr().out
    assert printed.index("No model beats guessing") < printed.index("decision_tree  ")
    for name in (None, "best"):
        with pytest.raises(EtabliError, match="No model beats guessing"):
            promote(made.settings, name)
    assert "is version 1" in promote(made.settings, made.board["best"])


def test_a_column_that_is_mostly_its_own_code_is_not_advised_against(study):
    rows = customers().assign(days=np.where(np.arange(300) % 5, -1, np.arange(300) % 47))
    made = study(rows, "churn", "knn", ["data.missing={days: [-1]}"]).prepare()
    assert not made.findings("mostly_missing")
