"""The marker file that records that a study has promoted a model, and to which store.

If the file is absent, commands predict without asking the registry or importing MLflow.
"""

from pathlib import Path

from etabli.core import layout
from etabli.core.files import read_json, write_json, write_text
from etabli.core.tracking_uri import SQLITE, database_file, is_inside_study
from etabli.core.urls import without_secrets

# A clone of the study has no copy of a local store, so git ignores the marker of a local store.
# It keeps the marker of a shared store.
LOCAL, SHARED = layout.STATE / "champion.json", layout.STATE / "shared-champion.json"
# An upgrade leaves this file, and it stays until the store is next opened to log results.
TO_LOOK_FOR = layout.STATE / "look-for-champion"


def marked_store(study: Path) -> str | None:
    """Return the store that the study promoted to, or None if it never promoted."""
    file = next((study / name for name in (LOCAL, SHARED) if (study / name).is_file()), None)
    return str(read_json(file)["store"]) if file else None


def mark_champion(uri: str, study: Path) -> None:
    """Record that the study has a champion in this store."""
    store = without_secrets(uri)
    if (database := database_file(uri)) and is_inside_study(uri, study):
        store = SQLITE + database.relative_to(study.resolve()).as_posix()  # the study may be moved
    ignore_state(study)
    write_json(study / LOCAL, {"store": store})
    if not database:
        write_json(study / SHARED, {"store": store})


def look_for_champion_later(study: Path) -> None:
    """Leave a file that tells the next run to look for an existing champion in the registry."""
    ignore_state(study)
    write_text(study / TO_LOOK_FOR, "")


def ignore_state(study: Path) -> None:
    """Make git ignore everything in .etabli/ except the marker of a shared store."""
    write_text(study / layout.STATE / ".gitignore", f"*\n!{SHARED.name}\n")
