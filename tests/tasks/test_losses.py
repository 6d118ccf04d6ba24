"""Losses, exposures and monotonic constraints, through the stages and by every route."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import etabli
from etabli.core.errors import EtabliError
from etabli.metrics.classification import ClassScorer
from etabli.metrics.regression import make_regression_scorer
from etabli.metrics.weighted import score_unweighted
from etabli.tasks.supervised.loss_choice import is_count
from tests.support import FIVE_FOLDS, customers, spending


def policies(rows, seed=0):
    """Return a table of claim counts over an exposure, and each row's true yearly rate."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.integers(18, 80, rows), "area": rng.choice(list("ABC"), rows)})
    table["power"], table["years"] = (
        rng.normal(90, 20, rows).round(),
        rng.uniform(0.1, 2, rows).round(2),
    )
    rate = 0.3 * table.area.map({"A": 1, "B": 1.5, "C": 2.2}) * np.exp((45 - table.age) / 50)
    return table.assign(claims=rng.poisson(rate * table.years)), rate


def through_onnx(opened, name, rows, file):
    import onnxruntime

    session = onnxruntime.InferenceSession(opened.export(file, name))
    feed = {
        one.name: rows[one.name].to_numpy(np.float32 if "float" in one.type else object)[:, None]
        for one in session.get_inputs()
    }
    return session.run(None, feed)[-1]


def test_the_metrics_are_those_of_scikit_learn_and_scipy():
    rng = np.random.default_rng(0)
    actual, predicted = rng.gamma(2, 2, 200), rng.gamma(2, 2, 200)
    scores = score_unweighted(make_regression_scorer(actual, predicted, 1.3, 0.9), 200)
    assert [
        scores[f"{name}_deviance"] for name in ("poisson", "gamma", "tweedie")
    ] == pytest.approx(
        [metrics.mean_tweedie_deviance(actual, predicted, power=power) for power in (1, 2, 1.3)]
    )
    assert scores["pinball"] == pytest.approx(
        metrics.mean_pinball_loss(actual, predicted, alpha=0.9)
    )
    truth = rng.integers(2, size=200)
    chance = (0.3 * truth + 0.7 * rng.random(200)).round(1)
    scorer = ClassScorer(truth, np.column_stack([1 - chance, chance]), 1, 0.5, None, None, None)
    scores = score_unweighted(scorer, 200)
    assert scores["gini"] == pytest.approx(2 * metrics.roc_auc_score(truth, chance) - 1)
    assert scores["ks"] == pytest.approx(stats.ks_2samp(chance[truth == 1], chance[truth == 0])[0])


@pytest.mark.parametrize(
    ("name", "sizes", "expected"),
    [
        ("NumClaims", [500, 300, 90, 20], True),
        ("y", [900, 85, 12, 3], True),
        ("severity", [164, 55, 36, 35, 13], False),
        ("digit", [50] * 10, False),
        ("class number", [50, 50, 50], False),
        ("claims", [900, 100], False),
    ],
)
def test_only_a_clear_count_is_taken_for_one(name, sizes, expected):
    values = pd.Series(np.repeat(np.arange(len(sizes)), sizes), dtype=float, name=name)
    assert is_count(values) == expected


@pytest.mark.slow
def test_claims_are_predicted_in_proportion_to_the_exposure(study, tmp_path):
    kinds = "baseline,linear_regression,gradient_boosting,mlp,ensemble"
    made = study(policies(20_000)[0], "claims", kinds, ["data.exposure=years"]).run()
    assert made.board["metric"] == "poisson_deviance" and "beats_baseline" not in made.board
    opened, (rows, rate) = etabli.Study(made.folder), policies(6_000, 1)
    for name in kinds.split(",")[1:]:
        model = opened.model(name)
        predicted = model.predict(rows)
        assert model.predict(rows.assign(years=2 * rows.years)) == pytest.approx(2 * predicted)
        assert through_onnx(opened, name, rows, tmp_path / "m.onnx") == pytest.approx(
            predicted, rel=1e-4
        )
    rates = pd.Series(opened.model().predict(rows.assign(years=1)))
    ratios = rates.groupby(rows.area).mean() / rate.groupby(rows.area).mean()
    assert ratios.to_numpy() == pytest.approx(1, abs=0.05)

    bands = opened.model().predict_table(rows, 0.9)
    is_inside = rows.claims.between(bands.lower, bands.upper).groupby(rows.years > 1).mean()
    assert is_inside.to_numpy() == pytest.approx(0.9, abs=0.04)
    effects = pd.read_csv(made.folder / "metrics/listings/coefficients_linear_regression.csv")
    assert effects.set_index("term").multiplier["age"] == pytest.approx(np.exp(-1 / 50), abs=0.002)
    explained = opened.explain(rows[:3])
    total = explained.base + explained.filter(like="contribution").sum(axis=1)
    assert total.to_numpy() == pytest.approx(explained.score.to_numpy())
    with pytest.warns(UserWarning, match="no valid exposure"):
        assert np.isnan(opened.model().predict(rows[:2].assign(years=[1, -1]))).tolist() == [
            False,
            True,
        ]
    made.refit()
    model = opened.model()
    assert model.predict(rows.assign(years=3 * rows.years)) == pytest.approx(
        3 * model.predict(rows)
    )


def test_an_exposure_alone_does_not_beat_guessing(study):
    table = policies(2_000)[0]
    table["claims"] = np.random.default_rng(3).poisson(table.years)
    made = study(table, "claims", "baseline,linear_regression", ["data.exposure=years"]).run()
    assert made.board["beats_baseline"] is False
    with pytest.raises(EtabliError, match="'years' is 0 in 1 row"):
        study(
            table.assign(years=table.years.mask(table.index == 5, 0)),
            "claims",
            "",
            ["data.exposure=years"],
        )


@pytest.mark.slow
def test_a_quantile_model_holds_its_share_of_new_rows(study):
    def deliveries(rows, seed):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"km": rng.uniform(1, 30, rows), "day": rng.choice(list("MTW"), rows)})
        return table.assign(minutes=10 + table.km + (2 + table.km / 3) * rng.exponential(size=rows))

    kinds = "baseline,linear_regression,gradient_boosting,mlp,ensemble"
    loss = "models.gradient_boosting.params={loss: quantile, quantile: 0.9}"
    made = study(deliveries(5_000, 0), "minutes", kinds, [loss, FIVE_FOLDS]).run()
    assert made.board["metric"] == "pinball"
    rows = deliveries(10_000, 1)
    for name in kinds.split(","):
        assert 0.88 <= (rows.minutes <= etabli.load(made.folder, name).predict(rows)).mean() <= 0.92
    with pytest.raises(EtabliError, match="Write pinball"):
        made.set("validation.metric=rmse").run()


@pytest.mark.parametrize("loss", ["gamma", "tweedie", "mae", "huber"])
@pytest.mark.parametrize("kind", ["linear_regression", "gradient_boosting"])
def test_each_loss_learns_and_is_ranked_by_its_metric(study, kind, loss):
    made = study(
        spending(), "spent", f"{kind},ensemble", [f"models.{kind}.params.loss={loss}"]
    ).run()
    assert made.board["metric"] == ("mae" if loss in ("mae", "huber") else f"{loss}_deviance")
    assert made.best["test"]["r2"] > 0.9


def test_a_linear_prediction_can_be_recomputed_from_the_coefficients(study):
    table = spending()
    table.loc[::7, "income"] = np.nan
    made = study(
        table, "spent", "linear_regression", ["models.linear_regression.params.alpha=cv"]
    ).run()
    terms = pd.read_csv(
        made.folder / "metrics/listings/coefficients_linear_regression.csv", index_col="term"
    )
    row = {"age": 30, "income": np.nan, "plan": "plus", "region": "north"}
    values = {
        "(intercept)": 1,
        "age": 30,
        "income": terms["if missing"]["income"],
        "income is missing": 1,
    }
    values |= {
        term: 1 for term in terms.index if term.startswith(("plan is plus", "region is north"))
    }
    by_hand = sum(terms.coefficient[term] * value for term, value in values.items())
    assert etabli.load(made.folder).predict(pd.DataFrame([row]))[0] == pytest.approx(by_hand)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_no_route_breaks_a_monotonic_constraint(study, seed, tmp_path):
    """The data goes against the constraints in places, and the free model would win."""
    rng, is_class = np.random.default_rng(seed), seed % 2
    table = customers(600, seed).drop(columns="churn")
    signal = (
        np.sin(table.age / 7)
        + table.age / 25
        - (table.income / 900 - 3.6) ** 2
        + rng.normal(0, 0.3, 600)
    )
    table["y"] = (
        np.where(signal > signal.median(), "bad", "good") if is_class else np.exp(signal / 4)
    )
    table.loc[::11, "income"] = np.nan
    linear, ways = (
        "logistic_regression" if is_class else "linear_regression",
        {"age": 1, "income": -1},
    )
    kinds = [linear, "gradient_boosting", "random_forest", "extra_trees", "decision_tree"]
    settings = [f"models.{kind}.monotone={{AGE: increasing, income: decreasing}}" for kind in kinds]
    settings += [f"models.{kind}.params.n_estimators=15" for kind in kinds[2:4]]
    settings += [
        f"preprocess.scale={rng.choice(['minmax', 'standard'])}",
        "models.random_forest.bagging=true",
    ]
    if is_class:
        settings += [
            f"data.positive={['bad', 'good'][seed // 2]}",
            f"evaluate.calibrate={['isotonic', 'sigmoid'][seed // 2]}",
        ]
    else:
        variant = ["linear_start: true, extra_trees: true", "loss: gamma"][seed // 2]
        settings += [f"models.gradient_boosting.params={{{variant}}}"]
    made = study(
        table, "y", ",".join(["baseline", *kinds, "gaussian_process", "ensemble"]), settings
    ).run()
    assert next(iter(made.models)) == "gaussian_process" != made.board["best"]
    assert "gaussian_process" not in made.models["ensemble"]["weights"]
    assert made.best["monotone"] == {"age": "increasing", "income": "decreasing"}
    made.refit()
    opened, rows = etabli.Study(made.folder), customers(12, seed + 50)
    for column, sign in ways.items():
        grid = np.linspace(table[column].min() - 20, 1.2 * table[column].max(), 60).round()
        swept = rows.loc[rows.index.repeat(60)].assign(**{column: np.tile(grid, 12)})
        for name in [*kinds, "ensemble", "best"]:
            routes = [
                opened.model(name).predict_table(swept),
                through_onnx(opened, name, swept, tmp_path / "m.onnx"),
            ]
            if is_class:
                positive = made.board["positive"]
                routes = [
                    routes[0][f"probability_{positive}"],
                    routes[1][:, int(positive == "good")],
                ]
            for values in routes:
                steps = sign * np.diff(np.asarray(values, float).reshape(12, 60))
                assert steps.min() >= -1e-6, (name, column)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("models.m={kind: knn, monotone: {age: increasing}}", "knn can't keep a constraint"),
        (
            "models.m={kind: decision_tree, monotone: {plan: increasing}}",
            "not a feature of numbers",
        ),
        ("models.m={kind: decision_tree, monotone: {income: increasing}}", "half is derived from"),
        ("models.m={kind: ensemble, monotone: {age: increasing}}", "no other model has"),
        (
            "models.m={kind: gradient_boosting, params: {loss: mae}, monotone: {age: increasing}}",
            "LightGBM can't",
        ),
        ("models.m={kind: linear_regression, params: {loss: gamma}}", "use tweedie"),
    ],
)
def test_what_could_not_be_kept_is_refused(study, setting, message):
    table = spending().assign(spent=lambda rows: rows.spent - rows.spent.min())
    with pytest.raises(EtabliError, match=message):
        study(
            pd.concat([table, table[table.spent == 0]] * 2),
            "spent",
            "baseline",
            ["data.derive.half=income / 2", setting],
        )


def test_a_gaussian_process_untangles_correlated_columns(study, tmp_path):
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(500, 2))
    table = pd.DataFrame(
        rng.normal(size=(500, 1)) * 5 + hidden @ rng.normal(size=(2, 8))
    ).add_prefix("x")
    table["y"] = np.where((hidden**2).sum(axis=1) > 1.4, "out", "in")
    made = study(
        table,
        "y",
        "gaussian_process,random_forest",
        ["models.random_forest.params.n_estimators=30"],
    ).run()
    scores = {name: entry["test"]["roc_auc"] for name, entry in made.models.items()}
    assert scores["gaussian_process"] > max(0.97, scores["random_forest"] + 0.05)
    opened = etabli.Study(made.folder)
    exported = through_onnx(opened, "gaussian_process", table[:50], tmp_path / "m.onnx")
    assert exported == pytest.approx(opened.model().predict_proba(table[:50]), abs=1e-3)


def test_a_preferred_ensemble_wins_unless_it_is_clearly_worse(study):
    wins = {"false": 0, "true": 0}
    for seed in range(3):
        made = study(
            customers(200, seed), "churn", "logistic_regression,naive_bayes,knn,ensemble"
        ).run()
        for preferred in wins:
            made.set(f"models.ensemble.params.preferred={preferred}").rescore()
            wins[preferred] += made.board["best"] == "ensemble"
    assert wins["true"] == 3 > wins["false"]
