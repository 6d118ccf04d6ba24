"""Contributions add up, are exact where they can be, and are told in words."""

import itertools
import math
import shutil

import numpy as np
import pandas as pd
import pytest

import etabli
from etabli.core.errors import EtabliError
from etabli.prediction.explaining.exact import ExactForest, ExactLine
from tests.support import customers, spending, table_kinds

pytestmark = pytest.mark.filterwarnings("ignore:.*(not seen in training|far outside)")

SMALL = [
    "validation.folds=2",
    "models.random_forest.params.n_estimators=8",
    "models.extra_trees.params.n_estimators=8",
    "models.gradient_boosting.params.n_estimators=30",
    "models.mlp.params={hidden: [8], epochs: 10}",
]


def wide(table):
    """With gaps, a date, and more columns than are enumerated."""
    rng = np.random.default_rng(len(table))
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, len(table)), "D")
    table = table.assign(noise=rng.normal(size=len(table)), since=days)
    return table.assign(income=table.income.mask(rng.random(len(table)) < 0.1))


def three_classes(rows, seed=0):
    table = customers(rows, seed)
    return table.assign(churn=table.churn.mask(table.age < 30, "young"))


def contributions(explained):
    return explained.filter(like="contribution_").rename(columns=lambda name: name[13:])


def assert_adds_up(model, rows):
    explained, answers = model.explain(rows), model.predict_table(rows)
    assert list(contributions(explained)) == model.plan.features
    total = explained.base + contributions(explained).sum(axis=1)
    np.testing.assert_allclose(total, explained.score, rtol=0, atol=1e-6)
    pd.testing.assert_series_equal(explained.prediction, answers.prediction)
    expected = answers.prediction
    if positive := model.plan.target.positive:
        expected = answers[f"probability_{positive}"]
    elif model.plan.target.classes:
        expected = answers.filter(like="probability_").max(axis=1)
    np.testing.assert_allclose(explained.score, expected, rtol=1e-12)
    return explained


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "target", "task"),
    [
        (customers, "churn", "classification"),
        (three_classes, "churn", "classification"),
        (spending, "spent", "regression"),
    ],
)
def test_every_kind_adds_up_to_its_answer(study, make, target, task):
    made = study(wide(make(200)), target, ",".join(table_kinds(task)), SMALL).run()
    new = wide(make(6, 1)).assign(plan=["gold", "plus", "basic", None, "été", "plus"])
    for name in made.models:
        moved = contributions(assert_adds_up(etabli.load(made.folder, name), new))
        assert (moved.age.abs().max() > 0) == (name != "baseline"), name


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "target", "setting"),
    [
        (customers, "churn", "evaluate.calibrate=isotonic"),
        (three_classes, "churn", "evaluate.calibrate=sigmoid"),
        (customers, "churn", "data.positive=no"),
        (customers, "churn", "preprocess.reduce={kind: pca, params: {n_components: 3}}"),
        (customers, "churn", "data.derive.rate=income / age"),
        (spending, "spent", "preprocess.target=log"),
        (spending, "spent", "data.types.plan=text"),
        (
            spending,
            "spent",
            "preprocess.steps=[{kind: sklearn.preprocessing.StandardScaler, columns: [age]}]",
        ),
    ],
)
def test_whatever_stands_before_or_after_the_model(study, make, target, setting):
    made = study(make(200), target, "decision_tree,gradient_boosting", [SMALL[0], setting]).run()
    for name in made.models:
        assert contributions(assert_adds_up(etabli.load(made.folder, name), make(5, 1))).age.any()


def test_a_line_gets_its_exact_values_and_noise_gets_none(study):
    table = spending(400).assign(noise=np.random.default_rng(5).normal(size=400))
    table["spent"] += 9000 * (table.plan == "plus")
    made = study(table, "spent", "sklearn.linear_model.LinearRegression").run()
    train, model = made.rows("train"), etabli.load(made.folder)
    explained = assert_adds_up(model, table[:20])
    assert [type(one) for one, _ in model._explainers[0][1].exact] == [ExactLine]

    coded = pd.get_dummies(pd.concat([train, table[:20]]).drop(columns="spent"), drop_first=True)
    centred = coded.astype(float) - coded[: len(train)].astype(float).mean()
    slopes = np.linalg.lstsq(centred[: len(train)], train.spent - train.spent.mean())[0]
    terms = (centred[len(train) :] * slopes).T.groupby(lambda name: name.split("_")[0]).sum().T
    found = contributions(explained)
    np.testing.assert_allclose(found, terms[list(found)], atol=1e-4)
    np.testing.assert_allclose(explained.base, train.spent.mean())
    assert found.noise.abs().mean() < 0.02 * found.age.abs().mean()


def by_definition(answer, row, background):
    def worth(present):
        return answer(background.assign(**{name: row[name] for name in present})).mean()

    names, values = list(background), {}
    for name in names:
        others = [one for one in names if one != name]
        subsets = (s for size in range(len(names)) for s in itertools.combinations(others, size))
        values[name] = sum(
            (worth([*one, name]) - worth(one)) / math.comb(len(others), len(one)) for one in subsets
        ) / len(names)
    return values


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", ["random_forest", "gradient_boosting", pytest.param("knn", marks=pytest.mark.slow)]
)
def test_they_are_shapley_values_by_the_definition(study, kind):
    """Whole numbers in even steps put new rows exactly on the trees' cuts."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(2 * rng.integers(0, 9, (60, 3)), columns=list("abc"))
    table["y"] = table.a * table.b + 5 * table.c + rng.normal(size=60)
    made = study(table, "y", kind, [SMALL[0], *(one for one in SMALL if kind in one)]).run()
    model, new = etabli.load(made.folder), pd.DataFrame({"a": [7, 4], "b": [9, 13], "c": [5, 8]})
    found = contributions(assert_adds_up(model, new))
    assert {type(one) for one, _ in model._explainers[0][1].exact} == (
        set() if kind == "knn" else {ExactForest}
    )
    explainer, synthetic = (
        model._explainers[0][1],
        model.stored.reference.background_rows(model.plan),
    )
    background = explainer._choose_background(model.stored, synthetic)
    expected = [by_definition(model.predict, row, background) for _, row in new.iterrows()]
    np.testing.assert_allclose(found, pd.DataFrame(expected), atol=1e-4)


@pytest.mark.slow
def test_a_row_gets_the_same_alone_and_the_callers_generator_is_left(study):
    made = study(wide(customers(1500)), "churn", "logistic_regression,gradient_boosting,ensemble")
    model, new = etabli.load(made.run().folder, "ensemble"), wide(customers(30, 1))
    np.random.seed(7)
    together = model.explain(new)
    assert np.random.random() == np.random.RandomState(7).random()
    pd.testing.assert_frame_equal(
        etabli.load(made.folder, "ensemble").explain(new[4:5]), together[4:5]
    )
    sizes = contributions(together).abs().mean()
    assert sizes.noise < 0.1 * sizes.age


def test_reasons_say_the_rows_own_values(study):
    table = spending().assign(income=lambda rows: rows.income.mask(rows.index % 9 == 0))
    model = etabli.load(study(table, "spent", "linear_regression").run().folder)
    new = pd.DataFrame(
        {"age": [79, 49], "income": [1000.5, None], "plan": "plus", "region": "south"}
    )
    found, moved = model.predict_table(new, reasons=5), contributions(model.explain(new))
    assert found.reason_1[0] == f"income is 1000.5, which lowers spent by {-moved.income[0]:,.0f}"
    assert found.reason_2[0] == f"age is 79, which raises spent by {moved.age[0]:,.0f}"
    assert any(one.startswith("income is missing, which") for one in found.iloc[1, 1:])
    assert list(found.reason_5) == ["", ""]
    with pytest.raises(EtabliError, match="reasons: write a whole number"):
        model.predict_table(new, reasons=-1)


def test_it_is_refused_where_it_cannot_apply(study):
    clusters = study(
        customers(60), None, "kmeans", ["models.kmeans.params.n_clusters=2"], task="clustering"
    )
    with pytest.raises(EtabliError, match="explanation is not supported for clustering"):
        etabli.load(clusters.run().folder).explain(customers(2))


def test_a_copy_of_the_models_explains_against_rows_that_are_nobodys(study, tmp_path):
    made = study(customers(), "churn", "decision_tree").run()
    shutil.copytree(made.folder / "models", tmp_path / "models")
    model, train = etabli.load(tmp_path), made.rows("train")
    assert model.explain(customers(2)).equals(etabli.load(made.folder).explain(customers(2)))
    background = model.stored.reference.background_rows(model.plan)
    assert len(background.merge(train[list(background)])) < 0.02 * len(background)
    assert background.income.mean() == pytest.approx(train.income.mean(), rel=0.01)
