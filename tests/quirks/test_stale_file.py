"""A Parquet file that is rewritten in place, at the same size and time, is read anew."""

import os

import pyarrow as pa
import pyarrow.parquet as pq


def read_rewritten(connection, path):
    seen = []
    for n in (1, 2):
        pq.write_table(pa.table({"n": [n]}), path)
        os.utime(path, (1e9, 1e9))
        seen += connection.execute(f"SELECT max(n) FROM '{path}'").fetchone()
    return seen


def test_duckdb_still_has_the_fault(plain, tmp_path):
    assert read_rewritten(plain, tmp_path / "n.parquet") == [1, 1]


def test_each_read_sees_the_file(db, tmp_path):
    assert read_rewritten(db, tmp_path / "n.parquet") == [1, 2]
