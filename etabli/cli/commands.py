"""The `etabli` command. Each command imports what it needs, so that the others start at once."""

import io
import os
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from etabli.cli import completions
from etabli.cli.repeated_options import EachOptionOnce
from etabli.core.errors import CheckError, WrongCallError
from etabli.core.garbage_collector import reduce_garbage_collection
from etabli.core.terminal import exit_on_error, plain_warnings, printable, warn
from etabli.prediction.serving.options import HELP, Options
from etabli.settings.declarations import TASKS
from etabli.study import interface
from etabli.study.child_process import in_this_process
from etabli.study.interface import STANDARD_OUTPUT, Study

app = typer.Typer(
    help="A workbench for machine-learning experiments, on DVC and MLflow.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

command = partial(app.command, cls=EachOptionOnce)

ModelOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="A model's name, best or champion. Default: the champion, or else the best.",
        autocompletion=completions.contenders,
    ),
]
RowsArgument = Annotated[Path, typer.Argument(metavar="PATH", help="A table of new rows.")]
AnswersOption = Annotated[
    Path | None,
    typer.Option(
        "-o",
        "--output",
        metavar="FILE",
        help="Write to this file, in place of CSV on standard output.",
    ),
]
KeepOption = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column to the output.")
]
AtOption = Annotated[
    str | None,
    typer.Option(
        metavar="DATE", help="For an event log, the cut-off. Default: after the last event."
    ),
]
EdgesOption = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH", help="The edges of new nodes, where the rows are nodes of a graph."
    ),
]
ReadingOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="A setting for reading an ambiguous file, such as data.sheet=May.",
    ),
]
DataOption = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="Compare on these labelled rows, in place of the test set."),
]


def _enter_study() -> Study:
    """Return the study that the working directory is in, and change to its top folder."""
    study = Study.around()
    os.chdir(study.folder)  # the library does not need it, but the user's own code may
    return study


def _make_absolute(path: Path | None) -> Path | None:
    """Make a path absolute. Call it before `_study` changes the working directory."""
    return path and path.absolute()


def _check_assignments(given: list[str] | None) -> list[str]:
    """Return the --set assignments, and warn of any that a later one overrules.

    This is not an error, since a script may mean to overrule its own defaults.
    """
    assignments = given or []
    last = {assignment.partition("=")[0]: assignment for assignment in assignments}
    for assignment in assignments:
        if assignment != (later := last[assignment.partition("=")[0]]):
            warn(f"--set {later} takes the place of --set {assignment}.")
    return assignments


def _print_version(wanted: bool) -> None:
    """Print the version and exit, if --version was given."""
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
            help="A table, a folder of images, sounds or graphs, or a database's URL. "
            "Repeat it for several tables.",
        ),
    ] = None,
    query: Annotated[
        str | None,
        typer.Option(
            metavar="SQL", help="The SQL that joins the tables, or that the database runs."
        ),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="What to predict. Repeat it for several."),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(
            help=f"One of {', '.join(TASKS)}. By default it is inferred from the target.",
            autocompletion=completions.tasks,
        ),
    ] = None,
    test: Annotated[Path | None, typer.Option(help="A separate test file.")] = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND,…",
            help="The kinds to train. `etabli models` lists them.",
            autocompletion=completions.kinds,
        ),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any setting, such as seed=1."),
    ] = None,
    example: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Start from an example. `etabli examples` lists them.",
            autocompletion=completions.examples,
        ),
    ] = None,
    ci: Annotated[
        str | None,
        typer.Option(metavar="SERVICE", help="Write a CI workflow for github or gitlab."),
    ] = None,
) -> None:
    """Make a study of your data, or of an example."""
    try:
        interface.init(
            folder,
            data,
            target,
            task=task,
            test=test,
            models=models or (),
            settings=_check_assignments(assignments),
            example=example,
            query=query,
            ci=ci,
        )
    except WrongCallError as error:
        raise typer.BadParameter(str(error)) from None


@command()
def run(
    verbose: Annotated[
        bool,
        typer.Option("--verbose", "-v", help="Show DVC's own output in place of the progress."),
    ] = False,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Name this result in the history.")
    ] = None,
    quick: Annotated[
        bool,
        typer.Option("--quick", help="Give validation scores only: no test, figure or logging."),
    ] = False,
) -> None:
    """Run the stages that are out of date, and print the leaderboard."""
    from etabli.cli.summary import print_leaderboard, print_quick_leaderboard

    study = _enter_study().run(verbose, name=name, quick=quick)
    (print_quick_leaderboard if quick else print_leaderboard)(study.folder)


@command()
def history(
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Also write it, as .json or a table."),
    ] = None,
) -> None:
    """List every result of the study, with what changed and whether that helped."""
    from etabli.cli.history import print_history

    output = _make_absolute(output)
    print_history(_enter_study().history(output))


@command()
def restore(
    result: Annotated[
        str, typer.Argument(metavar="NUMBER_OR_NAME", help="A result of `etabli history`.")
    ],
) -> None:
    """Bring back a result's settings, code, data and models, without training."""
    _enter_study().restore(result)


@command()
def refresh() -> None:
    """Query data.database again, and replace the study's snapshot of its rows."""
    _enter_study().refresh()


@command()
def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to serve on.")] = 5000,
) -> None:
    """Compare the runs in MLflow's interface."""
    _enter_study().ui(port)


@command()
def predict(
    path: Annotated[
        Path,
        typer.Argument(metavar="PATH", help="A table, an image, a sound, a graph, or a folder."),
    ],
    model: ModelOption = None,
    output: AnswersOption = None,
    keep: KeepOption = None,
    assignments: ReadingOption = None,
    interval: Annotated[
        float | None,
        typer.Option(
            metavar="LEVEL",
            help="Add a prediction interval, or a set of classes, at a level such as 0.9.",
        ),
    ] = None,
    reasons: Annotated[
        int,
        typer.Option(metavar="N", min=0, help="Add the N strongest reasons for each prediction."),
    ] = 0,
    towards: Annotated[
        str | None,
        typer.Option(
            metavar="CLASS", help="The class that the reasons speak for. Default: the predicted."
        ),
    ] = None,
    uncertain: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Only the N rows that are most worth labelling."),
    ] = None,
    edges: EdgesOption = None,
    at: AtOption = None,
) -> None:
    """Predict for each row of a file."""
    path, destination = path.absolute(), _make_absolute(output) or STANDARD_OUTPUT
    arguments: dict[str, Any] = {
        "model": model,
        "keep": keep or (),
        "settings": _check_assignments(assignments),
    }
    edges = _make_absolute(edges)
    with plain_warnings():
        _enter_study().predict(
            path,
            destination,
            interval=interval,
            reasons=reasons,
            towards=towards,
            uncertain=uncertain,
            edges=edges,
            at=at,
            **arguments,
        )


@command()
def explain(
    path: RowsArgument,
    model: ModelOption = None,
    output: AnswersOption = None,
    keep: KeepOption = None,
    assignments: ReadingOption = None,
    edges: EdgesOption = None,
    at: AtOption = None,
) -> None:
    """Split each row's prediction into a contribution from each column."""
    path, destination = path.absolute(), _make_absolute(output) or STANDARD_OUTPUT
    arguments: dict[str, Any] = {
        "model": model,
        "keep": keep or (),
        "settings": _check_assignments(assignments),
    }
    edges = _make_absolute(edges)
    with plain_warnings():
        _enter_study().explain(path, destination, edges=edges, at=at, **arguments)


@command()
def forecast(
    horizon: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="The periods to forecast. Default: split.horizon."),
    ] = None,
    future: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The future values of data.known, and any new series."),
    ] = None,
    history: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Newer rows to start from.")
    ] = None,
    interval: Annotated[
        float, typer.Option(metavar="LEVEL", help="The level of the prediction interval.")
    ] = 0.8,
    quantiles: Annotated[
        str | None, typer.Option(metavar="LEVELS", help="Add these quantiles, such as 0.5,0.95.")
    ] = None,
    cumulative: Annotated[
        bool,
        typer.Option("--cumulative", help="Forecast the total from the first period to each one."),
    ] = False,
    model: ModelOption = None,
    output: AnswersOption = None,
    assignments: ReadingOption = None,
) -> None:
    """Forecast the periods that follow the last row of each series."""
    destination = _make_absolute(output) or STANDARD_OUTPUT
    arguments: dict[str, Any] = {
        "future": _make_absolute(future),
        "history": _make_absolute(history),
    }
    arguments |= {"quantiles": quantiles, "cumulative": cumulative}
    arguments |= {"interval": interval, "model": model, "settings": _check_assignments(assignments)}
    with plain_warnings():
        _enter_study().forecast(horizon, destination, **arguments)


@command()
def recommend(
    users: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The users. Default: those of --history, or else all."),
    ] = None,
    history: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Further interactions, of known or of new users."),
    ] = None,
    n: Annotated[int, typer.Option("-n", metavar="N", min=1, help="The length of each list.")] = 10,
    model: ModelOption = None,
    output: AnswersOption = None,
    assignments: ReadingOption = None,
) -> None:
    """List the items that each user is the most likely to choose next."""
    users, history = _make_absolute(users), _make_absolute(history)
    destination, settings = (
        _make_absolute(output) or STANDARD_OUTPUT,
        _check_assignments(assignments),
    )
    with plain_warnings():
        _enter_study().recommend(
            users, destination, history=history, n=n, model=model, settings=settings
        )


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
    destination = output.absolute() if output else STANDARD_OUTPUT
    with plain_warnings():
        _enter_study().sample(count, destination, model=model, seed=seed)


@command()
def check(
    tolerance: Annotated[
        float,
        typer.Option(min=0, help="The difference allowed. It is relative for values above 1."),
    ] = 1e-4,
) -> None:
    """Rerun the study in a copy, and fail if its results differ or it misses a criterion."""
    try:
        _enter_study().check(tolerance)
    except CheckError as error:
        print(printable("\n".join(error.problems)))
        raise
    print(f"The results reproduce within {tolerance:g}, and no criterion fails.")


@command()
def promote(
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Promote this model in place of the best.",
            autocompletion=completions.models,
        ),
    ] = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force", help="Replace a champion that is better, or predicts something else."
        ),
    ] = False,
    if_better: Annotated[
        bool, typer.Option("--if-better", help="Refuse unless it is better than the champion.")
    ] = False,
    data: DataOption = None,
    assignments: ReadingOption = None,
) -> None:
    """Make the best model the champion in MLflow's model registry."""
    data, settings = _make_absolute(data), _check_assignments(assignments)
    print(_enter_study().promote(model, force, if_better=if_better, data=data, settings=settings))


@command()
def rollback() -> None:
    """Withdraw the champion, and make the one before it the champion again."""
    print(_enter_study().rollback())


@command()
def compare(
    a: Annotated[
        str | None,
        typer.Argument(
            help="A model's name, best, champion, a result of the history, or a git revision. "
            "Default: the best.",
            autocompletion=completions.contenders,
        ),
    ] = None,
    b: Annotated[
        str | None,
        typer.Argument(
            help="The model to compare A with. Default: champion.",
            autocompletion=completions.contenders,
        ),
    ] = None,
    data: DataOption = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="FILE", help="Also write the result to this .json file."
        ),
    ] = None,
    assignments: ReadingOption = None,
) -> None:
    """Score two models on the same rows, which neither learned from."""
    from etabli.core.phrases import describe_comparison

    data, output = _make_absolute(data), _make_absolute(output)
    comparison = _enter_study().compare(
        a, b, data, output, settings=_check_assignments(assignments)
    )
    print(printable("\n".join(describe_comparison(comparison))))


@command()
def monitor(
    path: RowsArgument,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="FILE", help="Write the result to this .html or .json file."
        ),
    ] = None,
    model: ModelOption = None,
    assignments: ReadingOption = None,
) -> None:
    """Check new rows for drift and for a fall in the score. Exits with 1 on an alarm."""
    from etabli.cli.summary import print_monitoring

    path, output = path.absolute(), _make_absolute(output)
    result = _enter_study().monitor(
        path, output, model=model, settings=_check_assignments(assignments)
    )
    print_monitoring(result)
    raise typer.Exit(int(result["alarm"]))


@command()
def export(
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="PATH", help="A folder, or a .onnx file.")
    ],
    model: ModelOption = None,
) -> None:
    """Write a model as a folder or an ONNX file that predicts without the study."""
    output = output.absolute()
    with plain_warnings():
        _enter_study().export(output, model)


@command()
def serve(
    port: Annotated[int, typer.Option(min=1, max=65535, help=HELP["port"])] = Options.port,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help=HELP["host"])] = Options.host,
    model: ModelOption = None,
    strict: Annotated[bool, typer.Option("--strict", help=HELP["strict"])] = False,
    request_log: Annotated[
        Path | None, typer.Option(metavar="FILE", help=HELP["request_log"])
    ] = None,
    max_rows: Annotated[int, typer.Option(metavar="N", help=HELP["max_rows"])] = Options.max_rows,
    max_mb: Annotated[float, typer.Option(metavar="MB", help=HELP["max_mb"])] = Options.max_mb,
) -> None:
    """Serve predictions over HTTP, and follow each promotion and rollback."""
    log = _make_absolute(request_log)
    _enter_study().serve(
        port, host, model=model, strict=strict, request_log=log, max_rows=max_rows, max_mb=max_mb
    )


@command()
def card(
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE", help="An .html or .md file.")
    ],
    model: ModelOption = None,
) -> None:
    """Write a model card: one printable document, with no row of the data."""
    output = output.absolute()
    _enter_study().card(output, model)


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
    """Run the command line, and print refusals as plain messages."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with exit_on_error(), reduce_garbage_collection(), in_this_process():
        app()
