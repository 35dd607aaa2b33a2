"""An atomic schema's tables stay Delta tables: others read them, and write them once it is off."""

import subprocess

import deltalake
import pyarrow as pa
import pytest

from harness import DEPS, ROOT, delta, require
from harness.delta import deltars_rows

ROW = pa.table({"id": pa.array([9], pa.int32()), "total": pa.array([90], pa.int32())})


def protocol(folder):
    found = deltalake.DeltaTable(folder).protocol()
    return found.min_reader_version, found.min_writer_version, found.writer_features


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO {} VALUES (2, 20)",
        "DELETE FROM {}",
        "ALTER TABLE {} SET TBLPROPERTIES ('a' = 'b')",
        "ALTER TABLE {} DROP FEATURE siltAtomicSchema",
        "CREATE OR REPLACE TABLE {} (id INT)",
        "CREATE OR REPLACE TABLE {} SHALLOW CLONE lines",
        "COPY orders TO '{folder}' (FORMAT delta, APPEND)",
        "RESTORE {} TO VERSION AS OF 0",
        "OPTIMIZE {}",
        "CHECKPOINT {}",
        "CREATE TABLE main.alias LOCATION '{folder}'; INSERT INTO main.alias VALUES (2, 20)",
    ],
)
def test_silt_cannot_write_by_path(shop, warehouse, statement):
    folder = warehouse / "shop/orders"
    shop.run("TRUNCATE orders")
    shop.fails(statement.format(f"delta.`{folder}`", folder=folder), "atomic schema", "DENIED")
    assert delta.versions(folder) == [0, 1]
    assert shop.rows(f"FROM delta.`{folder}` VERSION AS OF 0") == [(1, 10)]


def test_deltars_reads_and_cannot_write(shop, warehouse):
    folder = warehouse / "shop/orders"
    shop.run("""CREATE OR REPLACE TABLE orders AS SELECT 2 AS id, 20 AS total;
        RESTORE orders TO VERSION AS OF 0; CHECKPOINT orders""")
    assert deltars_rows(folder) == [(1, 10)]
    with pytest.raises(Exception, match="siltAtomicSchema"):
        deltalake.write_deltalake(folder, ROW, mode="append")
    assert delta.versions(folder) == [0, 1, 2]


def run_in_duckdb(folder, sql):
    """With DuckDB's own delta extension, which needs another DuckDB than the tests'."""
    python = DEPS / "peers/extension/bin/python"
    require(python.exists(), "DuckDB's delta extension; run 'make setup-servers'")
    script = (
        "import sys, bench.duck; print(bench.duck.connect('delta').sql(sys.argv[1]).fetchall())"
    )
    command = [python, "-c", script, f"ATTACH '{folder}' AS t (TYPE delta); {sql}"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.slow
def test_duckdbs_extension_reads_and_cannot_write(shop, warehouse):
    folder = warehouse / "shop/orders"
    shop.run("BEGIN; INSERT INTO orders VALUES (2, 20); DELETE FROM lines; COMMIT")

    assert "siltAtomicSchema" in run_in_duckdb(folder, "INSERT INTO t VALUES (3, 30)").stderr
    assert run_in_duckdb(folder, "FROM t ORDER BY id").stdout == "[(1, 10), (2, 20)]\n"
    assert delta.versions(folder) == [0, 1]


def test_copies_are_ordinary_outside_and_fenced_inside(shop, warehouse):
    shop.run("CREATE TABLE main.a DEEP CLONE orders; CREATE TABLE main.b LIKE orders")
    shop.run(
        "CREATE TABLE main.c (id INT) TBLPROPERTIES ('delta.feature.siltDroppedTable' = 'supported')"
    )
    assert {protocol(warehouse / "main" / name) for name in "abc"} == {(1, 2, None)}
    shop.run("CREATE TABLE back DEEP CLONE main.a")
    assert "siltAtomicSchema" in protocol(warehouse / "shop/back")[2]


def test_switching_on_takes_in_tables_and_definitions(db, connect, warehouse):
    deltalake.write_deltalake(warehouse / "main/orders", ROW)
    db.run("""CREATE TABLE lines AS SELECT 1 AS id;
        CREATE PERSISTENT VIEW v AS SELECT total FROM orders; CREATE PERSISTENT MACRO m(x) AS x + 1""")
    late = connect()
    late.run("BEGIN; INSERT INTO lines VALUES (2)")
    db.run("ALTER SCHEMA main SET (atomic = true); ALTER SCHEMA main SET (atomic = true)")
    late.fails("COMMIT", "ProtocolChanged", "CONFLICT")
    assert late.value("SELECT m(total) FROM v") == 91
    late.run("BEGIN; DROP TABLE lines; DROP VIEW v; ROLLBACK")
    assert db.rows("SELECT version, tables FROM (DESCRIBE HISTORY SCHEMA main)") == [
        (1, {"lines": 1, "orders": 1}),
        (0, {}),
    ]
    db.fails("RESTORE SCHEMA main TO VERSION AS OF 0", "not been atomic")


def test_a_table_that_is_created_during_the_switch_is_not_lost(db, connect):
    late = connect()
    late.run("BEGIN; CREATE TABLE t AS SELECT 1 AS id")
    db.run("ALTER SCHEMA main SET (atomic = true)")
    late.fails("COMMIT", "made atomic meanwhile.*off and on")
    db.run("ALTER SCHEMA main SET (atomic = false); ALTER SCHEMA main SET (atomic = true)")
    assert db.rows("FROM t") == [(1,)]


def test_a_table_that_cannot_join_leaves_the_schema_as_it_was(db, warehouse):
    db.run("CREATE TABLE a (id INT); CREATE TABLE z (id INT) LOCATION 'elsewhere'")
    db.fails("ALTER SCHEMA main SET (atomic = true)", '"z" has a LOCATION', "UNSUPPORTED")
    assert delta.versions(warehouse / "main/a") == [0]
    db.run("CREATE TABLE b (id INT)")


def test_switching_off_gives_back_ordinary_tables(shop, connect, warehouse):
    shop.run("""CREATE PERSISTENT VIEW gone AS SELECT 1; CREATE TABLE a AS SELECT 'a' AS was;
        CREATE TABLE b AS SELECT 'b' AS was;
        ALTER SCHEMA shop SET (atomic = false); ALTER SCHEMA shop SET (atomic = true);
        BEGIN; DROP VIEW gone; CREATE PERSISTENT VIEW v AS FROM a;
        ALTER TABLE a RENAME TO c; ALTER TABLE b RENAME TO a;
        DROP TABLE lines; CREATE TABLE lines AS SELECT 'new' AS was; COMMIT;
        ALTER SCHEMA shop SET (atomic = false)""")
    db = connect()
    db.run("USE shop")
    assert db.column("SHOW TABLES") == ["a", "c", "lines", "orders", "v"]
    assert db.rows("FROM a, c, lines, v") == [("b", "a", "new", "b")]
    assert not (warehouse / "shop/lines").exists()
    folder = warehouse / "shop/orders"
    assert protocol(folder) == (1, 2, None)
    deltalake.write_deltalake(folder, ROW, mode="append")
    assert db.rows("FROM orders ORDER BY 1") == [(1, 10), (9, 90)]
    db.run("RESTORE orders TO VERSION AS OF 0")
    assert protocol(folder) == (1, 2, None)
    db.run("ALTER SCHEMA shop SET (atomic = true); ALTER TABLE c RENAME TO b; DROP TABLE a")
    db.run("ALTER SCHEMA shop SET (atomic = false); DROP VIEW v")
    assert db.column("SHOW TABLES") == ["b", "lines", "orders"]
    assert db.rows("FROM b") == [("a",)]
    db.run("DROP SCHEMA shop CASCADE")
    assert not (warehouse / "shop").exists()


def test_drop_schema(shop, other, warehouse):
    shop.run("DROP TABLE lines; CREATE TABLE lines (id INT); ALTER TABLE orders RENAME TO o")
    shop.fails("DROP SCHEMA shop", "still holds table.*CASCADE", "INVALID")
    shop.run("CREATE PERSISTENT VIEW v AS SELECT 1; DROP SCHEMA shop CASCADE")
    assert not (warehouse / "shop").exists()
    other.fails("FROM shop.o", status="NOT_FOUND")
    shop.run("CREATE SCHEMA shop WITH (atomic = true); CREATE TABLE shop.orders AS SELECT 7")
    assert other.rows("FROM shop.orders") == [(7,)]
    shop.run("DROP TABLE shop.orders; DROP SCHEMA shop")
    assert not (warehouse / "shop").exists()


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
def test_spark_reads_and_writes_only_once_it_is_off(shop, spark, warehouse):
    orders, lines = (spark.table(warehouse / "shop" / name) for name in ("orders", "lines"))
    shop.run(
        "BEGIN; INSERT INTO orders VALUES (2, 20); DROP TABLE lines; COMMIT; CHECKPOINT orders"
    )
    assert spark.rows(f"SELECT * FROM {orders} ORDER BY 1") == [(1, 10), (2, 20)]
    for statement in ("INSERT INTO {} VALUES (3, 30)", "DELETE FROM {}", "VACUUM {}"):
        spark.fails(statement.format(orders), "siltAtomicSchema")
    spark.fails(f"SELECT * FROM {lines}", "siltDroppedTable")
    shop.run("RESTORE SCHEMA shop TO VERSION AS OF 1; ALTER SCHEMA shop SET (atomic = false)")
    spark.run(f"INSERT INTO {orders} SELECT id + 1, price FROM {lines}")
    assert shop.rows("FROM orders ORDER BY 1") == [(1, 10), (2, 10)]
