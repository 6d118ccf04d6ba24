"""Running `dvc repro` inside this process, for the DVC versions that have been tested.

Stages are forked from host processes, and YAML files are parsed once and written atomically. This
replaces private functions of DVC.
"""

import io
import logging
import os
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack, chdir, redirect_stdout
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

from etabli.core.files import write_text
from etabli.core.terminal import DISPLAYED, INTERRUPTED, MODEL_FAILED, WIDTH, say, tell_display
from etabli.settings.loader import read_settings
from etabli.settings.sections import Settings
from etabli.study.dvc.display import Display
from etabli.study.dvc.preload import (
    LATE_STAGES,
    early_preloads,
    expects_work,
    late_preloads,
    modules_for_stage,
)
from etabli.study.dvc.repairs import clean_run_cache
from etabli.study.dvc.stage_host import StageCall, StageHost
from etabli.study.files.stage_definitions import describe_stage, is_clone

DVC_INTERRUPTED = 252
STAGE = re.compile(r"python (?:-P )?-m (pipeline\.stages\.(\w+))((?: [\w-]+)*)")
UP_TO_DATE = "Data and pipelines are up to date."


class _Stop(BaseException):
    """An exception that DVC does not catch, so the run ends before later stages fail alike."""


def run_in_process(
    study: Path, words: list[str], environment: dict[str, str], until: str | None
) -> tuple[int, list[str]]:
    """Run DVC with the arguments `words`, and return its exit status and the failed models.

    `until` names the last stage of the run, unless it has them all.
    """
    with ExitStack() as stack:
        stack.enter_context(chdir(study))  # DVC's `main` works in the current directory
        stack.callback(_set_environment, dict(os.environ))
        settings, is_quiet = read_settings(Path()), WIDTH in environment
        _set_environment(environment | ({DISPLAYED: "1"} if is_quiet else {}))
        stack.enter_context(redirect_stdout(sys.stderr))
        stages = _stage_names(settings, until)
        display = Display(stack, stages) if is_quiet else None
        try:
            # No stage needs DVC, so the hosts are forked before it is imported.
            runner = _Runner(stack, settings, stages)
        finally:
            if display:
                display.start()
        from dvc.cli import main
        from dvc.stage import run
        from dvc.utils.serialize import _common, _yaml

        clean_run_cache(Path())
        if is_quiet:
            _show_only_warnings(stack)
        runner.by_shell = run._run
        for module, name, replacement in (
            (run, "_run", runner),
            (_common, "_dump_data", _dump_atomically),
            (_yaml, "_dump_data", _dump_atomically),
            (_yaml, "parse_yaml", _cache_parser(_yaml.parse_yaml)),
        ):
            stack.callback(setattr, module, name, getattr(module, name))
            setattr(module, name, replacement)
        try:
            status = main(words)
        except _Stop:
            status = 1
        if is_quiet and not status and not runner.has_run:
            say(UP_TO_DATE)
    return DVC_INTERRUPTED if runner.is_interrupted else status, runner.failed


def _stage_names(settings: Settings, until: str | None) -> list[str]:
    """Return the names of the stages that a run goes through, as DVC names and orders them."""
    trained = [f"train@{name}" for name in settings.models]
    last = [*(["refit@refit"] if settings.deploy.refit and not until else []), "plot", "track"]
    first = ["ingest", "preprocess", "split", "aim", *trained, "select", "evaluate"]
    names = [*first, *last]
    return names[: names.index(until) + 1] if until in names else names


def _show_only_warnings(stack: ExitStack) -> None:
    """Hide DVC's output except warnings and errors, until `stack` is closed.

    DVC's own --quiet would hide its errors too.
    """
    stack.enter_context(redirect_stdout(io.StringIO()))
    for handler in logging.getLogger("dvc").handlers:
        stack.callback(handler.setLevel, handler.level)
        handler.setLevel(logging.WARNING)


def _set_environment(variables: dict[str, str]) -> None:
    """Replace the environment variables of this process with these."""
    for name in set(os.environ) - set(variables):
        del os.environ[name]
    os.environ.update(variables)


class _Runner:
    """A replacement for DVC's command runner, which forks Établi's stages from a host process.

    Any other command goes to DVC's own runner, `by_shell`.
    """

    def __init__(self, stack: ExitStack, settings: Settings, stages: list[str]) -> None:
        self.settings, self.by_shell = settings, None
        self.has_run = self.is_interrupted = False
        self.failed: list[str] = []
        # In a clone, the stages run the clone's code, which may not be what is running here.
        installed = Path(__file__).parents[3]
        is_same_code = not is_clone(Path()) or all(
            _read_sources(Path(package)) == _read_sources(installed / package)
            for package in ("etabli", "pipeline")
        )
        self.hosts = []
        if sys.platform == "linux" and is_same_code:
            preloads = early_preloads(settings), late_preloads(settings, stages)
            # The second host waits for the first stage, since DVC's own imports need a core.
            self.hosts = [
                stack.enter_context(StageHost(modules, eager))
                for modules, eager in zip(preloads, (expects_work(Path()), False), strict=True)
            ]

    def __call__(self, executable: str, command: str, /, **options: Any) -> None:
        from dvc.stage.exceptions import StageCmdFailedError

        match, self.has_run = STAGE.fullmatch(command), True
        if DISPLAYED in os.environ:
            tell_display(stage=options["env"]["DVC_STAGE"])
        elif match and (description := describe_stage(match[2])):
            say(f"{match[2]}: {description}")
        if not (self.hosts and match and Path(options["cwd"]).samefile(".")):
            self.by_shell(executable, command, **options)  # type: ignore[misc]
            return
        arguments = match[3].split()
        modules = modules_for_stage(self.settings, match[2], arguments)
        self.hosts[-1].wake()
        host = self.hosts[match[2] in LATE_STAGES]
        status = host.run(StageCall(match[1], arguments, options["env"], modules))
        if status < 0:
            say(
                f"Error: the stage was ended by signal {-status}, most often for lack of memory. "
                "Lower compute.jobs. For a large table, set data.streaming: true."
            )
        self.is_interrupted = status == INTERRUPTED
        if status == MODEL_FAILED or (
            status < 0 and arguments
        ):  # other models can still be trained
            self.failed += arguments
            raise StageCmdFailedError(command, status)
        if status:
            raise _Stop


def _read_sources(package: Path) -> dict[Path, bytes]:
    """Return the content of each source file of a package, by its relative path."""
    files = (file for file in package.rglob("*.*") if file.suffix in (".py", ".html", ".css"))
    return {file.relative_to(package): file.read_bytes() for file in files}


def _cache_parser(parse: Callable[..., Any]) -> Callable[..., Any]:
    """Add a cache to DVC's YAML parser, since DVC parses params.yaml several times per stage."""
    parsed = cache(parse)

    def parse_once(text: str, path: str, typ: str = "safe") -> Any:
        """Parse YAML as DVC does, returning a copy of the cached result where that is safe."""
        return deepcopy(parsed(text, path)) if typ == "safe" else parse(text, path, typ)

    return parse_once


def _dump_atomically(path: str, data: Any, dumper: Any, fs: Any = None, **options: Any) -> None:
    """Write a data file as DVC does, but atomically, so that an interrupt can't truncate it."""
    text = io.StringIO()
    dumper(data, text, **options)
    write_text(Path(path), text.getvalue())
