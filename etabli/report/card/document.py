"""The wording of a model card. It is written as Markdown, from which the HTML page is made."""

from collections.abc import Iterator, Mapping
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

from etabli.core.errors import listing
from etabli.core.headlines import list_headlines
from etabli.core.phrases import describe_constraints, format_interval, format_number, format_value
from etabli.metrics.registry import METRICS
from etabli.report.card.facts import Facts
from etabli.report.card.markdown import demote_headings, escape, format_list, format_table
from etabli.report.page import load_template
from etabli.report.without_rows import SMALLEST_GROUP
from etabli.settings.criteria import Criterion

NO_PURPOSE = "Not stated. The study's card.md is the place for the purpose, owner and limits."
MOST_EFFECT_VALUES, MOST_IMPORTANCES = 6, 15
COUNTS = ("tp", "fp", "fn", "tn")


def write_markdown(facts: Facts, own_words: str | None) -> str:
    """Return the card. `own_words` is the user's Markdown on the model's purpose and limits."""
    sections = {
        "Purpose and limits": [demote_headings(own_words.strip()) if own_words else NO_PURPOSE],
        "The model": _describe_model(facts),
        "Data and split": _describe_data(facts),
        "Scores": _describe_scores(facts),
        "Criteria": _describe_criteria(facts["entry"]),
        "Results by group": _describe_groups(facts["entry"]),
        "Findings about the data": _describe_findings(facts),
        "Coefficients and effects": _describe_effects(facts),
        "Constraints": _describe_constraints(facts),
        "Reproducing it": _describe_origin(facts),
    }
    blocks = [f"# {escape(_name_card(facts))}"]
    blocks += (f"> **{escape(doubt)}**" for doubt in _list_doubts(facts))
    for title, content in sections.items():
        if paragraphs := list(content):
            blocks += [f"## {title}", *paragraphs]
    return "\n\n".join(blocks) + "\n"


def write_html(facts: Facts, own_words: str | None) -> str:
    """Return the card as a page that needs no other file. HTML in the user's text stays text."""
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")
    body = Markup(parser.render(write_markdown(facts, own_words)))
    return load_template("card.html").render(title=_name_card(facts), body=body)


def _name_card(facts: Facts) -> str:
    """Return the card's title."""
    return f"Model card: {facts['study']}, {facts['name']}"


def _list_doubts(facts: Facts) -> list[str]:
    """List what a reader must know before trusting the scores."""
    board = facts["board"] | {"without_suspects": None}
    return [
        f"{doubt.title.rstrip('.?')}. See the study's report." for doubt in list_headlines(board)
    ]


def _describe_model(facts: Facts) -> Iterator[str]:
    """Yield the model's kind, version, target and inputs."""
    board, entry = facts["board"], facts["entry"]
    members = (f"{name} ({format_number(w)})" for name, w in entry.get("weights", {}).items())
    threshold = entry.get("threshold")
    rows = {
        "Kind": entry["kind"],
        "Members and weights": listing(members),
        "Version": facts["version"],
        "Task": board["task"],
        "Target": board.get("target") or listing(board.get("targets", [])),
        "Classes": listing(board.get("classes", [])),
        "Decision": threshold is not None
        and board.get("positive")
        and f"{board['positive']} from a score of {format_number(threshold)}",
        "Calibration": facts["calibration"],
        "Rows of the data that the model itself carries": facts["carried_rows"],
        "Inputs": listing((f"{name} ({type_})" for name, type_ in facts["inputs"].items()), 100),
    }
    yield format_list(f"{key}: {value}" for key, value in rows.items() if value)


def _describe_data(facts: Facts) -> Iterator[str]:
    """Yield the data's source and hash, and how it was split."""
    split, validation = facts["split"], facts["validation"]
    settings = {f"data.{key}": value for key, value in facts["data"].items() if value}
    settings |= {f"split.{key}": value for key, value in split.items()}
    settings |= {f"validation.{key}": value for key, value in validation.items() if value}
    how = "drawn at random"
    if split.get("test_path"):
        how = "a separate file"
    elif split.get("time") or facts["board"]["task"] == "forecasting":
        how = "the latest period"
    elif split.get("group"):
        how = f"drawn at random, with all the rows of one {split['group']} on one side"
    test = f" The test is {how}." if facts["board"].get("rows", {}).get("test") else ""
    yield escape(f"The study has {facts['size']}.{test}")
    lines = [f"{key}: {value}" for key, value in settings.items()]
    yield format_list([*lines, f"SHA-256 of the data: {facts['data_sha256']}"])


def _describe_scores(facts: Facts) -> Iterator[str]:
    """Yield the table of scores with their intervals, and the results' warnings."""
    entry, board = facts["entry"], facts["board"]
    baseline = (facts["baseline"] or {}).get("test", {})
    names = dict.fromkeys([*board.get("headline", []), *entry["test"], *entry["validation"]])
    yield escape(
        "Models were chosen on validation, and the test took no part in any choice. "
        "The intervals are 95% confidence intervals of the test scores."
    )
    if rows := facts["refit_rows"]:
        yield f"The model was then refitted on all {rows:,} rows. The refit has no test of its own."
    yield format_table(
        ["Metric", "Validation", "Test", "Interval", "Baseline's test"],
        (
            [
                name,
                *(format_number(entry[part].get(name)) for part in ("validation", "test")),
                format_interval(entry.get("interval", {}).get(name)),
                format_number(baseline[name]) if name in baseline else None,
            ]
            for name in names
        ),
    )
    explained = (name for name in board.get("headline", []) if name in METRICS)
    yield from (escape(f"{name}: {METRICS[name].meaning}") for name in explained)
    yield from (f"> {escape(warning)}" for warning in board.get("warnings", []))


def judge_criterion(criterion: Mapping[str, Any], interval: list[float] | None) -> str:
    """Return "met" or "failed", marked as uncertain if the test's interval crosses the limit."""
    verdict = "met" if criterion["met_on_validation"] and criterion["met_on_test"] else "failed"
    holds = Criterion.parse(criterion["criterion"]).holds
    if interval and holds(interval[0]) != holds(interval[1]):
        return f"{verdict}, but uncertain: the interval crosses the limit"
    return verdict


def _describe_criteria(entry: Mapping[str, Any]) -> Iterator[str]:
    """Yield the verdict on each criterion."""
    if not entry.get("criteria"):
        yield "None are set in evaluate.require."
        return
    rows = []
    for criterion in entry["criteria"]:
        interval = entry.get("interval", {}).get(metric := criterion["metric"])
        scores = (format_number(entry[part].get(metric)) for part in ("validation", "test"))
        verdict = judge_criterion(criterion, interval)
        rows.append([criterion["criterion"], *scores, format_interval(interval), verdict])
    yield format_table(["Criterion", "Validation", "Test", "Interval", "Verdict"], rows)


def _describe_groups(entry: Mapping[str, Any]) -> Iterator[str]:
    """Yield the test's results for each group, with the ratio of their selection rates."""
    for column, table in entry.get("groups", {}).items():
        groups = table["values"]
        yield f"### By {escape(column)}"
        measures = [key for key in next(iter(groups.values()), {}) if key not in COUNTS]
        rows = [[name, *(format_number(g.get(m)) for m in measures)] for name, g in groups.items()]
        rates = [group.get("selection_rate") for group in groups.values()]
        has_ratios = len(rates) > 1 and None not in rates and max(rates) > 0
        if has_ratios:
            rows = [
                [*row, format_number(r / max(rates))] for row, r in zip(rows, rates, strict=True)
            ]
        if rows:
            yield format_table([column, *measures, *["ratio to the highest"] * has_ratios], rows)
        if has_ratios:
            yield (
                "The selection rate is the share of a group that is predicted positive. The ratio "
                f"of the lowest selection rate to the highest is {min(rates) / max(rates):.3f}."
            )
        yield f"Groups with fewer than {SMALLEST_GROUP} test rows are left out."


def _describe_findings(facts: Facts) -> Iterator[str]:
    """Yield the audit's findings by name, without their messages, which quote cells."""
    lists = {
        "Accepted by the study's author, although they can make scores misleading": "accepted",
        "Noted, with no decision needed": "other_findings",
    }
    lines = [f"{lead}: {listing(facts[key], 50)}" for lead, key in lists.items() if facts[key]]
    if unconfirmed := facts["board"].get("unconfirmed"):
        lines.insert(0, f"Neither fixed nor accepted: {listing(unconfirmed, 50)}")
    yield format_list(lines) if lines else "The audit found nothing."


def _describe_effects(facts: Facts) -> Iterator[str]:
    """Yield any linear model's coefficients, the columns' importances and their effects."""
    for table in facts["coefficients"]:
        yield f"### {escape(table['title'])}"
        yield escape(f"{table['note']} Rare categories and words are left out.")
        yield format_table(table["columns"], (_format_floats(row) for row in table["rows"]))
        if table["size"] > len(table["rows"]):
            yield f"These are the {len(table['rows'])} largest of {table['size']:,} terms."
    if importance := facts["importance"]:
        yield "### The columns that it relies on"
        drops = list(importance["columns"].items())[:MOST_IMPORTANCES]
        heading = f"How much worse {importance['metric']} gets when the column is shuffled"
        yield format_table(["Column", heading], map(_format_floats, drops))
    for effect in facts["effects"]:
        yield f"### The mean prediction as {escape(effect['column'])} changes"
        values = effect["values"]
        shown = range(0, len(values), -(-len(values) // MOST_EFFECT_VALUES))
        shown = shown if effect["type"] in ("number", "date") else range(len(values))
        labels = [format_value(v, effect["unit"]) if isinstance(v, float) else v for v in values]
        lead = "probability of " if facts["board"].get("classes") else ""
        yield format_table(
            [effect["column"], *(labels[n] for n in shown)],
            (
                [lead + name, *(format_number(means[n]) for n in shown)]
                for name, means in effect["means"].items()
            ),
        )


def _format_floats(row: Any) -> list[Any]:
    """Return a row with its floats formatted."""
    return [format_number(cell) if isinstance(cell, float) else cell for cell in row]


def _describe_constraints(facts: Facts) -> Iterator[str]:
    """Yield what the model guarantees."""
    notes = describe_constraints({facts["name"]: facts["entry"]})
    yield format_list(notes) if notes else "It has no monotonic, fairness or privacy constraint."


def _describe_origin(facts: Facts) -> Iterator[str]:
    """Yield the commit, the seed and the versions that reproduce the model."""
    if commit := facts["commit"]:
        yield f"Check out the commit `{commit}`, restore its data, and run `etabli check`."
    else:
        yield "No commit holds this model yet, so it can't be reproduced from git."
    versions = (f"{name} {version}" for name, version in facts["versions"].items())
    yield format_list([f"Seed: {facts['seed']}", f"Versions: {listing(versions, 100)}"])
