"""Snapshots of SQLite and of a real PostgreSQL server."""

import os
import subprocess
import uuid

import pandas as pd
import pytest
from sqlalchemy import NullPool, create_engine, make_url

from etabli.core.errors import EtabliError
from etabli.data.tables.ingestion import ingest_table
from etabli.data.tables.snapshots import parse_database_url, take_snapshot
from etabli.settings.sections import Data, Split
from tests.support import cli, command, customers, set_params

PASSWORD = "s3cr%t@hunter"
TYPED = """
CREATE TABLE t (id BIGINT, zip TEXT, price NUMERIC(9, 3), day DATE, note TEXT);
INSERT INTO t VALUES (9007199254740993, '75001', 1.234, '2024-02-01', 'NA'),
  (NULL, '13002', NULL, NULL, NULL), (9007199254740992, '69003', 20, '2024-03-04', 'half')
"""


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    """Of an empty database."""
    if request.param == "sqlite":
        return make_url(f"sqlite:///{tmp_path}/shop.db")
    if not os.environ.get("ETABLI_POSTGRES"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("ETABLI_POSTGRES is not set")
    server, name = make_url(os.environ["ETABLI_POSTGRES"]), f"shop_{uuid.uuid4().hex}"
    execute(server, f"CREATE DATABASE {name}")
    return server.set(database=name, password=server.password or PASSWORD)


def execute(url, script):
    with create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT").connect() as link:
        for statement in script.split(";"):
            link.execution_options(no_parameters=True).exec_driver_sql(statement)


def test_a_snapshot_keeps_the_types_and_changes_nothing(url, tmp_path):
    execute(url, TYPED)
    path, query = tmp_path / "s.parquet", "SELECT * FROM t WHERE zip LIKE '%0%' AND ':x' = ':x'"
    take_snapshot(url, query, path, "url")
    rows = ingest_table([path], None, Data(path="data/raw/x"), Split(), None).rows
    assert rows.loc[2].tolist() == [
        "9007199254740993",
        "75001",
        1.234,
        pd.Timestamp("2024-02"),
        "NA",
    ]
    assert rows.loc[3].isna().tolist() == [True, False, True, True, True]

    before = path.read_bytes()
    refusals = {"DELETE FROM t RETURNING *": "readonly", "SELECT zap FROM t": "zap"}
    if url.drivername != "sqlite":  # whose cursor takes no DELETE, but a SELECT can write too
        refusals |= {
            "DELETE FROM t RETURNING *": "DELETE",
            "SELECT * FROM t FOR UPDATE": "read-only",
        }
    for wrong, message in refusals.items():
        with pytest.raises(EtabliError, match=message):
            take_snapshot(url, wrong, path, "url")
    assert take_snapshot(url, query, path, "url") == 3 and path.read_bytes() == before


def test_numbers_that_come_as_text_are_numbers_and_the_order_of_rows_is_no_part(url, tmp_path):
    money, path = "TEXT" if url.drivername == "sqlite" else "money", tmp_path / "s.parquet"
    values = ", ".join(f"('{n}', '{1000 + n}.25')" for n in range(30))
    execute(url, f"CREATE TABLE t (age TEXT, paid {money}); INSERT INTO t VALUES {values}")
    take_snapshot(url, "SELECT * FROM t", path, "url")
    rows = ingest_table([path], None, Data(path="data/raw/x"), Split(), None).rows
    assert (rows.paid - rows.age).tolist() == [1000.25] * 30
    before = path.read_bytes()
    execute(url, "DELETE FROM t WHERE age = '3'; INSERT INTO t VALUES ('3', '1003.25')")
    take_snapshot(url, "SELECT * FROM t", path, "url")
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sqlite:///{folder}/none.db", "there is no database"),
        ("postgresql://me:hunter@2@/db", "%40"),
        ("postgresql://me:hunter@/db?host={folder}", "did not answer"),
        ("postgresql://me@/db?host={folder}&password=hunter", "did not answer"),
        ("nosuch://me:hunter@/db", "no known database"),
    ],
)
def test_a_failure_keeps_the_password(tmp_path, text, message):
    with pytest.raises(EtabliError, match=message) as refusal:
        take_snapshot(
            parse_database_url(text.format(folder=tmp_path)), "SELECT 1", tmp_path / "s.parquet", ""
        )
    assert "hunter" not in str(refusal.value) and list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_study_of_a_database_and_its_next_snapshot(url, tmp_path):
    engine, folder = create_engine(url, poolclass=NullPool), tmp_path / "s"
    customers().to_sql("customers", engine, index=False)
    given = (
        "--data",
        url.render_as_string(hide_password=False),
        "--query",
        "SELECT * FROM customers",
    )
    printed = cli("init", "s", *given, "--target", "churn", "--models", "knn", cwd=tmp_path)
    printed += cli("run", cwd=folder)
    assert "Read 300 rows" in printed and "the same 300 rows" in cli("refresh", cwd=folder)

    customers(50, 1).to_sql("customers", engine, index=False, if_exists="append")
    assert "up to date" in cli("run", cwd=folder)
    printed += cli("refresh", cwd=folder)
    assert "raw.dvc" in command("git", "status", "--short", cwd=folder)
    assert "Read 350 rows" in (again := cli("run", cwd=folder))

    params = folder / "params.yaml"
    assert str(tmp_path) not in params.read_text("utf-8")
    written = params.read_text("utf-8")
    params.write_text(written.replace("FROM customers", "FROM customers LIMIT 99"))
    assert "`etabli refresh` to take a new" in cli("run", cwd=folder, status=1)
    params.write_text(written)
    set_params(folder, "data.database.url=sqlite:///another.db")
    assert "taken from another database" in cli("run", cwd=folder, status=1)

    secret, local = (url.password or "hunter")[-6:], folder / ".dvc/config.local"
    holders = [f for f in folder.rglob("*") if f.is_file() and secret.encode() in f.read_bytes()]
    assert holders == [local] * bool(url.password) and secret not in printed + again
    if url.password:
        assert local.stat().st_mode & 0o077 == 0
        assert subprocess.run(["git", "check-ignore", "-q", local], cwd=folder).returncode == 0
