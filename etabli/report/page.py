"""Rendering metrics/report.html, one HTML file that can be read offline."""

import base64
import json
import re
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from etabli.core import layout, phrases
from etabli.core.files import keep_from_git, read_json, write_json, write_text
from etabli.core.finding_kinds import finding_name
from etabli.core.headlines import list_headlines
from etabli.core.palette import COLOURS
from etabli.core.results import Results
from etabli.metrics.bootstrap import is_distinguishable
from etabli.metrics.headings import get_heading
from etabli.metrics.registry import METRICS, get_single_target_metric
from etabli.report.families import find_family
from etabli.report.figure_files import get_image_path
from etabli.report.overviews import describe_study
from etabli.report.style import Chart, get_metric_title
from etabli.report.tables import arrange_listings, arrange_profile
from etabli.report.without_rows import without_rows
from etabli.settings.sections import Settings

OWN_SECTIONS: tuple[str, ...] = (
    "leaderboard",
    "importance",
    "groups_",
    "effect_",
    "learning_curve",
)
OWN_SECTIONS += ("target", "fairness_")


def load_template(name: str) -> Template:
    """Load a Jinja template by its file name, with HTML escaping and the report's filters."""
    environment = Environment(
        loader=PackageLoader("etabli.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": phrases.format_number,
        "span": phrases.format_interval,
        "percent": phrases.format_percent,
        "metric": get_metric_title,
        "of_one_target": get_single_target_metric,
        "packed": _pack,
        "section_titles": _find_section_titles,
        "meaning": lambda name: METRICS[name].meaning,
    }
    environment.globals |= {"heading": get_heading, "colours": COLOURS}
    return environment.get_template(name)


def _pack(content: object) -> str:
    """Return JSON, compressed and in base64, which a script in the page can unpack."""
    text = json.dumps(content, separators=(",", ":"))
    return base64.b64encode(zlib.compress(text.encode())).decode()


def _find_section_titles(html: str) -> dict[str, str]:
    """Return the title of each section in rendered HTML, by its id. Both are already escaped."""
    return dict(re.findall(r'<section id="([^"]*)">\s*<h2>([^<]*)</h2>', html))


def write_reports(results: Results, charts: list[Chart], settings: Settings) -> None:
    """Write the report, a shareable version that shows no row, and the list of shareable files.

    The last two are for a tracking store outside the study.
    """
    study = settings.folder
    write_text(
        study / layout.REPORT, render_report(results, charts, settings, settings.evaluate.show_rows)
    )
    keep_from_git(study / layout.SHAREABLE)
    shared = replace(results, board=read_json(study / layout.LEADERBOARD))
    write_text(
        study / layout.SHAREABLE / layout.REPORT.name,
        render_report(shared, charts, settings, False, has_history=False),
    )
    figures = [get_image_path(chart).as_posix() for chart in charts if not chart.shows_rows]
    listings = [
        (layout.LISTINGS / f"{listing['name']}.csv").as_posix()
        for listing in results.tables["listings"]
        if not listing.get("shows_rows", True)
    ]
    write_json(study / layout.SHAREABLE_FILES, figures + listings)


def render_report(
    results: Results,
    charts: list[Chart],
    settings: Settings,
    show_rows: bool,
    has_history: bool = True,
) -> str:
    """Return the report's HTML, with the figures' files embedded in it.

    If `show_rows` is false, it leaves out everything that could reveal one row of the data.
    """
    if not show_rows:
        results = without_rows(results)
        charts = [chart for chart in charts if not chart.shows_rows]
    best, by_name = results.best, {chart.name: chart for chart in charts}
    family, elsewhere = find_family(results), {*by_name, "tree"}
    # A model's own ROC curve repeats the shared one, and showing every figure of the other
    # models would hide those of the best.
    shown = [
        chart
        for chart in charts
        if ("/" not in chart.name and not chart.name.startswith(OWN_SECTIONS))
        or (chart.name.startswith(f"{best}/") and chart.name.partition("/")[2] not in elsewhere)
        or chart.name.endswith(("/loss", "/search", "/policy"))
    ]
    # These sections do not affect the result, and may hold a password.
    recipe = settings.model_dump(exclude={"deploy", "compute", "tracking"}, exclude_unset=True)
    recipe |= {"compute": {}, "tracking": {}}
    return load_template("report.html").render(
        overview=describe_study(results),
        profile=arrange_profile(results),
        listings=arrange_listings(results),
        size=family.size(results),
        sections=[section for section in family.sections if section.is_shown(results, by_name)],
        show_rows=show_rows,
        has_history=has_history,
        embedded=partial(_embed_image, settings.folder),
        costs=settings.evaluate.costs and settings.evaluate.costs.model_dump(),
        board=results.board,
        models=results.models,
        best=results.models[best],
        tables=results.tables,
        audit=results.audit,
        headlines=list_headlines(results.board),
        savings=phrases.describe_savings(best, results.models[best]),
        constraints=phrases.describe_constraints(results.models),
        weight=family.weighs_scores and settings.data.weight,
        time=settings.split.time,
        has_test_file=bool(settings.split.test_path),
        calibrate=settings.evaluate.calibrate,
        open_findings=[
            finding
            for finding in results.audit["findings"]
            if finding_name(finding["kind"], finding["column"])
            in results.board.get("unconfirmed", ())
        ],
        failures=phrases.describe_failed_criteria(best, results.models[best]),
        peers=[
            name
            for name, entry in results.models.items()
            if (bounds := entry.get("comparison", {}).get("best", {}).get("interval"))
            and (not is_distinguishable(bounds) or entry["comparison"]["best"].get("too_few_rows"))
        ],
        charts=by_name,
        curves=shown,
        sweeps=results.having("test_thresholds"),
        recipe=yaml.safe_dump(recipe, sort_keys=False, allow_unicode=True, default_flow_style=None),
        data_sha256=results.data_sha256,
    )


def _embed_image(study: Path, chart: Chart) -> str:
    """Return a chart's saved image as a data URL."""
    content = base64.b64encode((study / get_image_path(chart)).read_bytes()).decode()
    return f"data:image/{chart.suffix[1:]};base64,{content}"
