"""What DVC leaves wrong in dvc.lock: half a file, or the entry of a stage that is gone."""

from collections.abc import Collection

import yaml

from etabli.core import layout
from etabli.core.terminal import say
from etabli.study.yaml_edits import YamlFile

QUICK_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader


def mend_lock(models: Collection[str]) -> None:
    if not layout.LOCK.exists():
        return
    try:
        lock = yaml.load(layout.LOCK.read_bytes(), QUICK_LOADER)
    except yaml.YAMLError:  # plain `dvc repro` writes it in place
        aside = layout.LOCK.replace(layout.SCRATCH / "damaged.lock")
        say(f"{layout.LOCK} is damaged, and is now {aside}. DVC's cache restores what it can.")
        return
    stages = (lock.get("stages") if isinstance(lock, dict) else None) or {}
    trained = {stage.removeprefix("train@") for stage in stages if stage.startswith("train@")}
    if removed := trained - set(models):
        file = YamlFile(layout.LOCK)
        for name in removed:
            del file.content["stages"][f"train@{name}"]
        file.save()
