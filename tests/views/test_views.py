"""Stored views and macros: what the next session finds, and what it cannot disturb."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import silt
from harness.foreign import kept


@pytest.fixture
def t(db):
    db.run("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2); CREATE SCHEMA s")
    return db


def test_a_view_and_a_macro_are_there_for_the_next_process(t, cli):
    t.run(
        "CREATE PERSISTENT MACRO twice(x, n INT := 1 + 1) AS x * n;"
        "CREATE PERSISTENT MACRO over_(n) AS TABLE FROM t WHERE id > n;"
        "CREATE PERSISTENT FUNCTION s.add_up(a) AS a, (a, b) AS twice(a) + b;"
        "CREATE PERSISTENT VIEW Big (Key) AS SELECT twice(id), id FROM over_(1) -- a note"
    )
    script = "SELECT key, id, s.add_up(1), s.add_up(5, 1), id.twice(n := 3) FROM BIG"
    assert cli.sql(script, "-csv").splitlines()[1] == "4,2,1,11,6"


def test_a_macro_can_be_called_as_a_method_in_a_view(t, connect):
    t.run("CREATE PERSISTENT MACRO twice(x) AS 2 * x")
    t.run("CREATE PERSISTENT VIEW v AS SELECT abs(id).twice() + id.twice() FROM t")
    assert connect().column("FROM v ORDER BY 1") == [4, 8]


def test_a_built_in_function_asks_nothing_of_storage(t, warehouse):
    (warehouse / "main/.macros").symlink_to(".macros")
    t.fails("SELECT nope(1)", "nope.json", "IO")
    t.run(
        "SELECT unnest([1]), unlist([1]), ifnull(1, 2), try(1), current_date, nullif(1, 2), ('a').upper(), "
        "row_number() OVER (), lag(1) OVER (), count(*) OVER (), [x FOR x IN [1]] FROM range(1)"
    )


def test_a_plain_view_is_stored_only_under_the_setting(t, connect):
    t.run(
        "CREATE VIEW a AS FROM t; SET persistent_views = true; CREATE VIEW b AS FROM t;"
        "CREATE TEMP VIEW c AS FROM t; CREATE VIEW memory.d AS FROM t; CREATE MACRO m() AS 1;"
        "CREATE RECURSIVE VIEW e (n) AS SELECT 1 UNION ALL SELECT n + 1 FROM e WHERE n < 3;"
        "RESET persistent_views; CREATE VIEW f AS FROM t"
    )
    other = connect()
    assert t.column("SHOW VIEWS") == ["a", "b", "c", "e", "f"]
    assert other.column("SHOW VIEWS") == ["b", "e"]
    assert other.column("FROM e") == [1, 2, 3]
    assert other.column("SHOW MACROS") == []


def test_a_query_by_a_view_skips_files(t, connect):
    t.run("CREATE PERSISTENT VIEW v (key) AS FROM t; CREATE PERSISTENT VIEW w AS FROM v")
    t.run("CREATE PERSISTENT MACRO one(n) AS TABLE FROM w WHERE key = n")
    for query, files in {"FROM w": 2, "FROM w WHERE key = 2": 1, "FROM one(1)": 1}.items():
        assert kept(connect(), query) == files


@pytest.mark.parametrize(("gone", "conflicts"), [(1, True), (2, False)])
def test_a_read_by_a_view_is_part_of_the_transaction(t, connect, gone, conflicts):
    t.run("CREATE PERSISTENT VIEW ones AS FROM t WHERE id = 1")
    t.run("BEGIN; INSERT INTO t SELECT id + 10 FROM ones")
    connect().run(f"DELETE FROM t WHERE id = {gone}")
    if conflicts:
        t.fails("COMMIT", status="CONFLICT")
    else:
        t.run("COMMIT")


def test_another_sessions_change_shows_in_the_next_transaction(t, connect):
    other = connect()
    t.run("CREATE PERSISTENT VIEW v AS SELECT 1; CREATE PERSISTENT MACRO m() AS 1")
    other.run("PREPARE q AS SELECT *, m() FROM v; BEGIN")
    assert other.rows("EXECUTE q") == [(1, 1)]
    t.run("CREATE OR REPLACE PERSISTENT VIEW v AS SELECT 2, 3")
    t.run("CREATE OR REPLACE PERSISTENT MACRO m() AS 4")
    assert other.rows("EXECUTE q") == [(1, 1)]
    assert other.rows("COMMIT; EXECUTE q") == [(2, 3, 4)]
    t.run("DROP VIEW v")
    other.fails("EXECUTE q", "v does not exist", "NOT_FOUND")


def test_of_racing_creators_one_wins_and_readers_never_see_half_a_view(t, connect):
    def create(number):
        session = connect()
        try:
            session.run(f"CREATE PERSISTENT VIEW v AS SELECT {number}")
        except silt.Error as error:
            return error.status.name
        return number

    def replace_and_read(number):
        session = connect()
        for _ in range(10):
            session.run(f"CREATE OR REPLACE PERSISTENT VIEW v AS SELECT {number}")
            assert session.value("FROM v") in range(4)

    with ThreadPoolExecutor(4) as pool:
        outcomes = sorted(pool.map(create, range(4)), key=str)
        assert outcomes == [t.value("FROM v"), "EXISTS", "EXISTS", "EXISTS"]
        list(pool.map(replace_and_read, range(4)))


BODIES = [
    "FROM t",
    "FROM main.t",
    "FROM warehouse.t",
    "SELECT t.id FROM t",
    "WITH t AS (FROM warehouse.main.t) FROM t",
    "FROM t VERSION AS OF 1",
    "FROM t@v1",
    "FROM query_table('t')",
    "FROM query('FROM t')",
    "FROM delta.`warehouse/main/t`",
    "FROM delta_scan('warehouse/main/t')",
    "SELECT version + 1 FROM (DESCRIBE HISTORY t)",
    "SELECT row_number() OVER () FROM delta_list_files('t')",
    "SELECT row_number() OVER () FROM delta_list_files(t)",
    "SELECT same(id) FROM t",
    "SELECT id FROM t WHERE EXISTS (FROM duckdb_databases) AND EXISTS (FROM information_schema.schemata)",
]


@pytest.mark.parametrize("schema", ["main", "s"])
def test_names_mean_what_they_meant_whatever_the_reader_has(t, connect, monkeypatch, schema):
    t.run("CREATE PERSISTENT MACRO same(x) AS x")
    for number, body in enumerate(BODIES):
        t.run(f"CREATE PERSISTENT VIEW {schema}.v{number} AS {body}")
        if "(t)" not in body:
            t.run(f"CREATE PERSISTENT MACRO {schema}.m{number}() AS TABLE {body}")
    t.run("CREATE TABLE s.t AS SELECT 7 AS id")
    monkeypatch.chdir("/")
    reader = connect()
    reader.run("CREATE TEMP TABLE t AS SELECT 8 AS id; CREATE TEMP MACRO same(x) AS 9; USE memory")
    for number, body in enumerate(BODIES):
        assert reader.column(f"FROM warehouse.{schema}.v{number} ORDER BY 1") == [1, 2], body
        if "(t)" not in body:
            assert reader.column(f"FROM warehouse.{schema}.m{number}() ORDER BY 1") == [1, 2], body


def test_a_view_looks_in_its_own_schema_first_and_stays_there(t):
    t.run("CREATE TABLE s.t AS SELECT 7 AS id; CREATE PERSISTENT VIEW s.v AS FROM t")
    assert t.column("FROM s.v") == [7]
    t.run("DROP TABLE s.t")
    t.fails("FROM s.v", "t does not exist", "NOT_FOUND")


def test_a_views_version_is_fixed_and_a_macros_is_not(t, connect):
    t.run(
        "SET VARIABLE n = 0; CREATE PERSISTENT VIEW first_ AS FROM t VERSION AS OF getvariable('n');"
        "CREATE PERSISTENT VIEW last_ AS FROM t AT (TIMESTAMP => (SELECT max(timestamp) FROM (DESCRIBE HISTORY t)));"
        "CREATE PERSISTENT VIEW v AS FROM t; CREATE PERSISTENT MACRO at_(n) AS TABLE FROM t VERSION AS OF n;"
        "INSERT INTO t VALUES (3)"
    )
    other = connect()
    for source, rows in {"first_": 1, "last_": 2, "at_(2)": 3, "v VERSION AS OF 0": 1}.items():
        assert other.value(f"SELECT count(*) FROM {source}") == rows


@pytest.mark.parametrize("kind", ["VIEW x AS", "MACRO x() AS TABLE"])
def test_what_needs_a_temporary_object_is_refused(t, warehouse, kind):
    t.run(
        "CREATE TEMP TABLE a (i INT); CREATE VIEW b AS FROM t; CREATE TABLE memory.c (i INT);"
        "CREATE MACRO d(x) AS x; CREATE TEMP MACRO e() AS TABLE FROM t; CREATE SEQUENCE f;"
        "CREATE TYPE g AS ENUM ('x')"
    )
    for body in [
        "FROM a",
        "FROM t WHERE id IN (SELECT id FROM b)",
        "FROM memory.c",
        "SELECT d(1)",
        "SELECT id.d() FROM t",
        "FROM e()",
        "SELECT nextval('f')",
        "SELECT 'x'::g",
        "SELECT CAST('x' AS g)",
        "FROM query_table('a')",
        "FROM query('FROM a')",
    ]:
        t.fails(f"CREATE PERSISTENT {kind} {body}", "only as long as this session", "INVALID")
    assert not list(warehouse.glob("*/.*s"))
    t.run(f"CREATE PERSISTENT {kind} WITH a AS (SELECT 1 AS g), d(b) AS (FROM a) FROM d")


def test_a_view_may_read_what_is_attached_and_fails_where_it_is_not(t, connect):
    attach = "ATTACH 'file.duckdb' AS f; ATTACH 'warehouse/main/t' AS p (TYPE delta);"
    t.run(f"{attach} CREATE TABLE f.a AS SELECT 2 AS id")
    t.run("CREATE PERSISTENT VIEW v AS FROM f.a JOIN p USING (id); DETACH f")
    other = connect()
    other.fails("FROM v", "does not exist")
    assert other.column(f"{attach} FROM v") == [2]


def test_a_stale_definition_fails_only_what_uses_it(t, connect):
    t.run(
        "CREATE TABLE u AS SELECT 1 AS a; CREATE PERSISTENT VIEW good AS FROM t;"
        "CREATE PERSISTENT VIEW stale AS FROM u VERSION AS OF 0;"
        "CREATE PERSISTENT MACRO m() AS TABLE FROM u; DROP TABLE u"
    )
    other = connect()
    other.fails("FROM stale", 'in stored view "stale".*"u" does not exist', "NOT_FOUND")
    other.fails("FROM m()", 'u does not exist.*stored macro "m" names it', "NOT_FOUND")
    assert other.column("SHOW TABLES") == ["good", "stale", "t"]
    assert other.column("SELECT column_names FROM (SHOW ALL TABLES)") == [["id"], [], ["id"]]
    assert other.column("SELECT view_name FROM duckdb_views ORDER BY 1") == ["good", "stale"]
    assert other.warnings == []
    assert other.column("SELECT table_name FROM information_schema.columns") == ["good", "t"]
    assert ['view "stale" is left out' in warning for warning in other.warnings] == [True]
    other.run("ALTER VIEW stale RENAME TO old; CREATE TABLE u AS SELECT 5 AS b")
    assert other.dicts("FROM old") == other.dicts("FROM m()") == [{"b": 5}]


@pytest.mark.parametrize(
    ("text", "cause", "status"),
    [
        ("", "empty", "CORRUPT"),
        ('{"format":1,"dialect":"duckdb","sch', "unexpected end", "CORRUPT"),
        ('{"format":1,"dialect":"duckdb","schema":"main"}', '"sql" is missing', "CORRUPT"),
        ('{"format":2}', "format 2.*newer silt", "UNSUPPORTED"),
        ('{"format":1,"dialect":"x"}', "dialect.*newer silt", "UNSUPPORTED"),
    ],
)
def test_a_damaged_file_is_named_and_can_be_replaced(t, warehouse, text, cause, status):
    t.run("CREATE PERSISTENT VIEW v AS FROM t; CREATE PERSISTENT MACRO m() AS 1")
    (warehouse / "main/.views/v.json").write_text(text)
    (warehouse / "main/.macros/m.json").write_text(text)
    t.fails("FROM v", f'view "v" of schema "main".*{cause}', status)
    t.fails("SELECT m()", f'macro "m" of schema "main".*{cause}', status)
    assert t.column("SELECT table_name FROM information_schema.tables") == ["t"]
    assert t.column("SHOW VIEWS") == ["v"]
    assert t.value("DROP MACRO m; CREATE OR REPLACE PERSISTENT VIEW v AS SELECT 1; FROM v") == 1


def test_a_stored_text_is_one_query(t, warehouse):
    t.run("CREATE PERSISTENT VIEW v AS FROM t; CREATE PERSISTENT MACRO m() AS 1")
    record = {"format": 1, "dialect": "duckdb", "schema": "main"}
    (warehouse / "main/.views/v.json").write_text(json.dumps(record | {"sql": "DELETE FROM t"}))
    (warehouse / "main/.macros/m.json").write_text(json.dumps(record | {"sql": "() AS 1; FROM t"}))
    t.fails("FROM v", "one query was expected")
    t.fails("SELECT m()", "one macro was expected")


def test_a_cycle_is_refused_when_made_and_fails_when_met(t, warehouse):
    t.run(
        "CREATE PERSISTENT VIEW a AS FROM t; CREATE PERSISTENT VIEW b AS FROM a;"
        "CREATE PERSISTENT MACRO f(x) AS x; CREATE PERSISTENT MACRO g(x) AS f(x);"
        "CREATE PERSISTENT MACRO h() AS TABLE FROM b"
    )
    for cycle in [
        "VIEW a AS FROM b",
        "VIEW a AS FROM a",
        "VIEW a AS FROM h()",
        "MACRO f(x) AS g(x)",
    ]:
        t.fails(f"CREATE OR REPLACE PERSISTENT {cycle}", "recursion|depends on itself")
    assert t.column("SELECT g(id) FROM b ORDER BY 1") == [1, 2]
    shutil.copy(warehouse / "main/.views/b.json", warehouse / "main/.views/a.json")
    shutil.copy(warehouse / "main/.macros/g.json", warehouse / "main/.macros/f.json")
    t.fails("FROM b", "infinite recursion")
    t.fails("SELECT g(1)", "depends on itself")
    assert t.column("SELECT table_name FROM information_schema.columns") == ["t"]


def test_one_name_is_one_thing(t):
    t.run("CREATE PERSISTENT VIEW v AS FROM t; CREATE VIEW own AS FROM t")
    t.run("CREATE PERSISTENT MACRO v() AS 1")
    for statement in [
        "CREATE OR REPLACE PERSISTENT VIEW t AS SELECT 1",
        "CREATE OR REPLACE TABLE v (a INT)",
        "CREATE PERSISTENT VIEW V AS SELECT 1",
        "CREATE PERSISTENT VIEW own AS SELECT 1",
        "CREATE OR REPLACE VIEW v AS SELECT 1",
        "CREATE OR REPLACE MACRO v() AS 2",
        "CREATE PERSISTENT MACRO sum(x) AS 2",
        "CREATE PERSISTENT MACRO Rank() AS 2",
        "ALTER TABLE t RENAME TO v",
        "ALTER VIEW v RENAME TO t",
        "ALTER VIEW v RENAME TO own",
        "ALTER VIEW own RENAME TO v",
        "ALTER MACRO v RENAME TO range",
    ]:
        t.fails(statement, status="EXISTS")
    for statement in ["DROP TABLE v", "OPTIMIZE v", "ALTER TABLE v ADD COLUMN a INT"]:
        t.fails(statement, "v is a view")
    for statement in ["INSERT INTO v VALUES (1)", "DELETE FROM v", "UPDATE v SET id = 1"]:
        t.fails(statement, "table")
    t.run(
        "CREATE VIEW IF NOT EXISTS v AS SELECT 1; CREATE PERSISTENT VIEW IF NOT EXISTS v AS SELECT 1"
    )
    assert t.column("FROM v ORDER BY 1") == [1, 2]


def test_replacing_a_sessions_own_definition_stores_it(t, connect):
    t.run("CREATE VIEW v AS SELECT 1; CREATE MACRO m() AS 1")
    t.run("CREATE OR REPLACE PERSISTENT MACRO m() AS 2")
    t.run("CREATE OR REPLACE PERSISTENT VIEW v AS SELECT m()")
    assert t.value("FROM v") == connect().value("FROM v") == 2


def test_a_table_that_another_writer_put_there_hides_a_view(t, warehouse):
    t.run("CREATE PERSISTENT VIEW v AS SELECT 7")
    shutil.copytree(warehouse / "main/t", warehouse / "main/v")
    assert t.column("FROM v ORDER BY 1") == [1, 2]
    assert t.rows("SELECT table_name, table_type FROM information_schema.tables ORDER BY 1") == [
        ("t", "BASE TABLE"),
        ("v", "BASE TABLE"),
    ]
    t.run("DROP VIEW v")
    assert t.column("FROM v ORDER BY 1") == [1, 2]
    assert not list(warehouse.glob("main/.views/*"))


def test_rename_and_drop(t, connect):
    t.run("CREATE PERSISTENT VIEW s.v AS FROM t; CREATE PERSISTENT MACRO s.m() AS TABLE FROM t")
    t.run('ALTER VIEW s.v RENAME TO "a.b/é"; ALTER TABLE s."a.b/é" RENAME TO s.w')
    t.run("ALTER MACRO s.m RENAME TO n")
    t.fails("ALTER VIEW s.w RENAME TO main.w", "out of its schema")
    other = connect()
    assert other.column("SHOW VIEWS IN s") + other.column("SHOW MACROS IN s") == ["w", "n"]
    other.run("USE s; CREATE TEMP VIEW w AS SELECT 7; DROP PERSISTENT VIEW w; DROP MACRO TABLE n")
    assert other.value("FROM w") == 7
    assert t.column("SHOW VIEWS IN s") + t.column("SHOW MACROS IN s") == []
    t.fails("DROP PERSISTENT VIEW s.w", "no stored view", "NOT_FOUND")
    t.run("DROP VIEW IF EXISTS s.w; DROP PERSISTENT MACRO IF EXISTS s.n; DROP SCHEMA s")


@pytest.mark.parametrize("definition", ["VIEW s.x AS FROM t", "MACRO s.x() AS 1"])
def test_a_schema_that_holds_one_is_dropped_only_with_cascade(t, warehouse, definition):
    t.run(f"CREATE PERSISTENT {definition}")
    t.fails("DROP SCHEMA s", 'still holds (view|macro) "x".*CASCADE')
    t.run("DROP SCHEMA s CASCADE")
    t.fails(f"CREATE PERSISTENT {definition}", 'schema "s" does not exist', "NOT_FOUND")
    assert not (warehouse / "s").exists()


def test_they_are_listed_and_shown_with_their_comments(t, connect):
    t.run(
        "CREATE PERSISTENT VIEW v (key COMMENT 'the key') COMMENT 'old' AS SELECT *, 'x' AS Tag FROM t;"
        "CREATE PERSISTENT MACRO m(a) AS a + 1; COMMENT ON VIEW v IS 'it''s new';"
        "COMMENT ON COLUMN v.tag IS 'a tag'; COMMENT ON MACRO m IS 'one more';"
        "ALTER TABLE t ADD COLUMN day DATE"
    )
    t.fails("COMMENT ON COLUMN v.id IS 'x'", 'no column "id"', "NOT_FOUND")
    db = connect()
    made = db.value("SHOW CREATE VIEW v")
    assert made == db.value("SHOW CREATE TABLE v") == db.value("SELECT sql FROM duckdb_views")
    assert db.rows("SELECT view_name, comment FROM duckdb_views") == [("v", "it's new")]
    assert (
        db.value("SELECT table_type FROM information_schema.tables WHERE table_name = 'v'")
        == "VIEW"
    )
    assert db.rows(
        "SELECT column_name, data_type, comment FROM duckdb_columns WHERE table_name = 'v'"
    ) == [
        ("key", "INTEGER", "the key"),
        ("day", "DATE", None),
        ("Tag", "VARCHAR", "a tag"),
    ]
    assert db.column("SELECT column_name FROM (DESCRIBE v)") == ["key", "day", "Tag"]
    assert {("key", "int", "the key"), ("Type", "VIEW", "")} < set(db.rows("DESCRIBE EXTENDED v"))
    assert db.rows(
        "SELECT function_name, parameters, comment FROM duckdb_functions() WHERE NOT internal AND database_name = 'warehouse'"
    ) == [("m", ["a"], "one more")]
    assert db.column("FROM (SHOW VIEWS LIKE 'x*')") == []
    macro = db.value("SHOW CREATE MACRO m")
    db.run(f"DROP VIEW v; DROP MACRO m; {made}; {macro}")
    assert db.value("SHOW CREATE VIEW v") == made
    assert db.value("SELECT m(1)") == 2


def test_show_still_describes_a_table_called_views(db):
    db.run("CREATE TABLE views (page VARCHAR)")
    assert db.rows("SHOW views") == db.rows("DESCRIBE views")
    assert db.rows("SHOW VIEWS IN main") == []


def test_the_file_is_as_documented(t, warehouse):
    t.run("CREATE PERSISTENT VIEW s.\"A.b\" (k COMMENT 'c') AS FROM t")
    record = json.loads((warehouse / "s/.views/a%2Eb.json").read_text())
    assert [field["name"] for field in json.loads(record.pop("columns"))["fields"]] == ["k"]
    assert record == {
        "format": 1,
        "dialect": "duckdb",
        "schema": "s",
        "sql": 'FROM "warehouse"."main"."t"',
        "aliases": ["k"],
        "columnComments": {"k": "c"},
    }


CHANGES = [
    "CREATE PERSISTENT VIEW w AS FROM t",
    "CREATE PERSISTENT MACRO n() AS 1",
    "DROP VIEW v",
    "DROP MACRO m",
    "ALTER VIEW v RENAME TO w",
    "COMMENT ON VIEW v IS 'x'",
]


def test_nothing_changes_in_a_transaction_a_read_only_session_or_explain(t, connect):
    t.run("CREATE PERSISTENT VIEW v AS FROM t; CREATE PERSISTENT MACRO m() AS 1; BEGIN")
    reader = connect(read_only=True)
    for change in CHANGES:
        t.fails(change, "inside a transaction")
        reader.fails(change, "read-only", "DENIED")
        connect().fails(f"EXPLAIN {change}", "EXPLAIN cannot show", "UNSUPPORTED")
    assert reader.column("SELECT m() FROM v") == [1, 1]


def test_a_view_reads_no_file_that_its_reader_may_not(t, connect, tmp_path):
    Path("secret.csv").write_text("a\n1\n")
    t.run(f"CREATE PERSISTENT VIEW v AS FROM '{tmp_path}/secret.csv'")
    reader = connect()
    reader.run(f"SET allowed_directories = ['{t.warehouse}']; SET enable_external_access = false")
    reader.fails("FROM v", status="DENIED")


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("VIEW v FROM t", "expected AS"),
        ("VIEW v AS", "a query"),
        ("VIEW v AS SELECT nope FROM t", "could not store view v.*nope"),
        ("VIEW v (a, b) AS FROM t", "1 columns available but 2"),
        ("VIEW v AS DELETE FROM t", "one query"),
        ("VIEW v AS PIVOT t ON id USING count(*)", "must list its values"),
        ('VIEW v AS SELECT ""', "name|identifier"),
        ("VIEW memory.v AS FROM t", "cannot store a view"),
        (f"VIEW {'v' * 201} AS FROM t", "200 bytes"),
        ("MACRO m AS 1", "parameters"),
        ("MACRO m(a) AS nope(a)", "nope does not exist"),
    ],
)
def test_a_mistake_stores_nothing(t, warehouse, statement, words):
    t.fails(f"CREATE PERSISTENT {statement}", words)
    assert not list(warehouse.glob("*/.*s"))


@pytest.mark.stores
def test_in_an_object_store_only_what_a_query_names_is_read(bucket, lake):
    db = lake(bucket)
    db.run(
        "CREATE SCHEMA s; CREATE TABLE t AS SELECT 1 AS id; CREATE PERSISTENT MACRO m(x) AS x + 1;"
        "CREATE PERSISTENT VIEW s.a AS FROM t; CREATE PERSISTENT VIEW other AS FROM t;"
        "CREATE OR REPLACE PERSISTENT VIEW s.a AS SELECT m(id) FROM t; ALTER VIEW s.a RENAME TO v"
    )
    bucket.proxy.clear()
    reader = lake(bucket)
    assert reader.value("SELECT sum(abs(id)) FROM t") == 1
    assert bucket.proxy.seen("", r"\.views|\.macros") == []
    assert reader.value("FROM s.v") == 2
    read = [
        request.target.rpartition("/")[2] for request in bucket.proxy.seen("", r"\.views|\.macros")
    ]
    assert read == ["v.json", "m.json"]
    assert reader.column("SHOW VIEWS IN s") == ["v"]
    reader.fails("CREATE PERSISTENT VIEW s.v AS SELECT 1", status="EXISTS")
    reader.run("DROP SCHEMA s CASCADE; DROP VIEW other")
    assert db.column("SELECT name FROM (SHOW ALL TABLES)") == ["t"]
