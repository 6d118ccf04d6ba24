"""`etabli.init` and `etabli.Study`. Each command is a thin caller of one of these methods.

They import what they need when they are called, so that the command starts at once.
"""

from __future__ import annotations

import html
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

from etabli.core import layout
from etabli.core.errors import EtabliError, WrongCallError, choices
from etabli.core.files import at_key, plain, write_json
from etabli.core.results import read_whole
from etabli.core.terminal import say
from etabli.study.child_process import call, owns_process
from etabli.study.figures import Figure, figures_of
from etabli.study.files.own_files import is_study, refuse_own_file
from etabli.study.files.params_edits import as_setting, edit_params
from etabli.study.files.params_file import flow
from etabli.study.init.request import Request

if TYPE_CHECKING:
    import pandas as pd

    from etabli.prediction.predictor import Predictor, Question, RawRows

Place = str | PathLike[str]
Changes = Mapping[str, Any] | Sequence[str]  # by dotted key, or as --set takes them

STANDARD_OUTPUT = "-"


def init(
    folder: Place,
    data: Any = None,
    target: str | Sequence[str] | None = None,
    *,
    task: str | None = None,
    test: Any = None,
    models: str | Sequence[str] = (),
    settings: Changes = (),
    example: str | None = None,
    query: str | None = None,
    ci: str | None = None,
) -> Study:
    """Make a study, as `etabli init` does.

    Parameters
    ----------
    folder : str or path
    data : DataFrame, path, glob or database URL
        Or a list of several, or a dict of DataFrames by the names that `query` gives them.
        A DataFrame's dtypes are believed.
    target : str or list of str, optional
    task : str, optional
        By default, inferred.
    test : DataFrame or path, optional
        Separate test rows.
    models : list of str, optional
        Kinds, or import paths.
    settings : dict, optional
        Any of params.yaml, by dotted key.
    example : str, optional
        In place of `data`.
    query : str, optional
        SQL that joins the data, or that the database answers.
    ci : {"github", "gitlab"}, optional

    Returns
    -------
    Study

    Examples
    --------
    >>> import etabli
    >>> etabli.init("flowers", example="iris", models=["knn"], settings={"seed": 1}).folder.name
    'flowers'
    """
    names = [models] if isinstance(models, str) else models
    kinds = [kind.strip() for one in names for kind in as_setting("models", one).split(",")]
    with TemporaryDirectory() as scratch:
        files, tests = _files(data, "data", scratch), _files(test, "test", scratch)
        if len(tests) > 1:
            raise EtabliError("test: give one table.")
        request = Request([], _target(target), task, ci=ci)
        request.test = Path(tests[0]) if tests else None
        if isinstance(settings, Mapping) and settings.get("data.edges") is not None:
            (edges,) = _files(settings["data.edges"], "edges", scratch)
            settings = {**settings, "data.edges": edges}
        request.kinds, request.assignments = list(filter(None, kinds)), _assignments(settings)
        function = "etabli.study.init.arguments:init_study"
        call(Path(folder), function, files, query, example, request, from_here=True)
    return Study(folder)


def _target(given: Any) -> str | list[str] | None:
    import pandas as pd

    names = list(given) if isinstance(given, list | tuple | pd.Index) else [given]
    for name in (name for name in names if not isinstance(name, str | int | None)):
        raise WrongCallError(f"target: give a column's name, not a {type(name).__name__}.")
    texts = [str(name) for name in names if name is not None]
    return texts if len(texts) > 1 else next(iter(texts), None)


def _files(data: Any, name: str, scratch: str) -> list[str]:
    given = data if isinstance(data, list | tuple) else [] if data is None else [data]
    if all(isinstance(one, str | PathLike) for one in given):
        return list(map(fspath, given))
    from etabli.study.frames import as_files

    return as_files(data, name, Path(scratch))


def _new_rows(rows: Any) -> Any:
    return Path(rows).absolute() if isinstance(rows, str | PathLike) else rows


def _assignments(settings: Changes | None) -> list[str]:
    if isinstance(settings, Mapping):
        return [f"{key}={flow(as_setting(key, value))}" for key, value in settings.items()]
    return list(settings or ())


class Study:
    """A study's folder, with a method for each command and its results as DataFrames.

    No method changes the working directory or the environment. A refusal is a `ValueError`.

    Parameters
    ----------
    folder : str or path

    Examples
    --------
    >>> study = Study("iris")
    >>> study.leaderboard.kind[study.best]
    'logistic_regression'
    >>> list(study.predictions("test"))[:3]
    ['actual', 'prediction', 'probability_setosa']
    """

    def __init__(self, folder: Place = ".") -> None:
        self.folder = Path(folder).resolve()
        if not (self.folder / layout.PARAMS).is_file():
            raise EtabliError(
                f"there is no {layout.PARAMS} in {self.folder}. Make a study with etabli.init."
            )

    @classmethod
    def around(cls, folder: Place = ".") -> Self:
        """The study that this folder lies in, as git finds its repository; or else the folder."""
        study, folder = cls.__new__(cls), Path(folder).resolve()
        study.folder = next(filter(is_study, (folder, *folder.parents)), folder)
        return study

    def set(self, settings: Mapping[str, Any]) -> Self:
        """Edit params.yaml by dotted keys, and keep its comments. None restores a default."""
        edit_params(self.folder, settings)
        return self

    def run(self, verbose: bool = False) -> Self:
        """Run the stages that are out of date. After an interrupt, the finished ones are kept.

        `verbose` shows DVC's own lines, in place of the progress.
        """
        call(self.folder, "etabli.study.running.run:run_study", verbose)
        return self

    def refresh(self) -> Self:
        """Take a new snapshot of the study's database."""
        call(self.folder, "etabli.study.running.refresh:refresh_snapshot")
        return self

    def check(self, tolerance: float = 1e-4) -> Self:
        """Rerun from nothing in a copy. If that differs or a criterion fails, raise an error.

        Its `problems` have a sentence for each.
        """
        call(self.folder, "etabli.study.running.check:check_study", tolerance)
        return self

    def promote(
        self,
        model: str | None = None,
        force: bool = False,
        *,
        if_better: bool = False,
        data: RawRows | None = None,
        settings: Changes = (),
    ) -> str:
        """Register the best model in MLflow's registry, and say how to load it.

        It is first compared with the champion, on `data` if that is given, and refused if it is
        worse, unless `force` is set. `if_better` refuses any verdict but "better".
        """
        arguments = model, force, if_better, _new_rows(data), _assignments(settings)
        return str(call(self.folder, "etabli.study.service.publishing:promote_model", *arguments))

    def rollback(self) -> str:
        """Withdraw the champion, and make the one before it the champion again."""
        return str(call(self.folder, "etabli.study.service.publishing:restore_champion"))

    def compare(
        self,
        a: str | None = None,
        b: str | None = None,
        data: RawRows | None = None,
        output: Place | None = None,
        *,
        settings: Changes = (),
    ) -> dict[str, Any]:
        """Score two models on the same rows, which neither learned from.

        Parameters
        ----------
        a, b : str, optional
            A model's name, "champion", or a git revision. By default, the best and the champion.
        data : DataFrame or path, optional
            Rows with their target. By default, the test rows.
        output : str or path, optional
            A .json file.
        settings : dict, optional
            For an ambiguous file.

        Returns
        -------
        dict
            `rows`, `metric`, the scores `a` and `b`, the `interval` of a − b, and the `verdict`.
        """
        file, rows = self._output_file(output, ".json"), _new_rows(data)
        if file and isinstance(rows, Path) and file.resolve() == rows.resolve():
            raise EtabliError(f"-o {file} would replace the input. Choose another name.")
        function = "etabli.study.service.contenders:compare_named"
        found = plain(call(self.folder, function, a, b, rows, _assignments(settings)))
        if file:
            write_json(file, found)
        return dict(found)

    def monitor(
        self,
        rows: RawRows,
        output: Place | None = None,
        *,
        model: str | None = None,
        settings: Changes = (),
    ) -> dict[str, Any]:
        """Hold new rows against the training rows, write a page, and log to MLflow.

        Parameters
        ----------
        rows : DataFrame or path
        output : str or path, optional
            A .html or a .json file.
        model : str, optional
        settings : dict, optional
            For an ambiguous file.

        Returns
        -------
        dict
            The columns that have `drifted`, the `scores` if the rows have their target, and
            `alarm`, which is True where the command exits with 1.
        """
        from etabli.study.service.model_in_use import model_in_use

        file, used = self._output_file(output, ".html", ".json"), model_in_use(self.folder, model)
        arguments = used, _new_rows(rows), file, _assignments(settings)
        return dict(call(self.folder, "etabli.study.service.monitoring:monitor_study", *arguments))

    def export(self, output: Place, model: str | None = None) -> Path:
        """Write a folder that predicts on its own or, if the name ends in .onnx, one ONNX file."""
        from etabli.prediction.export.destination import export_model

        refuse_own_file(place := Path(output).absolute(), self.folder)
        if place.resolve().is_relative_to(self.folder / layout.RAW.parent):
            raise EtabliError(f"-o {place} lies among the study's data. Choose another name.")
        say(export_model(self.model(model), place))
        return place

    def ui(self, port: int = 5000) -> None:
        """Serve MLflow's interface, until it is interrupted."""
        call(self.folder, "etabli.study.service.publishing:serve_runs", port)

    def model(self, name: str | None = None, refit: bool = True) -> Any:
        """Open a model as `etabli.load` does. Without `refit`, give the latest as it was scored."""
        from etabli.study.service.model_in_use import ModelInUse, model_in_use

        is_latest = not name and not refit
        return (
            ModelInUse(self.folder, None) if is_latest else model_in_use(self.folder, name)
        ).open(refit=refit)

    def _open(self, name: str | None, operation: str) -> Any:
        from etabli.study.service.model_in_use import model_in_use

        return model_in_use(self.folder, name).open(operation)

    def predict(
        self,
        rows: RawRows | Mapping[str, pd.DataFrame],
        output: Place | None = None,
        *,
        model: str | None = None,
        keep: Sequence[str] = (),
        settings: Changes = (),
        interval: float | None = None,
        reasons: int = 0,
        edges: pd.DataFrame | Place | None = None,
    ) -> pd.DataFrame | None:
        """Answer new rows, as `etabli predict` does.

        Parameters
        ----------
        rows : DataFrame or path
            With `data.query`, also a folder of new files, or a dict of DataFrames.
        output : str or path, optional
            A file to write, or "-" for standard output.
        model : str, optional
        keep : list of str, optional
            Columns to copy beside the answers.
        settings : dict, optional
            For an ambiguous file, such as {"data.decimal": ","}.
        interval : float, optional
            Such as 0.9. Adds `lower` and `upper`, or for classes `prediction_set`.
        reasons : int, default=0
            Adds so many of the columns that moved each row most, in words.
        edges : DataFrame or path, optional
            Those of a network's new nodes.

        Returns
        -------
        DataFrame, unless there is an `output`
        """
        file, predictor = self._table_file(output), self._open(model, "predict").with_edges(edges)
        ask = partial(predictor.answers, interval=interval, reasons=reasons)
        return self._answer(predictor, ask, "prediction", rows, file, keep, settings)

    def explain(
        self,
        rows: RawRows | Mapping[str, pd.DataFrame],
        output: Place | None = None,
        *,
        model: str | None = None,
        keep: Sequence[str] = (),
        settings: Changes = (),
        edges: pd.DataFrame | Place | None = None,
    ) -> pd.DataFrame | None:
        """Share each row's answer out among the columns. The arguments are those of `predict`.

        Returns
        -------
        DataFrame, unless there is an `output`
            `prediction`, `score`, `base`, and `contribution_<column>` for each column.
        """
        file, predictor = self._table_file(output), self._open(model, "predict").with_edges(edges)
        ask = predictor.explanations
        return self._answer(predictor, ask, "explanation", rows, file, keep, settings)

    def _table_file(self, output: Place | None) -> Path | str | None:
        from etabli.data.tables.writers import check_format

        if file := self._output_file(output):
            check_format(file)
        return file or (None if output is None else STANDARD_OUTPUT)

    def _answer(
        self,
        predictor: Predictor,
        ask: Question,
        noun: str,
        rows: RawRows | Mapping[str, pd.DataFrame],
        output: Place | None,
        keep: Sequence[str],
        settings: Changes,
    ) -> pd.DataFrame | None:
        from etabli.prediction.batch import predict_file, predict_frame
        from etabli.prediction.pieces import read_options_for
        from etabli.settings.loader import read_leniently, validated
        from etabli.settings.sections import Compute

        if isinstance(rows, Mapping):
            with TemporaryDirectory() as folder:
                _files(rows, "rows", folder)
                return self._answer(predictor, ask, noun, folder, output, keep, settings)
        if owns_process():
            jobs = at_key(read_leniently(self.folder), "compute.jobs")
            predictor.jobs = validated(Compute, {"jobs": jobs}, "compute.").jobs
        new, kept = _new_rows(rows), [keep] if isinstance(keep, str) else list(keep)
        options = read_options_for(_assignments(settings), self.folder)
        if output is None:
            return predict_frame(predictor, new, kept, options, ask)
        file = output if isinstance(output, Path) else None
        predict_file(predictor, new, file, kept, options, ask, noun)
        return None

    def forecast(
        self,
        horizon: int | None = None,
        output: Place | None = None,
        *,
        future: RawRows | None = None,
        history: RawRows | None = None,
        interval: float = 0.8,
        model: str | None = None,
        settings: Changes = (),
    ) -> pd.DataFrame | None:
        """Continue each series from its last row, as `etabli forecast` does.

        Parameters
        ----------
        horizon : int, optional
            By default, `split.horizon`.
        output : str or path, optional
            A file to write, or "-" for standard output.
        future : DataFrame or path, optional
            The columns of `data.known`, for those steps.
        history : DataFrame or path, optional
            Newer rows to start from.
        interval : float, default=0.8
        model : str, optional
        settings : dict, optional
            For an ambiguous file.

        Returns
        -------
        DataFrame, unless there is an `output`
            The series' columns, the time, `prediction`, `lower` and `upper`.
        """
        from etabli.prediction.batch import forecast_file
        from etabli.prediction.pieces import read_options_for

        file, predictor = self._table_file(output), self._open(model, "forecast")
        options = read_options_for(_assignments(settings), self.folder)
        asked = horizon, _new_rows(future), _new_rows(history), interval, options
        if file is None:
            return predictor.forecast_table(*asked)
        forecast_file(predictor, *asked, file if isinstance(file, Path) else None)
        return None

    def sample(
        self, count: int, output: Place | None = None, *, model: str | None = None, seed: int = 0
    ) -> pd.DataFrame | None:
        """Draw synthetic rows, as `etabli sample` does.

        Returns
        -------
        DataFrame, unless there is an `output`
        """
        file, generator = self._output_file(output), self._open(model, "sample")
        if output is None:
            return generator.sample(count, seed)
        generator.sample_to(count, file, seed)
        return None

    def _output_file(self, output: Place | None, *suffixes: str) -> Path | None:
        if output in (None, STANDARD_OUTPUT):
            return None
        refuse_own_file(file := Path(str(output)).absolute(), self.folder)
        if suffixes and file.suffix.lower() not in suffixes:
            raise EtabliError(f"can't write {file.name}. End its name in {' or '.join(suffixes)}.")
        return file

    @property
    def leaderboard(self) -> pd.DataFrame:
        """By model, in rank order: `kind`, `validation_<metric>` and `test_<metric>`."""
        from etabli.study.frames import leaderboard_frame

        return leaderboard_frame(self._result(layout.LEADERBOARD))

    @property
    def best(self) -> str:
        return str(self._result(layout.LEADERBOARD)["best"])

    @property
    def findings(self) -> pd.DataFrame:
        """The audit's: `kind`, `column` and `message`."""
        from etabli.study.frames import findings_frame

        return findings_frame(self._result(layout.AUDIT))

    @property
    def notes(self) -> list[str]:
        """What the audit says of how the data was read, joined and filtered."""
        return list(self._result(layout.AUDIT)["notes"])

    def predictions(self, part: str = "test", model: str | None = None) -> pd.DataFrame:
        """What was scored: the "test" rows, or those of "validation", each out of its fold.

        By each row's line: its `data.id`, `actual`, and the columns of `predict`.
        """
        from etabli.study.frames import predictions_frame

        self._result(layout.LEADERBOARD)
        return predictions_frame(self.folder, part, model)

    @property
    def figures(self) -> dict[str, Figure]:
        """By name, such as "roc" or "forest/confusion"."""
        return figures_of(self.folder)

    def figure(self, name: str) -> Figure:
        """One of `figures`. A model's own, such as "confusion", is the best model's."""
        best, figures = self.best, self.figures
        if found := figures.get(name) or figures.get(f"{best}/{name}"):
            return found
        raise EtabliError(f"there is no figure {name!r}. {choices(name, figures)}")

    def _result(self, file: Path) -> Any:
        from etabli.prediction.staleness import staleness

        if not (self.folder / file).is_file():
            raise EtabliError(f"{self.folder} has no results yet. Run it first.")
        if (self.folder / layout.LOCK).exists() and (warning := staleness(self.folder)):
            warnings.warn(warning, stacklevel=3)
        return read_whole(file, self.folder)

    def __repr__(self) -> str:
        return f"Study({str(self.folder)!r})"

    def _repr_html_(self) -> str:
        title = f"<strong>{html.escape(self.folder.name)}</strong>"
        if not (self.folder / layout.LEADERBOARD).is_file():
            return f"<p>{title} has no results yet.</p>"
        from etabli.study.frames import leaderboard_html

        return leaderboard_html(title, self._result(layout.LEADERBOARD), self._result(layout.AUDIT))


def kinds() -> pd.DataFrame:
    """The kinds of model, as `etabli models` lists them."""
    import pandas as pd

    from etabli.models.catalogue import CATALOGUE

    rows = [
        (name, list(one.estimators), one.summary, one.defaults) for name, one in CATALOGUE.items()
    ]
    return pd.DataFrame(rows, columns=["kind", "tasks", "summary", "defaults"]).set_index("kind")


def examples() -> dict[str, str]:
    """What `example=` takes, and what each is about."""
    from etabli.study.init.examples import EXAMPLES

    return {name: example.summary for name, example in EXAMPLES.items()}
