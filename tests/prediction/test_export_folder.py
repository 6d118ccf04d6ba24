"""An export replaces only an earlier export, and does so in one step."""

import shutil
import subprocess
import sys

import pytest

import etabli
from etabli.core.errors import EtabliError
from etabli.prediction.export import replacement
from etabli.prediction.export.earlier_export import MARKER
from tests.support import Study, customers, hashes

# The script of version 0.2, which wrote no marker.
RELEASED_SCRIPT = '''\
"""A model that was exported from an Établi study.

    pip install -r requirements.txt
    python predict.py new.csv -o answers.csv

From Python: `from predict import model`, then `model.predict(rows)` or `model.predict_table(rows)`.
"""

from pathlib import Path

import etabli

model = etabli.load(Path(__file__).parent / "study")

if __name__ == "__main__":
    from etabli.prediction.export.script import main

    main(model)
'''
KILLED_AT_A_STEP = """
import os, sys
from pathlib import Path
from etabli.prediction.export.replacement import replacing_export
left = int(sys.argv[2])
def count(event, _):
    global left
    if event in ("os.rename", "os.remove", "os.rmdir", "os.link", "os.mkdir", "ctypes.dlopen"):
        left -= 1
        left or os._exit(9)
sys.addaudithook(count)
with replacing_export(Path(sys.argv[1])) as folder:
    (folder / "predict.py").write_text("new")
    (folder / "model").write_text("new")
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project") / "study"
    return etabli.Study(Study(folder, customers(80), "churn", "decision_tree,knn").run().folder)


@pytest.mark.parametrize("script", ["print('mine')", RELEASED_SCRIPT])
def test_the_folder_around_a_study_is_never_taken_for_an_export(made, script):
    project = made.folder.parent
    (project / "predict.py").write_text(script, "utf-8")
    before = hashes(project)
    with pytest.raises(EtabliError, match="is taken"):
        made.export(made.folder / "..")
    assert hashes(project) == before


def test_a_renewal_keeps_what_the_user_added_anywhere(made, tmp_path):
    folder = made.export(tmp_path / "out", "knn")
    added = ["notes.txt", "study/notes.txt", "etabli/mine.py", ".venv/lib/one.py"]
    for name in added:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    (folder / ".venv/lib64").symlink_to("lib")
    (folder / "inbox").mkdir()
    made.export(folder, "decision_tree")
    assert [one.name for one in (folder / "study/models/trained").iterdir()] == ["decision_tree"]
    assert [(folder / name).read_text() for name in added] == added
    assert (folder / ".venv/lib64").is_symlink() and (folder / "inbox").is_dir()
    assert list(tmp_path.iterdir()) == [folder]
    for taken in (tmp_path, folder / "notes.txt", made.folder, made.folder / "data/raw/model"):
        with pytest.raises(EtabliError, match=r"is taken|among the study's data"):
            made.export(taken)


def test_an_edited_file_of_an_export_is_not_overwritten(made, tmp_path):
    folder = made.export(tmp_path / "out")
    (folder / "predict.py").write_text("my own version")
    before = hashes(tmp_path)
    with pytest.raises(EtabliError, match=r"predict\.py in .* would be overwritten"):
        made.export(folder)
    assert hashes(tmp_path) == before


def test_an_export_of_the_last_release_is_renewed(made, tmp_path):
    folder = tmp_path / "out"
    files = {"predict.py": RELEASED_SCRIPT, "requirements.txt": "numpy==2.2.0\n", "mine.txt": ""}
    old = ["etabli/gone.py", "study/models/selection.json", "study/models/trained/a/model.pkl"]
    for name, text in (files | dict.fromkeys(old, "")).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    made.export(folder)
    assert (folder / MARKER).exists() and (folder / "mine.txt").exists()
    assert not (folder / old[0]).exists() and not (folder / old[2]).exists()


def write_export(folder, text):
    with replacement.replacing_export(folder) as new:
        (new / "predict.py").write_text(text)
        (new / "model").write_text(text)


def test_a_killed_export_leaves_the_old_one_or_the_new_one_and_can_be_retried(tmp_path):
    folder, seen = tmp_path / "out", set()
    for step in range(1, 40):
        shutil.rmtree(folder, ignore_errors=True)
        write_export(folder, "old")
        (folder / "notes.txt").write_text("mine")
        done = subprocess.run([sys.executable, "-c", KILLED_AT_A_STEP, folder, str(step)])
        if done.returncode == 0:
            break
        seen.add(tuple((folder / n).read_text() for n in ("predict.py", "model", "notes.txt")))
        write_export(folder, "again")
        assert list(tmp_path.iterdir()) == [folder] and (folder / "notes.txt").exists()
    assert done.returncode == 0 and seen == {("old", "old", "mine"), ("new", "new", "mine")}


def test_without_an_atomic_swap_a_cut_export_is_put_back(tmp_path, monkeypatch):
    monkeypatch.setattr(replacement, "_exchanged", lambda *_: False)
    write_export(folder := tmp_path / "out", "old")
    (folder / "notes.txt").write_text("mine")
    folder.rename(tmp_path / ".out.etabli-old")
    write_export(folder, "new")
    assert (folder / "model").read_text() == "new" and (folder / "notes.txt").exists()
    assert list(tmp_path.iterdir()) == [folder]
