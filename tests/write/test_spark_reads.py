"""Spark reads what each way of writing leaves, and goes on from there."""

from pathlib import Path

import pytest

from harness import tables

pytestmark = [pytest.mark.spark, pytest.mark.xdist_group("spark")]


def assert_same_rows(db, spark, columns="*"):
    query = f"SELECT {columns} FROM {{}} ORDER BY 1"
    assert spark.rows(query.format(spark.table("t"))) == db.rows(query.format("t")) != []


def test_types_and_partitions_under_column_mapping(db, spark):
    tables.create(
        db,
        "(id INT, b BINARY, small TINYINT, d DECIMAL(38, 4), wall TIMESTAMP, c CHAR(3), "
        "l ARRAY<STRUCT<a: DATE>>, m MAP<STRING, STRUCT<x: FLOAT>>, p STRING, ts TIMESTAMPTZ) "
        "PARTITIONED BY (p, ts) TBLPROPERTIES ('delta.columnMapping.mode' = 'id')",
    )
    db.run(
        "INSERT INTO t VALUES (1, 'x', -1, 12345678901234567890.0001, '2031-03-04 01:02:03.000004', "
        "'a', [{a: '2031-03-04'}, NULL], MAP {'k': {x: 1.5}}, 'a b/5%=ñ+', '2031-03-04 01:00:00+09');"
        "INSERT INTO t (id, p) VALUES (2, NULL), (3, repeat('long', 100))"
    )

    assert_same_rows(db, spark)


def test_variants(db, spark):
    tables.create(db, "(id INT, v VARIANT, s STRUCT<v: VARIANT>)")
    db.run("""INSERT INTO t VALUES (1, '{"a":[1,"x"]}'::JSON, {v: 2::VARIANT}), (2, NULL, NULL)""")

    found = spark.rows(f"SELECT to_json(v), to_json(s.v) FROM {spark.table('t')} ORDER BY id")
    assert found == [('{"a":[1,"x"]}', "2"), (None, None)]


def test_skipping_by_our_statistics_loses_no_row(db, spark):
    tables.create(db, "(x DOUBLE, s STRING, ts TIMESTAMPTZ)")
    long = "m" * 32 + "😀z"
    db.run(f"INSERT INTO t VALUES (2, NULL, NULL), ('nan', '{long}', '2031-03-04 08:00:00.2507Z')")

    condition = f"x > 50 AND s = '{long}' AND ts > '2031-03-04 08:00:00.2505Z'"
    assert spark.value(f"SELECT count(*) FROM {spark.table('t')} WHERE {condition}") == 1


def test_overwrites_batches_and_loads(db, spark):
    tables.create(
        db,
        "(id INT, p INT) PARTITIONED BY (p) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')",
    )
    Path("rows.csv").write_text("id,p\n6,3\n")
    db.run(
        "INSERT INTO t WITH (queryId = 'q', epochId = 0) VALUES (1, 1), (2, 1), (3, 2);"
        "INSERT INTO t REPLACE WHERE id IN (2, 4) VALUES (4, 1);"
        "INSERT OVERWRITE t WITH (partitionOverwriteMode = 'dynamic') VALUES (5, 2);"
        "COPY INTO t FROM 'rows.csv' FILEFORMAT = CSV"
    )
    table = spark.table("t")

    assert_same_rows(db, spark)
    feed = "SELECT _commit_version, _change_type, id FROM table_changes('{}', 1) ORDER BY 1, 2, 3"
    assert spark.rows(feed.format(table)) == db.rows(feed.format("t"))
    operations = [row["operation"] for row in spark.dicts(f"DESCRIBE HISTORY {table} LIMIT 4")]
    assert operations == ["COPY INTO", "WRITE", "WRITE", "STREAMING UPDATE"]


def test_identity_values_go_on_from_each_other(db, spark):
    tables.create(
        db, "(id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 5 INCREMENT BY 3), v INT)"
    )

    db.run("INSERT INTO t (v) VALUES (1), (2)")
    spark.run(f"INSERT INTO {spark.table('t')} (v) VALUES (3)")
    db.run("INSERT INTO t (v) VALUES (4)")

    assert db.column("SELECT id FROM t ORDER BY v") == [5, 8, 11, 14]


def test_clustering_and_purging_keep_rows_and_their_ids(db, spark):
    tables.create(
        db,
        "(a INT, b STRING) CLUSTER BY (a, b) TBLPROPERTIES "
        "('delta.enableRowTracking' = 'true', 'delta.enableDeletionVectors' = 'true')",
    )
    db.run("INSERT INTO t VALUES (3, 'x'), (1, 'y'); INSERT INTO t VALUES (2, 'z')")
    table = spark.table("t")

    db.run("OPTIMIZE t; DELETE FROM t WHERE a = 3; REORG TABLE t APPLY (PURGE)")

    ids = f"SELECT a, _metadata.row_id, _metadata.row_commit_version FROM {table} ORDER BY a"
    assert spark.rows(ids) == [(1, 1, 1), (2, 2, 2)]
    spark.run(f"OPTIMIZE {table}")
    assert_same_rows(db, spark)
