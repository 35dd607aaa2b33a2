"""Ways in which skipping could lose rows, or do something twice."""

import datetime
import decimal
import math

import pyarrow as pa
import pytest

from harness.foreign import ForeignTable, bounds, field, kept


def one_file_each(db, kind, values):
    db.run(f"CREATE TABLE t (x {kind}); BEGIN")
    for value in values:
        db.run("INSERT INTO t VALUES (?)", [value])
    db.run("COMMIT")


def test_strings_with_line_breaks_and_nuls(db):
    values = ["a\n\nb", "a\nb", "a", "a\0b", "a' OR 'b", "\n", "a\n'\n) AND (x", "\0"]
    one_file_each(db, "VARCHAR", values)
    for value in values:
        assert db.column("SELECT x FROM t WHERE x = ?", [value]) == [value]
        assert db.column("SELECT x FROM t WHERE x = ? OR x LIKE 'zz%'", [value]) == [value]


def test_an_exclusive_range_is_never_negated(db):
    db.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT i AS x, i::INT AS p FROM range(5) r(i)")
    outside = "NOT (abs(p) > 1 AND abs(p) < 3)"
    assert db.column(f"SELECT x FROM t WHERE {outside} ORDER BY x") == [0, 1, 3, 4]
    assert db.column("SELECT x FROM t WHERE abs(p) > 1 AND abs(p) < 3") == [2]


def test_a_float_constant_is_read_as_a_float(db):
    one_file_each(db, "FLOAT", [0.1, 0.2])
    assert len(db.rows("SELECT x FROM t WHERE x = 0.1")) == 1
    assert len(db.rows("SELECT x FROM t WHERE x > 0.1::DOUBLE")) == 2
    assert kept(db, "SELECT x FROM t WHERE x <= 0.1") <= 2


@pytest.mark.parametrize(
    "source",
    [
        "(SELECT x AS p, p AS x FROM t)",
        "(SELECT x p, p x FROM t)",
        "(SELECT p: x, x: p FROM t)",
        "(SELECT x AS 'p', p AS 'x' FROM t)",
        "t AS u(p, x)",
        "(FROM t) u(p, x)",
        "(SELECT * RENAME (x AS p, p AS x) FROM t)",
        "(WITH a AS (SELECT 1), c(p, x) AS (FROM t) FROM c)",
        "(SELECT p, x FROM t WHERE false UNION ALL SELECT x, p FROM t)",
        "swapped",
        "swapped_by_list",
    ],
)
def test_a_column_renamed_to_a_partition_column_is_not_taken_for_it(db, source):
    db.run(
        "CREATE TABLE t PARTITIONED BY (p) AS SELECT i + 1 AS x, i AS p FROM range(4) r(i);"
        "CREATE VIEW swapped AS SELECT x AS p, p AS x FROM t;"
        "CREATE VIEW swapped_by_list (p, x) AS FROM t"
    )
    assert db.rows(f"SELECT p, x FROM {source} WHERE p % 2 = 0 ORDER BY p") == [(2, 1), (4, 3)]


def test_a_column_whose_name_looks_like_sql(db):
    db.run(
        "CREATE TABLE t PARTITIONED BY (p) AS "
        'SELECT i AS p, i AS "7", i::VARCHAR AS "user" FROM range(3) r(i)'
    )
    assert len(db.rows('SELECT * FROM t WHERE p % 5 = "7"')) == 3
    assert len(db.rows("SELECT * FROM t WHERE (p % 5)::VARCHAR = user")) == 3


def test_a_dot_in_a_name_is_not_a_path(db):
    db.run(
        """CREATE TABLE t (s STRUCT("a.b" INT, a STRUCT(b INT)), "s.a" INT);
        INSERT INTO t VALUES ({'a.b': 1, 'a': {'b': 2}}, 3)"""
    )
    for condition in ('s."a.b" = 1', "s.a.b = 2", '"s.a" = 3'):
        assert len(db.rows(f"SELECT * FROM t WHERE {condition}")) == 1


def test_standard_input_is_read_once(cli, db):
    one_file_each(db, "INT", [1, 2])
    sql = "SELECT x FROM t JOIN read_csv('/dev/stdin') USING (x) WHERE x > 1"
    assert cli(cli.warehouse, "-csv", "-noheader", "-c", sql, stdin="x\n1\n2\n").stdout == "2\n"


def test_a_sequence_advances_once(db):
    one_file_each(db, "INT", [1, 2])
    db.run("CREATE TEMP SEQUENCE s")
    assert db.rows("SELECT x, range FROM t, range(nextval('s')) WHERE x = 2") == [(2, 0)]
    assert db.value("SELECT nextval('s')") == 2


def test_a_pivot_sees_the_rows(db):
    one_file_each(db, "INT", [1, 2, 3])
    assert db.dicts("PIVOT (FROM t WHERE x > 1) ON x USING count(*)") == [{"2": 1, "3": 1}]


def test_a_prepared_statement_chooses_its_files_each_time(db):
    one_file_each(db, "INT", [1, 2])
    db.run("PREPARE q AS SELECT x FROM t WHERE x >= $1 ORDER BY x")
    assert db.column("EXECUTE q(2)") == [2]
    db.run("INSERT INTO t VALUES (3)")
    assert db.column("EXECUTE q(1)") == [1, 2, 3]


def test_skipping_and_filtering_see_one_now(db):
    db.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT i AS x, i::INT AS p FROM range(16) r(i)")
    for _ in range(10):
        assert len(db.rows("SELECT x FROM t WHERE p = epoch_us(now()) % 16")) == 1


def test_skipping_leaves_the_users_settings_alone(db):
    one_file_each(db, "INT", [1, 50])
    db.run("SET disabled_optimizers = 'top_n'; SET explain_output = 'optimized_only'")
    sql = "SELECT x FROM t WHERE x IN (1, 3, 5, 7, 9, 11, 13) OR x < 0"
    assert kept(db, sql) == 1
    settings = "SELECT current_setting('disabled_optimizers'), current_setting('explain_output')"
    assert [value.lower() for value in db.rows(settings)[0]] == ["top_n", "optimized_only"]


def test_a_failure_while_binding_is_the_statements_own(db):
    one_file_each(db, "INT", [1, 2])
    assert "EXPLAIN" not in str(db.fails("SELECT nope FROM t WHERE x = 1", "nope"))
    db.fails("SELECT * FROM t, 'absent.csv' WHERE x = 1", "absent.csv")
    assert db.column("SELECT x FROM t WHERE x = 1") == [1]


def test_timestamp_bounds_are_cut_to_milliseconds(db):
    t = ForeignTable("t", field("x", "timestamp"))
    instant = datetime.datetime(2031, 3, 4, 8, 0, 0, 250700, tzinfo=datetime.UTC)
    t.add({"x": [instant]}, stats=bounds("x", *["2031-03-04T08:00:00.250Z"] * 2))
    assert db.column(f"FROM {t} WHERE x > '2031-03-04 08:00:00.2505+00'") == [instant]
    assert kept(db, f"FROM {t} WHERE x > '2031-03-04 08:00:01+00'") == 0


def test_a_bound_may_have_lost_the_seconds_of_its_offset(db):
    t = ForeignTable("t", field("x", "timestamp"))
    instant = datetime.datetime(1880, 1, 1, 7, 52, 58, tzinfo=datetime.UTC)
    t.add({"x": [instant]}, stats=bounds("x", *["1880-01-01T00:00:00.000-07:52"] * 2))
    assert db.column(f"FROM {t} WHERE x = '1880-01-01 07:52:58+00'") == [instant]


def test_string_bounds_are_cut_to_a_prefix(db):
    value = "m" * 32 + "😀z"
    t = ForeignTable("t", field("x", "string"))
    t.add({"x": [value]}, stats=bounds("x", "m" * 32, "m" * 32))
    t.add({"x": [value]}, stats=bounds("x", "m" * 32, "m" * 32 + "\ufffd"))
    one_file_each(db, "VARCHAR", [value])
    assert db.column(f"FROM {t} WHERE x = ?", [value]) == [value, value]
    assert db.column("FROM t WHERE x = ?", [value]) == [value]
    assert db.value(f"SELECT max(x) FROM {t}") == value


def test_bounds_do_not_hide_nan(db):
    t = ForeignTable("t", field("x", "double"))
    t.add({"x": [2.0, math.nan]}, stats=bounds("x", 2.0, 2.0, rows=2))
    for condition in ("x > 50", "x <> 2.0", "x = 'nan'", "x IN (7, 'nan')"):
        assert math.isnan(db.value(f"FROM {t} WHERE {condition}"))


def test_infinity_leaves_a_table_that_opens(db, connect):
    one_file_each(db, "DOUBLE", [math.inf, -math.inf, 1.0])
    assert connect().column("FROM t WHERE x > 5") == [math.inf]
    assert connect().column("FROM t WHERE x < 0") == [-math.inf]


def test_decimal_bounds_are_exact(db):
    value = decimal.Decimal("12345678901234567890.0001")
    one_file_each(db, "DECIMAL(38, 4)", [value, value + decimal.Decimal("0.0001")])
    assert db.column(f"FROM t WHERE x = {value}") == [value]
    t = ForeignTable("t", field("x", "decimal(20,12)"))
    zero = pa.array([decimal.Decimal(0)], pa.decimal128(20, 12))
    t.add({"x": zero}, stats='{"numRecords":1,"minValues":{"x":0E-12},"maxValues":{"x":0E-12}}')
    assert db.column(f"FROM {t} WHERE x = 0") == [0]
    assert kept(db, f"FROM {t} WHERE x = 1") == 0


def test_absent_statistics_mean_unknown(db):
    t = ForeignTable("t", field("x", "long"))
    t.add({"x": [None, 7]})
    t.add({"x": [5, None]}, stats=bounds("x", 5, 5, rows=2, nulls=1))
    t.add({"x": [None, 8]}, stats={"numRecords": 2})
    t.add({"x": [None, 9]}, stats="not JSON")
    assert db.value(f"SELECT count(*) FROM {t} WHERE x IS NULL") == 4
    assert db.column(f"FROM {t} WHERE x > 6 ORDER BY x") == [7, 8, 9]
    assert db.value(f"SELECT count(*) FROM {t}") == 8


def test_answers_allow_for_deletion_vectors(db):
    t = ForeignTable("t", field("x", "long"), features=["deletionVectors"])
    add = t.add({"x": [1, 2, 3, 4, 5, 6]}, stats=bounds("x", 1, 6, rows=6))
    t.commit({"remove": add}, {"add": add | {"deletionVector": t.vector([0, 5])}})
    assert db.rows(f"SELECT count(*), min(x), max(x) FROM {t}") == [(4, 2, 5)]
    assert db.value(f"SELECT count(*) FROM {t}") == 4
    assert db.value(f"SELECT count(*) FROM delta_scan('{t.path}', version => 1)") == 6


def test_pruning_is_the_same_after_a_checkpoint(db, connect):
    db.run(
        "CREATE TABLE t PARTITIONED BY (p) AS FROM (VALUES (1, 'a'), (2, 'b'), (3, 'c')) v(x, p)"
    )
    for session in (db, connect()):
        assert session.column("SELECT x FROM t WHERE p <> 'b' ORDER BY x") == [1, 3]
        assert session.column("SELECT x FROM t WHERE p <> ? ORDER BY x", ["b"]) == [1, 3]
        assert kept(session, "SELECT x FROM t WHERE p <> 'b' AND x > 1") == 1
        db.run("CHECKPOINT t")


@pytest.mark.parametrize("differs", ["x IS DISTINCT FROM 1", "NOT (x IS NOT DISTINCT FROM 1)"])
def test_a_null_is_distinct_under_an_or_too(db, differs):
    """DuckDB's own reader drops the row groups that hold only NULLs."""
    db.run("CREATE TABLE t AS SELECT 1 AS id, 1 AS x; INSERT INTO t VALUES (2, NULL)")
    db.run(f"CREATE VIEW v AS SELECT id FROM t WHERE x > 5 OR {differs}")
    assert db.column(f"SELECT id FROM t WHERE x > 5 OR {differs}") == [2]
    assert db.column("FROM v") == [2]
    assert db.run(f"UPDATE t SET id = 3 WHERE x > 5 OR {differs}") == 1
    assert db.run(f"DELETE FROM t WHERE x > 5 OR {differs}") == 1
