from pathlib import Path

import pytest
from dvc_objects.fs.utils import tmp_fname

from etabli.study.dvc.repairs import clean_run_cache
from etabli.study.running.recovery import start_clean


def touched(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


def test_scratch_files_are_cleared_from_outputs_and_never_from_the_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for part in ("data", "data/split", "models", "models/trained/tree", "metrics"):
        touched(Path(part, tmp_fname()))
    kept = {touched(Path("data/raw", tmp_fname())), touched(Path("metrics/.notes.tmp"))}
    Path(".dvc/tmp").mkdir(parents=True)
    with start_clean(tmp_path):
        assert set(Path().rglob("*.tmp")) == kept


def test_half_made_copies_leave_the_cache_after_a_run_that_failed(tmp_path):
    (tmp_path / ".dvc/tmp").mkdir(parents=True)
    cache = tmp_path / ".dvc/cache/files/md5"
    with pytest.raises(OSError, match="full"), start_clean(tmp_path):
        whole = touched(cache / "ab" / ("c" * 30))
        touched(cache / tmp_fname())
        touched(cache / "ab" / tmp_fname())
        raise OSError("full")
    with start_clean(tmp_path):
        assert set(cache.rglob("*")) == {whole.parent, whole}


@pytest.mark.parametrize(
    ("config", "cache"), [("", ".dvc/cache"), ("[cache]\ndir = ../elsewhere\n", "elsewhere")]
)
def test_only_cut_records_leave_the_cache_wherever_it_is(tmp_path, monkeypatch, config, cache):
    monkeypatch.chdir(tmp_path)
    touched(Path(".dvc/config")).write_text(config)
    runs = Path(cache, "runs/ab")
    whole = touched(runs / "ab1/record")
    touched(runs / "ab1" / tmp_fname())
    touched(runs / "ab2" / f".{tmp_fname()}.1-0.partial")
    (runs / "ab3").mkdir()
    clean_run_cache(tmp_path)
    assert set(runs.rglob("*")) == {whole.parent, whole}
