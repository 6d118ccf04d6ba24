"""The recognition of an event log, so that `etabli init` can say how to ask about it."""

import shlex
from pathlib import Path

from etabli.data.column_names import has_any_word, is_identifier
from etabli.data.dataset import Dataset
from etabli.data.spans import DAY
from etabli.data.tables.sql.tables import table_name

FEWEST_ENTITIES, FEWEST_EVENTS_EACH, FEWEST_TIMES = 20, 2, 30
PEOPLE = {"customer", "client", "user", "member", "account", "patient", "subscriber", "player"}
HORIZONS = (60, 30, 14, 7, 1)  # in days; the longest that fits is suggested
HORIZONS_IN_A_LOG = 5.5


def suggest_events(dataset: Dataset, path: Path) -> str | None:
    """Return the settings to start from if the rows look like an event log, or else None."""
    rows, columns = dataset.rows, dataset.schema.columns
    times = [
        n
        for n, column in columns.items()
        if column.type == "date" and rows[n].nunique() >= FEWEST_TIMES
    ]
    entities = [
        name
        for name in columns
        if (is_identifier(name) or has_any_word(name, PEOPLE))
        and name not in times
        and FEWEST_ENTITIES <= rows[name].nunique() <= rows[name].count() / FEWEST_EVENTS_EACH
    ]
    if not times or not entities:
        return None
    entity, time = max(entities, key=lambda name: has_any_word(name, PEOPLE)), times[0]
    counts = rows.groupby(entity)[time].nunique()
    if counts.mean() < 1.5 or counts.nunique() == 1:  # a date of the entity itself, or a full panel
        return None
    days = (rows[time].max() - rows[time].min()) / DAY
    horizon = next((n for n in HORIZONS if n * HORIZONS_IN_A_LOG <= days), HORIZONS[-1])
    step = "1 month" if horizon >= 30 else "1 week" if horizon >= 7 else "1 day"
    settings = {"table": table_name(path), "entity": entity, "time": time, "cutoffs": step}
    settings |= {"horizon": f"{horizon} days", "label": "count(*) = 0"}
    options = (shlex.quote(f"data.events.{key}={value}") for key, value in settings.items())
    lines = ["--target churned", *(f"--set {option}" for option in options)]
    return (
        f"{path.name} looks like a log, with several events for each {entity}. To predict who will "
        f"have none in the next {horizon} days, give `etabli init` these options:\n  "
        + " \\\n  ".join(lines)
    )
