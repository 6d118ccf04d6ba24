"""A line follows a slope where trees can't, and may not run wild in a booster or a blend."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import etabli
from etabli.core.errors import EtabliError
from etabli.estimators import BoostingRegressor
from etabli.prediction.export.onnx_file import export_onnx
from tests.support import Study, customers, spending

pytestmark = pytest.mark.filterwarnings("ignore:.*far outside")


def bent(rows, seed):
    """Partly a line, and partly a step."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 5)).round(3), columns=list("abcde"))
    table["kind"] = rng.choice(["x", "y"], rows)
    return table.assign(
        y=table.iloc[:, :4].sum(axis=1) + 3 * (table.e > 0) + rng.normal(0, 0.3, rows)
    )


@pytest.fixture(scope="module")
def blend(tmp_path_factory):
    test = bent(200, 1)
    test.loc[0, "a"] = 900  # a slip of the unit
    settings = ["models.line_first={kind: gradient_boosting, params: {linear_start: true}}"]
    folder, kinds = tmp_path_factory.mktemp("study"), "linear_regression,extra_trees,ensemble"
    settings += ["models.extra_trees.params.n_estimators=20", "validation.folds=3"]
    both = Study(folder / "both", bent(400, 0), "y", kinds, settings, test).run()
    return Study(folder / "plain", bent(400, 0), "y", kinds, settings[1:], test).run(), both, test


@pytest.mark.slow
def test_one_wild_answer_does_not_spoil_a_blend(blend):
    made, _, test = blend
    scores = {name: one["test"]["r2"] for name, one in made.models.items()}
    assert made.models["ensemble"]["weights"]["linear_regression"] > 0.2
    assert scores["linear_regression"] < -100 and scores["ensemble"] > scores["extra_trees"]
    answers = etabli.load(made.folder, "ensemble").predict(test)
    scored = etabli.Study(made.folder).predictions("test", "ensemble").prediction
    assert answers[0] < 15 and answers == pytest.approx(scored)


@pytest.mark.parametrize("name", ["ensemble", "line_first"])
def test_explanations_and_onnx_follow(blend, name, tmp_path):
    made, test = blend[name != "ensemble"], blend[2]
    model = etabli.load(made.folder, name)
    table = model.explain(test[:20])
    parts = table.filter(like="contribution_")
    assert (table.base + parts.sum(axis=1)).to_numpy() == pytest.approx(model.predict(test[:20]))
    assert parts.iloc[0].idxmax() == "contribution_a" and parts.contribution_kind.abs().max() < 0.5
    assert "on 200 of 200" in export_onnx(model, tmp_path / "model.onnx")


def test_a_member_that_is_all_but_the_blend_may_extrapolate(study):
    made = study(spending(), "spent", "linear_regression,knn,ensemble").run()
    far = spending(3).assign(income=30_000, age=40)
    assert etabli.load(made.folder, "ensemble").predict(far).min() > 700_000


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_trees_that_start_from_a_line_gain_on_slopes_and_stay_level_beyond(form):
    (X, y), (new, truth) = (
        (one.iloc[:, :5].to_numpy(), one.y) for one in (bent(300, 0), bent(300, 1))
    )
    plain, lined = (
        BoostingRegressor(linear_start=one, random_state=0).fit(form(X), y) for one in (False, True)
    )
    assert 1 - lined.score(form(new), truth) < 0.7 * (1 - plain.score(form(new), truth))
    edge, beyond = lined.predict(form(np.array([X.max(axis=0), X.max(axis=0) + 900])))
    assert edge == beyond


def test_a_classifier_refuses_a_linear_start(study):
    with pytest.raises(EtabliError, match="linear_start is for regression"):
        given = ["models.gradient_boosting.params.linear_start=true"]
        study(customers(), "churn", "gradient_boosting", given)
