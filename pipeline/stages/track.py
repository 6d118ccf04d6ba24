"""The `track` stage: log the results to MLflow. The files remain the source of truth."""

from etabli.core import layout
from etabli.core.errors import counted
from etabli.core.files import write_text
from etabli.core.terminal import say
from etabli.settings.sections import Settings
from etabli.tracking.runs import log_results
from pipeline.stages import run

RECEIPT = "The results are in MLflow. Delete this file to have them logged again.\n"


def track(settings: Settings) -> None:
    """Log the results to MLflow, and write the receipt file that tells DVC that this is done."""
    added, store = log_results(settings)
    say(f"Logged {counted(added, 'new run')} to {store}.")
    write_text(settings.folder / layout.RECEIPT, RECEIPT)


if __name__ == "__main__":
    run(track)
