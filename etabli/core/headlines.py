"""What must be said of a study's scores before they are shown."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from etabli.core.errors import listing
from etabli.core.finding_kinds import suspected_columns
from etabli.core.phrases import figure


class Headline(NamedTuple):
    title: str
    details: str

    def __str__(self) -> str:
        return f"{self.title}{'' if self.title.endswith('?') else '.'} {self.details}"


def headlines(board: Mapping[str, Any]) -> list[Headline]:
    """List the doubts about a leaderboard, with the most pressing first."""
    unconfirmed = board.get("unconfirmed", [])
    found = [_question(board)] if suspected_columns(unconfirmed) else []
    if others := [name for name in unconfirmed if not name.startswith("leak:")]:
        details = (
            f"The audit found {listing(others)}. Make the setting that it names, or list the "
            "finding in evaluate.accept. Until then, `etabli check` fails and `etabli promote` "
            "refuses."
        )
        found.append(Headline("These scores are unconfirmed", details))
    if board.get("beats_baseline") is False:
        found.append(no_better_than_guessing(board["best"]))
    return found


def no_better_than_guessing(best: str) -> Headline:
    details = (
        "On validation, no model that may be chosen does clearly better than one that ignores "
        f"the data. {best} is promoted only with --model {best}."
    )
    return Headline("No model beats guessing", details)


def _question(board: Mapping[str, Any]) -> Headline:
    columns, best = suspected_columns(board["unconfirmed"]), board["best"]
    verb, it = ("Is", "it") if len(columns) == 1 else ("Are", "them")
    scores = ""
    if (without := board.get("without_suspects")) and without["test"] is not None:
        with_them = figure(board["models"][best]["test"][without["metric"]])
        scores = (
            f"With {it}, {best} has a test {without['metric']} of {with_them}. Without {it}, it "
            f"has {figure(without['test'])}. "
        )
    accepted = listing(f"leak:{name}" for name in columns)
    details = (
        f"{scores}If not, add {it} to data.ignore. If so, add {accepted} to evaluate.accept. "
        "Until then, the scores are unconfirmed: `etabli check` fails and `etabli promote` refuses."
    )
    return Headline(f"{verb} {listing(columns)} known before {board['target']} is?", details)
