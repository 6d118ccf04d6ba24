"""The public supervised tables, and running a study of one as a user would."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.measuring import cli, init, leaderboard


@dataclass(frozen=True)
class Table:
    """A file of the public data, with its target and any separate test file."""

    file: str
    target: str
    test: str | None = None
    ignore: str | None = None  # a column that gives the target away

    @property
    def settings(self) -> list[str]:
        """The assignments for `--set` that this table needs."""
        return [f"data.ignore=[{self.ignore}]"] if self.ignore else []


TABLES = [
    Table("iris.data", "column_5"),
    Table("penguins_raw.csv", "Species"),
    Table("breastw.csv", "label"),
    Table("titanic.csv", "Survived"),
    Table("cardio.csv", "label"),
    Table("thyroid.csv", "label"),
    Table("bank.csv", "y"),
    Table("SMSSpamCollection", "column_1"),
    Table("compas.csv", "two_year_recid", ignore="is_recid"),
    Table("adult.data.gz", "column_15", test="adult.test.gz"),
    Table("bank-full.csv.gz", "y"),
    Table("auto-mpg.data", "column_1"),
    Table("ENB2012_data.xlsx", "Y1", ignore="Y2"),
    Table("AmesHousing.csv", "SalePrice"),
]
SCORE = {"classification": "roc_auc", "regression": "r2"}


def public(name: str) -> Path:
    """Return the path of a public data file. Exits if ETABLI_DATA does not name their folder."""
    if "ETABLI_DATA" not in os.environ:
        sys.exit("Set ETABLI_DATA to the folder of public data.")
    return Path(os.environ["ETABLI_DATA"], name).resolve()


def run_study(table: Table, study: Path, *options: str) -> tuple[dict[str, Any], float]:
    """Create and run a study of the table, and return its leaderboard and the run's seconds."""
    arguments = ["--data", str(public(table.file)), "--target", table.target, *options]
    arguments += ["--test", str(public(table.test))] if table.test else []
    seconds = cli(init(study, *arguments, settings=tuple(table.settings)), "run")
    return leaderboard(study), seconds
