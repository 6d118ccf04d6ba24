from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import etabli
from etabli.core.errors import EtabliError
from etabli.estimators.association_rules import AssociationRules
from etabli.prediction.batch import predict_file
from etabli.prediction.pieces import make_read_options

BASKETS = [
    ["bread", "butter", "jam"],
    ["bread", "butter"],
    ["tea"],
    ["tea", "lemon, fresh"],
    ["bread"],
] * 8
PAIRS = pd.DataFrame(
    [(n, item) for n, one in enumerate(BASKETS) for item in one], columns=["order", "product"]
)
ALL = [
    "split.test_size=0",
    "models.association_rules.params={min_support: 0.2, min_confidence: 0.6}",
]
PADDED = pd.DataFrame([dict(enumerate(one)) for one in BASKETS])
LAYOUTS = {
    "ragged": "\n".join(",".join(f'"{item}"' for item in one) for one in BASKETS),
    "semicolons and spellings": "\n".join(map("; ".join, BASKETS))
    .replace("tea", "Tea ", 1)
    .replace("jam", "jam;jam", 1),
    "padded, under a header": PADDED.add_prefix("Item ").to_csv(index=False),
    "padded, as pandas writes it": PADDED.to_csv(index=False),
    "lists": pd.DataFrame({"items": BASKETS}).to_json(orient="records", lines=True),
    "pairs": PAIRS.to_csv(index=False),
    "shuffled pairs": PAIRS.sample(frac=1, random_state=0).to_csv(index=False, header=False),
    "ticks": pd.crosstab(PAIRS.order, PAIRS["product"]).to_csv(index=False),
}


@pytest.fixture
def mined(study, tmp_path):
    def mined(text, *settings):
        (tmp_path / "baskets").write_text(text, "utf-8")
        return study(tmp_path / "baskets", settings=settings, task="rules").run()

    return mined


def rules_of(made):
    return pd.read_csv(made.folder / "metrics/listings/rules_association_rules.csv")


@given(
    seed=st.integers(0, 10**6),
    least=st.integers(1, 8),
    tenths=st.integers(0, 10),
    most=st.sampled_from([2, 3, None]),
)
def test_the_rules_are_those_of_a_brute_force_count(seed, least, tenths, most):
    baskets = np.random.default_rng(seed).random((20, 6)) < 0.5
    expected = {}
    for size in range(2, (most or 6) + 1):
        for items in combinations(range(6), size):
            both = baskets[:, items].all(axis=1).sum()
            for item in items:
                rest = tuple(other for other in items if other != item)
                having = baskets[:, rest].all(axis=1).sum()
                if both >= least and 10 * both >= tenths * having:
                    expected[rest, item] = (
                        both / 20,
                        both / having,
                        both / having / baskets[:, item].mean(),
                    )
    miner = AssociationRules(least / 20, tenths / 10, most).fit(baskets)
    found = dict(
        zip(miner.rules_, zip(*miner.counts_.measures().values(), strict=True), strict=True)
    )
    assert found == {rule: pytest.approx(measures) for rule, measures in expected.items()}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_rules(mined, layout):
    made = mined(LAYOUTS[layout], *ALL)
    rules = rules_of(made).set_index(["antecedent", "consequent"])
    assert made.board["rows"]["train"] == 40 and made.best["test"]["rule_count"] == len(rules) == 7
    assert rules.loc["butter", "bread"].tolist() == pytest.approx([0.4, 1, 1 / 0.6])
    assert rules.loc["lemon, fresh", "tea"].tolist() == pytest.approx([0.2, 1, 2.5])


def test_columns_of_categories_and_numbers(mined):
    table = pd.DataFrame({"age": np.arange(80) % 40, "coat": ["yes", "no"] * 40})
    made = mined(
        table.assign(school=np.where(table.age < 10, "pupil", "left")).to_csv(index=False), *ALL
    )
    assert ["age=up to 9", "school=pupil"] in rules_of(made).iloc[:, :2].to_numpy().tolist()


def test_pairs_among_other_columns_and_split_by_time(mined):
    table = PAIRS.assign(day=pd.Timestamp("2024") + pd.to_timedelta(PAIRS.order, "D"), price=1.5)
    with pytest.raises(EtabliError, match=r"data\.basket and data\.item"):
        mined(table.to_csv(index=False), "data.layout=pairs")
    made = mined(
        table.to_csv(index=False), "data.basket=order", "data.item=product", "split.time=day"
    )
    assert made.rows("test_labels").order.tolist() == list(range(32, 40))


def test_a_rule_that_does_not_hold_stands_out(study, tmp_path):
    (tmp_path / "before").write_text("a,b\nc,d,e\nf\n" * 30)
    (tmp_path / "after").write_text("a,b\nc,f\nd\n" * 10)
    made = study(tmp_path / "before", test=tmp_path / "after", task="rules").run().draw()
    verdicts = rules_of(made).set_index(["antecedent", "consequent"]).verdict
    found = [verdicts[rule] for rule in (("a", "b"), ("c", "d"), ("e", "d"))]
    assert found == ["holds", "does not hold", "too few baskets"]


@pytest.mark.parametrize("layout", ["ragged", "pairs"])
def test_suggestions(mined, layout, tmp_path):
    made = mined(LAYOUTS[layout], *ALL)
    model = etabli.load(made.folder)
    with pytest.warns(UserWarning, match="'soap'"):
        found = model.predict_table(pd.DataFrame({"items": [["jam"], "Bread, soap", ["tea"]]}))
    assert [sorted(one.split("; ")) for one in found.suggestions] == [
        ["bread", "butter"],
        ["butter"],
        [""],
    ]
    assert found.confidence[1] == pytest.approx(2 / 3)

    new = {"ragged": "butter\nbread,tea\n", "pairs": "order,product\n7,butter\n8,bread\n8,tea\n"}
    (tmp_path / "new").write_text(new[layout])
    predict_file(model, tmp_path / "new", tmp_path / "out.csv", [], make_read_options([], tmp_path))
    written = pd.read_csv(tmp_path / "out.csv")
    assert written.prediction.tolist() == ["bread", "butter"] and ("order" in written) == (
        layout == "pairs"
    )


def test_an_explosion_is_refused(mined):
    wide = ",".join(f"item{number}x" for number in range(40))
    with pytest.raises(EtabliError, match=r"min_support: 0\.005 gives over 200,000"):
        mined(f"{wide}\nitem1x,item2x\nitem3x\n" * 10)
