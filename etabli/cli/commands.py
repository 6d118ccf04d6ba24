"""The `etabli` command. Each command imports what it needs, so that the others start at once."""

import io
import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from etabli.cli.repeated_options import EachOptionOnce
from etabli.core.errors import EtabliError, choices
from etabli.core.garbage_collector import few_collections
from etabli.core.terminal import plain_failures, plain_warnings, printable, warn
from etabli.settings.loader import read_settings
from etabli.settings.task_names import TASKS
from etabli.study.examples import EXAMPLES
from etabli.study.own_files import is_study, refuse_own_file

if TYPE_CHECKING:
    from etabli.prediction.predictor import Predictor

app = typer.Typer(
    help="A workbench for machine-learning experiments, on DVC and MLflow.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

command = partial(app.command, cls=EachOptionOnce)

ModelOption = Annotated[str | None, typer.Option(metavar="NAME", help="Instead of the best model.")]


def _enter_study() -> None:
    """Like git, work from anywhere inside a study."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if is_study(folder):
            os.chdir(folder)
            return


def _warn_of_repeats(assignments: list[str]) -> None:
    """A script may mean a later one to overrule its defaults, so this is no error."""
    last = {one.partition("=")[0]: one for one in assignments}
    for one in assignments:
        if one != (later := last[one.partition("=")[0]]):
            warn(f"--set {later} takes the place of --set {one}.")


def _open_model(name: str | None, output: Path | None) -> "Predictor":
    from etabli.prediction.predictor import Predictor

    _enter_study()
    if output:
        refuse_own_file(output)
    with plain_warnings():
        return Predictor(Path(), name)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"etabli {version('etabli')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to make the study.")],
    data: Annotated[
        Path | None, typer.Option(help="A table, or images, sounds or signals.")
    ] = None,
    target: Annotated[str | None, typer.Option(metavar="COLUMN", help="What to predict.")] = None,
    task: Annotated[str | None, typer.Option(help=", ".join(TASKS))] = None,
    test: Annotated[Path | None, typer.Option(help="A separate test file.")] = None,
    models: Annotated[
        list[str] | None, typer.Option(metavar="KIND,…", help="See `etabli models`.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any setting, such as seed=1."),
    ] = None,
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help="See `etabli examples`.")
    ] = None,
) -> None:
    """Make a study of your data, or of an example."""
    has_environment = any(one.startswith("data.environment=") for one in assignments or [])
    if (data and example) or not (data or example or has_environment):
        raise typer.BadParameter(
            "give either --data PATH or --example NAME, or --set data.environment=ID."
        )
    if example and example not in EXAMPLES:
        raise typer.BadParameter(choices(example, EXAMPLES), param_hint="--example")
    if task and task not in TASKS:
        raise typer.BadParameter(choices(task, TASKS), param_hint="--task")
    if wrong := [one for one in assignments or [] if "=" not in one]:
        raise typer.BadParameter(f"write KEY=VALUE, not {wrong[0]!r}.", param_hint="--set")
    _warn_of_repeats(assignments or [])
    from etabli.study.creation import create_example, create_study
    from etabli.study.proposal import Request

    kinds = [kind.strip() for kind in ",".join(models or []).split(",") if kind.strip()]
    request = Request(data, target, task, test, kinds, assignments or [])
    if example:
        create_example(folder, EXAMPLES[example], request)
    else:
        create_study(folder, request)


@command()
def run() -> None:
    """Run the stages that are out of date, and print the leaderboard."""
    from etabli.cli.summary import print_leaderboard
    from etabli.study.run import run_study

    _enter_study()
    run_study()
    print_leaderboard()


@command()
def ui(port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Compare the runs in MLflow's interface."""
    from etabli.tracking.ui import serve

    _enter_study()
    serve(read_settings().tracking, port)


@command()
def predict(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="A table, an image or a sound, or a folder.")
    ],
    model: ModelOption = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Instead of CSV on standard output."),
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column to the output.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="For an ambiguous file: data.decimal=,"),
    ] = None,
) -> None:
    """Predict for each row of a file."""
    from etabli.data.tables.writers import check_format
    from etabli.prediction.batch import predict_file, read_options_for

    _warn_of_repeats(assignments or [])
    path, output = path.absolute(), output and output.absolute()
    if output:
        check_format(output)
    predictor = _open_model(model, output)
    predict_file(predictor, path, output, keep or [], read_options_for(assignments or []))


@command()
def sample(
    count: Annotated[int, typer.Argument(metavar="N", min=1, help="How many rows or images.")],
    model: ModelOption = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="A table, or a folder for images."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed draws the same rows.")] = 0,
) -> None:
    """Draw synthetic rows or images from a generator."""
    from etabli.prediction.samples import sample_to

    output = output and output.absolute()
    sample_to(_open_model(model, output), count, output, seed)


@command()
def check(
    tolerance: Annotated[
        float, typer.Option(min=0, help="Allowed difference; relative for figures above 1.")
    ] = 1e-4,
) -> None:
    """Rerun from nothing in a copy, compare with the recorded results, and test the criteria."""
    from etabli.study.check import check_study

    _enter_study()
    if problems := check_study(tolerance):
        print(printable("\n".join(problems)))
        raise EtabliError(f"the check failed (tolerance {tolerance:g}).")
    print(f"The results reproduce within {tolerance:g}, and no criterion fails.")


@command()
def promote(
    model: ModelOption = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace a champion that predicts something else.")
    ] = False,
) -> None:
    """Register the best model in MLflow's registry, unless it fails a criterion."""
    from etabli.study.run import require_up_to_date
    from etabli.tracking import model_registry

    _enter_study()
    settings = read_settings()
    require_up_to_date()
    print(model_registry.promote(settings, model, force))


@command()
def models() -> None:
    """List the kinds of model, with their tasks and defaults."""
    from etabli.cli.summary import print_catalogue

    print_catalogue()


@command()
def examples() -> None:
    """List the examples for `etabli init DIR --example NAME`."""
    width = max(map(len, EXAMPLES))
    for name, example in EXAMPLES.items():
        print(f"{name:<{width}}  {example.summary}")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with plain_failures(), few_collections():
        app()
