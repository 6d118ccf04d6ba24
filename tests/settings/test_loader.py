import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etabli.core.errors import EtabliError
from etabli.settings.loader import REQUIRED_KEYS, parse_yaml, read_settings
from etabli.study.files.params_file import params_text
from tests.support import customers


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("sede=1", "sede: unknown key. Did you mean 'seed'"),
        ("split.test_sise=0.3", "split.test_sise: unknown key. Did you mean 'test_size'"),
        ("models.knn.parms={}", "models.knn.parms: unknown key. Did you mean 'params'"),
        ("task=clasification", "task: this should be 'classification'"),
        ("preprocess.scale=max", "preprocess.scale: this should be 'minmax', 'standard' or 'none'"),
        ("split.test_size=20", "split.test_size: this should be less than 1"),
        ("data.types={age: float}", "data.types.age: this should be 'number'"),
        ("data.ignore=[aeg]", "data.ignore: there is no column 'aeg'. Did you mean 'age'"),
        ("split.test_size=0.999", "at most one row or group"),
        ("data.types={age: boolean}", "is not a boolean column"),
        ("data.path=../rows.csv", "outside data/raw/"),
        ("data.path=data/raw/row.csv", "There is: data/raw/rows.csv"),
        ("models={}", "at least one model"),
        ("models={1: {kind: knn}}", "1 can't name a model"),
        ("models={a.b: {kind: knn}}", "'a.b' can't name a model"),
        ("models={all: {kind: ensemble}}", "an ensemble needs other models"),
        ("models.knn.kind=random_forrest", "models.knn.kind: .* Did you mean 'random_forest'"),
        ("models.knn.kind=linear_regression", "not a kind of classification model"),
        ("models.knn.kind=no.such.Thing", "can't import no.such.Thing"),
        ("models.knn.kind=os.getcwd", "not a scikit-learn estimator"),
        (
            "models.knn.params.n_neighbours=3",
            "n_neighbours: unknown parameter. Did you mean 'n_neighbors'",
        ),
        ("models.knn.params.weights=far", "models.knn.params: The 'weights' parameter"),
        ("models.knn={kind: mlp, params: {loss: mae}}", "cross_entropy"),
        ("models.knn.search={space: {p: 3}}", "a list of choices, or a range"),
        ("models.knn.search={space: {k: [1]}}", "search.space.k: unknown parameter"),
        ("validation.metric=auc", "validation.metric: .* Did you mean 'roc_auc'"),
        ("evaluate.threshold=2", "evaluate.threshold: write a number from 0 to 1"),
        ("evaluate.threshold=roc_auc", "can't be tuned for 'roc_auc'"),
        ("evaluate.threshold=f_beta", "evaluate.beta"),
        ("evaluate.require=[f1 = 1]", "is not a condition"),
        ("evaluate.require=[rmse < 1]", "no metric 'rmse'"),
        ("evaluate.groups=[regoin]", "Did you mean 'region'"),
    ],
)
def test_a_mistake_is_refused_before_any_training(study, setting, message):
    made = study(customers(60), "churn", "baseline,knn").set(setting)
    with pytest.raises(EtabliError, match=message):
        made.run()
    assert not (made.folder / "models/trained").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seed: 0\n", "", "Add seed"),
        ("seed: 0", "seed: [", "not valid YAML"),
        ("seed: 0", "seed: 0\nseed: 1", "seed"),
    ],
)
def test_a_broken_file(study, old, new, message):
    made = study(customers(60), "churn")
    path = made.folder / "params.yaml"
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(EtabliError, match=message):
        read_settings(made.folder)


def test_yaml_is_read_as_dvc_reads_it():
    assert parse_yaml("[1e-3, No, 010]") == [0.001, "No", 10]


@given(
    st.text()
    | st.sampled_from(["no", "null", "1e3", "1_000", "01", "a: b", "#", "~"])
    | st.floats(allow_nan=False)
)
def test_any_value_survives_being_written_to_params(value):
    from dvc.utils.serialize import parse_yaml as as_dvc_reads

    params = {"data": {"positive": value, "ignore": [value]}}
    assert (
        parse_yaml(params_text(params))
        == as_dvc_reads(params_text(params), "params.yaml")
        == params
    )


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("data: {path: data/raw/a.csv, missing: [1900-01-01]}", 'data.missing: .*"1900-01-01"'),
        ("data: {path: data/raw/a.csv, types: {2024-01-31: number}}", 'quotes: "2024-01-31"'),
        ("data: {path: data/raw/a.csv, types: {zip: text, 2024: number}}", 'quotes: "2024"'),
        (
            "data: {path: data/raw/a.csv, missing: ['1900-01-01'], types: {1: text, 2.5: text}}",
            None,
        ),
    ],
)
def test_what_dvc_would_fail_on_is_refused_with_what_to_quote(tmp_path, written, message):
    rest = dict.fromkeys(set(REQUIRED_KEYS) - {"data"}, "{}")
    rest |= {"seed": "0", "task": "regression", "models": "{a: {kind: knn}}"}
    (tmp_path / "params.yaml").write_text("\n".join([written, *map(": ".join, rest.items())]))
    with pytest.raises(EtabliError, match=message) if message else contextlib.nullcontext():
        assert read_settings(tmp_path).data.missing == ["1900-01-01"]


@pytest.mark.slow
def test_init_quotes_keys_of_mixed_types_and_they_still_name_their_classes(study):
    table = customers().replace({"churn": {"yes": "1", "no": "none"}})
    recalls = [
        study(
            table,
            "churn",
            "logistic_regression",
            [f"models.logistic_regression.params.class_weight={weights}"],
        )
        .run()
        .best["validation"]["recall"]
        for weights in ("{none: 1, 1: 1}", "{none: 1, 1: 20}")
    ]
    assert recalls[1] > recalls[0] + 0.1
