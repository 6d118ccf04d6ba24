"""What each task and each kind of data supports. Whatever is not listed here is refused.

`support.py` does the refusing, and docs/reference/support.md is generated from these lists.
"""

from dataclasses import dataclass

# A setting is named by its key in params.yaml, with * for a model's name. These four are
# particular values of a setting.
SEVERAL_TARGETS = "data.target: several columns"
NO_TEST = "split.test_size: 0"
IMPORT_PATH = "models.*.kind: an import path"
PROBABILITY_METRIC = "evaluate.metrics: needs probabilities"

OPERATIONS = {
    "predict": "predicting for rows",
    "interval": "a prediction interval for each row",
    "explain": "an explanation",
    "uncertain": "choosing rows to label",
    "edges": "predicting with new edges",
    "forecast": "forecasting",
    "recommend": "recommending items",
    "sample": "drawing synthetic rows",
    "act": "acting in an environment",
    "predictions": "listing the predictions that were scored",
    "compare": "a comparison",
    "serve": "serving over HTTP",
    "monitor": "monitoring",
    "onnx": "an export to ONNX",
}
# Every study uses these keys, or all the keys of these sections.
UNIVERSAL = (
    *("seed", "task", "compute", "tracking", "data.limits"),
    *("models.*.kind", "models.*.params", "evaluate.require", "evaluate.accept"),
    "evaluate.show_rows",
)


def _dotted_keys(section: str, names: str) -> frozenset[str]:
    """Return the dotted keys of these space-separated names in one section."""
    return frozenset(f"{section}.{name}" for name in names.split())


DIALECT = _dotted_keys("data", "header separator decimal encoding sheet date_order short_rows")
CELLS = DIALECT | _dotted_keys("data", "missing not_missing types ignore last_year")
SQL = _dotted_keys("data", "query database where derive")
FILES = _dotted_keys("data", "path case") | {"validation.folds"}
DRAWN_TEST = _dotted_keys("split", "test_size method test_path group") | {
    "data.id",
    "validation.holdout",
}
BY_TIME = _dotted_keys("split", "time gap test_from")
MEDIA = _dotted_keys("data", "medium side")
BASKETS = _dotted_keys("data", "layout basket item")
SERIES = _dotted_keys("data", "series known season period repeats gaps totals")
SERIES |= _dotted_keys("split", "horizon origins")
ENCODING = _dotted_keys("preprocess", "scale max_categories max_words text steps")
EPISODES = _dotted_keys("data", "environment arguments max_steps") | {"preprocess.bins"}
EPISODES |= _dotted_keys("split", "training_seeds validation_episodes test_episodes")
RANKING = frozenset({"validation.metric", "models.*.search"})
CLASSES = _dotted_keys("evaluate", "threshold beta costs top calibrate") | {"data.positive"}
RESAMPLED = _dotted_keys("evaluate", "groups resamples")
OWN_METRICS = frozenset({"evaluate.metrics"})


@dataclass(frozen=True)
class Declaration:
    """The settings and operations that one task, or one kind of data, supports."""

    path: str  # the import path of the class that implements it
    title: str
    supports: frozenset[str]
    use: str = "predict"  # for a task, the operation that its models are for
    requires: tuple[str, ...] = ()  # the settings that it can't do without
    for_several_targets: str | None = None  # the class to use with several targets


_FROM_A_TABLE = FILES | CELLS | SQL | DRAWN_TEST | BY_TIME | {"deploy.refit"}
_ENCODED = _FROM_A_TABLE | MEDIA | ENCODING | RANKING | RESAMPLED
_ENCODED |= {"data.target", "data.edges", "split.duplicates", "preprocess.reduce"}
_ENCODED |= {"models.*.max_rows", IMPORT_PATH, "predict", "edges", "predictions", "monitor"}
_ENCODED |= {"serve"}
_SUPERVISED = (
    _ENCODED | OWN_METRICS | _dotted_keys("models.*", "bagging encoding ignore monotone privacy")
)
_SUPERVISED |= {SEVERAL_TARGETS, "data.weight", "validation.budget", "evaluate.learning_curve"}
_SUPERVISED |= {"split.test_rows", "uncertain", "data.streaming"}
_SUPERVISED |= {"data.events", "interval", "explain", "compare", "onnx"}

TASKS = {
    "classification": Declaration(
        "etabli.tasks.supervised.classification.Classification",
        "classification",
        _SUPERVISED | CLASSES | {"data.tags", "models.*.fairness", PROBABILITY_METRIC},
        requires=("data.target",),
        for_several_targets="etabli.tasks.supervised.several.labels.SeveralLabels",
    ),
    "regression": Declaration(
        "etabli.tasks.supervised.regression.Regression",
        "regression",
        _SUPERVISED | {"preprocess.target", "data.exposure", "evaluate.quantile", "evaluate.power"},
        requires=("data.target",),
        for_several_targets="etabli.tasks.supervised.several.numbers.SeveralNumbers",
    ),
    "forecasting": Declaration(
        "etabli.tasks.forecasting.task.Forecasting",
        "forecasting",
        (FILES | CELLS | SQL | SERIES | RANKING | RESAMPLED | OWN_METRICS)
        | {"data.target", SEVERAL_TARGETS, "data.weight", "split.time", "deploy.refit"}
        | {"preprocess.max_categories", IMPORT_PATH, "forecast", "predictions", "compare"}
        | {"monitor", "serve"},
        use="forecast",
    ),
    "recommendation": Declaration(
        "etabli.tasks.recommendation.task.Recommendation",
        "recommendation",
        (FILES | CELLS | SQL | RANKING | _dotted_keys("data", "user item reorders weight"))
        | _dotted_keys("split", "test_size time test_from")
        | {"validation.holdout", "evaluate.resamples", "deploy.refit"}
        | {"recommend", "compare", "serve"},
        use="recommend",
        requires=("data.user", "data.item"),
    ),
    "clustering": Declaration(
        "etabli.tasks.unsupervised.clustering.Clustering", "clustering", _ENCODED | OWN_METRICS
    ),
    "anomaly": Declaration(
        "etabli.tasks.unsupervised.anomaly.AnomalyDetection",
        "anomaly detection",
        (_ENCODED | OWN_METRICS | {PROBABILITY_METRIC, "data.positive", "models.*.bagging"})
        | {"evaluate.contamination", "explain"},
    ),
    "reduction": Declaration(
        "etabli.tasks.unsupervised.reduction.Reduction", "dimensionality reduction", _ENCODED
    ),
    "rules": Declaration(
        "etabli.tasks.unsupervised.rules.RuleMining",
        "association rules",
        _FROM_A_TABLE | BASKETS | {NO_TEST, "models.*.max_rows", "predict", "monitor", "serve"},
    ),
    "generation": Declaration(
        "etabli.tasks.generation.task.Generation",
        "generation",
        (_FROM_A_TABLE - {"data.derive"} | MEDIA | RANKING)
        | {"data.target", "data.positive", "split.duplicates", "sample"},
        use="sample",
    ),
    "reinforcement": Declaration(
        "etabli.tasks.reinforcement.task.Reinforcement",
        "reinforcement learning",
        EPISODES | RANKING | {IMPORT_PATH, "predict", "act", "serve"},
        use="act",
        requires=("data.environment",),
    ),
}
SUPERVISED = ("classification", "regression")

# What does not depend on the kind of data, as long as it is rows with a test drawn from them.
_ANY_ROWS = FILES | DRAWN_TEST | RANKING | RESAMPLED | OWN_METRICS | CLASSES
_ANY_ROWS |= {"data.target", "split.duplicates", "preprocess.reduce", "preprocess.target"}
_ANY_ROWS |= _dotted_keys("models.*", "bagging max_rows") | {IMPORT_PATH, PROBABILITY_METRIC}
_ANY_ROWS |= _dotted_keys("evaluate", "contamination learning_curve quantile power") | {
    "deploy.refit"
}
_ANY_ROWS |= {"split.test_rows", "predict", "uncertain", "interval", "predictions", "compare"}
_ANY_ROWS |= {"serve"}
_COLUMNS = _ANY_ROWS | CELLS | SQL | ENCODING | _dotted_keys("models.*", "fairness privacy")
_COLUMNS |= {"models.*.ignore"}
_COLUMNS |= {SEVERAL_TARGETS, "data.tags", "data.weight", "explain", "monitor"} | BY_TIME

# The first of these that recognises the data reads it, and any file may be a table.
MODALITIES = {
    "environment": Declaration(
        "etabli.data.environments.modality.EnvironmentModality",
        "an environment",
        TASKS["reinforcement"].supports,
    ),
    "network": Declaration(
        "etabli.data.nodes.modality.NetworkModality",
        "the nodes of a graph",
        _COLUMNS - {"preprocess.steps", "models.*.privacy", "models.*.ignore"}
        | {"data.edges", "edges"},
    ),
    "graphs": Declaration(
        "etabli.data.graphs.modality.GraphSetModality",
        "a set of graphs",
        (_COLUMNS - DIALECT - {"data.query", "data.database", "data.types", "data.tags"})
        - {"models.*.privacy", "preprocess.text", "data.last_year"}
        | {"models.*.encoding"},
    ),
    "media": Declaration(
        "etabli.data.media.modality.MediaModality",
        "images, sounds and signals",
        _ANY_ROWS | MEDIA | {"sample"},
    ),
    "baskets": Declaration(
        "etabli.data.baskets.modality.BasketModality",
        "baskets",
        TASKS["rules"].supports - SQL - {"monitor"},
    ),
    "series": Declaration(
        "etabli.data.series.modality.SeriesModality", "time series", TASKS["forecasting"].supports
    ),
    "interactions": Declaration(
        "etabli.data.interactions.modality.InteractionModality",
        "interactions of users with items",
        TASKS["recommendation"].supports,
    ),
    "table": Declaration(
        "etabli.data.tables.modality.TableModality",
        "a table",
        _COLUMNS
        | {"models.*.encoding", "validation.budget", "data.layout", NO_TEST, "sample", "onnx"}
        | {"data.events", "data.exposure", "models.*.monotone", "data.streaming"},
    ),
}

_ONE_FIT = "ε covers one fit, and would not cover this"
_ONE_TARGET = "it is for one target"
# Two features that are each supported, but not together.
CONFLICTS = {
    ("models.*.fairness", "models.*.privacy"): "a model takes one constraint",
    ("models.*.fairness", "models.*.bagging"): "a mean of several fits would lose the constraint",
    ("models.*.fairness", "data.weight"): "Fairlearn counts every row alike",
    **{("models.*.privacy", f"models.*.{k}"): _ONE_FIT for k in ("search", "bagging", "max_rows")},
    **{("models.*.privacy", f"preprocess.{k}"): _ONE_FIT for k in ("steps", "reduce")},
    ("models.*.privacy", "deploy.refit"): _ONE_FIT,
    **{
        (
            "models.*.monotone",
            f"preprocess.{key}",
        ): "the model would no longer see the column itself"
        for key in ("steps", "reduce")
    },
    **{
        ("models.*.monotone", f"models.*.{key}"): "a model takes one constraint"
        for key in ("fairness", "privacy")
    },
    **{
        ("data.streaming", key): "a streamed study has one target"
        for key in (SEVERAL_TARGETS, "data.tags")
    },
    **{
        ("data.streaming", key): "it needs every row in memory"
        for key in (
            *("models.*.fairness", "models.*.privacy", "preprocess.text", "data.edges"),
            "evaluate.learning_curve",
        )
    },
    ("data.exposure", "preprocess.target"): "the mean of a rate can't be had from its logarithm",
    ("data.exposure", "models.*.privacy"): "a private fit can't weigh the rows by their exposure",
    ("models.*.ignore", "preprocess.steps"): "the steps could pass an ignored column on",
    **{
        (key, several): _ONE_TARGET
        for key in (
            *("models.*.fairness", "models.*.privacy", "models.*.monotone"),
            *("evaluate.costs", "evaluate.top", "data.exposure"),
        )
        for several in (SEVERAL_TARGETS, "data.tags")
    },
}

_BY_HORIZON = "The test is the last split.horizon steps."
# What to add to a refusal by this task or this kind of data.
EXPLANATIONS = {
    **{("forecasting", key): _BY_HORIZON for key in (*DRAWN_TEST, "split.duplicates")},
    **{
        ("forecasting", key): "Name the columns that tell series apart in data.series."
        for key in ("data.id", "split.group")
    },
    ("forecasting", "split.gap"): _BY_HORIZON,
    ("forecasting", "split.test_from"): _BY_HORIZON,
    ("recommendation", "data.target"): "Name the columns in data.user and data.item.",
    ("generation", "data.derive"): "A generator would draw the column apart from its sources.",
    ("generation", "models.*.max_rows"): "The privacy scores would count rows that it never saw.",
    ("clustering", "models.*.bagging"): "Each fold has clusters of its own.",
    ("reduction", "models.*.bagging"): "Each fold has axes of its own.",
    ("network", "preprocess.steps"): "A step may learn from the target, which would then pass "
    "along the edges. Use data.derive.",
}
