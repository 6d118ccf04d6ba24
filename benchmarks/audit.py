"""How often the audit cries wolf, and how often it finds what was planted. Takes the first seed."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from benchmarks import simulated_tables as simulated
from benchmarks.measuring import print_row
from benchmarks.tables import TABLES, Table, public
from etabli.study.init.proposal import propose
from etabli.study.init.request import Request

WRITTEN = re.compile(r"Wrote ((?:split|data.missing).*?), since")
# How the lines of `init` show each kind of finding, whether it was mended or stays.
SIGNS = {
    "repeated_entity": "repeated_entity",
    "time_order": "time_order",
    "duplicate_rows": "duplicate_rows",
    "placeholder": "placeholder:",
    "leak": "leak:",
    "outlier": "Scaling clips",
}
HONEST, PLANTED = 400, 40
MORE_TABLES = [
    Table("esol.csv", "log_solubility"),
    Table("sst_train.tsv.gz", "sentiment"),
    Table("cora_papers.csv.gz", "subject"),
    Table("airline-passengers.csv", "Passengers"),
    Table("stallion.parquet", "volume"),
    Table("tourism_quarterly.csv.gz", "value"),
    Table("m4_hourly.csv.gz", "value"),
    Table("emotions.arff", "happy-pleased"),
    Table("yeast.arff.gz", "Class1"),
    Table("jura.arff", "Cd"),
    Table("heart_scale", "label"),
]


class Outcome(NamedTuple):
    written: list[str]  # the settings that `init` changed
    asked: list[str]  # the findings that would leave the scores unconfirmed
    kinds: set[str]  # of the findings that were mended or remain


def outcome_of(path: Path, target: str, settings: list[str]) -> Outcome:
    request = Request([path], target, kinds=["baseline"], assignments=settings)
    lines = propose(request, "audit")[1]
    written = [match[1] for line in lines if (match := WRITTEN.match(line))]
    asked = [line.partition(": ")[2][:70] for line in lines if line.startswith("!!!")]
    return Outcome(
        written, asked, {kind for kind, sign in SIGNS.items() if re.search(sign, "\n".join(lines))}
    )


def public_tables() -> None:
    print_row("Table", "Written", "Asked")
    for table in (*TABLES, *MORE_TABLES):
        found = outcome_of(public(table.file), table.target, [])
        print_row(table.file, "; ".join(found.written), "; ".join(found.asked))


def outcomes(make: Callable[[int], pd.DataFrame], seeds: range) -> list[Outcome]:
    with TemporaryDirectory() as scratch:
        path, found = Path(scratch, "rows.csv"), []
        for seed in seeds:
            make(seed).to_csv(path, index=False)
            found.append(outcome_of(path, "y", []))
    return found


def simulated_tables(first: int) -> None:
    honest = outcomes(simulated.honest, range(first, first + HONEST))
    print_row("Honest tables", "With a setting written", "With a question")
    print_row(
        HONEST,
        [one.written for one in honest if one.written],
        [one.asked for one in honest if one.asked],
    )
    cars = outcomes(simulated.cars, range(first, first + PLANTED))
    print_row("a car's age, taken for a leak", PLANTED, sum(bool(one.asked) for one in cars))
    for name, (kind, make) in simulated.PLANTED.items():
        found = outcomes(make, range(first, first + PLANTED))
        print_row(name, PLANTED, sum(kind in one.kinds for one in found))


if __name__ == "__main__":
    public_tables()
    simulated_tables(int(next(iter(sys.argv[1:]), 10_000)))
