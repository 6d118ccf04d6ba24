"""Drawing all of a study's figures. One that is the same as last time is copied."""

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
from etabli.report.families import family_of
from etabli.report.figures import common, explanations, fairness
from etabli.report.style import Chart

KEPT = layout.SCRATCH / "figures"


def path_of(chart: Chart) -> Path:
    return layout.FIGURES / f"{chart.name}{chart.suffix}"


def draw_all(results: Results, study: Path, jobs: int) -> list[Chart]:
    charts = [*common.leaderboard_charts(results), *family_of(results).charts(results)]
    charts += [*common.charts(results), *explanations.charts(results), *fairness.charts(results)]
    empty_folder(study / layout.FIGURES)
    code = _code()
    copies = {study / KEPT / _fingerprint(chart, code): chart for chart in charts}
    new = [chart for copy, chart in copies.items() if not copy.exists()]
    with Workers((study, new), jobs) as workers:
        list(progress(workers.map(_draw, range(len(new))), len(new), "Figures"))
    for copy, chart in copies.items():
        if copy.exists():
            write_bytes(study / path_of(chart), copy.read_bytes())
        elif (study / layout.SCRATCH).is_dir():
            write_bytes(copy, (study / path_of(chart)).read_bytes())
    for stale in set((study / KEPT).glob("*")) - set(copies):
        stale.unlink()
    return charts


def _draw(shared: tuple[Path, list[Chart]], index: int) -> None:
    study, charts = shared
    charts[index].save(study / path_of(charts[index]))


def _code() -> bytes:
    files = [
        *sorted(Path(__file__).parent.rglob("*.py")),
        *(Path(str(one.__file__)) for one in (phrases, headings, registry)),
    ]
    return (
        b"".join(map(Path.read_bytes, files))
        + repr(installed_versions(["matplotlib", "numpy", "pillow"])).encode()
    )


def _fingerprint(chart: Chart, code: bytes) -> str:
    """A chart holds all the values that it draws."""
    file = io.BytesIO()
    pickler = pickle.Pickler(file)
    pickler.fast = True  # equal values give equal bytes, whichever of them are one object
    pickler.dump(chart)
    return hashlib.sha256(code + file.getvalue()).hexdigest()
