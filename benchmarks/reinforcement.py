"""The agents with their defaults, each as a mean over five training seeds."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import cli, init, leaderboard, print_row
from etabli.core.phrases import format_interval

STUDIES = [
    ("FrozenLake-v1", "random,monte_carlo,q_learning,sarsa"),
    ("Taxi-v4", "q_learning,sarsa"),
    ("CartPole-v1", "dqn"),
    ("CartPole-v1", "a3c"),
]


def main() -> None:
    """Run each study, and print each agent's test return with its confidence interval."""
    print_row("Environment", "Agent", "Test return", "95% interval", "Seconds for the study")
    for environment, kinds in STUDIES:
        with TemporaryDirectory() as scratch:
            settings = (f"data.environment={environment}",)
            study = init(Path(scratch, "study"), "--models", kinds, settings=settings)
            seconds = round(cli(study, "run"))
            for name, entry in leaderboard(study)["models"].items():
                bounds = format_interval(entry["interval"]["mean_return"])
                print_row(environment, name, entry["test"]["mean_return"], bounds, seconds)


if __name__ == "__main__":
    main()
