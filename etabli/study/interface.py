"""The Python API: `etabli.init` and `etabli.Study`. Each command calls one of these methods.

The methods import what they need only when they are called, so that commands start quickly.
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

from etabli.core import dvc_lock, layout
from etabli.core.errors import EtabliError, WrongCallError, choices
from etabli.core.files import get_dotted, to_json_types, write_json
from etabli.core.phrases import format_interval
from etabli.core.quick_results import read_quick_board, require_full_run
from etabli.core.results import read_unredacted
from etabli.core.terminal import say
from etabli.study.child_process import call, owns_process
from etabli.study.figures import Figure, list_figures
from etabli.study.files.own_files import is_study, refuse_own_file
from etabli.study.files.params_edits import edit_params, to_yaml_types
from etabli.study.files.params_file import inline_yaml
from etabli.study.init.request import Request

if TYPE_CHECKING:
    import pandas as pd

    from etabli.prediction.predictor import Predictor, Question, RawRows

Place = str | PathLike[str]
Changes = Mapping[str, Any] | Sequence[str]  # a dict by dotted key, or "key=value" texts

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
    """Create a study from your data or from an example, as `etabli init` does.

    This reads and audits the data, copies it into the study, writes params.yaml, and sets up git
    and DVC. It does not train the study's models: call `run` on the result for that.

    Parameters
    ----------
    folder : str or path
        Where to create the study. It may exist, but must not hold a study already.
    data : DataFrame, path, glob, database URL, list or dict, optional
        The data to learn from. The tables in a list are stacked, unless there is a `query`. With a
        `query`, a dict of DataFrames gives each table its name. A DataFrame's dtypes decide the
        types of its columns. Leave this out if you give `example`, or `data.environment` in
        `settings`.
    target : str or list of str, optional
        The column or columns to predict.
    task : str, optional
        One of "classification", "regression", "forecasting", "clustering", "anomaly", "reduction",
        "rules", "generation" and "reinforcement". By default, it is inferred from the data and the
        target.
    test : DataFrame or path, optional
        A separate test set. By default, part of `data` is held out for the test.
    models : str or list of str, optional
        The kinds of model to train, from `etabli.kinds()`, or the import paths of estimators. By
        default, models are chosen to suit the task and the size of the data.
    settings : dict, optional
        Any settings of params.yaml, by dotted key, such as {"split.time": "date"}.
    example : str, optional
        The name of an example from `etabli.examples()`, to use instead of `data`.
    query : str, optional
        SQL that joins the tables of `data`, or that is run on the database if `data` is a URL.
    ci : {"github", "gitlab"}, optional
        Also write a workflow for this service, which runs `etabli check`.

    Returns
    -------
    Study
        The new study.

    Examples
    --------
    >>> import etabli
    >>> etabli.init("flowers", example="iris", models=["knn"], settings={"seed": 1}).folder.name
    'flowers'
    """
    names = [models] if isinstance(models, str) else models
    kinds = [kind.strip() for entry in names for kind in to_yaml_types("models", entry).split(",")]
    with TemporaryDirectory() as scratch:
        files, tests = _to_paths(data, "data", scratch), _to_paths(test, "test", scratch)
        if len(tests) > 1:
            raise EtabliError("test: several tables were given. Give one table as the test set.")
        request = Request([], _parse_target(target), task, ci=ci)
        request.test = Path(tests[0]) if tests else None
        if isinstance(settings, Mapping) and settings.get("data.edges") is not None:
            (edges,) = _to_paths(settings["data.edges"], "edges", scratch)
            settings = {**settings, "data.edges": edges}
        request.kinds, request.assignments = list(filter(None, kinds)), _to_assignments(settings)
        function = "etabli.study.init.arguments:init_study"
        call(Path(folder), function, files, query, example, request, from_here=True)
    return Study(folder)


def _parse_target(given: Any) -> str | list[str] | None:
    """Return the target argument as one column name, a list of several, or None."""
    import pandas as pd

    names = list(given) if isinstance(given, list | tuple | pd.Index) else [given]
    if invalid := [name for name in names if not isinstance(name, str | int | None)]:
        raise WrongCallError(f"target: give a column's name, not a {type(invalid[0]).__name__}.")
    texts = [str(name) for name in names if name is not None]
    return texts if len(texts) > 1 else next(iter(texts), None)


def _to_paths(data: Any, name: str, scratch: str) -> list[str]:
    """Return the paths of the given data, after writing any DataFrames to the folder `scratch`."""
    sources = data if isinstance(data, list | tuple) else [] if data is None else [data]
    if all(isinstance(source, str | PathLike) for source in sources):
        return list(map(fspath, sources))
    from etabli.study.frames import write_as_files

    return write_as_files(data, name, Path(scratch))


def _to_new_rows(rows: Any) -> Any:
    """Return a path as an absolute Path, another library's table as a DataFrame, or the rows."""
    if rows is None or isinstance(rows, str | PathLike):
        return rows if rows is None else Path(rows).absolute()
    from etabli.data.tables.arrow_tables import to_frame_or_path

    return to_frame_or_path(rows)


def _to_assignments(settings: Changes | None) -> list[str]:
    """Return settings as the "key=value" texts that `--set` takes."""
    if isinstance(settings, Mapping):
        return [
            f"{key}={inline_yaml(to_yaml_types(key, value))}" for key, value in settings.items()
        ]
    return list(settings or ())


class Study:
    """An existing study, with a method for each command and its results as DataFrames.

    No method changes the working directory or the environment. A problem that you can fix raises a
    `ValueError`, whose message says what is wrong. Reading results that are out of date gives a
    warning.

    Parameters
    ----------
    folder : str or path, default="."
        The study's folder, which holds params.yaml. To create a study, use `etabli.init`.

    Attributes
    ----------
    folder : Path
        The absolute path of the study's folder.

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
        """Return the study that contains a folder, as git finds the repository around one.

        Parameters
        ----------
        folder : str or path, default="."
            The folder to start from. Its parents are searched next.

        Returns
        -------
        Study
            The nearest study. If there is none, a `Study` of `folder` itself, which is not checked.
        """
        study, folder = cls.__new__(cls), Path(folder).resolve()
        study.folder = next(filter(is_study, (folder, *folder.parents)), folder)
        return study

    def set(self, settings: Mapping[str, Any]) -> Self:
        """Change settings in params.yaml, keeping its comments. Call `run` to apply them.

        If a key or a value is invalid, a `ValueError` is raised and nothing is changed. Column
        names and import paths are checked by the next run.

        Parameters
        ----------
        settings : dict
            The new values by dotted key, such as {"evaluate.threshold": "f1"}. A value of None
            restores the default.

        Returns
        -------
        Study
            This study, so that calls can be chained.
        """
        edit_params(self.folder, settings)
        return self

    def run(self, verbose: bool = False, *, name: str | None = None, quick: bool = False) -> Self:
        """Run the stages that are out of date, as `etabli run` does.

        If the run fails or is interrupted, the finished stages are kept for the next run.

        Parameters
        ----------
        verbose : bool, default=False
            Show DVC's own output instead of the progress display.
        name : str, optional
            A name for this result in the history.
        quick : bool, default=False
            Stop once the best model is chosen. There are then only validation scores, and no test
            score, figure or MLflow run. Such a result can predict, but can't be handed over.

        Returns
        -------
        Study
            This study, so that calls can be chained.
        """
        from etabli.study.history.results import check_name

        if name is not None:
            check_name(name)
        call(self.folder, "etabli.study.running.run:run_study", verbose, name, quick)
        return self

    def history(self, output: Place | None = None) -> pd.DataFrame:
        """List every result of the study, the oldest first, as `etabli history` does.

        Parameters
        ----------
        output : str or path, optional
            A file to write the list to as well (.json, .csv, .tsv, .xlsx, .parquet or .jsonl).

        Returns
        -------
        DataFrame
            Each result's `number`, `name`, `best` model, `metric` and `validation` score. Then what
            `changed` from the result `against` which it was compared, with the `difference`, its
            `interval` and the `verdict`. `test_looks` counts its looks at the test, and `current`
            marks the result that is in the folder.
        """
        import pandas as pd

        from etabli.data.tables.writers import export
        from etabli.study.history.restoring import list_results
        from etabli.study.history.results import LISTED

        file, entries = self._check_table_output(output), list_results(self.folder)
        table = pd.DataFrame(entries, columns=[*LISTED, "current"]).astype({"against": "Int64"})
        if isinstance(file, Path) and file.suffix.lower() == ".json":
            write_json(file, entries)
        elif isinstance(file, Path):
            export([table.assign(interval=table.interval.map(format_interval, "ignore"))], file)
        return table

    def restore(self, result: int | str) -> Self:
        """Bring back a result's settings, custom code, data and models, as `etabli restore` does.

        Nothing is trained. The result that it replaces stays in the history, and so do edits that
        were never run. Git's branch and index are not changed.

        Parameters
        ----------
        result : int or str
            The result's number or name in `history`.

        Returns
        -------
        Study
            This study, so that calls can be chained.
        """
        from etabli.study.history.wording import name_result

        entry = call(self.folder, "etabli.study.history.restoring:restore_result", result)
        is_quick = entry["best"] and not entry["is_tested"]
        say(
            f"Restored {name_result(entry)}."
            + " `etabli run` scores it on the test." * bool(is_quick)
        )
        return self

    def refresh(self) -> Self:
        """Query the study's database again and save a new snapshot, as `etabli refresh` does.

        The next `run` trains on the new snapshot.

        Returns
        -------
        Study
            This study, so that calls can be chained.

        Raises
        ------
        ValueError
            If the study was not created from a database.
        """
        call(self.folder, "etabli.study.running.refresh:refresh_snapshot")
        return self

    def check(self, tolerance: float = 1e-4) -> Self:
        """Check that the results reproduce and meet their criteria, as `etabli check` does.

        The study is rerun from scratch in a temporary copy, and is not changed itself.

        Parameters
        ----------
        tolerance : float, default=1e-4
            The largest allowed difference between a recorded number and its rerun. It is absolute
            for numbers up to 1, and relative for larger ones.

        Returns
        -------
        Study
            This study, so that calls can be chained.

        Raises
        ------
        ValueError
            If a result differs, the scores are unconfirmed, or the best model fails a criterion of
            `evaluate.require`. The `problems` attribute of the error then has a sentence for each.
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
        """Make a model the champion in MLflow's model registry, as `etabli promote` does.

        Predictions then come from the champion by default. If there is a champion already, the two
        models are compared first.

        Parameters
        ----------
        model : str, optional
            The name of the model to promote. By default, the best model.
        force : bool, default=False
            Replace the champion even if it is better, or if it predicts something else.
        if_better : bool, default=False
            Replace the champion only if the verdict of the comparison is "better".
        data : DataFrame or path, optional
            Rows, with their target, to compare the two models on. By default, the test rows.
        settings : dict, optional
            How to read a file whose format is ambiguous, such as {"data.decimal": ","}.

        Returns
        -------
        str
            A sentence with the registered version and the URI that loads it.

        Raises
        ------
        ValueError
            If the results are out of date or unconfirmed, or the model fails a criterion or the
            comparison. Also if the best model does not beat the baseline, unless `model` names it.
        """
        arguments = model, force, if_better, _to_new_rows(data), _to_assignments(settings)
        return str(call(self.folder, "etabli.study.service.publishing:promote_model", *arguments))

    def rollback(self) -> str:
        """Make the previous champion the champion again, as `etabli rollback` does.

        Each further call goes back one more promotion. The study's results are not changed.

        Returns
        -------
        str
            A sentence with the restored version and the URI that loads it.

        Raises
        ------
        ValueError
            If there is no champion, or no earlier one.
        """
        return str(call(self.folder, "etabli.study.service.publishing:restore_champion"))

    def compare(
        self,
        a: str | int | None = None,
        b: str | int | None = None,
        data: RawRows | None = None,
        output: Place | None = None,
        *,
        settings: Changes = (),
    ) -> dict[str, Any]:
        """Score two models on the same rows, as `etabli compare` does.

        Rows that either model was trained on are left out.

        Parameters
        ----------
        a, b : str or int, optional
            Each is a model's name, "best" or "champion". It can also be a name or number in the
            history, or a git revision, which stands for that result's best model.
            By default, `a` is the best model and `b` is the champion.
        data : DataFrame or path, optional
            The rows to score, with their target. By default, the test rows.
        output : str or path, optional
            A .json file to write the result to as well.
        settings : dict, optional
            How to read a file whose format is ambiguous, such as {"data.decimal": ","}.

        Returns
        -------
        dict
            The number of `rows`, the `metric`, the scores `a` and `b`, the confidence `interval` of
            a − b, any `notes`, and the `verdict` on `a`: "better", "worse" or "not
            distinguishable".
        """
        file, rows = self._check_output_file(output, ".json"), _to_new_rows(data)
        if file and isinstance(rows, Path) and file.resolve() == rows.resolve():
            raise EtabliError(f"-o {file} would replace the input. Choose another name.")
        function = "etabli.study.service.contenders:compare_named"
        sides = (None if side is None else str(side) for side in (a, b))
        comparison = to_json_types(
            call(self.folder, function, *sides, rows, _to_assignments(settings))
        )
        if file:
            write_json(file, comparison)
        return dict(comparison)

    def monitor(
        self,
        rows: RawRows,
        output: Place | None = None,
        *,
        model: str | None = None,
        settings: Changes = (),
    ) -> dict[str, Any]:
        """Check new rows for drift from the training rows, as `etabli monitor` does.

        This also writes an HTML page, and logs the findings to MLflow. Drift raises no error.

        Parameters
        ----------
        rows : DataFrame or path
            The new rows. If they include the target, the model is scored on them too. For a
            forecaster, they are the values that have arrived since the study's data ends.
        output : str or path, optional
            A .html file for the page, or a .json file for the result. Unless this is a .html file,
            the page goes to metrics/monitor/.
        model : str, optional
            A model's name, "best" or "champion". By default, the champion if the study has one, and
            otherwise the best model.
        settings : dict, optional
            How to read a file whose format is ambiguous, such as {"data.decimal": ","}.

        Returns
        -------
        dict
            The columns that have `drifted`, the `scores` if the rows have their target, the path of
            the `page`, and `alarm`, which is True if there is drift or a criterion fails.
        """
        from etabli.study.service.model_in_use import model_in_use

        file, chosen_model = (
            self._check_output_file(output, ".html", ".json"),
            model_in_use(self.folder, model),
        )
        arguments = chosen_model, _to_new_rows(rows), file, _to_assignments(settings)
        return dict(call(self.folder, "etabli.study.service.monitoring:monitor_study", *arguments))

    def export(self, output: Place, model: str | None = None) -> Path:
        """Write a model that predicts without the study, as `etabli export` does.

        Parameters
        ----------
        output : str or path
            A folder for the model and its code: a new or empty one, or an earlier export. If the
            name ends in .onnx, a single ONNX file is written instead.
        model : str, optional
            A model's name, "best" or "champion". By default, the champion if the study has one, and
            otherwise the best model.

        Returns
        -------
        Path
            The absolute path of the export.
        """
        from etabli.prediction.export.destination import export_model

        refuse_own_file(destination := Path(output).absolute(), self.folder)
        if destination.resolve().is_relative_to(self.folder / layout.RAW.parent):
            raise EtabliError(f"-o {destination} lies among the study's data. Choose another name.")
        exported = self.model(model)
        if not exported.stored.home:  # a champion was tested before it was promoted
            require_full_run(self.folder, "`etabli export`")
        say(export_model(exported, destination))
        return destination

    def serve(
        self,
        port: int = 8000,
        host: str = "127.0.0.1",
        *,
        model: str | None = None,
        strict: bool = False,
        request_log: Place | None = None,
        max_rows: int = 10_000,
        max_mb: float = 10,
    ) -> None:
        """Serve a model over HTTP until it is interrupted, as `etabli serve` does.

        Parameters
        ----------
        port : int, default=8000
            The port to listen on.
        host : str, default="127.0.0.1"
            The address to listen on. Any but loopback needs the environment variable ETABLI_TOKEN.
        model : str, optional
            A model's name, "best" or "champion". By default, the champion if the study has one, and
            otherwise the best model. The server then follows each promotion and rollback.
        strict : bool, default=False
            Refuse a row that would get a warning.
        request_log : str or path, optional
            A .jsonl file to append the answered rows to, which `monitor` can read.
        max_rows : int, default=10000
            The most rows in one request.
        max_mb : float, default=10
            The largest body of a request, in megabytes.
        """
        from etabli.prediction.serving.options import Options

        log = self._check_output_file(request_log, ".jsonl")
        options = Options(port, host, strict, log, max_rows, max_mb)
        call(self.folder, "etabli.study.service.serving:serve_model", model, options)

    def card(self, output: Place, model: str | None = None) -> Path:
        """Write a model card, as `etabli card` does. It holds no row of the data.

        It includes the study's card.md, in which you state the model's purpose, owner and limits.

        Parameters
        ----------
        output : str or path
            The file to write, whose name ends in .html or .md.
        model : str, optional
            A model's name, "best" or "champion". By default, the champion if the study has one, and
            otherwise the best model.

        Returns
        -------
        Path
            The absolute path of the card.
        """
        if not (file := self._check_output_file(output, ".html", ".md")):
            raise EtabliError("-o: give a file whose name ends in .html or .md.")
        call(self.folder, "etabli.study.service.cards:write_card", file, model)
        return file

    def ui(self, port: int = 5000) -> None:
        """Serve MLflow's web interface until it is interrupted, as `etabli ui` does.

        If the runs are on a tracking server, this only prints their address.

        Parameters
        ----------
        port : int, default=5000
            The port to listen on, at 127.0.0.1.
        """
        call(self.folder, "etabli.study.service.publishing:serve_runs", port)

    def model(self, name: str | None = None, refit: bool = True) -> Any:
        """Load one of the study's trained models, as `etabli.load` does.

        Parameters
        ----------
        name : str, optional
            A model's name, "best" or "champion". By default, the champion if the study has one, and
            otherwise the best model.
        refit : bool, default=True
            Whether to use the model that `deploy.refit` fitted on all rows, if there is one. If
            False, the model is returned as it was scored, and `name` defaults to the best model
            even if there is a champion.

        Returns
        -------
        Predictor, Forecaster, Generator or Agent
            The type depends on the task. Its main method is `predict`, `forecast`, `sample` or
            `act`, respectively.
        """
        from etabli.study.service.model_in_use import ModelInUse, model_in_use

        is_latest = not name and not refit
        return (
            ModelInUse(self.folder, None) if is_latest else model_in_use(self.folder, name)
        ).open(refit=refit)

    def _open(self, name: str | None, operation: str) -> Any:
        """Load a model, and raise EtabliError if it does not support this operation."""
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
        towards: Any = None,
        uncertain: int | None = None,
        edges: pd.DataFrame | Place | None = None,
        at: Any = None,
    ) -> pd.DataFrame | None:
        """Predict for new rows, as `etabli predict` does.

        Parameters
        ----------
        rows : DataFrame, path or dict
            The new rows, with the same raw columns as the training data. If the study has a
            `data.query` or `data.events`, this can also be a folder of new files, or a dict of
            DataFrames by table name.
        output : str or path, optional
            A file to write (.csv, .tsv, .xlsx, .parquet, .jsonl or .json), or "-" for CSV on
            standard output. By default, a DataFrame is returned instead.
        model : str, optional
            A model's name, "best" or "champion". By default, the champion if the study has one, and
            otherwise the best model.
        keep : list of str, optional
            Columns of `rows` to copy to the result.
        settings : dict, optional
            How to read a file whose format is ambiguous, such as {"data.decimal": ","}.
        interval : float, optional
            The coverage of a prediction interval, such as 0.9. This adds the columns `lower` and
            `upper` for regression, or `prediction_set` for classification.
        reasons : int, default=0
            For each row, also describe in words this many of the columns that contributed most to
            its prediction. A classifier's reasons all speak for the predicted class. This needs the
            `explain` extra.
        towards : str, optional
            The class that the reasons speak for, in place of the predicted one.
        uncertain : int, optional
            Return only this many unlabelled rows, which are the most worth labelling next. They
            come with their `line`, all their columns and their `uncertainty`. When you then add
            labels to the study's data, the next `run` keeps the test as it is.
        edges : DataFrame or path, optional
            If the rows are new nodes of a graph, their edges.
        at : str or datetime, optional
            With `data.events`, the cut-off: each entity is predicted from its events before this
            time. By default it is just after the last event.

        Returns
        -------
        DataFrame or None
            A row for each input row: `data.id` if it is set, the kept columns, `prediction`, and
            for classification `probability_<class>` for each class. If any row is doubtful, the
            column `warnings` says why. None if `output` is given.
        """
        file, predictor = (
            self._check_table_output(output),
            self._open(model, "predict").with_edges(edges).at(at),
        )
        ask = partial(predictor.answers, interval=interval, reasons=reasons, towards=towards)
        table = self._apply_to_rows(
            predictor, ask, "prediction", rows, file, keep, settings, uncertain
        )
        if uncertain:
            from etabli.study.running.labelling import expect_labels

            expect_labels(self.folder)
        return table

    def explain(
        self,
        rows: RawRows | Mapping[str, pd.DataFrame],
        output: Place | None = None,
        *,
        model: str | None = None,
        keep: Sequence[str] = (),
        settings: Changes = (),
        edges: pd.DataFrame | Place | None = None,
        at: Any = None,
    ) -> pd.DataFrame | None:
        """Split each row's prediction into SHAP values by column, as `etabli explain` does.

        This needs the `explain` extra.

        Parameters
        ----------
        rows : DataFrame, path or dict
            The new rows, with the same raw columns as the training data. If the study has a
            `data.query` or `data.events`, this can also be a folder of new files, or a dict of
            DataFrames by table name.
        output : str or path, optional
            A file to write (.csv, .tsv, .xlsx, .parquet, .jsonl or .json), or "-" for CSV on
            standard output. By default, a DataFrame is returned instead.
        model : str, optional
            A model's name, "best" or "champion". By default, the champion if the study has one, and
            otherwise the best model.
        keep : list of str, optional
            Columns of `rows` to copy to the result.
        settings : dict, optional
            How to read a file whose format is ambiguous, such as {"data.decimal": ","}.
        edges : DataFrame or path, optional
            If the rows are new nodes of a graph, their edges.
        at : str or datetime, optional
            With `data.events`, the cut-off: each entity is predicted from its events before this
            time. By default it is just after the last event.

        Returns
        -------
        DataFrame or None
            A row for each input row: `prediction`, `score`, `base`, and `contribution_<column>` for
            each column. The base and the contributions add up to the score. None if `output` is
            given.
        """
        file, predictor = (
            self._check_table_output(output),
            self._open(model, "predict").with_edges(edges).at(at),
        )
        ask = predictor.explanations
        return self._apply_to_rows(predictor, ask, "explanation", rows, file, keep, settings)

    def _check_table_output(self, output: Place | None) -> Path | str | None:
        """Check where a table is to go, and return its path, "-", or None for a DataFrame."""
        from etabli.data.tables.writers import check_format

        if file := self._check_output_file(output):
            check_format(file)
        return file or (None if output is None else STANDARD_OUTPUT)

    def _apply_to_rows(
        self,
        predictor: Predictor,
        ask: Question,
        noun: str,
        rows: RawRows | Mapping[str, pd.DataFrame],
        output: Place | None,
        keep: Sequence[str],
        settings: Changes,
        uncertain: int | None = None,
    ) -> pd.DataFrame | None:
        """Apply `ask` to the new rows, and write the result to `output`.

        Return the result as a DataFrame instead if `output` is None.
        """
        from etabli.prediction.batch import predict_file, predict_frame
        from etabli.prediction.pieces import make_read_options
        from etabli.settings.loader import read_leniently, validate_section
        from etabli.settings.sections import Compute

        if isinstance(rows, Mapping):
            with TemporaryDirectory() as folder:
                _to_paths(rows, "rows", folder)
                return self._apply_to_rows(
                    predictor, ask, noun, folder, output, keep, settings, uncertain
                )
        if owns_process():
            jobs = get_dotted(read_leniently(self.folder), "compute.jobs")
            predictor.jobs = validate_section(Compute, {"jobs": jobs}, "compute.").jobs
        new_rows, kept_columns = (
            _to_new_rows(rows),
            [keep] if isinstance(keep, str) else list(keep),
        )
        options = make_read_options(_to_assignments(settings), self.folder)
        if output is None:
            return predict_frame(predictor, new_rows, kept_columns, options, ask, uncertain)
        file = output if isinstance(output, Path) else None
        predict_file(predictor, new_rows, file, kept_columns, options, ask, noun, uncertain)
        return None

    def forecast(
        self,
        horizon: int | None = None,
        output: Place | None = None,
        *,
        future: RawRows | None = None,
        history: RawRows | None = None,
        interval: float = 0.8,
        quantiles: Sequence[float] | float | str | None = None,
        cumulative: bool = False,
        model: str | None = None,
        settings: Changes = (),
    ) -> pd.DataFrame | None:
        """Forecast each series from its last row, as `etabli forecast` does.

        Parameters
        ----------
        horizon : int, optional
            The number of steps to forecast. By default, `split.horizon`.
        output : str or path, optional
            A file to write (.csv, .tsv, .xlsx, .parquet, .jsonl or .json), or "-" for CSV on
            standard output. By default, a DataFrame is returned instead.
        future : DataFrame or path, optional
            The values of the covariates in `data.known` for those steps, with the time. By default,
            they come from the rows of the data that follow the last value of the target. A series
            that only this table has is forecast from similar ones.
        history : DataFrame or path, optional
            Newer rows to start from. Only the series in these rows are forecast.
        interval : float, default=0.8
            The coverage of the prediction interval from `lower` to `upper`.
        quantiles : list of float, optional
            The quantiles to add, such as [0.5, 0.95] for the columns `q0.5` and `q0.95`.
        cumulative : bool, default=False
            Whether each row is the total from the first step to that one.
        model : str, optional
            A model's name, "best" or "champion". By default, the champion if the study has one, and
            otherwise the best model.
        settings : dict, optional
            How to read a file whose format is ambiguous, such as {"data.decimal": ","}.

        Returns
        -------
        DataFrame or None
            A row for each series and step: the columns that identify the series, the time,
            `prediction`, `lower`, `upper`, any quantiles, and the `method` that made the forecast.
            None if `output` is given.
        """
        from etabli.prediction.batch import forecast_file
        from etabli.prediction.pieces import make_read_options
        from etabli.tasks.forecasting.outlook import Request

        file, predictor = self._check_table_output(output), self._open(model, "forecast")
        options = make_read_options(_to_assignments(settings), self.folder)
        arguments = (
            horizon,
            _to_new_rows(future),
            _to_new_rows(history),
            Request.of(interval, quantiles, cumulative),
            options,
        )
        if file is None:
            return predictor.forecast_table(*arguments)
        forecast_file(predictor, *arguments, file if isinstance(file, Path) else None)
        return None

    def recommend(
        self,
        users: Any = None,
        output: Place | None = None,
        *,
        history: RawRows | None = None,
        n: int = 10,
        model: str | None = None,
        settings: Changes = (),
    ) -> pd.DataFrame | None:
        """List the best items for each user, as `etabli recommend` does.

        Parameters
        ----------
        users : DataFrame, path or list, optional
            The users to make lists for. By default, those in `history`, or else all known users.
        output : str or path, optional
            A file to write (.csv, .tsv, .xlsx, .parquet, .jsonl or .json), or "-" for CSV on
            standard output. By default, a DataFrame is returned instead.
        history : DataFrame or path, optional
            Further interactions, of known or of new users. Nothing is trained on them.
        n : int, default=10
            The length of each list, up to 100.
        model : str, optional
            A model's name, "best" or "champion". By default, the champion if the study has one, and
            otherwise the best model.
        settings : dict, optional
            How to read a file whose format is ambiguous, such as {"data.decimal": ","}.

        Returns
        -------
        DataFrame or None
            The user, `rank`, the item, `score`, and the `method`, which is "popular" for a user
            with no history. None if `output` is given.
        """
        from etabli.prediction.pieces import make_read_options

        file, recommender = self._check_table_output(output), self._open(model, "recommend")
        options = make_read_options(_to_assignments(settings), self.folder)
        arguments = _to_new_rows(users), _to_new_rows(history), n, options
        if file is None:
            return recommender.make_lists(*arguments)
        recommender.write_lists(*arguments, file if isinstance(file, Path) else None)
        return None

    def sample(
        self, count: int, output: Place | None = None, *, model: str | None = None, seed: int = 0
    ) -> pd.DataFrame | None:
        """Draw synthetic rows or images from a generator, as `etabli sample` does.

        Parameters
        ----------
        count : int
            The number of rows or images to draw.
        output : str or path, optional
            A table to write, a new folder for images, or "-" for CSV on standard output. By
            default, a DataFrame is returned instead.
        model : str, optional
            A model's name, "best" or "champion". By default, the champion if the study has one, and
            otherwise the best model.
        seed : int, default=0
            The random seed. The same seed gives the same rows.

        Returns
        -------
        DataFrame or None
            The synthetic rows, with the columns of the training data. None if `output` is given.
        """
        file, generator = self._check_output_file(output), self._open(model, "sample")
        if output is None:
            return generator.sample(count, seed)
        generator.sample_to(count, file, seed)
        return None

    def _check_output_file(self, output: Place | None, *suffixes: str) -> Path | None:
        """Return the absolute path of an output file, or None if `output` is None or "-".

        Raise EtabliError if it is one of the study's own files, or has none of the given suffixes.
        """
        if output in (None, STANDARD_OUTPUT):
            return None
        refuse_own_file(file := Path(str(output)).absolute(), self.folder)
        if suffixes and file.suffix.lower() not in suffixes:
            raise EtabliError(f"can't write {file.name}. End its name in {' or '.join(suffixes)}.")
        return file

    @property
    def leaderboard(self) -> pd.DataFrame:
        """The scores as a DataFrame, with a row for each model, best first.

        The columns are `kind`, `validation_<metric>` and `test_<metric>`. A column `unconfirmed` is
        added while a finding of the audit puts the scores in doubt. With evaluate.require, the
        column `meets_criteria` says whether a model meets them on both validation and the test.
        After a quick run, there are only the validation scores.
        """
        from etabli.study.frames import leaderboard_frame

        return leaderboard_frame(self._read_result(layout.LEADERBOARD))

    @property
    def best(self) -> str:
        """The name of the best model, chosen on validation and never on the test rows."""
        return str(self._read_result(layout.LEADERBOARD)["best"])

    @property
    def findings(self) -> pd.DataFrame:
        """The problems that the audit found in the data, such as leakage, as a DataFrame.

        The columns are `kind`, `column` and `message`.
        """
        from etabli.study.frames import findings_frame

        return findings_frame(self._read_result(layout.AUDIT))

    @property
    def notes(self) -> list[str]:
        """The audit's notes on how the data was read, joined and filtered, as a list."""
        return list(self._read_result(layout.AUDIT)["notes"])

    def predictions(self, part: str = "test", model: str | None = None) -> pd.DataFrame:
        """Return the saved predictions that a model was scored on.

        Parameters
        ----------
        part : {"test", "validation"}, default="test"
            The predictions for the test rows, or the out-of-fold predictions for the training rows.
        model : str, optional
            A model's name. By default, the best model.

        Returns
        -------
        DataFrame
            Indexed by each row's line in the data: `data.id` if it is set, `actual`, and the
            columns that `predict` gives.
        """
        from etabli.study.frames import predictions_frame

        self._read_result(layout.LEADERBOARD)
        if part == "test":
            require_full_run(self.folder, "listing the test's predictions")
        return predictions_frame(self.folder, part, model)

    @property
    def figures(self) -> dict[str, Figure]:
        """The study's figures, in a dict by name, such as "roc" or "forest/confusion".

        A notebook shows each figure inline, and its `path` is the image file.
        """
        require_full_run(self.folder, "a figure")
        return list_figures(self.folder)

    def figure(self, name: str) -> Figure:
        """Return one figure by name.

        Parameters
        ----------
        name : str
            A key of `figures`. For a figure of the best model, the model's name can be left out:
            "confusion".

        Returns
        -------
        Figure
            An image that a notebook shows inline. Its `path` is the image file.
        """
        best, figures = self.best, self.figures
        if figure := figures.get(name) or figures.get(f"{best}/{name}"):
            return figure
        raise EtabliError(f"there is no figure {name!r}. {choices(name, figures)}")

    def _read_result(self, file: Path) -> Any:
        """Read the leaderboard or the audit, and warn if the results are out of date."""
        from etabli.prediction.staleness import describe_staleness

        is_quick = file == layout.LEADERBOARD and dvc_lock.is_untested(self.folder)
        if not (self.folder / (layout.SELECTION if is_quick else file)).is_file():
            raise EtabliError(f"{self.folder} has no results yet. Call `run()` on it first.")
        if (self.folder / layout.LOCK).exists() and (warning := describe_staleness(self.folder)):
            warnings.warn(warning, stacklevel=3)
        return read_quick_board(self.folder) if is_quick else read_unredacted(file, self.folder)

    def __repr__(self) -> str:
        return f"Study({str(self.folder)!r})"

    def _repr_html_(self) -> str:
        """Return the leaderboard as HTML, for a notebook to show."""
        title = f"<strong>{html.escape(self.folder.name)}</strong>"
        if not any(
            (self.folder / file).is_file() for file in (layout.LEADERBOARD, layout.SELECTION)
        ):
            return f"<p>{title} has no results yet.</p>"
        from etabli.study.frames import leaderboard_html

        return leaderboard_html(
            title, self._read_result(layout.LEADERBOARD), self._read_result(layout.AUDIT)
        )


def kinds() -> pd.DataFrame:
    """List the kinds of model that a study can train, as `etabli models` does.

    Returns
    -------
    DataFrame
        Indexed by `kind`: the `tasks` that it supports, a `summary`, and the `defaults` of its
        hyperparameters.
    """
    import pandas as pd

    from etabli.models.catalogue import CATALOGUE

    rows = [
        (name, list(kind.estimators), kind.summary, kind.defaults)
        for name, kind in CATALOGUE.items()
    ]
    return pd.DataFrame(rows, columns=["kind", "tasks", "summary", "defaults"]).set_index("kind")


def examples() -> dict[str, str]:
    """List the built-in examples, as `etabli examples` does.

    Returns
    -------
    dict
        A short description of each example, by the name that `etabli.init` takes as `example`.
    """
    from etabli.study.init.examples import EXAMPLES

    return {name: example.summary for name, example in EXAMPLES.items()}
