"""dvc.lock has the bytes that DVC itself would write."""

from copy import deepcopy

import pytest
from dvc.utils.serialize import _yaml

from etabli.study.dvc.incremental_lock import LockWriter

PARAMS = {"é": "a long text " * 20, "sql": "SELECT *\n\nFROM t\n", "x": [1e-05, None], "y": {}}


@pytest.mark.parametrize("edit", ["", "# the user's own\n", "datasets: []\n"])
def test_the_same_bytes_after_each_stage(tmp_path, edit):
    usual, files = _yaml._modify_data, []
    for name, modify in (("theirs", usual), ("ours", LockWriter(usual))):
        (tmp_path / name).mkdir()
        file, versions = tmp_path / name / "dvc.lock", []
        for number, stage in enumerate(["ingest", "train@é", "ingest", "plot"]):
            with modify(str(file), _yaml.parse_yaml_for_update, _yaml._dump) as data:
                data["schema"] = "2.0"
                data.setdefault("stages", {})[stage] = {"cmd": number, "params": deepcopy(PARAMS)}
            versions.append(file.read_bytes())
            if number == 1:
                file.write_bytes(versions[-1] + edit.encode())
        files.append(versions)
    assert files[0] == files[1]
