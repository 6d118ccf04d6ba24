"""The facts on a model card. They hold no row, so they can be kept beside a champion."""

from dataclasses import replace
from typing import Any

from etabli.core import layout
from etabli.core.files import read_json
from etabli.core.finding_kinds import BLOCKING, finding_name
from etabli.core.results import Results
from etabli.report.families import find_family
from etabli.report.without_rows import without_rows
from etabli.settings.sections import Settings

Facts = dict[str, Any]


def collect_facts(name: str, settings: Settings) -> Facts:
    """Return what the study's results and settings say about one of its models."""
    shared_board = read_json(settings.folder / layout.LEADERBOARD)  # it names no rare class
    whole = Results.load(settings.folder)
    results = without_rows(replace(whole, board=shared_board))
    board, tables, entry = results.board, results.tables, results.models[name]
    members = list(entry.get("weights", [name]))
    findings = [
        (finding["kind"], finding_name(finding["kind"], finding["column"]))
        for finding in results.audit["findings"]
    ]
    unconfirmed = board.get("unconfirmed", [])
    rare = _list_classes(whole) - _list_classes(results)
    is_best = name == results.best  # only the best model has importances and effects
    return {
        "study": settings.tracking.experiment or settings.folder.name,
        "name": name,
        "entry": entry,
        "board": {key: value for key, value in board.items() if key != "models"},
        "baseline": next((e for e in results.models.values() if e["kind"] == "baseline"), None),
        "data": settings.data.model_dump(include={"path", "where", "weight", "exposure"}),
        "data_sha256": results.data_sha256,
        "size": find_family(results).size(results),
        "split": settings.split.model_dump(exclude_defaults=True),
        "validation": settings.validation.model_dump(include={"folds", "holdout"}),
        "calibration": settings.evaluate.calibrate,
        "seed": settings.seed,
        "accepted": [one for kind, one in findings if kind in BLOCKING and one not in unconfirmed],
        "other_findings": [one for kind, one in findings if kind not in BLOCKING],
        "coefficients": [
            listing
            for listing in tables["listings"]
            if listing["name"] in [f"coefficients_{member}" for member in members]
        ],
        "importance": tables.get("importance") if is_best else None,
        "effects": _drop_rare_classes(tables.get("effects") or [], rare) if is_best else [],
    }


def _list_classes(results: Results) -> set[str]:
    """Return the names that the leaderboard gives to the classes of all targets."""
    targets = [results.board, *results.board.get("targets", {}).values()]
    return {label for target in targets for label in target.get("classes", [])}


def _drop_rare_classes(effects: list[Facts], rare: set[str]) -> list[Facts]:
    """Return the effects without the curves that are named after one of these classes."""
    return [
        effect
        | {
            "means": {
                name: means
                for name, means in effect["means"].items()
                if rare.isdisjoint([name, name.partition(": ")[2]])
            }
        }
        for effect in effects
    ]
