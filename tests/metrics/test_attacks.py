"""What a model gives away: who was among its rows, and which group a row is of."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from etabli.metrics.attributes import make_attribute_scorer
from etabli.metrics.membership import make_membership_scorer
from etabli.metrics.weighted import score_unweighted
from tests.support import customers


@pytest.mark.parametrize(("lead", "decimals"), [(0, 6), (1.5, 6), (1.5, 0)])
def test_the_true_positive_rate_is_read_off_the_attacks_curve(lead, decimals):
    rng = np.random.default_rng(0)
    members, unseen = (rng.normal(mean, 1, 3_000).round(decimals) for mean in (-lead, 0))
    fpr, tpr, _ = roc_curve(np.repeat([1, 0], 3_000), -np.append(members, unseen))
    found = score_unweighted(make_membership_scorer(members, unseen), 3_000)["membership_tpr"]
    assert found == pytest.approx(np.interp(0.01 + 1e-12, fpr, tpr), abs=0.003)


def test_a_model_with_one_answer_gives_nothing_away():
    losses = np.resize([0.2, 0.2, 0.2, 1.5], 400)
    assert score_unweighted(make_membership_scorer(losses, losses), 400)[
        "membership_tpr"
    ] == pytest.approx(0.01)
    attack = make_attribute_scorer(np.full((400, 2), 0.5), pd.Series(np.resize(list("aab"), 400)))
    assert score_unweighted(attack, 400)["attribute_auc"] == pytest.approx(0.5, abs=0.01)


def test_a_group_is_inferred_from_scores_of_any_shape():
    rng = np.random.default_rng(0)
    groups = pd.Series(rng.choice(["a", "b"], 4_000))
    noise = rng.normal(size=4_000)

    def area(scores):
        return score_unweighted(make_attribute_scorer(np.asarray(scores), groups), 4_000)[
            "attribute_auc"
        ]

    shifted = noise + (groups == "a")
    assert area(shifted) == pytest.approx(roc_auc_score(groups == "a", shifted), abs=0.02)
    assert area(noise * np.where(groups == "a", 1, 5)) > 0.8 and area(noise) < 0.53


def test_both_are_criteria(study):
    table = customers(600)
    table["stage"] = np.where(table.age > 50, "late", "early")
    settings = ["data.ignore=[stage]", "evaluate.groups=[region, stage]", "validation.folds=2"]
    settings += ["evaluate.require=['attribute_auc <= 0.6', 'membership_tpr <= 0.2']"]
    made = study(table, "churn", "logistic_regression", settings).run()
    groups = {name: one["attribute_auc"] for name, one in made.best["groups"].items()}
    assert groups["region"] < 0.6 < groups["stage"] == made.best["test"]["attribute_auc"]
    assert [one["met_on_validation"] for one in made.best["criteria"]] == [False, True]
