"""The keys of the results' JSON files. A key that is not listed here raises an error."""

from typing import Any, Literal, Required, TypedDict, get_args

Scores = dict[str, Any]  # by metric; None where one is undefined


class Entry(TypedDict, total=False):
    """One model's entry in the leaderboard. Only the keys that apply to the model are present."""

    kind: Required[str]
    validation: Required[Scores]
    test: Required[Scores]
    interval: dict[str, Any]
    comparison: dict[str, dict[str, Any]]  # by the rival's role: best or baseline
    criteria: list[dict[str, Any]]
    groups: dict[str, dict[str, Any]]
    weights: dict[str, float]
    threshold: float
    cheapest_threshold: float
    costs: dict[str, float]
    confusion: dict[str, Any]
    classes: dict[str, Scores]
    fairness: dict[str, Any]
    privacy: dict[str, Any]
    inputs: list[str]
    monotone: dict[str, str]
    sampled_rows: int
    targets: dict[str, "Entry"]
    n_clusters: int
    n_components: int
    training_return: float
    by_history: dict[str, Scores]
    totals: dict[str, Scores]
    by_seed: list[float]


class Leaderboard(TypedDict, total=False):
    """The contents of metrics/leaderboard.json: every model's scores, and which is the best."""

    format: int
    task: Required[str]
    metric: Any  # None where no metric ranks the models
    best: Required[str]
    best_is_baseline: bool
    beats_baseline: Literal[False]  # present only if no model beats it on validation
    unconfirmed: list[str]  # findings neither fixed nor accepted, as evaluate.accept names them
    without_suspects: dict[str, Any]  # the best model's test score without a possible leak
    rows: dict[str, int]
    target: Any  # None where there is none
    classes: list[str]
    positive: str
    targets: dict[str, Any]
    tags: str
    headline: list[str]
    headline_of_each: list[str]
    warnings: list[str]
    models: Required[dict[str, Entry]]
    series: dict[str, Any]
    environment: str


class Audit(TypedDict, total=False):
    """The contents of metrics/audit.json: how each column was read, and the audit's findings."""

    format: int
    rows: int
    columns: dict[str, dict[str, Any]]
    findings: list[dict[str, Any]]
    notes: list[str]


# The names of the tables that the figures may draw for one model.
ModelTable = Literal[
    "loss_curve", "search", "series", "roc", "roc_by_percent", "precision_recall", "gains",
    "top", "calibration", "positive_share", "test_thresholds", "validation_thresholds",
    "points", "coverage", "tree", "by_step", "marginals", "samples", "grid", "returns",
    "scores", "map", "profiles", "elbow", "rules",
]  # fmt: skip


class Tables(TypedDict, total=False):
    """The contents of metrics/tables.json: the values that the figures and the report show."""

    models: Required[dict[str, dict[ModelTable, Any]]]
    targets: dict[str, Any]
    listings: list[dict[str, Any]]
    profile: Any
    samples: Any
    mistakes: Any
    importance: Any
    effects: Any
    learning_curve: Any
    forecasts: Any
    coming: Any  # in forecasting, each series' history and its forecast of the coming periods
    typical_value: float  # in forecasting, the mean of the test's actual values
    episode: Any


def check_keys(board: dict[str, Any], tables: dict[str, Any]) -> None:
    """Raise KeyError if the leaderboard or the tables have a key that is not listed here.

    No reader would know such a key, so its value would be silently ignored.
    """
    parts = [(board, Leaderboard.__annotations__), (tables, Tables.__annotations__)]
    parts += [(entry, Entry.__annotations__) for entry in board["models"].values()]
    parts += [
        (model_tables, dict.fromkeys(get_args(ModelTable)))
        for model_tables in tables["models"].values()
    ]
    if unknown := {key for part, known in parts for key in part if key not in known}:
        raise KeyError(f"{sorted(unknown)} must be listed in {__name__}")
