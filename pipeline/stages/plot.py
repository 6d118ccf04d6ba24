"""The `plot` stage: draw the figures and write the report, from the tables of `evaluate`."""

from etabli.core.results import Results
from etabli.metrics.registry import register_user_metrics
from etabli.report.figure_files import draw_all
from etabli.report.page import write_reports
from etabli.settings.sections import Settings
from pipeline.stages import run


def plot(settings: Settings) -> None:
    """Draw the figures and write the reports in metrics/."""
    register_user_metrics(settings.evaluate.metrics)
    results = Results.load(settings.folder)
    charts = draw_all(results, settings.folder, settings.compute.jobs)
    write_reports(results, charts, settings)


if __name__ == "__main__":
    run(plot)
