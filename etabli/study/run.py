"""`etabli run`: `dvc repro`, with what DVC can't see by itself."""

import hashlib
import json
from pathlib import Path

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.files import write_text
from etabli.core.tracking_uri import database_file, tracking_uri, without_password
from etabli.settings.loader import read_params
from etabli.settings.sections import Settings
from etabli.study.dvc_runner import reproduce
from etabli.study.lock_file import mend_lock
from etabli.study.pins import update_pins
from etabli.study.recovery import alone, clear_partial_files
from etabli.study.subprocesses import DVC, ensure_git, quietly
from etabli.study.upgrade import upgrade

LAST_STORE = layout.ARTIFACTS / ".store"


def run_study() -> None:
    settings, study = read_params(), Path()
    ensure_git(study)
    with alone():
        clear_partial_files()
        upgrade()
        update_pins(study)
        _notice_another_store(settings)
        mend_lock(settings.models)
        reproduce(study)


def _notice_another_store(settings: Settings) -> None:
    """DVC sees neither the database nor MLFLOW_TRACKING_URI: tell it by taking the receipt."""
    uri = tracking_uri(settings.tracking.uri, Path())
    store, database = hashlib.sha256(without_password(uri).encode()).hexdigest(), database_file(uri)
    is_same = LAST_STORE.exists() and LAST_STORE.read_text("utf-8") == store
    if not is_same or (database and not database.exists()):
        layout.RECEIPT.unlink(missing_ok=True)
        write_text(LAST_STORE, store)


def require_up_to_date() -> None:
    """Refuse to act on results that the settings, the data or the code have left behind."""
    if json.loads(quietly([*DVC, "status", "--json", "--with-deps", "evaluate"], Path())):
        raise EtabliError("the results are out of date. Run `etabli run` first.")
