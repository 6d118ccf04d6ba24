"""Weak segments, doubtful labels, rows to label next, and the typical rows of clusters."""

import numpy as np
import pandas as pd
import pytest

import etabli
from etabli.core.errors import EtabliError
from etabli.tasks.supervised import segments
from tests.support import FIVE_FOLDS, customers, spending, wishes

TYPES = {"age": "number", "income": "number", "plan": "category", "region": "category"}


def listing(made, name):
    return pd.read_csv(made.folder / f"metrics/listings/{name}.csv")


def found_segments(table, sizes, distances=None, units=None):
    conditions = segments.list_conditions(table, TYPES)
    units = np.arange(len(table)) if units is None else units
    found = segments.find_weak_segments(conditions, segments.Errors(sizes, units, distances))
    return [[conditions[place].text for place in places] for places in found]


@pytest.mark.parametrize("is_class", [True, False])
def test_a_planted_segment_comes_first_and_even_noise_gives_none(is_class):
    planted, false = 0, 0
    for seed in range(10):
        table, rng = customers(1500, seed), np.random.default_rng(seed + 100)
        is_weak = ((table.plan == "plus") & (table.age > 60)).to_numpy()
        distances = rng.random(len(table)) if is_class else None
        for level in (is_weak, np.zeros(len(table))):
            noise = np.abs(rng.standard_t(3, len(table))) * (1 + 3 * level)
            sizes = 1.0 * (rng.random(len(table)) < 0.1 + 0.35 * level) if is_class else noise
            found = found_segments(table, sizes, distances)
            if level.any():
                planted += bool(found) and found[0][0][:5] + found[0][-1] == "age >plan = plus"
            else:
                false += bool(found)
    assert planted >= 9 and false <= 1


def test_the_rows_of_a_group_are_not_independent_evidence():
    reported = {"alone": 0, "grouped": 0}
    for seed in range(5):
        units = np.repeat(np.arange(150), 10)
        table, rng = customers(150, seed).iloc[units], np.random.default_rng(seed + 100)
        sizes, distances = 1.0 * (rng.random(150) < 0.2)[units], rng.random(150)[units]
        reported["alone"] += bool(found_segments(table, sizes, distances))
        reported["grouped"] += bool(found_segments(table, sizes, distances, units))
    assert reported == {"alone": 5, "grouped": 0}


def test_the_listings_name_the_noisy_segment_and_the_changed_labels(study):
    table, rng = customers(1500), np.random.default_rng(5)
    is_changed = (table.region == "south") & (table.plan == "été") & (rng.random(1500) < 0.4)
    table["churn"] = np.where((table.income > 3000) ^ is_changed, "yes", "no")
    table.insert(0, "key", [f"k{number}" for number in range(1500)])
    made = study(table, "churn", "logistic_regression", ["data.id=key"]).run()
    weak, doubted = listing(made, "segments"), listing(made, "doubtful_labels")
    assert list(weak) == ["segment", "rows", "score", "overall"]
    assert weak.segment[0] == "plan = été and region = south"
    assert weak.rows[0] == len(made.rows("train").query("plan == 'été' and region == 'south'"))
    assert weak.overall[0] == pytest.approx(made.best["validation"]["accuracy"])
    assert list(doubted)[:5] == ["line", "key", "label", "suggested", "probability"]
    assert doubted.probability.is_monotonic_decreasing and len(doubted) > 40
    assert is_changed[doubted.line - 2].mean() > 0.95
    assert (table.key[doubted.line - 2].to_numpy() == doubted.key).all()
    assert set(doubted.key) <= set(made.rows("train").key)


def test_the_rows_next_to_the_decision_boundary_are_no_segment(study):
    made = study(customers(3000), "churn", "logistic_regression").run()
    assert listing(made, "segments").empty


def test_each_of_several_targets_is_named(study):
    made = study(wishes(), ["churn", "size"], "logistic_regression").run()
    assert set(listing(made, "doubtful_labels").target) == {"churn", "size"}


def test_a_regression_is_weak_where_its_noise_is_larger(study):
    table = spending(800)
    table.spent += (table.region == "north") * np.random.default_rng(3).normal(0, 9000, 800)
    made = study(table, "spent", "linear_regression").run()
    weak = listing(made, "segments")
    assert weak.segment.tolist() == ["region = north"] and weak.score[0] > 1.4 * weak.overall[0]
    assert not (made.folder / "metrics/listings/doubtful_labels.csv").exists()


def test_uncertain_rows_are_uncertain_distinct_and_new(study):
    made = study(customers(), "churn", "logistic_regression").run()
    opened, new = etabli.Study(made.folder), customers(400, 1).drop(columns="churn")
    pool = pd.concat([new, new, customers().drop(columns="churn")], ignore_index=True)
    picked = opened.predict(pool, uncertain=12)
    assert len(picked) == 12 and not picked.duplicated(["age", "income"]).any()
    assert set(picked.income.astype(float)) <= set(new.income)
    assert picked.uncertainty.is_monotonic_decreasing
    distances = (opened.predict(new).probability_yes - 0.5).abs()
    assert (picked.probability_yes - 0.5).abs().max() <= distances.nsmallest(60).max()
    assert picked.groupby(["plan", "region"]).ngroups == 6
    with pytest.raises(EtabliError, match="none is left to label"):
        opened.predict(customers(), uncertain=3)


def test_uncertain_rows_of_a_regression_have_wide_intervals(study):
    table = spending(800)
    table.spent += (table.region == "north") * np.random.default_rng(3).normal(0, 9000, 800)
    made = study(table, "spent", "linear_regression", [FIVE_FOLDS]).run()
    picked = etabli.Study(made.folder).predict(spending(200, 7), uncertain=5)
    assert set(picked.region) == {"north"}


def test_clusters_of_text_list_their_typical_rows(study):
    rng = np.random.default_rng(0)
    topics = ["card lost stolen blocked wallet bank", "parcel late delivery courier box post"]
    texts = [" ".join(rng.choice(topics[row % 2].split(), 9)) for row in range(120)]
    settings = ["task=clustering", "models.kmeans.params.n_clusters=2", "data.types.text=text"]
    made = study(pd.DataFrame({"text": texts, "shop": "one"}), None, "kmeans", settings).run()
    typical = listing(made, "typical_rows")
    assert typical.cluster.tolist() == [0, 0, 0, 1, 1, 1]
    assert typical.groupby("cluster").line.agg(lambda lines: (lines % 2).nunique()).eq(1).all()
    assert all(len(set(text.split())) >= 5 for text in typical.text)


def test_a_model_can_ignore_columns_of_its_own(study):
    models = ["models.blind={kind: linear_regression, ignore: [income]}"]
    models += [
        "models.other={kind: linear_regression, ignore: [age]}",
        "models.both={kind: ensemble}",
    ]
    made = study(spending(), "spent", "baseline", models).run()
    alone = study(spending(), "spent", "linear_regression", ["data.ignore=[income]"])
    scores = alone.run().best["validation"]["rmse"], made.models["blind"]["validation"]["rmse"]
    assert scores[0] == pytest.approx(scores[1])
    opened, rows = etabli.Study(made.folder), spending(5, 3)
    blind = opened.model("blind").predict_table(rows.drop(columns="income"), 0.9, reasons=2)
    assert blind.equals(opened.model("blind").predict_table(rows, 0.9, reasons=2))
    assert set(opened.model("both").features) == {"age", "income", "plan", "region"}
    assert opened.explain(rows, model="both").contribution_income.abs().min() > 0
    with pytest.raises(EtabliError, match=r"models\.blind\.ignore"):
        made.set("models.blind.ignore=[incme]").run()
