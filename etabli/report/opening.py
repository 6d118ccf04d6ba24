"""The report's first sentences: what was predicted, from what, and how well, with no jargon."""

from collections.abc import Callable
from typing import Any

import numpy as np

from etabli.core.errors import counted, listing
from etabli.core.phrases import figure
from etabli.core.results import Results

Entry = dict[str, Any]

MOST_NAMED_CLASSES = 4


def opening(results: Results) -> list[str]:
    """A task with no sentences of its own has the verdict that follows these."""
    say = _several if "targets" in results.board else SENTENCES.get(results.board["task"])
    return list(filter(None, say(results, results.models[results.best]))) if say else []


def _source(results: Results) -> str:
    columns = results.audit.get("columns", {})
    features = [name for name, one in columns.items() if one["role"] == "feature"]
    if any(columns[name]["type"] == "array" for name in features):
        return "each image, sound or signal"
    if [columns[name]["type"] for name in features] == ["graph"]:
        return "each graph"
    if importance := results.tables.get("importance"):
        features = list(importance["columns"])
    return f"{counted(len(features), 'column')} ({listing(features, 6)})"


def _tested(results: Results) -> str:
    return f"On {counted(results.board['rows']['test'], 'row')} that it had never seen"


def _in_100(share: float) -> str:
    """Never all, or none, by rounding."""
    return f"{100 * share:.{1 if 0 < min(share, 1 - share) < 0.01 else 0}f}"


def _classification(results: Results, best: Entry) -> list[str]:
    board, test = results.board, best["test"]
    counts = np.array(best["confusion"]["counts"])
    commonest = counts.sum(axis=0).max() / counts.sum()
    classes = board["classes"]
    labels = f"{listing(classes[:-1])} or {classes[-1]}"
    labels = labels if len(classes) <= MOST_NAMED_CLASSES else f"one of {len(classes):,} classes"
    sentences = [
        f"This study predicts {board['target']} ({labels}) from {_source(results)}.",
        f"{_tested(results)}, the best model is right {_in_100(test['accuracy'])} times in 100, "
        f"where always giving the commonest answer would be right {_in_100(commonest)} times.",
    ]
    if (positive := board.get("positive")) and counts[:, 0].sum():
        found = (
            f"Of 100 rows whose {board['target']} is {positive}, it finds {_in_100(test['recall'])}"
        )
        said = f"; when it says {positive}, it is right {_in_100(test['precision'])} times in 100"
        sentences.append(found + (said if counts[0].sum() else "") + ".")
    return sentences


def _regression(results: Results, best: Entry) -> list[str]:
    plain = next((one for one in results.models.values() if one["kind"] == "baseline"), None)
    against = ""
    if plain and plain is not best:
        against = (
            f", where always answering the average would be off by {figure(plain['test']['mae'])}"
        )
    explained = best["test"]["r2"] or 0
    share = f"{_in_100(explained)}%" if explained > 0 else "none"
    return [
        f"This study predicts {results.board['target']}, a number, from {_source(results)}.",
        f"{_tested(results)}, the best model is off by {figure(best['test']['mae'])} "
        f"on average{against}.",
        f"It accounts for {share} of how the rows differ.",
    ]


def _forecasting(results: Results, best: Entry) -> list[str]:
    series, test = results.board["series"], best["test"]
    steps = counted(series["horizon"], "step")
    where = f" in each of {series['count']:,} series" if series["count"] > 1 else ""
    plain = next((one for one in results.models.values() if one["kind"] == "baseline"), None)
    against = ""
    if plain and plain is not best:
        last = "season" if series["season"] > 1 else "value"
        against = (
            f", where repeating the last {last} would be off by {figure(plain['test']['mae'])}"
        )
    return [
        f"This study forecasts {results.board['target']} {steps} ahead "
        f"({series['frequency']}){where}.",
        f"On the last {steps}, which it had never seen, the best model is off by "
        f"{figure(test['mae'])} on average{against}.",
        f"Its 80% intervals hold the truth {_in_100(test['coverage'])} times in 100.",
    ]


def _several(results: Results, best: Entry) -> list[str]:
    board, test, each = results.board, best["test"], best["targets"]
    noun = "number" if "r2" in test else f"tag of {board['target']}" if "tags" in board else "label"
    what = counted(len(each), noun, noun.replace("tag ", "tags ") if "tags" in board else None)
    first = f"This study predicts {what} ({listing(each, 6)}) from {_source(results)}."
    if "r2" in test:
        errors = (f"{figure(one['test']['mae'])} in {name}" for name, one in each.items())
        share = f"{_in_100(test['r2'])}%" if (test["r2"] or 0) > 0 else "none"
        return [
            first,
            f"{_tested(results)}, the best model is off on average by {listing(errors, 4)}.",
            f"It accounts for {share} of how the rows differ, as a mean over the numbers.",
        ]
    return [
        first,
        f"{_tested(results)}, {_in_100(1 - test['hamming_loss'])} of the best model's answers in "
        f"100 are right, and {_in_100(test['subset_accuracy'])} rows in 100 have no wrong one.",
    ]


def _by_bands(value: float | None, bands: dict[float, str]) -> str:
    return "" if value is None else next(words for least, words in bands.items() if value >= least)


def _clustering(results: Results, best: Entry) -> list[str]:
    bands = {0.5: "They are well apart.", 0.25: "They overlap somewhat.", -1: "They overlap much."}
    return [
        f"This study sorts the rows into {counted(best['n_clusters'], 'group')} of similar ones, "
        f"by {_source(results)}.",
        _by_bands(best["test"].get("silhouette"), bands),
    ]


def _anomaly(results: Results, best: Entry) -> list[str]:
    test = best["test"]
    sentences = [
        f"This study flags unusual rows, by {_source(results)}.",
        f"{_tested(results)}, it flags {_in_100(test['flagged_share'])} in 100.",
    ]
    if test.get("recall") is not None:
        sentences.append(f"Of 100 known anomalies, it finds {_in_100(test['recall'])}.")
    return sentences


def _reduction(results: Results, best: Entry) -> list[str]:
    bands = {0.95: "nearly always", 0.85: "mostly", 0.7: "often", 0: "too seldom"}
    often = _by_bands(best["test"].get("trustworthiness"), bands)
    return [
        f"This study sums up {_source(results)} in a few numbers, to draw a map.",
        often and f"Rows that lie together on it are {often} alike in the data too.",
    ]


def _rules(results: Results, best: Entry) -> list[str]:
    count, holding = int(best["test"]["rule_count"]), best["test"].get("holding_share")
    baskets = counted(results.board["rows"]["train"], "basket")
    return [
        f"This study looks in {baskets} for things that go together, "
        f"and finds {counted(count, 'rule')}.",
        ""
        if holding is None
        else f"Of 100 that can be tried on other baskets, {_in_100(holding)} hold.",
    ]


def _generation(results: Results, best: Entry) -> list[str]:
    bands = {0.9: "easily", 0.7: "often", 0.6: "sometimes", 0: "hardly"}
    test = best["test"]
    return [
        f"This study makes up new rows like the {results.board['rows']['train']:,} "
        "that it learned from.",
        f"A program can {_by_bands(test['detection_auc'], bands)} tell them from real ones.",
        f"Of 100, {_in_100(test['copied_share'])} are copies of a real row.",
    ]


def _reinforcement(results: Results, best: Entry) -> list[str]:
    chance = next((one for one in results.models.values() if one["kind"] == "random"), None)
    against = ""
    if chance and chance is not best:
        against = f", where acting at random earns {figure(chance['test']['mean_return'])}"
    return [
        f"This study learns by trial and error how to act in {results.board['environment']}.",
        f"In new episodes, the best agent earns {figure(best['test']['mean_return'])} "
        f"on average{against}.",
    ]


SENTENCES: dict[str, Callable[[Results, Entry], list[str]]] = {
    "classification": _classification,
    "regression": _regression,
    "forecasting": _forecasting,
    "clustering": _clustering,
    "anomaly": _anomaly,
    "reduction": _reduction,
    "rules": _rules,
    "generation": _generation,
    "reinforcement": _reinforcement,
}
