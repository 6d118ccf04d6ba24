"""A streamed study learns from every row, and scores as the same study does in memory."""

import duckdb
import numpy as np
import pandas as pd
import pyarrow
import pytest

import etabli
from etabli.core.errors import EtabliError
from etabli.data.audit import sampling
from etabli.data.streaming import sizes
from etabli.engine.reference import Reference
from etabli.study.child_process import in_this_process
from tests.support import customers, hashes, spending, visits

pytestmark = pytest.mark.slow

STREAMED = ["data.streaming=true", "data.limits.sample_rows=500"]
HOLDOUT, NETWORK = "validation.holdout=0.1", "models.mlp.params={hidden: [8], epochs: 6}"


def both(study, rows, target, kinds, settings=()):
    return (
        study(rows, target, kinds, [HOLDOUT, *more, *settings]).run() for more in (STREAMED, [])
    )


def assert_scored_alike(streamed, usual, metric, tolerance):
    assert streamed.rows("test_labels").index.equals(usual.rows("test_labels").index)
    assert streamed.board["rows"] == usual.board["rows"]
    for name, entry in usual.models.items():
        ours = streamed.models[name]
        assert "sampled_rows" not in ours
        assert ours["test"][metric] == pytest.approx(entry["test"][metric], abs=tolerance), name


@pytest.mark.parametrize("split", ["split.method=hash", "split.group=family", "split.time=day"])
def test_classes_under_each_split(study, split):
    rows = customers(8_000).assign(family=np.arange(8_000) // 2, day=np.arange(8_000) // 10)
    spare = [name for name in ("family", "day") if name not in split]
    kinds = "baseline,logistic_regression,gradient_boosting,mlp,ensemble"
    settings = [split, NETWORK, f"data.ignore={spare}", "evaluate.groups=[region]"]
    streamed, usual = both(study, rows, "churn", kinds, settings)
    assert_scored_alike(streamed, usual, "roc_auc", 0.01)
    ours, theirs = (made.models["logistic_regression"] for made in (streamed, usual))
    assert np.sum(ours["confusion"]["counts"]) == usual.board["rows"]["test"]
    widths = [np.ptp(entry["interval"]["roc_auc"]) for entry in (ours, theirs)]
    assert 0.6 < widths[0] / widths[1] < (3.5 if "time" in split else 1.5)
    with in_this_process():
        assert (
            len(etabli.Study(streamed.draw().folder).predictions()) == usual.board["rows"]["test"]
        )


@pytest.mark.parametrize(
    ("target", "kind", "settings"),
    [
        ("plan", "logistic_regression", ["data.weight=w"]),
        ("churn", "logistic_regression", ["models.logistic_regression.monotone={age: decreasing}"]),
        ("visits", "linear_regression", ["data.exposure=w"]),
        ("income", "linear_regression", ["models.linear_regression.params.loss=gamma"]),
        ("age", "linear_regression", []),
    ],
)
def test_a_linear_model_is_the_one_of_every_row(study, target, kind, settings):
    rows, rng = customers(6_000), np.random.default_rng(0)
    rows = rows.assign(w=rng.integers(1, 4, len(rows)), income=rows.income.abs() + 1)
    rows["visits"] = rng.poisson(rows.w * rows.age / 30)
    made = list(both(study, rows, target, kind, settings))
    ours, theirs = (
        etabli.load(one.folder).stored.outputs(made[1].rows("train")[:300]) for one in made
    )
    # A fit to the sample of 500 rows would be off by over a twentieth of this.
    assert np.abs(ours - theirs).mean() < 0.01 * np.abs(theirs).mean()


def test_what_only_a_few_rows_show_is_learned(study):
    rows = spending(8_000).assign(flag="no")
    rows.loc[4_000:4_011, "flag"], rows.loc[4_000:4_011, "spent"] = "rare", 900_000
    rows.loc[5_000:5_005, "income"] = 9_000
    settings = [HOLDOUT, "data.streaming=true", "data.limits.sample_rows=100", "deploy.refit=true"]
    made = study(rows, "spent", "linear_regression,gradient_boosting", settings).run().refit()
    model = etabli.load(made.folder)
    assert model.refit_rows == 8_000 and model.plan.ranges["income"][1] == 9_000
    assert model.predict_table(rows[4_000:4_001], interval=0.9).prediction.item() > 700_000


def test_a_linear_model_learns_a_class_that_its_sample_lacks(study):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 3))).add_prefix("x")
    risk = rows.x0 + rows.x1 + np.random.default_rng(1).normal(size=len(rows))
    rows["y"] = np.where(risk.rank(ascending=False) <= 25, "yes", "no")
    made = both(study, rows, "y", "logistic_regression", ["data.limits.sample_rows=100"])
    assert_scored_alike(*made, "log_loss", 2e-4)


@pytest.mark.parametrize("split", ["split.method=hash", "split.group=family"])
def test_a_few_outliers_widen_the_interval_and_are_audited_as_in_memory(study, monkeypatch, split):
    monkeypatch.setattr(sampling, "FEWEST_ROWS", 0)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=30_000), "family": np.arange(30_000) // 2})
    rows["y"] = (50 + rows.x + rng.normal(size=len(rows))).mask(rows.index % 600 == 7, 9999)
    rows = rows if "group" in split else rows.drop(columns="family")
    streamed, usual = both(study, rows, "y", "linear_regression", [split])
    ours, theirs = (made.models["linear_regression"]["interval"] for made in (streamed, usual))
    for metric in ("rmse", "mae"):
        assert np.ptp(ours[metric]) == pytest.approx(np.ptp(theirs[metric]), rel=0.25), metric
    assert streamed.flagged("placeholder") == usual.flagged("placeholder") == ["y"]


def test_the_monitor_knows_every_category_and_gap_of_training(study):
    rows = customers(6_000).dropna()
    rows.loc[rows.index[::1_000], ["region", "age"]] = "rare", np.nan
    made = study(rows, "churn", "baseline", [HOLDOUT, *STREAMED[:1], "data.limits.sample_rows=100"])
    columns = Reference.load(made.run().folder).columns
    assert "rare" in columns["region"].labels and columns["age"].missing


def test_a_kind_that_cannot_stream_learns_from_a_sample_and_says_so(study):
    rows = customers(3_000).assign(shop=[f"s{n % 200}" for n in range(3_000)])
    made = study(
        rows, "churn", "knn,random_forest,gradient_boosting", [*STREAMED, "models.knn.max_rows=700"]
    )
    made.set("models.gradient_boosting.search={trials: 2}").run()
    assert made.settings.models["gradient_boosting"].encoding == ["target"]
    sampled = {name: entry.get("sampled_rows") for name, entry in made.models.items()}
    assert sampled == {"knn": 700, "random_forest": 500, "gradient_boosting": None}
    assert "knn learned from a sample of 700 of the 2,400 training rows" in str(
        made.board["warnings"]
    )


def test_the_bytes_do_not_depend_on_the_jobs(study):
    kinds, results = "logistic_regression,gradient_boosting,mlp,ensemble", []
    for jobs in (1, 2):
        made = study(
            customers(5_000), "churn", kinds, [*STREAMED, NETWORK, f"compute.jobs={jobs}"]
        ).run()
        results.append([hashes(made.folder / part) for part in ("data", "models", "metrics")])
    assert results[0] == results[1]


def test_the_audit_finds_related_rows_that_a_plain_sample_would_part(study, monkeypatch):
    monkeypatch.setattr(sampling, "FEWEST_ROWS", 0)
    rows = visits(10_000).sample(frac=1, random_state=0)
    made = study(rows, "state", "baseline", ["data.streaming=true", "data.limits.sample_rows=2000"])
    assert made.prepare().flagged("repeated_entity") == ["patient"]
    assert "The audit looks at a sample of" in str(made.audit["notes"])


def test_init_streams_what_does_not_fit_and_a_run_without_the_setting_names_it(study, monkeypatch):
    monkeypatch.setattr(sizes, "BYTES_OF_A_CELL", sizes.find_memory_limit() / 10_000)
    made = study(customers(3_000), "churn")
    assert made.settings.data.streaming and len(made.settings.models) >= 4
    assert "Wrote data.streaming" in str(made.explanation) and "of disk" in str(made.explanation)
    with pytest.raises(
        EtabliError, match=r"about 3,001 rows needs at least .* Set data\.streaming"
    ):
        made.set("data.streaming=false").prepare()


def test_tables_of_other_libraries_are_taken_wherever_a_dataframe_is(tmp_path):
    import polars

    rows, settings = customers(), {"validation.folds": 2, "compute.jobs": 1}
    with in_this_process():
        study = etabli.init(
            tmp_path / "s", polars.from_pandas(rows), "churn", models="knn", settings=settings
        )
    study.run()
    expected, new = study.predict(rows), customers(300, 1)
    for convert in (pyarrow.table, polars.from_pandas, duckdb.from_df):
        pd.testing.assert_frame_equal(study.predict(convert(rows)), expected)
        assert list(study.model().predict(convert(rows))) == list(expected.prediction)
    assert study.monitor(duckdb.from_df(new))["rows"] == 300
