"""The models that a person can read: a line's coefficients, and the top of a tree."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.phrases import value_of
from etabli.data.partition import sample_indices
from etabli.data.plan import TargetColumn
from etabli.engine.evaluation_outputs import Listing
from etabli.engine.selection import Selection
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.models.anatomy import LEAF, Line, is_lone_tree, line_of, unit_of
from etabli.models.fitted import Fitted, FittedClassifier, FittedOnLog
from etabli.settings.sections import Settings

READABLE = ("sklearn.linear_model.", "sklearn.tree.")  # no other model is worth loading
DRAWN_LEVELS, MOST_ROWS, MOST_CLASSES = 3, 2_000, 12


def readable_models(
    selection: Selection, trained: dict[str, Trained], training: TrainingSet, settings: Settings
) -> tuple[list[Listing], dict[str, Any]]:
    """A listing for each linear model, and by name the top of each tree."""
    from etabli.data.encoders.columns import ColumnEncoder
    from etabli.data.encoders.terms import terms_of
    from etabli.models.stepped_encoder import SteppedEncoder

    listings, trees = list[Listing](), dict[str, Any]()
    if not training.plan.modality.has_columns:
        return listings, trees
    rows = training.rows.features.iloc[sample_indices(len(training.rows), MOST_ROWS, settings.seed)]
    for name, one in trained.items():
        if not one.record.get("estimator", "").startswith(READABLE) or one.record["bagging"]:
            continue
        fitted = selection.model(name, settings.folder)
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
            listings.append(
                _coefficients(name, fitted, line, terms, classes, rows, training.plan.target)
            )
    return listings, trees


def _coefficients(
    name: str,
    fitted: Fitted,
    line: Line,
    terms: list[Any],
    classes: list[str],
    rows: pd.DataFrame,
    target: TargetColumn,
) -> Listing:
    """The model's sum is the intercept, plus each coefficient times its term as it was read."""
    from sklearn.preprocessing import StandardScaler

    factor, sums, what = unit_of(fitted), ["coefficient"], target.name
    if isinstance(fitted, FittedOnLog):
        what = f"log(1 + {what})"
    elif line.link == "logistic":
        positive = target.positive or classes[1]
        factor, what = 1 if classes[1] == positive else -1, f"the log-odds of {positive}"
    elif line.link == "softmax":
        sums, what = [f"for {one}" for one in classes], "each class's score"
    moments = StandardScaler(with_mean=False).fit(fitted.encode(rows))
    slopes, intercepts = factor * line.coefficients, factor * line.intercepts
    names: list[str | None] = [one.name for one in terms]
    # Only the differences between a column's labels mean anything.
    columns = pd.Series([one.choice and one.choice[0] for one in terms])
    for labels in columns.groupby(columns).indices.values():
        commonest = labels[moments.mean_[labels].argmax()]
        intercepts, slopes[labels] = (
            intercepts + slopes[commonest],
            slopes[labels] - slopes[commonest],
        )
        for one in labels:
            names[one] = f"{terms[one].name}, against {terms[commonest].choice[1]}"
        names[commonest] = None
    origins, spans = np.array([(one.origin, one.span) for one in terms], float).T
    own = slopes / spans[:, None]
    table = pd.DataFrame(np.vstack([intercepts - origins @ own, own]), columns=sums)
    table.insert(0, "term", ["(intercept)", *names])
    table["usual effect"] = [np.nan, *np.abs(slopes).max(axis=1) * np.sqrt(moments.var_)]
    table = table.dropna(subset="term").sort_values(
        "usual effect", ascending=False, kind="stable", na_position="first"
    )
    note = (
        f"What one more unit of a term, or its being true, adds to {what}, all else being equal. "
        "The usual effect is that of one standard deviation of the term, and orders the rows."
    )
    return Listing(
        f"coefficients_{name}", f"The coefficients of {name}", table, note=note, digits=4
    )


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
