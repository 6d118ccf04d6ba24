"""`etabli refresh`: take a new snapshot of a study's database."""

import os
from pathlib import Path

from etabli.core import layout
from etabli.core.errors import EtabliError, counted
from etabli.core.fingerprints import digest, files_in
from etabli.core.terminal import say
from etabli.data.tables.snapshots import parse_database_url, public_url, sqlite_file, take_snapshot
from etabli.settings.loader import read_params
from etabli.study.dvc.storage import local_database_url
from etabli.study.running.recovery import lock_study
from etabli.study.subprocesses import DVC, run_quietly

URL_VARIABLE = "ETABLI_DATABASE_URL"


def refresh_snapshot(study: Path) -> None:
    """Run the study's database query again, save the rows, and say whether they changed."""
    database = read_params(study).data.database
    if database is None:
        raise EtabliError(
            "this study reads no database. Make one that does with "
            "`etabli init DIR --data URL --query SQL`."
        )
    url = parse_database_url(os.environ.get(URL_VARIABLE) or database.url)
    # Use the saved password only if the URL still names the server that it was given for.
    if URL_VARIABLE not in os.environ and (saved_url := local_database_url(study)):
        url = (
            parse_database_url(saved_url)
            if public_url(parse_database_url(saved_url)) == public_url(url)
            else url
        )
    if file := sqlite_file(url):  # a SQLite path is relative to the study
        url = url.set(database=str(study / file))
    with lock_study(study):
        old_digest = digest(files_in(study / layout.SNAPSHOT))
        rows = counted(
            take_snapshot(url, database.query, study / layout.SNAPSHOT, database.url), "row"
        )
        if (study / layout.RAW).with_suffix(".dvc").exists():
            run_quietly([*DVC, "add", layout.RAW.as_posix()], study)
    if digest([study / layout.SNAPSHOT]) == old_digest:
        say(f"The database gives the same {rows} as before.")
    else:
        say(f"Took a snapshot of {rows}. Run `etabli run` to train on it.")
