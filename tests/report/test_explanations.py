"""Coefficients, trees and effects are in the user's units, and say what the model does."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import etabli
from tests.support import customers, spending


def summed(coefficients, row):
    """As a reader would, from the listing and a row of the file."""
    total = 0
    for term, coefficient in zip(coefficients.term, coefficients.coefficient, strict=True):
        column, is_, label = term.partition(", against")[0].partition(" is ")
        value = 1 if term == "(intercept)" else row[column] == label if is_ else row[column]
        total += coefficient * value
    return total


@pytest.mark.slow
@pytest.mark.parametrize("positive", [None, "yes", "no"])
def test_the_coefficients_give_the_models_answer(study, positive):
    table = customers() if positive else spending()
    table = table.assign(Member=np.resize(["Y", "N", "N"], 300), plan=table.plan.str.title())
    kind, settings = "linear_regression", []
    if positive:
        kind, settings = "logistic_regression", [f"data.positive={positive}"]
    made = study(table, "churn" if positive else "spent", kind, settings).run()
    coefficients = pd.read_csv(made.folder / f"metrics/listings/coefficients_{kind}.csv")
    assert "Member is Y, against N" in list(coefficients.term) and len(coefficients) == 7
    answers = etabli.load(made.folder).predict_table(table[:9])
    expected = logit(answers[f"probability_{positive}"]) if positive else answers.prediction
    np.testing.assert_allclose(
        [summed(coefficients, row) for _, row in table[:9].iterrows()], expected
    )


def test_a_tree_and_the_effects_are_in_the_users_units(study):
    table = customers(600).drop(columns="churn")
    table["price"] = 1000 * (table.age > 60) + 100 * (table.plan == "plus")
    made = (
        study(table, "price", "decision_tree", ["split.time=income"], task="regression")
        .run()
        .draw()
    )
    tables = made.json("metrics/tables.json")
    top = tables["models"]["decision_tree"]["tree"]
    assert (top["question"], top["no"]["question"]) == ("age ≤ 60.5", "plan is plus")
    assert (top["no"]["yes"]["answer"], top["yes"]["no"]["answer"]) == (1100, 0)
    age, plan = tables["effects"]
    means = np.array(age["means"]["price"])
    np.testing.assert_allclose(means - means[0], 1000 * (np.array(age["values"]) > 60))
    by_plan = dict(zip(plan["values"], plan["means"]["price"], strict=True))
    assert by_plan["plus"] - by_plan["été"] == pytest.approx(100)
    page = (made.folder / "metrics/report.html").read_text()
    for words in ("How decision_tree decides", "if every row had this age", "breaks the guarantee"):
        assert words in page
