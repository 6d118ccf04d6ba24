"""Small graphs, trees, molecules and networks for tests."""

import json
import random

import networkx as nx
import numpy as np
import pandas as pd

FORMATS = {
    "graphml": lambda graph: "\n".join(nx.generate_graphml(graph)),
    "gml": lambda graph: "\n".join(nx.generate_gml(graph)),
    "json": lambda graph: json.dumps(nx.node_link_data(graph, edges="links")),
}


def renumbered(graph, seed):
    rng = random.Random(seed)
    names = dict(zip(graph, rng.sample(range(len(graph)), len(graph)), strict=True))
    other, ends = type(graph)(), rng.sample(list(graph.edges(data=True)), graph.size())
    other.add_nodes_from(sorted((names[node], own) for node, own in graph.nodes(data=True)))
    other.add_edges_from((names[a], names[b], own) for a, b, own in ends)
    return other


def shapes(count=60, seed=0):
    """Trees, and graphs with cycles, whose nodes have a colour and a charge."""
    rng, found = random.Random(seed), []
    for number in range(count):
        graph = nx.random_labeled_tree(rng.randint(6, 12), seed=rng)
        if number % 2:
            graph.add_edges_from(rng.sample(list(nx.non_edges(graph)), 3))
        for _, own in graph.nodes(data=True):
            own.update(colour=rng.choice(["red", "blue"]), charge=rng.randint(1, 99) / 100)
        found.append((graph, "loops" if number % 2 else "tree"))
    return found


def graph_folder(folder, graphs, suffix="graphml", first=0):
    for number, (graph, label) in enumerate(graphs, first):
        (folder / label).mkdir(parents=True, exist_ok=True)
        (folder / label / f"{number:03}.{suffix}").write_text(FORMATS[suffix](graph))
    return folder


def tu_files(graphs):
    lines = {name: [] for name in ("A", "graph_indicator", "node_labels", "graph_labels")}
    for number, (graph, label) in enumerate(graphs, 1):
        first = len(lines["graph_indicator"]) + 1
        lines["A"] += [f"{a + first}, {b + first}" for a, b in graph.to_directed().edges]
        lines["graph_indicator"] += [number] * len(graph)
        lines["node_labels"] += [int(graph.nodes[n]["colour"] == "red") for n in sorted(graph)]
        lines["graph_labels"].append(int(label == "tree"))
    return {f"S_{name}.txt": "".join(f"{one}\n" for one in own) for name, own in lines.items()}


def bracket_trees(count=120, seed=0):
    """The same words, in trees that branch evenly or to one side."""
    rng = random.Random(seed)

    def grown(leaves, is_even):
        if leaves == 1:
            return f"(W {rng.choice('abcdef')})"
        left = np.clip(
            round(leaves * rng.uniform(0.3, 0.7)) if is_even else rng.choice([1, 1, 2]),
            1,
            leaves - 1,
        )
        sides = rng.sample([left, leaves - left], 2)
        return f"(N {grown(sides[0], is_even)} {grown(sides[1], is_even)})"

    kinds = ["even", "lopsided"] * (count // 2)
    return pd.DataFrame(
        {"tree": [grown(rng.randint(12, 24), one == "even") for one in kinds], "shape": kinds}
    )


def alcohols(count=90, seed=0):
    rng = random.Random(seed)
    rings = ["", "c1ccccc1", "C1CCCCC1", "c1ccncc1", "C1CC1", "c1ccsc1", "C1CCOC1", "C1CCC1"]
    parts = [
        (rng.choice(["O", "N", "Cl"]), rng.randint(1, 8), rng.choice(rings), rng.randint(0, 40))
        for _ in range(count)
    ]
    return pd.DataFrame(
        {
            "smiles": [end + "C" * length + ring for end, length, ring, _ in parts],
            "warmth": [warmth for *_, warmth in parts],
            "amount": [(end == "O") * 2 - length / 2 + warm / 20 for end, length, _, warm in parts],
        }
    )


def communities(count=200, seed=0, links=4):
    """Nodes whose own number says little of their side, and edges that mostly stay on it."""
    rng = np.random.default_rng(seed)
    side = np.arange(count) % 2
    nodes = pd.DataFrame({"name": [f"n{number}" for number in range(count)]})
    nodes["hint"] = (side + rng.normal(0, 1, count)).round(3)
    nodes["side"] = np.where(side, "left", "right")
    starts = np.repeat(np.arange(count), links)
    crosses = rng.random(len(starts)) < 0.05
    ends = (starts + 2 * rng.integers(1, count // 2, len(starts)) + crosses) % count
    pairs = np.unique(np.sort(np.column_stack([starts, ends])[starts != ends]), axis=0)
    return nodes, pd.DataFrame(nodes.name.to_numpy()[pairs], columns=["from", "to"])
