"""Examples that need no download."""

import random
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from etabli.core import layout
from etabli.study.files.shipped_files import shipped_path
from etabli.study.init import graph_examples, listening_example, series_example


@dataclass(frozen=True)
class Example:
    """A built-in example: how to write its data, and the settings of its study."""

    summary: str
    file: str | None  # None for an environment
    write: Callable[[Path], object] | None
    settings: list[str] = field(default_factory=list)  # as given to --set
    kinds: str = ""  # as given to --models
    source: "Example | None" = None  # a study to train first, for `transfer` to start from
    edges: str | None = None  # the name of an edges file that `write` also creates

    def written(self, folder: Path) -> Path | None:
        """Write the example's data into `folder` and return its path, or None if it has no data."""
        if not (self.file and self.write):
            return None
        self.write(folder / self.file)
        return folder / self.file


def _write_penguins(path: Path) -> None:
    """Copy the Palmer penguins CSV to `path`."""
    shutil.copyfile(shipped_path(layout.RAW / "penguins.csv"), path)


def _write_sklearn_dataset(loader: str, target: str, path: Path, **options: bool) -> None:
    """Write one of scikit-learn's built-in datasets as a CSV, with its target in `target`."""
    from sklearn import datasets

    bunch = getattr(datasets, loader)(as_frame=True, **options)
    labels = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    bunch.data.assign(**{target: labels}).to_csv(path, index=False, lineterminator="\n")


def _write_tumours(path: Path) -> None:
    """Write the breast cancer dataset as a CSV, keeping only 25 of its malignant tumours."""
    import pandas as pd

    _write_sklearn_dataset("load_breast_cancer", "diagnosis", path)
    rows = pd.read_csv(path)
    is_kept = (rows.diagnosis == "benign") | (rows.groupby("diagnosis").cumcount() < 25)
    rows[is_kept].to_csv(path, index=False, lineterminator="\n")


def _write_baskets(path: Path) -> None:
    """Write 2,000 simulated shopping baskets, one on each line.

    Each shopper has a meal or two in mind, forgets some of it, and picks up something else.
    """
    meals = [
        ["pasta", "tomatoes", "parmesan"],
        ["bread", "butter", "jam"],
        ["rice", "chicken", "curry paste"],
        ["flour", "eggs", "milk", "sugar"],
        ["beer", "crisps"],
    ]
    shelf = [item for meal in meals for item in meal] + ["soap", "apples", "coffee", "tea"]
    rng, lines = random.Random(0), []
    for _ in range(2_000):
        wanted = [item for meal in rng.sample(meals, rng.choice([1, 1, 2])) for item in meal]
        bought = [item for item in wanted if rng.random() < 0.7] + [rng.choice(shelf)]
        lines.append(",".join(dict.fromkeys(bought)) + "\n")
    path.write_bytes("".join(lines).encode())


def _write_digit_images(folder: Path, shown: range = range(10), most: int | None = None) -> None:
    """Write the handwritten digits in `shown` as PNG files, at most `most` in a folder for each."""
    from PIL import Image
    from sklearn.datasets import load_digits

    digits = load_digits()
    for digit in shown:
        (folder / str(digit)).mkdir(parents=True)
        for number, pixels in enumerate(digits.images[digits.target == digit][:most]):
            image = Image.fromarray((pixels * 255 / 16).round().astype("uint8"))
            image.save(folder / str(digit) / f"{number:03}.png")


def _write_few_labels(path: Path) -> None:
    """Write the handwritten digits as a CSV in which only 15 rows of each digit have a label."""
    import pandas as pd

    _write_sklearn_dataset("load_digits", "digit", path)
    rows = pd.read_csv(path, dtype="str")
    rows["digit"] = rows.digit.groupby(rows.digit).sample(15, random_state=0)
    rows.to_csv(path, index=False, lineterminator="\n")


def _write_whistles(folder: Path) -> None:
    """Write WAV files of noisy tones, in a folder for each way that the pitch moves.

    The starting pitch, the length and the sample rate are random.
    """
    import numpy as np
    import soundfile

    rng = np.random.default_rng(0)
    for number in range(180):
        rate, seconds = int(rng.choice([8_000, 16_000])), rng.uniform(0.3, 0.6)
        time = np.linspace(0, 1, int(rate * seconds))
        bends = {"rising": time, "falling": 1 - time, "warbling": np.sin(12 * time) / 2 + 0.5}
        name, bend = list(bends.items())[number % len(bends)]
        pitch = rng.uniform(300, 1_500) * (1 + rng.uniform(0.2, 0.8) * bend)
        sound = 0.3 * np.sin(2 * np.pi * pitch.cumsum() / rate) + rng.normal(0, 0.1, len(time))
        (folder / name).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name / f"{number:03}.wav", sound, rate)


def _write_tickets(path: Path) -> None:
    """Write a CSV of simulated help desk messages, each tagged with up to two topics.

    A message has a phrase or two about each of its topics, mixed with filler phrases.
    """
    topics = {
        "billing": ["charged twice", "the invoice is wrong", "my card was refused", "a refund"],
        "delivery": ["the parcel is late", "nobody came", "the box was open", "a refund"],
        "account": ["I can't log in", "my password is lost", "change my address", "nobody came"],
        "fault": ["it stopped working", "the box was open", "a part is missing", "it is too loud"],
    }
    filler = ["hello", "please help", "thank you", "as I said", "since Monday", "this is urgent"]
    rng, lines = random.Random(0), ["channel,message,topics\n"]
    for _ in range(600):
        ticket_topics = sorted(rng.sample(list(topics), rng.choice([0, 1, 1, 1, 2, 2])))
        phrases = [
            phrase
            for topic in ticket_topics
            for phrase in rng.sample(topics[topic], rng.choice([1, 2]))
        ]
        phrases += rng.sample(filler, 3)
        message = ". ".join(rng.sample(phrases, len(phrases)))
        lines.append(f"{rng.choice(['mail', 'chat'])},{message},{'|'.join(ticket_topics)}\n")
    path.write_bytes("".join(lines).encode())


def _write_loans(path: Path) -> None:
    """Write a CSV of simulated loans in two districts.

    One district earns less but repays as often, so a model that uses income disadvantages it.
    """
    import numpy as np
    import pandas as pd

    rng, count = np.random.default_rng(0), 6_000
    is_east, means = rng.random(count) < 0.4, rng.normal(size=count)
    rows = pd.DataFrame(
        {
            "district": np.where(is_east, "east", "west"),
            "age": rng.integers(18, 80, count),
            "income": (2_600 - 700 * is_east + 500 * means).clip(300).round(),
            "years_in_job": (5 + means + rng.normal(0, 1.5, count)).clip(0).round(),
            "home": rng.choice(["owned", "rented", "shared"], count),
        }
    )
    score = (
        1.2 * means + (rows.home == "owned") + (rows.age - 50) / 40 + rng.logistic(0, 0.6, count)
    )
    rows["repaid"] = np.where(score > 0, "yes", "no")
    rows.to_csv(path, index=False, lineterminator="\n")


LOANS = ["data.target=repaid", "data.positive=yes", "data.ignore=[district]"]
LOAN_DOMAINS = (
    "bounds: {age: [18, 80], income: [0, 5000], years_in_job: [0, 15]}, "
    "categories: {home: [owned, rented, shared]}"
)
# These agents never stop exploring, which is what makes the cliff's edge dangerous.
CLIFF = "{steps: 60000, gamma: 1.0, learning_rate: 0.5, epsilon: 0.1, final_epsilon: 0.1}"

EXAMPLES = {
    "penguins": Example(
        "Two classes: the sex of 344 Palmer penguins (Gorman, Williams and Fraser; CC0)",
        "penguins.csv",
        _write_penguins,
        [
            "data.target=sex",
            "data.positive=female",
            "data.ignore=[year]",
            "evaluate.groups=[island]",
        ],
    ),
    "iris": Example(
        "Three classes: the species of 150 irises (Anderson and Fisher)",
        "iris.csv",
        partial(_write_sklearn_dataset, "load_iris", "species"),
        ["data.target=species"],
    ),
    "diabetes": Example(
        "Regression: a year's progression in 442 patients (Efron, Hastie, Johnstone, Tibshirani)",
        "diabetes.csv",
        partial(_write_sklearn_dataset, "load_diabetes", "progression", scaled=False),
        ["data.target=progression"],
    ),
    "penguin-sizes": Example(
        "Several numbers: a Palmer penguin's mass and its flipper length",
        "penguins.csv",
        _write_penguins,
        ["data.target=[body_mass_g, flipper_length_mm]", "data.ignore=[year]"],
    ),
    "tickets": Example(
        "Tags: the topics of 600 simulated messages to a help desk",
        "tickets.csv",
        _write_tickets,
        ["data.target=topics", 'data.tags="|"', "split.duplicates=together"],
        "baseline,logistic_regression,naive_bayes,chain,ensemble",
    ),
    "fair-loans": Example(
        "Fairness: 6,000 simulated loans, and two ways to treat two districts alike",
        "loans.csv",
        _write_loans,
        [
            *LOANS,
            "models.reweighted={kind: logistic_regression, fairness: {group: district}}",
            "models.thresholds="
            "{kind: logistic_regression, fairness: {group: district, method: thresholds}}",
            'evaluate.require=["equalized_odds_gap <= 0.1"]',
        ],
        "baseline,logistic_regression",
    ),
    "private-loans": Example(
        "Privacy: the same loans, learned with a guarantee for each borrower",
        "loans.csv",
        _write_loans,
        [
            *LOANS,
            "evaluate.groups=[district]",
            "models.dp_sgd.kind=logistic_regression",
            f"models.dp_sgd.privacy={{epsilon: 1, {LOAN_DOMAINS}}}",
        ],
        "baseline,logistic_regression",
    ),
    "wine-clusters": Example(
        "Clustering: the chemistry of 178 wines of three cultivars (Forina and others)",
        "wine.csv",
        partial(_write_sklearn_dataset, "load_wine", "cultivar"),
        ["task=clustering", "data.target=cultivar", "preprocess.scale=standard"],
    ),
    "tumour-anomalies": Example(
        "Anomalies: 357 benign tumours and 25 malignant ones (Wolberg, Street and Mangasarian)",
        "tumours.csv",
        _write_tumours,
        ["task=anomaly", "data.target=diagnosis", "evaluate.contamination=0.07"],
    ),
    "digits-map": Example(
        "Reduction: 1,797 handwritten digits of 64 pixels (Alpaydin and Kaynak)",
        "digits.csv",
        partial(_write_sklearn_dataset, "load_digits", "digit"),
        ["task=reduction", "data.target=digit"],
    ),
    "baskets": Example(
        "Association rules: 2,000 simulated shopping baskets",
        "baskets.csv",
        _write_baskets,
        ["task=rules", "models.association_rules.params.min_support=0.02"],
    ),
    "digit-images": Example(
        "Images: the handwritten digits as PNG files, in one folder for each",
        "digits",
        _write_digit_images,
        ["validation.folds=3", "models.cnn.params.epochs=15"],
    ),
    "whistles": Example(
        "Sound: 180 simulated whistles that rise, fall or warble",
        "whistles",
        _write_whistles,
        ["validation.folds=3"],
    ),
    "friendships": Example(
        "Graphs: 240 simulated circles of friends, as GraphML files in a folder for each sort",
        "friendships",
        graph_examples.write_friendships,
    ),
    "lineages": Example(
        "Trees: 400 simulated phylogenies in Newick, whose shape tells how they grew",
        "lineages.csv",
        graph_examples.write_lineages,
        ["data.target=growth"],
    ),
    "solubility": Example(
        "Molecules: 500 in SMILES with a simulated solubility, split by scaffold",
        "solubility.csv",
        graph_examples.write_solubilities,
        ["data.target=log_solubility", "split.group=smiles"],
    ),
    "sales": Example(
        "Forecasting: the next two weeks of six simulated shops, whose promotions are known",
        "sales.csv",
        series_example.write_shop_sales,
        [
            "data.target=sales",
            "data.known=[promotion]",
            f"split.horizon={series_example.HORIZON}",
            "validation.folds=4",
        ],
        "baseline,ets,linear_regression,gradient_boosting,ensemble",
    ),
    "till": Example(
        "Forecasting: the weekly demand for 40 products, from a simulated till's single sales",
        "till.csv",
        series_example.write_till,
        [
            "data.target=quantity",
            "data.series=[product]",
            "data.period=week",
            "data.totals=[[family], []]",
            f"data.where=sold_at < '{series_example.LAST_MONTH}'",
            "split.horizon=4",
        ],
        "baseline,intermittent,linear_regression,level_regression,ensemble",
    ),
    "albums": Example(
        "Recommendation: the albums that 800 simulated listeners will play next",
        "plays.csv",
        listening_example.write_plays,
        ["data.user=listener", "data.item=album", "split.time=played_at"],
    ),
    "citations": Example(
        "Nodes of a graph: 600 simulated papers that cite each other, some of no known field",
        "papers.csv",
        graph_examples.write_papers,
        ["data.target=field", "data.id=paper"],
        edges=graph_examples.EDGES,
    ),
    "digits-transfer": Example(
        "Transfer: few images of the digits 5 to 9, and a network that has learnt 0 to 4",
        "digits",
        partial(_write_digit_images, shown=range(5, 10), most=50),
        ["split.test_size=0.9"],
        "cnn,transfer",
        source=Example(
            "",
            "low-digits",
            partial(_write_digit_images, shown=range(5)),
            ["validation={holdout: 0.1}"],
            "cnn",
        ),
    ),
    "few-labels": Example(
        "Semi-supervised: the handwritten digits, with only 15 labels for each",
        "digits.csv",
        _write_few_labels,
        ["data.target=digit", "split.test_size=0.4"],
    ),
    "synthetic-penguins": Example(
        "Generation: new rows that pass for Palmer penguins",
        "penguins.csv",
        _write_penguins,
        ["task=generation", "data.target=species", "models.gan.params.steps=600"],
    ),
    "frozen-lake": Example(
        "Reinforcement: three tabular agents cross a slippery lake",
        None,
        None,
        ["data.environment=FrozenLake-v1"],
        "random,monte_carlo,q_learning,sarsa",
    ),
    "cliff-walking": Example(
        "Reinforcement: Q-learning walks along the edge, and SARSA keeps away from it",
        None,
        None,
        [
            "data={environment: CliffWalking-v1, max_steps: 200}",
            "split={validation_episodes: 1, test_episodes: 1}",  # nothing is left to chance
            f"models.q_learning.params={CLIFF}",
            f"models.sarsa.params={CLIFF}",
        ],
        "q_learning,sarsa",
    ),
    "cartpole": Example(
        "Reinforcement: DQN and A3C balance a pole, in a few minutes",
        None,
        None,
        ["data.environment=CartPole-v1", "split.training_seeds=4"],
        "random,dqn,a3c",
    ),
}
