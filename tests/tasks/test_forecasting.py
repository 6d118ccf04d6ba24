import numpy as np
import pandas as pd
import pytest

import etabli
from etabli.core.errors import EtabliError
from etabli.data.series.panel import Panel
from etabli.estimators import BoostingForecaster, ETSForecaster, LinearForecaster
from tests.series import QUICK, one_series, shop_study, shops
from tests.support import Study, hashes, public

TREES = "models.gradient_boosting.params.n_estimators=15"
KINDS = "baseline,theta,linear_regression,gradient_boosting,ensemble"
ROWS = shops(6, 120)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    def study(*given):
        return Study(tmp_path_factory.mktemp("study"), *given)

    return shop_study(study, ROWS, KINDS, TREES, "evaluate.groups=region").run()


def saved(made, part):
    files = sorted(made.folder.glob("models/trained/*/predictions.npz"))
    return np.array([np.load(file)[part] for file in files])


def test_the_scores_are_those_of_their_definitions(made):
    values = ROWS.sales.to_numpy().reshape(6, 120)
    errors = np.abs(values[:, -7:] - values[:, -14:-7])
    each = errors.mean(axis=1) / np.abs(values[:, 7:-7] - values[:, :-14]).mean(axis=1)
    test = made.models["baseline"]["test"]
    assert list(test) == [
        "mase",
        "median_mase",
        "rmse",
        "mae",
        "smape",
        "wape",
        "bias",
        "pinball",
        "coverage",
    ]
    actual = values[:, -7:].sum()
    assert test["wape"] == pytest.approx(errors.sum() / actual)
    assert test["bias"] == pytest.approx(values[:, -14:-7].sum() / actual - 1)
    assert [test["mase"], test["median_mase"]] == pytest.approx([each.mean(), np.median(each)])
    assert test["smape"] == pytest.approx(
        np.mean(200 * errors / (values[:, -7:] + values[:, -14:-7]))
    )
    scored = etabli.Study(made.folder).predictions("test", "baseline")
    assert list(scored) == ["shop", "day", "actual", "prediction", "lower", "upper"]
    assert test["coverage"] == pytest.approx(
        scored.actual.between(scored.lower, scored.upper).mean()
    )
    north = made.models["baseline"]["groups"]["region"]["values"]["north"]
    assert north["mase"] == pytest.approx(each[1::2].mean())
    low, high = made.models["baseline"]["interval"]["mase"]
    assert each.min() <= low < test["mase"] < high <= each.max()
    validated = etabli.Study(made.folder).predictions("validation", "baseline")
    np.testing.assert_allclose(validated.prediction, values[:, -28:-14].ravel())


def test_a_known_column_is_learned_from(made):
    assert made.board["metric"] == "mase" and made.best["test"]["mase"] < 0.5
    assert made.models["theta"]["test"]["mase"] > 1.5 * made.best["test"]["mase"]
    assert made.best["comparison"]["baseline"]["verdict"] == "better than baseline"


@pytest.mark.slow
@pytest.mark.parametrize("origins", ["shared", "each_series"])
def test_nothing_after_an_origin_moves_a_forecast(study, origins):
    """Its series end on different days, and their season is left to be found."""
    rows = shops(4, 80).assign(day=np.tile(np.arange(80), 4), steady=np.repeat([1, 2, 3, 4], 80))
    rows = rows[(rows.day < 80 - 3 * (rows.steady - 1)) & ((rows.day != 72) | (rows.steady > 1))]
    left = (79 if origins == "shared" else rows.groupby("shop").day.transform("max")) - rows.day
    noise = np.random.default_rng(0).normal(0, 900, len(rows)).round()

    def changed_within(steps):
        changed = rows.copy()
        for name in ("sales", "visits", "steady")[: 3 if steps == 7 else 2]:
            changed[name] = changed[name].where(left >= steps, noise)
        made = shop_study(study, changed, KINDS, TREES, "split.time=day", "data.season=7")
        made.set(f"split.origins={origins}")
        return made.set("data.season=null").run() if steps < 14 else made.run()

    before, after = changed_within(0), changed_within(7)
    assert hashes(before.folder / "models") == hashes(after.folder / "models")
    assert before.best["test"]["mase"] < after.best["test"]["mase"] / 5
    earlier = changed_within(14)  # after validation's last origin
    np.testing.assert_array_equal(saved(earlier, "validation"), saved(before, "validation"))
    assert not np.allclose(saved(earlier, "test"), saved(before, "test"))


@pytest.mark.slow
def test_jobs_a_search_and_any_regressor_give_the_same_bytes(study):
    more = ["models.linear_regression.search={trials: 2}"]
    kinds = "baseline,linear_regression,sklearn.tree.DecisionTreeRegressor"
    one, two = (
        shop_study(study, shops(30, 50), kinds, *more, f"compute.jobs={jobs}").run()
        for jobs in (1, 2)
    )
    for folder in ("models", "metrics"):
        assert hashes(one.folder / folder) == hashes(two.folder / folder)
    scores = {name: entry["test"]["mase"] for name, entry in one.models.items()}
    assert scores["DecisionTreeRegressor"] < 0.7 * scores["baseline"]
    with pytest.raises(EtabliError, match="neither a regressor nor"):
        one.set("models.odd={kind: sklearn.cluster.KMeans}").run()


@pytest.mark.parametrize("model", [LinearForecaster(), BoostingForecaster(40), ETSForecaster()])
def test_a_trend_is_followed_at_any_scale_but_never_below_zero(model):
    steps = np.arange(72)
    rising = (50 + 3 * steps) * (1 + 0.2 * np.sin(np.pi * steps / 2))
    whole = [1e-6 * rising, 1e9 * rising, 125 - 2.0 * steps, 60 - 2.0 * steps]
    panel = Panel.of([one[:60] for one in whole], 12, 4)
    small, large, falling, negative = model.fit(panel).predict(panel)
    np.testing.assert_allclose([small * 1e6, large / 1e9], [rising[60:]] * 2, rtol=0.08)
    assert falling.min() == 0 and negative[-1] < -70


@pytest.mark.slow
def test_the_intervals_cover_and_widen_on_random_walks(study):
    walks = np.random.default_rng(0).normal(size=(200, 40)).cumsum(axis=1) - 99
    rows = pd.DataFrame(walks.T * np.geomspace(1, 1e4, 200)).add_prefix("w").rename_axis("step")
    rows = rows.reset_index().melt("step")
    made = study(rows, "value", "baseline", ["split.horizon=9", *QUICK]).run()
    assert made.board["series"]["season"] == 1
    assert all(0.74 < made.best[part]["coverage"] < 0.86 for part in ("validation", "test"))
    widths = etabli.load(made.folder).forecast().eval("upper - lower").to_numpy().reshape(-1, 9)
    assert widths[:, 8] / widths[:, 0] == pytest.approx(3, rel=0.15)


def test_one_series_takes_its_intervals_from_the_origins(study):
    months = pd.period_range("2000-01", periods=120, freq="M").astype(str)
    made = study(
        one_series(months),
        "y",
        "baseline,linear_regression",
        ["split.horizon=6", "validation.folds=8"],
    ).run()
    low, high = made.best["interval"]["mase"]
    assert 0 <= low < made.best["test"]["mase"] < high < made.models["baseline"]["test"]["mase"]
    assert "over 8 origins" in made.board["warnings"][0]
    assert made.best["comparison"]["baseline"]["verdict"] == "better than baseline"


def future(days=7):
    rows = shops(6, 120 + days, seed=1)
    return rows[rows.day > ROWS.day.max()][["shop", "day", "promotion"]].reset_index(drop=True)


def test_a_forecast_goes_on_from_the_last_row_of_the_test(made):
    table = etabli.load(made.folder, "baseline").forecast(future=future())
    assert list(table) == ["shop", "day", "prediction", "lower", "upper", "method"]
    assert list(table.day.astype(str)) == list(future().day)
    assert list(table.prediction) == list(ROWS.groupby("shop").tail(7).sales)
    model = etabli.load(made.folder, "linear_regression")
    plain, promoted = (model.forecast(future=future().assign(promotion=n)) for n in (0, 1))
    assert (promoted.prediction > 1.15 * plain.prediction).all()
    wider = model.forecast(future=future().assign(promotion=0), interval=0.95)
    assert (wider.upper > plain.upper).all() and wider.prediction.equals(plain.prediction)
    with pytest.warns(UserWarning, match="tested 7 steps ahead"):
        longer = model.forecast(20, future=future(20).assign(promotion=0))
    np.testing.assert_allclose(longer.groupby("shop").head(7).prediction, plain.prediction)


def test_a_history_moves_the_origin(made):
    model, train = etabli.load(made.folder), ROWS.groupby("shop").head(113)
    again = model.forecast(history=train.groupby("shop").tail(2))
    scored = etabli.Study(made.folder).predictions("test").drop(columns="actual")
    pd.testing.assert_frame_equal(again.drop(columns="method"), scored.reset_index(drop=True))
    newer = shops(1, 127).tail(7).assign(shop="S0 ")
    table = etabli.load(made.folder, "baseline").forecast(history=newer, future=future(14))
    assert list(table.prediction) == list(newer.sales) and set(table.shop) == {"s0"}
    with pytest.warns(UserWarning, match="lacks 4 values, first after s0 at 2023-05-01"):
        model.forecast(history=newer.tail(3), future=future(14))
    with pytest.warns(UserWarning, match="1 series not in the study: new"):
        assert (
            len(
                model.forecast(
                    2, history=newer.assign(shop="new"), future=future(14)[:14].drop(columns="shop")
                )
            )
            == 2
        )


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({}, "needs 'promotion' for each day from 2023-05-02 to 2023-05-08"),
        ({"future": future().drop(columns="promotion")}, "1 column missing: 'promotion'"),
        ({"future": future().drop(index=9)}, "1 row missing: s1 at 2023-05-04"),
        ({"future": future()[7:]}, "7 rows missing: s0 at 2023-05-02"),
        ({"future": future().replace({"promotion": {1: None}})}, "'promotion' has no value for s"),
        ({"future": future().drop(columns="shop")}, "different rows for .* Add 'shop'"),
        ({"future": future(), "history": future()}, "1 column missing: 'sales'"),
        ({"future": future(), "horizon": 0}, "whole number above 0"),
        ({"future": future(), "interval": 80}, "between 0 and 1"),
    ],
)
def test_what_is_lacking_is_named(made, asked, message):
    with pytest.raises(EtabliError, match=message):
        etabli.load(made.folder).forecast(**asked)


def test_rows_are_for_other_models(made):
    with pytest.raises(EtabliError, match="Use `etabli forecast`"):
        etabli.load(made.folder).predict(ROWS)


@pytest.mark.slow
def test_the_data_may_hold_the_future_and_a_refit_learns_the_test(study):
    rows = pd.concat([ROWS, future()])
    made = shop_study(study, rows, "linear_regression").run()
    before = etabli.load(made.folder).forecast()
    pd.testing.assert_frame_equal(before, etabli.load(made.folder).forecast(future=future()))
    after = etabli.load(made.refit().folder)
    assert after.refit_rows == len(ROWS)
    assert 0 < (after.forecast().prediction / before.prediction - 1).abs().max() < 0.1


@pytest.mark.slow
def test_the_page_draws_the_series(browser, made):
    page = browser.new_page()
    page.goto((made.draw().folder / "metrics/report.html").as_uri())
    assert "forecasts sales 7 days ahead in each of 6 series" in page.inner_text("#opening")
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    drawn = {one.stem for one in (made.folder / "metrics/figures").glob("*.png")}
    assert {"typical_series", "worst_series", "error_by_step"} <= drawn
    worst = pd.read_csv(made.folder / "metrics/listings/series.csv")
    assert worst.test_mase.is_monotonic_decreasing and worst.series[0] in page.inner_text("#series")
    assert worst.test_mase.mean() == pytest.approx(made.best["test"]["mase"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "horizon", "season", "published"),
    [("m4_hourly.csv.gz", 48, 24, 1.193), ("tourism_quarterly.csv.gz", 8, 4, 1.699)],
)
def test_the_baseline_has_its_published_score(study, file, horizon, season, published):
    given = [f"split.horizon={horizon}", "split.origins=each_series", *QUICK]
    made = study(public(file), "value", "baseline", given).run()
    assert made.board["series"]["season"] == season
    assert made.best["test"]["mase"] == pytest.approx(published, abs=5e-4)


@pytest.mark.slow
def test_the_airlines_passengers_with_every_kind(study):
    from etabli.core.hub import commit_of

    pinned = f"models.pretrained.params.revision='{commit_of('amazon/chronos-bolt-tiny')}'"
    kinds = "baseline,ets,theta,arima,linear_regression,gradient_boosting,pretrained,ensemble"
    given = ["split.horizon=12", "validation.folds=3", pinned]
    made = study(public("airline-passengers.csv"), "Passengers", kinds, given).run()
    errors = {name: entry["test"]["rmse"] for name, entry in made.models.items()}
    assert errors.pop("baseline") == pytest.approx(50.7, abs=0.05)
    assert errors[made.board["best"]] < 40 and max(errors.values()) < 50
