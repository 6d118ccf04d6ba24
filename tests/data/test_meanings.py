"""`preprocess.text` adds what a pretrained encoder makes of a text, once for all fits."""

import pandas as pd
import pytest

import etabli
from etabli.core import hub
from etabli.core.errors import EtabliError
from etabli.data.encoders import meanings
from etabli.study.init.custom_sources import adopt_sources
from tests.support import customers, hashes, tiny_sentence_encoder

SENTENCES, TEXT = "sentence-transformers/all-MiniLM-L6-v2", "data.types.remark=text"
WORDS = {
    "animal": "dog cat horse sheep rabbit lion tiger goat wolf bear fox deer",
    "tool": "hammer saw drill wrench pliers chisel shovel axe screwdriver clamp rake trowel",
}
ROWS = pd.DataFrame(
    [(f"I saw a {word} there", kind) for kind, own in WORDS.items() for word in own.split()],
    columns=["remark", "kind"],
)


@pytest.mark.slow
def test_words_that_training_never_had_are_understood(study):
    try:
        pinned = f"{SENTENCES}@{hub.commit_of(SENTENCES)}"
    except EtabliError:
        pytest.skip("Hugging Face can't be reached")
    made = study(ROWS, "kind", "logistic_regression,naive_bayes", [TEXT]).run()
    assert made.models["logistic_regression"]["validation"]["roc_auc"] < 0.7
    for moving in (SENTENCES, f"{SENTENCES}@main"):
        with pytest.raises(EtabliError, match=f"pin it to a commit.*{pinned}"):
            made.set(f"preprocess.text={moving}").run()
    made.set(f"preprocess.text={pinned}").run()
    assert made.models["logistic_regression"]["validation"]["roc_auc"] > 0.9
    new = pd.DataFrame({"remark": ["I saw a zebra there", "I saw a spanner there"]})
    assert list(etabli.load(made.folder, "logistic_regression").predict(new)) == ["animal", "tool"]
    adopt_sources(params := {"preprocess": {"text": f"{SENTENCES}@main"}, "models": {}})
    assert params["preprocess"]["text"] == pinned


@pytest.mark.slow
def test_each_text_is_embedded_once_and_the_cache_changes_no_byte(study, monkeypatch):
    given = [TEXT, "preprocess.text=custom/tiny", "models.mlp.encoding=target"]
    made = study(ROWS, "kind", "logistic_regression,mlp", [*given, "validation.folds=2"])
    tiny_sentence_encoder(made.folder / "custom/tiny")
    without = hashes(made.run().folder / "models")
    (made.folder / ".dvc/tmp").mkdir(parents=True)
    made.prepare()
    meanings._compute_embedding.cache_clear()
    with monkeypatch.context() as patch:
        patch.delattr(hub, "sentence_vectors")
        assert hashes(made.run().folder / "models") == without
    run = made.logged()["mlp"]
    new = pd.DataFrame({"remark": ["a new text", None]})
    answers = made.loaded(run).predict(new).probability_tool
    assert list(answers) == list(
        etabli.load(made.folder, "mlp").predict_table(new).probability_tool
    )
    (listed,) = (made.folder / "mlruns").glob(f"*/{run.info.run_id}/*/model/requirements.txt")
    assert "transformers==" in listed.read_text()


def test_it_is_refused_without_text_or_outside_custom(study):
    with pytest.raises(EtabliError, match=r"preprocess\.text: no feature is text"):
        study(customers(), "churn", "knn", [f"preprocess.text={SENTENCES}"])
    made = study(ROWS, "kind", "baseline", [TEXT])
    tiny_sentence_encoder(made.folder / "tiny")
    with pytest.raises(EtabliError, match="copy the folder into custom/"):
        made.set("preprocess.text=tiny").prepare()
