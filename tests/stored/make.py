"""Store a small study of the current format, with the answers that it gave."""

import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

from pipeline.core.layout import FORMAT
from tests.support import customers, etabli

KINDS = "logistic_regression,naive_bayes,random_forest,gradient_boosting,mlp,ensemble"
SMALL = (
    "validation.folds=2",
    "evaluate.threshold=f1",
    "models.random_forest.params.n_estimators=5",
    "models.gradient_boosting.params.n_estimators=10",
    "models.mlp.params={hidden: [8], epochs: 5}",
)
# MLflow records absolute paths and the user's name, so both are neutral ones.
HOME, USER = Path("/tmp/stored"), "etabli"
SOURCE = "mlflow.source.name"


def anonymous(member):
    if not member.name.endswith((".git", ".dvc/cache", ".dvc/tmp", "__pycache__")):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)
    return None


def forget_command_path(store):
    with closing(sqlite3.connect(store, isolation_level=None)) as database:
        database.execute(
            "UPDATE logged_model_tags SET tag_value = 'etabli' WHERE tag_key = ?", [SOURCE]
        )
        database.execute("VACUUM")


def main():
    target = Path(__file__).with_name(f"format-{FORMAT}.tar.xz")
    if target.exists():
        raise SystemExit(f"{target.name} exists, and later versions must open it as it is.")
    HOME.mkdir()
    study, rows = HOME / "churn", customers(160)
    remarks = [f"{a} years, from the {r}, on {p}" for a, _, p, r, _ in rows.to_numpy()]
    dates = [f"2020-{1 + n % 12:02}-{1 + n % 28:02}" for n in range(len(rows))]
    rows = rows.assign(remark=remarks, since=dates)
    rows[:140].to_csv(HOME / "rows.csv", index=False)
    given = "--data", "rows.csv", "--target", "churn", "--models", KINDS
    etabli("init", "churn", *given, *(f"--set={one}" for one in SMALL), cwd=HOME)
    rows[140:].to_csv(study / "new.csv", index=False)
    for words in (["run"], ["promote"]):
        etabli(*words, cwd=study, LOGNAME=USER)
    for kind in KINDS.split(","):
        etabli("predict", "new.csv", "--model", kind, "-o", f"answers/{kind}.csv", cwd=study)
    forget_command_path(study / "mlflow.db")
    with tarfile.open(target, "w:xz", preset=9) as archive:
        archive.add(study, study.name, filter=anonymous)
    shutil.rmtree(HOME)


if __name__ == "__main__":
    main()
