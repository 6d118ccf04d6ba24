"""The `etabli` command. Each command imports what it needs, so that the others start at once."""

import io
import os
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from etabli.cli.repeated_options import EachOptionOnce
from etabli.core.errors import CheckError, WrongCallError
from etabli.core.garbage_collector import few_collections
from etabli.core.terminal import plain_failures, plain_warnings, printable, warn
from etabli.core.tracking_uri import without_password
from etabli.settings.task_names import TASKS
from etabli.study import interface
from etabli.study.child_process import in_this_process
from etabli.study.interface import STANDARD_OUTPUT, Study

app = typer.Typer(
    help="A workbench for machine-learning experiments, on DVC and MLflow.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

command = partial(app.command, cls=EachOptionOnce)

ModelOption = Annotated[str | None, typer.Option(metavar="NAME", help="Instead of the best model.")]


def _study() -> Study:
    """Like git, work from anywhere inside a study."""
    study = Study.around()
    os.chdir(study.folder)
    return study


def _warn_of_repeats(assignments: list[str]) -> None:
    """A script may mean a later one to overrule its defaults, so this is no error."""
    last = {one.partition("=")[0]: one for one in assignments}
    for one in assignments:
        if one != (later := last[one.partition("=")[0]]):
            warn(f"--set {later} takes the place of --set {one}.")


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
        list[str] | None,
        typer.Option(
            metavar="PATH",
            help="A table, or images, sounds or signals; several tables; or a database's URL.",
        ),
    ] = None,
    query: Annotated[
        str | None, typer.Option(metavar="SQL", help="Joins the tables, or asks the database.")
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
    ci: Annotated[
        str | None, typer.Option(metavar="SERVICE", help="Write a workflow for github or gitlab.")
    ] = None,
) -> None:
    """Make a study of your data, or of an example."""
    _warn_of_repeats(assignments or [])
    try:
        interface.init(
            folder,
            data,
            target,
            task=task,
            test=test,
            models=models or (),
            settings=assignments or (),
            example=example,
            query=query,
            ci=ci,
        )
    except WrongCallError as error:
        raise typer.BadParameter(without_password(str(error))) from None


@command()
def run() -> None:
    """Run the stages that are out of date, and print the leaderboard."""
    from etabli.cli.summary import print_leaderboard

    _study().run()
    print_leaderboard()


@command()
def refresh() -> None:
    """Take a new snapshot of the study's database."""
    _study().refresh()


@command()
def ui(port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Compare the runs in MLflow's interface."""
    _study().ui(port)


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
    _warn_of_repeats(assignments or [])
    path, place = path.absolute(), output.absolute() if output else STANDARD_OUTPUT
    with plain_warnings():
        _study().predict(path, place, model=model, keep=keep or (), settings=assignments or ())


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
    place = output.absolute() if output else STANDARD_OUTPUT
    with plain_warnings():
        _study().sample(count, place, model=model, seed=seed)


@command()
def check(
    tolerance: Annotated[
        float, typer.Option(min=0, help="Allowed difference; relative for figures above 1.")
    ] = 1e-4,
) -> None:
    """Rerun from nothing in a copy, compare with the recorded results, and test the criteria."""
    try:
        _study().check(tolerance)
    except CheckError as error:
        print(printable("\n".join(error.problems)))
        raise
    print(f"The results reproduce within {tolerance:g}, and no criterion fails.")


@command()
def promote(
    model: ModelOption = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace a champion that predicts something else.")
    ] = False,
) -> None:
    """Register the best model in MLflow's registry, unless it fails a criterion."""
    print(_study().promote(model, force))


@command()
def models() -> None:
    """List the kinds of model, with their tasks and defaults."""
    from etabli.cli.summary import print_catalogue

    print_catalogue()


@command()
def examples() -> None:
    """List the examples for `etabli init DIR --example NAME`."""
    summaries = interface.examples()
    for name, summary in summaries.items():
        print(f"{name:<{max(map(len, summaries))}}  {summary}")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with plain_failures(), few_collections(), in_this_process():
        app()
