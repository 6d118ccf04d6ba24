"""Running `dvc repro`: in this process for a known DVC version, or else as a command."""

import shutil
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

from etabli.core.errors import EtabliError, listing
from etabli.study.dvc.in_process import DVC_INTERRUPTED, run_in_process
from etabli.study.dvc.repairs import forget_stages, remove_stale_locks
from etabli.study.dvc.versions import is_known_dvc
from etabli.study.subprocesses import DVC, stage_environment

KEPT = "Finished stages are kept."
FEWEST_FREE_BYTES = 1_000_000


def reproduce(
    study: Path, *options: str, until: str | None = None, again: Collection[str] = ()
) -> None:
    """Run the stages that are out of date, and those in `again` even if DVC sees no change.

    The run ends with the stage `until`, and `options` are passed to `dvc repro`. Raise EtabliError
    if a stage fails.
    """
    dvc_arguments, failed = ["repro", "--keep-going", *options, *filter(None, [until])], list[str]()
    with stage_environment() as environment:
        if is_known_dvc():
            remove_stale_locks(study)
            forget_stages(study, again)
            dvc_arguments += ["--no-run-cache"] if again else []
            status, failed = run_in_process(study, dvc_arguments, environment, until)
        else:
            command = [*DVC, *dvc_arguments, *(["--force"] if again else [])]
            status = subprocess.run(
                command, cwd=study, env=environment, stdout=sys.stderr
            ).returncode
    if status == DVC_INTERRUPTED:
        raise KeyboardInterrupt
    if status and shutil.disk_usage(study).free < FEWEST_FREE_BYTES:
        raise EtabliError(f"the disk is full. Make room and run again. {KEPT}")
    if failed:
        raise EtabliError(f"{listing(failed)} failed; the cause is above. {KEPT}")
    if status:
        raise EtabliError(f"the run stopped; the cause is above. {KEPT}")
