"""Ways to make and run studies: quickly in this process, or through the real commands."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from etabli.core import layout
from etabli.core.results import read_unredacted
from etabli.models.catalogue import CATALOGUE, CHAIN, kinds_for
from etabli.settings.loader import assign, parse_yaml, read_settings
from etabli.settings.support import is_supported
from etabli.study.files.params_file import params_text
from etabli.study.init.examples import EXAMPLES
from etabli.study.init.proposal import propose
from etabli.study.init.request import Request
from pipeline.stages.aim import aim
from pipeline.stages.evaluate import evaluate
from pipeline.stages.ingest import ingest
from pipeline.stages.plot import plot
from pipeline.stages.preprocess import preprocess
from pipeline.stages.refit import refit
from pipeline.stages.select import select
from pipeline.stages.split import split
from pipeline.stages.train import train
from tests.warm_process import run_command

REPOSITORY = Path(__file__).parent.parent
PENGUINS = REPOSITORY / "data/raw/penguins.csv"
FIVE_FOLDS = "validation.folds=5"  # the default, in place of the two that keep a test quick
BIN = Path(sys.executable).parent
AUTHOR = {
    f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}


def public(name):
    if not os.environ.get("ETABLI_DATA"):
        pytest.skip("ETABLI_DATA does not name the folder of public data")
    return Path(os.environ["ETABLI_DATA"], name)


def table_kinds(task):
    return [kind for kind in kinds_for(task) if not CATALOGUE[kind].needs and kind != CHAIN]


def customers(rows=300, seed=0):
    """A small table with every usual kind of column, and a target that can be learnt."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "income": rng.normal(3000, 900, rows).round(2),
            "plan": rng.choice(["basic", "plus", "été"], rows),
            "region": rng.choice(["north", "south"], rows),
        }
    )
    score = (table.age - 50) / 12 + (table.income - 3000) / 900 + (table.plan == "plus")
    table["churn"] = np.where(score + rng.normal(0, 1, rows) > 1, "yes", "no")
    return table


def spending(rows=300, seed=0):
    table = customers(rows, seed).drop(columns="churn")
    noise = np.random.default_rng(seed + 1).normal(0, 2000, rows)
    return table.assign(spent=(200_000 + 900 * table.age + 20 * table.income + noise).round())


def wishes(rows=300, seed=0):
    """Three labels: a yes or no, a common 0 or 1, and one of three sizes."""
    table, rng = customers(rows, seed), np.random.default_rng(seed + 1)
    size = pd.cut(
        table.income + rng.normal(0, 300, rows), [-9e9, 2600, 3400, 9e9], labels=list("SML")
    )
    return table.assign(
        reads=(table.age + rng.normal(0, 8, rows) > 33).astype(int), size=size.astype(str)
    )


def tiny_sentence_encoder(folder):
    """With random weights, and a token for each letter."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = "abcdefghijklmnopqrstuvwxyz"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    BertTokenizer({token: number for number, token in enumerate(tokens)}).save_pretrained(folder)
    sizes = {"hidden_size": 4, "intermediate_size": 4, "max_position_embeddings": 256}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        config = BertConfig(vocab_size=57, num_hidden_layers=1, num_attention_heads=1, **sizes)
        BertModel(config).save_pretrained(folder)
    return folder


def visits(patients=300, times=3):
    """Near-copies of each patient, whose state was drawn by lot."""
    rng = np.random.default_rng(0)
    traits = np.repeat(rng.normal(size=(patients, 6)), times, axis=0)
    table = pd.DataFrame(traits + rng.normal(0, 0.05, traits.shape)).add_prefix("x")
    return table.assign(
        patient=np.repeat(np.arange(patients), times),
        state=np.repeat(rng.choice(["ill", "well"], patients), times),
    )


def quick_settings(task, **values):
    """Return the settings that make a study quick, without those that the task would refuse."""
    quick = {"evaluate.resamples": 200, "evaluate.learning_curve": "false"}
    quick |= {"validation.folds": 2} | values
    used = [key for key in quick if is_supported(key, task or "classification")]
    return ["compute.jobs=1", *(f"{key}={quick[key]}" for key in used)]


class Study:
    """A study whose stages run in this process, without DVC."""

    def __init__(
        self,
        folder,
        data,
        target=None,
        models="",
        settings=(),
        test=None,
        task=None,
        edges=None,
        acts=False,
    ):
        self.folder = Path(folder)
        (self.folder / "data/raw").mkdir(parents=True)
        files = data if isinstance(data, dict) else {} if data is None else {"rows.csv": data}
        data = [self._placed(one, name) for name, one in files.items()]
        test = self._placed(test, "test.csv")
        data = [file for file in data if file]
        kinds = [kind for kind in models.split(",") if kind]
        named = (one.removeprefix("task=") for one in settings if one.startswith("task="))
        settings = [*quick_settings(next(named, task) if data else "reinforcement"), *settings]
        # As for an example, `init` neither hashes the split nor mends a finding, unless it `acts`.
        edges = self._placed(edges, "edges.csv")
        request = Request(
            data, target, task, test, kinds, settings, is_example=not acts, edges=edges
        )
        params, self.explanation = propose(request, "test")
        (self.folder / "params.yaml").write_text(params_text(params), "utf-8")

    def _placed(self, data, name):
        if isinstance(data, pd.DataFrame):
            data.to_csv(self.folder / "data/raw" / name, index=False)
            return self.folder / "data/raw" / name
        if isinstance(data, str):
            (self.folder / "data/raw" / name).write_text(data, "utf-8")
            return self.folder / "data/raw" / name
        if data and data.is_dir():
            return Path(shutil.copytree(data, self.folder / "data/raw" / data.name))
        return data and Path(shutil.copy(data, self.folder / "data/raw"))

    def set(self, *assignments):
        set_params(self.folder, *assignments)
        return self

    def run(self, *stages):
        settings = read_settings(self.folder)
        for stage in stages or (ingest, preprocess, split, aim, train, select, evaluate):
            for names in [[name] for name in settings.models] if stage is train else [[]]:
                stage(settings, *names)
        return self

    def prepare(self):
        return self.run(ingest, preprocess, split)

    def rescore(self):
        return self.run(select, evaluate)

    def refit(self):
        return self.set("deploy.refit=true").run(refit)

    def draw(self):
        return self.run(plot)

    def logged(self):
        """Log to the study's own store, and give each model's run and a way to load its model."""
        import mlflow

        from pipeline.stages.track import track

        os.environ.pop("MLFLOW_TRACKING_URI", None)  # MLflow leaves the last store's there
        self.draw().run(track)
        self.client, runs = mlflow_runs(f"sqlite:///{self.folder}/mlflow.db", "test")
        self.loaded = lambda run: mlflow.pyfunc.load_model(run.data.tags["etabli.model"])
        return {run.info.run_name: run for run in runs}

    @property
    def settings(self):
        return read_settings(self.folder)

    def json(self, path):
        return json.loads((self.folder / path).read_bytes())

    @property
    def board(self):
        return read_unredacted(layout.LEADERBOARD, self.folder)

    @property
    def models(self):
        return self.board["models"]

    @property
    def best(self):
        return self.models[self.board["best"]]

    @property
    def audit(self):
        return read_unredacted(layout.AUDIT, self.folder)

    def findings(self, kind):
        return [one for one in self.audit["findings"] if one["kind"] == kind]

    def flagged(self, kind):
        return [one["column"] for one in self.findings(kind)]

    def rows(self, part):
        return pd.read_parquet(self.folder / f"data/split/{part}.parquet")


def example_study(folder, name, *settings):
    example = EXAMPLES[name]
    data, settings = example.written(folder), [*example.settings, *settings]
    return Study(
        folder / "study",
        data,
        models=example.kinds,
        settings=settings,
        edges=example.edges and folder / example.edges,
    )


def set_params(folder, *assignments):
    params = parse_yaml((folder / "params.yaml").read_bytes())
    for assignment in assignments:
        assign(params, assignment)
    (folder / "params.yaml").write_text(params_text(params), "utf-8")


def hashes(folder, pattern="*"):
    files = sorted(path for path in Path(folder).rglob(pattern) if path.is_file())
    return {str(f.relative_to(folder)): hashlib.md5(f.read_bytes()).hexdigest() for f in files}


def environment(activated=True, **extra):
    """As on a user's machine, where Python writes __pycache__ folders."""
    dropped = ("PYTHONDONTWRITEBYTECODE", "MLFLOW_TRACKING_URI", "PYTHONPATH")
    variables = {key: value for key, value in os.environ.items() if key not in dropped}
    others = [one for one in variables["PATH"].split(os.pathsep) if Path(one) != BIN]
    variables["PATH"] = os.pathsep.join([str(BIN)] * activated + others)
    variables["COLUMNS"] = "1000"  # so that no sentence is wrapped
    return variables | {"MLFLOW_DISABLE_TELEMETRY": "true", "DVC_NO_ANALYTICS": "1"} | extra


def command(*words, cwd, status=0, activated=True, **variables):
    """Run a real command, and give all that it printed."""
    done = subprocess.run(
        list(map(str, words)),
        cwd=cwd,
        env=environment(activated, **variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == status, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def cli(*words, cwd, status=0, **variables):
    """Run `etabli` without paying for its imports, and give all that it printed."""
    ended, printed = run_command(list(map(str, words)), cwd, environment(False, **variables))
    assert ended == status and "Traceback" not in printed, printed
    return printed


def fresh_cli(*words, **options):
    """Run `etabli` in a new interpreter, for a test of what happens as it starts."""
    return command(BIN / "etabli", *words, activated=False, **options)


def stages_run(output):
    """From DVC's own lines, or from those of the progress display."""
    found = re.findall(r"^(?:Running stage '(.*?)'|\[[\d/+]+\] ([^:\n]*))", output, re.MULTILINE)
    return [own or shown.replace(" ", "@") for own, shown in found]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(*words, cwd, port, path="/health", **variables):
    """Start a server on loopback, wait until it answers, and end it with its children."""
    log = Path(cwd, f"server-{port}.log")
    variables = environment(MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false", **variables)
    with log.open("wb") as output:
        server = subprocess.Popen(
            list(map(str, words)),
            cwd=cwd,
            env=variables,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        for _ in range(600):
            assert server.poll() is None, log.read_text()
            with contextlib.suppress(OSError):
                urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", timeout=5).close()
                break
            time.sleep(0.2)
        yield log
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def mlflow_runs(uri, experiment):
    import mlflow

    client = mlflow.MlflowClient(uri)
    return client, client.search_runs([client.get_experiment_by_name(experiment).experiment_id])


def stripes(count, seed=0, side=12):
    """Noisy grey pictures whose stripes, of any phase, run across, down, or not at all."""
    rng, labels = np.random.default_rng(seed), np.resize(["across", "down", "plain"], count)
    waves = np.sin(1.5 * np.arange(side) + rng.uniform(0, 6, (count, 1)))
    x = np.where((labels == "across")[:, None, None], waves[:, :, None], waves[:, None, :])
    x = x * (labels != "plain")[:, None, None] + rng.normal(0, 0.3, (count, side, side))
    return (128 + 70 * x).clip(0, 255).astype(np.uint8), labels
