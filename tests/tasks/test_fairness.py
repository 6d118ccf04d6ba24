"""A constraint narrows the gap between groups on new rows, and a row always gets one answer."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics

import etabli
from etabli.core.errors import EtabliError
from etabli.prediction.export.onnx_file import export_onnx
from etabli.settings.loader import read_params
from etabli.tracking.model_registry import promote
from tests.prediction.test_comparison import compared
from tests.prediction.test_monitoring import monitored
from tests.support import Study, hashes

LINE, GAP = "logistic_regression", "equalized_odds_gap"
USUAL = ["data.ignore=[side]", "validation.folds=2", "data.positive=yes"]


def loans(rows=3_000, seed=0):
    rng = np.random.default_rng(seed)
    is_east, means = rng.random(rows) < 0.4, rng.normal(size=rows)
    return pd.DataFrame(
        {
            "side": np.where(is_east, "East", "West"),
            "income": (means - 1.5 * is_east + rng.normal(0, 0.4, rows)).round(3),
            "years": (means + rng.normal(0, 1.3, rows)).round(2),
            "member": rng.choice(["yes", "no"], rows),
            "repaid": np.where(means + rng.normal(0, 0.7, rows) > 0, "yes", "no"),
        }
    )


def fair(name, more="", kind=LINE):
    return f"models.{name}={{kind: {kind}, fairness: {{group: side{more}}}}}"


FAIR = {
    "reweighted": "",
    "cut": ", method: thresholds",
    "parity": ", constraint: demographic_parity",
    "parity_cut": ", constraint: demographic_parity, method: thresholds",
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    settings = [*USUAL, *(fair(*pair) for pair in FAIR.items()), "evaluate.threshold=f1"]
    settings += ["evaluate.calibrate=sigmoid", f"evaluate.require=['{GAP} <= 0.2']"]
    return Study(
        tmp_path_factory.mktemp("s"), loans(), "repaid", f"{LINE},ensemble", settings
    ).run()


@pytest.mark.slow
@pytest.mark.parametrize("name", FAIR)
def test_the_gap_on_new_rows_falls_to_a_quarter(made, name):
    rows, is_parity = loans(20_000, 1), name.startswith("parity")
    gap = metrics.demographic_parity_difference if is_parity else metrics.equalized_odds_difference
    plain, own = (etabli.load(made.folder, one).predict(rows) for one in (LINE, name))
    gaps = [
        gap(rows.repaid == "yes", one == "yes", sensitive_features=rows.side)
        for one in (plain, own)
    ]
    assert gaps[1] < gaps[0] / 4 and (own == rows.repaid).mean() > 0.65
    tested = loans().iloc[made.rows("test_labels").index - 2]
    right = etabli.load(made.folder, name).predict(tested) == tested.repaid
    assert right.mean() == pytest.approx(made.models[name]["test"]["accuracy"])


@pytest.mark.parametrize("name", ["reweighted", "cut"])
def test_a_row_gets_the_same_answer_alone_and_however_it_is_spelt(made, name):
    model, rows = etabli.load(made.folder, name), loans(500, 2)
    answers = model.predict_table(rows)
    respelt = rows.assign(member=rows.member == "yes", side=rows.side.str.upper())[::-1]
    pd.testing.assert_frame_equal(model.predict_table(respelt.iloc[:, ::-1])[::-1], answers)
    assert [model.predict(rows[n : n + 1])[0] for n in range(10)] == answers.prediction[
        :10
    ].tolist()
    assert ((answers.probability_yes >= 0.5) == (answers.prediction == "yes")).all()


def test_only_thresholds_need_the_group_and_they_say_so(made):
    rows = loans(200, 3)
    assert len(etabli.load(made.folder, "reweighted").predict(rows.drop(columns="side"))) == 200
    cut = etabli.load(made.folder, "cut")
    with pytest.raises(EtabliError, match="side"):
        cut.predict(rows.drop(columns="side"))
    with pytest.warns(UserWarning, match="side: 200 rows with a category not seen"):
        assert (
            cut.predict(rows.assign(side="North")) == cut.predict(rows.assign(side="West"))
        ).all()
    explained = cut.explain(rows[:20])
    assert explained.contribution_side.abs().max() > 0.01
    np.testing.assert_allclose(
        explained.filter(regex="^(base|contri)").sum(axis=1), explained.score
    )
    with pytest.raises(EtabliError, match="can't carry a fairness constraint"):
        export_onnx(cut, made.folder / "model.onnx")


def test_nothing_that_is_chosen_later_undoes_the_constraint(made):
    assert list(made.models["ensemble"]["weights"]) == [LINE]
    assert (
        {made.models[name]["threshold"] for name in FAIR}
        == {0.5}
        != {made.models[LINE]["threshold"]}
    )
    warning = "cut does not use evaluate.calibrate, evaluate.threshold"
    assert any(warning in one for one in made.board["warnings"])


@pytest.mark.slow
def test_the_best_may_need_an_ignored_column_all_the_way(made):
    assert made.board["best"] in ("cut", "parity_cut")
    assert "side" in made.json("metrics/tables.json")["importance"]["columns"]
    assert compared(made, made, a="cut", b="reweighted")["verdict"] == "better"
    assert monitored(made, loans(600, 4))["scores"][GAP] < 0.2
    run, rows = made.logged()["cut"], loans(50, 5)
    assert (
        made.loaded(run).predict(rows).prediction == etabli.load(made.folder, "cut").predict(rows)
    ).all()
    page = (made.folder / "metrics/report.html").read_text("utf-8")
    assert "it needs the side of every new row" in page and "Accuracy against fairness" in page


@pytest.mark.slow
def test_a_failed_criterion_gives_lines_that_mend_it(study):
    settings = [*USUAL, "evaluate.groups=[member, side]", f"evaluate.require=['{GAP} <= 0.2']"]
    made = study(loans(), "repaid", f"baseline,{LINE}", settings).run()
    (advice,) = (one for one in made.board["warnings"] if "add under models" in one)
    with pytest.raises(EtabliError, match="method: reweight"):
        promote(read_params(made.folder), LINE)
    file = made.folder / "params.yaml"
    lines = advice.partition("\n")[2]
    file.write_text(file.read_text().replace("\nevaluate:", f"\n{lines}\nevaluate:"))
    assert read_params(made.folder).models["fair"].fairness.group == ["side"]
    assert made.run().refit().board["best"] == "fair" and made.best["criteria"][0]["met_on_test"]
    assert not any("add under models" in one for one in made.board["warnings"])


@pytest.mark.slow
def test_groups_of_several_columns_are_chosen_on_training_rows_alone(study):
    train, test = loans(1_500), loans(300, 1)
    train.loc[:9, "side"] = "North"
    model = "models.cut={kind: knn, fairness: {group: [side, member], method: thresholds}}"
    first, second = (
        study(train, "repaid", "baseline", [*USUAL, model], test=one).run()
        for one in (test, test.assign(repaid=test.repaid.to_numpy()[::-1]))
    )
    assert hashes(first.folder / "models") == hashes(second.folder / "models")
    assert len(etabli.load(first.folder, "cut").stored.model.grouping) == 4
    assert any("for North and no, North and yes:" in one for one in first.board["warnings"])


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ([fair("m", kind="knn")], "takes no weights. Write fairness.method: thresholds"),
        ([fair("m", kind="ensemble")], "one of the ensemble's members"),
        ([fair("m"), "models.m.fairness.group=[side, member, years]"], "no two groups of side"),
        ([fair("m"), "models.m.bagging=true"], "would lose the constraint"),
        ([fair("m"), "models.m.fairness.group=repaid"], "is the target"),
        ([fair("m"), "models.m.fairness.group=sid"], "Did you mean 'side'"),
        ([fair("m"), "models.m.privacy.epsilon=1"], "one constraint"),
        ([fair("m"), "data.target=[repaid, member]"], "for one target"),
        ([fair("m", kind="mlp"), "data.target=years", "data.positive=null"], "for classification"),
    ],
)
def test_what_would_lose_the_constraint_is_refused(study, more, words):
    with pytest.raises(EtabliError, match=words):
        study(loans(200), "repaid", "baseline", [*USUAL, *more])
