"""Phrases for a report's first sentences, which say what was learned and how well."""

from etabli.core.errors import counted, listing
from etabli.core.result_types import Entry
from etabli.core.results import Results
from etabli.models.catalogue import is_baseline


def baseline_in(results: Results) -> Entry | None:
    return next((entry for entry in results.models.values() if is_baseline(entry["kind"])), None)


def of_the_target(results: Results) -> str:
    return f" of {results.board['target']}"


def source_of(results: Results) -> str:
    columns = results.audit.get("columns", {})
    features = [name for name, one in columns.items() if one["role"] == "feature"]
    if any(columns[name]["type"] == "array" for name in features):
        return "each image, sound or signal"
    if [columns[name]["type"] for name in features] == ["graph"]:
        return "each graph"
    if importance := results.tables.get("importance"):
        features = list(importance["columns"])
    return f"{counted(len(features), 'column')} ({listing(features, 6)})"


def tested_on(results: Results) -> str:
    return f"On the {counted(results.board['rows']['test'], 'row')} held back for the test"


def in_100(share: float) -> str:
    """Never all, or none, by rounding."""
    return f"{100 * share:.{1 if 0 < min(share, 1 - share) < 0.01 else 0}f}"


def by_bands(value: float | None, bands: dict[float, str]) -> str:
    return "" if value is None else next(words for least, words in bands.items() if value >= least)
