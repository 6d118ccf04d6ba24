"""Drawing all of a study's figures to files, with a cache for those that have not changed."""

import hashlib
import io
import pickle
from pathlib import Path

from etabli.core import layout, phrases
from etabli.core.files import empty_folder, write_bytes
from etabli.core.results import Results
from etabli.core.terminal import progress
from etabli.core.versions import installed_versions
from etabli.execution.local import Workers
from etabli.metrics import headings, registry
from etabli.report.families import find_family
from etabli.report.figures import common, explanations, fairness
from etabli.report.style import Chart

KEPT = layout.SCRATCH / "figures"


def get_image_path(chart: Chart) -> Path:
    """Return the path of a chart's image file, relative to the study."""
    return layout.FIGURES / f"{chart.name}{chart.suffix}"


def draw_all(results: Results, study: Path, jobs: int) -> list[Chart]:
    """Write every figure of the study to metrics/figures/, and return their charts.

    The folder is emptied first. A figure whose values and code are unchanged is copied from the
    cache, and cached figures that are not needed are deleted.
    """
    charts = [*common.make_leaderboard_charts(results), *find_family(results).charts(results)]
    charts += [
        *common.make_charts(results),
        *explanations.make_charts(results),
        *fairness.make_charts(results),
    ]
    empty_folder(study / layout.FIGURES)
    code = _read_drawing_code()
    copies = {study / KEPT / _hash_chart(chart, code): chart for chart in charts}
    new = [chart for copy, chart in copies.items() if not copy.exists()]
    with Workers((study, new), jobs) as workers:
        list(progress(workers.map(_draw, range(len(new))), len(new), "Figures"))
    for copy, chart in copies.items():
        if copy.exists():
            write_bytes(study / get_image_path(chart), copy.read_bytes())
        elif (study / layout.SCRATCH).is_dir():
            write_bytes(copy, (study / get_image_path(chart)).read_bytes())
    for stale in set((study / KEPT).glob("*")) - set(copies):
        stale.unlink()
    return charts


def _draw(shared: tuple[Path, list[Chart]], index: int) -> None:
    """Draw and save the chart at `index` of the list that the workers share."""
    study, charts = shared
    charts[index].save(study / get_image_path(charts[index]))


def _read_drawing_code() -> bytes:
    """Return the source code and library versions that decide how a figure looks, as bytes."""
    files = [
        *sorted(Path(__file__).parent.rglob("*.py")),
        *(Path(str(module.__file__)) for module in (phrases, headings, registry)),
    ]
    return (
        b"".join(map(Path.read_bytes, files))
        + repr(installed_versions(["matplotlib", "numpy", "pillow"])).encode()
    )


def _hash_chart(chart: Chart, code: bytes) -> str:
    """Return a hash of the drawing code and of a chart, which holds every value that it draws."""
    file = io.BytesIO()
    pickler = pickle.Pickler(file)
    pickler.fast = True  # Equal values then give equal bytes, even if some share one object.
    pickler.dump(chart)
    return hashlib.sha256(code + file.getvalue()).hexdigest()
