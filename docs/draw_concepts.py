"""Draw the figures of concepts.md with the product's own code: `python docs/draw_concepts.py`."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib.axes import Axes

from etabli.core.palette import COLOURS
from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.partition import SplitConstraints, choose_test, make_validation
from etabli.estimators.networks.loop import Schedule, train
from etabli.metrics import curves
from etabli.metrics.classification import ClassScorer
from etabli.metrics.thresholds import Sweep
from etabli.metrics.weighted import score_unweighted
from etabli.models.catalogue import CATALOGUE
from etabli.models.factory import build_estimator
from etabli.report.families import classification
from etabli.report.style import BLUE, GREEN, GREY, RED, SQUARE, Chart

FOLDER = Path(__file__).parent / "figures"


def classifier(kind: str, **params: Any) -> Any:
    entry = CATALOGUE[kind]
    return build_estimator(
        entry.estimators["classification"], entry.defaults | params, {"random_state": 0}
    )


def metrics(actual: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    probabilities = np.column_stack([1 - scores, scores])
    return score_unweighted(ClassScorer(actual, probabilities, 1, 0.5), len(actual))


def min_max(axes: Axes) -> None:
    people = pd.DataFrame({"height": [175, 185, 160], "weight": [65, 62, 55], "age": [20, 30, 25]})
    scaled = ColumnEncoder(dict.fromkeys(people, "number")).fit(people).transform(people)
    for name, colour, row, raw in zip("ABC", COLOURS, scaled, people.to_numpy(), strict=False):
        distance = f": {np.linalg.norm(row - scaled[0]):.3f} from A" if name != "A" else ""
        axes.plot(list(people), row, "o-", color=colour, label=name + distance)
        for index, (height, value) in enumerate(zip(row, raw, strict=True)):
            axes.annotate(
                str(value), (index, height), (0, 7), textcoords="offset points", ha="center"
            )
    axes.set(
        ylim=(-0.05, 1.12), ylabel="(v − min) / (max − min)", title="Three people, after min-max"
    )
    axes.figure.legend(loc="outside lower center", ncols=3)


def neighbours(axes: Axes) -> None:
    points = np.array(
        [(0.56, 0.57), (0.8, 0.8), (0.9, 0.55), (0.33, 0.45), (0.5, 0.29), (0.15, 0.2)]
    )
    labels, new = np.array(["square"] * 3 + ["circle"] * 3), np.array([[0.5, 0.5]])
    for label, colour, marker in (("square", RED, "s"), ("circle", BLUE, "o")):
        axes.plot(
            *points[labels == label].T,
            linestyle="",
            markersize=9,
            color=colour,
            marker=marker,
            zorder=3,
        )
    axes.plot(*new.T, "k*", markersize=12, label="the new row")
    turn = np.linspace(0, 2 * np.pi, 200)
    for k, dashes in ((1, "-"), (3, "--")):
        model = classifier("knn", n_neighbors=k).fit(points, labels)
        reach = model.kneighbors(new)[0].max() + 0.035
        answer = f"K = {k} says {model.predict(new)[0]}"
        axes.plot(
            0.5 + reach * np.cos(turn), 0.5 + reach * np.sin(turn), dashes, color=GREY, label=answer
        )
    axes.set(xlim=(0, 1), ylim=(0, 1), aspect=1, title="The nearest neighbours vote")
    axes.legend(loc="upper left")


def population(rows: int, share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    actual = (np.arange(rows) < round(rows * share)) * 1
    return np.random.default_rng(seed).normal(actual[:, None] * [1.8, 0.6]), actual


def three_rocs(axes: Axes) -> None:
    rows, actual = population(1000, 0.28, 1)
    forest = classifier("random_forest").fit(*population(1000, 0.28, 0))
    scorers = {
        "perfect": actual * 1.0,
        "forest": forest.predict_proba(rows)[:, 1],
        "random": np.random.default_rng(2).random(len(actual)),
    }
    lines: list[dict[str, Any]] = [
        {
            **curves.roc(actual == 1, scores),
            "label": f"{name} (AUC {metrics(actual, scores)['roc_auc']:.3f})",
            "style": {"color": colour},
        }
        for (name, scores), colour in zip(scorers.items(), (GREEN, BLUE, RED), strict=True)
    ]
    classification.draw_roc(lines, "Three scorers", axes)


def logistic_model() -> tuple[Any, np.ndarray, np.ndarray]:
    rows, actual = population(300, 0.28, 0)
    return classifier("logistic_regression").fit(rows[:, :1], actual), rows[:, :1], actual


def logistic_curve(axes: Axes) -> None:
    model, rows, actual = logistic_model()
    grid = np.linspace(rows.min(), rows.max(), 500)
    chance = model.predict_proba(grid[:, None])[:, 1]
    axes.scatter(rows, actual, 40, GREY, marker="|", alpha=0.5)
    axes.plot(grid, chance, color="black")
    sweep = Sweep.at(np.array([0.3, 0.5, 0.7]), actual == 1, model.predict_proba(rows)[:, 1])
    precision, recall = (sweep.metrics()[name] for name in ("precision", "recall"))
    for index, tau in enumerate(sweep.thresholds):
        cut = np.interp(tau, chance, grid)
        label = f"τ = {tau}: precision {precision[index]:.2f}, recall {recall[index]:.2f}"
        axes.plot([grid[0], cut, cut], [tau, tau, 0], "--", color=COLOURS[index], label=label)
    axes.set(
        xlabel="Input",
        ylabel="Probability of the positive class",
        title="A logistic curve, 28% positives",
    )
    axes.legend(loc=(0.02, 0.73))


def against_threshold(axes: Axes) -> None:
    model, rows, actual = logistic_model()
    sweep = Sweep.at(curves.PERCENTS, actual == 1, model.predict_proba(rows)[:, 1])
    classification.draw_thresholds(vars(sweep) | sweep.metrics(), 0.5, "the same model", axes)
    for tau in (0.3, 0.7):
        axes.axvline(tau, color=GREY, linestyle=":")


def misleading_accuracy(axes: Axes) -> None:
    rows, actual = population(1000, 0.21, 1)
    names = ["accuracy", "balanced_accuracy", "recall", "f1"]
    for shift, kind, colour in ((-0.2, "baseline", GREY), (0.2, "logistic_regression", BLUE)):
        model = classifier(kind).fit(*population(1000, 0.21, 0))
        scores = metrics(actual, model.predict_proba(rows)[:, 1])
        bars = axes.bar(
            np.arange(4) + shift, [scores[n] for n in names], 0.38, color=colour, label=kind
        )
        axes.bar_label(bars, fmt="%.2f")
    axes.set_xticks(range(4), ["accuracy", "balanced accuracy", "recall", "F1"])
    axes.set(ylim=(0, 1), title="79% of the rows are negative")
    axes.legend(loc="upper right")


def descend(start: float) -> list[float]:
    position = torch.nn.ParameterList([torch.tensor(start)])
    path = []

    def cost(_: np.ndarray) -> torch.Tensor:
        path.append(position[0].item())
        return position[0] * position[0].sin()

    plain = Schedule("sgd", 0.08, weight_decay=0, batch_size=1, epochs=30, patience=0, momentum=0)
    train(position, cost, np.arange(1), np.arange(0), plain)
    return path


def gradient_descent(axes: Axes) -> None:
    grid = np.linspace(0, 13, 400)
    axes.plot(grid, grid * np.sin(grid), color=GREY)
    for start, colour, kind in ((3.1, RED, "a local"), (8.28, BLUE, "the global")):
        path = np.array(descend(start))
        label = f"from {start} to {kind} minimum, {path[-1]:.2f}"
        axes.plot(path, path * np.sin(path), "o-", color=colour, markersize=5, label=label)
    axes.set(xlabel="x", ylabel="x sin x", title="Gradient descent on [0, 13]")
    axes.legend(loc="lower left")


def kmeans_step(step: int, axes: Axes) -> None:
    rng = np.random.default_rng(0)
    points = np.repeat([(0, 0), (4, 1), (1.5, 4)], 30, axis=0) + rng.normal(0, 0.7, (90, 2))
    path = [np.array([(-1, 2.0), (0.5, 1.5), (0, 4.0)])]
    for _ in range(step):
        once = {"n_clusters": 3, "init": path[-1], "n_init": 1, "max_iter": 1}
        model = build_estimator(CATALOGUE["kmeans"].estimators["clustering"], once, {}).fit(points)
        path.append(model.cluster_centers_)
    assigned = np.linalg.norm(points[:, None] - path[-2], axis=2).argmin(axis=1)
    for cluster, (before, after) in enumerate(zip(*path[-2:], strict=True)):
        axes.plot(
            *points[assigned == cluster].T, "o", color=COLOURS[cluster], markersize=4, alpha=0.6
        )
        axes.plot(*before, "X", color=COLOURS[cluster], markersize=12, markeredgecolor="black")
        axes.annotate("", after, before, arrowprops={"arrowstyle": "->", "linewidth": 1.6})
    axes.set(xticks=[], yticks=[], aspect=1, title=f"Step {step}: assign, then move")


def partition(axes: Axes) -> None:
    constraints = SplitConstraints(np.arange(50) % 2, np.arange(50))
    is_test = choose_test(constraints, 0.2, seed=0)
    fold = np.sort(make_validation(constraints.of(~is_test), 5, seed=0).folds.number)
    cell = partial(axes.barh, width=0.85, height=0.7)
    for line in range(6):
        cell(line, left=np.arange(len(fold)), color=np.where(fold == line, RED, "#BFD7EA"))
        cell(
            line,
            left=len(fold) + 1 + np.arange(is_test.sum()),
            color=GREEN if line == 5 else "#EEEEEE",
        )
    for colour, label in (
        ("#BFD7EA", "learnt from"),
        (RED, "validation: chooses"),
        (GREEN, "test: only scores"),
    ):
        axes.scatter([], [], color=colour, marker="s", label=label)
    axes.set_yticks(range(6), [*(f"fold {number}" for number in range(1, 6)), "final fit"])
    axes.set(xticks=[], ylim=(5.6, -0.6), title="50 rows: 40 for training, 10 for the test")
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.figure.legend(loc="outside lower center", ncols=3)


CHARTS = [
    Chart("min_max", "", min_max, (5.4, 3.6)),
    Chart("neighbours", "", neighbours, (4.4, 4.4)),
    Chart("roc", "", three_rocs, SQUARE),
    Chart("logistic", "", logistic_curve),
    Chart("threshold", "", against_threshold),
    Chart("accuracy", "", misleading_accuracy, (6.4, 3.4)),
    Chart("descent", "", gradient_descent, (6.4, 3.6)),
    *(Chart(f"kmeans_{n}", "", partial(kmeans_step, n), (3.2, 3.2)) for n in (1, 2, 3)),
    Chart("partition", "", partition, (6.4, 2.8)),
]

if __name__ == "__main__":
    for chart in CHARTS:
        chart.save(FOLDER / f"{chart.name}.png")
