"""A table of nodes with its edges. Features pass along them, and labels never do."""

import shutil
import sys

import numpy as np
import pandas as pd
import pytest

import etabli
from etabli.core.errors import EtabliError
from etabli.data.nodes.edges import build_adjacency_from_ids, read_edges
from etabli.settings.sections import ReadOptions
from tests.graphs import communities
from tests.prediction.test_comparison import compared
from tests.prediction.test_monitoring import monitored
from tests.support import Study, command, hashes

LINE, USUAL = "logistic_regression", ["data.id=name", "validation.folds=3"]
NODES, EDGES = communities()
NEW = pd.DataFrame({"name": ["a", "b"], "hint": [0.5, 0.5]})
LINKS = [(new, f"n{2 * n + side}") for side, new in enumerate("ab") for n in range(12)]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    nodes = NODES.assign(side=NODES.side.mask(NODES.index >= 160))
    return Study(tmp_path_factory.mktemp("study"), nodes, "side", LINE, USUAL, edges=EDGES).run()


def test_neighbours_say_more_than_a_node_does(made, study):
    alone = study(NODES, "side", LINE, USUAL).run()
    assert made.best["validation"]["accuracy"] > 0.9 > 0.75 > alone.best["validation"]["accuracy"]
    assert "kept in the graph" in made.findings("missing_target")[0]["message"]


def test_the_averages_are_those_of_the_whole_network(made):
    stored = etabli.load(made.folder).stored
    rows, encoder = stored.test_rows()[:3], stored.model.encoder
    edges = np.eye(200)
    for a, b in EDGES.map(lambda name: int(name[1:])).to_numpy():
        edges[a, b] = edges[b, a] = 1
    mean, known = edges / edges.sum(axis=1)[:, None], stored.training_rows().hint
    hints = (NODES.hint.to_numpy() - known.min()) / (known.max() - known.min())
    expected = np.column_stack([mean @ hints, mean @ mean @ hints])[rows.index - 2]
    assert encoder.transform(rows)[:, 2:] == pytest.approx(expected)


def test_unlabelled_nodes_are_answered_by_their_rows_or_their_ids(made):
    model = etabli.load(made.folder)
    answers = model.predict_table(NODES[160:])
    assert (answers.prediction == NODES.side[160:]).mean() > 0.85
    pd.testing.assert_frame_equal(model.predict_table(NODES[["name"]][160:]), answers)
    scored = etabli.Study(made.folder).predictions().probability_left
    again = model.predict_table(NODES.iloc[scored.index - 2]).probability_left
    assert again.to_numpy() == pytest.approx(scored.to_numpy())
    with pytest.raises(EtabliError, match="'a' is not a node"):
        model.predict(NEW[["name"]])


@pytest.mark.slow
def test_new_nodes_come_with_their_edges(made, tmp_path):
    model = etabli.load(made.folder)
    assert list(model.predict(NEW, edges=LINKS)) == ["right", "left"]
    pd.DataFrame(LINKS, columns=["x", "y"]).to_csv(tmp_path / "edges.csv", index=False)
    answers = etabli.Study(made.folder).predict(NEW, edges=tmp_path / "edges.csv", reasons=1)
    assert answers.reason_1[0].startswith("neighbours is a set of 12 nodes")
    lists = [[b for a, b in LINKS if a == name] for name in "ab"]
    for cells in (lists, list(map(str, lists)), ["|".join(one) for one in lists]):
        listed = model.predict_proba(NEW.assign(neighbours=cells))
        assert listed[:, 0] == pytest.approx(answers.probability_left)
    with pytest.warns(UserWarning, match="No edge leads to 2 new nodes"):
        model.predict(NEW)


def test_a_model_carries_its_network_once_and_no_label(made, tmp_path):
    shutil.copytree(made.folder / "models", tmp_path / "models")
    assert len(etabli.load(tmp_path).predict(NODES[:2])) == 2
    (file,) = tmp_path.glob("models/trained/*/attachment-*")
    assert "side" not in pd.read_parquet(file)


@pytest.mark.slow
def test_it_is_watched_drawn_and_compared_with_a_model_of_a_smaller_network(made, study):
    assert not monitored(made, NODES)["drifted"]
    assert (made.draw().folder / "metrics/figures/samples.png").exists()
    early = study(NODES[:100], "side", LINE, USUAL, edges=EDGES).run()
    assert compared(made, early)["b"] > 0.85


@pytest.mark.slow
@pytest.mark.parametrize("kind", [LINE, pytest.param("gnn", marks=pytest.mark.slow)])
def test_no_label_passes_along_an_edge(study, kind):
    train, test = NODES[:150], NODES[150:]
    first, second = (
        study(train, "side", kind, USUAL, test=one, edges=EDGES).run()
        for one in (test, test.assign(side=test.side.array[::-1]))
    )
    assert hashes(first.folder / "models") == hashes(second.folder / "models")
    assert first.best["test"]["accuracy"] > 0.85
    # With no feature to tell the sides apart, a neighbour's label would be all that could.
    by_lot = NODES.assign(side=np.random.default_rng(0).permutation(NODES.side))
    assert (
        study(by_lot, "side", kind, USUAL, edges=EDGES).run().best["validation"]["roc_auc"] < 0.62
    )


def test_nodes_with_no_column_are_known_by_their_place(study):
    made = study(NODES.drop(columns="hint"), "side", LINE, USUAL, edges=EDGES).run()
    assert made.best["validation"]["accuracy"] > 0.9
    assert list(etabli.load(made.folder).predict(NEW, edges=LINKS)) == ["right", "left"]


def test_strays_loops_and_repeats_are_counted(study):
    odd = [("n1", "x"), ("y", "n2"), ("n3", "n3"), tuple(EDGES.iloc[0, ::-1])]
    edges = pd.concat([EDGES, pd.DataFrame(odd, columns=EDGES.columns)])
    notes = " ".join(study(NODES, "side", LINE, USUAL, edges=edges).prepare().audit["notes"])
    line = len(EDGES) + 2
    assert f"2 edges to an unknown node, such as 'x', 'y', first on line {line}." in notes
    assert f"1 loop from a node to itself, first on line {line + 2}." in notes
    assert f"1 repeat of an edge, in either direction, first on line {line + 3}." in notes


@pytest.mark.parametrize(
    "text",
    [
        "source,target\n1,2\n2,3\n",
        "1 2\n2 3\n",
        ",a,b\n3,1,2\n1,2,3\n",
        "weight,Source,Target\n3,1,2\n1,2,3\n",
        "# A directed graph\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n",
        "\ufeffa;b;weight\r\n1.0;2.0;0,5\r\n2.0;3.0;0,7\r\n",
    ],
)
def test_edges_as_people_save_them(tmp_path, text):
    (tmp_path / "edges").write_text(text, "utf-8")
    pairs, _ = read_edges(tmp_path / "edges", ReadOptions())
    edges, notes = build_adjacency_from_ids(pairs, pd.Index(["1", "2", "3"], dtype="str"), True)
    assert edges.toarray().tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]] and not notes


@pytest.mark.parametrize(
    ("nodes", "settings", "message"),
    [
        (NODES, [], "edges needs id"),
        (NODES.replace({"n7": "n5"}), USUAL, "'n5' appears on lines 7 and 9"),
        (NODES.assign(name="m" + NODES.name), USUAL, "no edge joins two known nodes"),
        (NODES, [*USUAL, "preprocess.steps=[numpy.log1p]"], "would then pass along"),
        (NODES, [*USUAL, "task=generation"], "not supported for generation"),
    ],
)
def test_what_is_no_network_is_refused(study, nodes, settings, message):
    with pytest.raises(EtabliError, match=message):
        study(nodes, "side", LINE, settings, edges=EDGES)


def test_only_a_network_takes_edges(study):
    with pytest.raises(EtabliError, match="only for the nodes of a graph"):
        etabli.load(study(NODES, "side", LINE, USUAL).run().folder).predict(NEW, edges=LINKS)


@pytest.mark.slow
@pytest.mark.parametrize(("task", "kind"), [("clustering", "kmeans"), ("anomaly", "lof")])
def test_other_families_take_a_network(study, task, kind):
    made = study(NODES, "side", kind, USUAL, task=task, edges=EDGES).run().draw()
    assert len(etabli.load(made.folder).predict(NEW, edges=LINKS)) == 2


@pytest.mark.slow
def test_from_python_the_edges_may_be_a_frame_and_the_export_stands_alone(tmp_path):
    asked = {"data.id": "name", "data.edges": EDGES, "validation.folds": 2}
    made = etabli.init(tmp_path / "study", NODES, "side", models=[LINE], settings=asked).run()
    made.export(tmp_path / "out")
    NEW.to_csv(tmp_path / "new.csv", index=False)
    pd.DataFrame(LINKS).to_csv(tmp_path / "links.csv", index=False)
    shutil.rmtree(made.folder)
    printed = command(
        sys.executable, "out/predict.py", "new.csv", "--edges", "links.csv", cwd=tmp_path
    )
    assert "a,right" in printed and "b,left" in printed
