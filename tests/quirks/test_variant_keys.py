"""A VARIANT keeps keys that a STRUCT could not have."""

import json

import duckdb
import pytest

AWKWARD = ['{"ID":1,"id":2}', '[{"a":{"K":1,"b":2,"k":3}}]', '{"":1,"a":2}']


def test_duckdb_still_has_the_fault(plain):
    for query in ("SELECT {}::VARCHAR", "EXPLAIN SELECT {}"):
        with pytest.raises(duckdb.Error, match="duplicate name"):
            plain.execute(query.format(f"'{AWKWARD[0]}'::JSON::VARIANT"))
    assert plain.execute(f"SELECT '{AWKWARD[2]}'::JSON::VARIANT::VARCHAR").fetchone() == ("(1, 2)",)


@pytest.mark.parametrize("text", AWKWARD)
@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO t SELECT {}::VARIANT",
        "INSERT INTO t VALUES ({})",
        "CREATE OR REPLACE TABLE t AS SELECT {}::VARIANT v",
        "INSERT INTO t VALUES (1); UPDATE t SET v = {}::VARIANT",
        "MERGE INTO t USING (SELECT {}::VARIANT v) s ON false WHEN NOT MATCHED THEN INSERT *",
    ],
)
def test_stored_and_shown(db, statement, text):
    db.run("CREATE TABLE t (v VARIANT)")
    db.run(statement.format(f"'{text}'::JSON"))
    [[shown]] = db.texts("FROM t")[1]
    assert json.loads(shown) == json.loads(db.value("SELECT v::JSON FROM t")) == json.loads(text)


def test_other_rows_are_shown_as_ever(db, plain):
    ordinary = """('{"a":{"A":[1,"x y"]}}'), ('"text"'), (NULL), ('1.5')"""
    query = "SELECT j::JSON::VARIANT::VARCHAR FROM (VALUES {}) v(j)"
    expected = plain.execute(query.format(ordinary)).fetchall()
    assert db.rows(query.format(ordinary)) == expected
    assert db.rows(query.format(f"{ordinary}, ('{AWKWARD[0]}')")) == [*expected, (AWKWARD[0],)]


def test_each_key_has_its_own_value(db):
    db.run(f"CREATE TABLE t AS SELECT '{AWKWARD[0]}'::JSON::VARIANT v")
    assert db.rows("SELECT v['ID']::INT, v['id']::INT FROM t") == [(1, 2)]
