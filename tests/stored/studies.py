"""A tiny study of each family and modality: its files, and what `etabli init` is told."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import soundfile
from PIL import Image

from tests.events import CHURN, order_log
from tests.graphs import alcohols, bracket_trees, communities, graph_folder, shapes
from tests.interactions import BY_TIME, plays
from tests.series import shops, till
from tests.shop import QUERY, shop
from tests.support import (
    customers,
    quick_settings,
    spending,
    stripes,
    tiny_sentence_encoder,
    wishes,
)

SMALL = {
    "gnn": "{hidden: 4, epochs: 3}",
    "random_forest": "{n_estimators: 3}",
    "gradient_boosting": "{n_estimators: 8}",
    "mlp": "{hidden: [4], epochs: 3}",
    "cnn": "{channels: [2], hidden: [], epochs: 2}",
    "autoencoder": "{hidden: [4], epochs: 3}",
    "isolation_forest": "{n_estimators: 5}",
    "gan": "{steps: 6, hidden: [8], noise: 4, batch_size: 16}",
    "association_rules": "{min_support: 0.1}",
    "dqn": "{steps: 100, hidden: [4], batch_size: 8}",
    "a3c": "{steps: 100, hidden: [4], workers: 2}",
    **dict.fromkeys(["kmeans", "kmedoids", "gaussian_mixture", "moments"], "{n_clusters: 2}"),
    **dict.fromkeys(["monte_carlo", "q_learning", "sarsa"], "{steps: 500}"),
}
# As a user of the first release would write it.
OWN_ESTIMATORS = """\
from sklearn.tree import DecisionTreeClassifier

from pipeline.learners.naive_bayes import MixedNaiveBayes


class Stump(DecisionTreeClassifier):
    def __init__(self, max_depth=1, random_state=None):
        super().__init__(max_depth=max_depth, random_state=random_state)


class Timid(MixedNaiveBayes):
    def predict_proba(self, X):
        return 0.25 + super().predict_proba(X) / 2
"""
OWN_STEPS = """\
import numpy as np


def logs(rows):
    return rows.assign(log_income=np.log(rows.income))


class Centre:
    def fit(self, X, y):
        self.means = X.mean()
        return self

    def transform(self, X):
        return X - self.means
"""


@dataclass
class Recipe:
    write: Callable  # puts the data and the rows to predict in a folder, and names both
    options: str
    kinds: str
    settings: list[str] = field(default_factory=list)
    custom: dict[str, str] = field(default_factory=dict)
    since: int = 1  # the first format that has it

    def init_options(self):
        small = [f"models.{k}.params={SMALL[k]}" for k in self.kinds.split(",") if k in SMALL]
        task = re.search(r"--task (\w+)", self.options)
        settings = quick_settings(task and task[1], **{"evaluate.resamples": 100})
        assignments = [f"--set={one}" for one in (*settings, *small, *self.settings)]
        return [*self.options.split(), "--models", self.kinds, *assignments]


def table(rows):
    def write(folder):
        rows[:-8].to_csv(folder / "rows.csv", index=False)
        rows[-8:].to_csv(folder / "new.csv", index=False)
        return "rows.csv", "new.csv"

    return write


def two_files(folder):
    (folder / "new").mkdir()
    for place, (people, orders) in ((folder, shop(120)), (folder / "new", shop(8, 1))):
        people.to_csv(place / "customers.csv", index=False)
        orders.to_csv(place / "orders.csv", index=False)
    return "customers.csv", "new"


def graphs(folder):
    graph_folder(folder / "graphs", shapes(40))
    graph_folder(folder / "new", shapes(4, 1), "gml")
    return "graphs", "new"


def network(folder):
    nodes, edges = communities(88)
    edges.to_csv(folder / "edges.csv", index=False)
    return table(nodes)(folder)


def with_text_and_dates(rows):
    remarks = [f"{a} years, from the {r}, on {p}" for a, _, p, r, _ in rows.to_numpy()]
    dates = [f"{1 + n % 28:02}/{1 + n % 12:02}/2020" for n in range(len(rows))]
    return rows.assign(remark=remarks, since=dates, income=rows.income.mask(rows.age < 22))


def with_every_form(rows):
    number, words = np.arange(len(rows)), np.array(["อร่อยมาก", "दिल खुश", "很好 🎉", "سيء جدا"])
    return rows.assign(
        code=[f"c{n}" for n in number],
        genotype=np.resize(["AA", "Aa", "aa"], len(rows)),
        ways=np.resize(["1,2", "1,3", "2,3", "1", "2"], len(rows)),
        took=[f"{age}:10:00" for age in rows.age],
        remark=[f"{words[n % 4]} {words[n // 4 % 4]} {n}" for n in number],
    )


def baskets(folder):
    rng, items = np.random.default_rng(0), np.array(["bread", "butter", "jam", "tea"])
    pairs = [(n, item) for n in range(70) for item in items[: rng.integers(1, 5)]]
    rows = pd.DataFrame(pairs, columns=["order", "product"])
    rows[rows.order < 62].to_csv(folder / "rows.csv", index=False)
    rows[rows.order >= 62].to_csv(folder / "new.csv", index=False)
    return "rows.csv", "new.csv"


def images(folder):
    for number, (pixels, label) in enumerate(zip(*stripes(36, side=8), strict=True)):
        place = folder / ("new" if number >= 30 else f"pictures/{label}")
        place.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(place / f"{number}.png")
    return "pictures", "new"


def sounds(folder):
    for number in range(24):
        label, pitch = [("low", 300), ("high", 1500)][number % 2]
        place = folder / ("new" if number >= 20 else f"tones/{label}")
        place.mkdir(parents=True, exist_ok=True)
        tone = np.sin(2 * np.pi * (pitch + 50 * number) * np.arange(400) / 8000) / 2
        soundfile.write(place / f"{number}.wav", tone, 8000)
    return "tones", "new"


def signals(folder):
    rng, y = np.random.default_rng(0), np.arange(36) % 2
    x = np.sin(np.arange(8) * (0.3 + y[:, None, None]) + rng.uniform(0, 6, (36, 2, 1))).round(2)
    np.savez(folder / "rows.npz", x=x[:30], y=y[:30])
    np.savez(folder / "new.npz", x=x[30:])
    return "rows.npz", "new.npz"


def lake(folder):
    pd.DataFrame({"observation_1": range(16)}).to_csv(folder / "new.csv", index=False)
    return None, "new.csv"


def series(folder):
    rows = shops(2, 44)
    is_later = rows.groupby("shop").cumcount() >= 40
    rows[~is_later].to_csv(folder / "rows.csv", index=False)
    rows[is_later].drop(columns=["visits", "sales"]).to_csv(folder / "new.csv", index=False)
    return "rows.csv", "new.csv"


def transactions(folder):
    till(8, 24).to_csv(folder / "rows.csv", index=False)
    (folder / "new.csv").write_text("product,family\nlaunch,paint\n")
    return "rows.csv", "new.csv"


def event_log(folder):
    order_log(60)[1].to_csv(folder / "orders.csv", index=False)
    order_log(8, 1)[1].to_csv(folder / "new.csv", index=False)
    return "orders.csv", "new.csv"


def with_an_encoder(folder):
    tiny_sentence_encoder(folder / "tiny")
    return table(with_text_and_dates(spending(88)))(folder)


CUSTOMERS = customers(88)
RECIPES = {
    "series": Recipe(
        series,
        "--target sales",
        "baseline,ets,linear_regression,gradient_boosting,ensemble",
        ["data.known=promotion", "split.horizon=4"],
        since=2,
    ),
    "demand": Recipe(
        transactions,
        "--target quantity",
        "intermittent,linear_regression,level_regression,ensemble",
        ["data.series=product", "data.period=week", "data.totals=[[family]]", "split.horizon=2"],
        since=3,
    ),
    "events": Recipe(event_log, "--target churned", "logistic_regression", CHURN, since=3),
    "streamed": Recipe(
        table(customers(408)),
        "--target churn",
        "logistic_regression,gradient_boosting",
        ["data.streaming=true", "data.limits.sample_rows=100"],
        since=3,
    ),
    "lists": Recipe(
        table(plays(40, 24)),
        "--task recommendation",
        "baseline,item_knn,ease,als,ensemble",
        [*BY_TIME, "models.als.params={factors: 4, regularization: 3}", "deploy={}"],
        since=3,
    ),
    "meanings": Recipe(
        with_an_encoder,
        "--target spent",
        "knn,gradient_boosting,ensemble",
        [
            "preprocess.text=tiny",
            "validation.budget=9",
            "models.gradient_boosting.params.linear_start=true",
        ],
        since=2,
    ),
    "regression": Recipe(
        table(with_text_and_dates(spending(88))),
        "--target spent",
        "linear_regression,svm,random_forest,gradient_boosting,mlp,ensemble",
    ),
    "forms": Recipe(
        table(with_every_form(CUSTOMERS)),
        "--target churn",
        "logistic_regression",
        ["data.id=code", "split.method=hash"],
        since=2,
    ),
    "clustering": Recipe(
        table(CUSTOMERS),
        "--task clustering --target churn",
        "kmeans,kmedoids,gaussian_mixture,moments",
    ),
    "anomaly": Recipe(
        table(CUSTOMERS), "--task anomaly --target churn", "isolation_forest,lof,autoencoder"
    ),
    "reduction": Recipe(table(CUSTOMERS), "--task reduction", "pca,autoencoder"),
    "rules": Recipe(baskets, "--task rules", "association_rules"),
    "generation": Recipe(
        table(with_text_and_dates(CUSTOMERS)), "--task generation --target churn", "identity,gan"
    ),
    "reinforcement": Recipe(
        lake,
        "--task reinforcement",
        "random,monte_carlo,q_learning,sarsa,dqn,a3c",
        [
            "data.environment=FrozenLake-v1",
            "data.arguments={is_slippery: false}",
            "data.max_steps=20",
            "split={training_seeds: 2, validation_episodes: 2, test_episodes: 2}",
        ],
    ),
    "images": Recipe(images, "", "logistic_regression,cnn"),
    "sounds": Recipe(sounds, "", "logistic_regression,cnn"),
    "signals": Recipe(signals, "", "logistic_regression,cnn"),
    "semi-supervised": Recipe(
        table(CUSTOMERS.assign(churn=CUSTOMERS.churn.mask(CUSTOMERS.index % 3 == 0))),
        "--target churn",
        "self_training,label_spreading",
    ),
    "transfer": Recipe(
        images,
        "",
        "transfer",
        [
            "models.transfer.params.source=../images",
            "models.tuned={kind: transfer, params: {source: ../images, frozen: false, epochs: 2}}",
        ],
    ),
    "custom": Recipe(
        table(CUSTOMERS),
        "--target churn",
        "custom.own.Stump,custom.own.Timid,sklearn.svm.LinearSVC,"
        "pipeline.learners.svm.SupportVectorClassifier",
        custom={"own.py": OWN_ESTIMATORS},
    ),
    "reduced": Recipe(
        table(CUSTOMERS.assign(family=np.arange(88) // 4)),
        "--target churn",
        "logistic_regression,naive_bayes",
        [
            "preprocess.reduce={kind: pca, params: {n_components: 3}}",
            "split.group=family",
            "evaluate.groups=[region]",
            "evaluate.beta=2",
        ],
    ),
    "joined": Recipe(
        two_files,
        "--target churned --data orders.csv",
        "logistic_regression,naive_bayes,ensemble",
        [
            f"data.query={QUERY}",
            "data.id=customer",
            "data.derive={share: spent / income, is_north: \"region = 'north'\", w: 1 + orders}",
            "data.weight=w",
            "preprocess.steps=[custom.own.logs, {kind: custom.own.Centre, columns: [share]}]",
            "evaluate.costs={fp: 1, fn: 4}",
            "evaluate.threshold=cost",
            "evaluate.calibrate=isotonic",
        ],
        custom={"own.py": OWN_STEPS},
        since=2,
    ),
    "refit": Recipe(
        table(spending(88)),
        "--target spent",
        "linear_regression,gradient_boosting,ensemble",
        ["deploy.refit=true"],
        since=2,
    ),
    "labels": Recipe(
        table(wishes(88)),
        "--target churn --target size",
        "knn,naive_bayes,chain,ensemble",
        since=2,
    ),
    "numbers": Recipe(
        table(spending(88)), "--target spent --target age", "knn,chain,ensemble", since=2
    ),
    "tags": Recipe(
        table(CUSTOMERS.assign(churn=CUSTOMERS.churn + "/" + CUSTOMERS.region)),
        "--target churn",
        "logistic_regression",
        ["data.tags=/"],
        since=2,
    ),
    "constraints": Recipe(
        table(customers(400)),
        "--target churn",
        "logistic_regression",
        [
            "data.ignore=[region]",
            "models.reweighted={kind: logistic_regression, fairness: {group: region}}",
            "models.cut={kind: knn, fairness: {group: region, method: thresholds}}",
            "models.private={kind: mlp, params: {hidden: [4]}, privacy: {epsilon: 8, steps: 30}}",
            "models.private.privacy.bounds={age: [18, 80], income: [0, 6000]}",
            "models.private.privacy.categories={plan: [basic, plus, été]}",
        ],
        since=2,
    ),
    "graphs": Recipe(graphs, "", "logistic_regression,gnn", since=2),
    "molecules": Recipe(
        table(alcohols(88).assign(tree=bracket_trees(88).tree)),
        "--target amount",
        "linear_regression,gnn",
        ["split.group=smiles"],
        since=2,
    ),
    "network": Recipe(
        network,
        "--target side",
        "logistic_regression,gnn",
        ["data.id=name", "data.edges=edges.csv"],
        since=2,
    ),
    "encoded": Recipe(
        table(with_text_and_dates(CUSTOMERS).assign(town=[f"t{n % 9}" for n in range(88)])),
        "--target churn",
        "gradient_boosting",
        ["models.gradient_boosting.encoding=target", "data.types.remark=text"],
        since=2,
    ),
    "waves": Recipe(
        table(spending(88)),
        "--target spent",
        "gradient_boosting,mlp",
        [
            "models.gradient_boosting.params.extra_trees=true",
            "models.mlp.params={hidden: [4], waves: 2, activation: silu, averaging: true}",
        ],
        since=2,
    ),
    "standardised": Recipe(
        table(spending(88)),
        "--target spent",
        "mlp",
        ["preprocess.scale=standard", "models.mlp.params={hidden: [4], waves: 2}"],
        since=2,
    ),
    "logarithm": Recipe(
        table(spending(88)),
        "--target spent",
        "linear_regression",
        ["preprocess.target=log"],
        since=2,
    ),
}
