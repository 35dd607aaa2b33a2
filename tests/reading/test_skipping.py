"""A query opens only the files that it needs."""

import json
from pathlib import Path

import pytest

from harness.delta import data_files
from harness.foreign import explained, kept


@pytest.fixture
def keys(db):
    """Ten files. File n has the ids from 10 n to 10 n + 9, and only file 9 has a NULL."""
    db.run(
        "CREATE TABLE t (id INT, name VARCHAR, at_ TIMESTAMPTZ, s STRUCT(a INT, b STRUCT(c INT)), "
        "ok BOOLEAN, note VARCHAR); BEGIN"
    )
    for n in range(10):
        db.run(
            f"INSERT INTO t SELECT i, chr(97 + {n}) || i, TIMESTAMPTZ '2031-01-01 12:00:00+00' + "
            f"to_days({n * 10}), {{'a': i, 'b': {{'c': -i}}}}, {n} = 3, nullif('x' || i, 'x99') "
            f"FROM range({n * 10}, {n * 10 + 10}) r(i)"
        )
    db.run("COMMIT")
    return db


@pytest.fixture
def days(db):
    """One file for each of twelve partitions, two rows in each."""
    db.run(
        "CREATE TABLE p PARTITIONED BY (n, d, s) AS SELECT i AS x, (i % 12)::INT AS n, "
        "(DATE '2030-07-15' + to_months((i % 12)::INT))::DATE AS d, "
        "nullif('K' || i % 12, 'K0') AS s FROM range(24) r(i)"
    )
    return db


def check(db, cases):
    """Each query keeps so many files, and gives the rows that it does with skipping off."""
    assert {sql: kept(db, sql) for sql in cases} == cases
    answers = [sorted(db.rows(sql), key=repr) for sql in cases]
    db.run("SET delta_skipping = false")
    assert answers == [sorted(db.rows(sql), key=repr) for sql in cases]


def test_statistics_rule_files_out(keys):
    long_list = ", ".join(map(str, [11, 13, 15, 17, 51, 53, *range(1000, 3000, 2)]))
    conditions = {
        "id = 42": 1,
        "42 = id OR 95 < id": 2,
        "id < 20": 2,
        "id <= 20": 3,
        "id > 29 AND id < 50": 2,
        "id BETWEEN 29 AND 50": 4,
        "id NOT BETWEEN 10 AND 89": 2,
        "id IN (5, 55)": 2,
        "id IN (5, NULL)": 1,
        f"id IN ({long_list})": 2,
        f"id IN ({long_list}) OR name = 'j90'": 3,
        "id = 1000": 0,
        "id = 5 AND name = 'j90'": 0,
        "id = 5 OR name = 'j90'": 2,
        "(id = 5 AND id % 2 = 1) OR id = 95": 2,
        "id IS NOT DISTINCT FROM 5": 1,
        "note IS NULL": 1,
        "id IS NOT NULL": 10,
        "name LIKE 'c%'": 1,
        "name LIKE 'c_1' OR name LIKE 'e%'": 2,
        "starts_with(name, 'c')": 1,
        "name LIKE '%1'": 10,
        "s.a = 42": 1,
        "s.b.c > -10": 1,
        "s.a = 5 OR s.b.c = -95": 2,
        "at_ > '2031-03-30 00:00:00+00'": 1,
        "at_::DATE = '2031-01-21'": 1,
        "id = 40 + 2": 1,
        "id + 0.5 = 42.5 OR id = 1": 10,
    }
    check(keys, {f"SELECT * FROM t WHERE {sql}": count for sql, count in conditions.items()})


def test_filters_reach_the_table_through_the_query(keys):
    keys.run(
        "CREATE VIEW renamed AS SELECT id AS key, name FROM t;"
        "CREATE VIEW filtered AS SELECT * FROM renamed WHERE key < 20;"
        "CREATE MACRO around(n) AS TABLE SELECT * FROM t WHERE id BETWEEN n - 1 AND n + 1;"
        "CREATE TEMP TABLE other AS SELECT range::INT AS id FROM range(100)"
    )
    Path("source.csv").write_text("id\n42\n")
    check(
        keys,
        {
            "SELECT * FROM renamed WHERE key = 42": 1,
            "SELECT * FROM filtered": 2,
            "SELECT * FROM around(45)": 1,
            "WITH c AS (FROM t) SELECT * FROM c WHERE id = 42": 1,
            "WITH c AS MATERIALIZED (FROM t WHERE id = 42) FROM c, c AS d": 1,
            "SELECT * FROM other JOIN t USING (id) WHERE other.id = 42": 1,
            "SELECT * FROM t JOIN 'source.csv' s ON s.id = t.id WHERE t.id > 89": 1,
            "SELECT * FROM t a, t b WHERE a.id = 5 AND b.id = 95": 2,
            "SELECT * FROM t a, t b WHERE a.id = 5": 10,
            "SELECT * FROM t WHERE id > 89 ORDER BY name LIMIT 2": 1,
            "SELECT * FROM t WHERE id = (SELECT max(id) FROM t WHERE id < 5)": 10,
            "SELECT * FROM other LEFT JOIN t ON t.id = other.id WHERE t.id IS NULL": 10,
            "SELECT * FROM (FROM t ORDER BY id LIMIT 3) WHERE id > 50": 10,
        },
    )


def test_any_condition_on_partition_columns_prunes(days):
    days.run("CREATE VIEW everything AS SELECT x, n, d, s FROM p")
    conditions = {
        "n <> 3": 11,
        "n >= 3 AND n < 5": 2,
        "d = '2030-08-15'": 1,
        "s IS NULL": 1,
        "s NOT IN ('K1', 'K2')": 9,
        "lower(s) = 'k7'": 1,
        "s LIKE '%1'": 2,
        "n % 4 = 1": 3,
        "year(d) = 2030": 6,
        "month(d) IN (1, 2, 3, 4, 5, 7, 12)": 7,
        "strftime(d, '%Y-%m') = '2031-02'": 1,
        "n + month(d) = 7 AND x >= 0": 2,
        "coalesce(s, 'none') = 'none'": 1,
        "CASE WHEN n > 9 THEN true ELSE s = 'K1' END": 3,
        "n % 4 = x % 2": 12,
    }
    cases = {f"SELECT * FROM p WHERE {sql}": count for sql, count in conditions.items()}
    cases["SELECT x FROM everything WHERE year(d) = 2030"] = 6
    cases["WITH c AS (SELECT x, n FROM p) SELECT x FROM c WHERE n % 4 = 1"] = 3
    check(days, cases)


def test_a_volatile_condition_prunes_nothing(days):
    assert kept(days, "SELECT * FROM p WHERE n < random() * 6") == 12


def test_a_condition_that_fails_on_a_partition_still_fails(days):
    days.fails("SELECT x FROM p WHERE s::INT = 1", "Could not convert")


def test_skipped_files_are_not_opened(keys, warehouse):
    [needed] = keys.column("SELECT data_file FROM delta_list_files(t) WHERE stats LIKE '%\"e40\"%'")
    for path in data_files(warehouse):
        if path != Path(needed):
            path.unlink()
    assert keys.rows("SELECT name FROM t WHERE id = 42") == [("e42",)]
    assert keys.rows("SELECT name FROM t WHERE id = ?", [43]) == [("e43",)]
    keys.run("PREPARE one AS SELECT name FROM t WHERE id = $1")
    assert keys.rows("EXECUTE one(44)") == [("e44",)]
    keys.run("CREATE TABLE copied AS FROM t WHERE id = 45")
    keys.run("INSERT INTO copied FROM t WHERE id = 46")
    assert keys.column("SELECT id FROM copied ORDER BY id") == [45, 46]


def test_counts_come_from_the_log(days, warehouse):
    for path in data_files(warehouse):
        path.unlink()
    assert days.value("SELECT count(*) FROM p") == 24
    assert days.value("SELECT count(*) FROM p WHERE n > 3 AND n < 6") == 4
    assert days.value("SELECT count(*) FROM p WHERE year(d) = 2030") == 12
    assert days.value("SELECT count(s) FROM p") == 22
    grouped = days.rows("SELECT s, count(*) FROM p WHERE n < 2 GROUP BY s ORDER BY s")
    assert grouped == [("K1", 2), (None, 2)]
    assert "answered from the log" in explained(days, "SELECT count(*) FROM p")
    days.fails("SELECT count(*) FROM p WHERE x > 0", "parquet", "NOT_FOUND")
    days.fails("SELECT sum(x) FROM p", "parquet", "NOT_FOUND")


def test_a_count_of_a_view_is_not_the_count_of_its_table(days):
    days.run(
        "CREATE VIEW halves AS SELECT DISTINCT x % 2 FROM p;"
        "CREATE VIEW few AS FROM p WHERE x < 5; CREATE VIEW same AS FROM few"
    )
    counts = [days.value(f"SELECT count(*) FROM {view}") for view in ("halves", "few", "same")]
    assert counts == [2, 5, 5]


def test_explain_counts_files_and_bytes(keys):
    sizes = keys.column("SELECT size FROM delta_list_files(t) ORDER BY stats NOT LIKE '%\"e40\"%'")
    for explain in ("", "ANALYZE"):
        said = explained(keys, f"{explain} SELECT * FROM t WHERE id = 42")
        assert said.endswith(f"t: kept 1 of 10 files, {sizes[0]} of {sum(sizes)} bytes")


def test_explain_writes_nothing(keys):
    keys.rows("EXPLAIN DELETE FROM t")
    keys.fails("EXPLAIN ANALYZE DROP TABLE t", "manages a Delta table", "UNSUPPORTED")
    assert keys.value("SELECT count(*) FROM t") == 100


def test_the_planner_is_told_how_many_rows_there_are(keys):
    plan = dict(keys.rows("EXPLAIN (FORMAT json) SELECT upper(name) FROM t"))["physical_plan"]
    [root] = json.loads(plan)
    assert root["extra_info"]["Estimated Cardinality"] == "100"
