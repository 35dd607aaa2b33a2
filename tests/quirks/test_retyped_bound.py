"""ORDER BY a cast, with a LIMIT, does not filter the column by a value of the cast's type."""

import pytest


def test_duckdb_still_has_the_fault(plain):
    plain.execute("CREATE TABLE t AS SELECT range::INT a FROM range(100)")
    query = "EXPLAIN (FORMAT json) SELECT a::BIGINT x FROM t ORDER BY x LIMIT 60"
    assert "Dynamic Filter (a)" in plain.execute(query).fetchone()[1]


@pytest.mark.parametrize(
    ("value", "order", "first"),
    [
        ("a::BIGINT", "", [0, 1]),
        ("a::BIGINT", "DESC NULLS FIRST", [11999, 11998]),
        ("a::SMALLINT", "DESC", [11999, 11998]),
        ("TRY_CAST(a AS TINYINT)", "DESC", [127, 126]),
        ("TRY_CAST(a AS TINYINT)", "NULLS FIRST", [None, None]),
    ],
)
def test_the_first_rows_of_several_files(db, value, order, first):
    db.run("CREATE TABLE t (a INT)")
    for start in (4000, 0, 8000):
        db.run(f"INSERT INTO t FROM range({start}, {start + 4000})")
    assert db.column(f"SELECT {value} x FROM t ORDER BY x {order} LIMIT 2") == first
