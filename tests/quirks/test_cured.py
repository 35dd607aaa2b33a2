"""Faults of earlier releases of DuckDB, which a later one must not bring back."""

import pytest


@pytest.mark.parametrize("order", ["NULL", "nullif(o, 1)", "nullif(o, 1) DESC NULLS FIRST"])
@pytest.mark.parametrize("columns", ["*", "id, k, d", "id, k"])
def test_keeping_one_row_for_each_key_in_an_order_of_nulls(db, order, columns):
    db.run(f"""CREATE TABLE t AS FROM (VALUES (1, 'a', 'x', 1), (2, 'a', 'y', 1), (3, 'b', 'z', 1)) v(id, k, d, o);
        CREATE OR REPLACE TABLE t AS SELECT {columns} FROM t
        QUALIFY row_number() OVER (PARTITION BY k ORDER BY {order}) = 1""")
    assert db.rows("SELECT k, id FROM t ORDER BY k") in ([("a", 1), ("b", 3)], [("a", 2), ("b", 3)])
