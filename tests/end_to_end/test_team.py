"""Studies inside a repository that is not theirs."""

import shutil

import pytest
import yaml

from etabli.study.init.ci_files import ci_file
from tests.support import cli, command, customers, hashes

INIT = ("--target", "churn", "--models", "knn")


def git(folder, *words):
    return command(
        "git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *words, cwd=folder
    )


@pytest.fixture
def team(tmp_path):
    """With a staged change, an unstaged one, and the rules that such repositories have."""
    (root := tmp_path / "team").mkdir()
    customers().to_csv(root / "rows.csv", index=False)
    (root / ".gitignore").write_text("data/\nmodels/\ncustom/\n*.csv\n*.lock\n")
    (root / "app.py").write_text("1\n")
    for words in (["init"], ["add", "."], ["commit", "-m", "Ours"]):
        git(root, *words)
    (root / "staged.py").write_text("2\n")
    git(root, "add", "staged.py")
    (root / "app.py").write_text("edited\n")
    return root


@pytest.mark.slow
def test_two_studies_side_by_side_and_their_workflow_in_a_clone(team, tmp_path):
    head = git(team, "rev-parse", "HEAD")
    for name in ("ml/first", "ml/the second"):
        cli("init", name, "--data", "rows.csv", *INIT, "--ci", "github", cwd=team)
        assert (team / name / ".dvc").is_dir() and not (team / name / ".git").exists()
        cli("run", cwd=team / name)
    status = git(team, "status", "--porcelain").splitlines()
    assert git(team, "rev-parse", "HEAD") == head and {" M app.py", "A  staged.py"} <= set(status)

    study = team / "ml/the second"
    command("dvc", "remote", "add", "-d", "store", tmp_path / "remote", cwd=study)
    command("dvc", "push", "data/raw.dvc", cwd=study)
    git(team, "add", "ml")
    git(team, "commit", "-m", "Two studies")
    base = git(team, "rev-parse", "HEAD").strip()
    author = {f"GIT_{a}_{b}": "test" for a in ("AUTHOR", "COMMITTER") for b in ("NAME", "EMAIL")}
    command("dvc", "exp", "run", "-S", "models.knn.params.n_neighbors=9", cwd=study, **author)
    git(team, "commit", "-am", "More neighbours")

    git(tmp_path, "clone", team, clone := tmp_path / "clone")
    job = yaml.safe_load((clone / ".github/workflows/etabli-ml-the-second.yml").read_bytes())[
        "jobs"
    ]["check"]
    script = "\n".join(
        one["run"] for one in job["steps"] if "run" in one and one.get("name") != "Install"
    )
    folder, summary = clone / job["defaults"]["run"]["working-directory"], tmp_path / "summary"
    printed = command(
        "bash",
        "-eo",
        "pipefail",
        "-c",
        script,
        cwd=folder,
        BASE=base,
        GITHUB_STEP_SUMMARY=str(summary),
    )
    assert "The results reproduce" in printed and "best_test_roc_auc" in summary.read_text()


@pytest.mark.slow
def test_a_failed_init_leaves_the_repository_as_it_was(team):
    (team / ".gitignore").write_text("*.yaml\n")

    def state():
        return {name: md5 for name, md5 in hashes(team).items() if ".git/objects" not in name}

    before = state()
    assert "ignored" in cli(
        "init", "ml/a", "--data", "rows.csv", *INIT, "--ci=github", cwd=team, status=1
    )
    assert state() == before and not (team / "ml").exists() and not (team / ".github").exists()


@pytest.mark.slow
def test_a_glob_in_a_folder_that_the_repository_ignores(team):
    customers(50, 1).to_csv(team / "rows-2.csv", index=False)
    printed = cli("init", "data/a", "--set", "data.path=rows*.csv", *INIT, cwd=team)
    params = yaml.safe_load((team / "data/a/params.yaml").read_bytes())
    assert "350 rows" in printed and params["data"]["path"] == "data/raw/rows*.csv"
    assert git(team / "data/a", "log", "--format=%s") == "Start the study\n"


@pytest.mark.parametrize("place", [".", "ml/it's: été"])
def test_the_workflow_passes_actionlint(tmp_path, place):
    if not shutil.which("actionlint"):
        pytest.skip("no actionlint on the PATH")
    path, text = ci_file("github", tmp_path, tmp_path / place, has_data=True)
    (tmp_path / path.name).write_text(text, "utf-8")
    assert command("actionlint", path.name, cwd=tmp_path) == ""


def test_gitlabs_file_is_never_replaced(tmp_path):
    path, text = ci_file("gitlab", tmp_path, tmp_path / "a b", has_data=True)
    script = yaml.safe_load(text)["etabli-a-b"]["script"]
    assert path == tmp_path / ".gitlab-ci.yml" and script[-1] == "etabli check"
    command("bash", "-n", "-c", "\n".join(script), cwd=tmp_path)
    path.touch()
    assert ci_file("gitlab", tmp_path, tmp_path / "a", True)[0] == tmp_path / "a/gitlab-ci.yml"
