"""Values that are known only as a query runs, row groups and pages, and answers from the log.
The count of what is read comes from EXPLAIN ANALYZE, and the answers from DuckDB's own tables."""

import datetime as dt
import math

import duckdb
import pyarrow as pa
import pytest

from harness.delta import data_files
from harness.foreign import ForeignTable, bounds, explained, field, kept, read, struct_of

ROWS = (
    "SELECT i::INT AS id, TIMESTAMPTZ '2031-01-01 00:00:00.0007+00' + to_hours(i * 2) AS ts, "
    "(DATE '2031-01-01' + (i // 12)::INT) AS day, i / 2 AS x, printf('%04d', i) AS name, "
    "nullif(i % 3, 0) AS gaps, i // 12 = 7 AS flag FROM range({}, {}) r(i)"
)
DIMENSION = "CREATE TEMP TABLE d AS SELECT range * 7 AS id, range % 20 AS kind FROM range(35)"


@pytest.fixture
def events(db):
    """Twenty files in time order, a day in each. One thread makes the counts repeat."""
    db.run(f"SET threads = 1; {DIMENSION}; CREATE TABLE t AS {ROWS.format(0, 12)}; BEGIN")
    for n in range(1, 20):
        db.run(f"INSERT INTO t {ROWS.format(12 * n, 12 * n + 12)}")
    db.run("COMMIT")
    return db


@pytest.fixture
def oracle():
    with duckdb.connect() as plain:
        plain.execute(
            f"PRAGMA disable_optimizer; {DIMENSION}; CREATE TABLE t AS {ROWS.format(0, 240)}"
        )
        yield plain


def check(db, oracle, cases):
    assert {sql: read(db, sql).files for sql in cases} == cases
    for sql in cases:
        assert db.rows(sql) == oracle.execute(sql).fetchall(), sql


def test_joins_subqueries_and_top_n_rule_files_out(events, oracle):
    check(
        events,
        oracle,
        {
            "SELECT sum(id) FROM t WHERE day = (SELECT max(day) FROM t)": 1,
            "SELECT sum(x) FROM t WHERE id > (SELECT max(id) FROM d) - 20": 2,
            "SELECT sum(x) FROM t JOIN d USING (id) WHERE kind = 3": 2,
            "SELECT sum(x) FROM t WHERE id IN (SELECT id FROM d WHERE kind = 1)": 2,
            "SELECT id FROM t ORDER BY ts DESC LIMIT 10": 1,
            "SELECT id FROM t ORDER BY ts LIMIT 3 OFFSET 20": 2,
            "SELECT id FROM t ORDER BY name DESC LIMIT 13": 2,
            "SELECT id FROM t ORDER BY gaps NULLS FIRST, id DESC LIMIT 2": 20,
            "SELECT id FROM t LIMIT 3": 1,
        },
    )


@pytest.mark.parametrize("condition", ["id IN ?", "id = ANY(?)", "list_contains(?, id)"])
def test_a_list_parameter_rules_files_out(events, condition):
    sql = f"SELECT id FROM t WHERE {condition} ORDER BY id + 1"
    assert events.column(sql, [[5, 200, 1000]]) == [5, 200]
    assert read(events, sql, [[5, 200, 1000]]).files == 2


def test_rows_casts_floats_and_booleans_rule_files_out(events, oracle):
    conditions = {
        "(id, name) IN ((5, '0005'), (77, '0077'), (100, 'x'))": 2,
        "(id, name) = (5, '0005')": 1,
        "id > 227.5": 1,
        "id::DOUBLE <= 11.5": 1,
        "day::TIMESTAMP > '2031-01-19 10:00'": 1,
        "NOT (id < 228 OR id > 235)": 1,
        "(id < 5) IS TRUE": 1,
        "x > 114": 1,
        "x >= 108": 2,
        "flag": 1,
        "flag IS NOT FALSE": 1,
        "NOT flag": 19,
    }
    cases = {f"SELECT sum(id) FROM t WHERE {sql}": n for sql, n in conditions.items()}
    check(events, oracle, cases)


def test_a_file_with_nan_is_read_for_what_is_above_its_bounds(events):
    events.run("INSERT INTO t (id, x) VALUES (-1, 0), (-2, 'nan')")
    assert events.column("SELECT id FROM t WHERE x > 119 ORDER BY id") == [-2, 239]
    assert math.isnan(events.value("SELECT max(x) FROM t"))
    assert events.value("SELECT id FROM t ORDER BY x DESC LIMIT 1") == -2


def test_aggregates_open_only_the_files_that_the_log_leaves_in_doubt(events, oracle):
    for con in (events.run, oracle.execute):
        con("CREATE VIEW v AS SELECT id AS key, gaps FROM t")
    check(
        events,
        oracle,
        {
            "SELECT min(id), max(id), min(day), max(day), count(*), count(gaps) FROM t": 0,
            "SELECT max(key), min(gaps) FROM v": 0,
            "SELECT min(ts), max(ts), count(*) FROM t": 2,
            "SELECT max(name), max(x), min(id) FROM t": 1,
            "SELECT max(id), sum(id) FROM t": 20,
            "SELECT count(DISTINCT gaps) FROM t": 20,
            "SELECT max(id) FILTER (gaps = 1) FROM t": 20,
            "SELECT max(id) FROM t WHERE gaps = 1": 20,
            "SELECT max(-id) FROM t": 20,
        },
    )


def test_aggregates_do_not_believe_bounds_that_cover_deleted_rows(events, oracle):
    events.run("ALTER TABLE t SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')")
    for con in (events.run, oracle.execute):
        con("DELETE FROM t WHERE id IN (0, 3, 239)")
    cases = {"SELECT min(id), max(id), count(*) FROM t": 2, "SELECT count(gaps) FROM t": 20}
    check(events, oracle, cases)


def test_aggregates_do_not_believe_wide_or_missing_statistics(db):
    t = ForeignTable("t", field("n", "long"))
    t.add({"n": [5]}, stats=bounds("n", 1, 9) | {"tightBounds": False})
    assert db.rows(f"SELECT min(n), max(n) FROM {t}") == [(5, 5)]
    t.add({"n": [2, None]})
    assert db.rows(f"SELECT min(n), max(n), count(n), count(*) FROM {t}") == [(2, 5, 2, 3)]


@pytest.mark.parametrize(
    ("columns", "most"),
    [
        ({"p": "DATE GENERATED ALWAYS AS (CAST(ts AS DATE))"}, 3),
        ({"p": "STRING GENERATED ALWAYS AS (date_format(ts, 'yyyy-MM-dd'))"}, 3),
        ({"p": "STRING GENERATED ALWAYS AS (date_format(ts, 'yyyy-MM'))"}, 2),
        ({"p": "TIMESTAMPTZ GENERATED ALWAYS AS (date_trunc('day', ts))"}, 5),
        ({p: f"INT GENERATED ALWAYS AS ({p}(ts))" for p in ("year", "month", "day")}, 3),
    ],
)
@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_a_filter_on_a_timestamp_prunes_the_partitions_made_from_it(db, columns, most, zone):
    """There are no statistics, and the writer's time zone is not the reader's."""
    declared = ", ".join(f"{name} {definition}" for name, definition in columns.items())
    times = "SELECT TIMESTAMPTZ '2030-12-25 00:00:00+00' + to_hours(range * 7) FROM range(140)"
    db.run(
        f"SET TimeZone = '{zone}'; CREATE TABLE t (ts TIMESTAMPTZ, {declared}) "
        f"PARTITIONED BY ({', '.join(columns)}) "
        "TBLPROPERTIES ('delta.dataSkippingNumIndexedCols' = '0'); "
        f"INSERT INTO t (ts) {times}; SET TimeZone = 'UTC'"
    )
    assert len(data_files(db.warehouse)) > most
    for hour in range(140, 210, 7):
        at = dt.datetime(2030, 12, 25, tzinfo=dt.UTC) + dt.timedelta(hours=hour)
        assert db.value("SELECT count(*) FROM t WHERE ts = ?", [at]) == 1
        assert kept(db, "FROM t WHERE ts = ?", [at]) <= most


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kathmandu", "America/Lima"])
def test_row_groups_and_pages_are_skipped_in_every_time_zone(db, zone):
    count = 200_000
    t = ForeignTable("t", field("ts", "timestamp"), field("s", struct_of(field("n", "long"))))
    rows = {
        "ts": pa.array(range(0, count * 10**6, 10**6), pa.timestamp("us", "UTC")),
        "s": pa.StructArray.from_arrays([pa.array(range(count))], ["n"]),
    }
    t.add(
        rows,
        row_group_size=count // 4,
        data_page_size=8192,
        use_dictionary=False,
        compression="none",
        write_page_index=True,
    )
    db.run(f"SET TimeZone = '{zone}'; SET threads = 1")
    whole = read(db, f"FROM {t}")
    for condition in ("ts = '1970-01-02 00:00:00+00'", "s.n = 86400"):
        assert db.column(f"SELECT s.n FROM {t} WHERE {condition}") == [86400]
        point = read(db, f"FROM {t} WHERE {condition}")
        assert (point.groups, whole.groups) == (1, 4)
        assert point.size < whole.size / 16
    assert read(db, f"FROM {t} ORDER BY ts DESC LIMIT 1").groups == 1


def test_like_parts_of_a_query_keep_their_own_files(events, oracle):
    """DuckDB runs equal parts of a plan once, and copies a CTE by writing its plan out."""
    events.run("CREATE TABLE u AS FROM t LIMIT 1")
    oracle.execute("CREATE TABLE u AS FROM t LIMIT 1")
    total = "(SELECT sum(id + x) FROM {} WHERE id = {} OR x = 100)"
    for sql in (
        f"SELECT {total.format('t', 1)}, {total.format('t', 50)}, {total.format('u', 1)}",
        "WITH c AS NOT MATERIALIZED (FROM t) SELECT a.id, b.id FROM c a, c b WHERE a.id = 1 AND b.id = 50",
    ):
        assert events.rows(sql) == oracle.execute(sql).fetchall()


def test_a_result_that_is_dropped_half_read_leaves_the_session_usable(db):
    db.run("CREATE TABLE t AS SELECT range AS n, md5(range::VARCHAR) AS s FROM range(400000)")
    for _ in range(10):
        assert db.execute("FROM t").fetchone()[0] == 0
    assert "answered from the log" in explained(db, "SELECT max(n) FROM t")
