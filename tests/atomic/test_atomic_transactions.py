"""Transactions in an atomic schema: whole or not at all, of one moment, and serializable."""

import shutil

import pytest

from harness import atomic, delta
from harness.delta import deltars_rows

BOTH = "INSERT INTO orders VALUES (2, 20); INSERT INTO lines VALUES (2, 20)"
COUNTS = "SELECT (SELECT count(*) FROM orders), (SELECT count(*) FROM lines)"


def history(db, columns="version, operation, tables"):
    return db.rows(f"SELECT {columns} FROM (DESCRIBE HISTORY SCHEMA shop)")


def test_a_transaction_is_one_row_of_the_history(shop, warehouse):
    shop.run(f"SET delta_user_name = 'loader'; BEGIN; {BOTH}; COMMIT; DELETE FROM lines")
    assert history(shop) == [
        (3, "DELETE", {"lines": 2}),
        (2, "WRITE", {"lines": 1, "orders": 1}),
        (1, "CREATE TABLE AS SELECT", {"lines": 0, "orders": 0}),
        (0, "CREATE SCHEMA", {}),
    ]
    ids = {
        delta.actions(warehouse / "shop" / name, 1, "commitInfo")[0]["txnId"]
        for name in ("orders", "lines")
    }
    assert history(shop, "txnId, userName")[1] == (*ids, "loader")
    assert len(shop.rows("DESCRIBE HISTORY SCHEMA shop LIMIT 2")) == 2
    assert deltars_rows(warehouse / "shop/orders") == [(1, 10), (2, 20)]


def test_a_transaction_reads_every_table_as_of_its_first_look(shop, other):
    shop.run("BEGIN; FROM orders")
    other.run(f"BEGIN; {BOTH}; CREATE TABLE later (id INT); COMMIT")
    assert shop.rows(COUNTS) == [(1, 1)]
    assert shop.column("SHOW TABLES") == ["lines", "orders"]
    other.run("DROP TABLE lines; OPTIMIZE orders; CHECKPOINT orders")
    assert shop.rows("FROM orders, lines") == [(1, 10, 1, 10)]
    shop.run("COMMIT")
    assert shop.column("SHOW TABLES") == ["later", "orders"]


def test_a_conflict_on_one_table_commits_none(shop, other, warehouse):
    shop.run("BEGIN; INSERT INTO orders VALUES (2, 20); UPDATE lines SET price = 11")
    other.run("UPDATE lines SET price = 12")
    shop.fails("COMMIT", "lines", "CONFLICT")
    assert shop.rows("FROM orders, lines") == [(1, 10, 1, 12)]
    assert len(delta.data_files(warehouse / "shop/orders")) == 1


def test_writers_on_different_tables_do_not_conflict(shop, other):
    shop.run("SET delta_commit_retries = 0; BEGIN; UPDATE orders SET total = 11")
    other.run("UPDATE lines SET price = 12; CREATE TABLE more (id INT); DROP TABLE more")
    shop.run("COMMIT")
    assert other.rows("FROM orders, lines") == [(1, 11, 1, 12)]


def test_appends_to_the_same_tables_both_land(shop, other, warehouse):
    shop.run(f"BEGIN; {BOTH}")
    other.run(f"BEGIN; {BOTH}; COMMIT; INSERT INTO lines VALUES (3, 0)")
    shop.run("COMMIT")
    assert history(shop)[0] == (4, "WRITE", {"lines": 3, "orders": 2})
    assert len(deltars_rows(warehouse / "shop/lines")) == 4
    assert len(list((warehouse / "shop/lines/_delta_log/_staged_commits").iterdir())) == 4


@pytest.mark.parametrize("level", ["Serializable", "WriteSerializable"])
@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO lines SELECT 2, count(*) FROM orders",
        "FROM orders; INSERT INTO lines VALUES (2, 1)",
        "DELETE FROM orders WHERE id = 2; INSERT INTO lines VALUES (2, 1)",
        "FROM orders; ALTER TABLE lines RENAME TO items",
        "UPDATE orders SET total = 0",
        "CREATE TABLE copy SHALLOW CLONE orders",
    ],
)
def test_what_was_only_read_must_still_hold(shop, other, level, change):
    shop.run(f"ALTER TABLE orders SET TBLPROPERTIES ('delta.isolationLevel' = '{level}')")
    shop.run(f"BEGIN; {change}")
    other.run("INSERT INTO orders SELECT 2, count(*) FROM lines")
    shop.fails("COMMIT", "ConcurrentAppend.*orders", "CONFLICT")
    assert shop.rows("FROM lines") == [(1, 10)]


def test_rows_that_were_not_read_do_not_matter(shop, other):
    shop.run("BEGIN; INSERT INTO lines FROM orders WHERE id = 1")
    other.run("INSERT INTO orders VALUES (2, 20); OPTIMIZE orders")
    shop.run("COMMIT")
    assert shop.rows(COUNTS) == [(2, 2)]


def test_a_transaction_that_only_reads_never_conflicts(shop, other):
    shop.run("BEGIN; FROM orders; DELETE FROM lines WHERE id = 7")
    other.run("TRUNCATE orders; TRUNCATE lines")
    shop.run("COMMIT")
    assert history(shop)[0][0] == 3


def test_names_change_with_the_transaction(shop, other):
    script = """BEGIN;
        CREATE TABLE fresh AS SELECT id, total * 2 AS total FROM orders;
        ALTER TABLE orders RENAME TO old; ALTER TABLE fresh RENAME TO orders;
        INSERT INTO orders VALUES (5, 50); INSERT INTO old VALUES (6, 60);
        DROP TABLE lines; CREATE TABLE lines AS SELECT 'new' AS kind;
        CREATE TABLE brief (id INT); DROP TABLE brief;
        CREATE PERSISTENT VIEW sums AS SELECT sum(total) AS total FROM orders"""
    seen = "SELECT (FROM sums), (SELECT sum(total) FROM old), (FROM lines)"
    shop.run(script)
    assert shop.rows(seen) == [(70, 70, "new")]
    assert other.column("SHOW TABLES") == ["lines", "orders"]
    shop.run("ROLLBACK")
    assert shop.column("SHOW TABLES") == ["lines", "orders"]
    assert shop.rows("FROM orders, lines") == [(1, 10, 1, 10)]

    shop.run(f"{script}; COMMIT")
    assert other.column("SHOW TABLES") == ["lines", "old", "orders", "sums"]
    assert other.rows(seen) == [(70, 70, "new")]
    assert history(other, "version, tables, dropped, definitions")[0] == (
        2,
        {"lines": 0, "old": 1, "orders": 0},
        ["brief", "lines"],
        ["sums"],
    )


def test_views_are_replaced_renamed_and_dropped_with_the_transaction(shop, other):
    shop.run("CREATE PERSISTENT VIEW a AS SELECT 1; CREATE PERSISTENT VIEW b AS SELECT 2")
    script = """BEGIN; CREATE OR REPLACE PERSISTENT VIEW a AS SELECT 3; DROP VIEW b;
        ALTER VIEW a RENAME TO b; CREATE OR REPLACE TABLE orders AS FROM b"""
    shop.run(f"{script}; ROLLBACK")
    assert shop.rows("FROM a, b") == [(1, 2)]
    shop.run(script)
    assert other.rows("FROM a, b") == [(1, 2)]
    shop.run("COMMIT")
    assert other.rows("FROM b, orders") == [(3, 3)]
    other.fails("FROM a", status="NOT_FOUND")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("INSERT INTO orders VALUES (2, 20)", "DROP TABLE orders"),
        ("INSERT INTO orders VALUES (2, 20)", "ALTER TABLE orders RENAME TO old"),
        ("INSERT INTO lines FROM orders", "DROP TABLE orders"),
        ("CREATE TABLE new (id INT)", "CREATE TABLE new (id TEXT)"),
        ("CREATE TABLE new (id INT)", "CREATE PERSISTENT VIEW new AS SELECT 1"),
        ("CREATE PERSISTENT VIEW new AS SELECT 1", "CREATE TABLE new (id INT)"),
        ("CREATE TABLE new (id INT)", "CREATE TABLE new (id INT); ALTER TABLE new RENAME TO x"),
        ("ALTER TABLE orders RENAME TO new", "ALTER TABLE lines RENAME TO new"),
        ("DROP TABLE orders", "DROP TABLE orders; CREATE TABLE orders (id INT)"),
        ("INSERT INTO lines FROM v", "CREATE OR REPLACE PERSISTENT VIEW v AS SELECT 2, 2"),
        ("INSERT INTO lines VALUES (2, 20)", "ALTER SCHEMA shop SET (atomic = false)"),
        ("ALTER TABLE lines RENAME TO items", "DROP SCHEMA shop CASCADE"),
    ],
)
def test_a_name_must_still_mean_what_it_did(shop, other, ours, theirs):
    shop.run(f"CREATE PERSISTENT VIEW v AS SELECT 1, 1; BEGIN; {ours}")
    other.run(theirs)
    before = other.rows("FROM (SHOW ALL TABLES)")
    shop.fails("COMMIT", status="CONFLICT")
    assert other.rows("FROM (SHOW ALL TABLES)") == before


def test_a_clone_is_part_of_the_transaction(shop, other):
    shop.run("BEGIN; CREATE TABLE backup DEEP CLONE orders; TRUNCATE orders")
    shop.fails("CREATE TABLE late DEEP CLONE orders", "has changed the source", "INVALID")
    other.fails("FROM backup", status="NOT_FOUND")
    shop.run("COMMIT")
    assert other.rows("SELECT *, (SELECT count(*) FROM orders) FROM backup") == [(1, 10, 0)]


def unpublish(warehouse, name, version):
    """As if the writer had been killed just after its entry."""
    for path in (warehouse / "shop" / name).glob(f"_delta_log/{version:020}.*"):
        path.unlink()


def test_a_ratified_commit_is_read_before_it_is_published(shop, connect, warehouse):
    shop.run(f"BEGIN; {BOTH}; CREATE TABLE new AS SELECT 7 AS id; COMMIT")
    unpublish(warehouse, "lines", 1)
    unpublish(warehouse, "new", 0)
    reader = connect(read_only=True)
    reader.run("USE shop")
    assert reader.rows(COUNTS) == [(2, 2)]
    assert reader.rows("FROM new") == [(7,)]
    assert reader.column("SELECT version FROM (DESCRIBE HISTORY lines)") == [1, 0]
    assert deltars_rows(warehouse / "shop/lines") == [(1, 10)]

    connect().run("FROM shop.lines, shop.new")
    assert deltars_rows(warehouse / "shop/lines") == [(1, 10), (2, 20)]
    assert deltars_rows(warehouse / "shop/new") == [(7,)]


def test_vacuum_keeps_the_files_of_an_unpublished_commit(shop, connect, warehouse):
    shop.run(f"BEGIN; {BOTH}; COMMIT")
    unpublish(warehouse, "lines", 1)
    db = connect()
    db.run("SET delta_retention_check = false")
    db.fails(f"VACUUM '{warehouse}/shop/lines' RETAIN 0 HOURS", "atomic schema", "DENIED")
    db.run("VACUUM shop.lines RETAIN 0 HOURS")
    assert deltars_rows(warehouse / "shop/lines") == [(1, 10), (2, 20)]


def test_each_statement_of_upkeep_works(shop, warehouse):
    shop.run("""SET delta_retention_check = false;
        ALTER TABLE lines SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true',
            'delta.checkpointInterval' = '3', 'delta.logRetentionDuration' = 'interval 0 seconds',
            'delta.deletedFileRetentionDuration' = 'interval 0 seconds',
            'delta.autoOptimize.autoCompact' = 'true');
        INSERT INTO lines VALUES (2, 20), (3, 30), (4, 40); DELETE FROM lines WHERE id = 2;
        REORG TABLE lines APPLY (PURGE); OPTIMIZE lines; CHECKPOINT lines; VACUUM lines;
        VACUUM lines LOG; FSCK REPAIR TABLE lines; ERASE FROM lines WHERE id = 3;
        GENERATE symlink_format_manifest FOR TABLE orders; MAINTAIN SCHEMA shop""")
    assert deltars_rows(warehouse / "shop/lines") == shop.rows("FROM lines ORDER BY 1")
    assert shop.column("SELECT id FROM lines ORDER BY 1") == [1, 4]
    assert len(delta.data_files(warehouse / "shop/lines")) == 1


def test_an_atomic_schema_beside_other_tables(shop, other):
    shop.run("CREATE TABLE main.plain AS SELECT 1 AS n")
    shop.run(f"BEGIN; {BOTH}; UPDATE main.plain SET n = 2")
    other.run("UPDATE main.plain SET n = 3")
    shop.fails("COMMIT", "plain", "CONFLICT")
    assert shop.rows(COUNTS) == [(1, 1)]
    shop.run(f"BEGIN; {BOTH}; UPDATE main.plain SET n = 4; COMMIT")
    assert other.rows(f"{COUNTS}, (FROM main.plain)") == [(2, 2, 4)]


def test_what_it_cannot_hold_is_refused(shop):
    shop.run("CREATE TABLE main.plain (id INT)")
    shop.fails("CREATE TABLE t (id INT) LOCATION 'elsewhere'", "LOCATION", "UNSUPPORTED")
    shop.fails("ALTER TABLE main.plain RENAME TO shop.plain", "DEEP CLONE", "UNSUPPORTED")
    shop.fails("ALTER TABLE orders RENAME TO main.orders", "DEEP CLONE", "UNSUPPORTED")
    shop.fails("BEGIN; DROP TABLE main.plain", "inside a transaction")
    shop.fails("ALTER SCHEMA shop SET (atomic = false)", "inside a transaction")
    shop.run("ROLLBACK")
    shop.fails("CREATE SCHEMA s WITH (atomic = maybe)", "true or false", "INVALID")
    shop.fails("CREATE SCHEMA s WITH (atomik = true)", "atomic", "INVALID")
    shop.fails("CREATE SCHEMA shop WITH (atomic = true)", status="EXISTS")
    shop.fails("DESCRIBE HISTORY SCHEMA main", "not an atomic schema", "INVALID")
    shop.fails("DESCRIBE HISTORY SCHEMA nowhere", status="NOT_FOUND")
    shop.run("CREATE SCHEMA IF NOT EXISTS main WITH (atomic = true)")
    assert "is not atomic" in shop.warnings[-1]


def test_a_table_may_still_be_called_schema(db):
    db.run("CREATE TABLE schema AS SELECT 1 AS n; DELETE FROM schema")
    db.run("RESTORE schema TO VERSION AS OF 0; RESTORE schema VERSION AS OF 1; VACUUM schema LITE")
    assert len(db.rows("DESCRIBE HISTORY schema LIMIT 3")) == 3


def test_a_copy_of_the_folder_is_a_schema_of_its_own(shop, warehouse):
    shutil.copytree(warehouse / "shop", warehouse / "copy")
    shop.run("DELETE FROM copy.orders")
    assert shop.rows("FROM shop.orders") == [(1, 10)]
    assert atomic.live_tables(atomic.entries(warehouse / "copy"))["orders"]["version"] == 1
