"""Two models are scored on the same rows, which neither learned from."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import f1_score, roc_auc_score

import etabli
from etabli.core.errors import EtabliError
from etabli.prediction.comparing.contest import Contender
from etabli.prediction.comparing.verdict import compare_models
from etabli.settings.loader import read_params
from etabli.settings.sections import ReadOptions
from tests.support import customers, spending, stripes

LINE = "logistic_regression"


def compared(first, second, data=None, a=None, b=None):
    sides = [
        Contender.of_study(first.folder, a, data is not None),
        Contender.of_study(second.folder, b, True),
    ]
    return compare_models(*sides, read_params(first.folder), data, ReadOptions())


def test_two_models_of_a_study_compare_as_in_its_leaderboard(study):
    made = study(spending(), "spent", "linear_regression,baseline").run()
    found, entry = compared(made, made, a="baseline"), made.models["baseline"]
    assert (found["rows"], found["metric"], found["verdict"]) == (60, "rmse", "worse")
    assert (found["a"], found["b"]) == pytest.approx(
        (entry["test"]["rmse"], made.best["test"]["rmse"])
    )
    assert found["interval"] == pytest.approx(entry["comparison"]["best"]["interval"])
    itself = compared(made, made)
    assert (itself["verdict"], itself["interval"]) == ("not distinguishable", [0, 0])


@pytest.mark.slow
def test_rows_that_either_learned_from_are_left_out_across_changed_columns(study):
    table = customers(900)
    old = table[:500].drop(columns="region").rename(columns={"age": "AGE"})
    champion = study(old, "churn", LINE, ["data.derive.rate=income / age"]).run()
    challenger = study(
        table[::-1], "churn", LINE, ["data.ignore=[income]", "data.types.age=category"]
    ).run()
    test = pd.concat([challenger.rows("test_features"), challenger.rows("test_labels")], axis=1)

    def unlearned(rows, *studies):
        known = pd.concat([one.rows("train").rename(columns=str.lower) for one in studies])
        return rows[
            ~rows.income.isin(known.income)
            | ~(rows.age.astype(float) + rows.income).isin(known.age.astype(float) + known.income)
        ]

    for data, rows in (
        (None, unlearned(test, champion)),
        (table, unlearned(table, champion, challenger)),
    ):
        found = compared(challenger, champion, data)
        assert 50 < found["rows"] == len(rows) < 180
        for key, side in (("a", challenger), ("b", champion)):
            scores = etabli.load(side.folder).predict_proba(rows)[:, 1]
            assert found[key] == pytest.approx(roc_auc_score(rows.churn, scores))
    with pytest.raises(EtabliError, match="needs 'region', which the test rows lack"):
        compared(champion, challenger)


def test_a_row_is_known_however_a_later_export_writes_it(study):
    table = customers().assign(
        rate=lambda rows: rows.income / 7, member=np.resize(["yes", "no"], 300)
    )
    made = study(table, "churn", LINE).run()
    again = table.assign(
        rate=table.rate.round(11),
        plan=table.plan.str.upper(),
        member=table.member == "yes",
        churn="no",
    )
    again.loc[::2, "churn"] = "yes"
    found = compared(made, made, again[sorted(again)])
    assert (found["rows"], found["learned_rows"]) == (60, 240)


@pytest.mark.slow
def test_an_id_tells_apart_rows_that_are_alike(study):
    table = customers(600)[["plan", "region", "churn"]]
    named = table.assign(code=[f"c{n}" for n in range(600)])
    old, new = (study(rows, "churn", LINE, ["data.id=code"]).run() for rows in (named[:300], named))
    assert (
        compared(new, old)["rows"]
        == (~new.rows("test_labels").code.isin(old.rows("train").code)).sum()
    )
    old, new = (study(rows, "churn", LINE).run() for rows in (table[:300], table))
    assert compared(new, new)["rows"] == 120
    assert "With data.id they could be" in compared(new, old)["notes"][0]


@pytest.mark.slow
def test_the_other_positive_class_and_other_spellings_are_scored_alike(study):
    table, new = customers(), customers(400, 1)
    challenger = study(table, "churn", LINE, ["validation.metric=f1"]).run()
    other = table.assign(churn=table.churn == "yes")
    champion = study(other, "churn", LINE, ["data.positive=false", "evaluate.threshold=0.8"]).run()
    expected = f1_score(new.churn == "yes", etabli.load(champion.folder).predict(new))
    assert compared(challenger, champion, new)["b"] == pytest.approx(expected)


@pytest.mark.slow
def test_a_refit_has_learned_its_test_and_too_few_rows_decide_nothing(study):
    made = study(customers(), "churn", f"{LINE},baseline").run().refit()
    with pytest.raises(EtabliError, match="every row of the test was used to train one of them"):
        compared(made, made)
    found = compared(made, made, pd.concat([customers(), customers(12, 1)]), b="baseline")
    assert (found["rows"], found["verdict"]) == (12, "not distinguishable") and found["a"] > 0.7
    with pytest.raises(EtabliError, match="has no 'churn' to score against"):
        compared(made, made, customers(50, 1).drop(columns="churn"))
    with pytest.raises(EtabliError, match="is for regression of spent, and the study for classif"):
        compared(made, study(spending(), "spent", "baseline").run())


def test_images_are_labelled_by_their_folders_and_new_classes_are_told(study, tmp_path):
    for number, (pixels, label) in enumerate(zip(*stripes(90, side=8), strict=True)):
        place = tmp_path / ("old" if number < 60 else "new") / (label if number < 89 else "round")
        place.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(place / f"{number}.png")
    made = study(tmp_path / "old", None, "knn,baseline", ["validation.folds=2"]).run()
    found = compared(made, made, tmp_path / "new", b="baseline")
    assert (found["rows"], found["verdict"]) == (30, "better") and "such as 'round'" in found[
        "notes"
    ][0]
    assert compared(made, made, tmp_path / "old")["learned_rows"] == 48
