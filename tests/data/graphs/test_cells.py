"""One graph, tree or molecule has one typed cell, and a broken one is named."""

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem

from etabli.core.errors import EtabliError
from etabli.data.graphs.cells import recognise_structure_type
from etabli.data.graphs.structure import BrokenError, get_structure
from etabli.data.graphs.tree_text import parse
from etabli.data.schema import Column
from etabli.data.tables.columns.inference import Cells
from etabli.estimators import TableEncoder
from etabli.settings.sections import Limits
from tests.graphs import FORMATS, alcohols, bracket_trees, renumbered, shapes

DRUGS = ["CC(=O)Oc1ccccc1C(=O)O", "CN1C=NC2=C1C(=O)N(C)C(=O)N2C", "C[C@H](N)C(=O)O", "[Na+].[Cl-]"]


def typed(type_, cell, **limits):
    column = Column(type=type_, node_names=["label"])
    return get_structure(type_).canonical(cell, column, Limits(**limits))


@st.composite
def any_graphs(draw):
    size = draw(st.integers(1, 9))
    graph, node = draw(st.sampled_from([nx.Graph, nx.DiGraph]))(), st.integers(0, size - 1)
    graph.add_nodes_from((n, {"kind": draw(st.sampled_from("aab"))}) for n in range(size))
    for a, b, bond in draw(st.lists(st.tuples(node, node, st.sampled_from("xxy")), max_size=14)):
        graph.add_edge(a, b, bond=bond)
    return graph


@given(any_graphs(), st.integers(), st.sampled_from(list(FORMATS)))
@settings(max_examples=60)
def test_a_graph_has_one_cell_in_any_numbering_and_format(graph, seed, suffix):
    cell = typed("graph", FORMATS["json"](graph))
    assert typed("graph", FORMATS[suffix](renumbered(graph, seed))) == cell == typed("graph", cell)


def test_graphs_that_refinement_takes_for_one_are_told_apart_and_known_again():
    rings = nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(5))
    hard = [rings, nx.cycle_graph(8), nx.petersen_graph(), nx.circular_ladder_graph(5)]
    hard += [nx.frucht_graph(), nx.star_graph(500), nx.complete_graph(30), nx.balanced_tree(2, 4)]
    cells = [{typed("graph", FORMATS["json"](renumbered(g, n))) for n in range(3)} for g in hard]
    assert [len(one) for one in cells] == [1] * 8 and len(set.union(*cells)) == 8


@pytest.mark.parametrize(
    ("type_", "spellings"),
    [
        ("tree", ["(S (NP the cat) (VP sat))", "( S(NP (the) cat )\n(VP  sat) )"]),
        (
            "tree",
            ["((a:1,b:2)x,'c d');", "(c d, (b:2.0,a:1e0)x [a comment]);", "('c d',(a:1,b:2)x)"],
        ),
        (
            "molecule",
            ["OCC", "C(C)O", "[CH3][CH2][OH]", "[CH3:1]CO", "CCO |a remark|", "CCO\tethanol"],
        ),
        ("molecule", ["c1ccccc1O", "C1=CC=C(O)C=C1"]),
    ],
)
def test_spellings_of_one_thing_are_one_cell(type_, spellings):
    assert len({typed(type_, one) for one in spellings}) == 1


def test_what_differs_stays_apart():
    assert typed("tree", "(S a b)") != typed("tree", "(S b a)")
    assert typed("molecule", "C1CCCCC1") != typed("molecule", "c1ccccc1")
    assert typed("molecule", "C[C@H](N)O") != typed("molecule", "C[C@@H](N)O")


@pytest.mark.parametrize("smiles", DRUGS)
def test_a_molecule_has_one_cell_wherever_its_spelling_starts(smiles):
    others = Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 10, randomSeed=1)
    assert {typed("molecule", one) for one in others} == {typed("molecule", smiles)}


@given(st.text("(),:;' ab1[]", max_size=14))
@settings(max_examples=400)
def test_any_text_is_a_tree_that_reads_back_or_is_broken(text):
    try:
        cell = typed("tree", f"({text})" if len(text) % 2 else f"({text});")
    except BrokenError:
        return
    assert typed("tree", cell) == cell


def test_a_tree_keeps_its_shape_and_words():
    tree = parse(typed("tree", "( (S (NP the cat) (, ,) (VP)))"))
    assert tree.labels == ["", "S", "NP", "the", "cat", ",", ",", "VP"]
    assert tree.parents == [-1, 0, 1, 2, 2, 1, 5, 1]


@pytest.mark.parametrize(
    ("type_", "cell", "cause"),
    [
        ("tree", "(a (b c)", "not closed"),
        ("tree", "(a b) (c d)", "outside its brackets"),
        ("tree", "(a:x,b);", "branch length"),
        ("molecule", "C1CC", "not closed"),
        ("molecule", "CC(C)(C)(C)C", "valence"),
        ("molecule", "CC O", "a space"),
        ("graph", '{"nodes": [{"id": 1}], "links": [{"source": 1, "target": 2}]}', "is not one of"),
        ("graph", "<graphml><graph>", "no element found"),
        ("graph", "graph [" * 5_000, "recursion"),
    ],
    ids=lambda one: one[:20],
)
def test_a_broken_one_says_why(type_, cell, cause):
    with pytest.raises(BrokenError, match=cause):
        typed(type_, cell)


@pytest.mark.parametrize(
    "deep",
    ["(a " * 10_000 + "b" + ")" * 10_000, "(" * 10_000 + "a" + ",b)" * 10_000 + ";"],
    ids=["brackets", "newick"],
)
def test_a_tree_10_000_deep_is_read_encoded_and_drawn(deep):
    rows = pd.DataFrame({"tree": [deep, "(a b c)"]})
    encoder = TableEncoder({"tree": "tree"}, scale="none").fit(rows)
    place = list(encoder.get_feature_names_out()).index("tree_depth (log)")
    assert encoder.transform(rows)[0, place] == pytest.approx(9.2104, abs=1e-4)
    assert len(get_structure("tree").drawing(deep)["points"]) > 10_000
    with pytest.raises(EtabliError, match=r"10,000 levels are over the limit of 50.*limits.depth"):
        typed("tree", deep, depth=50)


def test_sizes_have_limits():
    with pytest.raises(EtabliError, match=r"data.limits.atoms"):
        typed("molecule", "C" * 100_000)
    with pytest.raises(EtabliError, match=r"data.limits.nodes"):
        typed("graph", FORMATS["json"](nx.path_graph(9)), nodes=8)


@pytest.mark.parametrize(
    ("cells", "type_"),
    [
        (alcohols().smiles, "molecule"),
        (bracket_trees(10).tree, "tree"),
        (["[&R] (a,b);", "[&U] (a,(b,c));"], "tree"),
        (alcohols().smiles + " mol1", "molecule"),
        ([FORMATS["gml"](graph) for graph, _ in shapes(3)], "graph"),
        (["CO", "NO", "CN", "SO", "IN", "BS", "NC", "SC", "OP", "CF"], None),
        ([f"{deck}{number}" for deck in "BCF" for number in range(10, 60)], None),
        (["(1, 2)", "((1, 2), (3, 4))", "((0.5, -1), (2, 2))"], None),
        (["(none given)", "(see above)", "(ditto)"], None),
        (["a.json", "b.json"], None),
    ],
)
def test_a_column_is_recognised_only_if_it_can_be_nothing_else(cells, type_):
    assert recognise_structure_type(Cells(pd.Series(cells, dtype="str"), ()), None) == type_


def test_supports_are_numbers_parallel_edges_stay_and_another_sort_is_warned_of():
    tree = get_structure("tree").graph(typed("tree", "((a,b)90,(c,d)clade);"))
    assert {*tree.nodes["support"], *tree.nodes["label"]} == {90, "clade", None}
    twice = "graph [ node [ id 0 ] node [ id 1 ]" + " edge [ source 0 target 1 ]" * 2 + " ]"
    assert typed("graph", twice).count("source") == 2
    encoder = TableEncoder({"g": "graph"}).fit(pd.DataFrame({"g": [g for g, _ in shapes(6)]}))
    with pytest.warns(UserWarning, match="lacks the node attribute 'charge', the node attribute"):
        encoder.transform(pd.DataFrame({"g": [twice]}))
