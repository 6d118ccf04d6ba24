"""preprocess.steps and preprocess.target."""

import numpy as np
import pandas as pd
import pytest

import etabli
from etabli.core.errors import EtabliError
from tests.support import customers, hashes, spending

CODE = """\
import numpy as np
import pandas as pd

def wealth(rows, per=1):
    rows["wealth"] = rows.age * rows.income / per
    return rows

def sorted_wealth(rows):
    return wealth(rows).sort_values("age")

def broken(rows):
    return rows.salary

centred = lambda rows: rows.assign(age=rows.age - rows.age.mean())
noisy = lambda rows: rows.assign(luck=np.random.random(len(rows)))
clipped = lambda rows: rows.assign(income=rows.income.clip(upper=rows.income.quantile(0.99)))
fewer = lambda rows: rows[rows.age > 30]
nothing = lambda rows: None
dummies = pd.get_dummies

class Memory:
    def fit(self, X, y):
        self.known = dict(zip(X.income, y))
        return self

    def transform(self, X):
        return X.assign(seen=X.income.map(self.known).astype(float).fillna(0.5))
"""


@pytest.fixture
def stepped(study):
    def make(steps, table=None, target="churn", kinds="logistic_regression", *more, **named):
        table = customers() if table is None else table
        made = study(table, target, kinds, [f"preprocess.steps={steps}", *more], **named)
        (made.folder / "custom").mkdir()
        (made.folder / "custom/mine.py").write_text(CODE)
        return made

    return make


@pytest.mark.slow
@pytest.mark.parametrize("step", ["wealth", "sorted_wealth"])
def test_a_function_gives_what_the_column_in_the_file_would(study, stepped, step):
    table = customers()
    made = stepped(f"[custom.mine.{step}]").run()
    by_hand = study(table.assign(wealth=table.age * table.income), "churn", "logistic_regression")
    assert made.best["test"] == pytest.approx(by_hand.run().best["test"])
    tested = table.iloc[made.rows("test_labels").index - 2]
    right = etabli.load(made.folder).predict(tested) == tested.churn
    assert right.mean() == pytest.approx(made.best["test"]["accuracy"])


def test_a_step_that_memorises_the_target_gains_nothing_on_noise(stepped):
    table = customers(2000).assign(churn=np.random.default_rng(5).choice(["yes", "no"], 2000))
    made = stepped(
        "[custom.mine.Memory]", table, "churn", "logistic_regression,decision_tree"
    ).run()
    for entry in made.models.values():
        assert abs(entry["validation"]["roc_auc"] - 0.5) < 0.05
        assert abs(entry["test"]["roc_auc"] - 0.5) < 0.08
    learned = table.iloc[made.rows("train").index - 2]
    assert (etabli.load(made.folder).predict(learned) == learned.churn).mean() > 0.98


@pytest.mark.slow
def test_a_target_encoder_crosses_its_own_rows(stepped):
    shops = np.random.default_rng(1).integers(400, size=800)
    table = customers(800).assign(shop=[f"s{n}" for n in shops])
    step = "[{kind: sklearn.preprocessing.TargetEncoder, columns: [shop]}]"
    made = stepped(step, table).run()
    assert made.best["validation"]["roc_auc"] > 0.85  # 0.7 if a row's own label is in its mean
    first = hashes(made.folder / "models")
    assert hashes(made.set("compute.jobs=2").run().folder / "models") == first


def test_a_step_gets_later_labels_as_they_were_in_training(stepped):
    made = stepped("[{kind: sklearn.preprocessing.TargetEncoder, columns: [plan]}]").run()
    model, new = etabli.load(made.folder), customers(9, 2)
    assert (
        model.predict_proba(new.assign(plan=new.plan.str.upper())) == model.predict_proba(new)
    ).all()
    with pytest.warns(match="plan: 9 rows with a category not seen"):
        model.predict(new.assign(plan="gold"))


@pytest.mark.slow
def test_transformers_of_arrays_and_of_text(stepped):
    table = customers().assign(remark=lambda t: t.churn.map({"yes": "too dear", "no": None}))
    steps = (
        "[{kind: sklearn.preprocessing.PolynomialFeatures, columns: [Age, income]}, "
        "{kind: sklearn.feature_extraction.text.CountVectorizer, columns: remark}]"
    )
    made = stepped(steps, table).run()
    names = list(etabli.load(made.folder)._model.encoder.get_feature_names_out())
    assert {"age income", "dear", "plan_plus"} <= set(names) and made.best["test"]["f1"] == 1


def test_labels_that_only_score_reach_no_step(stepped):
    with pytest.raises(EtabliError, match="NoneType"):
        stepped("[custom.mine.Memory]", None, "churn", "kmeans", task="clustering").run()
    assert stepped("[custom.mine.wealth]", None, "churn", "kmeans", task="clustering").run().best


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("custom.mine.broken", r"custom/mine\.py, line 12: AttributeError.*gets the features: age"),
        ("custom.mine.centred", "another 'age' among other rows"),
        ("custom.mine.clipped", "another 'income' among other rows"),
        ("custom.mine.noisy", "another 'luck'"),
        ("custom.mine.dummies", "made the columns (plan|region)_"),
        ("custom.mine.fewer", "Every row needs a prediction"),
        ("custom.mine.nothing", "returned NoneType"),
        ("custom.mine.absent", "can't import custom.mine.absent"),
        ("sklearn.preprocessing.StandardScaler", "columns: "),
        ("sklearn.linear_model.Ridge", "neither a function"),
        ("wealth", "no import path"),
    ],
)
def test_a_mistake_names_the_setting_and_the_line(stepped, step, message):
    with pytest.raises(EtabliError, match=rf"preprocess\.steps.*{message}"):
        stepped(f"[{step}]").prepare()


def test_a_syntax_error_names_its_line(stepped):
    made = stepped("[custom.typo.f]")
    (made.folder / "custom/typo.py").write_text("def f(rows):\n    return rows +\n")
    with pytest.raises(EtabliError, match=r"custom/typo\.py, line 2: SyntaxError"):
        made.prepare()


@pytest.mark.slow
def test_a_logged_model_carries_its_steps_and_derived_columns(stepped):
    made = stepped("[custom.mine.wealth]", None, "churn", "knn", "data.derive.x=income / age").run()
    new, first = customers(9, 4), made.logged()["knn"]
    (made.folder / "custom/mine.py").write_text(CODE + "# Changes no score.\n")
    made.run().logged()
    run = made.client.search_runs([first.info.experiment_id])[0]
    assert run.info.run_id != first.info.run_id
    expected = etabli.load(made.folder).predict_table(new)
    (made.folder / "custom/mine.py").unlink()
    pd.testing.assert_frame_equal(made.loaded(run).predict(new), expected)
    assert "duckdb==" in next(made.folder.rglob("requirements.txt")).read_text()


@pytest.mark.slow
def test_a_log_target_is_answered_in_the_users_unit(study):
    table = spending().assign(spent=lambda t: np.expm1(t.age / 8 + t.income / 2000))
    made = study(table, "spent", "linear_regression").run()
    assert made.best["test"]["r2"] < 0.7
    made.set("preprocess.target=log", "models.linear_regression.params.alpha=0.000001").run()
    assert made.best["test"]["r2"] > 0.999
    np.testing.assert_allclose(etabli.load(made.folder).predict(table), table.spent, rtol=1e-3)
    with pytest.raises(EtabliError, match="negative on line"):
        study(table.assign(spent=table.spent - 500), "spent", "knn", ["preprocess.target=log"])
