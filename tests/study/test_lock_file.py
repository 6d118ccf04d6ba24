"""A dvc.lock that was cut short anywhere is either set aside, or one that DVC reads."""

import contextlib

import yaml
from dvc.schema import COMPILED_LOCKFILE_SCHEMA

from etabli.core import layout
from etabli.study.dvc.repairs import repair_lock

LOCK = """\
schema: '2.0'
stages:
  train@knn:
    cmd: python -m pipeline.stages.train knn
    deps:
    - path: data/raw
      hash: md5
      md5: 0b1f.dir
      size: 12
    params:
      params.yaml:
        seed: 0
    outs:
    - path: models/trained/knn
      md5: 0b1f.dir
  mine:
    cmd: echo
"""


def test_wherever_it_is_cut(tmp_path):
    with contextlib.chdir(tmp_path):
        layout.SCRATCH.mkdir(parents=True)
        for length in range(len(LOCK) + 1):
            layout.LOCK.write_text(LOCK[:length])
            repair_lock(tmp_path, ["knn"])
            if layout.LOCK.exists():
                COMPILED_LOCKFILE_SCHEMA(yaml.safe_load(layout.LOCK.read_text()))
        assert layout.LOCK.read_text() == LOCK
        repair_lock(tmp_path, [])
        assert list(yaml.safe_load(layout.LOCK.read_text())["stages"]) == ["mine"]
