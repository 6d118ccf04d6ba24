"""The overview of a study of recommenders."""

from etabli.core.errors import counted
from etabli.core.results import Results
from etabli.report.overviews.wording import (
    Overview,
    find_baseline,
    format_per_100,
    judge_against_baseline,
)

LOW_COVERAGE = 0.1


def describe_recommendation(results: Results) -> Overview:
    """Return the overview: how many users chose a recommended item, against the popular ones."""
    best, rows = results.models[results.best], results.board["rows"]
    lead = (
        f"For {format_per_100(best['test']['hit_rate'])} of 100 users, the best model's list of "
        "ten has an item that they went on to choose."
    )
    if baseline := find_baseline(results):
        lead += f" The popular items do for {format_per_100(baseline['test']['hit_rate'])}."
    context = (
        f"This study learns from {counted(rows['train'], 'interaction')} which of "
        f"{counted(rows['items'], 'item')} to recommend. It was tested on what "
        f"{counted(rows['users'], 'known user')} chose in rows that it had never seen."
    )
    worries = [
        "The test shows what users chose without these recommendations. Only a trial with real "
        "users can show whether recommending changes what they do."
    ]
    if (coverage := best["test"]["catalogue_coverage"]) < LOW_COVERAGE:
        worries.append(f"Only {format_per_100(coverage)} of 100 items are recommended to anyone.")
    verdict = judge_against_baseline(results, "recommending the popular items")
    return Overview(verdict, lead, context, worries)
