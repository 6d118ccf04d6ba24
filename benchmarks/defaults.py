"""What each candidate adds to the default models, judged without any test row.

Each table's training rows are split once more, and the inner hold-out is what is scored.
CatBoost takes part if it is installed.
"""

import time
from collections import defaultdict
from importlib.util import find_spec
from statistics import mean
from typing import Any

from benchmarks.measuring import print_row
from benchmarks.tables import SCORE, TABLES, Table, public
from etabli.data.dataset import Dataset
from etabli.engine.training_set import TrainingSet
from etabli.metrics.weighted import score_unweighted
from etabli.settings.loader import validate_section
from etabli.settings.sections import Settings
from etabli.study.init.proposal import propose
from etabli.study.init.request import Request
from etabli.tasks import create_task
from etabli.tasks.supervised.base import Supervised
from etabli.tasks.supervised.out_of_fold import OutOfFold
from etabli.tasks.supervised.target import Scored


def candidates(task: Supervised) -> dict[str, dict[str, Any]]:
    """Return the settings of each candidate model, by name."""
    is_classification = task.name == "classification"
    suffix = "Classifier" if is_classification else "Regressor"
    linear = "logistic_regression" if is_classification else "linear_regression"
    models: dict[str, dict[str, Any]] = {
        "linear": {"kind": linear},
        **{kind: {"kind": kind} for kind in ("random_forest", "extra_trees", "svm")},
        "lightgbm": {"kind": "gradient_boosting"},
        "lightgbm_unbagged": {"kind": "gradient_boosting", "bagging": False},
        "mlp": {"kind": "mlp"},
        "mlp_unbagged": {"kind": "mlp", "bagging": False},
    }
    if find_spec("catboost"):
        quiet = {"thread_count": 1, "verbose": 0, "allow_writing_files": False, "random_seed": 0}
        models["catboost"] = {
            "kind": f"catboost.CatBoost{suffix}",
            "params": quiet | {"iterations": 500},
        }
    return models


FIVE = {"linear", "random_forest", "lightgbm", "mlp", "svm"}
ENSEMBLES = {
    "ensemble of five": FIVE,
    **{f"ensemble without {name}": FIVE - {name} for name in sorted(FIVE)},
    **{f"ensemble with {name}": FIVE | {name} for name in ("extra_trees", "catboost")},
}


def measure(table: Table) -> dict[str, tuple[float, float]]:
    """Return the inner hold-out score and the training seconds of each candidate and ensemble."""
    assignments = [*table.settings, "split.method=random"]
    params, _ = propose(Request([public(table.file)], table.target, assignments=assignments), "x")
    task = create_task(validate_section(Settings, params))
    assert isinstance(task, Supervised)
    models = candidates(task)
    settings = validate_section(
        Settings, params | {"models": models | {"mix": {"kind": "ensemble"}}}
    )
    whole = task.ingest(settings, [public(table.file)], None)
    inner = Dataset(whole.rows.iloc[task.prepare(whole, settings).partition.train], whole.source)
    prepared = task.prepare(inner, settings)
    rows, validation = (
        inner.rows.iloc[side] for side in (prepared.partition.train, prepared.partition.test)
    )
    training = TrainingSet.of(prepared.plan, rows, prepared.partition.validation)
    target = task.target(prepared.plan.target)

    trained, seconds = {}, {}
    for name in settings.models:
        start = time.perf_counter()
        trained[name] = task.train(name, settings, training, prepared.encoder, validation)
        seconds[name] = time.perf_counter() - start

    results = {}
    for label, members in ({name: {name} for name in models} | ENSEMBLES).items():
        if members <= set(trained):
            out_of_fold = OutOfFold(
                settings,
                training,
                {name: trained[name] for name in [*sorted(members), "mix"]},
                target,
            )
            outputs = out_of_fold.saved(out_of_fold.validated("mix")[1] or {}, "test")
            scores = score_unweighted(
                target.scorer(
                    Scored(target.truth(prepared.plan.rows(validation)), outputs, 0.5, {})
                ),
                len(validation),
            )
            results[label] = scores[SCORE[task.name]], sum(seconds[name] for name in members)
    return results


def main() -> None:
    """Print each candidate's mean score and total seconds over the public tables."""
    measured = defaultdict(list)
    for table in TABLES:
        for label, result in measure(table).items():
            measured[label].append(result)
    print_row("Candidate", "Mean AUC or R²", "Seconds")
    for label, results in measured.items():
        print_row(label, mean(score for score, _ in results), round(sum(s for _, s in results)))


if __name__ == "__main__":
    main()
