"""The results of `etabli run --quick`, which has validation scores and nothing from the test."""

from pathlib import Path
from typing import Any

from etabli.core import dvc_lock, layout
from etabli.core.errors import EtabliError
from etabli.core.files import read_json
from etabli.core.finding_kinds import open_findings


def require_full_run(study: Path, what: str) -> None:
    """Raise EtabliError if the study's models have not been scored on the test yet."""
    if dvc_lock.is_untested(study):
        raise EtabliError(
            f"{what} needs a full run, and the last one stopped before the test, as --quick does. "
            "Run `etabli run` first. It trains nothing again."
        )


def read_quick_board(study: Path) -> dict[str, Any]:
    """Return a leaderboard of the selected models, best first, whose test scores are empty."""
    selection = read_json(study / layout.SELECTION)
    metric, models = selection["metric"], selection["models"]
    sign = read_validation(study).get("sign", 1)
    scores = {name: choice["validation"].get(metric) for name, choice in models.items()}
    ranked = sorted(models, key=lambda name: (scores[name] is None, -sign * (scores[name] or 0)))
    board = {key: selection[key] for key in ("metric", "best", "warnings")} | {
        "task": selection["plan"]["task"],
        "target": ", ".join(selection["plan"]["table"].get("targets", [])),
        "headline": [metric] if metric else [],
        "models": {
            name: {
                "kind": models[name]["kind"],
                "validation": models[name]["validation"],
                "test": {},
            }
            for name in ranked
        },
    }
    select = dvc_lock.find_producer(layout.SELECTION, dvc_lock.locked_stages(study))
    accepted = (dvc_lock.settings_of(select).get("evaluate") or {}).get("accept") or []
    findings = read_json(study / layout.AUDIT)["findings"]
    if unconfirmed := open_findings(
        findings, [accepted] if isinstance(accepted, str) else accepted
    ):
        board["unconfirmed"] = unconfirmed
    return board | ({} if selection.get("beats_guessing", True) else {"beats_baseline": False})


def read_validation(study: Path) -> dict[str, Any]:
    """Read models/validation.json. It is empty for results of an earlier version."""
    file = study / layout.VALIDATION
    return dict(read_json(file)) if file.is_file() else {}
