"""The tags, colours and descriptions that show which MLflow runs are the current results."""

import colorsys
import hashlib
import re
from collections.abc import Iterator
from itertools import count

from mlflow.entities import Run, RunTag

from etabli.core.errors import listing
from etabli.core.palette import COLOURS
from etabli.core.phrases import shorten
from etabli.tracking.commit import DIRTY
from etabli.tracking.run_contents import ANY_MODEL, FINGERPRINT, LONGEST_VALUE, MODEL
from etabli.tracking.store import Store

COLOUR, NOTE, OUR_NOTE = "mlflow.runColor", "mlflow.note.content", "etabli.note"
CHANGED = "changed"
OUTCOMES = ("threshold", "weights.")  # parameters that follow from the others
# Descriptions that earlier versions of Établi wrote, without a tag to tell them from the user's.
FIRST_NOTE = re.compile(
    r"(The best model|A model) of kind \S+\.( On the test it is [\w -]+\.)*"
    r"( \S+ fails .* on (validation|the test)\.)?"
)
GOLDEN_ANGLE = 0.382


def mark_current(store: Store, current: dict[str, str], best: str, notes: dict[str, str]) -> None:
    """Tag the given runs as current and all others as not, and update their descriptions.

    `current` maps each model's name to its run's fingerprint, and `notes` to text for its
    description.
    """
    runs = store.runs(f"{ANY_MODEL} and status = 'FINISHED'")
    # If a deleted run was logged again and then restored, the older of the two runs is used.
    by_fingerprint = {run.data.tags[FINGERPRINT]: run for run in runs}
    chosen = {
        name: by_fingerprint[fingerprint]
        for name, fingerprint in current.items()
        if fingerprint in by_fingerprint
    }
    names = {run.info.run_id: name for name, run in chosen.items()}
    colours = _assign_colours([run for run in reversed(runs) if run.info.run_id in names])
    for run in runs:
        run_id, name = run.info.run_id, run.info.run_name
        is_current, is_best = run_id in names, names.get(run_id) == best
        status_tags = {"current": str(is_current).lower(), "best": str(is_best).lower()}
        lead = "**Current**" if is_current else "**Not current**"
        sentences = [f"{lead}, and the best model." if is_best else f"{lead}."]
        sentences += [notes.get(names[run_id], "")] if is_current else []
        colour = {COLOUR: colours[run_id]} if is_current else {}
        has_changed = any(run.data.tags.get(key) != value for key, value in status_tags.items())
        if has_changed or is_current:
            set_tags(store, run, status_tags | colour | _description_tags(run, name, sentences))
        if has_changed and MODEL in run.data.tags:
            store.tag_model(run.data.tags[MODEL], status_tags)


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


def next_colour(runs: list[Run]) -> str:
    """Return the colour for a new run, cycling so that it tends to differ from the last ones."""
    return COLOURS[len(runs) % len(COLOURS)]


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


def changes_since(runs: list[Run], name: str, params: dict[str, str], data: str) -> dict[str, str]:
    """Return the tag that lists what changed since the model's current run, or else its latest.

    Return an empty dict if the model has no earlier run.
    """
    earlier = [run for run in runs if run.info.run_name == name]
    if not earlier:
        return {}
    previous = next((run for run in earlier if run.data.tags.get("current") == "true"), earlier[0])
    before = previous.data.params
    keys = [key for key in sorted({*before, *params}) if before.get(key) != params.get(key)]
    changes = ["the data"] if previous.data.tags.get("data_sha256") != data else []
    changes += [
        f"{key}: {shorten(before.get(key, 'none'), 60)} → {shorten(params.get(key, 'none'), 60)}"
        for key in keys
        if not key.startswith(OUTCOMES)
    ]
    cause = (
        "its members" if any(key.startswith("weights.") for key in params) else "code or versions"
    )
    return {CHANGED: listing(changes, 12) or cause}
