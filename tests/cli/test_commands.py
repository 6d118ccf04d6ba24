import shutil
import sys
import sysconfig
import tomllib
import venv

import pandas as pd
import pytest
from packaging.requirements import Requirement

from etabli.core.finding_kinds import BLOCKING
from etabli.models.catalogue import CATALOGUE
from etabli.study.init.examples import EXAMPLES
from tests.support import (
    PENGUINS,
    REPOSITORY,
    cli,
    command,
    customers,
    example_study,
    hashes,
    spending,
)


def test_the_listings(tmp_path):
    assert set(CATALOGUE) <= set(cli("models", cwd=tmp_path).split())
    assert set(EXAMPLES) <= set(cli("examples", cwd=tmp_path).split())


def test_the_command_starts_without_a_numerical_library(tmp_path):
    heavy = {"numpy", "pandas", "mlflow", "dvc"}
    code = f"import sys, etabli.cli.commands; print(*{heavy} & set(sys.modules))"
    assert command(sys.executable, "-c", code, cwd=tmp_path).strip() == ""


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["init", "new"], 2, "either --data"),
        (["init", "new", "--example", "irs"], 2, "Did you mean 'iris'"),
        (["init", "new", "--data", "nowhere.csv"], 1, "no file nowhere.csv"),
        (["init", "new", "--data", PENGUINS], 1, "The columns are: species, island"),
        (["init", "new", "--data", PENGUINS, "--target", "sexe"], 1, "Did you mean 'sex'"),
        (["init", "new", "--example", "penguins", "--models", "forest"], 1, "'random_forest'"),
        (["init", "new", "--data", PENGUINS, "--data", PENGUINS], 2, "is given twice"),
        (["init", "new", "--data", "sqlite:///a.db"], 2, "needs --query"),
        (["init", "new", "--example", "iris", "--ci", "githup"], 2, "Did you mean 'github'"),
        (["init", "new", "--data", PENGUINS, "--task=anomaly", "--task", "rules"], 2, "2 times"),
        (["predict", "a.csv", "-o", "b.csv", "--output", "c.csv"], 2, "--output is given 2 times"),
        (["init", "new", "--data", "a", "--set=seed=1", "--set=seed=2"], 1, "takes the place of"),
        (["init", "new", "--example=iris", "--models=oak", "--models=knn"], 1, "'oak' is not"),
        (["predict", "rows.csv", "-o", "models/selection.json"], 1, "the study's own files"),
        (["run"], 1, "no params.yaml"),
        (["predict", "rows.csv"], 1, "no trained model"),
        (["predict", "rows.csv", "-o", "out.pdf"], 1, ".csv, .tsv, .xlsx"),
    ],
)
def test_mistakes_are_explained_and_leave_nothing(tmp_path, words, status, message):
    assert message in cli(*words, cwd=tmp_path, status=status)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "cause"), [("data/", "because of .gitignore:2:data/"), ("*.yaml", "params.yaml")]
)
def test_a_failed_init_leaves_the_folder_as_it_was(tmp_path, rule, cause):
    (tmp_path / "data/raw").mkdir(parents=True)
    (tmp_path / "data/raw/mine.csv").write_text("a\n1\n")
    (tmp_path / ".gitignore").write_text(f"*.log\n{rule}\n")
    command("git", "init", cwd=tmp_path)
    command("git", "add", ".gitignore", cwd=tmp_path)

    def state():
        files = {name: md5 for name, md5 in hashes(tmp_path).items() if ".git/objects" not in name}
        return files, sorted(tmp_path.iterdir())

    before = state()
    assert cause in cli("init", ".", "--example=iris", "--models=knn", cwd=tmp_path, status=1)
    assert state() == before


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "data/processed").mkdir(parents=True)
    assert "already has data/processed" in cli(
        "init", ".", "--example", "penguins", cwd=tmp_path, status=1
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, one in EXAMPLES.items() if not one.source])
def test_each_example_makes_a_valid_study(tmp_path, name):
    made = example_study(tmp_path, name).prepare()
    assert not [finding for kind in (*BLOCKING, "identifier") for finding in made.flagged(kind)]
    assert len(made.rows("train")) > 10


@pytest.mark.parametrize(
    ("table", "target", "task"),
    [
        (spending(), "spent", "regression"),
        (customers(), "age", "regression"),
        (customers().assign(n=[1, 2, 3] * 100), "n", "classification"),
    ],
)
def test_the_task_is_inferred(study, table, target, task):
    assert study(table, target).explanation[0].startswith(f"Task: {task} (inferred")


def test_the_lock_is_exact_and_within_the_declared_ranges():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    lines = (REPOSITORY / "requirements.txt").read_text("utf-8").lower().splitlines()
    locked = dict(line.split("==") for line in lines if not line.startswith("#"))
    extras = [one for extra in project["optional-dependencies"].values() for one in extra]
    for declared in map(Requirement, [*project["dependencies"], *extras]):
        assert locked[declared.name] in declared.specifier and "==" not in str(declared)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(tmp_path, source):
    clone, home = tmp_path / "clone", tmp_path / "home"
    for part in ("etabli", "pipeline", "data/raw"):
        shutil.copytree(
            REPOSITORY / part, clone / part, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE", "dvc.yaml", ".gitignore"):
        shutil.copy(REPOSITORY / name, clone)
    pip = (sys.executable, "-m", "pip")
    build = ("--quiet", "--no-deps", "--no-build-isolation", "--no-index")
    if source == "wheel":
        origin = clone
    else:
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
        for words in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
            command("git", *words, cwd=clone)
        origin = f"git+{clone.as_uri()}"
    command(*pip, "wheel", *build, "--wheel-dir", tmp_path, origin, cwd=tmp_path)
    shutil.rmtree(clone)

    # A new environment that borrows the libraries. Their .pth files, and so the checkout, stay out.
    venv.create(home)
    next(home.glob("lib/*/site-packages")).joinpath("libraries.pth").write_text(
        sysconfig.get_path("purelib")
    )
    wheel = next(tmp_path.glob("*.whl"))
    command(
        *pip,
        "--python",
        home / "bin/python",
        "install",
        *build,
        "--ignore-installed",
        wheel,
        cwd=home,
    )
    where = command(home / "bin/python", "-c", "import etabli; print(etabli.__file__)", cwd=home)
    assert where.startswith(str(home))

    customers().to_csv(home / "rows.csv", index=False)
    data = (
        ("--example", "penguins")
        if source == "git"
        else ("--data", "rows.csv", "--target", "churn")
    )
    new = PENGUINS if source == "git" else home / "rows.csv"
    installed = {"cwd": home / "study", "activated": False}
    command(
        home / "bin/etabli", "init", "study", *data, "--models", "knn", cwd=home, activated=False
    )
    command(home / "bin/etabli", "run", **installed)
    command(home / "bin/etabli", "predict", new, "-o", "out.csv", **installed)
    assert len(pd.read_csv(home / "study/out.csv")) == len(pd.read_csv(new))
