"""The sections that a report may have. Each is a template in templates/sections/."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from etabli.core.results import Results
from etabli.report.style import Chart


class Section(NamedTuple):
    """One section of the report: its template, and the condition for showing it."""

    template: str
    # Takes the results and the names of the figures, and tells whether there is anything to show.
    is_shown: Callable[[Results, Collection[str]], object] = lambda results, figures: True
    title: str = ""  # for a template that several families word differently


TARGETS, AUDIT, LISTINGS = Section("targets"), Section("audit"), Section("listings")
PROFILE = Section("profile", lambda results, _: results.tables.get("profile"))
CURVES = Section("curves", title="Curves")
LEARNING_CURVE, TREES = Section("learning_curve"), Section("trees")
THRESHOLD = Section("threshold", lambda results, _: results.having("test_thresholds"))
INTERVALS = Section("intervals", lambda results, _: results.best in results.having("coverage"))
FAIRNESS = Section("fairness", lambda _, figures: any(f.startswith("fairness_") for f in figures))
GROUPS = Section("groups", lambda results, _: results.models[results.best].get("groups"))
IMPORTANCE = Section("importance", lambda _, figures: "importance" in figures)

USUAL = (AUDIT, PROFILE, CURVES, GROUPS, LISTINGS)
SUPERVISED: tuple[Section, ...] = (
    AUDIT,
    PROFILE,
    CURVES,
    LEARNING_CURVE,
    THRESHOLD,
    INTERVALS,
    FAIRNESS,
    GROUPS,
)
SUPERVISED += (IMPORTANCE, TREES, LISTINGS)


def _describe_rows(results: Results) -> str:
    """Describe the numbers of training and test rows, for the line above the report's title."""
    return "{train:,} training and {test:,} test rows".format(**results.board["rows"])


class Family(NamedTuple):
    """A task's part of the report: its own figures, its sections, and how its size is described."""

    charts: Callable[[Results], Iterable[Chart]]
    sections: tuple[Section, ...] = USUAL  # between the leaderboard and how to reproduce it
    size: Callable[[Results], str] = _describe_rows
    weighs_scores: bool = True  # whether data.weight counts in the scores, and not only in the fit
