"""Studies of a table with trees or molecules among its columns."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

import etabli
from etabli.core.errors import EtabliError
from etabli.prediction.export.onnx_file import export_onnx
from tests.graphs import alcohols, bracket_trees, graph_folder, renumbered, shapes
from tests.prediction.test_monitoring import monitored
from tests.support import Study, hashes, table_kinds

LINE, FEW = "linear_regression", "validation.folds=2"


@pytest.mark.slow
def test_shape_alone_is_learned_from_trees_and_not_from_their_text(study):
    rows, line = bracket_trees(200), "logistic_regression"
    made = study(rows, "shape", line).run()
    assert "Wrote data.types.tree: tree" in "".join(made.explanation)
    assert made.best["validation"]["accuracy"] >= 0.95
    as_text = study(rows, "shape", line, ["data.types.tree=text"]).run()
    assert as_text.best["validation"]["accuracy"] < 0.62


def test_a_study_that_names_no_type_reads_words_as_before_and_is_told(study):
    made = study(alcohols(), "amount", LINE).set("data.types={}").prepare()
    assert made.audit["columns"]["smiles"]["type"] == "category"
    assert "smiles seems to hold molecules" in made.audit["notes"][0]


@pytest.mark.slow
def test_a_molecule_is_learned_beside_other_columns_explained_and_watched(study, tmp_path):
    made = study(alcohols(), "amount", LINE).run().draw()
    assert made.best["test"]["r2"] > 0.95
    model, new = etabli.load(made.folder), alcohols(40, seed=1)
    found = model.explain(new[:3])
    parts = found.base + found.contribution_smiles + found.contribution_warmth
    assert parts.to_numpy() == pytest.approx(found.score)
    assert not monitored(made, new)["alarm"]
    assert monitored(made, new.assign(smiles="C" * 9 + new.smiles.str[2:]))["drifted"] == ["smiles"]
    assert {"samples.png", "mistakes.png"} <= set(hashes(made.folder / "metrics/figures"))
    with pytest.raises(EtabliError, match=r"'smiles' \(molecule\)"):
        export_onnx(model, tmp_path / "model.onnx")


def test_broken_ones_are_named_with_their_lines(study):
    rows = alcohols()
    rows.loc[[3, 40], "smiles"] = "C1CC", "CC(C"
    made = study(rows, "amount", LINE, [FEW]).run()
    assert "On line 5, column 'smiles': 'C1CC' is not a valid molecule" in made.audit["notes"][0]
    assert "lines 5, 42" in made.audit["notes"][0]
    with pytest.warns(UserWarning, match=r"line 4.*is not a valid molecule"):
        etabli.load(made.folder).predict(rows[:6])
    with pytest.raises(EtabliError, match=r"line 1.*is not a valid molecule"):
        etabli.load(made.folder).predict(rows[3:4])


def test_a_molecule_spelt_otherwise_is_a_duplicate(study):
    rows = alcohols()
    test = pd.concat([rows[:1].assign(smiles="C(C)O"), alcohols(9, seed=1).assign(warmth=41)])
    made = study(rows.replace({rows.smiles[0]: "OCC"}), "amount", LINE, test=test).prepare()
    assert made.findings("duplicate_rows")[0]["rows"] == 1


@pytest.mark.parametrize("method", ["random", "hash"])
def test_no_scaffold_is_on_two_sides_and_the_column_stays_a_feature(study, method):
    asked = ["split.group=smiles", f"split.method={method}", "split.test_size=0.4", FEW]
    made = study(alcohols(), "amount", LINE, asked).prepare()
    train, test = (
        made.rows(n).smiles.map(MurckoScaffoldSmiles) for n in ("train", "test_features")
    )
    assert len(test) and not set(train) & set(test)
    with np.load(made.folder / "data/split/folds.npz") as arrays:
        assert pd.Series(next(iter(arrays.values()))).groupby(train.array).nunique().max() == 1


def test_what_cannot_apply_is_refused(study):
    with pytest.raises(EtabliError, match="gnn needs graphs, or trees"):
        study(alcohols().drop(columns="smiles"), "amount", "gnn")
    with pytest.raises(EtabliError, match="would keep pieces of smiles"):
        study(alcohols(), "amount", LINE, [f"models.{LINE}.privacy={{epsilon: 1}}"])


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "clustering", "anomaly", "reduction"])
def test_every_kind_takes_them(study, task):
    rows = bracket_trees(90).assign(smiles=alcohols().smiles)
    kinds = ",".join(table_kinds(task))
    made = study(rows, "shape", kinds, [FEW], task=task).run().draw()
    assert len(made.models) == len(table_kinds(task))
    assert len(etabli.load(made.folder).predict(rows)) == 90


@pytest.mark.slow
def test_gnn_reads_two_columns_and_a_number_for_several_targets_to_the_same_bytes(study):
    rows = alcohols(160).assign(tree=(trees := bracket_trees(160)).tree)
    rows["size"] = trees.tree.str.count("W")
    asked = [FEW, "models.gnn.params.epochs=60"]
    made = study(rows, ["amount", "size"], "gnn", asked).run()
    assert min(one["test"]["r2"] for one in made.best["targets"].values()) > 0.6
    before = hashes(made.folder / "models")
    assert hashes(made.set("compute.jobs=2").run().folder / "models") == before


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = graph_folder(tmp_path_factory.mktemp("shapes"), shapes())
    kinds, asked = ["logistic_regression", "gnn"], [FEW, "models.gnn.params.epochs=2"]
    made = Study(tmp_path_factory.mktemp("study"), folder, None, ",".join(kinds), asked).run()
    return [etabli.load(made.folder, kind) for kind in kinds]


@pytest.mark.slow
@given(st.integers(0, 1_000), st.integers())
@settings(max_examples=10)
def test_renumbering_changes_no_prediction(models, seed, numbering):
    graphs = [graph for graph, _ in shapes(4, seed)]
    for model in models:
        answers = model.predict_proba(graphs)
        assert (model.predict_proba([renumbered(g, numbering) for g in graphs]) == answers).all()
        assert len(np.unique(answers[:, 0])) == 4
        assert model.predict_proba(graphs[:1]) == pytest.approx(answers[:1], abs=1e-9)


def test_a_test_of_one_scaffold_says_so_and_has_an_interval(study):
    rows = alcohols()
    is_chain = ~rows.smiles.str.contains("1")
    made = study(rows[~is_chain], "amount", LINE, ["split.group=smiles"], test=rows[is_chain]).run()
    low, high = made.best["interval"]["rmse"]
    assert low < high and "only 1 group" in " ".join(made.board["warnings"])


def test_the_words_of_trees_are_learned_by_their_spelling_too(study):
    def sentences(numbers):
        trees = [f"(S (N it{n}) (V {'un' * (n % 2)}liked{n}))" for n in numbers]
        return pd.DataFrame({"tree": trees, "mood": [["good", "bad"][n % 2] for n in numbers]})

    made = study(
        sentences(range(80)), "mood", "naive_bayes", [FEW], test=sentences(range(100, 120))
    )
    assert made.run().best["test"]["accuracy"] == 1
