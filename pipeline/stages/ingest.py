"""The `ingest` stage: read the user's files into typed rows, and infer their schema."""

from etabli.core import layout
from etabli.core.errors import counted, listing
from etabli.core.terminal import say
from etabli.data.tables.snapshots import require_current_snapshot
from etabli.settings.data_files import data_digest, find_data_files, require_seen_by_dvc
from etabli.settings.sections import Settings
from etabli.tasks import create_checked_task
from pipeline.stages import run


def ingest(settings: Settings) -> None:
    """Read the data, and save the typed rows and their schema in data/interim/."""
    study = settings.folder
    test_path = study / settings.split.test_path if settings.split.test_path else None
    files = find_data_files(settings)
    paths = (
        files["data.query"] if settings.data.query else files["data.path"] or [study / layout.RAW]
    )
    require_seen_by_dvc(settings)
    require_current_snapshot(settings.data, study)
    edges = settings.data.edges and str(study / settings.data.edges)
    with_edges_path = settings.model_copy(
        update={"data": settings.data.model_copy(update={"edges": edges})}
    )
    dataset = create_checked_task(settings).ingest(with_edges_path, paths, test_path)
    dataset.source.files_sha256 = data_digest(settings)
    dataset.save(study)
    if not settings.data.environment:
        source = "data.query" if settings.data.query else listing((path.name for path in paths), 3)
        say(f"Read {counted(dataset.read_rows or len(dataset.rows), 'row')} from {source}.")


if __name__ == "__main__":
    run(ingest)
