"""IN, ANY and ALL over rows of several columns follow SQL's logic of three values."""

import itertools
import random

import pytest

TABLES = """CREATE TABLE t AS FROM (VALUES (1, 10), (2, 20), (3, 99), (NULL, 30)) v(a, b);
    CREATE TABLE keep AS FROM (VALUES (1, 10), (NULL, 99)) v(a, b)"""
NOT_KEPT = "(t.a, t.b) NOT IN (SELECT a, b FROM keep)"


def test_duckdb_still_has_the_fault(plain):
    plain.execute(TABLES)
    assert plain.execute(f"FROM t WHERE {NOT_KEPT}").fetchall() == []
    assert plain.execute("SELECT (2, NULL) <> ANY (SELECT 1, 2)").fetchall() == [(None,)]


@pytest.mark.parametrize(
    ("statement", "left"),
    [
        (f"CREATE OR REPLACE TABLE t AS FROM t WHERE {NOT_KEPT}", [20, 30]),
        (f"DELETE FROM t WHERE {NOT_KEPT}", [10, 99]),
        (f"UPDATE t SET b = 0 WHERE {NOT_KEPT}", [0, 0, 10, 99]),
        (f"UPDATE t SET b = coalesce(({NOT_KEPT})::INT, -1)", [-1, 0, 1, 1]),
        (
            f"MERGE INTO t USING (FROM t WHERE {NOT_KEPT}) s ON t.b = s.b WHEN MATCHED THEN DELETE",
            [10, 99],
        ),
        (
            f"MERGE INTO t USING (SELECT 1) s ON true WHEN MATCHED AND {NOT_KEPT} THEN DELETE",
            [10, 99],
        ),
    ],
)
def test_statements_change_the_right_rows(db, statement, left):
    db.run(TABLES)
    db.run(statement)
    assert db.column("SELECT b FROM t ORDER BY b") == left


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT b FROM t WHERE {NOT_KEPT} ORDER BY b",
        f"PRAGMA disable_optimizer; SELECT b FROM t WHERE {NOT_KEPT} ORDER BY b",
        f"PREPARE p AS SELECT b FROM t WHERE {NOT_KEPT} AND b > $1 ORDER BY b; EXECUTE p(0)",
        f"CREATE VIEW v AS SELECT b FROM t WHERE {NOT_KEPT}; FROM v UNION FROM v ORDER BY b",
        "SELECT b FROM t WHERE (a, b) <> ALL (FROM keep) ORDER BY b",
        "SELECT b FROM t WHERE ((a, b) IN (FROM keep)) IS FALSE ORDER BY b",
        f"SELECT b FROM t GROUP BY a, b HAVING {NOT_KEPT} ORDER BY b",
        f"SELECT b FROM t o WHERE EXISTS (FROM t WHERE t.b = o.b AND {NOT_KEPT}) ORDER BY b",
        f"SELECT x FROM t o, (SELECT b x FROM t WHERE t.b = o.b AND {NOT_KEPT}) ORDER BY x",
        "SELECT b FROM t o WHERE (SELECT (o.a, o.b) NOT IN (FROM keep)) ORDER BY b",
        f"""WITH RECURSIVE r(n) AS (SELECT 10 UNION ALL SELECT b FROM r, t WHERE b = n + 10 AND {NOT_KEPT})
            FROM r WHERE n > 10 ORDER BY n""",
    ],
)
def test_wherever_it_stands(db, query):
    db.run(TABLES)
    assert db.column(query) == [20, 30]


def test_collations_hold(db):
    members = "(VALUES ('a', 1), (NULL, 2))"
    db.run("SET default_collation = 'nocase'")
    assert db.value(f"SELECT ('A', 1) IN (FROM {members})") is True
    assert db.value(f"SELECT ('A', NULL) IN (FROM {members} LIMIT 1)") is None
    assert db.value(f"SELECT ('A' COLLATE C, 1) IN (FROM {members})") is False


def test_a_correlated_row_is_refused(db):
    db.run(TABLES)
    db.fails("FROM t WHERE (a, b) NOT IN (FROM keep WHERE keep.b > t.b)", "multiple columns")


def any_of(truths):
    truths = set(truths)
    return True if True in truths else None if None in truths else False


def negated(truth):
    return None if truth is None else not truth


def differs(row, member):
    return any_of(
        None if None in pair else pair[0] != pair[1] for pair in zip(row, member, strict=True)
    )


@pytest.mark.parametrize("seed", range(6))
def test_random_rows_against_the_definition(db, seed):
    rng = random.Random(seed)
    width = 2 + seed % 3
    rows = list(itertools.product([1, 2, None], repeat=width))
    names = ", ".join("abcd"[:width])
    types = [rng.choice(["INT", "VARCHAR", "DOUBLE", "DECIMAL(20,2)"]) for _ in range(width)]
    columns = ", ".join(f"{name} {kind}" for name, kind in zip("abcd", types, strict=False))
    db.run(f"CREATE TEMP TABLE t (i INT, {columns})")
    db.run(
        "INSERT INTO t VALUES "
        + ", ".join(str((i, *row)) for i, row in enumerate(rows)).replace("None", "NULL")
    )
    for size in (0, 1, 1, 2, 3, 5):
        chosen = rng.sample(range(len(rows)), size)
        members = f"(SELECT {names} FROM t WHERE i IN {[-1, *chosen]})"
        expected = [
            (
                any_of(negated(differs(row, rows[i])) for i in chosen),
                any_of(differs(row, rows[i]) for i in chosen),
            )
            for row in rows
        ]
        query = f"SELECT ({names}) IN {members}, ({names}) <> ANY {members} FROM t ORDER BY i"
        assert db.rows(query) == expected, chosen


def test_many_nulls_on_both_sides(db):
    """Comparing each row with each would take minutes."""
    db.run("CREATE TEMP TABLE t AS SELECT if(i % 2, i, NULL) a, i b FROM range(200000) r(i)")
    query = "SELECT count(*) FROM t WHERE (a, b) NOT IN (SELECT a, b + 100000 FROM t)"
    assert db.value(query) == 150000
