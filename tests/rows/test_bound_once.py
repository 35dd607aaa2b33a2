"""The text of a statement that changes rows is bound once, and its types are not guessed."""

import pytest

# Binding range(draw()) draws a value, as running draw() does.
DRAWN = "(SELECT count(*) FROM range(draw()))"


@pytest.mark.parametrize("begin", ["", "BEGIN;"])
@pytest.mark.parametrize("statement", [
    "INSERT INTO t SELECT range, 0 FROM range(draw())",
    "INSERT INTO t SELECT range, 0 FROM range(draw()) RETURNING *",
    f"INSERT INTO t VALUES ({DRAWN}, 0)",
    f"UPDATE t SET n = {DRAWN}",
    "UPDATE t SET n = length(to_json(t)) FROM range(draw()) r(i) WHERE i = id",
    f"DELETE FROM t WHERE id = {DRAWN}",
    "MERGE INTO t USING range(draw()) s(id) USING (id) WHEN MATCHED THEN DELETE",
    f"MERGE INTO t USING range(2) s(id) ON t.id = s.id AND n < {DRAWN} WHEN MATCHED THEN DELETE",
    f"""MERGE INTO t USING range(1) s(id) USING (id)
        WHEN NOT MATCHED BY SOURCE AND id = {DRAWN} THEN DELETE
        WHEN NOT MATCHED BY SOURCE AND id = 2 THEN UPDATE SET n = 1""",
    """WITH a AS (FROM range(draw())), b AS (SELECT range AS id FROM a)
       MERGE INTO t USING b USING (id) WHEN MATCHED THEN UPDATE SET n = (SELECT count(*) FROM a)
       WHEN NOT MATCHED BY SOURCE AND id > (SELECT max(id) FROM b) THEN DELETE""",
    """WITH a AS (SELECT range AS id FROM range(draw())) MERGE INTO t USING a ON t.id = a.id
       WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT BY NAME""",
])  # fmt: skip
def test_the_users_text_is_bound_once(db, begin, statement):
    db.run("CREATE TABLE t AS SELECT range::INT AS id, 0 AS n FROM range(3)")
    db.run("CREATE TEMP SEQUENCE q; CREATE TEMP MACRO draw() AS nextval('q')")
    db.run(begin + statement)
    assert db.value("SELECT currval('q')") == 1


def test_values_whose_constants_choose_their_types_are_cast_one_by_one(db):
    db.run("CREATE TABLE t (s VARCHAR); SET VARIABLE a = 1; SET VARIABLE b = 2.5")
    db.run("INSERT INTO t VALUES (getvariable('a')), (getvariable('b'))")
    db.run("INSERT INTO t VALUES ({x: 3, y: 4.5}['x']), ({x: 3, y: 4.5}['y'])")
    assert db.column("FROM t ORDER BY s") == ["1", "2.5", "3", "4.5"]


def test_a_struct_from_a_subquery_is_bound_once_and_checked(db):
    db.run("CREATE TABLE t (s STRUCT(x INT)); CREATE TEMP SEQUENCE q")
    db.run("INSERT INTO t VALUES ({x: 7}), ((SELECT {x: count(*)} FROM range(nextval('q'))))")
    assert db.rows("SELECT s.x, currval('q') FROM t ORDER BY 1") == [(1, 1), (7, 1)]
    db.fails("INSERT INTO t VALUES ({x: 7}), ((SELECT {x: 1, y: 2}))", 'no field "y"')
