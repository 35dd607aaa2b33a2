"""What DuckDB's CSV and JSON readers guess does not change a stored value without a word."""

from decimal import Decimal
from pathlib import Path

import pytest

from harness import delta

PAST_THE_SAMPLE = 30_000


def save(name, usual, last, rows=PAST_THE_SAMPLE):
    """Rows of `id` and `v`. Only the last one, whose id is -1, has the value `last`."""
    line = '{{"id": {}, "v": {}}}\n' if name.endswith("json") else "{},{}\n"
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(
        "id,v\n" * name.endswith("csv")
        + "".join(line.format(n, usual) for n in range(rows))
        + line.format(-1, last)
    )


@pytest.mark.parametrize(
    ("name", "usual", "last", "cause"),
    [
        ("a.csv", "1", "1.5", "no fraction"),
        ("a.csv", "1", "15e-1", "no fraction"),
        ("a.csv", "1", "9007199254740993.5", "no fraction"),
        ("a.csv", "1", "00501", "no leading zeros"),
        ("a.csv", "0.5", "00501", "no leading zeros"),
        ("a.csv", "0.5", "12345678901234567891", "loses digits"),
        ("a.csv", "2031-03-04", "2031-03-04 10:00:00", "no time of day"),
        ("a.csv", "2031-03-04 10:00:00", "2031-03-04 10:00:00+02:00", "no time zone"),
        ("a.csv", "2031-03-04 10:00:00", "2031-03-04 10:00:00-05", "no time zone"),
        ("a.json", "1", "1.5", "no fraction"),
        ("a.json", "18446744073709551615", "1.5", "no fraction"),
        ("a.json", "[[1]]", "[[], [2, 1.5]]", "no fraction"),
        ("a.json", "0.5", "12345678901234567891", "loses digits"),
        ("a.json", "[0.5]", "[0.5, 12345678901234567.89]", "loses digits"),
        ("a.json", "0.5", "1000000000000000000000000001.5", "loses digits"),
        ("a.json", '[{"v": 1}]', '[{"v": 1}, {"v": 1.5}]', "no fraction"),
    ],
)
def test_a_value_past_the_sample_is_not_cut_to_fit(db, name, usual, last, cause):
    save(name, usual, last)

    db.fails(f"CREATE TABLE t AS FROM '{name}'", f'column "v" in "{name}".*{cause}', "CONSTRAINT")

    assert db.rows("SHOW TABLES") == []


@pytest.mark.parametrize(
    ("name", "usual", "last", "stored"),
    [
        ("a.csv", "1", "2.0", "2"),
        ("a.csv", "1", "1e3", "1000"),
        ("a.csv", "1", "0", "0"),
        ("a.csv", "0.5", "0.30000000000000004", "0.30000000000000004"),
        ("a.csv", "2031-03-04", "2031-03-05 00:00:00", "2031-03-05"),
        ("a.csv", "2031-03-04 10:00:00", "2031-03-04 11:00:00+00", "2031-03-04 11:00:00"),
        ("a.json", "0.5", "6.02214076e23", "6.02214076e+23"),
        ("a.json", '{"a": {"n": 1}, "n": 0.5}', '{"n": 1.5}', "{'a': NULL, 'n': 1.5}"),
    ],
)
def test_a_value_past_the_sample_that_fits_is_stored(db, name, usual, last, stored):
    save(name, usual, last)

    db.run(f"CREATE TABLE t AS FROM '{name}'")

    assert db.value("SELECT v::VARCHAR FROM t WHERE id = -1") == stored
    assert db.warnings == []


@pytest.mark.parametrize(
    ("call", "content"),
    [
        ("read_csv('a', names = ['id', 'v'])", "1,0.5\n2,{}\n"),
        ("read_csv('a', types = {id: 'INT'})", "id,v\n1,0.5\n2,{}\n"),
        ("read_csv('a', types = ['INT'], filename = true)", "id,v\n1,0.5\n2,{}\n"),
        ("read_csv('a', sep = '~', decimal_separator = ',')", "id~v\n1~0,5\n2~{},5\n"),
        ("read_csv('a', store_rejects = true)", "id,v\n1,0.5\n1\n2,{}\n"),
        ("read_json('a', format = 'array')", '[{{"v": 0.5}}, {{"v": {}.5}}]'),
        ("(SELECT s.v FROM read_json('a'))", '{{"s": {{"at": "10:30:00", "v": {}.5}}}}'),
    ],
)
def test_values_are_checked_under_the_readers_options(db, call, content):
    Path("a").write_text(content.format(12345678901234567891))

    db.fails(f"CREATE TABLE t AS FROM {call}", 'column "v".*loses digits')


def test_every_file_is_checked_that_the_query_reads(db):
    for day in range(10, 30):
        save(f"in/day={day}/a.csv", "1", "1.5" if day == 29 else "2", rows=2)

    db.fails("CREATE TABLE t AS FROM 'in/*/*.csv'", '"1.5" of column "v" in "in/day=29/a.csv"')
    db.run("CREATE TABLE t AS SELECT sum(v)::INT AS s FROM 'in/*/*.csv' WHERE day < 29")
    db.run("INSERT INTO t SELECT v + 1 FROM 'in/*/*.csv' WHERE day = 99")

    assert (db.rows("FROM t"), db.warnings) == ([(19 * 4,)], [])


def test_rows_that_are_not_read_are_not_checked(db):
    save("a.csv", "1", "1.5")

    db.run("CREATE TABLE t AS FROM 'a.csv' LIMIT 0; CREATE TABLE u AS FROM 'a.csv' LIMIT 5")
    db.run("EXPLAIN INSERT INTO t SELECT id, v + 1 FROM 'a.csv'")

    assert db.value("SELECT sum(v) FROM u") == 5
    db.fails("CREATE TABLE v AS FROM 'a.csv' ORDER BY id LIMIT 5", "no fraction")


@pytest.mark.parametrize("option", ["sample_size = -1", "types = {v: 'DOUBLE'}"])
def test_the_ways_out_of_a_wrong_guess(db, option):
    save("a.csv", "1", "1.5")

    db.run(f"CREATE TABLE t AS FROM read_csv('a.csv', {option})")

    assert db.value("SELECT v FROM t WHERE id = -1") == 1.5


@pytest.mark.parametrize(
    "rest",
    [
        "FROM 'a.csv'",
        "BY NAME SELECT amount, code, id FROM 'a.csv' WHERE id > 0 ORDER BY id LIMIT 9",
        "(amount, id, code) WITH s AS (SELECT 1) SELECT c, a, b FROM (FROM 'a.csv') s(a, b, c)",
        "FROM read_csv(['a.csv', 'empty.csv'], union_by_name = true)",
    ],
)
def test_insert_casts_a_csv_files_text_and_not_the_guess(db, rest):
    Path("a.csv").write_text("id,code,amount\n1,1.10,0.12345678901234567891\n2,1e3,\n")
    Path("empty.csv").write_text("amount,id\n")

    db.run("CREATE TABLE t (id INT, code STRING, amount DECIMAL(38, 20)) LOCATION 't'")
    db.run(f"INSERT INTO t {rest}")

    assert delta.deltars_rows("t") == [
        (1, "1.10", Decimal("0.12345678901234567891")),
        (2, "1e3", None),
    ]


def test_insert_keeps_the_guess_where_the_query_computes_with_it(db):
    Path("a.csv").write_text("n\n9\n10\n")
    Path("b.csv").write_text("n;d\n1;0,5\n")
    db.run("CREATE TABLE t (n STRING, d DECIMAL(3, 1))")

    db.run("INSERT INTO t SELECT n, n / 2 FROM 'a.csv' ORDER BY n DESC LIMIT 1")
    db.run("INSERT INTO t FROM read_csv('b.csv', sep = ';', decimal_separator = ',')")

    assert db.rows("FROM t ORDER BY d") == [("1", Decimal("0.5")), ("10", 5)]


@pytest.mark.parametrize(
    ("name", "content", "warning"),
    [
        ("a.csv", "note\nfirst\nthis;that\n", "first 2 lines"),
        ("a.csv", "a,b\n1,2\n#3\n4,5\n", "start with #"),
        ("a.csv", "a,b\n1,2\n  \n4,5\n", "each is read as one"),
        ("a.csv", "a,A\n1,2\n", 'read as "A_1"'),
        ("a.csv", "code\n10-11-12\n", '"10-11-12" of column "code"'),
        ("a.json", '{"s": {"at": "2031-03-04T10:00:00+02:00"}}', "no time zone"),
        ("a.json", '{"id": "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"}', "in lower case"),
        ("a.csv", "at\n2031-03-04 10:00:00.123456789\n", "ends at microseconds"),
        ("a.csv", "at\n2031-03-04T10:00:00.0000001+02:00\n", "ends at microseconds"),
    ],
)
def test_a_guess_of_duckdbs_readers_that_may_lose_something_is_said(db, name, content, warning):
    Path(name).write_text(content)

    db.run(f"CREATE TABLE t AS FROM '{name}'")

    assert any(warning in said for said in db.warnings), db.warnings


def test_digits_that_duckdbs_readers_would_lose_are_refused(db):
    Path("a.csv").write_text("id,v\n1,0.5\n2,12345678901234567.89\n")
    Path("a.json").write_text('{"v": [123456789012345678901234567890]}')
    Path("b.csv").write_text("v,day\n123456789012345680000,2031-03-04\n0.5,\n")

    for name in ("a.csv", "a.json"):
        db.fails(f"CREATE TABLE t AS FROM '{name}'", 'column "v".*loses digits')
    db.run(
        "CREATE TABLE t AS FROM read_csv('a.csv', types = {v: 'DECIMAL(38, 2)'});"
        "CREATE TABLE u AS SELECT id FROM 'a.csv'; CREATE TABLE v AS FROM 'b.csv'"
    )
    assert db.warnings == []


@pytest.mark.parametrize(
    "statement",
    [
        "MERGE INTO t USING 'a.csv' AS s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *",
        "WITH s AS (FROM 'a.csv') MERGE INTO t USING s ON t.id = s.id "
        "WHEN NOT MATCHED THEN INSERT * "
        "WHEN NOT MATCHED BY SOURCE AND t.id > (SELECT max(id) FROM s) THEN DELETE",
        "UPDATE t SET v = s.v FROM 'a.csv' AS s WHERE t.id = s.id",
    ],
)
def test_a_row_change_refuses_digits_that_duckdbs_readers_would_lose(db, statement):
    Path("a.csv").write_text("id,v\n1,0.5\n2,12345678901234567.89\n")
    db.run("CREATE TABLE t AS SELECT 2 AS id, 0::DECIMAL(38, 2) AS v")

    db.fails(statement, 'column "v".*loses digits')

    assert db.rows("FROM t") == [(2, 0)]


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TABLE u AS FROM 'a.csv' AS s(p, q)",
        "CREATE VIEW w AS SELECT v AS z FROM 'a.csv'; CREATE TABLE u AS FROM w",
        "CREATE TABLE u AS SELECT #2 AS z FROM 'a.csv'",
        "CREATE TABLE u AS SELECT s FROM 'a.csv' AS s",
        "CREATE TABLE u AS WITH c(p, q) AS (FROM 'a.csv') SELECT max(q) AS z FROM c",
        "CREATE TABLE u AS SELECT 0 AS p, 0 AS q UNION ALL FROM 'a.csv'",
        "CREATE TABLE u AS SELECT id FROM (FROM 'a.csv' EXCEPT SELECT 0, 0)",
        "MERGE INTO t USING 'a.csv' AS s(p, q) ON id = p WHEN MATCHED THEN UPDATE SET z = q",
        "MERGE INTO t USING 'a.csv' AS s ON t.id = s.id WHEN MATCHED THEN UPDATE SET z = s::TEXT",
    ],
)
def test_lost_digits_are_refused_whatever_the_column_is_called(db, statement):
    Path("a.csv").write_text("id,v\n1,0.5\n2,12345678901234567.89\n")
    db.run("CREATE TABLE t AS SELECT 2 AS id, 'old' AS z")

    db.fails(statement, 'column "v".*loses digits')


@pytest.mark.parametrize(
    "query",
    [
        "WITH c AS (FROM 'a.csv') SELECT id AS v FROM c",
        "SELECT id FROM (FROM 'a.csv' UNION ALL FROM 'a.csv' WHERE false)",
        "SELECT id FROM (FROM 'a.csv' ORDER BY id LIMIT 5) JOIN range(3) r(id) USING (id)",
    ],
)
def test_a_column_is_left_out_through_any_subquery(db, query):
    Path("a.csv").write_text("id,v\n1,0.5\n2,12345678901234567.89\n")

    db.run(f"CREATE TABLE t AS {query}")

    assert db.rows("FROM t ORDER BY 1") == [(1,), (2,)]


def test_digits_in_a_column_that_is_left_out_stop_nothing(db):
    Path("a.csv").write_text("id,v\n1,0.5\n2,12345678901234567.89\n")

    db.run(
        """CREATE TABLE t AS SELECT id FROM (FROM 'a.csv') WHERE id = 1;
        MERGE INTO t USING 'a.csv' AS s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *"""
    )

    assert db.rows("FROM t ORDER BY id") == [(1,), (2,)]
