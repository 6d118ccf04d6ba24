"""evaluate.costs, .top, .calibrate and .metrics."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import etabli
from etabli.core.errors import EtabliError
from etabli.settings.aims import select_search_settings
from etabli.settings.loader import read_settings
from tests.support import customers, public, spending

COSTS = "evaluate.costs={fp: 5, fn: 100}"
MAPE = "sklearn.metrics.mean_absolute_percentage_error"
CODE = """\
import numpy as np

def missed(actual, predicted):
    return np.mean((actual == "yes") & (predicted == "no"))

def squared(actual, probability):
    return np.mean((actual - probability) ** 2)

def broken(actual, predicted):
    return actual.values

def blind(actual, predicted):
    return np.mean((actual == 1) & (predicted == 1))

def many(actual, predicted):
    return actual == predicted
"""


def scored(made, part="test", model=None):
    return etabli.Study(made.folder).predictions(part, model)


def cost(rows, threshold):
    acts, is_yes = rows.probability_yes >= threshold, rows.actual == "yes"
    return (5 * (acts & ~is_yes) + 100 * (~acts & is_yes)).mean()


@pytest.mark.slow
def test_the_cheapest_threshold_is_chosen_on_validation_and_priced_on_the_test(study):
    made = study(customers(900), "churn", "logistic_regression", [COSTS]).run()
    entry, test, folds = made.best, scored(made), scored(made, "validation")
    cheapest = entry["cheapest_threshold"]
    assert cost(folds, cheapest) == min(cost(folds, one) for one in folds.probability_yes)
    assert entry["threshold"] == 0.5 and entry["test"]["cost"] == pytest.approx(cost(test, 0.5))
    ends = {"cheapest": cheapest, "nobody": 2, "everybody": 0}
    for name, threshold in ends.items():
        assert entry["costs"][name] == pytest.approx(cost(test, threshold))
    assert entry["costs"]["saving_against_nobody"] == pytest.approx(
        cost(test, 2) - cost(test, cheapest)
    )

    made.set("evaluate.threshold=cost", 'evaluate.require=["cost <= 4"]').rescore()
    assert made.best["threshold"] == cheapest and made.best["criteria"][0]["met_on_test"]
    assert made.best["test"]["cost"] == pytest.approx(entry["costs"]["cheapest"])


@pytest.mark.slow
def test_on_the_banks_calls_the_tuned_threshold_is_the_cheapest(study):
    settings = [COSTS, "evaluate.threshold=cost", "data.ignore=[duration]"]  # known after the call
    made = study(public("bank-full.csv.gz"), "y", "gradient_boosting", settings).run()
    test = scored(made)
    assert made.best["test"]["cost"] < min(cost(test, one) for one in (0.5, 2, 0))


def test_lift_counts_the_top_rows(study):
    made = study(
        customers(1000), "churn", "logistic_regression,baseline", ["evaluate.top=0.25"]
    ).run()
    is_yes = scored(made).sort_values("probability_yes", ascending=False).actual == "yes"
    assert made.best["test"]["precision_at_top"] == pytest.approx(is_yes.iloc[:50].mean())
    assert made.best["test"]["lift"] == pytest.approx(is_yes.iloc[:50].mean() / is_yes.mean())
    assert made.models["baseline"]["test"]["lift"] == pytest.approx(1)  # all tied, in any order


@pytest.mark.slow
@pytest.mark.parametrize("method", ["isotonic", "sigmoid"])
@pytest.mark.parametrize("target", ["churn", "band"])
def test_calibration_mends_probabilities_and_reaches_prediction(study, method, target):
    table = customers(2500)
    if target == "band":
        table["band"] = table.pop("churn").where(table.age < 65, "old")
    timid = ["models.logistic_regression.params.C=0.01"]
    made = study(table, target, "logistic_regression", timid).run()
    before = made.best["test"]
    after = made.set(f"evaluate.calibrate={method}").rescore().best["test"]
    assert after["brier"] < 0.85 * before["brier"] and after["log_loss"] < before["log_loss"]
    assert target == "band" or after["roc_auc"] == pytest.approx(before["roc_auc"])
    test = scored(made).filter(like="probability")
    answers = etabli.load(made.folder).predict_proba(table.iloc[test.index - 2])
    np.testing.assert_allclose(answers, test, atol=1e-9)
    np.testing.assert_allclose(answers.sum(axis=1), 1)


@pytest.mark.slow
def test_calibration_does_not_flatter_validation(study):
    table = customers(150).assign(churn=np.random.default_rng(3).choice(["yes", "no"], 150))
    made = study(table, "churn", "random_forest", ["evaluate.calibrate=isotonic"]).run()
    rows = scored(made, "validation")
    brier = metrics.brier_score_loss(rows.actual == "yes", rows.probability_yes)
    assert made.best["validation"]["brier"] == pytest.approx(brier)
    # On the rows that it was fitted to, an isotonic curve can't do worse than a constant.
    assert brier > (rows.actual == "yes").var(ddof=0)


@pytest.mark.slow
def test_a_function_ranks_steers_is_required_and_has_an_interval(study):
    settings = [
        f"evaluate.metrics.mape={{function: {MAPE}, higher_is_better: false}}",
        "validation={metric: mape, folds: 2}",
        "models.knn.search={trials: 4}",
        'evaluate.require=["mape <= 0.02"]',
        "compute.jobs=2",
    ]
    made = study(spending(), "spent", "baseline,knn,linear_regression", settings).run()
    assert list(made.models) == ["linear_regression", "knn", "baseline"]
    rows, (low, high) = scored(made), made.best["interval"]["mape"]
    expected = metrics.mean_absolute_percentage_error(rows.actual, rows.prediction)
    assert low < made.best["test"]["mape"] == pytest.approx(expected) and expected < high
    assert not made.models["baseline"]["criteria"][0]["met_on_test"]
    search = made.json("models/trained/knn/training.json")["search"]
    finished = [one["score"] for one in search["trials"] if one["state"] == "complete"]
    assert search["trials"][search["best"]]["score"] == min(finished) < max(finished) < 0.1
    assert made.logged()["knn"].data.metrics["test_mape"] == made.models["knn"]["test"]["mape"]
    assert MAPE in (made.folder / "metrics/report.html").read_text("utf-8")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    from tests.support import Study

    made = Study(tmp_path_factory.mktemp("s"), customers(), "churn", "logistic_regression").run()
    (made.folder / "custom").mkdir()
    (made.folder / "custom/mine.py").write_text(CODE)
    return made


def test_what_a_function_is_called_with(trained):
    own = (
        "missed: {function: custom.mine.missed, higher_is_better: false}",
        "squared: {function: custom.mine.squared, higher_is_better: false, needs: probabilities}",
        "f2: {function: sklearn.metrics.fbeta_score, params: {beta: 2}}",
    )
    trained.set(f"evaluate={{resamples: 100, beta: 2, metrics: {{{', '.join(own)}}}}}").rescore()
    entry = trained.best
    assert entry["test"]["missed"] == entry["confusion"]["counts"][1][0] / 60
    for ours, theirs in (("brier", "squared"), ("f_beta", "f2")):
        assert entry["test"][theirs] == pytest.approx(entry["test"][ours])
    assert entry["interval"]["squared"] == pytest.approx(entry["interval"]["brier"])
    # Only a built-in metric is known to be a share, whose interval may be widened.
    (low, high), (own_low, own_high) = entry["interval"]["f_beta"], entry["interval"]["f2"]
    assert low - 1e-9 <= own_low < low + 0.05 and high - 0.05 < own_high <= high + 1e-9
    assert not [one for one in trained.board["warnings"] if "Check" in one]


@pytest.mark.parametrize(
    ("function", "warning"), [("missed", "higher_is_better"), ("blind", "wrong predictions alike")]
)
def test_a_function_that_would_rank_wrongly_gets_a_warning(trained, function, warning):
    trained.set(
        f"evaluate={{resamples: 100, metrics: {{m: {{function: custom.mine.{function}}}}}}}"
    )
    assert warning in " ".join(trained.rescore().board["warnings"])


@pytest.mark.parametrize(
    ("evaluate", "message"),
    [
        ("metrics: {m: {function: custom.mine.broken}}", r"metrics\.m: custom/mine\.py, line 10"),
        ("metrics: {m: {function: custom.mine.many}}", "must return one number"),
        ("metrics: {m: {function: custom.mine.absent}}", r"metrics\.m\.function: can't import"),
        ("metrics: {f1: {function: custom.mine.missed}}", "has a metric of that name"),
        ("metrics: {a b: {function: custom.mine.missed}}", "can't name a metric"),
        ("metrics: {m: {function: sklearn.metrics.roc_auc_score}}", "needs: probabilities"),
        ("threshold: cost", "evaluate.costs: the metric cost needs it"),
        ("require: [lift >= 2]", "lift needs evaluate.top"),
        ("costs: {fp: -5, fn: 100}", "an error must cost more"),
        ("top: 10", "evaluate.top"),
    ],
)
def test_refusals(trained, evaluate, message):
    with pytest.raises(EtabliError, match=message):
        trained.set(f"evaluate={{{evaluate}}}").rescore()


@pytest.mark.parametrize(
    ("target", "setting", "message"),
    [
        ("plan", COSTS, "applies to two classes"),
        ("plan", "evaluate.top=0.1", "applies to two classes"),
    ],
)
def test_where_they_do_not_apply(study, target, setting, message):
    with pytest.raises(EtabliError, match=message):
        study(customers(), target, "knn", [setting])


def test_a_search_by_cost_knows_the_costs_and_no_other_model_does(study):
    settings = [COSTS, "validation.metric=cost", "evaluate.threshold=cost", "evaluate.top=0.1"]
    made = study(customers(), "churn", "baseline,knn", [*settings, "models.knn.search={trials: 2}"])
    made.run()
    assert select_search_settings("knn", read_settings(made.folder)).top is None
    assert made.json("models/aims/baseline.json") == {}
    trials = pd.DataFrame(made.json("models/trained/knn/training.json")["search"]["trials"])
    assert trials.score.max() < made.models["baseline"]["validation"]["cost"]
