"""The package as a DB-API 2.0 module."""

import datetime as dt
import pickle
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import silt
from harness import delta

UTC = dt.timezone.utc
VALUES = [
    None,
    True,
    -(2**63),
    2**100,
    0.1,
    float("inf"),
    "it's \\ ? $1 \0 é",
    "",
    b"\0\xff'",
    Decimal("-12345678901234567890.000000000000000001"),
    Decimal("0.00"),
    Decimal("1E+3"),
    dt.date(1, 1, 1),
    dt.time(23, 59, 59, 999999),
    dt.datetime(1969, 12, 31, 23, 59, 58, 250000),
    dt.datetime(2031, 3, 4, 1, tzinfo=dt.timezone(dt.timedelta(hours=9))),
    dt.timedelta(-3, 5, 7),
    uuid.UUID(int=7),
    [],
    [1, None],
    [1, 2.5],
    ["a,b", "it's", "\\", "NULL", None, "", " ]"],
    [[b"\\'"], [], None],
    {"a b": 1, "it's": {"c": [dt.date(2020, 2, 29)]}, "d": "x'\\"},
]


@pytest.fixture
def con(warehouse):
    with silt.connect(warehouse) as opened:
        opened.execute("CREATE TABLE t (i INT NOT NULL)")
        yield opened


def count(con):
    return con.execute("SELECT count(*) FROM t").fetchone()[0]


def test_parameters_come_back_as_they_went(db):
    assert [db.value("SELECT ?", [value]) for value in VALUES] == VALUES


def test_numpy_and_pandas_values_are_parameters(db):
    given = [
        np.int32(3),
        np.bool_(True),
        np.array([1.5]),
        np.datetime64("2020-01-02T03:04:05", "ns"),
        pd.Timestamp(0, tz="UTC"),
        pd.NaT,
        pd.NA,
    ]
    assert db.rows("SELECT ?, ?, ?, ?, ?, ?, ?", given) == [
        (
            3,
            True,
            [1.5],
            dt.datetime(2020, 1, 2, 3, 4, 5),
            dt.datetime(1970, 1, 1, tzinfo=UTC),
            None,
            None,
        )
    ]


def test_each_style_of_parameter(db):
    assert db.rows("SELECT $2, $1, '?'", (1, "b")) == [("b", 1, "?")]
    assert db.rows("SELECT $b, $a + $a", {"a": 1, "b": None}) == [(None, 2)]
    assert db.column("SELECT i FROM range(5) t(i) WHERE i IN ?", [[1, 3]]) == [1, 3]
    assert db.rows("SELECT 'a'::TEXT IN ?, current_date = ANY (?)", [[], []]) == [(False, False)]


@pytest.mark.parametrize(
    "parameters", [[], [1, 2], "a", 1, [object()], [[1, "a"]], [Decimal("1e50")]]
)
def test_bad_parameters_are_programming_errors(db, parameters):
    with pytest.raises(silt.ProgrammingError):
        db.execute("SELECT ?", parameters)


def test_duckdbs_other_types_have_python_forms(db):
    forms = {
        "'b'::ENUM('a', 'b')": "b",
        "NULL::ENUM('a')": None,
        "255::UTINYINT": 255,
        "NULL::VARIANT": None,
        "{'a': 1}::VARIANT": '{"a":1}',
        "[1::VARIANT]": ["1"],
        f"'{2**128 - 1}'::UHUGEINT": 2**128 - 1,
        "0.5::FLOAT": 0.5,
        "MAP {'k': [1]}": {"k": [1]},
        "MAP {[1]: 2}": [([1], 2)],
        "[1, NULL]::INT[2]": [1, None],
        "union_value(s := 'x')::UNION(n INT, s TEXT)": "x",
        "[NULL, {'d': 1.5}]": [None, {"d": Decimal("1.5")}],
        "INTERVAL '1 month 2 seconds'": dt.timedelta(30, 2),
        "TIMESTAMP_NS '1969-12-31 23:59:59.999999999'": dt.datetime(
            1969, 12, 31, 23, 59, 59, 999999
        ),
        "TIMESTAMP_S '2020-01-01 00:00:01'": dt.datetime(2020, 1, 1, 0, 0, 1),
        "'infinity'::DATE": dt.date.max,
        "'-infinity'::TIMESTAMP": dt.datetime.min,
    }
    assert db.rows("SELECT " + ", ".join(forms)) == [tuple(forms.values())]
    with pytest.raises(silt.DataError, match="far"):
        db.rows("SELECT DATE '12000-01-01' AS far")


def test_the_ways_to_fetch_share_one_position(db):
    cursor = db.cursor()
    cursor.execute("SELECT i, 'n' || i AS s FROM range(300000) t(i)")
    assert [column[:2] for column in cursor.description] == [("i", silt.NUMBER), ("s", silt.STRING)]
    assert cursor.description[0][1] != silt.DATETIME
    assert cursor.fetchone() == (0, "n0")
    assert cursor.fetchmany() == [(1, "n1")]
    assert len(cursor.fetchmany(5000)) == 5000
    assert next(cursor)[0] == 5002
    assert [i for i, _ in cursor.fetchall()] == list(range(5003, 300000))
    assert (cursor.fetchone(), cursor.fetchall(), cursor.rowcount) == (None, [], -1)


def test_a_command_has_a_row_count_and_no_rows(con):
    cursor = con.execute("INSERT INTO t VALUES (1), (2)")
    assert (cursor.rowcount, cursor.description) == (2, None)
    with pytest.raises(silt.ProgrammingError):
        cursor.fetchall()


def test_executemany_is_one_commit_or_none(con, warehouse):
    assert con.executemany("INSERT INTO t VALUES (?)", ([i] for i in range(3))).rowcount == 3
    with pytest.raises(silt.IntegrityError):
        con.executemany("INSERT INTO t VALUES (?)", [[4], [None]])
    assert [row[0] for row in con.execute("DESCRIBE HISTORY t")] == [1, 0]
    assert (count(con), con.in_transaction) == (3, False)


def test_a_loop_over_one_cursor_can_run_statements_on_another(con):
    for (i,) in con.execute("FROM range(200000)"):
        if i % 100000 == 0:
            con.execute("INSERT INTO t VALUES (?)", [i])
    assert (i, count(con)) == (199999, 2)


def test_a_huge_result_that_is_overtaken_fails_and_is_never_short(db):
    huge = db.execute("FROM range(1000000000000)")
    assert db.value("SELECT 1") == 1
    with pytest.raises(OSError, match="cut off"):
        huge.to_arrow()


def test_a_transaction_block_commits_or_rolls_back(con, warehouse):
    with pytest.raises(KeyError), con.transaction():
        con.execute("INSERT INTO t VALUES (1)")
        raise KeyError
    assert delta.data_files(warehouse) == []
    with con.transaction():
        con.execute("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)")
    assert count(con) == 2


def test_without_autocommit_nothing_lands_before_commit(con, warehouse):
    with silt.connect(warehouse, autocommit=False) as manual:
        manual.execute("INSERT INTO t VALUES (1)")
        manual.rollback()
        manual.execute("INSERT INTO t VALUES (2)")
        assert count(con) == 0
        manual.commit()
        manual.execute("INSERT INTO t VALUES (3)")
    with pytest.raises(KeyError), silt.connect(warehouse, autocommit=False) as manual:
        manual.execute("INSERT INTO t VALUES (4)")
        raise KeyError
    assert con.execute("FROM t ORDER BY i").fetchall() == [(2,), (3,)]


def test_without_autocommit_upkeep_is_refused_with_a_way_out_that_works(con, warehouse):
    manual = silt.connect(warehouse, autocommit=False)
    with pytest.raises(silt.ProgrammingError, match="Hint: With autocommit=False"):
        manual.execute("OPTIMIZE t")


def test_a_warning_points_at_the_callers_line(con):
    with pytest.warns(silt.Warning, match="version 0 already") as caught:
        con.execute("RESTORE t TO VERSION AS OF 0")
    assert caught[0].filename == __file__


def test_a_conflict_has_a_class_of_its_own(con, db):
    con.execute("INSERT INTO t VALUES (1)")
    with pytest.raises(silt.ConflictError) as caught, con.transaction():
        con.execute("UPDATE t SET i = 2")
        db.run("UPDATE t SET i = 3")
    assert con.execute("FROM t").fetchall() == [(3,)]
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy), copy.status) == (
        silt.ConflictError,
        str(caught.value),
        silt.Status.CONFLICT,
    )


def test_other_errors_have_db_apis_classes(con, warehouse):
    for sql, kind in [
        ("SELEC 1", silt.ProgrammingError),
        ("FROM missing", silt.ProgrammingError),
        ("INSERT INTO t VALUES (NULL)", silt.IntegrityError),
        ("SELECT error('at once')", silt.DatabaseError),
    ]:
        with pytest.raises(kind):
            con.execute(sql)
    with pytest.raises(silt.OperationalError, match="read-only"):
        silt.connect(warehouse, read_only=True).execute("INSERT INTO t VALUES (1)")


def test_what_is_closed_cannot_be_used():
    con = silt.connect()
    with con.cursor() as cursor:
        cursor.execute("SELECT 1")
    con.close()
    con.close()
    for use in (cursor.fetchall, con.commit, con.rollback, lambda: con.execute("SELECT 1")):
        with pytest.raises(silt.InterfaceError, match="closed"):
            use()


def test_showing_a_result_escapes_it_and_consumes_nothing(db):
    cursor = db.execute("""SELECT '<b>' || chr(27) || i AS "<i>" FROM range(100) t(i)""")
    page = cursor._repr_html_()
    assert "<td>&lt;b&gt;\\x1b19</td>" in page and "&lt;i&gt;" in page and "there are more" in page
    assert repr(cursor).splitlines()[2] == "<b>\\x1b0"
    assert len(cursor.fetchall()) == 100


def test_a_plan_is_shown_as_its_lines(db):
    plan = db.execute("EXPLAIN SELECT 1")
    assert repr(plan).startswith(("┌─", "╭─")) and repr(plan).count("\n") > 3
    assert plan._repr_html_() is None
