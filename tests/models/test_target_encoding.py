"""A model's own encoding says what many labels or words say, and tells no row its own target."""

import numpy as np
import pandas as pd
import pytest

import etabli
from etabli.data.encoders.tailored import TailoredEncoder
from etabli.data.encoders.target_means import Answers
from etabli.prediction.export.onnx_file import export_onnx

KIND, FEW = "gradient_boosting", "validation.folds=2"


def shops(rows=1_500):
    rng = np.random.default_rng(0)
    shop, size = rng.integers(150, size=rows), rng.normal(size=rows)
    sales = rng.normal(size=150)[shop] + size / 2 + rng.normal(0, 0.2, rows)
    return pd.DataFrame({"town": [f"t{one}" for one in shop], "size": size, "sales": sales})


def fitted(values, type_="category"):
    rows = pd.DataFrame({"x": [f"label {number % 6}" for number in range(60)]}, dtype="str")
    encoder = TailoredEncoder({"x": type_})
    encoder.encoding = ["target"]
    own = encoder.fit_on(rows, Answers(["y"], values[:, None], np.arange(60) % 5))
    return encoder.transform(own)[:, -1], encoder.transform(rows)[:, -1]


def test_a_label_gets_its_mean_drawn_toward_that_of_all():
    values = np.where(np.arange(60) % 6 == 0, 5.0, -1.0)
    own, later = fitted(values)
    assert later[:2] == pytest.approx([50 / 20, -10 / 20]) and own[0] == pytest.approx(40 / 18)


@pytest.mark.parametrize("type_", ["category", "text"])
def test_a_training_rows_target_is_not_in_its_own_features(type_):
    values = np.random.default_rng(0).normal(size=60)
    (own, later), (own_then, later_then) = (
        fitted(values + shift * (np.arange(60) == 7), type_) for shift in (0, 100)
    )
    assert own[7] == own_then[7] and later_then[7] > later[7] + 1


@pytest.mark.slow
def test_init_writes_it_for_many_labels_and_it_is_learned_and_exported(study, tmp_path):
    made = study(shops(), "sales", KIND, [FEW, f"models.plain.kind={KIND}"]).run()
    assert made.models[KIND]["test"]["r2"] > 0.85 > 0.6 > made.models["plain"]["test"]["r2"]
    model = etabli.load(made.folder, KIND)
    assert "on 300 of 300" in export_onnx(model, tmp_path / "model.onnx")
    with pytest.warns(UserWarning, match="not seen in training"):
        assert abs(model.predict(pd.DataFrame({"town": ["new"], "size": [0]}))[0]) < 0.6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "more"),
    [
        (["sales", "size"], []),
        ("high", ["models.mlp.fairness={group: side, method: thresholds}"]),
        (
            "sales",
            [
                "preprocess.steps=[copy.copy]",
                "models.line={kind: linear_regression, encoding: target}",
            ],
        ),
    ],
)
def test_it_goes_with_text_several_targets_fairness_and_steps(study, target, more):
    rows = shops(400).assign(side=["a", "b"] * 200)
    rows["note"] = [
        f"a {'good' if one > 0 else 'poor'} week {n}" for n, one in enumerate(rows.sales)
    ]
    rows["high"] = rows.sales > 0
    made = study(rows, target, "mlp,extra_trees", [FEW, *more]).run().draw()
    assert (made.folder / "params.yaml").read_text().count("encoding: target") >= 2
    answers = etabli.load(made.folder).explain(rows[:2])
    assert answers.filter(like="contribution_note").notna().to_numpy().any()
