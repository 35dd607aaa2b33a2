"""A user's macros and settings change the user's SQL, and never silt's own."""

from pathlib import Path

import pytest

from harness import delta

# None of this calls a function or compares a string, so no session may change its outcome.
WORK = """
CREATE TABLE t (
    id INT NOT NULL, s VARCHAR(3), c CHAR(2) DEFAULT 'x', l STRUCT(a INT NOT NULL)[], p STRING,
    half DOUBLE GENERATED ALWAYS AS (id / 2), up STRING GENERATED ALWAYS AS (upper(s)),
    day DATE DEFAULT current_date, CONSTRAINT k CHECK (s IN ('a', 'A', 'B') AND length(s) = 1)
) PARTITIONED BY (p) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true');
INSERT INTO t (id, s, c, l, p) VALUES (1, 'a', DEFAULT, '[{a: 1}]', 'x'), ('2', 'A', 'y', NULL, 'X');
INSERT INTO t (id, s, p) VALUES (3, 'B', ''), (4, 'a', 'x'), (5, 'A', 'x');
BEGIN; UPDATE t SET s = 'A', c = DEFAULT WHERE id = 1; UPDATE t SET c = 'z' WHERE id = 1; COMMIT;
DELETE FROM t WHERE id = 5;
MERGE INTO t USING (VALUES (3), (7)) v(id) ON t.id = v.id
    WHEN MATCHED THEN UPDATE SET s = 'a' WHEN NOT MATCHED THEN INSERT (id, s, p) VALUES (v.id, 'B', 'y');
INSERT OVERWRITE t PARTITION (p = 'X') (id, s) VALUES (8, 'B');
COPY INTO t FROM 'rows.csv' FILEFORMAT = CSV;
OPTIMIZE t ZORDER BY (s, id);
ALTER TABLE t ADD CONSTRAINT small CHECK (id < 100);
CHECKPOINT t;
CREATE TABLE "U" AS VALUES ('a'); UPDATE "U" SET col0 = 'A'
"""
QUESTIONS = [
    "SELECT * EXCLUDE (day), day IS NULL FROM t",
    "SELECT id, s, c, _change_type, _commit_version FROM table_changes('t', 0)",
    "SELECT col0, _change_type FROM table_changes('U', 1)",
    "SELECT id FROM t TIMESTAMP AS OF TIMESTAMPTZ '{moment}'",
    "SELECT version, operation FROM (DESCRIBE HISTORY t)",
]


def outcome(db):
    Path("rows.csv").write_text("id,s,p\n9,a,x\n")
    db.run(WORK)
    db.fails("INSERT INTO t (id, s) VALUES (10, 'b')", "CHECK constraint k")
    db.fails("INSERT INTO t (id, s) VALUES (10, 'b' COLLATE nocase)", "CHECK constraint k")
    moment = db.column("SELECT timestamp FROM (DESCRIBE HISTORY t)")[0]
    answers = [sorted(db.rows(sql.format(moment=moment)), key=repr) for sql in QUESTIONS]
    return answers, db.rows("SHOW TABLES")


def every_function(db, temporary):
    found = db.rows(
        "SELECT DISTINCT function_name, function_type LIKE 'table%' FROM duckdb_functions() "
        "WHERE schema_name = 'main' AND function_type <> 'pragma' "
        "AND function_name NOT IN ('table_changes') AND function_name NOT LIKE 'silt%'"
    )
    return ";".join(
        f'CREATE OR REPLACE {temporary} MACRO "{name}"(a) AS {"TABLE SELECT 0" if table else "0"}'
        for name, table in found
    )


SESSIONS = {
    "macros": lambda db: every_function(db, ""),
    "temporary macros": lambda db: every_function(db, "TEMP"),
    "collation": lambda db: "SET default_collation = 'nocase'",
    "settings": lambda db: (
        "SET default_order = 'desc'; SET default_null_order = 'nulls_first';"
        "SET integer_division = true; SET TimeZone = 'Pacific/Kiritimati';"
        "SET preserve_identifier_case = false; SET ieee_floating_point_ops = false"
    ),
}


@pytest.mark.parametrize("kind", SESSIONS)
def test_a_session_changes_nothing_that_silt_stores_or_reports(connect, tmp_path, kind):
    expected = outcome(connect(tmp_path / "plain"))
    db = connect(tmp_path / "changed")
    db.run(SESSIONS[kind](db))
    assert outcome(db) == expected
    stored = delta.deltars_rows(
        tmp_path / "changed/main/t", sql="SELECT id, s, c, p, half, up FROM t"
    )
    assert sorted(stored) == [
        (1, "A", "z ", "x", 0.5, "A"),
        (3, "a", "x ", None, 1.5, "A"),
        (4, "a", "x ", "x", 2.0, "A"),
        (7, "B", "x ", "y", 3.5, "B"),
        (8, "B", "x ", "X", 4.0, "B"),
        (9, "a", "x ", "x", 4.5, "A"),
    ]


def test_the_users_part_of_a_statement_keeps_the_users_meaning(db):
    db.run("""
        CREATE TABLE t (id INT, s VARCHAR(3), n DOUBLE);
        CREATE TEMP MACRO "left"(s, n) AS 'me'; SET default_collation = 'nocase';
        SET integer_division = true; SET default_order = 'desc';
        INSERT INTO t VALUES (1, 'abc', 7 / 2), (2, left('abc', 1), '0'), (3, 'xyz', 0);
        UPDATE t SET n = 9 / 2, s = left(s, 1) || '!' WHERE s = 'ME';
        MERGE INTO t USING (VALUES ('XYZ')) v(s) ON t.s = v.s
            WHEN MATCHED THEN UPDATE SET n = (FROM range(5) ORDER BY range LIMIT 1)""")
    assert db.rows("FROM t ORDER BY id ASC") == [(1, "abc", 3), (2, "me!", 4), (3, "xyz", 4)]
    db.run("INSERT INTO t REPLACE WHERE s = 'ABC' VALUES (4, 'aBc', 0)")
    assert db.column("SELECT id FROM t ORDER BY id ASC") == [2, 3, 4]


def test_wide_spaces_do_not_shift_the_border_between_the_two(db):
    db.run("""CREATE TABLE t (s VARCHAR(3)); CREATE MACRO "left"(s, n) AS 'me'""")
    db.run("INSERT INTO t VALUES (" + "\N{EM SPACE}" * 200 + "left('abc', 1) || 'x')")
    db.run("UPDATE t SET s = s" + "\N{EM SPACE}" * 200 + "|| '' WHERE left(s, 1) = 'me'")
    assert db.rows("FROM t") == [("mex",)]


def test_a_conversion_under_a_collation_stores_true_bounds(db, connect):
    db.run("""COPY (FROM (VALUES ('a'), ('B'), ('c')) v(s)) TO 'pq' (FORMAT parquet, PER_THREAD_OUTPUT);
              SET default_collation = 'nocase'; CONVERT TO DELTA parquet.`pq`""")
    assert connect().value("SELECT count(*) FROM delta_scan('pq') WHERE s = 'B'") == 1


def test_errors_show_no_marks(db):
    db.run("CREATE TABLE t (i INT)")
    db.fails("SELECT nope FROM t", "LINE 1: SELECT nope FROM t")
    db.fails("INSERT INTO t REPLACE WHERE i = 1 VALUES (2)", r"condition \(i = 1\)")
