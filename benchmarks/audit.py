"""How often the audit cries wolf, and how often it finds what was planted. Takes the first seed."""

import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks import simulated_tables as simulated
from benchmarks.measuring import print_row
from benchmarks.tables import TABLES, Table, public
from etabli.settings.loader import assign, validated
from etabli.settings.sections import Settings
from etabli.study.init.proposal import propose
from etabli.study.init.request import Request
from etabli.tasks import task_of

KINDS = ("repeated_entity", "time_order", "placeholder", "outlier", "mostly_missing")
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


def findings(path: Path, target: str, settings: list[str]) -> list[dict[str, str]]:
    params, _ = propose(Request([path], target, kinds=["baseline"], assignments=settings), "audit")
    assign(params, "split.method=random")
    task = task_of(checked := validated(Settings, params))
    audit = task.prepare(task.ingest(checked, [path], None), checked).audit
    return [one for one in audit["findings"] if one["kind"] in KINDS]


def public_tables() -> None:
    print_row("Table", "Findings")
    for table in (*TABLES, *MORE_TABLES):
        found = findings(public(table.file), table.target, table.settings)
        print_row(table.file, "; ".join(f"{one['kind']}: {one['column']}" for one in found))


def kinds_found(make: Callable[[int], pd.DataFrame], seeds: range) -> list[set[str]]:
    with TemporaryDirectory() as scratch:
        path, kinds = Path(scratch, "rows.csv"), []
        for seed in seeds:
            make(seed).to_csv(path, index=False)
            kinds.append({one["kind"] for one in findings(path, "y", [])})
    return kinds


def simulated_tables(first: int) -> None:
    honest = kinds_found(simulated.honest, range(first, first + HONEST))
    by_kind = Counter(kind for kinds in honest for kind in kinds)
    print_row("Simulated", "Tables", "With a finding")
    print_row("honest", HONEST, f"{sum(map(bool, honest))} {dict(by_kind)}")
    for name, (kind, make) in simulated.PLANTED.items():
        found = kinds_found(make, range(first, first + PLANTED))
        print_row(name, PLANTED, sum(kind in kinds for kinds in found))


def added_seconds() -> None:
    """Of the checks behind these findings, on the rows of the Adult study."""
    from etabli.data.audit.odd_values import mostly_missing, odd_values
    from etabli.data.audit.repeated_entities import repeated_entity
    from etabli.data.audit.time_order import time_order

    path, test = public("adult.data.gz"), public("adult.test.gz")
    params, _ = propose(Request([path], "column_15", test=test), "audit")
    task = task_of(settings := validated(Settings, params))
    dataset = task.ingest(settings, [path], test)
    prepared = task.prepare(dataset, settings)
    train, types = dataset.rows.iloc[prepared.partition.train], prepared.plan.feature_types
    start = time.perf_counter()
    odd_values(dataset, list(types))
    mostly_missing(train, types)
    repeated_entity(train, types, "column_15", None)
    time_order(train, types, "column_15")
    print_row("Seconds on Adult", f"{time.perf_counter() - start:.2f}")


if __name__ == "__main__":
    added_seconds()
    public_tables()
    simulated_tables(int(next(iter(sys.argv[1:]), 10_000)))
