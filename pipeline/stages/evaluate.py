"""The `evaluate` stage: score the saved test predictions. Nothing is chosen here."""

from typing import Any

import pandas as pd

from etabli.core import layout
from etabli.core.files import empty_folder, read_json, to_json_types, write_json
from etabli.core.finding_kinds import open_findings, suspected_columns
from etabli.core.quoted_cells import redact_labels
from etabli.core.results import flat_scores, write_shared
from etabli.data.dataset import open_test_rows, read_rows
from etabli.data.profile import profile_training_rows
from etabli.data.rare_labels import find_rare_labels
from etabli.data.samples import pick_samples
from etabli.data.stored_table import open_rows, without_lines
from etabli.data.tables.writers import export
from etabli.engine.selection import Selection
from etabli.engine.task import Finished, Task
from etabli.engine.trained import load_trained
from etabli.engine.training_set import TrainingSet
from etabli.settings.sections import Settings
from etabli.tasks import create_checked_task
from pipeline.stages import run


def evaluate(settings: Settings) -> None:
    """Score every model on the test rows, and write the leaderboard, tables and plot data."""
    study = settings.folder
    test = open_test_rows(study)
    trained, selection = load_trained(settings.models, study), Selection.load(study)
    selection.require_same_run(settings.models, study)
    task, training = create_checked_task(settings), TrainingSet.load(study)
    rows, training.unlabelled = training.plan.rows(test), read_rows(study / layout.UNLABELLED)
    evaluation = task.evaluate(finished := Finished(settings, training, trained, selection, rows))

    board = to_json_types(evaluation.leaderboard | _flag_unconfirmed(task, finished))
    unconfirmed_flag = {"unconfirmed": True} if "unconfirmed" in board else {}
    importances = (evaluation.tables.get("importance") or {}).get("columns", {})
    excerpts = [listing.excerpt() for listing in evaluation.listings if listing.is_in_report]
    extra_tables = {
        "listings": excerpts,
        "profile": profile_training_rows(training.rows, training.plan, settings.seed, importances),
    }
    extra_tables["samples"] = pick_samples(training.rows, training.plan, settings.seed)
    write_json(study / layout.TABLES, evaluation.tables | extra_tables, indent=None)
    for folder in (
        study / layout.SCORES,
        study / layout.LISTINGS,
        study / layout.PLOTS / "roc",
        study / layout.PLOTS / "confusion",
    ):
        empty_folder(folder)
    rare = find_rare_labels(
        [without_lines(open_rows(study / layout.TRAIN)), test],
        training.plan,
        settings.evaluate.groups,
    )
    write_shared(
        study / layout.LEADERBOARD,
        redact_labels(board, rare),
        study / layout.WHOLE_LEADERBOARD,
        board,
    )
    for name, entry in board["models"].items():
        headline = [
            ("validation", board["metric"]),
            *(("test", metric) for metric in board["headline"]),
        ]
        scores = {f"{part}_{metric}": entry[part].get(metric) for part, metric in headline}
        defined = {key: score for key, score in scores.items() if score is not None}
        write_json(study / layout.SCORES / f"{name}.json", defined | unconfirmed_flag)
        if name == board["best"]:
            main_scores = list(defined.items())[: 2 if board["metric"] else 1]
            best = {"best_model": name} | {
                f"best_{key}": value for key, value in [*main_scores, *unconfirmed_flag.items()]
            }
            write_json(study / layout.BEST, best)
    export(
        [_tabulate_scores(board["models"]).assign(**unconfirmed_flag)],
        study / layout.LISTINGS / "leaderboard.csv",
    )
    for listing in evaluation.listings:
        export([listing.rows], study / layout.LISTINGS / f"{listing.name}.csv")
    for name, points in evaluation.plots.items():
        write_json(study / layout.PLOTS / f"{name}.json", points, indent=None)


def _flag_unconfirmed(task: Task, finished: Finished) -> dict[str, Any]:
    """Return the leaderboard entries that mark the scores as unconfirmed, or an empty dict.

    Scores are unconfirmed while a finding of the audit is neither fixed nor accepted. If leakage is
    suspected, the score without the suspected columns is included.
    """
    settings = finished.settings
    findings = read_json(settings.folder / layout.AUDIT)["findings"]
    if not (unconfirmed := open_findings(findings, settings.evaluate.accept)):
        return {}
    suspects = suspected_columns(unconfirmed)
    score_without = task.score_without(suspects, finished) if suspects else None
    return {"unconfirmed": unconfirmed} | (
        {"without_suspects": score_without} if score_without else {}
    )


def _tabulate_scores(models: dict[str, Any]) -> pd.DataFrame:
    """Return the leaderboard as a table, with a row for each model and a column for each score."""
    return pd.DataFrame(
        {"model": name, "kind": entry["kind"]} | flat_scores(entry)
        for name, entry in models.items()
    )


if __name__ == "__main__":
    run(evaluate)
