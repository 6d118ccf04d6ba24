"""Draw the figures and write the report, from the tables of `evaluate`."""

from pipeline.config.settings import Settings
from pipeline.core import layout
from pipeline.core.files import write_text
from pipeline.core.results import Results
from pipeline.figures.drawing import draw_all
from pipeline.figures.report import render_report
from pipeline.stages import run


def plot(settings: Settings) -> None:
    results = Results.load()
    charts = draw_all(results, settings.compute.jobs)
    write_text(layout.REPORT, render_report(results, charts, settings))


if __name__ == "__main__":
    run(plot)
