"""Binding a statement can empty a pipe or draw from a sequence, so it happens once."""

import pytest

PIPE = "read_csv(getvariable('f'), header = true, columns = {a: 'INT'})"


@pytest.mark.parametrize(("statement", "rows"), [
    (f"INSERT INTO t FROM {PIPE}", "0 1 2"),
    (f"INSERT INTO t FROM {PIPE} WHERE a NOT IN (FROM t)", "0 1 2"),
    ("INSERT INTO t FROM piped(getvariable('f'))", "0 1 2"),
    (f"CREATE OR REPLACE TABLE t AS FROM {PIPE}", "1 2"),
    (f"MERGE INTO t USING {PIPE} s ON t.a = s.a WHEN NOT MATCHED THEN INSERT *", "0 1 2"),
    (f"UPDATE t SET a = (SELECT sum(a) FROM {PIPE})", "3"),
    (f"DELETE FROM t USING {PIPE} s WHERE t.a = s.a - 2", ""),
])  # fmt: skip
def test_a_pipe_is_read_once_however_it_is_named(cli, statement, rows):
    script = f"""CREATE TABLE t AS SELECT 0 AS a; SET VARIABLE f = '/dev/stdin';
        CREATE TEMP MACRO piped(f) AS TABLE FROM read_csv(f, header = true, columns = {{a: 'INT'}});
        {statement}; FROM t ORDER BY a"""
    done = cli(cli.warehouse, "-csv", "-noheader", "-c", script, stdin="a\n1\n2\n")
    assert (done.returncode, done.stdout.split()) == (0, rows.split()), done.stderr


@pytest.mark.parametrize("statement", [
    "SELECT count(*) FROM t, range(next()) WHERE a = 1",
    "INSERT INTO t FROM range(next())",
    "INSERT INTO t VALUES ((SELECT count(*) FROM range(next())))",
    "CREATE TABLE u AS FROM t, range(next())",
    "COPY (FROM t, range(next())) TO 'copy' (FORMAT delta)",
    "COPY (FROM t, range(next())) TO 'copy.csv'",
    "UPDATE t SET a = 2 FROM range(next())",
    "MERGE INTO t USING range(next()) s ON a = range WHEN NOT MATCHED THEN INSERT VALUES (5)",
])  # fmt: skip
def test_an_argument_draws_one_value(db, statement):
    db.run("""CREATE TABLE t AS SELECT 1 AS a; CREATE TEMP SEQUENCE q;
              CREATE TEMP MACRO next() AS nextval('q')""")
    db.run(statement)
    assert db.value("SELECT currval('q')") == 1


@pytest.mark.parametrize("query", [
    "PIVOT n ON k USING sum(i)::INT",
    "WITH RECURSIVE r(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM r WHERE x < 4) "
    "SELECT x, (SELECT count(*) FROM n WHERE i < x) AS c FROM r",
    "WITH m AS MATERIALIZED (FROM n) SELECT a.i, b.k FROM m a JOIN m b USING (i)",
    "SELECT i FROM n ORDER BY -i LIMIT 3",
    "SELECT i FROM n EXCEPT SELECT k FROM n",
    "SELECT i, j FROM n, LATERAL (SELECT unnest(range(k)) AS j)",
])  # fmt: skip
def test_a_kept_plan_gives_the_rows_of_its_query(db, query):
    db.run(f"""CREATE TABLE n AS SELECT range AS i, range % 3 AS k FROM range(9);
               CREATE TABLE t AS {query}""")
    assert sorted(db.rows("FROM t")) == sorted(db.rows(query))


def test_a_bare_null_in_a_source_fits_any_column(db):
    db.run("CREATE TABLE t (d DATE, l INT[]); INSERT INTO t SELECT NULL AS a, NULL AS a")
    assert db.rows("FROM t") == [(None, None)]


def test_a_large_file_is_read_with_external_access_off(db, warehouse):
    db.run(f"""CREATE TABLE big AS FROM range(250000); SET allowed_directories = ['{warehouse}'];
               SET enable_external_access = false""")
    assert db.value("SELECT sum(range) FROM big") == 31249875000


def test_a_stream_that_fails_on_another_thread_says_why(db):
    db.run("SET threads = 4; CREATE TEMP TABLE n AS FROM range(600000) r(i)")
    db.fails("SELECT if(i < 599000, i, error('the cause')) FROM n", "the cause$")


@pytest.mark.parametrize("condition", ["id IN ?", "id = ANY(?)", "list_contains(?, id)"])
def test_a_list_parameter_skips_files(db, condition):
    db.run("CREATE TABLE t (id BIGINT)")
    for start in range(0, 40, 10):
        db.run(f"INSERT INTO t FROM range({start}, {start + 10})")
    query = f"SELECT id FROM t WHERE {condition} ORDER BY id"
    assert db.column(query, [[3, 35]]) == [3, 35]
    assert "read 2 files" in str(db.rows("EXPLAIN ANALYZE " + query, [[3, 35]]))
