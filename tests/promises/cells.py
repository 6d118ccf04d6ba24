"""Tiny data of each kind, and a value for every setting that a declaration may list.

Settings that can stand together share a scenario, so that a few studies cover every cell.
"""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from PIL import Image

from etabli.settings.declarations import IMPORT_PATH, NO_TEST, PROBABILITY_METRIC, SEVERAL_TARGETS
from tests.graphs import communities, graph_folder, shapes
from tests.interactions import ROLES, plays
from tests.series import shops
from tests.support import customers, stripes

OWN_CODE = """\
import numpy as np


def spread(X, predicted, sample_weight=None):
    return float(np.std(np.unique(predicted, return_inverse=True)[1]))


def doubled(rows):
    return rows.assign(twice=1.0)
"""


@dataclass
class Family:
    kind: str
    params: str
    space: str  # for a search
    import_path: str = ""
    metric: str = ""
    more: list[str] = field(default_factory=list)


FAMILIES = {
    "classification": Family(
        "logistic_regression", "{}", "{C: [1, 2]}", "sklearn.linear_model.LogisticRegression", "f1"
    ),
    "regression": Family(
        "linear_regression", "{}", "{alpha: [1, 2]}", "sklearn.linear_model.Ridge", "mae"
    ),
    "forecasting": Family(
        "linear_regression", "{}", "{alpha: [1, 2]}", "sklearn.linear_model.Ridge", "mae"
    ),
    "recommendation": Family("ease", "{}", "{alpha: [1, 2]}", metric="recall"),
    "clustering": Family(
        "kmeans",
        "{n_clusters: 2, n_init: 1}",
        "{n_clusters: [2, 3]}",
        "sklearn.cluster.MiniBatchKMeans",
        "silhouette",
    ),
    "anomaly": Family(
        "isolation_forest",
        "{n_estimators: 3}",
        "{n_estimators: [2, 3]}",
        "sklearn.svm.OneClassSVM",
        "spread",
    ),
    "reduction": Family(
        "pca", "{}", "{n_components: [1, 2]}", "sklearn.decomposition.PCA", "reconstruction_error"
    ),
    "rules": Family("association_rules", "{min_support: 0.2}", ""),
    "generation": Family(
        "gan",
        "{steps: 2, hidden: [4], noise: 2, batch_size: 8}",
        "{noise: [2, 3]}",
        metric="detection_auc",
    ),
    "reinforcement": Family(
        "q_learning", "{steps: 50}", "{gamma: [0.5, 0.9]}", "etabli.estimators.Sarsa", "mean_return"
    ),
}


@dataclass
class Data:
    """The files of one kind of data, and the names of the columns that settings refer to."""

    path: object
    new: object
    rows: pd.DataFrame | None = None
    edges: pd.DataFrame | None = None
    settings: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)


def _people(count, seed):
    rows, number = customers(count, seed), np.arange(count)
    noise = np.random.default_rng(seed).normal(0, 9, count)
    return rows.assign(
        name=[f"n{n + 1000 * seed}" for n in number],
        spent=(rows.age * 3 + noise).round(1).abs(),
        other=noise.round(1) + 50,
        size=np.resize(["S", "L", "L"], count),
        tags=rows.churn + "/" + rows.region,
        family=number // 4,
        day=pd.date_range("2024-01-01", periods=count).strftime("%Y-%m-%d"),
        w=1 + number % 3,
    )


def table(folder, task, scale):
    rows = _people(100 * scale, 0)
    names = {"class": "churn", "number": "spent", "id": "name", "group": "family", "time": "day"}
    settings = ["data.layout=columns"] * (task == "rules")
    return Data(
        None,
        _people(60, 1),
        rows,
        settings=settings,
        names=names | {"weight": "w", "groups": "region", "sides": "region"},
    )


def network(folder, task, scale):
    data, edges = table(folder, task, scale), communities(100)[1]
    data.edges, data.settings = edges, ["data.id=name"]
    return data


def graphs(folder, task, scale):
    for name, (count, seed) in {"graphs": (48 * scale, 0), "new": (24, 1)}.items():
        graph_folder(folder / name, _labelled(shapes(count, seed), task), first=600 * seed)
    number = "CAST(regexp_extract(file, '(\\d+)\\.', 1) AS INT)"
    derived = {"weight": f"1 + {number} % 3", "group": f"{number} // 4", "time": number}
    derived["sides"] = f"{number} // 7 % 2"
    names = {"class": "label", "number": "label", "id": "file", "groups": "label"}
    names |= {"gap": "2", "test_from": "36"}
    return Data(folder / "graphs", folder / "new", names=names | {"derived": derived})


def _labelled(pairs, task):
    """Give folders the names of numbers, where the task predicts one."""
    if task != "regression":
        return pairs
    return [(graph, str(graph.size())) for graph, _ in pairs]


def media(folder, task, scale):
    for number, (pixels, label) in enumerate(zip(*stripes(108, side=8), strict=True)):
        if label != "plain":
            name = str(number % 5) if task == "regression" else label
            place = folder / ("new" if number >= 72 else "pictures") / name
            place.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(place / f"{number}.png")
    names = {"class": "label", "number": "label", "id": "file", "group": "file", "groups": "label"}
    return Data(folder / "pictures", folder / "new", names=names)


def baskets(folder, task, scale):
    rng, items = np.random.default_rng(0), np.array(["bread", "butter", "jam", "tea"])
    pairs = [(n, item) for n in range(60) for item in items[: rng.integers(1, 5)]]
    rows = pd.DataFrame(pairs, columns=["order", "product"])
    rows["day"] = (pd.Timestamp("2024") + pd.to_timedelta(rows.order, "D")).astype(str)
    names = {"id": "order", "group": "order", "groups": "order", "time": "day"}
    return Data(
        None, rows[:9], rows, settings=["data.basket=order", "data.item=product"], names=names
    )


def series(folder, task, scale):
    rows = shops(2, 56).assign(w=lambda rows: 1 + rows.promotion)
    is_later = rows.groupby("shop").cumcount() >= 50
    names = {"number": "sales", "time": "day", "weight": "w", "groups": "region"}
    settings = ["split.horizon=3", "data.series=shop"]
    return Data(None, rows[is_later], rows[~is_later], settings=settings, names=names)


def interactions(folder, task, scale):
    rows = plays(40, 24).assign(w=np.resize([1, 2, 5], 480), shelf="a")
    names = {"time": "day", "weight": "w", "groups": "shelf", "spare": "shelf", "item": "item"}
    return Data(None, rows[400:], rows[:400], settings=ROLES, names=names)


def environment(folder, task, scale):
    settings = ["data.environment=CartPole-v1", "split.training_seeds=2"]
    settings += ["split.validation_episodes=2", "split.test_episodes=2"]
    observations = pd.DataFrame(np.zeros((2, 4)), columns=[f"observation_{n}" for n in "1234"])
    return Data(None, observations, settings=settings)


MAKERS = table, network, graphs, media, baskets, series, interactions, environment
DATA = {one.__name__: one for one in MAKERS}


def database(folder, rows):
    with closing(sqlite3.connect(folder / "rows.db")) as link:
        rows.to_sql("rows", link, index=False)
    return f"sqlite:///{folder}/rows.db"


# By feature, the value of its setting. Braces that hold a name are filled in from the family and
# the data. None stands for a feature that the scenario's other settings or its files already use.
SCENARIOS = {
    "most settings": {
        **dict.fromkeys(["data.path", "data.target", "data.edges", "data.environment"]),
        **dict.fromkeys(["data.series", "split.horizon", "validation.folds"]),
        **dict.fromkeys(["split.training_seeds", "split.validation_episodes"]),
        "split.test_episodes": None,
        "data.header": "true",
        "data.separator": ",",
        "data.decimal": ".",
        "data.encoding": "utf-8",
        "data.date_order": "day_first",
        "data.short_rows": "fill",
        "data.missing": "[-999]",
        "data.not_missing": "[None]",
        "data.case": "keep",
        "data.id": "<id>",
        "data.positive": "<positive>",
        "data.weight": "<weight>",
        "data.where": "1 = 1",
        "data.medium": "image",
        "data.side": "6",
        "data.known": "promotion",
        "data.season": "7",
        "data.period": "day",
        "data.repeats": "sum",
        "data.gaps": "zero",
        "data.arguments": "{sutton_barto_reward: true}",
        "data.max_steps": "9",
        "data.basket": "order",
        "data.item": "<item>",
        "data.user": None,
        "data.reorders": "true",
        "data.layout": "<layout>",
        "preprocess.bins": "3",
        "preprocess.scale": "standard",
        "preprocess.max_categories": "9",
        "preprocess.max_words": "9",
        "preprocess.target": "log",
        "split.test_size": "0.3",
        "split.method": "hash",
        "split.duplicates": "together",
        "validation.metric": "<metric>",
        "validation.budget": "9",
        "models.*.search": "{trials: 2, space: <space>}",
        "models.*.bagging": "true",
        "evaluate.resamples": "100",
        "evaluate.groups": "<groups>",
        "evaluate.metrics": "{spread: {function: custom.own.spread}}",
        "evaluate.threshold": "f1",
        "evaluate.beta": "2",
        "evaluate.costs": "{fp: 1, fn: 3}",
        "evaluate.top": "0.2",
        "evaluate.quantile": "0.8",
        "evaluate.calibrate": "sigmoid",
        "evaluate.contamination": "0.1",
        "evaluate.learning_curve": "true",
        "deploy.refit": "true",
    },
    "own code and groups": {
        IMPORT_PATH: "<import_path>",
        PROBABILITY_METRIC: "{spread: {function: custom.own.spread, needs: probabilities}}",
        "data.query": "SELECT * FROM rows",
        "data.derive": "{one: 1 + 1}",
        "data.types": "{<groups>: category}",
        "data.ignore": "[<spare>]",
        "preprocess.steps": "[custom.own.doubled]",
        "preprocess.reduce": "{kind: pca, params: {n_components: 3}}",
        "split.group": "<group>",
        "data.totals": "[[]]",
        "validation.holdout": "0.3",
        "models.*.max_rows": "20",
    },
    "time and several targets": {
        SEVERAL_TARGETS: None,
        "data.sheet": "Sheet1",
        "split.origins": "each_series",
        "split.time": "<time>",
        "split.gap": "<gap>",
        "split.test_from": "<test_from>",
        "data.last_year": "{<time>: 2030}",
        "models.*.encoding": "target",
    },
    "a database and a test file": {"data.database": None, "split.test_path": None},
    "a sentence encoder": {"preprocess.text": "custom/tiny"},
    "an event log": {
        "data.events": "{entity: customer, time: ordered_at, horizon: 60 days, label: '<label>'}"
    },
    "tags": {"data.tags": "/"},
    "fairness": {"models.*.fairness": "{group: <sides>}"},
    "privacy": {"models.*.privacy": None},
    "no test": {NO_TEST: "0"},
    "an ignored column": {"models.*.ignore": "[<own>]"},
    "a constraint": {"models.*.monotone": "{age: increasing}"},
    "an exposure": {"data.exposure": "<weight>", "evaluate.power": "1.3"},
    "a pinned test": {"split.test_rows": None},
    "streaming": {"data.streaming": "true"},
}
