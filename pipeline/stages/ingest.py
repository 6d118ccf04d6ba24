"""The user's files to typed rows, with the schema that was found."""

from pathlib import Path

from etabli.core import layout
from etabli.core.errors import counted
from etabli.core.terminal import say
from etabli.settings.data_files import data_digest, require_seen_by_dvc
from etabli.settings.sections import Settings
from etabli.tasks import checked_task
from pipeline.stages import run


def ingest(settings: Settings) -> None:
    test_path = Path(settings.split.test_path) if settings.split.test_path else None
    path = Path(settings.data.path or layout.RAW)
    require_seen_by_dvc(settings)
    dataset = checked_task(settings).ingest(settings, path, test_path)
    dataset.source.files_sha256 = data_digest(settings)
    dataset.save()
    if settings.data.path:
        say(f"Read {counted(len(dataset.rows), 'row')} from {path.name}.")


if __name__ == "__main__":
    run(ingest)
