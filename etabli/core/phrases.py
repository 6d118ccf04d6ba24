"""How results are put into words, alike in the terminal, the report and MLflow."""

from typing import Any

LEAK = "!!! LEAK"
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


def span(bounds: list[float] | None) -> str:
    return f"{figure(bounds[0])} to {figure(bounds[1])}" if bounds else "–"


def finding_lines(findings: list[dict[str, Any]]) -> list[tuple[str, bool]]:
    """Each line, and whether it is of a leak, which a thousand constant columns must not bury."""
    lines = []
    for kind in dict.fromkeys(one["kind"] for one in findings):
        messages = [one["message"] for one in findings if one["kind"] == kind]
        is_leak = kind in LEAKS
        if not is_leak and (more := len(messages) - MOST_FINDINGS_OF_A_KIND) > 1:
            rest = f"{more:,} more findings of the kind {kind} are in metrics/audit.json."
            messages = [*messages[:MOST_FINDINGS_OF_A_KIND], rest]
        lines += [(f"{LEAK if is_leak else 'Audit'}: {one}", is_leak) for one in messages]
    return lines


def failed_criteria(name: str, entry: dict[str, Any]) -> list[str]:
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


def only_baseline(best: str) -> str:
    return f"The best model ignores the data, and is promoted only with --model {best}."


def savings(name: str, entry: dict[str, Any]) -> str | None:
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
