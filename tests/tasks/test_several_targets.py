"""Several labels, tags or numbers go through the stages of one target."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import etabli
from etabli.core.errors import EtabliError
from etabli.data.balanced_parts import assign_balanced_parts
from etabli.models.anatomy import list_weighted_fits
from etabli.models.several_targets import FittedToEach
from etabli.prediction.export.onnx_file import export_onnx
from tests.prediction.test_comparison import compared
from tests.prediction.test_monitoring import monitored
from tests.support import Study, hashes, spending, table_kinds, wishes

LABELS, NUMBERS, LINE = ["churn", "reads", "size"], ["spent", "share"], "logistic_regression"
SMALL = ["validation.folds=2"]
QUICK = {"random_forest": "n_estimators=15", "extra_trees": "n_estimators=15", "mlp": "epochs=25"}


def amounts(rows=300, seed=0):
    table = spending(rows, seed)
    noise = np.random.default_rng(seed + 2).normal(0, 1e-5, rows)
    return table.assign(share=table.age / 1e5 - (table.plan == "plus") / 5e3 + noise)


def with_gaps(table, targets):
    lots = np.random.default_rng(3).random((len(targets), len(table)))
    return table.assign(
        **{t: table[t].mask(lot < 0.15) for t, lot in zip(targets, lots, strict=True)}
    )


def every_kind(folder, table, targets, task):
    kinds = [*table_kinds(task), "chain"]
    quick = [f"models.{kind}.params.{one}" for kind, one in QUICK.items()]
    made = Study(folder, table, targets, ",".join(kinds), [*SMALL, *quick])
    made.table = table
    return made.run()


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return every_kind(tmp_path_factory.mktemp("labels"), wishes(400), LABELS, "classification")


@pytest.fixture(scope="module")
def numbers(tmp_path_factory):
    return every_kind(tmp_path_factory.mktemp("numbers"), amounts(), NUMBERS, "regression")


def of_the_test(made):
    return made.table.iloc[made.rows("test_labels").index - 2]


def test_every_kind_learns_labels_and_is_scored_as_scikit_learn_would(labels):
    rows = of_the_test(labels)
    assert (
        labels.board["metric"] == "macro_f1" and labels.audit["columns"]["size"]["role"] == "target"
    )
    assert [one.get("positive") for one in labels.board["targets"].values()] == ["yes", "1", None]
    for name, entry in labels.models.items():
        model = etabli.load(labels.folder, name)
        answers, test = model.predict_table(rows.drop(columns=LABELS)), entry["test"]
        assert model.features == ["age", "income", "plan", "region"]
        assert list(answers) == [
            *("prediction_churn", "probability_churn", "prediction_reads", "probability_reads"),
            *("prediction_size", "probability_size_L", "probability_size_M", "probability_size_S"),
        ]
        is_right = model.predict(rows) == rows[LABELS].to_numpy()
        assert test["hamming_loss"] == pytest.approx(1 - is_right.mean())
        assert test["subset_accuracy"] == pytest.approx(is_right.all(axis=1).mean())
        f1s = [
            metrics.f1_score(rows.churn, answers.prediction_churn, pos_label="yes"),
            metrics.f1_score(rows.reads, answers.prediction_reads),
            metrics.f1_score(rows["size"], answers.prediction_size, average="macro"),
        ]
        assert [one["test"]["f1"] for one in entry["targets"].values()] == pytest.approx(f1s)
        assert test["macro_f1"] == pytest.approx(np.mean(f1s))
        assert test["roc_auc"] == 0.5 if name == "baseline" else test["roc_auc"] > 0.75, name
        own = entry["targets"]["churn"]["threshold"]
        assert ((answers.probability_churn >= own) == (answers.prediction_churn == "yes")).all()
    each = labels.models["ensemble"]["targets"]
    assert each["churn"]["weights"] != each["size"]["weights"]
    assert each["churn"]["threshold"] != each["reads"]["threshold"]


def test_every_kind_learns_numbers_of_any_unit(numbers):
    rows = of_the_test(numbers)
    for name, entry in numbers.models.items():
        predicted = etabli.load(numbers.folder, name).predict(rows)
        assert entry["test"]["r2"] == pytest.approx(metrics.r2_score(rows[NUMBERS], predicted))
        errors = metrics.root_mean_squared_error(rows[NUMBERS], predicted, multioutput="raw_values")
        assert [one["test"]["rmse"] for one in entry["targets"].values()] == pytest.approx(errors)
        assert "rmse" not in entry["test"]
        assert (
            name == "baseline" or min(one["test"]["r2"] for one in entry["targets"].values()) > 0.7
        )


@pytest.mark.slow
def test_forests_neighbours_and_the_network_learn_all_targets_at_once(labels, numbers):
    for made in (labels, numbers):
        apart = {
            name: isinstance(
                list_weighted_fits(etabli.load(made.folder, name).stored.model)[0][0], FittedToEach
            )
            for name in made.models.keys() - {"ensemble"}
        }
        assert {name for name in apart if not apart[name]} == {
            "knn",
            "mlp",
            "random_forest",
            "extra_trees",
        }


@pytest.mark.slow
def test_intervals_explanations_and_reasons_are_given_for_each(labels, numbers):
    rows = amounts(600, seed=7)
    answers = etabli.load(numbers.folder, "ensemble").predict_table(rows, interval=0.9)
    for name in NUMBERS:
        assert (
            0.82
            < rows[name].between(answers[f"lower_{name}"], answers[f"upper_{name}"]).mean()
            < 0.98
        )
    for made, models in (
        (numbers, ["ensemble", "extra_trees", "chain"]),
        (labels, ["random_forest"]),
    ):
        for model in (etabli.load(made.folder, name) for name in models):
            explained, answers = model.explain(rows[:4]), model.predict_table(rows[:4], 0.8, 1)
            for name in model.targets:
                parts = explained[[f"contribution_{column}_{name}" for column in model.features]]
                total = parts.sum(axis=1) + explained[f"base_{name}"]
                np.testing.assert_allclose(total, explained[f"score_{name}"], rtol=1e-6)
                assert answers[f"reason_1_{name}"].str.contains("raises|lowers").all()
    assert explained.score_reads.tolist() == answers.probability_reads.tolist()
    assert answers.reason_1_reads.str.startswith("age").all() and "prediction_set_size" in answers
    with pytest.raises(EtabliError, match="ONNX can't carry several targets"):
        export_onnx(model, labels.folder / "model.onnx")


def test_they_are_compared_and_monitored(labels, numbers):
    for made, rows in ((labels, wishes(300, 5)), (numbers, amounts(300, 5))):
        found, metric = compared(made, made, a="baseline"), made.board["metric"]
        assert (found["verdict"], found["b"]) == ("worse", pytest.approx(made.best["test"][metric]))
        calm = monitored(made, rows)
        assert not calm["alarm"] and calm["scores"][metric] > 0.7
        assert list(calm["targets"]) == list(made.board["targets"])
        assert monitored(made, rows.assign(age=rows.age + 30))["predictions"]["drifted"]
    lone = monitored(labels, wishes(300, 5).drop(columns=["churn", "size"]))
    assert lone["scores"]["macro_f1"] == lone["targets"]["reads"]["scores"]["f1"]
    assert any("No row has churn, size" in note for note in lone["notes"])


@pytest.mark.slow
@pytest.mark.parametrize(("make", "targets"), [(wishes, LABELS), (amounts, NUMBERS)])
def test_a_row_may_lack_some_targets(study, make, targets):
    table = with_gaps(make(), targets)
    quick = [f"models.{kind}.params.{QUICK[kind]}" for kind in ("mlp", "extra_trees")]
    more = [
        "models.chain.params.base=knn",
        "evaluate.groups=[region]",
        "evaluate.learning_curve=true",
    ]
    made = (
        study(table, targets, "mlp,extra_trees,chain,ensemble", [*SMALL, *quick, *more])
        .run()
        .refit()
    )
    assert sum(made.board["rows"].values()) == table[targets].notna().any(axis=1).sum()
    answers, name = etabli.Study(made.folder).predictions("test"), targets[0]
    known, own = answers.dropna(subset=f"actual_{name}"), made.best["targets"][name]
    assert made.board["targets"][name]["rows"]["test"] == len(known) < len(answers)
    actual, predicted = known[f"actual_{name}"], known[f"prediction_{name}"]
    score, metric = (
        (metrics.r2_score, "r2") if make is amounts else (metrics.accuracy_score, "accuracy")
    )
    assert (
        own["test"][metric] == pytest.approx(score(actual, predicted)) and own["test"][metric] > 0.7
    )
    assert sum(group["size"] for group in own["groups"]["region"]["values"].values()) == len(known)
    assert make is amounts or (answers.actual_reads == answers.prediction_reads).mean() > 0.5
    validated = etabli.Study(made.folder).predictions("validation", "ensemble")
    assert validated.filter(like="prediction_").notna().all(axis=None)
    assert etabli.load(made.folder).predict(table).shape == (300, len(targets))


@pytest.mark.slow
def test_no_test_label_reaches_a_model_or_a_choice(study):
    train, test = wishes(200), wishes(60, 1)
    wrong = test.assign(**{name: test[name].to_numpy()[::-1] for name in LABELS})
    given = LABELS, f"{LINE},chain,ensemble", [*SMALL, f"models.{LINE}.search={{trials: 2}}"]
    first, second = (study(train, *given, test=one).run() for one in (test, wrong))
    assert hashes(first.folder / "models") == hashes(second.folder / "models")
    assert first.best["test"]["macro_f1"] > second.best["test"]["macro_f1"] + 0.1


def test_a_chain_learns_what_a_line_can_only_get_from_an_earlier_answer(study):
    x = np.random.default_rng(0).uniform(-1, 1, 600)
    table = pd.DataFrame({"x": x, "side": pd.cut(x, [-1, -0.4, 0.4, 1], labels=list("abc"))})
    table["middle"] = (table.side == "b").astype(int)
    made = study(table, ["side", "middle"], f"{LINE},chain", SMALL).run()
    areas = {name: one["targets"]["middle"]["test"]["roc_auc"] for name, one in made.models.items()}
    assert areas["chain"] > 0.95 and areas[LINE] < 0.7


@pytest.mark.slow
def test_thresholds_of_many_labels_do_not_flatter_validation(study):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((120, 4))).add_prefix("x")
    names = [f"y{n}" for n in range(12)]
    table[names] = (rng.random((120, 12)) < 0.5).astype(int)
    made = study(table, names, "naive_bayes", ["evaluate.threshold=accuracy"]).run()
    assert made.best["validation"]["hamming_loss"] > 0.47


TAGS = ["old", "rich", "R&D; plus"]


def tagged(rows=300, seed=0):
    table = spending(rows, seed).drop(columns="spent")
    ticks = pd.DataFrame(
        dict(zip(TAGS, [table.age > 50, table.income > 3300, table.plan == "plus"], strict=True))
    )
    return table.assign(kinds=[", ".join(ticks.columns[row]) for row in ticks.to_numpy()]), ticks


@pytest.mark.slow
def test_tags_are_labels_however_they_are_written(study):
    (table, ticks), given = tagged(), ("kinds", "knn", ['data.tags=","', *SMALL])
    made = study(table, *given).run()
    rows, order = made.rows("test_labels").index - 2, list(made.board["targets"])
    model = etabli.load(made.folder)
    predicted, actual = model.predict(table.iloc[rows]), ticks.iloc[rows][order]
    assert sorted(order) == sorted(TAGS) and sum(made.board["rows"].values()) == 300
    expected = {
        f"{mean}_f1": metrics.f1_score(actual, predicted, average=mean)
        for mean in ("macro", "micro")
    }
    expected["hamming_loss"] = metrics.hamming_loss(actual, predicted)
    expected["subset_accuracy"] = metrics.accuracy_score(actual, predicted)
    expected["roc_auc"] = metrics.roc_auc_score(actual, model.predict_proba(table.iloc[rows]))
    assert {name: made.best["test"][name] for name in expected} == pytest.approx(expected)
    assert model.predict_table(table.iloc[rows]).prediction.tolist() == [
        ",".join(np.array(order)[row == 1]) for row in predicted
    ]
    assert any("means that no tag applies" in note for note in made.audit["notes"])

    untidy = table.kinds.str.split(", ").map(lambda tags: " ,".join(tags[::-1]) + ",")
    untidy[::7] = untidy[::7].str.upper()
    lists = table.assign(kinds=[list(ticks.columns[row]) for row in ticks.to_numpy()])
    for data in (table.assign(kinds=untidy), {"rows.json": lists.to_json(orient="records")}):
        assert study(data, *given).run().best["test"] == made.best["test"]
    unknown = study(table.assign(kinds=table.kinds.mask(table.index < 9, "?")), *given).prepare()
    assert unknown.findings("missing_target")[0]["rows"] == 9
    assert monitored(made, tagged(seed=1)[0].assign(kinds=""))["scores"] == {}


@pytest.mark.slow
def test_a_tag_of_a_few_rows_is_named_and_is_not_given_to_all(study):
    table, _ = tagged()
    table.loc[:3, "kinds"] += ", typo"
    made = study(table, "kinds", LINE, ['data.tags=","', *SMALL]).run()
    model = etabli.load(made.folder)
    assert not model.predict_table(table).prediction_typo.any()
    assert made.findings("rare_class")[0]["message"].startswith("typo: ")
    assert not made.findings("repeated_entity")
    assert "probability of old by" in model.predict_table(table[:1], reasons=1).reason_1_old[0]
    later = table.assign(kinds=[["old", "new, unseen"]] * 300)
    assert "does not predict: new, unseen." in " ".join(monitored(made, later)["notes"])


@pytest.mark.slow
def test_the_report_and_mlflow_show_each_target_and_the_whole(study, browser):
    names = ["<b>churn</b> (a>b)", "size"]
    table = wishes().rename(columns={"churn": names[0]})
    made = study(table, names, f"baseline,{LINE}", [*SMALL, "evaluate.groups=[region]"]).run()
    run = made.logged()[LINE]
    assert run.data.metrics["test_macro_f1"] == made.best["test"]["macro_f1"]
    assert run.data.metrics["test_f1_size"] == made.best["targets"]["size"]["test"]["f1"]
    served, own = (
        made.loaded(run).predict(table[:5]),
        etabli.load(made.folder).predict_table(table[:5]),
    )
    pd.testing.assert_frame_equal(served, own)
    page = browser.new_page()
    page.goto((made.folder / "metrics/report.html").as_uri())
    assert "predicts 2 labels" in page.inner_text("#opening") and not page.locator("main b").count()
    assert f"{made.best['targets']['size']['test']['f1']:.3f}" in page.inner_text("#targets table")
    assert page.locator("#targets details img").count() == 4


@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(2, 12), st.sampled_from([[1] * 5, [0.8, 0.2]]))
def test_each_label_keeps_its_proportion_in_every_part(seed, count, shares):
    rng = np.random.default_rng(seed)
    labels = (rng.random((400, count)) < rng.uniform(0.01, 0.5, count)).astype(int)
    parts = assign_balanced_parts(labels, np.arange(400), shares, rng)
    for part, share in enumerate(np.divide(shares, sum(shares))):
        assert abs((parts == part).sum() - 400 * share) <= 4
        assert np.abs(labels[parts == part].sum(axis=0) - share * labels.sum(axis=0)).max() <= 3
    groups = rng.integers(40, size=400)
    assert (
        pd.Series(assign_balanced_parts(labels, groups, shares, rng)).groupby(groups).nunique() == 1
    ).all()


@pytest.mark.parametrize(
    ("targets", "more", "words"),
    [
        (["churn", "income"], [], r"numbers \(income\) are mixed with labels \(churn\)"),
        (["churn", "income"], ["task=classification"], "nearly every row has its own 'income'"),
        (["churn", "income"], ["task=regression"], "churn"),
        (["churn", "CHURN"], [], "named twice"),
        (["churn", "size"], ["data.tags=x"], "tags is for one target"),
        (["churn", "size"], ["evaluate.top=0.1"], "it is for one target"),
        (["churn", "size"], ["data.positive=maybe"], "no class 'maybe'"),
        (["age", "income"], ["validation.metric=rmse"], "each target has its own rmse"),
        (
            ["age", "income"],
            ["models.chain={kind: chain, params: {base: chain}}"],
            "base of a chain",
        ),
        (
            ["churn", "set_churn"],
            [],
            "two prediction columns would be called 'prediction_set_churn'",
        ),
        (["churn", "once"], [], "'once' is known in"),
        ("churn", ["models.chain.kind=chain"], "needs several targets"),
        ("churn", ["validation.metric=macro_f1"], "can't rank"),
    ],
)
def test_what_can_not_be_is_refused(study, targets, more, words):
    table = wishes().assign(once=["a", "b"] + [None] * 298, set_churn=lambda rows: rows.reads)
    with pytest.raises(EtabliError, match=words):
        study(table, targets, "", more)
