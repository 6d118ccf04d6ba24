"""Generators of rows and of small images."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import etabli
from etabli.core.errors import EtabliError
from etabli.data.encoders.codec import Codec
from tests.support import Study, cli, customers, stripes

SMALL = "models.gan.params={steps: 250, hidden: [64, 64], batch_size: 128}"


@pytest.fixture(scope="module")
def table():
    table = customers(1500)
    rng = np.random.default_rng(1)
    table.insert(0, "customer_id", np.arange(len(table)) + 5000)
    return table.assign(
        code=rng.choice(["007", "010", "999"], len(table), p=[0.9, 0.08, 0.02]),
        debt=np.where(rng.random(len(table)) < 0.1, np.nan, 100 * rng.poisson(0.3, len(table))),
        since=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=len(table)), "D"),
    )


@pytest.fixture(scope="module")
def made(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return Study(folder, table, "churn", settings=[SMALL], task="generation").run()


def test_identity_is_the_most_useful_the_least_private_and_never_the_best(made):
    real, gan = (made.models[name]["test"] for name in ("identity", "gan"))
    assert made.board["best"] == "gan"
    assert real["utility"] > gan["utility"] > 0.5
    assert (real["copied_share"], real["membership_auc"]) == (1, 1)
    assert gan["copied_share"] < 0.01 and gan["membership_auc"] < 0.6 and gan["detection_auc"] < 0.8


def test_a_sample_has_the_users_columns_types_categories_and_ranges(made, table):
    cli("sample", 2000, "-o", "drawn.csv", cwd=made.folder)
    drawn = pd.read_csv(made.folder / "drawn.csv", dtype={"code": "str"}, parse_dates=["since"])
    assert list(drawn) == list(table) and len(drawn) == drawn.customer_id.nunique() == 2000
    for name in ("plan", "code", "churn"):
        shares = drawn[name].value_counts(normalize=True).to_dict()
        assert shares == pytest.approx(table[name].value_counts(normalize=True).to_dict(), abs=0.06)
    for name in ("age", "income", "debt", "since"):
        assert drawn[name].dropna().between(table[name].min(), table[name].max()).all()
    assert drawn.age.dtype == int and (drawn.since.dt.hour == 0).all()
    assert drawn.debt.isna().mean() == pytest.approx(0.1, abs=0.04)


@pytest.mark.slow
def test_the_seed_decides_the_rows_here_and_in_mlflow(made):
    model, run = etabli.load(made.folder), made.logged()["gan"]
    assert model.sample(5, 1).equals(
        made.loaded(run).predict(pd.DataFrame({"count": [5], "seed": [1]}))
    )
    assert not model.sample(5, 1).equals(model.sample(5, 2))
    assert {"generator_loss_curve", "discriminator_loss_curve", "test_utility"} <= set(
        run.data.metrics
    )
    assert (made.folder / "metrics/figures/gan/marginals.png").exists()
    with pytest.raises(EtabliError, match="etabli sample"):
        model.predict(customers(3))


@pytest.mark.slow
def test_images_are_drawn_as_png_files_and_overwrite_nothing(study, tmp_path):
    x, y = stripes(90, side=6)
    np.savez(tmp_path / "a.npz", x=x, y=y)
    quick = [SMALL, "models.gan.params.steps=20"]
    made = study(tmp_path / "a.npz", settings=quick, task="generation").run().draw()
    assert (made.folder / "metrics/figures/gan/samples.png").exists()
    etabli.load(made.folder).sample_to(12, tmp_path / "drawn", 0)
    assert [Image.open(file).size for file in (tmp_path / "drawn").iterdir()] == [(6, 6)] * 12
    with pytest.raises(EtabliError, match="new or empty folder"):
        etabli.load(made.folder).sample_to(12, tmp_path / "drawn", 0)


@settings(max_examples=60)
@given(st.lists(st.none() | st.integers(-50, 50) | st.integers(0, 10**9), min_size=1, max_size=120))
def test_whole_numbers_come_back_whole_within_their_range_and_gaps_as_gaps(values):
    rows = pd.DataFrame({"a": values}, dtype=float)
    codec = Codec({"a": "number"}).fit(rows)
    back = codec.decode(codec.transform(rows), np.random.default_rng(0)).a
    assert back.isna().equals(rows.a.isna())
    assert (
        back.dropna().between(rows.a.min(), rows.a.max()).all() and (back.dropna() % 1 == 0).all()
    )
