"""DP-SGD spends what it says, from a secret, and what leaves the study holds no row."""

import os
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from opacus.accountants import create_accountant

import etabli
from etabli.core import privacy_key
from etabli.core.errors import EtabliError
from etabli.estimators import PrivateClassifier
from etabli.prediction.export.folder import export_folder
from etabli.prediction.export.onnx_file import export_onnx
from etabli.prediction.export.onnx_spellings import label_pattern
from etabli.settings.loader import parse_yaml, read_params
from etabli.study.running.check import check_study
from etabli.tracking.model_registry import promote
from pipeline.stages.train import train
from tests.support import Study, customers, hashes, spending

LINE, RARE, RICHEST = "logistic_regression", "zanzibar", 7654.321
DOMAINS = (
    "bounds: {age: [18, 80], income: [0, 6000]}, "
    "categories: {plan: [basic, plus, été], region: [north, south, east]}"
)
PRIVATE = [f"models.{LINE}.privacy={{epsilon: 1, steps: 60, {DOMAINS}}}", "validation.folds=2"]


def patients(rows=1_500):
    table = customers(rows)
    table.loc[:3, ["plan", "income"]] = RARE, RICHEST
    return table


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    settings = [
        *PRIVATE,
        "evaluate.threshold=f1",
    ]
    settings += ["data.derive.is_plus=plan = 'plus'"]
    return Study(tmp_path_factory.mktemp("s"), patients(), "churn", LINE, settings).run()


def test_it_learns_and_spends_what_the_accountant_says(made):
    spent = made.best["privacy"]
    accountant = create_accountant(spent["accountant"])
    for _ in range(60):
        accountant.step(noise_multiplier=spent["noise_multiplier"], sample_rate=0.1)
    assert 0.99 < spent["epsilon"] == accountant.get_epsilon(1e-5) <= 1
    assert spent["delta"] == 1e-5
    assert made.best["test"]["roc_auc"] > 0.8 and made.best["threshold"] == 0.5
    assert len(list((made.folder / "models/trained" / LINE).glob("*.pkl"))) == 1


@pytest.mark.slow
def test_what_is_logged_promoted_and_exported_holds_no_row_and_no_secret(made):
    run = made.logged()[LINE]
    assert run.data.metrics["epsilon"] == made.best["privacy"]["epsilon"]
    model, rows = etabli.load(made.folder), customers(20, 1)
    promote(read_params(made.folder), None)
    export_folder(model, made.folder / "exported")
    pd.testing.assert_frame_equal(made.loaded(run).predict(rows), model.predict_table(rows))
    files = [*(made.folder / "mlruns").rglob("*"), *(made.folder / "exported").rglob("*")]
    files = [one for one in files if one.is_file() and one.suffix != ".py"]
    assert not [one for one in files if one.suffix in (".npz", ".csv", ".parquet", ".html", ".png")]
    secret, digest = os.environ[privacy_key.VARIABLE], "inputs_sha256"
    telling = [text.encode() for text in (RARE, str(RICHEST), secret, digest, 'conformal": {')]
    telling += [np.float64(RICHEST).byteswap().tobytes(), np.float64(RICHEST).tobytes()]
    assert len(files) > 10
    assert [(file, one) for file in files for one in telling if one in file.read_bytes()] == []
    with pytest.raises(EtabliError, match="a private model has none"):
        model.predict_table(rows, interval=0.9)


@pytest.mark.slow
def test_wrong_bounds_are_named_and_onnx_knows_no_rare_label(study):
    stated = ["bounds={age: [0, 50], income: [0, 9000]}", "categories.region=[North, Sud]"]
    settings = [*PRIVATE, *(f"models.{LINE}.privacy.{one}" for one in stated)]
    made = study(patients(), "churn", LINE, settings).run()
    assert re.findall(r"rows have a (\w+) outside", str(made.board["warnings"])) == [
        "age",
        "region",
    ]
    assert "300 of 300" in export_onnx(etabli.load(made.folder), made.folder / "m.onnx")
    content = (made.folder / "m.onnx").read_bytes()
    known, rare = (label_pattern(label, True).encode() for label in ("basic", RARE))
    assert known in content and rare not in content


@pytest.mark.slow
def test_the_noise_repeats_only_with_the_studys_own_secret(study, monkeypatch):
    monkeypatch.delenv(privacy_key.VARIABLE)
    first, second = (study(customers(), "churn", LINE, PRIVATE).run() for _ in range(2))
    before = hashes(first.folder / "models")
    assert hashes(first.run(train).folder / "models") == before != hashes(second.folder / "models")
    assert (first.folder / ".private/.gitignore").read_text() == "*\n"
    key = (first.folder / ".private/key").read_text()
    (second.folder / ".private/key").unlink()
    (second.folder / "dvc.yaml").write_text("stages: {}")
    (second.folder / ".dvcignore").touch()
    with pytest.raises(EtabliError, match="ETABLI_PRIVACY_KEY"):
        check_study(second.folder, 0)
    monkeypatch.setenv(privacy_key.VARIABLE, key)
    assert hashes(second.run().folder / "models") == before
    monkeypatch.setenv(privacy_key.VARIABLE, "1234")
    with pytest.raises(EtabliError, match="could be guessed"):
        second.run(train)


@pytest.mark.slow
def test_other_rows_get_other_noise_and_one_row_can_only_do_so_much():
    X, y = np.zeros((200, 30)), np.arange(200) % 2
    edited = X.copy()
    edited[0, 0] = 1e9

    def slopes(rows):
        model = PrivateClassifier(steps=20, secret="s", random_state=0).fit(rows, y)
        assert pickle.loads(pickle.dumps(model)).secret is None
        (first, *_), _ = model.layers()
        return first

    assert abs(np.corrcoef(slopes(X).ravel(), slopes(edited).ravel())[0, 1]) < 0.5
    assert np.abs(slopes(edited)).max() < 10


@pytest.mark.slow
def test_a_network_that_memorises_500_rows_no_longer_gives_them_away(study):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2_500, 30))).add_prefix("x")
    table["y"] = (table.x0 + rng.normal(0, 1.5, len(table)) > 0).astype(int)
    params = "{hidden: [128], epochs: 100, validation_fraction: 0, dropout: 0}"
    settings = [
        f"models.{name}={{kind: mlp, params: {params}, bagging: false}}" for name in ("mlp", "dp")
    ]
    settings += ["models.dp.privacy.epsilon=1", "validation.folds=2"]
    settings += [f"models.dp.privacy.bounds.x{n}=[-4, 4]" for n in range(30)]
    made = study(table[:500], "y", "mlp,ensemble", settings, test=table[500:]).run()
    plain, private = (made.models[name]["test"] for name in ("mlp", "dp"))
    assert plain["membership_auc"] > 0.6 and private["membership_auc"] < 0.55
    assert "privacy" not in made.models["ensemble"]
    assert any("ensemble is not private" in one for one in made.board["warnings"])


@pytest.mark.slow
def test_a_number_is_learned_within_its_bounds_beside_dates_and_tags(study):
    table = spending(2_000).assign(
        day=pd.date_range("2020-01-01", periods=2_000), ticks=["a;b", "b", "c;a", "b;c;a"] * 500
    )
    privacy = f"{{epsilon: 3, steps: 100, {DOMAINS}}}"
    settings = [
        f"models.mlp={{kind: mlp, params: {{hidden: [8]}}, privacy: {privacy}}}",
        PRIVATE[1],
        "models.mlp.privacy.bounds.spent=[2.0e+5, 4.0e+5]",
        "models.mlp.privacy.bounds.day=['2019-01-01', '2030-01-01']",
        "models.mlp.privacy.categories.ticks=[a, b, c]",
    ]
    made = study(table, "spent", "mlp", settings).run()
    assert made.best["test"]["r2"] > 0.7


def test_unstated_bounds_are_refused_with_lines_to_fill_in_that_quote_no_row(study):
    table = patients().rename(columns={"income": "net income"})
    table.loc[:2, "churn"] = "deceased"
    settings = [f"models.{LINE}.privacy={{epsilon: 1, bounds: {{age: [18, 80]}}}}"]
    made = study(table, "churn", LINE, settings)
    with pytest.raises(EtabliError, match="ε would not cover them") as refusal:
        made.run()
    lines = str(refusal.value).partition("\n")[2]
    assert lines in made.explanation[-1]
    assert parse_yaml(lines) == {
        "bounds": {"net income": ["LOWEST", "HIGHEST"]},
        "categories": {name: ["FIRST", "SECOND"] for name in ("plan", "region", "churn")},
    }


def test_a_small_epsilon_trains():
    X = np.random.default_rng(0).random((200, 2))
    model = PrivateClassifier(epsilon=0.1, steps=20, secret="s").fit(X, X[:, 0] > 0.5)
    assert 0.099 < model.epsilon_ <= 0.1


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (f"models.{LINE}.kind=knn", "trains logistic_regression or mlp, and not knn"),
        ("data.types={plan: text}", "would keep pieces of plan"),
        (f"models.{LINE}.privacy.delta=0.01", "could be given away whole"),
        (f"models.{LINE}.privacy.bounds={{age: [9, 1]}}", "are not a valid range"),
        (f"models.{LINE}.privacy.bounds={{plan: [0, 1]}}", "Give it categories"),
    ],
)
def test_what_epsilon_would_not_cover_is_refused(study, more, words):
    with pytest.raises(EtabliError, match=words):
        study(customers(), "churn", LINE, [*PRIVATE, more])
