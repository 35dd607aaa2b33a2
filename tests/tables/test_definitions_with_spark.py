"""Spark reads a table after each change of definition that silt makes, and goes on writing."""

from pathlib import Path

import pytest

from harness import delta

pytestmark = [pytest.mark.spark, pytest.mark.xdist_group("spark")]

T = "delta.`t`"


def assert_both_read(db, spark, path, expected):
    assert spark.rows(f"SELECT * FROM {spark.table(path)} ORDER BY 1") == expected
    assert db.rows(f"FROM delta.`{path}` ORDER BY 1") == expected


def test_computed_columns_and_constraints(db, spark):
    db.run(f"""CREATE TABLE {T} (n INT CHECK (n > 0), id BIGINT GENERATED ALWAYS AS IDENTITY,
                   half INT GENERATED ALWAYS AS (n / 2), v VARCHAR(4) DEFAULT 'it''s',
                   price DECIMAL(5, 2) DEFAULT 1.5, tiny TINYINT DEFAULT 1);
               INSERT INTO {T} (n) VALUES (7)""")
    table = spark.table("t")
    spark.run(f"INSERT INTO {table} (n) VALUES (3)")
    spark.fails(f"INSERT INTO {table} (n) VALUES (0)", "check_1")
    assert_both_read(db, spark, "t", [(3, 2, 2, "it's", 1.5, 1), (7, 1, 4, "it's", 1.5, 1)])


def test_altered_columns(db, spark):
    db.run(f"""CREATE TABLE {T} PARTITIONED BY (p) AS SELECT 1 AS id, {{'a': 1}} AS s, 0 AS x, 'n' AS p;
               ALTER TABLE {T} SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name',
                   'delta.enableTypeWidening' = 'true', 'delta.enableRowTracking' = 'true');
               ALTER TABLE {T} RENAME p TO "the area"; ALTER TABLE {T} DROP x;
               ALTER TABLE {T} ADD s.b STRING FIRST; ALTER TABLE {T} ALTER s.a TYPE BIGINT;
               ALTER TABLE {T} ALTER id SET NOT NULL""")
    table = spark.table("t")
    spark.run(f"INSERT INTO {table} VALUES (2, named_struct('b', 'x', 'a', 5000000000), 's')")
    expected = [(1, {"b": None, "a": 1}, "n"), (2, {"b": "x", "a": 5000000000}, "s")]
    assert_both_read(db, spark, "t", expected)
    assert spark.column(f"SELECT _metadata.row_id FROM {table} ORDER BY id") == [0, 1]


def test_history_and_detail_are_as_sparks_own(db, spark):
    steps = [
        "CREATE TABLE {} (a INT, b INT) USING delta CLUSTER BY (a) COMMENT 'c'",
        "ALTER TABLE {} ADD COLUMNS (c STRING COMMENT 'x' AFTER a)",
        "ALTER TABLE {} ALTER COLUMN b FIRST",
        "ALTER TABLE {} ADD CONSTRAINT k CHECK (a > 0)",
        "ALTER TABLE {} CLUSTER BY (b, a)",
        "ALTER TABLE {} SET TBLPROPERTIES ('k' = 'v')",
    ]
    reports = []
    for engine, table in [(db, spark.table("ours")), (spark, spark.table("theirs"))]:
        for step in steps:
            engine.run(step.format(table))
        [detail] = engine.dicts(f"DESCRIBE DETAIL {table}")
        for unique in ("id", "location", "createdAt", "lastModified"):
            detail[unique] = type(detail[unique])
        history = db.rows(f"SELECT operation, operationParameters FROM (DESCRIBE HISTORY {table})")
        reports.append((detail, history))
    assert reports[0] == reports[1]


def test_replace_restore_and_clones(db, spark):
    db.run(f"""CREATE TABLE {T} PARTITIONED BY (p) TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')
                   AS SELECT range::INT AS id, 'a 5%' AS p FROM range(3);
               DELETE FROM {T} WHERE id = 0;
               CREATE OR REPLACE TABLE {T} AS SELECT 'other' AS word""")
    assert_both_read(db, spark, "t", [("other",)])
    db.run(f"""RESTORE {T} TO VERSION AS OF 1;
               CREATE TABLE delta.`shallow` SHALLOW CLONE {T}; CREATE TABLE delta.`deep` DEEP CLONE {T}""")
    for path in ("t", "shallow", "deep"):
        spark.run(f"INSERT INTO {spark.table(path)} VALUES (3, 'b')")
        assert_both_read(db, spark, path, [(1, "a 5%"), (2, "a 5%"), (3, "b")])


def test_convert_of_sparks_parquet_and_fsck(db, spark):
    spark.run(f"""INSERT OVERWRITE DIRECTORY '{Path("t/p=a%3Ab").resolve()}' USING parquet
                  SELECT 1 AS id, TIMESTAMP '2031-03-04 01:00:00' AS at, map('k', array(1.5)) AS m""")
    db.run("CONVERT TO DELTA parquet.`t` PARTITIONED BY (p STRING)")
    [converted] = delta.data_files("t")
    spark.run(f"INSERT INTO {spark.table('t')} VALUES (2, NULL, NULL, 'c')")
    rows = spark.rows(f"SELECT * FROM {spark.table('t')} ORDER BY 1")
    assert (rows[0][1].hour, rows[0][2:]) == (1, ({"k": [1.5]}, "a:b"))
    assert db.rows(f"FROM {T} ORDER BY 1") == rows
    converted.unlink()
    db.run(f"FSCK REPAIR TABLE {T}")
    assert_both_read(db, spark, "t", rows[1:])
