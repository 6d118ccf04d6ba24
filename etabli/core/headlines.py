"""The warnings that must be shown before a study's scores, because they put those in doubt."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from etabli.core.errors import listing
from etabli.core.finding_kinds import suspected_columns
from etabli.core.phrases import format_number

CONSEQUENCE = "`etabli check` fails and `etabli promote` refuses."


class Headline(NamedTuple):
    """One doubt about a study's scores, with its explanation and its remedy."""

    title: str
    details: str  # in words that need no knowledge of machine learning
    scores: str = ""  # the evidence, which names a metric

    def __str__(self) -> str:
        title = self.title if self.title.endswith("?") else f"{self.title}."
        return f"{title} {self.details} {self.scores}".rstrip()


def list_headlines(board: Mapping[str, Any]) -> list[Headline]:
    """List the doubts about a leaderboard, with the most pressing first."""
    unconfirmed = board.get("unconfirmed", [])
    doubts = [_ask_about_leakage(board)] if suspected_columns(unconfirmed) else []
    if others := [name for name in unconfirmed if not name.startswith("leak:")]:
        details = (
            f"The audit of the data found {listing(others)}, which can make the scores "
            "misleading. Change the setting that the finding names, or list the finding in "
            f"evaluate.accept. Until then, {CONSEQUENCE}"
        )
        doubts.append(Headline("These scores are unconfirmed", details))
    if board.get("beats_baseline") is False:
        doubts.append(make_guessing_headline(board["best"]))
    return doubts


def make_guessing_headline(best: str) -> Headline:
    """Return the headline for a study whose best model is not clearly better than the baseline."""
    details = (
        "On validation, no model that may be chosen does clearly better than one that ignores "
        "the data, so none is worth using yet. More rows or more informative columns may help. "
        f"{best} is promoted only with --model {best}."
    )
    return Headline("No model beats guessing", details)


def _ask_about_leakage(board: Mapping[str, Any]) -> Headline:
    """Return the headline that asks whether the suspected columns are known before the target."""
    columns, best = suspected_columns(board["unconfirmed"]), board["best"]
    verb, it = ("Is", "it") if len(columns) == 1 else ("Are", "them")
    scores = ""
    if (without := board.get("without_suspects")) and without["test"] is not None:
        with_them = format_number(board["models"][best]["test"][without["metric"]])
        scores = (
            f"With {listing(columns)}, {best} has a test {without['metric']} of {with_them}. "
            f"Without {it}, it has {format_number(without['test'])}."
        )
    accepted = listing(f"leak:{name}" for name in columns)
    details = (
        f"{board['target']} can be predicted suspiciously well from {it}. A column that is filled "
        "in afterwards (leakage) makes a model look far better than it will be on new rows. "
        f"If the answer is no, add {it} to data.ignore. If it is yes, add {accepted} to "
        f"evaluate.accept. Until then, the scores are unconfirmed: {CONSEQUENCE}"
    )
    title = f"{verb} {listing(columns)} known before {board['target']} is?"
    return Headline(title, details, scores)
