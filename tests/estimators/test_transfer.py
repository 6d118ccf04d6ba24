"""Starting from another study's network, from a pretrained model, and from rows with no label."""

import json
import os
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import load_digits

import etabli
from etabli.core import hub
from etabli.core.errors import EtabliError
from etabli.estimators.networks import loop
from etabli.estimators.networks.transfer import TransferClassifier
from tests.support import Study, cli, command, customers, hashes, stripes

SENTENCES = "sentence-transformers/all-MiniLM-L6-v2"


def pictures(folder, count, seed):
    x, y = stripes(count, seed)
    np.savez(folder / f"{seed}.npz", x=x, y=y)
    return folder / f"{seed}.npz"


def with_source(study, data, source, params="", settings=(), target=None):
    made = study(data, target, "baseline", ["validation.folds=2", *settings])
    shutil.copytree(source, made.folder / "custom/source")
    return made.set(
        f"models.transfer={{kind: transfer, params: {{source: custom/source, {params}}}}}"
    )


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    settings = ["validation={holdout: 0.2}", "models.cnn.params={channels: [8, 8], epochs: 8}"]
    return (
        Study(folder / "study", pictures(folder, 300, 1), models="cnn", settings=settings)
        .run()
        .folder
    )


@pytest.mark.parametrize("frozen", ["true", "false"])
def test_another_studys_network_makes_up_for_few_pictures(study, source, tmp_path, frozen):
    data, settings = pictures(tmp_path, 120, 2), ["split.test_size=0.9"]
    made = with_source(study, data, source, f"frozen: {frozen}", settings)
    made.set("models.pixels={kind: logistic_regression}").run()
    scores = {name: entry["test"]["accuracy"] for name, entry in made.models.items()}
    assert scores["transfer"] > max(0.9, scores["pixels"] + 0.05)
    x, y = stripes(30, 3)
    moved = made.folder.rename(tmp_path / "moved")
    assert (etabli.load(moved, "transfer").predict(x) == y).mean() > 0.9


def test_frozen_features_are_computed_once(study, source, tmp_path, monkeypatch):
    through, counts = TransferClassifier._through, []
    counting = lambda self, network, X: counts.append(len(X)) or through(self, network, X)  # noqa: E731
    monkeypatch.setattr(TransferClassifier, "_through", counting)
    with_source(study, pictures(tmp_path, 60, 2), source).set(
        "models.transfer.search={trials: 2}"
    ).run()
    assert sum(counts) == 60


@pytest.mark.slow
def test_the_source_is_a_dependency_and_is_logged_with_the_model(source, tmp_path):
    given = f"models.transfer.params.source={json.dumps(str(source))}"
    data = pictures(tmp_path, 30, 2)
    cli("init", "s", "--data", data, "--models", "transfer", "--set", given, cwd=tmp_path)
    folder = tmp_path / "s"
    assert "Best: transfer" in cli("run", cwd=folder)
    assert list(folder.glob("mlruns/**/custom/study/models/trained/cnn/*.safetensors"))
    next(folder.glob("custom/study/models/trained/cnn/*.safetensors")).write_bytes(b"another")
    assert "train@transfer" in command("dvc", "status", cwd=folder)


def test_a_model_of_transformers_in_a_folder(study, tmp_path):
    from transformers import ResNetConfig, ResNetModel

    torch.manual_seed(0)
    config = ResNetConfig(embedding_size=16, hidden_sizes=[32], depths=[1], layer_type="basic")
    ResNetModel(config).save_pretrained(tmp_path / "resnet")
    made = with_source(study, pictures(tmp_path, 90, 2), tmp_path / "resnet", "side: 32").run()
    assert made.models["transfer"]["test"]["accuracy"] > 0.8


@pytest.mark.slow
def test_sentence_embeddings_know_words_that_training_never_had(study):
    try:
        revision = hub.commit_of(SENTENCES)
    except EtabliError:
        pytest.skip("Hugging Face can't be reached")
    words = {
        "animal": "dog cat horse sheep rabbit lion tiger goat wolf bear fox deer",
        "tool": "hammer saw drill wrench pliers chisel shovel axe screwdriver clamp rake trowel",
    }
    rows = [(f"I saw a {word} there", kind) for kind, own in words.items() for word in own.split()]
    table = pd.DataFrame(rows, columns=["remark", "kind"])
    made = study(table, "kind", "baseline", ["validation.folds=2", "data.types.remark=text"])
    made.set(f"models.transfer={{kind: transfer, params: {{source: {SENTENCES}}}}}")
    with pytest.raises(EtabliError, match=f"pin the version.*{revision}"):
        made.run()
    with pytest.raises(EtabliError, match=f"pin the version.*{revision}"):
        made.set("models.transfer.params.revision=main").run()
    made.set(f'models.transfer.params.revision="{revision}"').run()
    new = pd.DataFrame({"remark": ["a zebra", "a spanner"]})
    assert etabli.load(made.folder, "transfer").predict(new).tolist() == ["animal", "tool"]


def test_the_code_that_comes_with_a_model_is_never_run(tmp_path, monkeypatch):
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    monkeypatch.setattr("builtins.input", lambda *_: "y")  # transformers would ask
    with pytest.raises(EtabliError, match=r"can't load .* custom code"):
        hub.load_pretrained("AutoModel", str(tmp_path), None)
    assert not (tmp_path / "ran").exists()


def test_a_missing_extra_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(EtabliError, match=r'pip install "\.\[pretrained\]"'):
        TransferClassifier("facebook/dinov2-small", revision="main")._validate_params()


@pytest.mark.slow
def test_rows_with_no_label_help_on_the_digits(study):
    digits = load_digits(as_frame=True).frame
    test = digits.groupby("target").sample(frac=0.25, random_state=0)
    train = digits.drop(test.index).astype({"target": "Int64"})
    train["target"] = train.groupby("target").target.sample(frac=0.05, random_state=0)
    kinds = "logistic_regression,self_training,label_spreading"
    made = study(train, "target", kinds, ["validation.folds=2"], test).run()
    scores = {name: entry["test"]["accuracy"] for name, entry in made.models.items()}
    assert made.board["rows"] == {"train": train.target.count(), "test": len(test)}
    assert (
        max(scores["label_spreading"], scores["self_training"])
        >= scores["logistic_regression"] + 0.05
    )


@pytest.mark.slow
def test_no_model_learns_from_unlabelled_rows_of_the_test_file(study):
    train, test, kinds = customers(200), customers(100, 1), "self_training,label_spreading"
    for rows in (train, test):
        rows.loc[::2, "churn"] = None
    other = test.assign(income=test.income.where(test.churn.notna(), 1.5))
    first, second = (study(train, "churn", kinds, test=one).run() for one in (test, other))
    assert len(first.rows("unlabelled")) == 100
    assert hashes(first.folder / "models/trained") == hashes(second.folder / "models/trained")


@pytest.mark.parametrize(("own_side", "side"), [(32, None), (32, 16), (384, None)])
@pytest.mark.parametrize("frozen", [True, False])
def test_a_vision_transformer_in_bfloat16_at_any_side(tmp_path, own_side, side, frozen):
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.ViTConfig(
        image_size=own_side, patch_size=own_side // 12 * 2, intermediate_size=16, **sizes
    )
    transformers.ViTModel(config).to(torch.bfloat16).save_pretrained(tmp_path)
    x, y = stripes(18)
    x = x.reshape(18, -1) // np.where(y == "plain", 4, 1).astype(np.uint8)[:, None]
    model = TransferClassifier(
        str(tmp_path), frozen=frozen, side=side, epochs=1, input_shape=(1, 12, 12)
    )
    assert ((model.fit(x, y).predict(x) == "plain") == (y == "plain")).all()


def test_cuda_is_asked_for_deterministic_kernels_and_then_left_as_it_was(monkeypatch):
    """The switches are real; only the presence of a GPU is pretended."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(os, "environ", {})
    with loop._use_deterministic_kernels():
        assert torch.are_deterministic_algorithms_enabled() and torch.backends.cudnn.deterministic
        assert "CUBLAS_WORKSPACE_CONFIG" in os.environ
    assert not torch.are_deterministic_algorithms_enabled()
