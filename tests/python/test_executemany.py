"""`executemany`, and switching `autocommit`."""

import datetime as dt
import random
from decimal import Decimal

import pytest

import silt
from harness import delta


@pytest.fixture
def table(db, warehouse):
    db.run("CREATE TABLE t (i INT NOT NULL, s TEXT)")
    return warehouse / "main/t"


@pytest.mark.parametrize(
    ("sql", "make"),
    [
        ("INSERT INTO t VALUES (?, ?)", lambda i, s: (i, s)),
        ("insert into t (s, i) values ($2, $1);", lambda i, s: (i, s)),
        ("INSERT INTO t VALUES ($i, $s) -- why? \\", lambda i, s: {"s": s, "i": i}),
        (
            "INSERT INTO t VALUES ($i, $s),",
            lambda i, s: {"s": s, "i": i} if i % 2 else {"i": i, "s": s},
        ),
        ("INSERT INTO t VALUES (CAST($1 AS INT) + $1 - $1, lower($2))", lambda i, s: (i, s)),
    ],
)
def test_an_insert_makes_one_file(db, table, sql, make):
    rows = [(i, f"it's ?, ${i} \\" if i % 7 else None) for i in range(300)]
    cursor = db.executemany(sql, (make(*row) for row in rows))
    assert (cursor.rowcount, [commit.version for commit in cursor.commits]) == (300, [1])
    assert len(delta.data_files(table)) == 1
    assert delta.deltars_rows(table) == rows


def test_joined_rows_hold_what_single_inserts_would(db):
    choices = {
        "BIGINT": [1, 2**62 + 1, "7", 3.0, Decimal(4), None],
        "DOUBLE": [1, 0.1, -0.0, 1e300, Decimal("0.1"), "2.5", None],
        "DECIMAL(30, 10)": [2**62 + 1, 0.5, Decimal("1.0000000001"), "3.25", None],
        "TEXT": [1, 1.5, "a", True, Decimal("1.50"), dt.date(2031, 3, 4), None],
        "TIMESTAMP": [dt.datetime(2031, 3, 4, 5), dt.date(2031, 3, 4), "2031-03-04 01:02", None],
        "TEXT[]": [[], ["a", None], [1], None],
        "STRUCT(a INT, b TEXT)": [{"a": 1, "b": "x"}, {"b": "y", "a": None}, None],
    }
    columns = ", ".join(f"c{i} {kind}" for i, kind in enumerate(choices))
    pick = random.Random(20).choice
    rows = [(n, *map(pick, choices.values())) for n in range(25)]
    for name in ("joined", "single"):
        db.run(f"CREATE TABLE {name} (n INT, {columns})")
    marks = ", ".join("?" * len(rows[0]))
    db.executemany(f"INSERT INTO joined VALUES ({marks})", rows)
    with db.transaction():
        for row in rows:
            db.run(f"INSERT INTO single VALUES ({marks})", row)
    assert db.texts("FROM joined ORDER BY n") == db.texts("FROM single ORDER BY n")


@pytest.mark.parametrize("value", ["(SELECT count(*) FROM t)", "so_far()"])
def test_a_value_that_reads_the_table_sees_the_sets_before_it(db, table, value):
    db.run("CREATE TEMP MACRO so_far() AS (SELECT count(*) FROM t)")
    db.executemany(f"INSERT INTO t VALUES ({value}, ?)", [["a"], ["b"], ["c"]])
    assert delta.deltars_rows(table) == [(0, "a"), (1, "b"), (2, "c")]


def test_other_statements_run_once_for_each_set(db, table):
    assert db.executemany("INSERT OVERWRITE t VALUES (?, 'x')", [[1], [2]]).rowcount == 2
    assert db.executemany("UPDATE t SET i = i * ?", [[3], [5]]).rowcount == 2
    assert db.executemany("DELETE FROM t WHERE i = ?", []).rowcount == 0
    assert (delta.deltars_rows(table), delta.versions(table)) == ([(30, "x")], [0, 1, 2])


def test_defaults_identities_and_duckdbs_tables(db):
    db.run("CREATE TABLE d (id BIGINT GENERATED ALWAYS AS IDENTITY, a INT, b INT DEFAULT 9)")
    db.executemany("INSERT INTO d (a, b) VALUES (?, DEFAULT), (?, 0)", [[1, 2], [3, 4]])
    assert db.rows("SELECT count(DISTINCT id), sum(a), sum(b) FROM d") == [(4, 10, 18)]
    db.run("CREATE TEMP TABLE own (k INT PRIMARY KEY, v INT)")
    db.executemany("INSERT INTO own VALUES (?, ?)", [[1, 1], [2, 2]])
    upsert = "INSERT INTO own VALUES (?, ?) ON CONFLICT DO UPDATE SET v = v + excluded.v"
    db.executemany(upsert, [[1, 10], [1, 100]])
    assert db.rows("FROM own ORDER BY k") == [(1, 111), (2, 2)]


@pytest.mark.parametrize(
    ("sets", "problem"),
    [
        ([(1, "a"), (2,)], "parameter set 2 has 1 values, but the first has 2"),
        ([(1,), (2,)], r"no value was given for parameter \$2"),
        ([(1, "a"), {"i": 2, "s": "b"}], r"parameter set 2: no value was given for parameter \$1"),
        ([(1, "a"), (None, "b")], '"i"'),
        ([(1, "a"), ("two", "b")], "two"),
    ],
)
def test_a_bad_set_leaves_nothing(db, table, sets, problem):
    with pytest.raises(silt.Error, match=problem):
        db.executemany("INSERT INTO t VALUES (?, ?)", sets)
    assert (delta.versions(table), delta.data_files(table), db.in_transaction) == ([0], [], False)


@pytest.mark.slow
def test_more_than_suits_one_statement_is_still_one_commit(db, table):
    rows = [(i, str(i) * 12_000_000) for i in range(3)]
    with pytest.raises(silt.IntegrityError):
        db.executemany("INSERT INTO t VALUES (?, ?)", [*rows, (None, "")])
    assert delta.data_files(table) == []
    assert db.executemany("INSERT INTO t VALUES (?, ?)", rows).rowcount == 3
    assert (delta.versions(table), len(delta.data_files(table))) == ([0, 1], 2)
    assert delta.deltars_rows(table) == rows


def test_autocommit_can_be_switched(db, table):
    assert db.autocommit is True
    db.autocommit = False
    db.run("INSERT INTO t VALUES (1, 'lost')")
    db.rollback()
    db.executemany("INSERT INTO t VALUES (?, 'kept')", [[2], [3]])
    db.autocommit = False
    assert (db.autocommit, delta.versions(table)) == (False, [0])
    db.autocommit = True
    assert delta.deltars_rows(table) == [(2, "kept"), (3, "kept")]
    db.run("DELETE FROM t")
    assert delta.versions(table) == [0, 1, 2]
    with pytest.raises(silt.ProgrammingError, match="True or False"):
        db.autocommit = "off"
