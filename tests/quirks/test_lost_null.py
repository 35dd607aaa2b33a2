"""A comparison with NULL stays NULL when it is optimized."""

import pytest

TABLE = """CREATE TABLE t AS FROM (VALUES (1, 5::BIGINT, TIMESTAMP '2024-01-01 10:00:00'),
    (2, 10000000000, NULL)) v(id, big, seen)"""
# Each is true for the first row, and NULL for the second.
CONDITIONS = [
    "TRY_CAST(big AS INT) > 2",
    "2 <> TRY_CAST(big AS TINYINT)",
    "NOT (TRY_CAST(big AS INT) IN (1, 2))",
    "TRY_CAST(big AS INT) NOT BETWEEN 0 AND 1",
    "date_trunc('day', seen) <> TIMESTAMP '2024-01-01 07:30:00'",
    "(datetrunc('hour', seen) = TIMESTAMP '2024-01-01 07:30:00') IS FALSE",
]


@pytest.mark.parametrize("condition", [CONDITIONS[0], CONDITIONS[4]])
def test_duckdb_still_has_the_fault(plain, condition):
    plain.execute(TABLE)
    assert plain.execute(f"SELECT id FROM t WHERE {condition}").fetchall() == [(1,), (2,)]


@pytest.mark.parametrize("condition", CONDITIONS)
def test_the_row_is_neither_found_nor_deleted(db, condition):
    db.run(TABLE)
    assert db.column(f"SELECT id FROM t WHERE {condition}") == [1]
    db.run(f"DELETE FROM t WHERE {condition}")
    assert db.column("SELECT id FROM t") == [2]
