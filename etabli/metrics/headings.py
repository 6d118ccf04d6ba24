"""The headings of results' tables that are no metric, each with one sentence for the reader."""

from typing import NamedTuple

from etabli.metrics.registry import METRICS


class Heading(NamedTuple):
    title: str
    meaning: str


def _named(name: str, meaning: str) -> tuple[str, Heading]:
    return name, Heading(name.replace("_", " "), meaning)


HEADINGS = dict(
    [
        _named(
            "validation",
            "On training rows that the model was not fitted to. It chooses the best model.",
        ),
        _named("test", "On data that was set aside first, and that no fit or choice has seen."),
        (
            "interval",
            Heading("95% interval", "Where the score would probably lie with other test rows."),
        ),
        _named(
            "comparison", "Better or worse only if the gap is more than the luck of the test rows."
        ),
        _named("criteria", "What evaluate.require asks, on validation and on the test."),
        _named("threshold", "The probability from which a row is called positive."),
        _named("target", "Which of the row's answers this is."),
        _named("size", "The number of test rows."),
        _named("selection_rate", "The share of the rows that are called positive."),
        ("tpr", Heading("TPR", "The share of the positive rows that are found: the recall.")),
        ("tp", Heading("TP", "Positive rows that are called positive.")),
        ("fp", Heading("FP", "Negative rows that are called positive: false alarms.")),
        ("fn", Heading("FN", "Positive rows that are called negative: misses.")),
        ("tn", Heading("TN", "Negative rows that are called negative.")),
        _named("bias", "The mean of predicted − actual: above 0, the model answers too high."),
        _named("type", "What the column's cells were read as."),
        _named("missing", "The rows with no value."),
        _named(
            "role", "The target is predicted, from the features. No model sees an unused column."
        ),
        _named("line", "The row's line in its file."),
        _named("actual", "The row's true value."),
        _named("predicted", "The model's answer."),
        (
            "probability",
            Heading(
                "probability of the predicted class", "How sure the model was of its wrong answer."
            ),
        ),
        _named("error", "Predicted − actual: above 0, the answer was too high."),
        ("test_mase", Heading("MASE", "Its mean error over that of repeating its last season.")),
        ("test_mae", Heading("MAE", "The mean size of its errors.")),
        ("test_coverage", Heading("coverage", "The share of its values in their 80% interval.")),
        _named("part", "Whether the row is of the training rows or of the test."),
        _named("score", "How strange the row is: higher is stranger."),
        _named("set apart by", "The columns that add most to its score."),
        _named("antecedent", "If a basket holds these items…"),
        _named("consequent", "…then it tends to hold this one."),
        _named("support", "The share of the baskets that hold all the rule's items."),
        _named(
            "confidence", "Of the baskets with the antecedent, the share that hold the consequent."
        ),
        _named(
            "lift",
            "How many times likelier the consequent is with the antecedent than in any basket.",
        ),
        _named("test_support", "The support, in baskets that were not mined."),
        _named("test_confidence", "The confidence, in baskets that were not mined."),
        _named("test_lift", "The lift, in baskets that were not mined."),
        _named("verdict", "Whether the rule is found again in those baskets."),
    ]
)


def heading(name: str, is_score: bool = True) -> Heading | None:
    """Among scores, lift is the metric. In a listing it is a rule's."""
    if is_score and name in METRICS:
        return Heading(METRICS[name].title, METRICS[name].meaning)
    return HEADINGS.get(name)
