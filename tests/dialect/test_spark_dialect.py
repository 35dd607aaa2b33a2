"""The Spark dialect as a part of silt: choosing it, its errors and limits, and what it leaves as it
is. What its statements mean is compared with Spark in test_statements_on_spark.py."""

import datetime as dt
import json
import re
import subprocess
import sys
from decimal import Decimal

import pyarrow as pa
import pytest
from deltalake import DeltaTable

import silt
from harness import SILT


@pytest.fixture
def db(connect):
    session = connect()
    session.run("SET TimeZone = 'UTC'; SET dialect = 'spark'")
    return session


def test_a_script_changes_its_dialect_between_statements(connect):
    db = connect()
    assert db.value("SELECT current_setting('dialect')") == "duckdb"
    assert db.value(r"SELECT '\'; SET dialect = spark; SELECT 'a\';b' ; ; -- end") == "a';b"
    assert db.value(r"SELECT ';\''; SET dialect = 'duckdb'; SELECT '\'") == "\\"
    assert db.value("SET dialect = 'SPARK'; RESET dialect; SELECT [1, 2][1]") == 1
    db.fails("SET dialect = 'hive'", "'duckdb' or 'spark'", "INVALID")


def test_the_shell_reads_a_script_as_spark_s(cli, tmp_path):
    script = tmp_path / "script.sql"
    script.write_text('CREATE TABLE t AS SELECT "a\\";b" AS s;\n.tables\nSELECT s FROM t;')
    assert cli("-spark", "-csv", "-noheader", "-f", script).stdout.splitlines()[-1] == '"a"";b"'


def test_the_binding_works_in_the_dialect(warehouse):
    with silt.connect(warehouse, dialect="spark", autocommit=False) as db:
        silt.write("t", pa.table({"id": [1], 'a "b"': ["x"]}), connection=db)
        db.executemany("INSERT INTO t VALUES (?, ?)", [(2, "it's \\"), (3, None)])
        db.executemany("INSERT INTO t VALUES (?, ?)", [(4.9, 5), (5, "6")])
        db.commit()
        rows = [(1, "x"), (2, "it's \\"), (3, None), (4, "5"), (5, "6")]
        assert sorted(silt.read("t", connection=db).fetchall()) == rows
        assert silt.Table("t", connection=db).version() == 0
        with pytest.raises(silt.Error, match="where is DuckDB's SQL"):
            silt.read("t", where='id = "id"', connection=db)
        db.register("frame", pa.table({"n": pa.array([200], pa.uint8())}))
        assert db.execute('SELECT n + n, "n" FROM frame').fetchall() == [(400, "n")]
    with pytest.raises(silt.Error, match="no dialect 'hive'"):
        silt.connect(warehouse, dialect="hive")


def test_parameters(db):
    values = [1, 2**40, 1.5, "a'\\", b"\0", None, True, Decimal("1.50"), dt.date(2031, 3, 4)]
    values.append(dt.datetime(2031, 3, 4, 5, tzinfo=dt.timezone.utc))
    assert db.rows(f"SELECT {', '.join('?' * len(values))}", values) == [tuple(values)]
    db.run("CREATE TABLE IDENTIFIER(:t) AS SELECT :n AS n, ':n' AS s", {"t": "t", "n": 7})
    assert db.rows("SELECT * FROM IDENTIFIER(?) WHERE n = ?", ["t", 7]) == [(7, ":n")]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT 1,\n  nme FROM t", r"no column `nme` \(line 2, column 3\).*`id`, `name`"),
        ("SELECT *\nFROM t JOIN nowhere", r'"nowhere" does not exist.*\(line 2, column 13\)'),
        ("SELECT id FROM t\n WHERE id = = 1", r'"=" \(line 2, column 13\)'),
        ("UPDATE t SET name = list_sum(id)", r"list_sum.*\(line 1, column 21\)"),
        ('CREATE TABLE u COMMENT "\\n" AS\nSELECT nme FROM t', r"\(line 2, column 8\)"),
        ("CREATE TABLE u (a INT,\n b HUGEINT)", r"(?i)hugeint"),
        ("SELECT name FROM t GROUP BY id", r"`name` is neither grouped.*column 8"),
    ],
)
def test_errors_point_into_the_text(db, sql, message):
    db.run("CREATE TABLE t (id INT, name STRING)")
    db.fails(sql, message)


def test_an_error_in_the_rows_shows_none_of_the_translation(db):
    db.run("CREATE TABLE t AS SELECT 2147483647 AS n, 'x' AS s")
    for sql in ("SELECT n + 1 FROM t", "SELECT int(s) FROM t", "UPDATE t SET n = n * 1e9"):
        assert not re.search("LINE|_silt", str(db.fails(sql)))


@pytest.mark.parametrize(
    ("sql", "name"),
    [
        ("PRAGMA version", "PRAGMA"),
        ("CREATE MACRO m() AS 1", "CREATE MACRO"),
        ("CREATE TEMP TABLE m (a INT)", "CREATE TEMP TABLE"),
        ("CREATE TABLE memory.main.m (a TIMESTAMP)", "not a Delta table"),
        ("SHOW FUNCTIONS", "SHOW FUNCTIONS"),
        ("FROM read_csv('a.csv')", "read_csv"),
        ("FROM range(1) INSERT INTO t SELECT * INSERT INTO t SELECT *", "more than one INSERT"),
        ("VACUUM t USING INVENTORY (SELECT 1)", "USING INVENTORY"),
        ("COPY t TO 'a.csv'", "COPY"),
        ("SET default_collation = nocase", "default_collation"),
        ("SELECT '${env:HOME}'", "env:HOME"),
        ("SET TIME ZONE '+05:30'", "05:30"),
    ],
)
def test_what_it_lacks_is_refused_by_name(db, sql, name):
    db.run("CREATE TABLE t (id INT)")
    db.fails(sql, name, "UNSUPPORTED")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM (" * 150 + "SELECT 1" + ")" * 150,
        "(" * 900 + "SELECT 1" + ")" * 900,
        "SELECT * FROM " + "(" * 900 + "range(1)" + ")" * 900,
        "SELECT 1 FROM range(1)" + ", range(1)" * 20_000,
        "SELECT 1" + " |> LIMIT 1" * 20_000,
        "SELECT 1 a0" + "".join(f", a{i} + 1 a{i + 1}" for i in range(300)),
        "SELECT count(*) a0"
        + "".join(f", a{i} + a{i} a{i + 1}" for i in range(60))
        + " HAVING a60 > 0",
    ],
    ids=["subqueries", "brackets", "tables", "joins", "pipes", "aliases", "doubling"],
)
def test_too_much_nesting_is_refused(db, sql):
    db.fails(sql, status="LIMIT")


def test_nesting_below_the_limits_runs(db):
    assert db.value("SELECT n + 1 n FROM (" * 60 + "SELECT 0 n" + ")" * 60) == 60
    parts = " UNION ALL ".join(f"SELECT {i} n" for i in range(300))
    assert db.value(f"SELECT count(DISTINCT n) FROM ({parts})") == 300


def test_a_struct_that_spark_would_match_either_way_is_refused(db):
    db.run("CREATE TABLE t (s STRUCT<x: INT, y: INT>)")
    db.fails(
        "INSERT INTO t BY NAME SELECT named_struct('y', 1, 'x', 2) s", "BY NAME", "UNSUPPORTED"
    )


def test_a_function_that_calls_itself_is_refused(db):
    db.run("CREATE TEMP FUNCTION f(x INT) RETURN x")
    db.run("CREATE OR REPLACE TEMP FUNCTION f(x INT) RETURN f(x) + f(x)")
    db.fails("SELECT f(1)", "stands for itself", "LIMIT")


def test_files_are_skipped_as_in_the_default_dialect(db):
    db.run(
        "CREATE TABLE t (id BIGINT, n DECIMAL(9, 2), s STRING, at TIMESTAMP, r STRUCT<a: INT>, day DATE) PARTITIONED BY (day)"
    )
    db.run(
        """INSERT INTO t SELECT id, id, string(id), timestamp(date_add('2031-01-01', int(id))), struct(id),
        date_add('2031-01-01', int(id)) FROM range(6); CREATE VIEW v AS SELECT * FROM t"""
    )

    def kept(sql):
        return [int(n) for n in re.findall(r"kept (\d+) of 6", db.rows(sql)[-1][1])]

    for condition, files in {
        "id = 3": 1,
        "id = '3'": 1,
        "id IN (1, 2) OR id > 4": 3,
        "id BETWEEN 1 AND 2": 2,
        "n < 1.5": 2,
        "s = '2'": 1,
        "s LIKE '2%'": 1,
        "s IS NULL": 0,
        "r.a = 2": 1,
        "day = '2031-01-02'": 1,
        "day >= DATE '2031-01-04' + 1": 2,
        "year(day) = 2030": 0,
        "t.at < '2031-01-02 12:00:00'": 2,
    }.items():
        for sql in (
            "SELECT sum(id) FROM t WHERE {}",
            "SELECT * FROM (SELECT * FROM v) t WHERE {}",
            "UPDATE t SET id = 0 WHERE {}",
        ):
            explain = f"EXPLAIN {sql.format(condition)}"
            assert kept(explain) == kept(f"/* duckdb */ {explain}") == [files], explain
    merge = "EXPLAIN MERGE INTO t USING (SELECT 2 AS id) s ON t.id = s.id WHEN MATCHED THEN DELETE"
    assert kept(merge) == kept(f"/* duckdb */ {merge}") == [1]


@pytest.mark.parametrize("kind", ["FLOAT", "DOUBLE"])
@pytest.mark.parametrize(
    "rows",
    [
        "SELECT DISTINCT x FROM t",
        "SELECT x FROM t GROUP BY x",
        "SELECT x FROM t UNION SELECT x FROM t",
    ],
)
def test_files_are_skipped_below_groups_of_floats(db, kind, rows):
    db.run(f"CREATE TABLE t (x {kind}); INSERT INTO t VALUES (-0.0D); INSERT INTO t VALUES (2)")
    query = f"SELECT string(x) FROM ({rows}) WHERE "

    assert set(re.findall(r"kept (\d) of 2", db.rows(f"EXPLAIN {query} x = 0")[-1][1])) == {"1"}
    assert db.column(f"{query} x = 0") == db.column(f"{query} string(x) = '0.0'") == ["0.0"]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM (SELECT *, {} AS n FROM t) WHERE n = 1",
        "WITH ranked AS (SELECT *, {} AS n FROM t) SELECT id FROM ranked WHERE n <= 2",
        "SELECT *, {} AS n FROM t QUALIFY n = 1",
    ],
)
def test_the_first_rows_of_each_key_are_found_without_sorting_the_rest(db, query):
    db.run("CREATE TABLE t AS SELECT id, id % 2 AS k FROM range(4)")
    sql = query.format("row_number() OVER (PARTITION BY k ORDER BY id DESC)")
    assert "WINDOW" not in str(db.rows(f"EXPLAIN {sql}"))
    assert "WINDOW" in str(db.rows(f"EXPLAIN {sql.replace('row_number', 'cume_dist')}"))


def test_the_log_answers_an_aggregate(db, warehouse):
    db.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT id, id % 2 p FROM range(4)")
    for file in warehouse.rglob("part-*.parquet"):
        file.unlink()
    assert db.rows("SELECT count(*), max(p) FROM t") == [(4, 1)]


def test_a_view_lasts_and_keeps_its_meaning(db, connect):
    db.run(
        "CREATE TABLE t (a ARRAY<INT>, n INT, spare INT) TBLPROPERTIES (delta.columnMapping.mode = 'name', delta.enableTypeWidening = TRUE)"
    )
    db.run("INSERT INTO t VALUES (array(1, 2), 5, 0)")
    query = 'SELECT a[0], "n", CAST(n / 2 AS INT) FROM t'
    db.run(f"CREATE VIEW default.v (x COMMENT 'first', y, z) AS {query}")
    db.run("ALTER TABLE t DROP COLUMN spare; CREATE SCHEMA other; USE other")
    assert db.rows("SELECT * FROM spark_catalog.default.v") == [(1, "n", 2)]
    db.fails("SELECT * FROM v", status="NOT_FOUND")
    assert db.rows("SHOW VIEWS IN default") == [("default", "v", False)]
    later = connect()
    assert later.rows("FROM v") == [(1, "n", 2)]
    assert query in later.value("SHOW CREATE VIEW v")
    later.run("ALTER TABLE t ALTER n TYPE BIGINT")
    later.fails("FROM v", 'column "n", whose type is no longer int')
    db.run("CREATE TEMP VIEW passing AS SELECT 1 a")
    db.fails("CREATE VIEW w AS SELECT * FROM passing", "cannot read passing")


def test_a_view_that_needs_its_time_zone_fails_in_another(db):
    db.run("CREATE TABLE t AS SELECT TIMESTAMP '2031-03-04 23:00:00' at, 1 n")
    db.run("CREATE VIEW plain AS SELECT * FROM t")
    values = [
        "hour(at)",
        "date(at)",
        "string(at)",
        "at + INTERVAL 1 DAY",
        "current_date()",
        "timestamp(n || '000')",
        "at > '2031-03-04'",
    ]
    for i, value in enumerate(values):
        db.run(f"CREATE VIEW v{i} AS SELECT {value} x FROM t; SELECT * FROM v{i}")
    db.run("SET TIME ZONE 'Asia/Tokyo'")
    assert db.value("SELECT hour(at) FROM plain") == 8
    for i in range(len(values)):
        db.fails(f"SELECT * FROM v{i}", "only in the time zone UTC")


def test_a_schema_that_is_called_default_keeps_its_name(connect):
    db = connect()
    db.run(
        'CREATE SCHEMA "default"; CREATE TABLE "default".t AS SELECT 1; CREATE TABLE t AS SELECT 2'
    )
    assert db.value("SET dialect = 'spark'; SELECT * FROM default.t") == 1


def test_a_view_that_was_replaced_leads_to_no_table(db):
    db.run("CREATE TABLE t AS SELECT 1 id; CREATE TEMP VIEW v AS SELECT * FROM t")
    db.run("/* duckdb */ CREATE OR REPLACE TEMP VIEW v AS FROM t WHERE id > 1")
    db.fails("DELETE FROM v", "not a Delta table")


def test_macros_do_not_change_a_translation(db):
    db.run("CREATE TABLE t AS SELECT -1 n")
    db.run("/* duckdb */ CREATE MACRO abs(x) AS 0")
    db.run("UPDATE t SET n = abs(n) + 1; INSERT INTO t SELECT abs(-3)")
    assert db.value("SELECT sum(abs(n)) FROM t") == 5


def test_silt_s_own_statements(db, tmp_path):
    (tmp_path / "a.csv").write_text('id;team\n1;"team"\n2;ops\n')
    db.run("CREATE TABLE t (id INT, team STRING)")
    db.run("""COPY INTO t FROM "a.csv" FILEFORMAT = CSV FORMAT_OPTIONS ('sep' = "\\u003b")""")
    db.run("BEGIN; DELETE FROM t; ROLLBACK; BEGIN")
    db.fails("INSERT INTO t SELECT id / 0, '' FROM t")
    db.fails("SELECT * FROM t", "aborted")
    db.run("ROLLBACK; SET spark.databricks.delta.retentionDurationCheck.enabled = false")
    db.run('ERASE FROM t WHERE team = "team"; MAINTAIN SCHEMA default')
    db.run('ATTACH "warehouse/main/t" AS again (TYPE delta)')
    assert db.rows("SELECT * FROM again") == [(2, "ops")]
    db.run("SET threads = 1; SET memory_limit = 1GB; SET delta_user_metadata = 'it\\'s'")
    settings = "SELECT current_setting('threads'), current_setting('delta_user_metadata')"
    assert db.rows(f"/* duckdb */ {settings}") == [(1, "it's")]


def test_spark_s_settings_reach_the_log(db, warehouse):
    db.run("CREATE TABLE t (id INT); SET spark.databricks.delta.commitInfo.userMetadata = a note")
    db.run(
        "SET spark.databricks.delta.write.txnAppId = a; SET spark.databricks.delta.write.txnVersion = 4"
    )
    db.run("INSERT INTO t VALUES (1); INSERT INTO t VALUES (1)")
    db.fails("DELETE FROM t", "only INSERT", "UNSUPPORTED")
    db.run("RESET; DELETE FROM t")
    table = DeltaTable(warehouse / "main/t")
    assert [commit.get("userMetadata") for commit in table.history()] == [None, "a note", None]
    assert table.transaction_version("a") == 4


def test_guards_hold_in_the_dialect(db, connect, tmp_path):
    db.run("CREATE TABLE t AS SELECT 1 id")
    db.run("/* duckdb */ COPY t TO 'outside.parquet'")
    reader = connect(read_only=True)
    reader.run("SET dialect = 'spark'")
    for sql in ("DELETE FROM t", "CREATE VIEW v AS SELECT 1 a", "CREATE TABLE u AS SELECT 1 a"):
        reader.fails(sql, "read-only")
    assert db.value("SELECT * FROM parquet.`./outside.parquet`") == 1
    db.run(
        f"SET allowed_directories = array('{tmp_path}/warehouse'); SET enable_external_access = false"
    )
    assert db.value("SELECT * FROM t") == 1
    db.fails("SELECT * FROM parquet.`./outside.parquet`", status="DENIED")


@pytest.mark.slow
def test_the_shared_statements(shared, tmp_path):
    check = shared / "spark-sql/check.py"
    if not check.exists():
        pytest.skip(f"there is no {check}")
    verdicts = tmp_path / "verdicts.json"
    subprocess.run([sys.executable, check, "--silt", SILT, "--json", verdicts], check=True)
    assert any(case["verdict"] == "same" for case in json.loads(verdicts.read_text()))


def test_an_atomic_schema_is_run_from_the_dialect(db):
    db.run("""CREATE TABLE t (id INT); ALTER SCHEMA default SET (atomic = true);
        BEGIN; INSERT INTO t VALUES (1.9); CREATE VIEW v AS SELECT id FROM t; COMMIT""")
    assert db.column("SELECT * FROM v") == [1]
    latest = db.rows("DESCRIBE HISTORY SCHEMA default")[0][0]

    db.run(f"RESTORE SCHEMA default TO VERSION AS OF {latest - 1}; VACUUM SCHEMA default")

    assert db.rows("SELECT * FROM t") == []
    db.fails("SELECT * FROM v", status="NOT_FOUND")


@pytest.mark.parametrize("changes", ["new_changes('default.source', 'c')", "news"])
@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO t SELECT abs(id) FROM {}",
        "MERGE INTO t USING (SELECT abs(id) id FROM {}) s ON false WHEN NOT MATCHED THEN INSERT *",
    ],
)
def test_new_changes_are_taken_once(db, changes, statement):
    db.run("CREATE TABLE source AS SELECT 1 AS id; CREATE TABLE t (id INT)")
    db.run("/* duckdb */ CREATE PERSISTENT VIEW news AS FROM new_changes('source', 'c')")
    take = statement.format(changes)

    db.run(f"{take}; INSERT INTO source VALUES (2)")
    assert db.column(f"SELECT abs(id) FROM {changes}") == [2]
    db.run(f"{take}; {take}")

    assert db.column("SELECT id FROM t ORDER BY id") == [1, 2]
