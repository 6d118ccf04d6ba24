"""Mirror the results into MLflow. The files stay the truth, whatever happens here."""

from pipeline.config.settings import Settings
from pipeline.core import layout
from pipeline.core.files import write_text
from pipeline.stages import run
from pipeline.tracking.mirroring import mirror

RECEIPT = "The results are in MLflow. Delete this file to have them logged again.\n"


def track(settings: Settings) -> None:
    mirror(settings)
    write_text(layout.RECEIPT, RECEIPT)


if __name__ == "__main__":
    run(track)
