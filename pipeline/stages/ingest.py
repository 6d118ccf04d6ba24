"""The user's files to typed rows, with the schema that was found."""

from pathlib import Path

from pipeline.config.settings import Settings
from pipeline.core import layout
from pipeline.core.errors import counted
from pipeline.core.terminal import say
from pipeline.stages import run
from pipeline.tasks import checked_task


def ingest(settings: Settings) -> None:
    test_path = Path(settings.split.test_path) if settings.split.test_path else None
    path = Path(settings.data.path or layout.RAW)
    dataset = checked_task(settings).ingest(settings, path, test_path)
    dataset.save()
    if settings.data.path:
        say(f"Read {counted(len(dataset.rows), 'row')} from {path.name}.")


if __name__ == "__main__":
    run(ingest)
