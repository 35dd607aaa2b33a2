"""DuckDB's own COPY and EXPORT cannot harm a table, however the path is spelled."""

import os
from pathlib import Path

import pytest

ROWS = "(SELECT 2 AS i, 2 AS p)"
EMPTY = "(FORMAT parquet, PARTITION_BY p, OVERWRITE)"


def files_of(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def table(db, warehouse):
    db.run(
        "CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 AS i, 1 AS p; CREATE TABLE memory.m (i INT)"
    )
    table = warehouse / "main/t"
    os.symlink(table / "_delta_log", "log")
    os.symlink(table / "_delta_log/00000000000000000001.json", "dangling")
    Path("outer").mkdir()
    os.symlink(table, "outer/link")
    return table


def harmful(table):
    [data] = table.glob("p=1/*.parquet")
    return [
        f'COPY {ROWS} TO "{table}" {EMPTY}',
        f"SET VARIABLE d = '{table}'; COPY {ROWS} TO (getvariable('d')) {EMPTY}",
        f"COPY {ROWS} TO ('{table.parent}' || '/t') (PARTITION_BY p, OVERWRITE (1 = 1))",
        f"PREPARE q AS COPY {ROWS} TO $1 {EMPTY}; EXECUTE q('{table}')",
        f"EXPLAIN ANALYZE COPY {ROWS} TO '{table}' {EMPTY}",
        f"COPY {ROWS} TO '{table}' (FORMAT json, PER_THREAD_OUTPUT, OVERWRITE)",
        f"COPY {ROWS} TO '{table.parents[1]}' (FILE_SIZE_BYTES 1, OVERWRITE)",
        f"COPY {ROWS} TO 'file://{table}/' {EMPTY}",
        f"SET home_directory = '{table.parent}'; COPY {ROWS} TO '~/t' {EMPTY}",
        f"COPY {ROWS} TO 'log/../p=1' {EMPTY}",
        f"COPY {ROWS} TO 'outer' {EMPTY}",
        f"COPY {ROWS} TO '{table}' (PARTITION_BY p, APPEND)",
        f"COPY {ROWS} TO '{table.parent}' (PER_THREAD_OUTPUT, FILENAME_PATTERN 't/x', APPEND false)",
        f"COPY {ROWS} TO 'fresh' (PER_THREAD_OUTPUT, FILENAME_PATTERN '../log/x')",
        f"COPY {ROWS} TO '{data}'",
        f"COPY {ROWS} TO '{data}' {EMPTY}",
        f"COPY {ROWS} TO 'log/00000000000000000001.json'",
        f"COPY {ROWS} TO 'dangling'",
        f"EXPORT DATABASE memory TO '{table}'",
        f"ATTACH ':memory:' AS nothing; EXPORT DATABASE nothing TO '{table}/sub'",
    ]


@pytest.mark.parametrize("read_only", [False, True])
def test_no_spelling_writes_over_a_table(connect, table, read_only):
    db = connect(read_only=read_only)
    before = files_of(table)
    for statement in harmful(table):
        db.fails(statement, "table", "DENIED")
        assert files_of(table) == before, statement
    assert db.rows("FROM t") == [(1, 1)]


@pytest.mark.parametrize("read_only", [False, True])
def test_other_places_can_be_written(connect, table, read_only):
    db = connect(read_only=read_only)
    db.run(f"""SET VARIABLE d = 'out'; COPY t TO (getvariable('d')) {EMPTY}; COPY t TO "out" {EMPTY};
               COPY t TO 'one.csv'; COPY t TO 'one.csv'; COPY t TO '/dev/null';
               COPY t TO '{table.parents[2]}' (FORMAT parquet, PARTITION_BY p, APPEND)""")
    assert db.rows("FROM 'out/*/*.parquet' UNION ALL FROM 'one.csv'") == [(1, 1), (1, 1)]


def test_a_new_file_among_a_tables_gets_a_warning(db, connect, table):
    copy = f"COPY {ROWS} TO '{table}/new.parquet'"
    connect(read_only=True).fails(copy, "read-only", "DENIED")
    connect(read_only=True).fails(f"ATTACH 'duckdb:{table}/new.db'", "read-only", "DENIED")
    db.run(copy)
    [warning] = db.warnings
    assert "VACUUM" in warning and (table / "new.parquet").exists()


@pytest.mark.stores
@pytest.mark.xdist_group("stores")
def test_a_table_in_an_object_store_is_guarded_too(bucket, lake):
    db = lake(bucket)
    db.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 AS i, 1 AS p")
    before = bucket.files()
    [data] = [key for key in before if key.endswith(".parquet")]
    for target, options in [
        ("lake", EMPTY),
        ("lake/main/t/", EMPTY),
        ("lake/main/t", "(PARTITION_BY p, OVERWRITE_OR_IGNORE)"),
        ("lake/main/t/_delta_log/00000000000000000001.json", ""),
        (data, ""),
    ]:
        db.fails(f"COPY {ROWS} TO ('{bucket.url}/' || '{target}') {options}", "table", "DENIED")
    db.fails(f"EXPORT DATABASE memory TO '{bucket.url}/lake/main/t'", "table", "DENIED")
    assert bucket.files() == before
    for _ in range(2):
        db.run(f"COPY t TO '{bucket.url}/out' {EMPTY}; COPY t TO '{bucket.url}/lake/one.csv'")
    assert db.rows(f"FROM '{bucket.url}/lake/one.csv'") == [(1, 1)]
