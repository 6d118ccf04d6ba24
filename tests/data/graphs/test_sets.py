"""Sets of graphs, in every layout."""

import zipfile

import pandas as pd
import pytest

import etabli
from etabli.core.errors import EtabliError
from etabli.data.graphs.modality import GraphSetModality
from etabli.data.graphs.sets import read_set
from etabli.settings.sections import Data, ReadOptions, Split
from tests.graphs import FORMATS, graph_folder, renumbered, shapes, tu_files
from tests.support import cli

SHAPES, LINE = shapes(), "logistic_regression"


def read(path, target_type=None, **data):
    return GraphSetModality.read([path], None, Data(path="data/raw", **data), Split(), target_type)


def tu_folder(folder, **changes):
    folder.mkdir(exist_ok=True)
    for name, text in (
        tu_files(SHAPES[:4]) | {f"S_{n}.txt": t for n, t in changes.items()}
    ).items():
        (folder / name).write_text(text)
    return folder


def test_every_format_gives_the_same_rows_and_a_nodes_name_is_no_feature(tmp_path):
    found = [read(graph_folder(tmp_path / one, SHAPES[:6], one)) for one in FORMATS]
    assert len({tuple(one.rows.graph) for one in found}) == 1
    assert list(found[0].rows.label) == ["loops"] * 3 + ["tree"] * 3
    assert "differ for every node: label." in found[1].source.notes[0]


def test_the_tu_format_as_a_folder_or_an_archive_from_any_system(tmp_path):
    plain = read(tu_folder(tmp_path / "set")).rows
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for name, text in tu_files(SHAPES[:4]).items():
            archive.writestr(f"set/raw/{name}", "\ufeff" + text.replace("\n", "\r\n") + "\r\n")
        archive.writestr("__MACOSX/._S_A.txt", "")
    pd.testing.assert_frame_equal(read(tmp_path / "set.zip").rows, plain)
    assert [one.count('"source"') for one in plain.graph] == [g.size() for g, _ in SHAPES[:4]]
    assert list(plain.label) == [1, 0, 1, 0]


def test_a_number_may_be_the_target_and_no_other_attribute_is_a_feature(tmp_path):
    folder = tu_folder(tmp_path, graph_attributes="0.5\n1.5\n2.5\n3.5\n")
    assert list(read(folder, "number").rows.label) == [0.5, 1.5, 2.5, 3.5]
    assert list(read(folder, "category").rows) == ["file", "graph", "label"]
    tu_folder(tmp_path, graph_attributes="1, 2\n3, 4\n5, 6\n7, 8\n")
    assert list(read(folder, "number", target="attribute_2").rows.iloc[:, 2]) == [2, 4, 6, 8]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": "1, 2\n1, x\n"}, "S_A.txt, line 2: '1 x' should be 2 numbers"),
        ({"A": "1, 2\n1, 999\n"}, "S_A.txt, line 2: there are only"),
        ({"A": "1, 2\n1, 20\n"}, "line 2: it joins two graphs"),
        ({"graph_labels": "1\n0\n"}, "has 2 lines for 4 graphs"),
        ({"node_labels": "1\n"}, "has 1 lines for"),
    ],
)
def test_files_that_do_not_tie_together_are_refused(tmp_path, changes, message):
    with pytest.raises(EtabliError, match=message):
        read(tu_folder(tmp_path, **changes))


def test_a_file_of_another_kind_is_named_and_skipped(tmp_path):
    folder = graph_folder(tmp_path / "shapes", SHAPES)
    (folder / "tree/readme.md").write_text("Trees.")
    table = read_set(folder, ReadOptions(), wants_number=False, is_labelled=True)
    assert table.notes == ["Skipped 1 file of another kind: 'tree/readme.md'."]
    assert len(table.cells) == len(SHAPES)


@pytest.mark.slow
def test_a_folder_is_learned_predicted_and_drawn(study, tmp_path):
    folder = graph_folder(tmp_path / "shapes", SHAPES)
    (folder / "tree/cut.graphml").write_text("<graphml>")
    made = study(folder, models=LINE).run().draw()
    assert "Skipped 'tree/cut.graphml', which is not a valid graph" in made.audit["notes"][0]
    assert made.best["test"]["accuracy"] == 1
    assert (made.folder / "metrics/figures/samples.png").exists()
    new, model = shapes(6, seed=1), etabli.load(made.folder)
    assert list(model.predict([graph for graph, _ in new])) == [label for _, label in new]
    answers = etabli.Study(made.folder).predict(graph_folder(tmp_path / "new", new, "json"))
    assert list(answers.prediction) == [name.partition("/")[0] for name in answers.file]
    assert list(model.predict(tmp_path / "new/tree/000.json")) == ["tree"]


def test_a_renumbered_graph_in_the_test_is_a_duplicate(study, tmp_path):
    copies = [(renumbered(graph, 1), label) for graph, label in SHAPES[:5]]
    test = graph_folder(tmp_path / "test", copies + shapes(5, seed=1), "json")
    made = study(graph_folder(tmp_path / "train", SHAPES), models=LINE, test=test).prepare()
    assert made.findings("duplicate_rows")[0]["rows"] == 5


def named_in_a_table(folder):
    graph_folder(folder, SHAPES)
    names = [f"{label}/{number:03}.graphml" for number, (_, label) in enumerate(SHAPES)]
    table = pd.DataFrame({"drawn": names, "extra": [0, 1, 2] * 20})
    table.assign(y=table.extra + [g.size() / 2 for g, _ in SHAPES]).to_csv(
        folder / "t.csv", index=False
    )
    return folder


@pytest.mark.slow
def test_a_table_names_its_graphs_and_a_request_never_does(study, tmp_path):
    folder = named_in_a_table(tmp_path / "data")
    made = study(folder, "y", "linear_regression").run()
    model = etabli.load(made.folder)
    assert made.best["test"]["r2"] > 0.95 and len(model.predict(folder / "t.csv")) == 60
    with pytest.raises(EtabliError, match=r"line 1, column 'drawn'.*Put the graph itself"):
        model.predict(pd.read_csv(folder / "t.csv"))
    for cell, message in (("../t.gml", "leads out of"), ("none.gml", "line 2.*no such file")):
        (folder / "new.csv").write_text(f"drawn,extra\n{cell},1\n")
        with pytest.raises(EtabliError, match=message):
            model.predict(folder / "new.csv")


@pytest.mark.slow
def test_init_copies_the_graphs_that_a_table_names(tmp_path):
    table = named_in_a_table(tmp_path / "data") / "t.csv"
    cli("init", "study", "--data", table, "--target", "y", cwd=tmp_path)
    assert len(list(tmp_path.glob("study/data/raw/*/*.graphml"))) == 60
