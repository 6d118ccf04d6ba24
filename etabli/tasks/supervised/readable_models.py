"""The models that a person can read: a line's coefficients, and the top of a tree."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.phrases import value_of
from etabli.data.partition import sample_indices
from etabli.engine.evaluation_outputs import Listing
from etabli.engine.selection import Selection
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.models.anatomy import LEAF, Line, is_lone_tree, line_of, unit_of
from etabli.models.fitted import Fitted, FittedClassifier, FittedOnLog

READABLE = ("sklearn.linear_model.", "sklearn.tree.")  # no other model is worth loading
DRAWN_LEVELS, MOST_ROWS, MOST_CLASSES = 3, 2_000, 12


def readable_models(
    selection: Selection, trained: dict[str, Trained], training: TrainingSet, seed: int
) -> tuple[list[Listing], dict[str, Any]]:
    """A listing for each linear model, and by name the top of each tree."""
    from etabli.data.encoders.columns import ColumnEncoder
    from etabli.data.encoders.terms import terms_of
    from etabli.models.stepped_encoder import SteppedEncoder

    listings, trees = [], {}
    rows = training.rows.features.iloc[sample_indices(len(training.rows), MOST_ROWS, seed)]
    for name, one in trained.items():
        if not one.record.get("estimator", "").startswith(READABLE) or one.record["bagging"]:
            continue
        fitted = selection.model(name)
        assert isinstance(fitted, Fitted)
        encoder = fitted.encoder
        encoder = encoder.encoder if isinstance(encoder, SteppedEncoder) else encoder
        if not isinstance(encoder, ColumnEncoder):
            continue
        terms, classes = list(terms_of(encoder, rows)), training.plan.target.classes
        if isinstance(fitted, FittedClassifier):
            classes = [classes[code] for code in fitted.seen_classes]
        if is_lone_tree(fitted.estimator):
            trees[name] = _branch(fitted, terms, classes, 0, DRAWN_LEVELS)
        elif (line := line_of(fitted.estimator)) and len(classes) <= MOST_CLASSES:
            listings.append(_coefficients(name, fitted, line, terms, classes, rows, selection))
    return listings, trees


def _coefficients(
    name: str,
    fitted: Fitted,
    line: Line,
    terms: list[Any],
    classes: list[str],
    rows: pd.DataFrame,
    selection: Selection,
) -> Listing:
    """The model's sum is the intercept, plus each coefficient times its term as it was read."""
    target, factor = selection.plan.target, unit_of(fitted)
    sums, what = ["coefficient"], target.name
    if isinstance(fitted, FittedOnLog):
        what = f"log(1 + {what})"
    elif line.link == "logistic":
        factor, what = (
            1 if classes[1] == target.positive else -1,
            f"the log-odds of {target.positive}",
        )
        what = what if target.positive else f"the log-odds of {classes[0]}"
    elif line.link == "softmax":
        sums, what = [f"for {one}" for one in classes], "each class's score"
    origins, spans = np.array([(one.origin, one.span) for one in terms], float).T
    own = factor * line.coefficients / spans[:, None]
    table = pd.DataFrame(own, columns=sums)
    table.insert(0, "term", [one.name for one in terms])
    table["usual effect"] = np.abs(factor * line.coefficients).max(axis=1) * _spreads(fitted, rows)
    table = table.sort_values("usual effect", ascending=False, kind="stable")
    first = pd.DataFrame([["(intercept)", *(factor * line.intercepts - origins @ own)]])
    table = pd.concat([first.set_axis(["term", *sums], axis=1), table], ignore_index=True)
    note = (
        f"What one more unit of a term, or its being true, adds to {what}, all else being equal. "
        "The usual effect is that of one standard deviation of the term, and orders the rows."
    )
    return Listing(f"coefficients_{name}", f"The coefficients of {name}", table, note=note)


def _spreads(fitted: Fitted, rows: pd.DataFrame) -> np.ndarray:
    from sklearn.preprocessing import StandardScaler

    return np.sqrt(StandardScaler(with_mean=False).fit(fitted.encode(rows)).var_)


def _branch(
    fitted: Fitted, terms: list[Any], classes: list[str], node: int, levels: int
) -> dict[str, Any]:
    tree = fitted.estimator.tree_
    values = tree.value[node, 0]
    branch: dict[str, Any] = {"rows": tree.n_node_samples[node]}
    if classes:
        branch |= {"answer": classes[values.argmax()], "share": values.max()}
    else:
        branch["answer"] = (
            np.expm1(values[0]) if isinstance(fitted, FittedOnLog) else values[0] * unit_of(fitted)
        )
    sides = [tree.children_left[node], tree.children_right[node]]
    if sides[0] == LEAF or not levels:
        return branch | {"goes_on": bool(sides[0] != LEAF)}
    term = terms[tree.feature[node]]
    question = term.name
    if term.is_statement:
        sides.reverse()
    else:
        cut = term.origin + term.span * tree.threshold[node]
        digits = int(6 - np.floor(np.log10(max(abs(cut), term.span))) - 1)  # single precision's
        question += f" ≤ {value_of(round(float(cut), max(digits, 1)))}"
    yes, no = (_branch(fitted, terms, classes, side, levels - 1) for side in sides)
    return branch | {"question": question, "yes": yes, "no": no}
