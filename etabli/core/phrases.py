"""Formats and sentences for results, shared by the terminal, the report and MLflow."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from etabli.core.errors import counted, listing
from etabli.core.finding_kinds import BLOCKING, finding_name

LEAK, UNCONFIRMED = "!!! LEAK", "!!! UNCONFIRMED"
# The findings that make every score too optimistic.
LEAKS = ("leak", "repeated_entity", "time_order", "label_overlap", "future_feature")
MOST_FINDINGS_OF_A_KIND, MOST_NAMED_CATEGORIES = 3, 5
EARLIEST_YEAR, LATEST_YEAR = 1700, 2200
# The whole part of a number with four digits or more, unless it starts a date or ends a word.
LONG_NUMBER = re.compile(r"(?<![\w.,])[1-9]\d{3,}(?![\w,]|-\d)")


def format_number(value: Any) -> str:
    """Format a number for reading: 0.123, 123.4, 12,345 or 1.23e-04.

    Text is returned as it is, and None becomes a dash.
    """
    if value is None or isinstance(value, str):
        return value or "–"
    if isinstance(value, int) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return (
        f"{value:.2e}" if 0 < abs(value) < 0.001 else f"{value:.{1 if abs(value) >= 100 else 3}f}"
    )


def format_difference(value: float) -> str:
    """Format the difference of two scores with its sign, and with two digits however small."""
    size = format_number(abs(value)) if abs(value) >= 0.01 else f"{abs(value):.2g}"
    return ("−" if value < 0 else "+" if value else "") + size


def format_percent(share: float) -> str:
    """Format a share from 0 to 1 as a percentage with at most one decimal: 12.5%, 40% or <0.1%."""
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}".replace(".0%", "%")


def format_bytes(size: float) -> str:
    """Format a size of memory or of files, in MB or GB."""
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


def format_value(number: float, unit: str | None = None) -> str:
    """Format a value of the data with up to ten significant digits, followed by its unit.

    There are no commas between thousands, since the value may be a year or a code.
    """
    digits = f"{number:.0f}" if abs(number) >= 1e10 else f"{number:.10g}"
    return digits + ("" if not unit else unit if unit == "%" else f" {unit}")


def separate_thousands(texts: Iterable[str]) -> list[str]:
    """Put commas between thousands in texts about one column: "1500 to 2500" -> "1,500 to 2,500".

    The texts are returned unchanged if every long number in them could be a year.
    """
    texts = list(texts)
    numbers = [int(digits) for text in texts for digits in LONG_NUMBER.findall(text)]
    has_short_numbers = any(re.search(r"(?<![\d.])[1-9]\d{0,2}(?!\d)", text) for text in texts)
    if not has_short_numbers and all(EARLIEST_YEAR <= n <= LATEST_YEAR for n in numbers):
        return texts
    return [LONG_NUMBER.sub(lambda match: f"{int(match[0]):,}", text) for text in texts]


def shorten(label: object, most: int = 28) -> str:
    """Return a label on one line, cut to `most` characters with an ellipsis at its end."""
    text = " ".join(str(label).split())
    return text if len(text) <= most else text[: most - 1] + "…"


def shorten_in_middle(name: str, most: int = 28) -> str:
    """Cut a column's name to `most` characters, with an ellipsis in the middle.

    The end is kept, since the names of a table's columns often differ only there.
    """
    return name if len(name) <= most else f"{name[: most // 2]}…{name[most // 2 - most + 1 :]}"


def format_interval(bounds: list[float] | None) -> str:
    """Format an interval as "0.120 to 0.340", or return a dash if there is none."""
    return f"{format_number(bounds[0])} to {format_number(bounds[1])}" if bounds else "–"


def describe_findings(
    findings: list[dict[str, Any]], unconfirmed: Collection[str]
) -> list[tuple[str, bool]]:
    """Return the audit's findings as lines to print, each with whether it is still unconfirmed.

    Many findings of one kind are cut to the first few. An unconfirmed one is never left out.
    """
    lines = []
    for kind in dict.fromkeys(finding["kind"] for finding in findings):
        others = []
        for finding in (finding for finding in findings if finding["kind"] == kind):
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
            (f"{'Accepted' if kind in BLOCKING else 'Audit'}: {message}", False)
            for message in others
        ]
    return lines


def describe_failed_criteria(name: str, entry: Mapping[str, Any]) -> list[str]:
    """Return one sentence for each criterion that a model fails, on validation or on the test."""
    failures = []
    for criterion in entry.get("criteria", []):
        missed = [
            f"{format_number(entry[part].get(criterion['metric']))} on {where}"
            for part, where in (("validation", "validation"), ("test", "the test"))
            if not criterion[f"met_on_{part}"]
        ]
        if missed:
            failures.append(f"{name} fails {criterion['criterion']}: {' and '.join(missed)}.")
    return failures


def describe_constraints(models: dict[str, Any]) -> list[str]:
    """Return a note for each fair, private or monotonic model, on what it guarantees."""
    notes = []
    for name, entry in models.items():
        if fair := entry.get("fairness"):
            group, goal = " and ".join(fair["group"]), fair["constraint"].replace("_", " ")
            how = "by reweighting its training rows, so it does not need the group of a new row"
            if fair["method"] == "thresholds":
                how = f"by a threshold for each group, so it needs the {group} of every new row"
            notes.append(f"{name} aims at {goal} across {group} {how}.")
        if constraints := entry.get("monotone"):
            ways = {"increasing": "never falls", "decreasing": "never rises"}
            promises = (f"{ways[way]} as {column} rises" for column, way in constraints.items())
            notes.append(f"The prediction of {name} {', and '.join(promises)}.")
        if spent := entry.get("privacy"):
            outside = "This does not cover the scores, the report or the choice among models"
            if columns := spent.get("from_rows"):  # Only results of format 2 have this key.
                outside += (
                    f", nor the bounds or categories of {listing(columns, 6)}, which come "
                    "from the rows: state them in privacy.bounds and privacy.categories"
                )
            epsilon = math.ceil(1000 * spent["epsilon"]) / 1000
            notes.append(
                f"{name} is private, at ε = {epsilon:g} and δ = {spent['delta']:g}. {outside}."
            )
    return notes


def name_refitted_model(name: str, rows: int | None) -> str:
    """Return a model's name, followed by the number of rows it was refitted on, if it was."""
    return f"{name}, refitted on all {rows:,} training and test rows" if rows else name


def describe_savings(name: str, entry: Mapping[str, Any]) -> str | None:
    """Describe what a model's cheapest threshold saves on the test, or None without costs.

    If another threshold is in use, the text gives its cost too, and says how to change it.
    """
    if not (costs := entry.get("costs")):
        return None
    against = [
        f"{format_number(abs(saved))} {'less' if saved >= 0 else 'more'} than acting on {who} "
        f"({format_number(costs[who])})"
        for who in ("nobody", "everybody")
        for saved in [costs[f"saving_against_{who}"]]
    ]
    sentence = (
        f"The cheapest threshold of {name} on validation is "
        f"{format_number(entry['cheapest_threshold'])}. "
        f"On the test, a row then costs {format_number(costs['cheapest'])}: "
        f"{' and '.join(against)}."
    )
    if entry["threshold"] == entry["cheapest_threshold"]:
        return sentence
    return (
        f"{sentence} At {format_number(entry['threshold'])}, which is in use, it costs "
        f"{format_number(entry['test']['cost'])}. To change that, write evaluate.threshold: cost."
    )


def summarise_monitoring(findings: dict[str, Any]) -> str:
    """Summarise the causes of an alarm of `etabli monitor`, or return "No drift."."""
    drifted = [listing(findings["drifted"], 8)] if findings["drifted"] else []
    drifted += ["the predictions"] if (findings["predictions"] or {}).get("drifted") else []
    falls, moved_targets = findings["falls"], findings["moved_targets"]
    if "periods" in findings:  # those of a forecaster
        causes = [
            "bias" in falls and "The forecasts are biased.",
            falls.keys() - {"bias"} and "The forecasts have lost accuracy.",
            findings["failed_criteria"] and "A criterion fails.",
        ]
        return (
            " ".join(str(cause) for cause in causes if cause) or "No clear bias or lost accuracy."
        )
    causes = [
        falls and f"The score has fallen ({listing(falls)}).",
        moved_targets and f"The target has moved ({listing(moved_targets, 8)}).",
        drifted and f"Drift in {', and in '.join(drifted)}.",
        findings["failed_criteria"] and "A criterion fails.",
    ]
    return " ".join(str(cause) for cause in causes if cause) or "No drift."


def describe_column_changes(column: dict[str, Any]) -> list[str]:
    """List the changes that `etabli monitor` saw in one column, whether alarming or not."""
    remarks, missing = list(column["changes"]), column["gaps"]
    if count := column.get("new_category_rows"):
        # Only the commonest new categories are kept, so the number of the others is not known.
        named = dict(list(column["new_categories"].items())[:MOST_NAMED_CATEGORIES])
        such_as = "such as " if sum(named.values()) < count else ""
        categories = listing(repr(shorten(category)) for category in named)
        remarks.append(f"{counted(count, 'row')} with a new category ({such_as}{categories})")
    if missing["new"] and not missing["training"] and not column["drifted"]:
        remarks.append(f"{format_percent(missing['new'])} are missing, and none was in training")
    return remarks


def describe_comparison(comparison: dict[str, Any]) -> list[str]:
    """Return the lines that `etabli compare` prints: both models, their scores and the verdict."""
    a, b, word = comparison["a"], comparison["b"], comparison["verdict"]
    rows = f"Compared on {counted(comparison['rows'], 'row')} of {comparison['data']}."
    if learned := comparison["learned_rows"]:
        rows += f" Left out {learned:,} that one of the two learned from."
    if unusable := comparison["unusable_rows"]:
        rows += f" Left out {unusable:,} with no target, or outside data.where."
    return [
        f"A: {comparison['a_model']}",
        f"B: {comparison['b_model']}",
        rows,
        f"{comparison['metric']}: {format_number(a)} for A and {format_number(b)} for B. "
        f"A − B is {format_number(a - b)} (95% interval: "
        f"{format_interval(comparison['interval'])}).",
        *comparison["notes"],
        f"A is {word} {'than' if word in ('better', 'worse') else 'from'} B.",
    ]
