"""The names, tags, colours and descriptions that show which MLflow runs are the current results."""

import colorsys
import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count

from mlflow.entities import Run, RunTag
from mlflow.exceptions import MlflowException

from etabli.core.errors import listing
from etabli.core.palette import COLOURS
from etabli.core.phrases import shorten
from etabli.tracking.commit import DIRTY
from etabli.tracking.run_contents import ANY_MODEL, FINGERPRINT, LONGEST_VALUE, MODEL
from etabli.tracking.store import Store

COLOUR, NOTE, OUR_NOTE = "mlflow.runColor", "mlflow.note.content", "etabli.note"
NAME, TITLE, OUR_TITLE = "etabli.name", "mlflow.runName", "etabli.title"
CHANGED, CHAMPION, CHAMPION_MODEL = "changed", "champion", "etabli.champion_model"
CURRENT = "tags.current = 'true'"
OUTCOMES = ("threshold", "weights.")  # parameters that follow from the others
# Descriptions that earlier versions of Établi wrote, without a tag to tell them from the user's.
FIRST_NOTE = re.compile(
    r"(The best model|A model) of kind \S+\.( On the test it is [\w -]+\.)*"
    r"( \S+ fails .* on (validation|the test)\.)?"
)
GOLDEN_ANGLE = 0.382


def model_name(run: Run) -> str:
    """Return the name of a run's model. A run of an earlier version has it only as its own name."""
    return str(run.data.tags.get(NAME, run.info.run_name))


def find_run(store: Store, fingerprint: str) -> Run | None:
    """Return the finished run with this fingerprint, or None.

    If a deleted run was logged again and then restored, the older of the two is returned.
    """
    runs = store.runs(f"tags.`{FINGERPRINT}` = '{fingerprint}' and status = 'FINISHED'")
    return runs[-1] if runs else None


def mark_current(store: Store, current: dict[str, Run], best: str, notes: dict[str, str]) -> None:
    """Mark these runs, by model, as the current ones, and those that were so far as earlier.

    `notes` has text for each model's description. Only the runs that may change are fetched, so
    the time does not grow with the history.
    """
    colours = _assign_colours(sorted(current.values(), key=lambda run: run.info.start_time))
    # An earlier version left its earlier runs under their model's name.
    conditions = [CURRENT, *(f"{ANY_MODEL} and attributes.run_name = '{name}'" for name in current)]
    replaced = {run.info.run_id: run for condition in conditions for run in store.runs(condition)}
    for name, run in current.items():
        replaced.pop(run.info.run_id, None)
        lead = "**Current**, and the best model." if name == best else "**Current**."
        status = {"current": "true", "best": str(name == best).lower()}
        tags = {NAME: name, COLOUR: colours[run.info.run_id]} | _naming_tags(run, name)
        _set_status(
            store, run, status, tags | _description_tags(run, name, [lead, notes.get(name, "")])
        )
    for run in replaced.values():
        name = model_name(run)
        title = _name_earlier_run(store, run, current.get(name))
        tags = (
            {NAME: name}
            | _naming_tags(run, title)
            | _description_tags(run, name, ["**Not current**."])
        )
        _set_status(store, run, {"current": "false", "best": "false"}, tags)


def mark_champion_run(store: Store, run_id: str | None, model_uri: str) -> None:
    """Tag the champion's run and logged model as such, and take the tag from the one before."""
    for run in store.runs(f"tags.{CHAMPION} = 'true'"):
        set_tags(store, run, {CHAMPION: "false"})
        store.tag_model(run.data.tags.get(CHAMPION_MODEL, ""), {CHAMPION: "false"})
    with suppress(MlflowException):  # the run may have been deleted
        if run_id:
            set_tags(
                store, store.client.get_run(run_id), {CHAMPION: "true", CHAMPION_MODEL: model_uri}
            )
    store.tag_model(model_uri, {CHAMPION: "true"})


def _set_status(store: Store, run: Run, status: dict[str, str], others: dict[str, str]) -> None:
    """Set a run's status and other tags, and give its logged model the status if that changed."""
    if MODEL in run.data.tags and not status.items() <= run.data.tags.items():
        store.tag_model(run.data.tags[MODEL], status)
    set_tags(store, run, status | others)


def _naming_tags(run: Run, title: str) -> dict[str, str]:
    """Return the tags that rename a run, or none if the user has named it."""
    is_ours = run.info.run_name == run.data.tags.get(OUR_TITLE, model_name(run))
    return {TITLE: title, OUR_TITLE: title} if is_ours else {}


def _name_earlier_run(store: Store, run: Run, successor: Run | None) -> str:
    """Return a name such as "knn (earlier, n_neighbors=5)", which says how the run differs."""
    differences = ["removed"]
    if successor:
        old, new = run.data, successor.data
        differences = ["other data"] * (old.tags.get("data_sha256") != new.tags.get("data_sha256"))
        differences += [
            f"{key.removeprefix('params.')}={shorten(old.params.get(key, 'none'), 24)}"
            for key in _list_changed_params(old.params, new.params)
        ]
        differences = differences or [f"other {_name_hidden_cause(old.params)}"]
    title = f"{model_name(run)} (earlier, {listing(differences, 3)})"
    # A filter has no way to escape a quote.
    is_taken = "'" in title or store.latest_run(f"attributes.run_name = '{title}'")
    return f"{title} {run.info.run_id[:4]}" if is_taken else title


def _list_changed_params(before: dict[str, str], after: dict[str, str]) -> list[str]:
    """List the parameters that differ between two runs, except those that follow from others."""
    keys = (key for key in sorted({*before, *after}) if not key.startswith(OUTCOMES))
    return [key for key in keys if before.get(key) != after.get(key)]


def _name_hidden_cause(params: dict[str, str]) -> str:
    """Return what must have changed if a run's data and parameters did not."""
    return "members" if any(key.startswith("weights.") for key in params) else "code or versions"


def set_tags(store: Store, run: Run, tags: dict[str, str]) -> None:
    """Set the tags of a run that differ from these values."""
    if changed := [
        RunTag(key, value) for key, value in tags.items() if run.data.tags.get(key) != value
    ]:
        store.client.log_batch(run.info.run_id, tags=changed)


def _assign_colours(runs: list[Run]) -> dict[str, str]:
    """Return a distinct colour for each run id. A run keeps its own unless an older run has it."""
    kept: dict[str, str] = {}
    for run in runs:
        if (colour := run.data.tags.get(COLOUR)) and colour not in kept.values():
            kept[run.info.run_id] = colour
    free = (candidate for candidate in _palette() if candidate not in kept.values())
    return {run.info.run_id: kept.get(run.info.run_id) or next(free) for run in runs}


def _palette() -> Iterator[str]:
    """Yield the standard colours, and then generated ones without end."""
    yield from COLOURS
    for number in count(1):
        shares = colorsys.hls_to_rgb(number * GOLDEN_ANGLE % 1, 0.35 + number % 3 / 10, 0.7)
        yield "#" + "".join(f"{round(255 * share):02X}" for share in shares)


def next_colour(previous: Run | None) -> str:
    """Return the colour for a new run, which differs from that of its model's previous run."""
    colour = previous.data.tags.get(COLOUR) if previous else None
    return COLOURS[(COLOURS.index(colour) + 1) % len(COLOURS) if colour in COLOURS else 0]


def _description_tags(run: Run, name: str, sentences: list[str]) -> dict[str, str]:
    """Return the tags that set a run's description, or none if the user has edited it."""
    tags, current_note = run.data.tags, run.data.tags.get(NOTE, "")
    is_ours = not current_note or FIRST_NOTE.fullmatch(current_note)
    if not (tags[OUR_NOTE] == _hash_note(current_note) if OUR_NOTE in tags else is_ours):
        return {}
    if changed := tags.get(CHANGED):
        sentences.append(
            f"Changed since the previous run of {_as_markdown_code(name)}: "
            f"{_as_markdown_code(changed)}."
        )
    if tags.get(DIRTY) == "true":
        sentences.append("It was made with changes that were not committed.")
    note = " ".join(filter(None, sentences))[:LONGEST_VALUE]
    return {NOTE: note, OUR_NOTE: _hash_note(note)}


def _as_markdown_code(text: str) -> str:
    """Format text as Markdown code, since it may hold the user's own text from the settings."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"


def _hash_note(note: str) -> str:
    """Return a short hash of a description, which shows later whether the user has edited it."""
    return hashlib.sha256(note.encode()).hexdigest()[:8]


def find_previous_run(store: Store, name: str) -> Run | None:
    """Return a model's current run, or else its latest, or None if it has no run."""
    finished = f"{ANY_MODEL} and status = 'FINISHED'"
    return store.latest_run(f"{finished} and attributes.run_name = '{name}'") or store.latest_run(
        f"{finished} and tags.`{NAME}` = '{name}'"
    )


def changes_since(previous: Run | None, params: dict[str, str], data: str) -> dict[str, str]:
    """Return the tag that lists what changed since a model's previous run, if it has one."""
    if previous is None:
        return {}
    before = previous.data.params
    changes = ["the data"] if previous.data.tags.get("data_sha256") != data else []
    changes += [
        f"{key}: {shorten(before.get(key, 'none'), 60)} → {shorten(params.get(key, 'none'), 60)}"
        for key in _list_changed_params(before, params)
    ]
    cause = _name_hidden_cause(params).replace("members", "its members")
    return {CHANGED: listing(changes, 12) or cause}
