"""Simulated graphs, trees and molecules, for the examples."""

import csv
import random
from collections.abc import Iterable
from pathlib import Path

EDGES = "citations.csv"


def _write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    """Write rows to a CSV file."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def write_friendships(folder: Path) -> None:
    """Write GraphML files of circles of friends, in a folder for each of three ways of forming.

    The three classes have the same range of sizes and about the same density.
    """
    from etabli.data.graphs.structure import get_structure

    get_structure("graph").require_libraries()
    import networkx

    rng = random.Random(0)
    generators = {
        "by chance": lambda size: networkx.gnm_random_graph(size, 2 * size, rng),
        "around stars": lambda size: networkx.barabasi_albert_graph(size, 2, rng),
        "among neighbours": lambda size: networkx.watts_strogatz_graph(size, 4, 0.3, rng),
    }
    for name, make in generators.items():
        (folder / name).mkdir(parents=True)
        for number in range(80):
            networkx.write_graphml(
                make(rng.randint(12, 30)), folder / name / f"{number:02}.graphml"
            )


def write_lineages(path: Path) -> None:
    """Write a CSV of simulated phylogenetic trees, in two classes.

    In one class any lineage is equally likely to split. In the other, a lineage that split recently
    is more likely to split again.
    """
    rng = random.Random(0)

    def grow_tree(haste: float) -> str:
        """Return a random tree in Newick format. A `haste` above 1 favours recent lineages."""
        text, tips = "<0>", [0]
        for born in range(1, rng.randint(12, 30)):
            (tip,) = rng.choices(tips, [haste ** (tip // 2 - born) for tip in tips])
            text = text.replace(f"<{tip}>", f"(<{2 * born}>,<{2 * born + 1}>)")
            tips = [*(other for other in tips if other != tip), 2 * born, 2 * born + 1]
        for number, tip in enumerate(rng.sample(tips, len(tips)), 1):
            text = text.replace(f"<{tip}>", f"sp{number}")
        return text + ";"

    hastes = {"steady": 1, "in bursts": 2}
    rows = [(grow_tree(hastes[name]), name) for name in list(hastes) * 200]
    _write_csv(path, [("tree", "growth"), *rows])


def write_solubilities(path: Path) -> None:
    """Write a CSV of molecules with a simulated solubility. None of the values was measured.

    Each fragment of a molecule adds a fixed amount, and a higher temperature adds more.
    """
    cores = {
        "c1cc({})ccc1{}": -2.0,
        "c1nc({})ccc1{}": -0.6,
        "C1CC({})CCC1{}": -2.4,
        "C1OC({})CC1{}": -0.2,
        "c1sc({})cc1{}": -1.6,
        "c1ccc2cc({})ccc2c1{}": -3.5,
        "C1CN({})CCC1{}": -0.4,
        "CC({})C{}": -1.0,
    }
    links = {"": 0.0, "C": -0.4, "CC": -0.9, "COC": 0.1, "Cc3ccccc3": -2.0, "CC3CC3": -1.3}
    ends = {"O": 1.3, "N": 1.1, "Cl": -0.7, "C": -0.5, "C(=O)O": 0.8, "C#N": 0.3, "Br": -1.0}
    rng, rows = random.Random(0), []
    for _ in range(500):
        core, celsius = rng.choice(list(cores)), rng.randint(10, 40)
        arms = [(rng.choice(list(links)), rng.choice(list(ends))) for _ in range(2)]
        amount = cores[core] + sum(links[link] + ends[end] for link, end in arms)
        amount += (celsius - 25) / 30 + rng.gauss(0, 0.25)
        rows.append((core.format(*map("".join, arms)), celsius, round(amount, 2)))
    _write_csv(path, [("smiles", "celsius", "log_solubility"), *rows])


def write_papers(path: Path) -> None:
    """Write a CSV of simulated papers, and a CSV of their citations beside it.

    A paper's title is a weak clue to its field, and the papers that it cites are a stronger one.
    """
    words = {
        "biology": ["cell", "gene", "protein", "species", "tissue"],
        "physics": ["quantum", "field", "particle", "wave", "plasma"],
        "economics": ["market", "price", "labour", "trade", "growth"],
    }
    common_words = [
        "model",
        "data",
        "study",
        "theory",
        "new",
        "review",
        "dynamics",
        "on",
        "of",
        "large",
    ]
    rng, all_words = (
        random.Random(0),
        [word for field_words in words.values() for word in field_words],
    )
    fields, rows, edges = rng.choices(list(words), k=600), [], set()
    for paper, field in enumerate(fields):
        title = [rng.choice(words[field] if rng.random() < 0.3 else all_words) for _ in range(2)]
        title = rng.sample([*title, *rng.sample(common_words, 3)], 5)
        rows.append((f"p{paper}", " ".join(title), field if rng.random() < 0.8 else ""))
        weights = [15 if other_field == field else 1 for other_field in fields[:paper]]
        edges |= (
            {(paper, cited) for cited in rng.choices(range(paper), weights, k=3)}
            if paper
            else set()
        )
    _write_csv(path, [("paper", "title", "field"), *rows])
    _write_csv(
        path.with_name(EDGES), [("from", "to"), *((f"p{a}", f"p{b}") for a, b in sorted(edges))]
    )
