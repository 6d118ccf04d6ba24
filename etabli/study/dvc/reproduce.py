"""`dvc repro`: inside this process for a known version of DVC, and otherwise the plain command."""

import shutil
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

from etabli.core.errors import EtabliError, listing
from etabli.study.dvc.in_process import DVC_INTERRUPTED, run_in_process
from etabli.study.dvc.repairs import drop_dead_claims, forget_stages
from etabli.study.dvc.versions import is_known_dvc
from etabli.study.subprocesses import DVC, own_python

KEPT = "Finished stages are kept."
FEWEST_FREE_BYTES = 1_000_000


def reproduce(study: Path, *targets: str, again: Collection[str] = ()) -> None:
    """Run what is out of date, and the stages in `again`, though DVC takes them for up to date."""
    words, failed = ["repro", "--keep-going", *targets], list[str]()
    with own_python() as environment:
        if is_known_dvc():
            drop_dead_claims(study)
            forget_stages(study, again)
            words += ["--no-run-cache"] if again else []
            status, failed = run_in_process(study, words, environment, tracks=not targets)
        else:
            command = [*DVC, *words, *(["--force"] if again else [])]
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
