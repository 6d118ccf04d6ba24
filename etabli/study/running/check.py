"""`etabli check`: test that the results reproduce from scratch and meet their criteria."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from etabli.core import layout, privacy_key
from etabli.core.errors import CheckError, EtabliError, listing
from etabli.core.files import read_json, write_text
from etabli.core.headlines import list_headlines
from etabli.core.phrases import describe_failed_criteria
from etabli.core.private_files import write_private
from etabli.core.quick_results import require_full_run
from etabli.core.terminal import say, warn
from etabli.engine.fairness_advice import suggest_fair_model
from etabli.settings.loader import read_settings
from etabli.study.dvc.display import fit_to_terminal
from etabli.study.dvc.reproduce import reproduce
from etabli.study.files.pins import changed_pins
from etabli.study.files.stage_definitions import DVC_CONFIG, stage_inputs
from etabli.study.subprocesses import DVC, run_quietly

ABSENT = "nothing"


def check_study(study: Path, tolerance: float) -> None:
    """Rerun the study in a copy, and raise CheckError if a result differs or a check fails."""
    if problems := _find_problems(study, tolerance):
        error = CheckError(f"the check failed (tolerance {tolerance:g}).")
        error.problems = problems
        error.add_note("\n".join(problems))
        raise error


def _find_problems(study: Path, tolerance: float) -> list[str]:
    """Rerun the study in a temporary copy, and return a sentence for each problem.

    A problem is a result that differs, an unconfirmed score, or a criterion that the best model
    fails.
    """
    settings = read_settings(study)
    require_full_run(study, "`etabli check`")
    if not (study / layout.LEADERBOARD).exists():
        raise EtabliError("there are no recorded results to check. Run `etabli run` first.")
    if changes := changed_pins(study, settings):
        say(f"Checking with other versions than the results were made with: {listing(changes)}.")
    with TemporaryDirectory(prefix="etabli-check-") as scratch:
        copy = Path(scratch)
        _copy_inputs(study, copy)
        if any(model.privacy for model in settings.models.values()):
            _copy_key(study, copy)
        run_quietly([*DVC, "init", "--no-scm"], copy)
        write_text(copy / ".dvc/config", DVC_CONFIG + "    no_scm = true\n")
        try:
            with fit_to_terminal(is_verbose=False):
                reproduce(copy, until="plot")
        except EtabliError:
            raise EtabliError(
                "the study can't be rerun from scratch; the cause is above."
            ) from None
        recorded, fresh = _read_results(study), _read_results(copy)
    if layout.BEST.as_posix() not in recorded:  # results of format 1 have none
        fresh.pop(layout.BEST.as_posix(), None)
    problems = [
        f"{file}: {difference}"
        for file in dict.fromkeys([*recorded, *fresh])
        for difference in _describe_differences(
            recorded.get(file, ABSENT), fresh.get(file, ABSENT), tolerance, ""
        )
    ]
    board = fresh[layout.LEADERBOARD.as_posix()]
    doubts = list(map(str, list_headlines(board)))
    if board.get("beats_baseline") is False:  # a valid result, so it only gets a warning
        warn(doubts.pop())
    if failures := describe_failed_criteria(board["best"], board["models"][board["best"]]):
        for advice in suggest_fair_model(board["models"], board["best"]):
            warn(advice)
    return problems + doubts + failures


def _copy_inputs(study: Path, copy: Path) -> None:
    """Copy the settings, dvc.yaml and every input of the stages to the folder `copy`."""
    for path in [
        layout.PARAMS,
        layout.STAGES,
        Path(".dvcignore"),
        *stage_inputs(study / layout.STAGES),
    ]:
        if not (study / path).exists():
            hint = " Fetch it with `dvc pull`." if path == layout.RAW else ""
            raise EtabliError(f"{path} is missing, and the stages need it.{hint}")
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        if (study / path).is_dir():
            shutil.copytree(study / path, copy / path, dirs_exist_ok=True)
        else:
            shutil.copy(study / path, copy / path)


def _copy_key(study: Path, copy: Path) -> None:
    """Copy the privacy key to the folder `copy`. Raise EtabliError if there is no key."""
    if (key := privacy_key.find_key(study)) is None:
        raise EtabliError(
            "the privacy key is missing, and a private model can't be reproduced without it. Put "
            f"the content of the study's {layout.PRIVACY_KEY} in the environment variable "
            f"{privacy_key.VARIABLE}, as a secret."
        )
    write_private(copy / layout.PRIVACY_KEY, key)


def _read_results(study: Path) -> dict[str, Any]:
    """Return the content of the leaderboard, audit and score files that exist, by path."""
    files = [
        study / layout.LEADERBOARD,
        study / layout.AUDIT,
        study / layout.BEST,
        *sorted((study / layout.SCORES).glob("*.json")),
    ]
    results = {}
    for file in filter(Path.exists, files):
        try:
            results[file.relative_to(study).as_posix()] = read_json(file)
        except ValueError as error:
            raise EtabliError(f"{file} is not valid JSON: {error}") from None
    return results


def _describe_differences(recorded: Any, fresh: Any, tolerance: float, key: str) -> Iterator[str]:
    """Yield a sentence for each nested value that differs. Floats may differ by `tolerance`."""
    if isinstance(recorded, list) and isinstance(fresh, list):
        recorded, fresh = dict(enumerate(recorded)), dict(enumerate(fresh))
    if isinstance(recorded, dict) and isinstance(fresh, dict):
        for name in {**recorded, **fresh}:
            pair = recorded.get(name, ABSENT), fresh.get(name, ABSENT)
            yield from _describe_differences(*pair, tolerance, f"{key}.{name}".lstrip("."))
        return
    if isinstance(fresh, float) and type(recorded) in (int, float):
        # The tolerance is absolute up to 1, where most scores lie, and relative for larger values,
        # such as an error in euros.
        if abs(recorded - fresh) <= tolerance * max(1, abs(fresh)):
            return
    elif recorded == fresh:
        return
    yield (
        f"{key or 'the file'} is recorded as {_format_value(recorded)}; "
        f"the rerun gives {_format_value(fresh)}."
    )


def _format_value(value: Any) -> str:
    """Format a value for a message, in at most 8 significant digits or 80 characters."""
    return f"{value:.8g}" if isinstance(value, float) else str(value)[:80]
