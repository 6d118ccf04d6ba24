"""The sentences that say what a run changed, and whether that helped."""

from etabli.core.errors import counted
from etabli.core.phrases import format_difference, format_number
from etabli.study.history import snapshot
from etabli.study.history.results import Entry, History

MANY_LOOKS = 5


def name_result(entry: Entry) -> str:
    """Return how messages name a result, such as "result 3 (deeper)"."""
    return f"result {entry['number']}" + (f" ({entry['name']})" if entry["name"] else "")


def describe_last_step(history: History) -> list[str]:
    """Return the lines that end a run: the result's number, what changed, and the verdict."""
    if not (entry := history.last):
        return []
    lines = [f"This is {name_result(entry)} of `etabli history`."]
    if (looks := history.test_looks) >= MANY_LOOKS:
        lines[0] += (
            f" The test has been looked at {counted(looks, 'time')}. Choose by validation, or the "
            "test score will be too good. `etabli run --quick` does not look."
        )
    if not (step := entry["step"]):
        return lines
    earlier, metric = history.entries[step["against"]], entry["metric"]
    lines.append(f"Changed since {name_result(earlier)}: {step['changed']}.")
    if entry["validation"] is None or earlier["validation"] is None:
        return lines
    old, new = (f"{format_number(one['validation'])} ({one['best']})" for one in (earlier, entry))
    if step["verdict"] == snapshot.NOT_COMPARABLE:
        cause = "rows or targets" if metric == earlier["metric"] else "metrics"
        return [
            *lines,
            f"Not comparable: the validation {metric} is {new}, and the {earlier['metric']} was "
            f"{old}, but the two scores are of different {cause}.",
        ]
    difference = format_difference(step["difference"])
    if step["interval"]:
        difference += " (95% interval {} to {})".format(*map(format_difference, step["interval"]))
    return [
        *lines,
        f"{step['verdict'].capitalize()}: the validation {metric} went from {old} to {new}, a "
        f"difference of {difference}.",
    ]
