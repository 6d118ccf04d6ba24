"""What `etabli init` decides and says about a table that is too large for memory."""

from contextlib import suppress
from typing import Any

from etabli.core.errors import EtabliError
from etabli.core.phrases import format_bytes
from etabli.data.dataset import Dataset
from etabli.data.streaming.sizes import estimate_size, list_table_files, needs_streaming
from etabli.engine.costs import measure_size
from etabli.engine.training_set import TrainingSet
from etabli.settings.declarations import SUPERVISED
from etabli.settings.loader import validate_section
from etabli.settings.sections import Settings
from etabli.settings.support import check_support
from etabli.study.init.request import Request

STREAMING = "Wrote data.streaming: true, since the table is large."
SAMPLED = (
    "The notes and their counts describe a sample of the table. `etabli run` checks and learns "
    "from every row."
)
MOST_HOLDOUT = 0.1
# These come from the benchmark of scale in docs/benchmarks.md.
BYTES_AT_LEAST, BYTES_OF_A_ROW, BYTES_OF_A_CELL = 1.15e9, 20, 0.7
DISK_BYTES_OF_A_CELL = 22


def should_stream(request: Request, given: dict[str, Any]) -> bool:
    """Return whether the data is large, and the `given` settings allow data.streaming."""
    files = [*request.data, *filter(None, [request.test])]
    if "streaming" in given["data"] or not needs_streaming(estimate_size(files)):
        return False
    models = {name: {"kind": ""} | (model or {}) for name, model in given["models"].items()}
    streamed = {
        "data": given["data"] | {"streaming": True},
        "models": models or {"any": {"kind": ""}},
    }
    for task in [given["task"]] if given["task"] else SUPERVISED:
        with suppress(EtabliError):
            check_support(validate_section(Settings, given | streamed | {"task": task}))
            return True
    return False


def choose_holdout(dataset: Dataset, settings: Settings) -> float:
    """Return the share of the training rows to validate on: as many as are held in memory."""
    rows = int(dataset.read_rows or 1) * (1 - settings.split.test_size)
    return float(f"{min(settings.data.limits.sample_rows / rows, MOST_HOLDOUT):.2g}")


def describe_needs(request: Request, training: TrainingSet, rows: int, settings: Settings) -> str:
    """Return a sentence on the memory and the disk that a streamed study of these rows takes."""
    cells = rows * len(training.plan.table.columns)
    memory = BYTES_AT_LEAST + rows * BYTES_OF_A_ROW
    memory += rows * measure_size(training, settings).columns * BYTES_OF_A_CELL
    files = sum(file.stat().st_size for file in list_table_files(request.files.values()))
    disk = 2 * files + DISK_BYTES_OF_A_CELL * cells  # the study has a copy, and so has DVC's cache
    return f"It needs about {format_bytes(memory)} of memory and {format_bytes(disk)} of disk."
