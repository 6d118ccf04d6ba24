"""Keeping the test as it is while the user adds the labels that `predict --uncertain` asked for.

New labels would redraw a random test. They must not enter any test either, since they were picked
for being hard.
"""

import hashlib
from pathlib import Path

from etabli.core import dvc_lock, layout
from etabli.core.champion_marker import ignore_state
from etabli.core.errors import counted
from etabli.core.files import write_text
from etabli.core.terminal import say
from etabli.settings.data_files import changed_since_read
from etabli.settings.loader import read_leniently
from etabli.settings.sections import Settings
from etabli.study.files.own_files import is_study
from etabli.study.files.params_edits import edit_params

EXPECTED = layout.STATE / "labels-expected"


def expect_labels(study: Path) -> None:
    """Leave a file that tells the next run with changed data to pin the test first."""
    if is_study(study):
        ignore_state(study)
        write_text(study / EXPECTED, "")


def pin_test_if_labelled(settings: Settings) -> bool:
    """Write the setting that keeps the last run's test, if it is due. Return whether it was."""
    study, split = settings.folder, settings.split
    if not (study / EXPECTED).exists() or not (study / layout.PARTITION).exists():
        return False
    ran_with = dvc_lock.settings_of(
        dvc_lock.find_producer(layout.PLAN.parent, dvc_lock.locked_stages(study))
    )
    is_fixed = split.test_path or split.test_rows or split.test_from or settings.data.events
    if is_fixed or ran_with.get("split") != read_leniently(study).get("split"):
        (study / EXPECTED).unlink()  # the test can't move, or the user has asked for another one
        return False
    is_other_data = ran_with.get("data", {}).get("path") != settings.data.path
    if not (is_other_data or changed_since_read(settings)):
        return False
    pin_test(study)
    (study / EXPECTED).unlink()
    return True


def pin_test(study: Path) -> None:
    """Write the setting that keeps the test of the last run: its rows, or its first time."""
    import numpy as np

    from etabli.data.pinned_test import describe_pin
    from etabli.data.plan import Plan
    from etabli.data.stored_table import in_memory, open_rows
    from etabli.data.tables.readers.table import as_text

    plan, rows = Plan.load(study), open_rows(study / layout.ROWS)
    with np.load(study / layout.PARTITION) as partition:
        test = partition["test"]
    if plan.time:
        key, value = "split.test_from", as_text(rows[plan.time].iloc[test].min())
    else:
        is_identified = plan.ids and not in_memory(rows[plan.ids]).duplicated().any()
        text = describe_pin(rows, plan.ids if is_identified else plan.inputs, test)
        # The file is hidden, so that no glob or query takes it for data.
        file = layout.RAW / f".test-rows-{hashlib.sha256(text.encode()).hexdigest()[:8]}"
        write_text(study / file, text)
        key, value = "split.test_rows", file.as_posix()
    edit_params(study, {key: value})
    say(f"Wrote {key}, so that the new labels don't redraw the test's {counted(len(test), 'row')}.")
