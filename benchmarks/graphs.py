"""Benchmarks of graphs, trees, molecules and linked rows, with the defaults of `etabli init`.

The arguments name the studies to run; by default all run. `large` is the one that measures memory.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measuring import cli, leaderboard, measured, print_row
from benchmarks.tables import public
from etabli.study.init import graph_examples

NODES, EDGES, FEATURES, CLASSES = 200_000, 1_000_000, 16, 5


def cora(folder: Path, has_edges: bool = True, is_shuffled: bool = False) -> list[Any]:
    """Return the `init` options for Cora, optionally without edges or with shuffled labels."""
    papers = public("cora_papers.csv.gz")
    if is_shuffled:
        rows, papers = pd.read_csv(papers), folder / "papers.csv"
        rows["subject"] = np.random.default_rng(0).permutation(rows.subject)
        rows.to_csv(papers, index=False)
    edges = [f"--set=data.edges={public('cora_cites.csv')}"] if has_edges else []
    return ["--data", papers, "--target=subject", "--set=data.id=paper_id", *edges]


def treebank(_: Path) -> list[Any]:
    """Return the `init` options for the Stanford Sentiment Treebank."""
    files = ["--data", public("sst_train.tsv.gz"), "--test", public("sst_test.tsv.gz")]
    return [*files, "--target=sentiment"]


def lineages(folder: Path, *more: str) -> list[Any]:
    """Write the example of lineage trees to the folder, and return its `init` options."""
    graph_examples.write_lineages(folder / "trees.csv")
    return ["--data", folder / "trees.csv", "--target=growth", *more]


def large(folder: Path) -> list[Any]:
    """Write a simulated graph of a million edges, and return its `init` options.

    Four edges in five stay within a class, and a few nodes have thousands of edges.
    """
    rng, classes = np.random.default_rng(0), np.arange(NODES) % CLASSES
    values = rng.normal(0, 0.3, (CLASSES, FEATURES))[classes] + rng.normal(size=(NODES, FEATURES))
    nodes = pd.DataFrame(values.round(3)).add_prefix("x").assign(kind=classes)
    nodes.to_csv(folder / "nodes.csv", index_label="node")
    starts = rng.integers(NODES, size=EDGES)
    sides = np.where(rng.random(EDGES) < 0.8, classes[starts], rng.integers(CLASSES, size=EDGES))
    ends = (rng.random(EDGES) ** 2 * (NODES // CLASSES)).astype(int) * CLASSES + sides
    pd.DataFrame({"from": starts, "to": ends}).to_csv(folder / "edges.csv", index=False)
    edges = f"--set=data.edges={folder / 'edges.csv'}"
    return ["--data", folder / "nodes.csv", "--target=kind", "--set=data.id=node", edges]


STUDIES: dict[str, Callable[[Path], list[Any]]] = {
    "mutag": lambda _: ["--data", public("MUTAG.zip")],
    "esol": lambda _: ["--data", public("esol.csv"), "--target=log_solubility"],
    "cora": cora,
    "cora-without-edges": lambda folder: cora(folder, has_edges=False),
    "cora-shuffled": lambda folder: cora(folder, is_shuffled=True),
    "treebank": treebank,
    "lineages": lineages,
    "lineages-as-text": lambda folder: lineages(folder, "--set=data.types.tree=text"),
    "large": large,
}


def main(*names: str) -> None:
    """Run each study, and print the best model's and the GNN's scores, the time and the memory."""
    print_row("Study", "Best", "Validation", "Test", "gnn's test", "Seconds", "MB")
    for name in names or STUDIES:
        with TemporaryDirectory() as scratch:
            study = Path(scratch, "study")
            cli(study.parent, "init", study, *STUDIES[name](study.parent))
            with measured() as cost:
                cli(study, "run")
            board = leaderboard(study)
        metric, models = "rmse" if board["task"] == "regression" else "accuracy", board["models"]
        scores = [models[board["best"]][part][metric] for part in ("validation", "test")]
        scores.append(models["gnn"]["test"][metric] if "gnn" in models else "")
        print_row(name, board["best"], *scores, round(cost.seconds), cost.megabytes)


if __name__ == "__main__":
    main(*sys.argv[1:])
