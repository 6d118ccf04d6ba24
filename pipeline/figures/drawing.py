"""Drawing all of a study's figures."""

import importlib
from pathlib import Path

from pipeline.core import layout
from pipeline.core.files import empty_folder
from pipeline.core.parallel import Workers
from pipeline.core.results import Results
from pipeline.core.terminal import progress
from pipeline.figures import common
from pipeline.figures.style import Chart


def path_of(chart: Chart) -> Path:
    return layout.FIGURES / f"{chart.name}{chart.suffix}"


def draw_all(results: Results, jobs: int) -> list[Chart]:
    family = importlib.import_module(f"pipeline.figures.{results.board['task']}")
    charts = [*common.leaderboard_charts(results), *family.charts(results), *common.charts(results)]
    empty_folder(layout.FIGURES)
    with Workers(charts, jobs) as workers:
        list(progress(workers.map(_draw, range(len(charts))), len(charts), "Figures"))
    return charts


def _draw(charts: list[Chart], place: int) -> None:
    charts[place].save(path_of(charts[place]))
