"""What the engine gives to the families that are not supervised tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import calinski_harabasz_score, mean_absolute_percentage_error, recall_score

import etabli
from etabli.core.errors import EtabliError
from etabli.prediction.comparing.contest import Contender
from etabli.prediction.comparing.verdict import compare_models
from etabli.prediction.opening import open_model
from etabli.settings.loader import read_params
from etabli.settings.sections import ReadOptions
from etabli.study.child_process import in_this_process
from etabli.tracking.model_registry import promote
from tests.graphs import graph_folder, shapes
from tests.series import shop_study, shops
from tests.support import customers

LINEAR = "linear_regression"


def own_metric(function, more=""):
    return f"evaluate.metrics.own={{function: sklearn.metrics.{function.__name__}{more}}}"


@pytest.mark.slow
def test_a_forecast_is_ranked_by_the_users_metric_with_row_weights(study):
    rows = shops(3, 70).assign(w=lambda rows: 1 + 4 * rows.promotion)
    settings = own_metric(mean_absolute_percentage_error, ", higher_is_better: false")
    settings = settings, "validation.metric=own", "data.weight=w"
    made = shop_study(study, rows, f"baseline,{LINEAR}", *settings).run()
    scored = etabli.Study(made.folder).predictions("test")
    weights = rows.groupby("shop").w.tail(7)
    assert made.board["metric"] == "own" and made.board["best"] == LINEAR
    assert made.best["test"]["own"] == pytest.approx(
        mean_absolute_percentage_error(scored.actual, scored.prediction, sample_weight=weights)
    )
    errors = (scored.actual - scored.prediction).abs()
    assert made.best["test"]["mae"] == pytest.approx(np.average(errors, weights=weights))


@pytest.mark.slow
def test_a_forecaster_does_not_learn_from_rows_of_no_weight(study):
    """A promotion doubles the sales in the rows that count, and halves them in the others."""
    rows = shops(4, 70)
    counts = rows.shop.isin(["s0", "s1"])
    rows["sales"] *= np.where(rows.promotion == 0, 1, np.where(counts, 4 / 3, 1 / 3))
    rows["region"] = "north"

    def error(weights):
        made = shop_study(study, rows.assign(w=weights), LINEAR, "data.weight=w").run()
        scored = etabli.Study(made.folder).predictions("test").query("shop < 's2'")
        return (scored.actual - scored.prediction).abs().mean()

    assert error(counts * 1) < error(1) / 2


@pytest.mark.slow
def test_forecasters_are_compared_and_promoted_if_better(study):
    rows = shops(8, 84)
    is_new = rows.groupby("shop").cumcount() >= 70
    made = shop_study(study, rows[~is_new], f"baseline,{LINEAR}").run()
    made.logged()
    with in_this_process():
        on_test = etabli.Study(made.folder).compare(LINEAR, "baseline")
        later = etabli.Study(made.folder).compare(LINEAR, "baseline", rows[is_new])
    assert on_test["a"] == pytest.approx(made.best["test"]["mase"]) and on_test["rows"] == 56
    assert on_test["b"] == pytest.approx(made.models["baseline"]["test"]["mase"])
    assert (later["rows"], later["verdict"]) == (112, "better")

    settings = read_params(made.folder)
    assert "is version 1" in promote(settings, "baseline")
    assert "is version 2" in promote(settings, LINEAR, if_better=True)
    with pytest.raises(EtabliError, match="worse"):
        promote(settings, "baseline", if_better=True)


@pytest.mark.slow
def test_a_refitted_champion_is_compared_only_from_origins_after_its_last_day(study):
    rows = shops(8, 84)
    day = rows.groupby("shop").cumcount()
    old = shop_study(study, rows[day < 80], "baseline").run().refit()
    new = shop_study(study, rows, LINEAR).run()
    sides = (Contender.of(etabli.load(made.folder), "a model") for made in (new, old))
    result = compare_models(*sides, read_params(new.folder), None, ReadOptions())
    assert (result["rows"], result["learned_rows"]) == (8 * 4, 8 * 3)
    forecast = etabli.load(new.folder).forecast(4, history=rows[day < 80])
    errors = np.abs(forecast.prediction.to_numpy() - rows.sales[day >= 80]).to_numpy().reshape(8, 4)
    values = rows.sales[day < 80].to_numpy().reshape(8, 80)
    scales = np.abs(values[:, 7:] - values[:, :-7]).mean(axis=1)
    assert result["a"] == pytest.approx((errors.mean(axis=1) / scales).mean())


def test_an_anomaly_score_is_explained_by_the_column_that_is_odd(study):
    rows = customers(200).drop(columns="churn")
    made = study(rows, None, "lof", task="anomaly").run()
    odd = rows[:2].assign(income=[20_000, 3_000], age=[45, 300])
    explained = etabli.Study(made.folder).explain(odd)
    shares = explained.filter(like="contribution_")
    assert shares.idxmax(axis=1).tolist() == ["contribution_income", "contribution_age"]
    np.testing.assert_allclose(explained.base + shares.sum(axis=1), explained.score, atol=1e-6)


@pytest.mark.slow
def test_clusters_are_ranked_by_the_users_metric_and_keep_their_numbers_in_a_refit(study):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(150, 2)) + 9 * (np.arange(150) % 3)[:, None]).add_prefix(
        "x"
    )
    settings = [own_metric(calinski_harabasz_score), "validation.metric=own"]
    settings += [f"models.k{n}={{kind: kmeans, params: {{n_clusters: {n}}}}}" for n in (2, 3)]
    made = study(
        rows, None, "kmeans", [*settings, "models.kmeans.params.n_clusters=6"], None, "clustering"
    )
    assert made.run().board["best"] == "k3"
    before = etabli.load(made.folder)
    test = made.rows("test_features")
    encoded = before._model.encoder.transform(test)
    assert made.best["test"]["own"] == pytest.approx(
        calinski_harabasz_score(encoded, before.predict(test))
    )
    after = etabli.load(made.refit().folder)
    assert after.refit_rows == 150 and (after.predict(rows) == before.predict(rows)).all()


@pytest.mark.slow
def test_a_detector_is_scored_by_the_users_metric_and_refitted(study):
    rows = customers(200).drop(columns="churn").assign(fraud=np.arange(200) % 10 == 0)
    rows.loc[rows.fraud, "income"] *= np.linspace(4, 9, 20)
    settings = [own_metric(recall_score), "evaluate.contamination=0.1"]
    made = study(rows, "fraud", "isolation_forest", settings, task="anomaly").run()
    assert made.best["test"]["own"] == pytest.approx(made.best["test"]["recall"])
    assert made.best["test"]["own"] > 0
    after, before = etabli.load(made.refit().folder), open_model(made.folder, refit=False)
    scores = [model.predict_table(rows).score for model in (before, after)]
    assert after.refit_rows == 200 and not np.allclose(*scores) and scores[0].corr(scores[1]) > 0.9
    with pytest.raises(EtabliError, match="uses the labels"):
        made.set("validation.metric=own").run()


@pytest.mark.slow
def test_a_set_of_graphs_is_explained_and_monitored(study, tmp_path):
    made = study(graph_folder(tmp_path / "old", shapes(80)), None, "logistic_regression").run()
    alike = graph_folder(tmp_path / "alike", shapes(60, 1))
    explained = etabli.Study(made.folder).explain(alike)
    np.testing.assert_allclose(
        explained.base + explained.contribution_graph, explained.score, atol=1e-6
    )
    small = [(graph.subgraph(range(3)), label) for graph, label in shapes(60, 2)]
    with in_this_process():
        usual = etabli.Study(made.draw().folder).monitor(alike)
        moved = etabli.Study(made.folder).monitor(graph_folder(tmp_path / "small", small))
    assert (usual["drifted"], moved["drifted"]) == ([], ["graph"]) and usual["scores"]
