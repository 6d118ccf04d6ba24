"""A seeded Optuna hyperparameter search whose result does not depend on the worker count."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.core.terminal import progress
from etabli.metrics.registry import sign
from etabli.models.catalogue import SearchSpace
from etabli.settings.sections import Range

# Trials are proposed in batches of a fixed size, so the number of workers can't affect them.
BATCH = 4

Params = dict[str, Any]
# Scores one step, such as a fold, for several trials. A failed trial gives its error message.
StepScorer = Callable[[list[Params], int], list[float | str]]


@dataclass
class _Trial:
    """One set of hyperparameters, with its Optuna trial (`handle`) and its score at each step."""

    handle: Any
    params: Params
    scores: list[float] = field(default_factory=list)
    state: str = "complete"
    error: str | None = None

    @property
    def score(self) -> float | None:
        """The mean of the finite scores so far, or None if there are none."""
        defined = [score for score in self.scores if np.isfinite(score)]
        return float(np.mean(defined)) if defined else None


def search(
    name: str,
    space: SearchSpace,
    start: Params,
    trials: int,
    steps: int,
    score_step: StepScorer,
    metric: str,
    seed: int,
) -> dict[str, Any]:
    """Search `space` for the best hyperparameters, and return a record of every trial.

    The first trial uses the values of `start` that lie in the space. A trial that scores worse than
    the median of the finished trials is pruned at that step. Raises an error if every trial fails.
    """
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        direction="maximize" if sign(metric) > 0 else "minimize",
        sampler=optuna.samplers.TPESampler(n_startup_trials=2 * BATCH, seed=seed),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=BATCH),
    )
    study.enqueue_trial(_restrict_to_space(space, start))
    history: list[_Trial] = []
    batches = range(0, trials, BATCH)
    for first in progress(batches, len(batches), f"{name}: batches of trials"):
        handles = [study.ask() for _ in range(min(BATCH, trials - first))]
        batch = [_Trial(handle, _suggest_params(handle, space)) for handle in handles]
        for step in range(steps):
            running = [trial for trial in batch if trial.state == "complete"]
            for trial, score in zip(
                running, score_step([trial.params for trial in running], step), strict=True
            ):
                _record_step(trial, score, step, step == steps - 1)
        for trial in batch:
            state = {"complete": "COMPLETE", "pruned": "PRUNED", "failed": "FAIL"}[trial.state]
            value = trial.score if trial.state == "complete" else None
            study.tell(trial.handle, value, optuna.trial.TrialState[state])
        history += batch

    if all(trial.state == "failed" for trial in history):
        raise EtabliError(
            f"every trial of the search failed. The first error was: {history[0].error}"
        )
    return {
        "metric": metric,
        "best": study.best_trial.number,
        "trials": [
            {
                "params": trial.params,
                "score": trial.score,
                "steps": len(trial.scores),
                "state": trial.state,
            }
            | ({"error": trial.error} if trial.error else {})
            for trial in history
        ],
    }


def _record_step(trial: _Trial, score: float | str, step: int, is_last: bool) -> None:
    """Add one step's score or error to a trial, and mark it as pruned or failed if it is."""
    if isinstance(score, str):
        trial.state, trial.error = "failed", score
        return
    trial.scores.append(score)
    if trial.score is not None:
        trial.handle.report(trial.score, step)
        if not is_last and trial.handle.should_prune():
            trial.state = "pruned"
    elif is_last:
        trial.state, trial.error = "failed", "the metric is undefined in every fold."


def _suggest_params(trial: Any, space: SearchSpace) -> Params:
    """Ask an Optuna trial for a value of each hyperparameter in the space."""
    params = {}
    for name, values in space.items():
        if isinstance(values, list):  # Choose by index, because Optuna rejects a list as a choice.
            params[name] = values[trial.suggest_categorical(name, range(len(values)))]
        elif _is_integer_range(values):
            params[name] = trial.suggest_int(name, values.low, values.high, log=values.log)
        else:
            params[name] = trial.suggest_float(name, values.low, values.high, log=values.log)
    return params


def _is_integer_range(values: Range) -> bool:
    """Return whether both ends of the range are integers."""
    return isinstance(values.low, int) and isinstance(values.high, int)


def _restrict_to_space(space: SearchSpace, params: Params) -> Params:
    """Return the values of `params` that lie in the space, with each choice as its index."""
    inside: Params = {}
    for name, values in space.items():
        value = params.get(name)
        if isinstance(values, list):
            if value in values:
                inside[name] = values.index(value)
        elif isinstance(value, int | float) and values.low <= value <= values.high:
            inside[name] = round(value) if _is_integer_range(values) else value
    return inside
