"""Parameters and the arguments of EXECUTE keep their types; frames can be read again."""

import pandas as pd
import pyarrow as pa
import pytest

VALUES = [
    "1::VARIANT",
    "{a: [1, NULL]}::VARIANT",
    "row(1, 'a')",
    "union_value(a := 1)",
    "['a,b', NULL, 'NULL', ' c']",
    "MAP {'k': [0.1::FLOAT]}",
    "'b'::ENUM('b', 'a')",
    "'{\"a\": 1}'::JSON",
    "INTERVAL 1 MONTH - INTERVAL 1 DAY",
    "TIMESTAMPTZ '1500-01-01 00:00:00+00'",
    "TIMESTAMP_NS '2031-03-04 01:02:03.123456789'",
    "-0.0::DOUBLE",
    "0.1::FLOAT",
    "1.50::DECIMAL(9, 2)",
    "unhex('00FF')",
    "NULL::DATE",
    "'a' || chr(0)",
]


def test_execute_keeps_the_type_and_value_of_an_argument(db):
    question = "SELECT typeof({0}), ({0})::VARCHAR, ({0}) IS NULL"
    db.run("SET TimeZone = 'America/New_York'; PREPARE q AS " + question.format("$1"))
    for value in VALUES:
        assert db.rows(f"EXECUTE q({value})") == db.rows(question.format(value)), value


def test_a_variant_argument_is_stored_as_it_is(db):
    db.run("""CREATE TABLE t (v VARIANT); PREPARE add AS INSERT INTO t VALUES ($1);
              EXECUTE add({a: 1}::VARIANT); EXECUTE add(2::VARIANT)""")
    assert db.column("SELECT v::JSON::VARCHAR FROM t ORDER BY 1") == ["2", '{"a":1}']


def test_an_argument_is_worked_out_once(db):
    db.run("CREATE TEMP SEQUENCE s; PREPARE q AS SELECT $1, $1, $2 FROM range(2)")
    assert db.rows("EXECUTE q([nextval('s')], nextval('s'))") == [([1], [1], 2)] * 2
    db.fails("EXECUTE q(unnest([1, 2]), 0)", "not a single value", "INVALID")


@pytest.mark.parametrize("make", [pd.DataFrame, pa.table])
def test_a_frame_can_be_used_twice_in_a_statement(db, make):
    count = 10_000
    db.register("f", make({"i": range(count), "k": [i % 2 for i in range(count)]}))
    assert db.value("SELECT count(*) FROM f a JOIN f b USING (i)") == count
    assert db.value("SELECT count(*) FROM (FROM f UNION ALL FROM f)") == 2 * count
    assert db.rows("FROM f WHERE i = (SELECT max(i) FROM f)") == [(count - 1, 1)]
    assert db.rows("PIVOT f ON k USING count(i)") == [(count // 2, count // 2)]
    db.run("CREATE TABLE t AS FROM f WHERE i < (SELECT count(*) FROM f) / 2")
    db.run(
        "MERGE INTO t USING f ON t.i = f.i WHEN NOT MATCHED AND f.i IN (SELECT i FROM f) THEN INSERT *"
    )
    assert db.value("SELECT count(DISTINCT i) FROM t") == count


def test_a_frame_of_several_batches_is_read_whole_each_time(db):
    db.register(
        "f", pa.concat_tables(pa.table({"i": pa.array(range(n), "int64")}) for n in (3, 0, 5000))
    )
    assert db.rows("SELECT count(*), (SELECT sum(i) FROM f) FROM f") == [(5003, 3 + 4999 * 2500)]


def test_history_shows_the_value_of_a_plain_argument(db):
    db.run("""CREATE TABLE t AS FROM range(3) r(i); PREPARE q AS DELETE FROM t WHERE i IN $1;
              EXECUTE q(range(2))""")
    assert db.column("FROM t") == [2]
    assert "[0, 1]" in str(db.dicts("DESCRIBE HISTORY t")[0]["operationParameters"])
