"""The headings in tables of results that are not metrics, each with its explanation."""

from typing import NamedTuple

from etabli.metrics.registry import METRICS


class Heading(NamedTuple):
    """A column's title, and the explanation of it that the report shows."""

    title: str
    meaning: str


def _make_entry(name: str, meaning: str) -> tuple[str, Heading]:
    """Return an entry of `HEADINGS` whose title is its name, with spaces for underscores."""
    return name, Heading(name.replace("_", " "), meaning)


# A heading that means something else in one listing has an entry LISTING.HEADING.
HEADINGS = dict(
    [
        _make_entry(
            "validation",
            "The score on training rows that were held out from the fit, as in cross-validation. "
            "It is used to choose the best model.",
        ),
        _make_entry(
            "test",
            "The score on data that was set aside at the start, and never used to fit or to choose "
            "a model.",
        ),
        (
            "interval",
            Heading(
                "95% interval",
                "The 95% confidence interval: the range in which the score would probably lie with "
                "other test rows.",
            ),
        ),
        _make_entry(
            "comparison",
            "A model is called better or worse only if the difference is larger than chance in the "
            "choice of test rows would explain.",
        ),
        _make_entry(
            "criteria",
            "Whether the model meets the conditions in evaluate.require, in validation and on the "
            "test.",
        ),
        _make_entry(
            "threshold", "A row is predicted positive if its probability is at least this high."
        ),
        _make_entry("target", "The target that this line is about."),
        _make_entry("history", "How many different items the user had before the test."),
        _make_entry("users", "The number of users who chose an item in the test."),
        _make_entry("user", "The user whom the list is for."),
        _make_entry("rank", "The item's place in the user's list."),
        _make_entry("item", "The item that is recommended."),
        _make_entry("because of", "The user's own items that add the most to this item's score."),
        _make_entry("chosen", "Whether the user then chose the item, in the test."),
        _make_entry("segment", "The condition that the rows meet."),
        _make_entry("overall", "The same score on all the training rows."),
        _make_entry("label", "The class that the data gives this row."),
        _make_entry("suggested", "The class that the model finds most likely."),
        ("segments.score", Heading("score", "The score on the training rows of the segment.")),
        (
            "doubtful_labels.probability",
            Heading("probability", "The suggested label's, if it or the given label is right."),
        ),
        _make_entry("size", "The number of test rows or, for a recommender, of users."),
        _make_entry("selection_rate", "The share of the rows that are predicted positive."),
        (
            "tpr",
            Heading(
                "TPR",
                "The true positive rate, or recall: of the rows that really are positive, the "
                "share that are predicted positive.",
            ),
        ),
        ("tp", Heading("TP", "True positives: positive rows that are predicted positive.")),
        (
            "fp",
            Heading(
                "FP", "False positives, or false alarms: negative rows that are predicted positive."
            ),
        ),
        (
            "fn",
            Heading("FN", "False negatives, or misses: positive rows that are predicted negative."),
        ),
        ("tn", Heading("TN", "True negatives: negative rows that are predicted negative.")),
        _make_entry("history", "How much history the series had when the test began."),
        _make_entry("total", "The columns that the series are added up by."),
        _make_entry(
            "bias",
            "The mean of predicted − actual. Above 0, the predictions are too high on average.",
        ),
        _make_entry("type", "The type that the column was read as, such as number or category."),
        _make_entry("missing", "The rows whose value in this column is missing."),
        _make_entry(
            "role",
            "How the column is used. Models predict the target from the features, and never see an "
            "unused column.",
        ),
        _make_entry("line", "The row's line number in its data file."),
        _make_entry("actual", "The row's true value."),
        _make_entry("predicted", "The model's prediction."),
        (
            "probability",
            Heading(
                "probability of the predicted class",
                "How sure the model was of its wrong prediction.",
            ),
        ),
        _make_entry("error", "Predicted − actual. Above 0, the prediction was too high."),
        (
            "test_mase",
            Heading(
                "MASE",
                "The series' mean absolute error, divided by the error that repeating the previous "
                "season makes in its history. Lower is better.",
            ),
        ),
        *(
            (f"test_{name}", Heading(METRICS[name].title, METRICS[name].meaning))
            for name in ("rmse", "wape", "bias")
        ),
        ("count", Heading("series", "The number of series or totals.")),
        ("test_mae", Heading("MAE", "The series' mean absolute error, in the unit of the target.")),
        (
            "test_coverage",
            Heading(
                "coverage",
                "The share of the series' true values that lie inside their 80% prediction "
                "interval.",
            ),
        ),
        _make_entry("part", "Whether the row is a training row or a test row."),
        _make_entry("score", "The anomaly score. The higher it is, the more unusual the row."),
        _make_entry(
            "set apart by",
            "The columns that raise the row's anomaly score the most, with their usual values.",
        ),
        _make_entry("antecedent", "The condition of the rule: if a basket holds these items…"),
        _make_entry("consequent", "…then it tends to hold this item too."),
        _make_entry("support", "The share of the baskets that hold all the items of the rule."),
        _make_entry(
            "confidence",
            "Of the baskets that hold the antecedent, the share that also hold the consequent.",
        ),
        _make_entry(
            "lift",
            "How many times as likely the consequent is in a basket with the antecedent as in any "
            "basket. At 1, they are unrelated.",
        ),
        _make_entry(
            "test_support",
            "The support in the test baskets, which were not used to find the rules.",
        ),
        _make_entry("test_confidence", "The confidence in the test baskets."),
        _make_entry("test_lift", "The lift in the test baskets."),
        _make_entry(
            "verdict",
            "Whether the rule still holds in the test baskets, if there are enough of them to "
            "tell.",
        ),
    ]
)


def get_heading(name: str, is_score: bool = True) -> Heading | None:
    """Return the title and explanation of a metric or another heading, or None if unknown.

    With `is_score`, metrics are looked up first. This matters for "lift", which is a metric among
    scores and a measure of a rule in a listing.
    """
    if is_score and name in METRICS:
        return Heading(METRICS[name].title, METRICS[name].meaning)
    return HEADINGS.get(name)
