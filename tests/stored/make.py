"""Store a tiny study of each family, with the answers that it gave.

`python -m tests.stored.make NAME [COMMAND]` archives those that this format lacks, under that name.
COMMAND is another installation's `etabli`, such as a release's.
"""

import json
import os
import shutil
import sqlite3
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from etabli.core.layout import FORMAT
from tests.stored.studies import RECIPES
from tests.support import BIN, command

# MLflow records absolute paths and the user's name, so both are neutral ones.
HOME, USER = Path("/tmp/stored"), "etabli"
SOURCE = "mlflow.source.name"
# Figures would be nine tenths of the archive, and the next run draws them again.
LEFT_OUT = (
    ".git",
    ".dvc/cache",
    ".dvc/tmp",
    "__pycache__",
    "figures",
    "comparison",
    "report.html",
    ".private",
)


def anonymous(member):
    if not member.name.endswith(LEFT_OUT):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)
    return None


def forget_command_path(store):
    with closing(sqlite3.connect(store, isolation_level=None)) as database:
        database.execute(
            "UPDATE logged_model_tags SET tag_value = 'etabli' WHERE tag_key = ?", [SOURCE]
        )
        database.execute("UPDATE tags SET value = 'etabli' WHERE key = ?", [SOURCE])
        database.execute("VACUUM")


def make(name, recipe, program):
    """Its rows to predict are `new` or `new.*`, and each model's answers are in answers/."""
    study, inputs = HOME / name, HOME / f"{name}-inputs"
    inputs.mkdir()
    data, new = recipe.write(inputs)
    given = ["--data", data] if data else []
    command(program, "init", study, *given, *recipe.init_options(), cwd=inputs)
    shutil.move(inputs / new, study)
    for file, code in recipe.custom.items():
        (study / "custom" / file).write_text(code)
    for word in ("run", "promote"):
        command(program, word, cwd=study, LOGNAME=USER)
    board = json.loads((study / "metrics/leaderboard.json").read_bytes())
    asks = {"generation": ("sample", 8), "forecasting": ("forecast", "--future", new)}
    asks["recommendation"] = "recommend", "--history", new
    ask = asks.get(board["task"], ("predict", new))
    for model in board["models"]:
        command(program, *ask, "--model", model, "-o", f"answers/{model}.csv", cwd=study)
    forget_command_path(study / "mlflow.db")
    return json.loads((study / "models/selection.json").read_bytes())["format"]


def stored_already():
    names = set()
    for file in Path(__file__).parent.glob(f"format-{FORMAT}[.-]*xz"):
        with tarfile.open(file) as archive:
            names |= {name.partition("/")[0] for name in archive.getnames()}
    return names


def main(title, program=BIN / "etabli"):
    names = sorted(RECIPES.keys() - stored_already())
    HOME.mkdir()
    try:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            (format_,) = set(pool.map(lambda name: make(name, RECIPES[name], program), names))
        target = Path(__file__).with_name(f"format-{format_}-{title}.tar.xz")
        if target.exists():
            raise SystemExit(f"{target.name} exists, and later versions must open it as it is.")
        with tarfile.open(target, "w:xz", preset=9) as archive:
            for name in names:
                archive.add(HOME / name, name, filter=anonymous)
    finally:
        shutil.rmtree(HOME)


if __name__ == "__main__":
    main(*sys.argv[1:])
