"""Public files as they were published, against published results."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import etabli
from etabli.metrics.groups import GroupRates
from tests.support import FIVE_FOLDS, public

pytestmark = pytest.mark.slow


@pytest.fixture
def study(study):
    """Published scores are for the default folds."""

    def with_five_folds(data, target=None, models="", settings=(), **more):
        return study(data, target, models, [FIVE_FOLDS, *settings], **more)

    return with_five_folds


def test_adult_from_its_raw_files(study):
    kinds = "logistic_regression,naive_bayes,gradient_boosting,mlp,ensemble"
    made = study(public("adult.data.gz"), "column_15", kinds, test=public("adult.test.gz")).run()
    assert made.board["rows"] == {"train": 32_561, "test": 16_281}
    assert made.board["classes"] == ["<=50K", ">50K"]
    assert [one["kind"] for one in made.audit["findings"]] == ["placeholder"]
    assert made.flagged("placeholder") == ["column_11"]  # capital gains, which stop at 99999
    test = {name: entry["test"] for name, entry in made.models.items()}
    assert test["gradient_boosting"]["roc_auc"] >= 0.925 and made.best["test"]["roc_auc"] >= 0.928
    assert min(test["logistic_regression"]["roc_auc"], test["mlp"]["roc_auc"]) >= 0.90
    assert test["naive_bayes"]["error_rate"] <= 0.19

    train, later = (
        pd.read_csv(
            public(name), header=None, skiprows=skip, skipinitialspace=True, na_values="?"
        ).add_prefix("x")
        for name, skip in (("adult.data.gz", 0), ("adult.test.gz", 1))
    )
    clean = study(
        train, "x14", "naive_bayes", test=later.assign(x14=later.x14.str.rstrip("."))
    ).run()
    assert clean.best["test"] == test["naive_bayes"]


def test_sms(study):
    made = study(
        public("SMSSpamCollection"), "column_1", "logistic_regression,naive_bayes,ensemble"
    ).run()
    assert made.audit["rows"] == 5_574 and made.board["positive"] == "spam"
    assert made.best["test"]["f1"] >= 0.92


@pytest.mark.parametrize(
    ("file", "target", "rows", "identifiers", "leaks"),
    [
        ("titanic.csv", "Survived", 891, ["PassengerId"], []),
        ("compas.csv", "two_year_recid", 7_214, [], ["is_recid"]),
        ("iris.data", "column_5", 150, [], []),
        ("penguins_raw.csv", "Species", 344, [], []),
        ("bank.csv", "y", 4_521, [], []),
        ("auto-mpg.data", "column_1", 398, [], []),
        ("AmesHousing.csv", "SalePrice", 2_930, ["Order", "PID"], []),
        ("thyroid.csv", "label", 3_772, [], []),
        ("cardio.csv", "label", 1_831, [], []),
        ("breastw.csv", "label", 683, [], []),
    ],
)
def test_audits(study, file, target, rows, identifiers, leaks):
    made = study(public(file), target).prepare()
    assert (made.audit["rows"], made.flagged("identifier"), made.flagged("leak")) == (
        rows,
        identifiers,
        leaks,
    )


@pytest.mark.parametrize(
    ("file", "target", "ignored", "r2"),
    [("AmesHousing.csv", "SalePrice", "", 0.88), ("ENB2012_data.xlsx", "Y1", "Y2", 0.99)],
)
def test_regressions(study, file, target, ignored, r2):
    made = study(public(file), target, "gradient_boosting", [f"data.ignore=[{ignored}]"]).run()
    assert made.best["validation"]["r2"] >= r2


def test_compas(study):
    ignored = "data.ignore=[decile_score, score_text, is_recid]"
    made = study(public("compas.csv"), "two_year_recid", "logistic_regression", [ignored]).run()
    assert made.best["validation"]["accuracy"] >= 0.66

    rows = pd.read_parquet(made.folder / "data/interim/rows.parquet")
    rates = GroupRates(
        rows.race, (rows.two_year_recid == "1").to_numpy(), (rows.decile_score > 4).to_numpy()
    )
    found = pd.DataFrame(
        {n: one[:, 0] for n, one in rates(np.ones((len(rows), 1))).items()}, rates.names
    )
    found = found.loc[["African-American", "Caucasian"]]
    assert found[["tn", "fp", "fn", "tp"]].to_numpy().tolist() == [
        [990, 805, 532, 1369],
        [1139, 349, 461, 505],
    ]
    assert found.fpr.round(4).tolist() == [0.4485, 0.2345]


def test_thresholds_on_bank_marketing(study):
    made = study(public("bank-full.csv.gz"), "y", "logistic_regression").run()
    at_a_half = made.best["test"]["f1"]
    assert made.set("evaluate.threshold=f1").rescore().best["test"]["f1"] > at_a_half
    assert made.set("evaluate.threshold=recall >= 0.9").rescore().best["test"]["recall"] >= 0.87


def test_the_clusters_of_iris(study):
    floors = {"kmeans": 0.68, "kmedoids": 0.68, "gaussian_mixture": 0.85}
    settings = [f"models.{kind}.params.n_clusters=3" for kind in floors]
    made = study(
        public("iris.data"), "column_5", ",".join(floors), settings, task="clustering"
    ).run()
    species = pd.read_csv(public("iris.data"), header=None)[4]
    for kind, floor in floors.items():
        clusters = etabli.load(made.folder, kind).predict(public("iris.data"))
        assert adjusted_rand_score(species, clusters) >= floor


@pytest.mark.parametrize(
    ("name", "floor"), [("thyroid", 0.96), ("breastw", 0.96), ("cardio", 0.88)]
)
def test_isolation_forest(study, name, floor):
    made = study(public(f"{name}.csv"), "label", "isolation_forest", task="anomaly").run()
    assert made.best["test"]["roc_auc"] >= floor


def test_the_rules_of_groceries(study):
    counts = {0.01: 15, 0.005: 120, 0.001: 5_668}
    models = [
        f"models.m{count}={{kind: association_rules, params: {{min_support: {support}}}}}"
        for support, count in counts.items()
    ]
    made = study(
        public("groceries.csv"), settings=["split.test_size=0", *models], task="rules"
    ).run()
    assert made.board["rows"] == {"train": 9_835, "test": 0}
    assert [made.models[f"m{n}"]["test"]["rule_count"] for n in counts.values()] == [
        *counts.values()
    ]
