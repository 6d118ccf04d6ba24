"""The overview of a study of agents."""

from etabli.core.errors import counted
from etabli.core.results import Results
from etabli.report.overviews.wording import (
    Overview,
    find_baseline,
    format_rounded,
    judge_against_baseline,
)


def describe_reinforcement(results: Results) -> Overview:
    """Return the overview of a reinforcement study: the best agent's reward against random play."""
    best = results.models[results.best]
    lead = (
        f"The best agent earns a total reward of {format_rounded(best['test']['mean_return'])} in "
        "an average attempt."
    )
    if baseline := find_baseline(results):
        lead += f" Acting at random earns {format_rounded(baseline['test']['mean_return'])}."
    seeds, episodes = results.board["rows"].values()
    context = (
        f"This study learns by trial and error how to act in {results.board['environment']}. The "
        f"agent was trained {counted(seeds, 'time')} from scratch, and tested on "
        f"{counted(episodes, 'new attempt')} (episodes)."
    )
    rewards = [format_rounded(reward) for reward in sorted(best.get("by_seed", []))]
    worries = []
    if len(set(rewards)) > 1:
        worries.append(
            f"Training depends on luck: the worst of these trainings earns {rewards[0]}, and the "
            f"best {rewards[-1]}."
        )
    verdict = judge_against_baseline(results, "acting at random", "agent")
    return Overview(verdict, lead, context, worries)
