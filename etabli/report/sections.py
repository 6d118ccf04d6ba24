"""The sections that a report may have. Each is a template in templates/sections/."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from etabli.core.result_types import Entry
from etabli.core.results import Results
from etabli.report.style import Chart


class Section(NamedTuple):
    template: str
    # From the results and the names of the figures, to whether it has anything to show.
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


def _rows(results: Results) -> str:
    return "{train:,} training and {test:,} test rows".format(**results.board["rows"])


class Family(NamedTuple):
    opening: Callable[[Results, Entry], list[str]]  # what was learned and how well, with no jargon
    charts: Callable[[Results], Iterable[Chart]]
    sections: tuple[Section, ...] = USUAL  # between the leaderboard and how to reproduce it
    subject: Callable[[Results], str] = lambda results: ""  # follows "… is the best model"
    size: Callable[[Results], str] = _rows
