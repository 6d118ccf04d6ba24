"""`dvc repro`. No other module knows DVC's insides.

With a version that is known here, DVC runs in this process, its stages are forked from hosts, and
its YAML files are parsed once, and written whole or not at all. That replaces four of its private
functions. Any other version is run as the plain command, which gives the same results more slowly.
"""

import io
import json
import logging
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, chdir, redirect_stdout, suppress
from copy import deepcopy
from functools import cache
from importlib import metadata
from itertools import chain
from pathlib import Path
from typing import Any

from etabli.core import layout
from etabli.core.errors import EtabliError, listing
from etabli.core.files import write_text
from etabli.core.terminal import DISPLAYED, INTERRUPTED, MODEL_FAILED, WIDTH, say, tell_display
from etabli.settings.loader import read_settings
from etabli.settings.sections import Settings
from etabli.study.display import Display
from etabli.study.dvc_file import is_clone
from etabli.study.lock_writer import LockWriter
from etabli.study.preload import LATE_STAGES, early_preloads, expects_work, late_preloads, needs
from etabli.study.stage_host import StageCall, StageHost
from etabli.study.subprocesses import DVC, own_python, quietly

KNOWN_VERSIONS = ("3.67.1", "3.68.0")  # tests/end_to_end/test_faults.py has passed with each
DVC_INTERRUPTED = 252
STAGE = re.compile(r"python (?:-P )?-m (pipeline\.stages\.(\w+))((?: [\w-]+)*)")
UP_TO_DATE = "Data and pipelines are up to date."
KEPT = "Finished stages are kept."
FEWEST_FREE_BYTES = 1_000_000


class _Stop(BaseException):
    """Passes through DVC, which would go on to stages that can only fail in the same way."""


def reproduce(folder: Path, *targets: str, run_cache: bool = True) -> None:
    words, failed = ["repro", "--keep-going", *targets], list[str]()
    words += [] if run_cache else ["--no-run-cache"]
    with chdir(folder), own_python() as environment:
        _drop_dead_claims()
        if metadata.version("dvc") in KNOWN_VERSIONS:
            status, failed = _in_this_process(words, environment, tracks=not targets)
        else:
            _drop_cut_records()
            status = subprocess.run([*DVC, *words], env=environment, stdout=sys.stderr).returncode
    if status == DVC_INTERRUPTED:
        raise KeyboardInterrupt
    if status and shutil.disk_usage(folder).free < FEWEST_FREE_BYTES:
        raise EtabliError(f"the disk is full. Make room and run again. {KEPT}")
    if failed:
        raise EtabliError(f"{listing(failed)} failed; the cause is above. {KEPT}")
    if status:
        raise EtabliError(f"the run stopped; the cause is above. {KEPT}")


def _in_this_process(
    words: list[str], environment: dict[str, str], tracks: bool
) -> tuple[int, list[str]]:
    """DVC's exit status, and the models that failed."""
    with ExitStack() as stack:
        stack.callback(_set_environment, dict(os.environ))
        settings, eager, is_quiet = read_settings(), expects_work(), WIDTH in environment
        _set_environment(environment | ({DISPLAYED: "1"} if is_quiet else {}))
        stack.enter_context(redirect_stdout(sys.stderr))
        display = Display(stack, _stage_names(settings, tracks)) if is_quiet else None
        try:
            runner = _Runner(stack, settings, eager, tracks)  # before DVC, which no stage needs
        finally:
            if display:
                display.start()
        if not eager and _is_up_to_date():
            say(UP_TO_DATE)
            return 0, []
        from dvc.cli import main
        from dvc.stage import run
        from dvc.utils.serialize import _common, _yaml

        _drop_cut_records()
        if is_quiet:
            _only_warnings(stack)
        runner.by_shell = run._run
        for module, name, ours in (
            (run, "_run", runner),
            (_common, "_dump_data", _dump_whole),
            (_yaml, "_dump_data", _dump_whole),
            (_yaml, "parse_yaml", _remembering(_yaml.parse_yaml)),
            (_yaml, "_modify_data", LockWriter(_yaml._modify_data)),
        ):
            stack.callback(setattr, module, name, getattr(module, name))
            setattr(module, name, ours)
        try:
            status = main(words)
        except _Stop:
            status = 1
        if is_quiet and not status and not runner.has_run:
            say(UP_TO_DATE)
    return DVC_INTERRUPTED if runner.is_interrupted else status, runner.failed


def _stage_names(settings: Settings, tracks: bool) -> list[str]:
    """As DVC calls them, in its order."""
    trained = [f"train@{name}" for name in settings.models]
    last = [*(["refit@refit"] if settings.deploy.refit and tracks else []), "plot"]
    first = ["ingest", "preprocess", "split", "aim", *trained, "select", "evaluate"]
    return [*first, *last, *(["track"] if tracks else [])]


def _only_warnings(stack: ExitStack) -> None:
    """DVC's --quiet would drop its errors too."""
    stack.enter_context(redirect_stdout(io.StringIO()))
    for handler in logging.getLogger("dvc").handlers:
        stack.callback(handler.setLevel, handler.level)
        handler.setLevel(logging.WARNING)


def _set_environment(variables: dict[str, str]) -> None:
    for name in set(os.environ) - set(variables):
        del os.environ[name]
    os.environ.update(variables)


def _drop_dead_claims() -> None:
    """DVC can't read its list of claims if it is cut short, and trusts a reused process id."""
    claims = layout.SCRATCH / "rwlock"
    if not claims.exists():
        return
    with suppress(ValueError):
        claimed = json.loads(claims.read_bytes())
        holders = chain(claimed.get("write", {}).values(), *claimed.get("read", {}).values())
        if any(_is_dvc(holder["pid"]) for holder in holders):
            return
    claims.unlink()


def _drop_cut_records() -> None:
    """A stage fails for good while its folder in DVC's run cache is empty or has half a file."""
    from dvc.config import Config, ConfigError

    with suppress(ConfigError):  # `dvc repro` meets the fault too, and explains it
        runs = Path(Config(".dvc")["cache"].get("dir", ".dvc/cache"), "runs")
        for folder in runs.glob("*/*"):
            with suppress(OSError):  # as for every folder that holds a whole record
                for scratch in folder.glob(".*.tmp*"):
                    scratch.unlink()
                folder.rmdir()


def _is_dvc(process_id: int) -> bool:
    import psutil

    with suppress(psutil.Error):
        return "dvc" in " ".join(psutil.Process(process_id).cmdline())
    return False


def _is_up_to_date() -> bool:
    """`dvc status` says so in half the time of `dvc repro`."""
    from dvc.repo import Repo

    with suppress(Exception), Repo() as repo:  # `dvc repro` meets the fault too, and explains it
        return not repo.status()
    return False


class _Runner:
    def __init__(self, stack: ExitStack, settings: Settings, eager: bool, tracks: bool) -> None:
        self.settings, self.by_shell = settings, None
        self.has_run = self.is_interrupted = False
        self.failed: list[str] = []
        # In a clone, the stages run the clone's code, which may not be what is running here.
        installed = Path(__file__).parents[2]
        is_ours = not is_clone() or all(
            _code(Path(package)) == _code(installed / package) for package in ("etabli", "pipeline")
        )
        self.hosts = []
        if sys.platform == "linux" and is_ours:
            preloads = early_preloads(settings), late_preloads(settings, tracks)
            self.hosts = [stack.enter_context(StageHost(one, eager)) for one in preloads]

    def __call__(self, executable: str, command: str, /, **options: Any) -> None:
        from dvc.stage.exceptions import StageCmdFailedError

        match, self.has_run = STAGE.fullmatch(command), True
        if DISPLAYED in os.environ:
            tell_display(stage=options["env"]["DVC_STAGE"])
        if not (self.hosts and match and Path(options["cwd"]).samefile(".")):
            self.by_shell(executable, command, **options)  # type: ignore[misc]
            return
        arguments = match[3].split()
        wanted = needs(self.settings, match[2], arguments)
        self.hosts[-1].wake()
        host = self.hosts[match[2] in LATE_STAGES]
        status = host.run(StageCall(match[1], arguments, options["env"], wanted))
        if status < 0:
            say(f"Error: the stage was ended by signal {-status}, most often for lack of memory.")
        self.is_interrupted = status == INTERRUPTED
        if status == MODEL_FAILED or (status < 0 and arguments):  # the others can still be trained
            self.failed += arguments
            raise StageCmdFailedError(command, status)
        if status:
            raise _Stop


def _code(package: Path) -> dict[Path, bytes]:
    files = (file for file in package.rglob("*.*") if file.suffix in (".py", ".html", ".css"))
    return {file.relative_to(package): file.read_bytes() for file in files}


def _remembering(parse: Callable[..., Any]) -> Callable[..., Any]:
    """DVC parses params.yaml several times for each stage."""
    parsed = cache(parse)

    def parse_once(text: str, path: str, typ: str = "safe") -> Any:
        return deepcopy(parsed(text, path)) if typ == "safe" else parse(text, path, typ)

    return parse_once


def _dump_whole(path: str, data: Any, dumper: Any, fs: Any = None, **options: Any) -> None:
    text = io.StringIO()
    dumper(data, text, **options)
    write_text(Path(path), text.getvalue())


def keep_database_url(study: Path, url: str) -> None:
    """In DVC's own place for secrets, which git ignores."""
    from dvc.config import Config

    (study / ".dvc/config.local").touch(0o600)
    with Config(str(study / ".dvc")).edit("local") as config:
        config["db"][layout.SNAPSHOT.stem] = {"url": url}


def local_database_url(study: Path) -> str | None:
    from dvc.config import Config

    url: str | None = (
        Config(str(study / ".dvc")).get("db", {}).get(layout.SNAPSHOT.stem, {}).get("url")
    )
    return url


def restore_revision(
    commit: str, needed: Sequence[Path], optional: Sequence[Path], folder: Path
) -> None:
    """Copy what git, and DVC's cache or remote, have of the study at that commit."""
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException

    # At a revision, DVC starts from git's root, of which the study may be a folder.
    inside = "/" + quietly(["git", "rev-parse", "--show-prefix"], Path()).removesuffix("\n")
    try:
        files = DVCFileSystem(rev=commit, subrepos=True)
        for path in (*needed, *(one for one in optional if files.exists(inside + one.as_posix()))):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            files.get(inside + path.as_posix(), str(folder / path), recursive=True)
    except (OSError, DvcException):
        raise EtabliError(
            f"DVC has no trained models for this revision. It needs their {layout.LOCK} in the "
            "commit, and their files in its cache or remote (`dvc fetch --all-commits`)."
        ) from None
