"""The models that a person can read: a linear model's coefficients, and the top of a tree."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.phrases import format_value
from etabli.data.partition import sample_indices
from etabli.data.plan import TargetColumn
from etabli.data.profile import FEWEST_NAMED_ROWS
from etabli.engine.evaluation_outputs import Listing
from etabli.engine.selection import Selection
from etabli.engine.trained import Trained
from etabli.engine.training_set import TrainingSet
from etabli.models.anatomy import LEAF, Line, extract_linear_model, get_target_unit, is_lone_tree
from etabli.models.fitted import Fitted, FittedClassifier, FittedOnLog
from etabli.settings.sections import Settings

# No other model is worth loading.
READABLE = ("sklearn.linear_model.", "sklearn.tree.", "etabli.estimators.Linear")
DRAWN_LEVELS, MOST_ROWS, MOST_CLASSES = 3, 2_000, 12


def describe_readable_models(
    selection: Selection, trained: dict[str, Trained], training: TrainingSet, settings: Settings
) -> tuple[list[Listing], dict[str, Any]]:
    """Return a listing of each linear model's coefficients, and the top of each tree by name.

    Only scikit-learn models that are not bagged, and that use a table's encoded columns, are
    included.
    """
    from etabli.data.encoders.columns import ColumnEncoder
    from etabli.data.encoders.terms import describe_features
    from etabli.models.stepped_encoder import SteppedEncoder

    listings, trees = list[Listing](), dict[str, Any]()
    if not training.plan.modality.has_columns:
        return listings, trees
    rows = training.rows.features.iloc[sample_indices(len(training.rows), MOST_ROWS, settings.seed)]
    for name, model in trained.items():
        if not model.record.get("estimator", "").startswith(READABLE) or model.record["bagging"]:
            continue
        fitted = selection.model(name, settings.folder)
        assert isinstance(fitted, Fitted)
        encoder = fitted.encoder
        encoder = encoder.encoder if isinstance(encoder, SteppedEncoder) else encoder
        if not isinstance(encoder, ColumnEncoder):
            continue
        terms, classes = list(describe_features(encoder, rows)), training.plan.target.classes
        if isinstance(fitted, FittedClassifier):
            classes = [classes[code] for code in fitted.seen_classes]
        if is_lone_tree(fitted.estimator):
            trees[name] = _describe_branch(fitted, terms, classes, 0, DRAWN_LEVELS)
        elif (linear_model := extract_linear_model(fitted.estimator)) and len(
            classes
        ) <= MOST_CLASSES:
            target = training.plan.target
            listing = _list_coefficients(name, fitted, linear_model, terms, classes, rows, target)
            if (
                classes
                and training.rows.targets[target.name].value_counts().min() < FEWEST_NAMED_ROWS
            ):
                listing.harmless = None  # its headings would name a rare class
            listings.append(listing)
    return listings, trees


def _list_coefficients(
    name: str,
    fitted: Fitted,
    linear_model: Line,
    terms: list[Any],
    classes: list[str],
    rows: pd.DataFrame,
    target: TargetColumn,
) -> Listing:
    """Return a listing of a linear model's coefficients, in the units of the original columns.

    The model's linear predictor is the intercept, plus each coefficient times its unscaled term.
    """
    from sklearn.preprocessing import StandardScaler

    factor, headings, predicted_quantity = get_target_unit(fitted), ["coefficient"], target.name
    if isinstance(fitted, FittedOnLog):
        predicted_quantity = f"log(1 + {predicted_quantity})"
    elif linear_model.link == "log":
        predicted_quantity = f"the logarithm of {predicted_quantity}"
    elif linear_model.link == "logistic":
        positive = target.positive or classes[1]
        factor, predicted_quantity = (
            1 if classes[1] == positive else -1,
            f"the log-odds of {positive}",
        )
    elif linear_model.link == "softmax":
        headings, predicted_quantity = [f"for {label}" for label in classes], "each class's score"
    moments = StandardScaler(with_mean=False).fit(matrix := fitted.encode(rows))
    # A category or a word that few rows have could single them out.
    is_rare = np.asarray((matrix != 0).sum(axis=0)).ravel() < FEWEST_NAMED_ROWS
    is_rare &= np.isnan([term.imputed for term in terms])
    slopes, intercepts = factor * linear_model.coefficients, factor * linear_model.intercepts
    names: list[str | None] = [term.name for term in terms]
    # Only differences between a column's categories are meaningful, so each category is
    # reported against the commonest one.
    columns = pd.Series([term.choice and term.choice[0] for term in terms])
    for categories in columns.groupby(columns).indices.values():
        commonest = categories[moments.mean_[categories].argmax()]
        intercepts, slopes[categories] = (
            intercepts + slopes[commonest],
            slopes[categories] - slopes[commonest],
        )
        for index in categories:
            names[index] = f"{terms[index].name}, against {terms[commonest].choice[1]}"
        names[commonest] = None
    origins, spans = np.array([(term.origin, term.span) for term in terms], float).T
    unscaled_slopes = slopes / spans[:, None]
    table = pd.DataFrame(
        np.vstack([intercepts - origins @ unscaled_slopes, unscaled_slopes]), columns=headings
    )
    table.insert(0, "term", ["(intercept)", *names])
    if linear_model.link == "log":  # a target of an extreme scale was divided by `factor`
        table["coefficient"] /= factor
        table.loc[0, "coefficient"] += np.log(factor)
        table["multiplier"], slopes = np.exp(table.coefficient), slopes / factor
    table["usual effect"] = [np.nan, *np.abs(slopes).max(axis=1) * np.sqrt(moments.var_)]
    table["if missing"] = [np.nan, *(term.imputed for term in terms)]
    limits = np.array([(np.nan, np.nan), *(term.bounds for term in terms)])
    if np.isfinite(limits).any():
        table[["clipped below", "clipped above"]] = np.where(np.isfinite(limits), limits, np.nan)
    table = table.dropna(subset="term").sort_values(
        "usual effect", ascending=False, kind="stable", na_position="first"
    )
    note = (
        "A coefficient is what one more unit of a term, or its being true, adds to "
        f"{predicted_quantity}, all else being equal. The usual effect is that of one standard "
        "deviation of the term. The rows are sorted by it. A missing number is replaced by the "
        "value under “if missing”."
    )
    if fitted.exposure:
        note += f" The result is for one unit of {fitted.exposure}, and is multiplied by it."
    if linear_model.link == "log":
        note += " One more unit of a term multiplies the prediction by its multiplier."
    harmless = table.drop(index=np.flatnonzero(is_rare) + 1, errors="ignore")
    harmless = harmless.drop(columns=["clipped below", "clipped above"], errors="ignore")
    title = f"The coefficients of {name}"
    return Listing(f"coefficients_{name}", title, table, note=note, digits=4, harmless=harmless)


def _describe_branch(
    fitted: Fitted, terms: list[Any], classes: list[str], node: int, levels: int
) -> dict[str, Any]:
    """Describe a decision tree from `node` down, `levels` deep, as nested dictionaries."""
    tree = fitted.estimator.tree_
    values = tree.value[node, 0]
    branch: dict[str, Any] = {"rows": tree.n_node_samples[node]}
    if classes:
        branch |= {"answer": classes[values.argmax()], "share": values.max()}
    else:
        branch["answer"] = (
            np.expm1(values[0])
            if isinstance(fitted, FittedOnLog)
            else values[0] * get_target_unit(fitted)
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
        # Trees work in single precision, so only six significant digits are meaningful.
        digits = int(6 - np.floor(np.log10(max(abs(cut), term.span))) - 1)
        question += f" ≤ {format_value(round(float(cut), max(digits, 1)))}"
    yes, no = (_describe_branch(fitted, terms, classes, side, levels - 1) for side in sides)
    return branch | {"question": question, "yes": yes, "no": no}
