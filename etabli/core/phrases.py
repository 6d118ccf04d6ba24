"""How results are put into words, alike in the terminal, the report and MLflow."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from etabli.core.errors import counted, listing
from etabli.core.finding_kinds import BLOCKING, finding_name

LEAK, UNCONFIRMED = "!!! LEAK", "!!! UNCONFIRMED"
LEAKS = ("leak", "repeated_entity", "time_order")  # the findings that make every score too good
MOST_FINDINGS_OF_A_KIND = 3


def figure(value: Any) -> str:
    """A score with the digits worth reading, whatever its scale."""
    if value is None or isinstance(value, str):
        return value or "–"
    if isinstance(value, int) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return (
        f"{value:.2e}" if 0 < abs(value) < 0.001 else f"{value:.{1 if abs(value) >= 100 else 3}f}"
    )


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}".replace(".0%", "%")


def value_of(number: float, unit: str | None = None) -> str:
    """A cell's own number, with no mark between thousands: it may be a year or a code."""
    digits = f"{number:.0f}" if abs(number) >= 1e10 else f"{number:.10g}"
    return digits + ("" if not unit else unit if unit == "%" else f" {unit}")


def short(label: object, most: int = 28) -> str:
    text = " ".join(str(label).split())
    return text if len(text) <= most else text[: most - 1] + "…"


def short_name(name: str, most: int = 28) -> str:
    """Cut in the middle, since the names of a table's columns often differ only at their end."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[most // 2 - most + 1 :]}"


def span(bounds: list[float] | None) -> str:
    return f"{figure(bounds[0])} to {figure(bounds[1])}" if bounds else "–"


def finding_lines(
    findings: list[dict[str, Any]], unconfirmed: Collection[str]
) -> list[tuple[str, bool]]:
    """Give each line, and whether it waits for an answer. Such a line is never left out."""
    lines = []
    for kind in dict.fromkeys(one["kind"] for one in findings):
        others = []
        for finding in (one for one in findings if one["kind"] == kind):
            if finding_name(kind, finding["column"]) in unconfirmed:
                lines.append(
                    (f"{LEAK if kind in LEAKS else UNCONFIRMED}: {finding['message']}", True)
                )
            else:
                others.append(finding["message"])
        if (more := len(others) - MOST_FINDINGS_OF_A_KIND) > 1:
            rest = f"{more:,} more findings of the kind {kind} are in metrics/audit.json."
            others = [*others[:MOST_FINDINGS_OF_A_KIND], rest]
        lines += [
            (f"{'Accepted' if kind in BLOCKING else 'Audit'}: {one}", False) for one in others
        ]
    return lines


def failed_criteria(name: str, entry: Mapping[str, Any]) -> list[str]:
    """One sentence for each criterion that a model of the leaderboard misses."""
    failures = []
    for one in entry.get("criteria", []):
        missed = [
            f"{figure(entry[part].get(one['metric']))} on {where}"
            for part, where in (("validation", "validation"), ("test", "the test"))
            if not one[f"met_on_{part}"]
        ]
        if missed:
            failures.append(f"{name} fails {one['criterion']}: {' and '.join(missed)}.")
    return failures


def constraint_notes(models: dict[str, Any]) -> list[str]:
    """What each fair or private model of the leaderboard promises, and what it does not."""
    notes = []
    for name, entry in models.items():
        if fair := entry.get("fairness"):
            group, goal = " and ".join(fair["group"]), fair["constraint"].replace("_", " ")
            how = "by reweighting, and needs no group to answer"
            if fair["method"] == "thresholds":
                how = f"by a threshold for each group, so it needs the {group} of every new row"
            notes.append(f"{name} aims at {goal} across {group} {how}.")
        if spent := entry.get("privacy"):
            outside = "These scores, the report and the choice among models are outside ε"
            if columns := spent.get("from_rows"):  # only in results of format 2
                outside += (
                    f", and so are the bounds or categories of {listing(columns, 6)}, which come "
                    "from the rows: state them in privacy.bounds and privacy.categories"
                )
            epsilon = math.ceil(1000 * spent["epsilon"]) / 1000
            notes.append(
                f"{name} is private, at ε = {epsilon:g} and δ = {spent['delta']:g}. {outside}."
            )
    return notes


def refitted(name: str, rows: int | None) -> str:
    return f"{name}, refitted on all {rows:,} training and test rows" if rows else name


def savings(name: str, entry: Mapping[str, Any]) -> str | None:
    """What the cheapest threshold is worth on the test, if the study has costs."""
    if not (costs := entry.get("costs")):
        return None
    against = [
        f"{figure(abs(saved))} {'less' if saved >= 0 else 'more'} than acting on {who} "
        f"({figure(costs[who])})"
        for who in ("nobody", "everybody")
        for saved in [costs[f"saving_against_{who}"]]
    ]
    sentence = (
        f"The cheapest threshold of {name} on validation is {entry['cheapest_threshold']:.3g}. "
        f"On the test, a row then costs {figure(costs['cheapest'])}: {' and '.join(against)}."
    )
    if entry["threshold"] == entry["cheapest_threshold"]:
        return sentence
    return (
        f"{sentence} At {entry['threshold']:.3g}, which is in use, it costs "
        f"{figure(entry['test']['cost'])}. To change that, write evaluate.threshold: cost."
    )


def monitor_verdict(found: dict[str, Any]) -> str:
    drifted = [listing(found["drifted"], 8)] if found["drifted"] else []
    drifted += ["the predictions"] if (found["predictions"] or {}).get("drifted") else []
    causes = [
        found["falls"] and f"The score has fallen ({listing(found['falls'])}).",
        found["moved_targets"] and f"The target has moved ({listing(found['moved_targets'], 8)}).",
        drifted and f"Drift in {', and in '.join(drifted)}.",
        found["failed_criteria"] and "A criterion fails.",
    ]
    return " ".join(str(cause) for cause in causes if cause) or "No drift."


def column_remarks(column: dict[str, Any]) -> list[str]:
    """What `etabli monitor` has to say of one column, alarming or not."""
    remarks, gaps = list(column["changes"]), column["gaps"]
    if count := column.get("new_category_rows"):
        labels = listing((repr(short(one)) for one in column["new_categories"]), 5)
        remarks.append(f"{counted(count, 'row')} with a new category ({labels})")
    if gaps["new"] and not gaps["training"] and not column["drifted"]:
        remarks.append(f"{percent(gaps['new'])} are missing, and none was in training")
    return remarks


def comparison_lines(found: dict[str, Any]) -> list[str]:
    a, b, word = found["a_model"], found["b_model"], found["verdict"]
    rows = f"Compared on {counted(found['rows'], 'row')} of {found['data']}."
    if found["learned_rows"]:
        rows += f" Left out {found['learned_rows']:,} that one of the two learned from."
    if found["unusable_rows"]:
        rows += f" Left out {found['unusable_rows']:,} with no target, or outside data.where."
    return [
        f"A: {a}",
        f"B: {b}",
        rows,
        f"{found['metric']}: {figure(found['a'])} for A and {figure(found['b'])} for B. "
        f"A − B is {figure(found['a'] - found['b'])} (95% interval: {span(found['interval'])}).",
        *found["notes"],
        f"A is {word} {'than' if word in ('better', 'worse') else 'from'} B.",
    ]
