"""Statements that once gave wrong answers, with the right ones."""

import json

import pyarrow as pa
import pytest
from deltalake import WriterProperties, write_deltalake

from harness import delta


def test_an_alias_is_not_taken_for_the_partition_column_of_its_name(db):
    db.run(
        'CREATE TABLE t (a INT, "by" INT) PARTITIONED BY (a); INSERT INTO t VALUES (1, 5), (5, 1)'
    )
    assert db.rows("FROM (SELECT t.by a, t.a b FROM t) WHERE a * a = 25") == [(5, 1)]


@pytest.mark.parametrize(
    ("statements", "ids"),
    [
        ("SELECT id FROM t WHERE k = unhex('FF')", [0, 1, 2, 3, 4]),
        ("SELECT id FROM t JOIN (SELECT unhex('FF') k) USING (k)", [0, 1, 2, 3, 4]),
        ("DELETE FROM t WHERE k = unhex('FF'); SELECT id FROM t", []),
        (
            "INSERT INTO t REPLACE WHERE k = unhex('FF') VALUES (9, unhex('FF')); SELECT id FROM t",
            [9],
        ),
        (
            """MERGE INTO t USING (SELECT -1 id, unhex('FF') k) s ON t.k = s.k
            WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *; SELECT id FROM t""",
            [-1] * 5,
        ),
    ],
)
def test_equality_of_bytes(db, statements, ids):
    db.run("CREATE TABLE t AS SELECT range id, unhex('FF') k FROM range(5)")
    assert sorted(db.column(statements)) == ids


def test_is_not_true_holds_for_a_file_of_nulls(db):
    db.run(
        "CREATE TABLE t (vip BOOLEAN, n INT); INSERT INTO t VALUES (NULL, 1); INSERT INTO t VALUES (true, 3)"
    )
    either = "(vip IS TRUE AND n = 3) OR (vip IS NOT TRUE AND n = 1)"
    assert db.column(f"SELECT n FROM t WHERE {either} ORDER BY n") == [1, 3]
    assert (
        db.value("FROM query('SELECT count(*) FROM t WHERE vip OR vip IS DISTINCT FROM false')")
        == 2
    )
    assert db.run(f"DELETE FROM t WHERE {either}") == 2


def test_lz4_as_delta_rs_writes_it(db):
    write_deltalake(
        "t", pa.table({"id": [1]}), writer_properties=WriterProperties(compression="LZ4")
    )
    assert db.rows("FROM delta.`./t`") == [(1,)]


def test_a_file_whose_types_are_not_the_schemas(db):
    """No widening is recorded, so the protocol does not allow it. These are Spark's values."""
    write_deltalake("t", pa.table({"n": pa.array([2], pa.int32()), "b": ["a\\x41"]}))
    [metadata], [add] = delta.actions("t", 0, "metaData"), delta.actions("t", 0, "add")
    schema = json.loads(metadata["schemaString"])
    schema["fields"][0]["type"], schema["fields"][1]["type"] = "double", "binary"
    changed = [
        {"metaData": metadata | {"schemaString": json.dumps(schema)}},
        {"add": add | {"stats": None}},
    ]
    delta.write_commit("t", 1, changed)
    assert db.rows("SELECT n, hex(b) FROM delta.`./t` WHERE n > 1.5") == [(2.0, "615C783431")]


SEVERE = "level::severity >= 'warn'::severity"


@pytest.mark.parametrize(
    ("statements", "count"),
    [
        (f"SELECT count(*) FROM t WHERE {SEVERE}", 20),
        (
            "SELECT count(*) FROM t WHERE level::severity BETWEEN 'info'::severity AND 'error'::severity",
            30,
        ),
        (
            "SELECT count(*) FROM t WHERE CASE level WHEN 'info' THEN 0.1::DOUBLE ELSE 0::DOUBLE END * 3 > 0.3",
            10,
        ),
        (
            "SELECT count(*) FROM t WHERE (CASE level WHEN 'info' THEN 2.5::DOUBLE ELSE 7 END)::INT = 2",
            10,
        ),
        ("""SELECT count(*) FROM t WHERE to_json({k: level})::VARCHAR = '{"k":"info"}'""", 10),
        (
            "SET default_collation = 'nocase'; SELECT count(*) FROM t WHERE upper(level) COLLATE C <> 'info'",
            40,
        ),
        (f"UPDATE t SET id = -1 WHERE {SEVERE}; SELECT count(*) FROM t WHERE id = -1", 20),
        (f"DELETE FROM t WHERE {SEVERE} AND id >= 0; SELECT count(*) FROM t", 20),
        (
            f"DELETE FROM t a WHERE NOT EXISTS (FROM t WHERE id = a.id AND {SEVERE}); SELECT count(*) FROM t",
            20,
        ),
        (f"CREATE TABLE kept AS SELECT id FROM t WHERE {SEVERE}; SELECT count(*) FROM kept", 20),
        (
            f"""MERGE INTO t a USING (SELECT 3 AS id) s ON a.id = s.id AND a.{SEVERE}
            WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id); SELECT count(*) FROM t WHERE id = 3""",
            1,
        ),
        (
            f"""MERGE INTO t a USING (SELECT id FROM t WHERE {SEVERE}) s ON a.id = s.id
            WHEN NOT MATCHED BY SOURCE THEN DELETE; SELECT count(*) FROM t""",
            20,
        ),
    ],
)
def test_a_condition_on_partitions_keeps_its_types(db, statements, count):
    db.run("""CREATE TEMP TYPE severity AS ENUM ('debug', 'info', 'warn', 'error');
        CREATE TABLE t PARTITIONED BY (level) AS
        SELECT i AS id, ['debug', 'info', 'warn', 'error'][i % 4 + 1] AS level FROM range(40) r(i)""")
    assert db.value(statements) == count
