"""Intervals and sets of labels hold the truth as often as they say."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import etabli
from benchmarks.intervals import NOISES, coverages, simulated
from etabli.core.errors import EtabliError
from etabli.metrics.conformal import Conformal
from tests.support import customers, public, spending


@given(st.integers(1, 5_000), st.integers(1, 999))
def test_a_bound_is_the_least_that_keeps_the_promise(count, thousandths):
    conformal, level = Conformal.of(np.arange(1.0, count + 1)[::-1]), thousandths / 1000
    if thousandths * (count + 1) > 1000 * count:
        with pytest.raises(EtabliError, match="the highest level is"):
            conformal.bound(level)
    else:  # a new row takes each of count + 1 ranks alike
        assert conformal.bound(level) == -(-thousandths * (count + 1) // 1000)


@pytest.mark.slow
@pytest.mark.parametrize("noise", NOISES)
def test_they_cover_on_the_whole_and_where_the_noise_is_least_and_most(study, noise):
    table, _ = simulated(5_000, NOISES[noise], 0)
    made = study(table, "y", "linear_regression,gradient_boosting,ensemble").run()
    for name in made.models:
        overall, *thirds = coverages(etabli.load(made.folder, name), NOISES[noise], 1)
        assert 0.88 <= overall <= 0.92, name
        if name != "linear_regression":  # whose errors are mostly its own, and not the noise
            assert all(0.85 <= one <= 0.95 for one in thirds), name


@pytest.mark.slow
def test_they_cover_ames_and_the_report_says_as_much(study):
    made = study(public("AmesHousing.csv"), "SalePrice", "gradient_boosting").run()
    test = pd.concat([made.rows("test_features"), made.rows("test_labels")], axis=1)
    with pytest.warns(UserWarning, match="not seen in training"):
        answers = etabli.load(made.folder).predict_table(test, interval=0.9)
    covered = test.SalePrice.between(answers.lower, answers.upper).mean()
    assert covered >= 0.87
    table = made.json("metrics/tables.json")["models"]["gradient_boosting"]["coverage"]
    (stated,) = [one for one in table if one["level"] == 0.9]
    assert stated["coverage"] == pytest.approx(covered)
    assert stated["width"] == pytest.approx((answers.upper - answers.lower).mean())


@pytest.mark.parametrize("least", [0, -1])
def test_only_a_target_that_is_never_negative_has_a_floor(study, least):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.random(200)})
    table["y"] = (3 * table.x + rng.normal(size=200)).clip(lower=least)
    model = etabli.load(study(table, "y", "linear_regression").run().folder)
    answers = model.predict_table(table, interval=0.9)
    assert list(answers) == ["prediction", "lower", "upper"]
    assert answers.lower.min() == 0 if least == 0 else answers.lower.min() < 0
    assert (model.predict_table(table, interval=0.5).upper < answers.upper).all()


def test_sets_hold_the_truth_and_always_the_prediction(study):
    table, new = (customers(2_000, seed).replace({"churn": {"no": "no|never"}}) for seed in (0, 1))
    settings = ["evaluate.threshold=0.3", "evaluate.calibrate=sigmoid"]
    model = etabli.load(study(table, "churn", "logistic_regression", settings).run().folder)
    answers = model.predict_table(new, interval=0.9)
    assert set(answers.prediction_set) == {"yes", r"no\|never", r"no\|never|yes"}
    is_both = answers.prediction_set.str.endswith("|yes")
    assert (answers.prediction_set.str[:2] == answers.prediction.str[:2])[~is_both].all()
    assert 0.88 <= (is_both | (answers.prediction == new.churn)).mean() <= 0.92


def test_a_level_that_cannot_be_kept_is_refused(study):
    model = etabli.load(study(spending(50), "spent", "linear_regression").run().folder)
    for level, message in (
        (90, "such as 0.9, not 90"),
        (0, "between 0 and 1"),
        (0.99, "with 40 validation rows, the highest level is 0.975"),
    ):
        with pytest.raises(EtabliError, match=message):
            model.predict_table(spending(3), interval=level)
