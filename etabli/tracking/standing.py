"""Which runs are those of the study's present results, and how each is told from the others."""

import colorsys
import hashlib
import re
from collections.abc import Iterator
from itertools import count

from mlflow.entities import Run, RunTag

from etabli.core.errors import listing
from etabli.core.palette import COLOURS
from etabli.core.phrases import short
from etabli.tracking.commit import DIRTY
from etabli.tracking.run_contents import ANY_MODEL, FINGERPRINT, LONGEST_VALUE, MODEL
from etabli.tracking.store import Store

COLOUR, NOTE, OUR_NOTE = "mlflow.runColor", "mlflow.note.content", "etabli.note"
CHANGED = "changed"
OUTCOMES = ("threshold", "weights.")  # parameters that follow from the others
# What earlier versions wrote, with no mark that it was theirs.
FIRST_NOTE = re.compile(
    r"(The best model|A model) of kind \S+\.( On the test it is [\w -]+\.)*"
    r"( \S+ fails .* on (validation|the test)\.)?"
)
GOLDEN_ANGLE = 0.382


def mark_current(store: Store, current: dict[str, str], best: str, notes: dict[str, str]) -> None:
    """By model, `current` has its run's fingerprint, and `notes` what is known to say of it."""
    runs = store.runs(f"{ANY_MODEL} and status = 'FINISHED'")
    # Of a deleted run that was logged again and then restored, the older one counts.
    by_fingerprint = {run.data.tags[FINGERPRINT]: run for run in runs}
    chosen = {name: by_fingerprint[one] for name, one in current.items() if one in by_fingerprint}
    names = {run.info.run_id: name for name, run in chosen.items()}
    colours = _colours([run for run in reversed(runs) if run.info.run_id in names])
    for run in runs:
        id_, name = run.info.run_id, run.info.run_name
        is_current, is_best = id_ in names, names.get(id_) == best
        marks = {"current": str(is_current).lower(), "best": str(is_best).lower()}
        lead = "**Current**" if is_current else "**Not current**"
        said = [f"{lead}, and the best model." if is_best else f"{lead}."]
        said += [notes.get(names[id_], "")] if is_current else []
        colour = {COLOUR: colours[id_]} if is_current else {}
        has_moved = any(run.data.tags.get(key) != value for key, value in marks.items())
        if has_moved or is_current:
            set_tags(store, run, marks | colour | _note(run, name, said))
        if has_moved and MODEL in run.data.tags:
            store.tag_model(run.data.tags[MODEL], marks)


def set_tags(store: Store, run: Run, tags: dict[str, str]) -> None:
    if changed := [RunTag(k, v) for k, v in tags.items() if run.data.tags.get(k) != v]:
        store.client.log_batch(run.info.run_id, tags=changed)


def _colours(runs: list[Run]) -> dict[str, str]:
    """Each keeps its own, unless an older one has it."""
    kept: dict[str, str] = {}
    for run in runs:
        if (own := run.data.tags.get(COLOUR)) and own not in kept.values():
            kept[run.info.run_id] = own
    free = (one for one in _palette() if one not in kept.values())
    return {run.info.run_id: kept.get(run.info.run_id) or next(free) for run in runs}


def _palette() -> Iterator[str]:
    yield from COLOURS
    for number in count(1):
        shares = colorsys.hls_to_rgb(number * GOLDEN_ANGLE % 1, 0.35 + number % 3 / 10, 0.7)
        yield "#" + "".join(f"{round(255 * share):02X}" for share in shares)


def next_colour(runs: list[Run]) -> str:
    """So that a model's new run differs from its last one too."""
    return COLOURS[len(runs) % len(COLOURS)]


def _note(run: Run, name: str, said: list[str]) -> dict[str, str]:
    """Nothing, once the user has written the description."""
    tags, present = run.data.tags, run.data.tags.get(NOTE, "")
    is_ours = not present or FIRST_NOTE.fullmatch(present)
    if not (tags[OUR_NOTE] == _mark(present) if OUR_NOTE in tags else is_ours):
        return {}
    if changed := tags.get(CHANGED):
        said.append(f"Changed since the previous run of {_code(name)}: {_code(changed)}.")
    if tags.get(DIRTY) == "true":
        said.append("It was made with changes that were not committed.")
    note = " ".join(filter(None, said))[:LONGEST_VALUE]
    return {NOTE: note, OUR_NOTE: _mark(note)}


def _code(text: str) -> str:
    """The description is Markdown, and settings hold the user's own text."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"


def _mark(note: str) -> str:
    return hashlib.sha256(note.encode()).hexdigest()[:8]


def changes_since(runs: list[Run], name: str, params: dict[str, str], data: str) -> dict[str, str]:
    """As a tag: against the model's current run, or else its latest."""
    earlier = [run for run in runs if run.info.run_name == name]
    if not earlier:
        return {}
    previous = next((run for run in earlier if run.data.tags.get("current") == "true"), earlier[0])
    before = previous.data.params
    keys = [key for key in sorted({*before, *params}) if before.get(key) != params.get(key)]
    changes = ["the data"] if previous.data.tags.get("data_sha256") != data else []
    changes += [
        f"{key}: {short(before.get(key, 'none'), 60)} → {short(params.get(key, 'none'), 60)}"
        for key in keys
        if not key.startswith(OUTCOMES)
    ]
    cause = (
        "its members" if any(key.startswith("weights.") for key in params) else "code or versions"
    )
    return {CHANGED: listing(changes, 12) or cause}
