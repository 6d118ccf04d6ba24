"""The audit's false alarms on sound tables, and its detections of planted faults.

The optional argument is the first seed.
"""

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
# The text by which the output of `init` shows each kind of finding, whether fixed or not.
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
    """What the audit of `etabli init` reported for one table."""

    written: list[str]  # the settings that `init` changed
    asked: list[str]  # the findings that would leave the scores unconfirmed
    kinds: set[str]  # the kinds of all findings, whether `init` fixed them or not


def outcome_of(path: Path, target: str, settings: list[str]) -> Outcome:
    """Propose a study of this file as `etabli init` does, and return what its audit reported."""
    request = Request([path], target, kinds=["baseline"], assignments=settings)
    lines = propose(request, "audit")[1]
    written = [match[1] for line in lines if (match := WRITTEN.match(line))]
    asked = [line.partition(": ")[2][:70] for line in lines if line.startswith("!!!")]
    return Outcome(
        written, asked, {kind for kind, sign in SIGNS.items() if re.search(sign, "\n".join(lines))}
    )


def public_tables() -> None:
    """Print the settings that `init` writes, and the questions it asks, for each public table."""
    print_row("Table", "Written", "Asked")
    for table in (*TABLES, *MORE_TABLES):
        outcome = outcome_of(public(table.file), table.target, [])
        print_row(table.file, "; ".join(outcome.written), "; ".join(outcome.asked))


def outcomes(make: Callable[[int], pd.DataFrame], seeds: range) -> list[Outcome]:
    """Audit the table that `make` simulates for each seed, and return the outcomes."""
    with TemporaryDirectory() as scratch:
        path, results = Path(scratch, "rows.csv"), []
        for seed in seeds:
            make(seed).to_csv(path, index=False)
            results.append(outcome_of(path, "y", []))
    return results


def simulated_tables(first_seed: int) -> None:
    """Print the false alarms on sound simulated tables, and how often each fault is found."""
    honest = outcomes(simulated.honest, range(first_seed, first_seed + HONEST))
    print_row("Honest tables", "With a setting written", "With a question")
    print_row(
        HONEST,
        [outcome.written for outcome in honest if outcome.written],
        [outcome.asked for outcome in honest if outcome.asked],
    )
    cars = outcomes(simulated.cars, range(first_seed, first_seed + PLANTED))
    print_row(
        "a car's age, taken for a leak", PLANTED, sum(bool(outcome.asked) for outcome in cars)
    )
    for name, (kind, make) in simulated.PLANTED.items():
        results = outcomes(make, range(first_seed, first_seed + PLANTED))
        print_row(name, PLANTED, sum(kind in outcome.kinds for outcome in results))


if __name__ == "__main__":
    public_tables()
    simulated_tables(int(next(iter(sys.argv[1:]), 10_000)))
