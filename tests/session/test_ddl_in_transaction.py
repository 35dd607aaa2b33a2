"""The setting delta_ddl_in_transaction, which the ADBC driver and the SQLAlchemy dialect turn on."""

from pathlib import Path

import pytest

from harness import delta


@pytest.fixture
def table(db, warehouse):
    db.run("SET delta_ddl_in_transaction = true; CREATE TABLE t AS SELECT 1 AS a")
    return warehouse / "main/t"


def schemas(session):
    return [
        row["schema_name"]
        for row in session.dicts("SHOW SCHEMAS")
        if row["database_name"] == "warehouse"
    ]


def listed(session):
    tables = session.column("SELECT table_name FROM information_schema.tables ORDER BY 1")
    assert session.column("SHOW TABLES") == tables
    return tables


@pytest.mark.parametrize("end", ["COMMIT", "ROLLBACK"])
def test_a_drop_waits_for_the_commit(db, connect, table, end):
    db.run("BEGIN; INSERT INTO t VALUES (2); DROP TABLE t; DROP TABLE IF EXISTS t")
    for sql in ("FROM t", "INSERT INTO t VALUES (3)", "DROP TABLE t", "REPLACE TABLE t (a INT)"):
        db.fails(sql, status="NOT_FOUND")
    assert (listed(db), listed(connect())) == ([], ["t"])
    db.run(f"{end}; BEGIN; COMMIT")
    assert delta.versions(table) == ([] if end == "COMMIT" else [0])


def test_a_transaction_that_fails_drops_nothing(db, connect, table):
    db.run("CREATE TABLE u AS SELECT 1 AS a; BEGIN; UPDATE u SET a = 2; DROP TABLE t")
    connect().run("UPDATE u SET a = 3")
    db.fails("COMMIT", status="CONFLICT")
    db.fails("BEGIN; DROP TABLE t; INSERT INTO u VALUES ('x')")
    db.fails("COMMIT", "rolled back")
    db.run("INSERT INTO u VALUES (4); BEGIN; DROP TABLE t")
    db.close()
    assert delta.deltars_rows(table) == [(1,)]


def test_a_staging_table_comes_and_goes(db, table, warehouse):
    db.run("BEGIN; CREATE TABLE stage AS SELECT 2 AS a")
    assert listed(db) == ["stage", "t"]
    db.run("INSERT INTO t FROM stage; DROP TABLE stage; COMMIT")
    assert (delta.deltars_rows(table), list(table.parent.iterdir())) == ([(1,), (2,)], [table])


def test_drop_and_create_replace(db, table):
    db.run("BEGIN; DROP TABLE t")
    db.fails("CREATE TABLE t AS FROM t", status="NOT_FOUND")
    db.fails("COMMIT", "rolled back")
    db.run(
        "BEGIN; DROP TABLE t; CREATE TABLE IF NOT EXISTS T (b TEXT); INSERT INTO t VALUES ('x'); COMMIT"
    )
    assert (delta.deltars_rows(table), delta.deltars_rows(table, 0)) == ([("x",)], [(1,)])
    db.run("BEGIN; DROP TABLE t; CREATE TABLE t (c INT); DROP TABLE t; COMMIT")
    assert not table.exists()


@pytest.mark.parametrize(
    ("before", "problem"),
    [
        ("DROP TABLE t; CREATE TABLE t LOCATION 'outside' AS SELECT 1 AS a", "LOCATION"),
        ("INSERT INTO t WITH (txnAppId = 'x', txnVersion = 1) FROM t LIMIT 0", "batches"),
        ("ALTER TABLE t SET TBLPROPERTIES ('delta.appendOnly' = 'true')", "(?i)append"),
    ],
)
def test_where_replace_would_differ_it_is_refused(db, table, before, problem):
    db.run(f"{before}; BEGIN; DROP TABLE t")
    db.fails("CREATE TABLE t (b INT)", problem)
    db.fails("COMMIT", "rolled back")
    assert delta.deltars_rows(Path("outside") if "outside" in before else table) == [(1,)]


def test_a_drop_that_fails_after_the_commit_says_so(db, table):
    db.run(f"CREATE TABLE inside LOCATION '{table}/inside' AS SELECT 1 AS a")
    db.run("BEGIN; DROP TABLE t; CREATE TABLE u (a INT)")
    db.fails(
        "COMMIT", 'was committed, but then failed to drop "t".*another table', "PARTIAL_COMMIT"
    )
    assert listed(db) == ["inside", "t", "u"]


@pytest.mark.parametrize("end", ["COMMIT", "ROLLBACK"])
def test_stored_views_and_macros_wait_too(db, connect, table, end):
    db.run("""CREATE PERSISTENT VIEW old AS FROM t; CREATE PERSISTENT VIEW gone AS FROM t;
        BEGIN; CREATE TABLE u AS SELECT 5 AS a; CREATE PERSISTENT MACRO twice(x) AS 2 * x;
        CREATE PERSISTENT VIEW v AS SELECT twice(a) AS a FROM u; DROP VIEW gone""")
    db.fails("ALTER VIEW old RENAME TO v", "already exists")
    db.run("ALTER VIEW old RENAME TO new")
    assert (listed(db), db.rows("FROM v, new")) == (["new", "t", "u", "v"], [(10, 1)])
    assert listed(connect()) == ["gone", "old", "t"]
    db.run(end)
    expected = ["new", "t", "u", "v"] if end == "COMMIT" else ["gone", "old", "t"]
    assert listed(connect()) == listed(db) == expected


@pytest.mark.parametrize("alone", ["CREATE SCHEMA s", "OPTIMIZE t", "VACUUM t RETAIN 0 HOURS"])
def test_other_statements_run_alone_while_nothing_is_changed(db, connect, table, alone):
    db.run("SET delta_retention_check = false; BEGIN; FROM t")
    connect().run("INSERT INTO t VALUES (2)")
    db.execute(alone)
    assert db.in_transaction
    db.run("DELETE FROM t; ROLLBACK")
    assert (delta.deltars_rows(table), db.in_transaction) == ([(1,), (2,)], False)
    assert ("s" in schemas(db)) == (alone == "CREATE SCHEMA s")
    assert len(db.rows("FROM delta_list_files('t')")) == (1 if alone == "OPTIMIZE t" else 2)


@pytest.mark.parametrize(
    "change",
    ["DELETE FROM t", "DROP TABLE t", "CREATE TEMP TABLE x (a INT)", "CREATE TABLE atom.x (a INT)"],
)
def test_after_a_change_they_are_refused(db, table, change):
    db.run(f"CREATE SCHEMA atom WITH (atomic = true); BEGIN; {change}")
    db.fails("CREATE SCHEMA s", "cannot run inside a transaction")
    db.run("ROLLBACK")
    assert (delta.versions(table), schemas(db)) == ([0], ["atom", "main"])
